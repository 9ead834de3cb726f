//! Lets agents change class files as they are loaded.

use super::definition::Definition;
use crate::model::{ClassBytes, LoaderRef, Subject, Thread, Transformers, vm};

pub fn install(transformers: Transformers) {
    vm().tables.transformers.get_or_init(|| transformers);
}

pub fn is_installed() -> bool {
    vm().tables.transformers.get().is_some()
}

impl Thread {
    pub fn without_transformers<R>(&self, work: impl FnOnce() -> R) -> R {
        let skipped = self.skips_transformers.replace(true);
        let result = work();
        self.skips_transformers.set(skipped);
        result
    }
}

pub(super) fn at_load(thread: &Thread, loader: LoaderRef, how: &Definition, bytes: ClassBytes) -> ClassBytes {
    let subject = Subject { loader, name: how.name, redefined: None, protection_domain: how.protection_domain };
    if how.hidden || thread.skips_transformers.get() { bytes } else { apply(thread, &subject, bytes, false) }
}

/// A retransformation leaves out the transformers that cannot run again.
pub fn apply(thread: &Thread, subject: &Subject, mut bytes: ClassBytes, is_retransformation: bool) -> ClassBytes {
    let Some(transformers) = vm().tables.transformers.get() else { return bytes };
    // A transformer is not shown the classes that it loads itself.
    let run = |bytes: &[u8], again| {
        thread.without_transformers(|| thread.scope(|| transformers(thread, subject, bytes, again)))
    };
    if !is_retransformation {
        bytes = run(&bytes, false).map_or(bytes, ClassBytes::from);
    }
    let Some(mut changed) = run(&bytes, true).map(ClassBytes::from) else { return bytes };
    changed.untransformed = Some((*bytes).into());
    changed
}
