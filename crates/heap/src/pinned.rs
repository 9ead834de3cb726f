//! The space of objects that never move.

use crate::memory;
use davit_abi::space::PINNED;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

struct Entry {
    size: usize,
    permanent: bool,
}

pub struct Pinned {
    objects: BTreeMap<usize, Entry>,
    /// Gaps below `top`, as size and address.
    gaps: BTreeSet<(usize, usize)>,
    top: usize,
}

impl Pinned {
    pub fn new() -> Pinned {
        Pinned { objects: BTreeMap::new(), gaps: BTreeSet::new(), top: PINNED.start }
    }

    pub fn range(&self) -> Range<usize> {
        PINNED.start..self.top
    }

    pub fn allocate(&mut self, size: usize, permanent: bool) -> Option<usize> {
        let start = if let Some(&(gap, start)) = self.gaps.range((size, 0)..).next() {
            self.gaps.remove(&(gap, start));
            if gap > size {
                self.gaps.insert((gap - size, start + size));
            }
            start
        } else {
            self.top = Some(self.top + size).filter(|&top| top <= PINNED.end)?;
            self.top - size
        };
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
        self.objects.retain(|&start, _| is_live(start));
        self.gaps.clear();
        self.top = PINNED.start;
        for (&start, entry) in &self.objects {
            if start > self.top {
                self.gaps.insert((start - self.top, self.top));
            }
            self.top = start + entry.size;
        }
    }
}
