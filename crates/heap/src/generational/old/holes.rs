//! One thread's room for promotion: it bumps through a hole, and keeps others by size for objects that do not fit.

use super::blocks::Marks;
use super::space::{Old, SMALLEST_HOLE};
use parking_lot::Mutex;
use std::ops::Range;

/// Four to each doubling of the size, and the last for whatever is larger.
const BINS: usize = 32;
/// When a bin has more than this, the objects are too large for its holes, and further ones are left for the next sweep.
const MOST_IN_A_BIN: usize = 512;

#[derive(Default)]
pub struct Holes {
    current: Range<usize>,
    /// From here to `current` lie objects that `flush` has not seen.
    filled_from: usize,
    bins: [Vec<Range<usize>>; BINS],
    /// A bit for each bin that has holes.
    filled_bins: u32,
    epoch: u32,
    is_marking: bool,
    allocated: usize,
}

fn bin_of(size: usize) -> usize {
    let quarters = (size >> (size.ilog2() - 2)) - 4;
    (4 * (size / SMALLEST_HOLE).ilog2() as usize + quarters).min(BINS - 1)
}

impl Holes {
    /// As a pause starts.
    pub fn resume(&mut self, old: &Old) {
        if self.epoch != old.epoch {
            *self = Holes { epoch: old.epoch, ..Holes::default() };
        }
        self.is_marking = old.allocates_marked;
    }

    /// As it ends. Gives the bytes that have been allocated in it.
    pub fn suspend(&mut self, marks: &Marks) -> usize {
        self.flush(marks);
        std::mem::take(&mut self.allocated)
    }

    /// Where an object of this size would go. It is not taken until `commit`.
    #[inline(always)]
    pub fn propose(&mut self, size: usize, old: &Mutex<Old>, marks: &Marks) -> usize {
        if self.current.start + size > self.current.end {
            self.move_on(size, old, marks);
        }
        self.current.start
    }

    #[inline(always)]
    pub fn commit(&mut self, size: usize) {
        self.current.start += size;
    }

    /// Has the next object start at a multiple of this.
    pub fn align(&mut self, alignment: usize) {
        self.current.start = self.current.start.next_multiple_of(alignment).min(self.current.end);
    }

    fn flush(&mut self, marks: &Marks) {
        let filled = std::mem::replace(&mut self.filled_from, self.current.start)..self.current.start;
        self.allocated += filled.len();
        if self.is_marking {
            marks.set(filled);
        }
    }

    #[inline(never)]
    fn move_on(&mut self, size: usize, old: &Mutex<Old>, marks: &Marks) {
        self.flush(marks);
        let rest = std::mem::take(&mut self.current);
        self.current = self.take_fit(size).unwrap_or_else(|| self.fetch(size, old));
        self.filled_from = self.current.start;
        self.keep(rest);
    }

    fn keep(&mut self, hole: Range<usize>) {
        if hole.len() >= SMALLEST_HOLE && self.bins[bin_of(hole.len())].len() < MOST_IN_A_BIN {
            self.filled_bins |= 1 << bin_of(hole.len());
            self.bins[bin_of(hole.len())].push(hole);
        }
    }

    /// From the smallest bin whose newest hole will do.
    fn take_fit(&mut self, size: usize) -> Option<Range<usize>> {
        let mut candidates = self.filled_bins & u32::MAX << bin_of(size.max(SMALLEST_HOLE));
        while candidates != 0 {
            let index = candidates.trailing_zeros();
            let bin = &mut self.bins[index as usize];
            if let Some(hole) = bin.pop_if(|hole| hole.len() >= size) {
                self.filled_bins &= !(u32::from(bin.is_empty()) << index);
                // The next one is likely to be needed soon, and is in no cache.
                bin.last().into_iter().for_each(|next| crate::memory::prefetch(next.start));
                return Some(hole);
            }
            candidates &= candidates - 1;
        }
        None
    }

    fn fetch(&mut self, size: usize, old: &Mutex<Old>) -> Range<usize> {
        let mut old = old.lock();
        let Some(block) = old.take_partial(size) else {
            return old.take_blocks(size, true).expect("the old space has a reserve for promotion").addresses;
        };
        drop(old);
        let fit = block.holes().find(|hole| hole.len() >= size).expect("the block has been chosen for that");
        block.holes().filter(|hole| *hole != fit).for_each(|hole| self.keep(hole));
        fit
    }
}
