//! Frees the classes whose mirrors, and the loaders whose objects, a full collection has found dead.

use crate::base::stats;
use crate::model::{Class, Event, Loader, vm};
use crate::services::classes::accounting::{metaspace_size, weight};
use crate::services::classes::constraints;
use davit_abi::ObjRef;
use std::sync::atomic::Ordering::Relaxed;

/// Unloading classes of this weight is worth having the C library give its free pages back.
const WORTH_TRIMMING: usize = 4 << 20;

/// Runs with the world stopped, after weak references have been cleared.
pub(crate) fn sweep(is_live: impl Fn(ObjRef) -> bool) {
    let mut classes = vm().tables.classes.lock();
    let dead: Vec<_> = classes.extract_if(.., |class| !is_live(class.mirror().raw())).collect();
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
    let freed: usize = dead.iter().map(|class| weight(class.bytes.len())).sum();
    stats::CLASSES_UNLOADED.add(dead.iter().filter(|class| class.original.is_none()).count() as u64);
    vm().tables.loaders.lock().retain(|loader| !is_dead(loader));
    for class in dead {
        // SAFETY: nothing that is alive refers to the class. It is moved out first, because it owns its own memory.
        drop(unsafe { (class.address() as usize as *const Class).read() });
    }
    if freed >= WORTH_TRIMMING {
        // SAFETY: it only gives back memory that is free.
        unsafe { libc::malloc_trim(0) };
    }
}
