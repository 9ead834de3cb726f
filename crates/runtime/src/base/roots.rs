//! Words that never move, for the roots that belong to no thread.

use davit_abi::ObjRef;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) type Root = &'static AtomicUsize;

const CHUNK: usize = 256;

#[derive(Default)]
pub(crate) struct Slab {
    chunks: Vec<&'static [AtomicUsize]>,
    free: Vec<Root>,
    /// Those that a pause must look at, because their objects may move in it. One may be here twice, or be free.
    recent: Vec<Root>,
}

/// # Safety
/// The root's object, if any, has not moved since the root was last brought up to date.
pub(crate) unsafe fn object_in(root: Root) -> Option<ObjRef> {
    // SAFETY: the caller's promise.
    unsafe { ObjRef::from_address(root.load(Relaxed)) }
}

impl Slab {
    pub(crate) fn take(&mut self, object: ObjRef) -> Root {
        if self.free.is_empty() {
            let chunk: &[_] = Box::leak((0..CHUNK).map(|_| AtomicUsize::new(0)).collect());
            self.chunks.push(chunk);
            self.free.extend(chunk);
        }
        let root = self.free.pop().expect("just refilled");
        root.store(object.address(), Relaxed);
        if self.recent.len() > 2 * CHUNK * self.chunks.len() {
            self.tidy_recent();
        }
        self.recent.push(root);
        root
    }

    fn tidy_recent(&mut self) {
        self.recent.retain(|root| root.load(Relaxed) != 0);
        self.recent.sort_unstable_by_key(|root| root.as_ptr());
        self.recent.dedup_by_key(|root| root.as_ptr());
    }

    pub(crate) fn give_back(&mut self, root: Root) {
        root.store(0, Relaxed);
        self.free.push(root);
    }

    /// Those that are in use, each once: all, or else the recent ones.
    pub(crate) fn used(&mut self, all: bool) -> impl Iterator<Item = Root> {
        self.tidy_recent();
        let (chunks, recent) = if all { (&self.chunks[..], &[][..]) } else { (&[][..], &self.recent[..]) };
        chunks.iter().copied().flatten().filter(|root| root.load(Relaxed) != 0).chain(recent.iter().copied())
    }

    pub(crate) fn retain_recent(&mut self, mut is_recent: impl FnMut(Root) -> bool) {
        self.recent.retain(|root| is_recent(root));
    }

    pub(crate) fn part(&self, index: usize) -> Option<&'static [AtomicUsize]> {
        self.chunks.get(index).copied()
    }
}
