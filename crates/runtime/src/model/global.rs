//! Strong and weak roots that belong to no thread. Make and drop them only while running, not while blocked.

use super::{Handle, Thread, vm};
use crate::base::roots::{Root, object_in};
use davit_abi::ObjRef;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

macro_rules! root_type {
    ($(#[$doc:meta])* $name:ident in $slab:ident) => {
        $(#[$doc])*
        pub struct $name(Root);

        impl $name {
            pub fn new(object: Handle) -> $name {
                $name(vm().tables.$slab.lock().take(object.raw()))
            }

            /// Keeps the root for good, and gives its address.
            pub fn leak(self) -> *mut usize {
                std::mem::ManuallyDrop::new(self).0.as_ptr()
            }

            /// # Safety
            /// `root` came from this type's `leak`, and is taken back once.
            pub unsafe fn from_raw(root: *mut usize) -> $name {
                // SAFETY: the caller's promise.
                $name(unsafe { AtomicUsize::from_ptr(root) })
            }

            /// A handle of this thread's for the object.
            pub fn get(&self, thread: &Thread) -> Option<Handle> {
                living(self.0).map(|object| thread.handle(object))
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                vm().tables.$slab.lock().give_back(self.0);
            }
        }
    };
}

root_type! {
    /// Keeps an object alive.
    Global in strong_roots
}
root_type! {
    /// Is cleared when a phantom reference would be.
    Weak in weak_roots
}

fn object(root: Root) -> Option<ObjRef> {
    // SAFETY: the collector keeps the root up to date.
    unsafe { object_in(root) }
}

#[inline]
fn living(root: Root) -> Option<ObjRef> {
    object(root).filter(|&object| !vm().heap.is_dead(object))
}

impl Global {
    pub(crate) fn of(object: ObjRef) -> Global {
        Global(vm().tables.strong_roots.lock().take(object))
    }
}

impl Weak {
    pub fn is_cleared(&self) -> bool {
        living(self.0).is_none()
    }
}

/// For `Roots::slots`.
pub(crate) fn list_global_roots(all: bool, slots: &mut Vec<*mut usize>) {
    slots.extend(vm().tables.strong_roots.lock().used(all).map(AtomicUsize::as_ptr));
}

/// For `Roots::sweep`.
pub(crate) fn sweep_global_roots(all: bool, survivor: &dyn Fn(ObjRef) -> Option<ObjRef>) {
    for root in vm().tables.weak_roots.lock().used(all) {
        root.store(living(root).and_then(survivor).map_or(0, ObjRef::address), Relaxed);
    }
    for slab in [&vm().tables.strong_roots, &vm().tables.weak_roots] {
        slab.lock().retain_recent(|root| object(root).is_some_and(|object| !vm().heap.rests(object)));
    }
}

/// For `Tables::list`.
pub(crate) fn list_part_of_global_roots(part: usize, visit: &mut dyn FnMut(ObjRef)) -> bool {
    let roots = vm().tables.strong_roots.lock().part(part);
    roots.into_iter().flatten().filter_map(object).for_each(visit);
    roots.is_some()
}

/// For `Tables::purge`.
pub(crate) fn purge_weak_roots(part: usize, keeps: &dyn Fn(ObjRef) -> bool) -> bool {
    // The lock keeps a root from being given back and taken again meanwhile.
    let slab = vm().tables.weak_roots.lock();
    let dead = slab.part(part).into_iter().flatten().filter(|root| object(root).is_some_and(|object| !keeps(object)));
    dead.for_each(|root| root.store(0, Relaxed));
    slab.part(part).is_some()
}
