//! The space of objects that never move.

use crate::memory::{self, Ranges};
use davit_abi::space::PINNED;
use std::collections::BTreeMap;
use std::ops::Range;

struct Entry {
    size: usize,
    permanent: bool,
}

/// In bytes.
#[derive(Clone, Copy, Default)]
pub struct PinnedUsage {
    pub used: usize,
    /// Since the last full collection. It does not bring one about by itself.
    pub growth: usize,
}

pub struct Pinned {
    objects: BTreeMap<usize, Entry>,
    room: Ranges,
    pub usage: PinnedUsage,
}

impl Pinned {
    pub fn new() -> Pinned {
        Pinned { objects: BTreeMap::new(), room: Ranges::new(PINNED), usage: PinnedUsage::default() }
    }

    pub fn range(&self) -> Range<usize> {
        PINNED.start..self.room.top()
    }

    pub fn allocate(&mut self, size: usize, permanent: bool) -> Option<usize> {
        let start = self.room.take(size)?;
        self.usage.used += size;
        self.usage.growth += size;
        // SAFETY: no object lies there.
        unsafe { memory::fill(start..start + size, 0) };
        self.objects.insert(start, Entry { size, permanent });
        Some(start)
    }

    pub fn contains(&self, address: usize) -> bool {
        self.objects.contains_key(&address)
    }

    pub fn all(&self) -> impl Iterator<Item = usize> {
        self.objects.keys().copied()
    }

    pub fn permanent(&self) -> impl Iterator<Item = usize> {
        self.objects.iter().filter(|(_, entry)| entry.permanent).map(|(&start, _)| start)
    }

    pub fn overlapping(&self, window: Range<usize>) -> impl Iterator<Item = usize> {
        let reaching = self.objects.range(..window.end).rev();
        reaching.take_while(move |&(start, entry)| start + entry.size > window.start).map(|(&start, _)| start)
    }

    pub fn sweep(&mut self, is_live: impl Fn(usize) -> bool) {
        self.usage.growth = 0;
        for (start, entry) in self.objects.extract_if(.., |&start, _| !is_live(start)) {
            self.usage.used -= entry.size;
            if let Some(idle) = self.room.give_back(start..start + entry.size) {
                // SAFETY: only dead objects lay there.
                unsafe { memory::release(idle) };
            }
        }
    }
}
