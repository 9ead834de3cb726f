//! Frees the classes whose mirrors, and the loaders whose objects, the collector has found dead.

use crate::base::stats;
use crate::model::{Class, Event, Loader, Thread, vm};
use crate::services::classes::accounting::{metaspace_size, weight};
use crate::services::classes::constraints;
use std::sync::atomic::Ordering::Relaxed;

/// Unloading classes of this weight is worth having the C library give its free pages back.
const WORTH_TRIMMING: usize = 4 << 20;

const FREED_AT_ONCE: usize = 16;

/// For `Tables::unlink_classes`.
pub(crate) fn unlink() {
    let mut classes = vm().tables.classes.lock();
    let dead: Vec<_> =
        classes.extract_if(.., |class| !class.permanent && vm().heap.is_dead(class.mirror().raw())).collect();
    vm().tables.metadata_growth.store(0, Relaxed);
    let kept: usize =
        classes.iter().filter(|class| !class.bytes.is_from_image).map(|class| weight(class.bytes.len())).sum();
    vm().tables.metadata_kept.store(kept, Relaxed);

    let is_dead = |loader: &Loader| loader.object.as_ref().is_some_and(|object| object.is_cleared());
    constraints::forget(is_dead);
    if !dead.is_empty() {
        vm().events.post(Event::ClassesUnloaded(&dead));
    }
    vm().tables
        .metaspace_used
        .fetch_sub(dead.iter().map(|class| metaspace_size(class.loader, &class.bytes)).sum(), Relaxed);
    stats::CLASSES_UNLOADED.add(dead.iter().filter(|class| class.original.is_none()).count() as u64);
    let mut unlinked = vm().tables.unlinked.lock();
    unlinked.classes.extend(dead.into_iter().rev());
    unlinked.loaders.extend(vm().tables.loaders.lock().extract_if(.., |loader| is_dead(loader)));
}

/// For `Tables::free_classes`.
pub(crate) fn free_some() -> bool {
    let unlinked = &mut *vm().tables.unlinked.lock();
    if !unlinked.classes.is_empty() {
        for class in std::iter::from_fn(|| unlinked.classes.pop()).take(FREED_AT_ONCE) {
            unlinked.freed_weight += weight(class.bytes.len());
            // SAFETY: nothing that is alive refers to the class. It is moved out first, because it owns its own memory.
            drop(unsafe { (class.address() as usize as *const Class).read() });
        }
    } else if !unlinked.loaders.is_empty() {
        unlinked.loaders.truncate(unlinked.loaders.len().saturating_sub(FREED_AT_ONCE));
    } else {
        return false;
    }
    true
}

/// Has the C library give back what freed classes took, if that is much. It may be slow, so no safepoint waits for it.
pub(crate) fn trim(thread: &Thread) {
    let Some(mut unlinked) = vm().tables.unlinked.try_lock().filter(|it| it.freed_weight >= WORTH_TRIMMING) else {
        return;
    };
    unlinked.freed_weight = 0;
    drop(unlinked);
    // SAFETY: it only gives back memory that is free.
    thread.blocking(|| unsafe { libc::malloc_trim(0) });
}
