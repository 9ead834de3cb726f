//! Strong and weak roots that belong to no thread. Make and drop them only while running, not while blocked.

use super::{Handle, Thread, vm};
use crate::base::roots::Root;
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
                // SAFETY: the collector keeps the root up to date.
                unsafe { ObjRef::from_address(self.0.load(Relaxed)) }.map(|object| thread.handle(object))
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

impl Weak {
    pub fn is_cleared(&self) -> bool {
        self.0.load(Relaxed) == 0
    }
}

pub(crate) fn list_global_roots(slots: &mut Vec<*mut usize>) {
    slots.extend(vm().tables.strong_roots.lock().used().map(AtomicUsize::as_ptr));
}

pub(crate) fn sweep_weak_roots(survivor: &dyn Fn(ObjRef) -> Option<ObjRef>) {
    for root in vm().tables.weak_roots.lock().used() {
        // SAFETY: the root is in use, and was right until this collection.
        let object = unsafe { ObjRef::at(root.load(Relaxed)) };
        root.store(survivor(object).map_or(0, ObjRef::address), Relaxed);
    }
}
