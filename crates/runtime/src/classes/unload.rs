//! Frees the classes whose mirrors, and the loaders whose objects, a full collection has found dead.

use super::{Class, ClassBytes, ClassRef, Loader, constraints, metadata};
use crate::{Result, Thread, stats, vm};
use davit_abi::ObjRef;
use davit_heap::Collection;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static CLASSES: Mutex<Vec<ClassRef>> = Mutex::new(Vec::new());
#[expect(clippy::vec_box, reason = "classes point into the boxes")]
pub(super) static LOADERS: Mutex<Vec<Box<Loader>>> = Mutex::new(Vec::new());

/// Roughly, the bytes of metadata made since the last full collection, and how many call for another.
static GROWTH: AtomicUsize = AtomicUsize::new(0);
static GROWTH_LIMIT: AtomicUsize = AtomicUsize::new(LEAST_GROWTH_LIMIT);
const LEAST_GROWTH_LIMIT: usize = 64 << 20;
/// Unloading classes of this weight is worth having the C library give its free pages back.
const WORTH_TRIMMING: usize = 4 << 20;
static METASPACE_USED: AtomicUsize = AtomicUsize::new(0);

/// Every loaded class. Those that are not permanent may be unloaded at this thread's next safepoint.
pub fn all_classes() -> Vec<ClassRef> {
    CLASSES.lock().clone()
}

fn weight(file_size: usize) -> usize {
    2048 + 3 * file_size
}

/// About what HotSpot would count against `MaxMetaspaceSize`, since that is what limits are chosen for. Like its shared
/// archive, the boot loader's part of the image does not count.
fn metaspace_size(loader: &Loader, bytes: &ClassBytes) -> usize {
    if loader.is_boot() && bytes.is_from_image { 0 } else { 1024 + bytes.len() }
}

/// What counts against `Config::max_metaspace`.
pub fn metaspace_used() -> usize {
    METASPACE_USED.load(Relaxed)
}

pub(super) fn register(class: ClassRef) {
    METASPACE_USED.fetch_add(metaspace_size(class.loader, &class.bytes), Relaxed);
    CLASSES.lock().push(class);
}

/// Collects when classes pile up, which they can do without filling the heap, and refuses a class beyond the limit.
pub(super) fn make_room(thread: &Thread, loader: &Loader, bytes: &ClassBytes) -> Result<()> {
    if !bytes.is_from_image && GROWTH.fetch_add(weight(bytes.len()), Relaxed) > GROWTH_LIMIT.load(Relaxed) {
        thread.collect(Collection::Full, "Metadata GC Threshold");
    }
    let (size, limit) = (metaspace_size(loader, bytes), vm().config.max_metaspace.unwrap_or(usize::MAX));
    let fits = || size == 0 || metaspace_used() + size <= limit && !metadata::is_nearly_full();
    metadata::or_collect(thread, || fits().then_some(()))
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
    if !dead.is_empty() {
        vm().events.post(crate::Event::ClassesUnloaded(&dead));
    }
    METASPACE_USED.fetch_sub(dead.iter().map(|class| metaspace_size(class.loader, &class.bytes)).sum(), Relaxed);
    let freed: usize = dead.iter().map(|class| weight(class.bytes.len())).sum();
    stats::CLASSES_UNLOADED.add(dead.iter().filter(|class| class.original.is_none()).count() as u64);
    LOADERS.lock().retain(|loader| !is_dead(loader));
    for class in dead {
        // SAFETY: nothing that is alive refers to the class. It is moved out first, because it owns its own memory.
        drop(unsafe { (class.address() as usize as *const Class).read() });
    }
    if freed >= WORTH_TRIMMING {
        // SAFETY: it only gives back memory that is free.
        unsafe { libc::malloc_trim(0) };
    }
}
