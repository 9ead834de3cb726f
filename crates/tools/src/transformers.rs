//! The one hook through which agents, native and Java alike, see class files as they are loaded.

use davit_runtime::Thread;
use davit_runtime::model::Subject;
use davit_runtime::services::classes::transform;
use parking_lot::RwLock;

/// Each has two parts: one for what can run again when a class is retransformed, and one for the rest.
pub trait Transformer: Sync {
    /// Gives the file if it has changed it.
    fn transform(&self, thread: &Thread, subject: &Subject, bytes: &[u8], can_run_again: bool) -> Option<Vec<u8>>;
    /// What it has put before the names of the native methods that it has wrapped.
    fn native_prefixes(&self, can_run_again: bool) -> Vec<Vec<u8>>;
}

static ALL: RwLock<Vec<&'static dyn Transformer>> = RwLock::new(Vec::new());

/// Unless it is there, it comes after the others.
pub fn add(transformer: &'static dyn Transformer) {
    let mut all = ALL.write();
    if !all.iter().any(|&known| std::ptr::addr_eq(known, transformer)) {
        all.push(transformer);
    }
    transform::install(run);
}

fn run(thread: &Thread, subject: &Subject, bytes: &[u8], can_run_again: bool) -> Option<Vec<u8>> {
    let all = ALL.read().clone();
    all.into_iter().fold(None, |changed: Option<Vec<u8>>, transformer| {
        transformer.transform(thread, subject, changed.as_deref().unwrap_or(bytes), can_run_again).or(changed)
    })
}

/// The name that a native method had before agents wrapped it, if they may have.
pub fn without_native_prefixes(name: &[u8]) -> Option<&[u8]> {
    let lists = |again| Vec::from_iter(ALL.read().iter().flat_map(|it| it.native_prefixes(again)));
    let prefixes = [lists(false), lists(true)].concat();
    let plain = prefixes.iter().rev().fold(name, |name, prefix| name.strip_prefix(&prefix[..]).unwrap_or(name));
    (plain != name).then_some(plain)
}
