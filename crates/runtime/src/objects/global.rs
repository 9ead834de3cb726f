//! Strong and weak roots that belong to no thread. Make and drop them only while running, not while blocked.

use crate::{Handle, Thread};
use davit_abi::ObjRef;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

type Root = &'static AtomicUsize;

struct Slab {
    chunks: Vec<&'static [AtomicUsize]>,
    free: Vec<Root>,
}

static STRONG: Mutex<Slab> = Mutex::new(Slab { chunks: Vec::new(), free: Vec::new() });
static WEAK: Mutex<Slab> = Mutex::new(Slab { chunks: Vec::new(), free: Vec::new() });

impl Slab {
    fn take(&mut self, object: Handle) -> Root {
        if self.free.is_empty() {
            let chunk: &[_] = Box::leak((0..256).map(|_| AtomicUsize::new(0)).collect());
            self.chunks.push(chunk);
            self.free.extend(chunk);
        }
        let root = self.free.pop().expect("just refilled");
        root.store(object.raw().address(), Relaxed);
        root
    }

    fn give_back(&mut self, root: Root) {
        root.store(0, Relaxed);
        self.free.push(root);
    }

    fn used(&self) -> impl Iterator<Item = Root> {
        self.chunks.iter().copied().flatten().filter(|root| root.load(Relaxed) != 0)
    }
}

macro_rules! root_type {
    ($(#[$doc:meta])* $name:ident in $slab:ident) => {
        $(#[$doc])*
        pub struct $name(Root);

        impl $name {
            pub fn new(object: Handle) -> $name {
                $name($slab.lock().take(object))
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
                $slab.lock().give_back(self.0);
            }
        }
    };
}

root_type! {
    /// Keeps an object alive.
    Global in STRONG
}
root_type! {
    /// Is cleared when a phantom reference would be.
    Weak in WEAK
}

impl Weak {
    pub fn is_cleared(&self) -> bool {
        self.0.load(Relaxed) == 0
    }
}

pub(crate) fn list_roots(slots: &mut Vec<*mut usize>) {
    slots.extend(STRONG.lock().used().map(AtomicUsize::as_ptr));
}

pub(crate) fn sweep(survivor: &dyn Fn(ObjRef) -> Option<ObjRef>) {
    for root in WEAK.lock().used() {
        // SAFETY: the root is in use, and was right until this collection.
        let object = unsafe { ObjRef::at(root.load(Relaxed)) };
        root.store(survivor(object).map_or(0, ObjRef::address), Relaxed);
    }
}
