//! Counts the room that classes take, and collects when it runs short.

use crate::base::metadata;
use crate::model::{ClassBytes, ClassRef, Loader, Result, Thread, vm};
use davit_abi::space::PINNED_CAPACITY;
use davit_heap::Collection;
use std::sync::atomic::Ordering::Relaxed;

/// So many bytes of new metadata call for a cycle of the collector, or as many as the last one kept.
const LEAST_GROWTH_LIMIT: usize = 64 << 20;

pub(crate) fn weight(file_size: usize) -> usize {
    2048 + 3 * file_size
}

/// About what HotSpot would count against `MaxMetaspaceSize`, since that is what limits are chosen for. Like its shared
/// archive, the boot loader's part of the image does not count.
pub(crate) fn metaspace_size(loader: &Loader, bytes: &ClassBytes) -> usize {
    if loader.is_boot() && bytes.is_from_image { 0 } else { 1024 + bytes.len() }
}

/// What counts against `Config::max_metaspace`.
pub fn metaspace_used() -> usize {
    vm().tables.metaspace_used.load(Relaxed)
}

pub(crate) fn register(class: ClassRef) {
    vm().tables.metaspace_used.fetch_add(metaspace_size(class.loader, &class.bytes), Relaxed);
    let mut classes = vm().tables.classes.lock();
    class.serial.store(vm().tables.classes_made.fetch_add(1, Relaxed) + 1, Relaxed);
    classes.push(class);
}

/// Collects when classes pile up, which they can do without filling the heap, and refuses a class beyond the limit.
pub(crate) fn make_room(thread: &Thread, loader: &Loader, bytes: &ClassBytes) -> Result<()> {
    if !bytes.is_from_image {
        let growth = vm().tables.metadata_growth.fetch_add(weight(bytes.len()), Relaxed);
        let limit = vm().tables.metadata_kept.load(Relaxed).max(LEAST_GROWTH_LIMIT);
        if growth > limit && !vm().heap.is_in_cycle() {
            thread.collect(Collection::Concurrent, "Metadata GC Threshold");
        } else if growth > limit + limit / 2 {
            thread.help_cycle();
        }
    }
    let (size, limit) = (metaspace_size(loader, bytes), vm().config.max_metaspace.unwrap_or(usize::MAX));
    let fits = || size == 0 || metaspace_used() + size <= limit && !is_nearly_full();
    or_collect(thread, || fits().then_some(()))
}

/// Whether what is left must be kept for the JDK's classes, which the VM needs in order to throw.
fn is_nearly_full() -> bool {
    let pinned = (vm().heap.pinned_usage().used, PINNED_CAPACITY);
    metadata::usage().into_iter().chain([pinned]).any(|(used, capacity)| used > capacity / 16 * 15)
}

/// If `attempt` finds no room for a class's parts, unloads what can be unloaded and tries again.
pub(crate) fn or_collect<T>(thread: &Thread, attempt: impl Fn() -> Option<T>) -> Result<T> {
    let after_collecting = || {
        // The attempt follows the collection, rather than running in it, because it takes locks.
        let cause = "Metadata GC Clear Soft References";
        thread.collect_for(&[Collection::LastResort], size_of::<usize>(), cause, |_| None::<()>);
        attempt()
    };
    attempt().or_else(after_collecting).ok_or_else(|| thread.out_of_memory("Metaspace"))
}
