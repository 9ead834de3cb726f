//! The space of objects that never move.

use super::old::blocks::Marks;
use crate::memory::{self, Growing, LOW_ZONE};
use davit_abi::space::{LOW, PINNED_CAPACITY};
use std::collections::BTreeMap;
use std::ops::Range;

/// How many objects are swept between two looks at the lock.
const SWEPT_AT_ONCE: usize = 1024;

/// In bytes.
#[derive(Clone, Copy, Default)]
pub struct PinnedUsage {
    pub used: usize,
    /// Since the last sweep. It does not bring one about by itself.
    pub growth: usize,
}

pub struct Pinned {
    /// Each one's size, by its address.
    objects: BTreeMap<usize, usize>,
    pub permanent: Vec<usize>,
    space: Growing,
    pub usage: PinnedUsage,
    /// From the start of a cycle until the end of its sweep here, where that goes on. New objects are marked meanwhile.
    pub next_unswept: Option<usize>,
}

impl Pinned {
    pub fn new() -> Pinned {
        let (objects, permanent, usage, next_unswept) = Default::default();
        Pinned { objects, permanent, space: Growing::new(&LOW_ZONE, PINNED_CAPACITY), usage, next_unswept }
    }

    pub fn allocate(&mut self, size: usize, permanent: bool, marks: &Marks) -> Option<usize> {
        let start = self.space.take(size)?;
        self.usage.used += size;
        self.usage.growth += size;
        // SAFETY: no object lies there.
        unsafe { memory::fill(start..start + size, 0) };
        self.objects.insert(start, size);
        self.permanent.extend(permanent.then_some(start));
        if self.next_unswept.is_some() {
            marks.set(start..start + size);
        }
        Some(start)
    }

    pub fn contains(&self, address: usize) -> bool {
        self.objects.contains_key(&address)
    }

    pub fn around(&self, address: usize) -> usize {
        *self.objects.range(..=address).next_back().expect("the address lies in an object").0
    }

    pub fn all(&self) -> impl Iterator<Item = usize> {
        self.objects.keys().copied()
    }

    /// Frees a few of the unmarked objects. False once all have been, and the marks are clear again.
    pub fn sweep_some(&mut self, marks: &Marks) -> bool {
        let Some(first) = self.next_unswept else { return false };
        self.next_unswept = self.objects.range(first..).nth(SWEPT_AT_ONCE).map(|(&start, _)| start);
        let swept: Range<usize> = first..self.next_unswept.unwrap_or(LOW.end);
        for (start, size) in self.objects.extract_if(swept, |&start, _| !marks.has(start)) {
            self.usage.used -= size;
            if let Some(idle) = self.space.room.give_back(start..start + size) {
                // SAFETY: only dead objects lay there.
                unsafe { memory::release(idle) };
            }
        }
        if self.next_unswept.is_none() {
            self.space.reached().for_each(|part| marks.unset(part));
            self.usage.growth = 0;
        }
        true
    }
}
