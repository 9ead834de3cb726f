//! Which blocks of the old space are in use, and which of the others are *warm*: resident, and not zero.

use crate::memory::{self, Bitmap, HUGE_PAGE};
use davit_abi::layout::OBJECT_ALIGNMENT;
use std::io;
use std::ops::Range;

pub const BLOCK: usize = 32 << 10;

pub type BlockSet = Bitmap<{ BLOCK.ilog2() }>;
/// A bit for each word of each live object, so that the holes, and the addresses after sliding, follow from it alone.
pub type Marks = Bitmap<{ OBJECT_ALIGNMENT.ilog2() }>;

pub struct Blocks {
    pub all: Range<usize>,
    /// From here on is the reserve, which only a pause may use. It is in one piece, so promotion cannot fail.
    reserve: usize,
    pub taken: BlockSet,
    warm: BlockSet,
    /// No block from here on is taken or warm.
    pub top: usize,
    /// No block below these is free, or warm.
    first_free: usize,
    first_warm: usize,
    /// Where `release` goes on, downwards.
    last_warm: usize,
    /// In bytes.
    pub committed: usize,
    pub warm_size: usize,
}

/// Blocks that have just been taken.
pub struct Taken {
    pub addresses: Range<usize>,
    /// Outside this, they are zero.
    pub stale: Range<usize>,
}

impl Blocks {
    pub fn new(all: Range<usize>, reserve: usize) -> io::Result<Blocks> {
        Ok(Blocks {
            reserve: all.end - reserve,
            taken: BlockSet::new(all.end)?,
            warm: BlockSet::new(all.end)?,
            top: all.start,
            first_free: all.start,
            first_warm: all.start,
            last_warm: all.start,
            committed: 0,
            warm_size: 0,
            all,
        })
    }

    pub fn uses_reserve(&self) -> bool {
        self.top > self.reserve && self.taken.find(self.reserve..self.top, true) < self.top
    }

    /// The lowest warm blocks that will do, or else the lowest of any kind.
    pub fn take(&mut self, size: usize, is_in_pause: bool) -> Option<Taken> {
        let (size, end) = (size.next_multiple_of(BLOCK), if is_in_pause { self.all.end } else { self.reserve });
        let warm_end = self.top.min(self.reserve);
        let start = (self.warm_size >= size && self.first_warm < warm_end)
            .then(|| first_fit(&self.warm, true, &mut self.first_warm, warm_end, size))
            .flatten()
            .or_else(|| first_fit(&self.taken, false, &mut self.first_free, end, size))?;
        let addresses = start..start + size;
        let stale = self.warm.runs(addresses.clone(), true).reduce(|first, last| first.start..last.end);
        self.occupy(addresses.clone());
        Some(Taken { addresses, stale: stale.unwrap_or(0..0) })
    }

    /// Counts these blocks as taken, whatever they were.
    pub fn occupy(&mut self, blocks: Range<usize>) {
        self.committed += blocks.len() - self.taken.measure(blocks.clone());
        self.warm_size -= self.warm.measure(blocks.clone());
        self.warm.unset(blocks.clone());
        self.top = self.top.max(blocks.end);
        self.taken.set(blocks);
    }

    pub fn free(&mut self, blocks: Range<usize>) {
        (self.committed, self.warm_size) = (self.committed - blocks.len(), self.warm_size + blocks.len());
        (self.first_free, self.first_warm) = (self.first_free.min(blocks.start), self.first_warm.min(blocks.start));
        self.last_warm = self.last_warm.max(blocks.end);
        self.taken.unset(blocks.clone());
        self.warm.set(blocks);
    }

    /// Counts some cold blocks as warm, if less than `wanted` bytes are, for the caller to populate.
    pub fn warm_up(&mut self, wanted: usize) -> Option<Range<usize>> {
        let free = self.taken.runs(self.first_free.min(self.reserve)..self.reserve.min(self.top + HUGE_PAGE), false);
        let cold = free.take_while(|_| self.warm_size < wanted).find_map(|run| self.warm.runs(run, false).next())?;
        let blocks = cold.start..cold.end.min((cold.start + 1).next_multiple_of(HUGE_PAGE));
        self.occupy(blocks.clone());
        self.free(blocks.clone());
        Some(blocks)
    }

    /// Gives the system some of the highest warm blocks, if more than `kept` bytes are warm. False once none is left to give.
    pub fn release(&mut self, kept: usize) -> bool {
        if self.warm_size <= kept || self.last_warm == self.all.start {
            return false;
        }
        let page = (self.last_warm - 1) / HUGE_PAGE * HUGE_PAGE..self.last_warm;
        for run in self.warm.runs(page.clone(), true) {
            self.warm_size -= run.len();
            // SAFETY: the blocks are free.
            unsafe { memory::release(run) };
        }
        self.last_warm = page.start;
        self.warm.unset(page);
        true
    }
}

/// The blocks that these addresses lie in.
pub fn around(addresses: Range<usize>) -> Range<usize> {
    addresses.start / BLOCK * BLOCK..addresses.end.next_multiple_of(BLOCK)
}

/// `first` is moved up to the first block that has the wanted bit.
fn first_fit(set: &BlockSet, wanted: bool, first: &mut usize, end: usize, size: usize) -> Option<usize> {
    *first = set.find((*first).min(end)..end, wanted);
    let mut start = *first;
    while start + size <= end {
        let other = set.find(start..start + size, !wanted);
        if other == start + size {
            return Some(start);
        }
        start = set.find(other..end, wanted);
    }
    None
}
