//! A range that is filled from its start.

use crate::memory::{self, HUGE_PAGE};
use std::ops::Range;

const POISON: u8 = 0xDB;

pub struct Space {
    pub start: usize,
    pub top: usize,
    /// Memory from here on is untouched: zero, and not resident.
    touched: usize,
}

impl Space {
    pub fn at(start: usize) -> Space {
        Space { start, top: start, touched: start }
    }

    pub fn used(&self) -> usize {
        self.top - self.start
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.top
    }

    pub fn set_top(&mut self, top: usize) {
        debug_assert!(top >= self.start);
        self.top = top;
        self.touched = self.touched.max(top);
    }

    pub fn allocate_zeroed(&mut self, size: usize) -> usize {
        let start = self.top;
        // SAFETY: the range is above every object.
        unsafe { memory::fill(start..self.touched.min(start + size), 0) };
        self.set_top(start + size);
        start
    }

    /// Drops everything from `top` on, which a collection has moved away or found dead.
    pub fn truncate(&mut self, top: usize, poison: bool) {
        if poison && top < self.top {
            // SAFETY: nothing live is left there.
            unsafe { memory::fill(top..self.top, POISON) };
        }
        self.set_top(top);
    }

    /// Gives back the unused memory beyond the first `size` bytes.
    pub fn release_beyond(&mut self, size: usize) {
        let keep = self.top.max(self.start + size).next_multiple_of(HUGE_PAGE);
        if keep < self.touched {
            // SAFETY: the range is above every object.
            unsafe { memory::release(keep..self.touched.next_multiple_of(HUGE_PAGE)) };
            self.touched = keep;
        }
    }
}
