//! Frees the classes whose mirrors, and the loaders whose objects, a full collection has found dead.

use super::{Class, ClassRef, Loader, constraints};
use crate::{Thread, stats, vm};
use davit_abi::ObjRef;
use davit_heap::Collection;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(super) static CLASSES: Mutex<Vec<ClassRef>> = Mutex::new(Vec::new());
#[expect(clippy::vec_box, reason = "classes point into the boxes")]
pub(super) static LOADERS: Mutex<Vec<Box<Loader>>> = Mutex::new(Vec::new());

/// Roughly, the bytes of metadata made since the last full collection, and how many call for another.
static GROWTH: AtomicUsize = AtomicUsize::new(0);
static GROWTH_LIMIT: AtomicUsize = AtomicUsize::new(LEAST_GROWTH_LIMIT);
const LEAST_GROWTH_LIMIT: usize = 64 << 20;

/// Every loaded class. Those that are not permanent may be unloaded at this thread's next safepoint.
pub fn all_classes() -> Vec<ClassRef> {
    CLASSES.lock().clone()
}

fn weight(file_size: usize) -> usize {
    2048 + 3 * file_size
}

/// Collects when classes pile up, which they can do without filling the heap.
pub(super) fn make_room(thread: &Thread, file_size: usize) {
    if GROWTH.fetch_add(weight(file_size), Relaxed) > GROWTH_LIMIT.load(Relaxed) {
        thread.collect(Collection::Full, "Metadata GC Threshold");
    }
}

/// Runs with the world stopped, after weak references have been cleared.
pub(crate) fn sweep(is_live: impl Fn(ObjRef) -> bool) {
    let mut classes = CLASSES.lock();
    let dead: Vec<_> = classes.extract_if(.., |class| !is_live(class.mirror().raw())).collect();
    GROWTH.store(0, Relaxed);
    let kept: usize =
        classes.iter().filter(|class| !class.bytes.is_from_image).map(|class| weight(class.bytes.len())).sum();
    GROWTH_LIMIT.store(kept.max(LEAST_GROWTH_LIMIT), Relaxed);

    let is_dead = |loader: &Loader| loader.object.as_ref().is_some_and(|object| object.is_cleared());
    constraints::forget(is_dead);
    if let Some(policy) = vm().policy.filter(|_| !dead.is_empty()) {
        policy.classes_unloaded(&dead);
    }
    stats::CLASSES_UNLOADED.add(dead.len() as u64);
    LOADERS.lock().retain(|loader| !is_dead(loader));
    for class in dead {
        // SAFETY: nothing that is alive refers to the class. It is moved out first, because it owns its own memory.
        drop(unsafe { (class.address() as usize as *const Class).read() });
    }
}
