//! Words that never move, for the roots that belong to no thread.

use davit_abi::ObjRef;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) type Root = &'static AtomicUsize;

#[derive(Default)]
pub(crate) struct Slab {
    chunks: Vec<&'static [AtomicUsize]>,
    free: Vec<Root>,
}

impl Slab {
    pub(crate) fn take(&mut self, object: ObjRef) -> Root {
        if self.free.is_empty() {
            let chunk: &[_] = Box::leak((0..256).map(|_| AtomicUsize::new(0)).collect());
            self.chunks.push(chunk);
            self.free.extend(chunk);
        }
        let root = self.free.pop().expect("just refilled");
        root.store(object.address(), Relaxed);
        root
    }

    pub(crate) fn give_back(&mut self, root: Root) {
        root.store(0, Relaxed);
        self.free.push(root);
    }

    pub(crate) fn used(&self) -> impl Iterator<Item = Root> {
        self.chunks.iter().copied().flatten().filter(|root| root.load(Relaxed) != 0)
    }
}
