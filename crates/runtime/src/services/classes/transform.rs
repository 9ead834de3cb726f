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
    /// For work that must not run Java, and so no agent.
    pub fn loading_quietly<R>(&self, work: impl FnOnce() -> R) -> R {
        let was_quiet = self.loads_quietly.replace(true);
        let result = work();
        self.loads_quietly.set(was_quiet);
        result
    }
}

pub(super) fn at_load(thread: &Thread, loader: LoaderRef, how: &Definition, bytes: ClassBytes) -> ClassBytes {
    let subject = Subject { loader, name: how.name, redefined: None, protection_domain: how.protection_domain };
    if how.hidden || thread.loads_quietly.get() { bytes } else { apply(thread, &subject, bytes, false) }
}

/// A retransformation leaves out the transformers that cannot run again.
pub fn apply(thread: &Thread, subject: &Subject, mut bytes: ClassBytes, is_retransformation: bool) -> ClassBytes {
    let Some(transformers) = vm().tables.transformers.get() else { return bytes };
    let run = |bytes: &[u8], again| thread.scope(|| transformers(thread, subject, bytes, again));
    if !is_retransformation {
        bytes = run(&bytes, false).map_or(bytes, ClassBytes::from);
    }
    let Some(mut changed) = run(&bytes, true).map(ClassBytes::from) else { return bytes };
    changed.untransformed = Some((*bytes).into());
    changed
}
