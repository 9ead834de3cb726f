//! One mark bit for each word of each live object, from which the objects' new addresses follow.

use crate::memory::Table;
use davit_abi::space::REFERENCE_SHIFT;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The bytes that one word of the bitmap covers.
const BLOCK: usize = 64 << REFERENCE_SHIFT;

pub struct Bitmap {
    bits: Table<AtomicU64>,
    /// For each block with a live word, the compressed address that its first one moves to.
    destinations: Table<u32>,
}

fn bit_of(address: usize) -> u32 {
    (address >> REFERENCE_SHIFT) as u32 % 64
}

impl Bitmap {
    pub fn new(heap_end: usize) -> io::Result<Bitmap> {
        let blocks = heap_end / BLOCK + 1;
        // SAFETY: zero is an integer.
        unsafe { Ok(Bitmap { bits: Table::new(blocks)?, destinations: Table::new(blocks)? }) }
    }

    #[inline(always)]
    fn word(&self, block: usize) -> u64 {
        self.bits[block].load(Relaxed)
    }

    /// Sets bits, and gives the word as it was.
    #[inline(always)]
    fn set<const PARALLEL: bool>(&self, block: usize, bits: u64) -> u64 {
        if PARALLEL {
            return self.bits[block].fetch_or(bits, Relaxed);
        }
        let before = self.word(block);
        self.bits[block].store(before | bits, Relaxed);
        before
    }

    #[inline(always)]
    pub fn is_marked(&self, address: usize) -> bool {
        self.word(address / BLOCK) >> bit_of(address) & 1 != 0
    }

    /// Marks an object's first word, and says whether it was unmarked.
    #[inline(always)]
    pub fn claim<const PARALLEL: bool>(&self, address: usize) -> bool {
        let bit = 1 << bit_of(address);
        !self.is_marked(address) && self.set::<PARALLEL>(address / BLOCK, bit) & bit == 0
    }

    #[inline(always)]
    pub fn mark<const PARALLEL: bool>(&self, start: usize, size: usize) {
        let last = start + size - 1;
        let (head, tail) = (u64::MAX << bit_of(start), u64::MAX >> (63 - bit_of(last)));
        if start / BLOCK == last / BLOCK {
            self.set::<PARALLEL>(start / BLOCK, head & tail);
        } else {
            self.set::<PARALLEL>(start / BLOCK, head);
            self.bits[start / BLOCK + 1..last / BLOCK].iter().for_each(|word| word.store(u64::MAX, Relaxed));
            self.set::<PARALLEL>(last / BLOCK, tail);
        }
    }

    /// The first word in `range` whose bit is `marked`, or else the range's end.
    #[inline(always)]
    pub fn find(&self, range: Range<usize>, marked: bool) -> usize {
        let flip = if marked { 0 } else { u64::MAX };
        let mut block = range.start / BLOCK;
        let mut word = (self.word(block) ^ flip) & u64::MAX << bit_of(range.start);
        while word == 0 {
            block += 1;
            if block * BLOCK >= range.end {
                return range.end;
            }
            word = self.word(block) ^ flip;
        }
        (block * BLOCK + ((word.trailing_zeros() as usize) << REFERENCE_SHIFT)).min(range.end)
    }

    /// Packs the live words of `space` from `destination` on, and returns where they end.
    pub fn plan(&mut self, space: Range<usize>, mut destination: usize) -> usize {
        for block in space.start / BLOCK..space.end.div_ceil(BLOCK) {
            if self.word(block) != 0 {
                self.destinations[block] = (destination >> REFERENCE_SHIFT) as u32;
                destination += (self.word(block).count_ones() as usize) << REFERENCE_SHIFT;
            }
        }
        destination
    }

    #[inline(always)]
    pub fn destination(&self, address: usize) -> usize {
        let earlier = self.word(address / BLOCK) & !(u64::MAX << bit_of(address));
        (self.destinations[address / BLOCK] as usize + earlier.count_ones() as usize) << REFERENCE_SHIFT
    }

    pub fn clear(&mut self) {
        self.bits.clear();
        self.destinations.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn live_objects_are_packed_in_order() {
        let mut bitmap = Bitmap::new(1 << 20).unwrap();
        let objects = [(520, 16), (1016, 24), (2048, 2000), (8000, 8)];
        for (start, size) in objects {
            bitmap.mark::<false>(start, size);
        }
        assert_eq!(bitmap.plan(512..9000, 512), 512 + 2048);
        assert_eq!(objects.map(|(start, _)| bitmap.destination(start)), [512, 528, 552, 2552]);
        assert_eq!(bitmap.find(536..9000, true), 1016);
        assert_eq!(bitmap.find(2048..9000, false), 4048);
        assert_eq!(bitmap.find(8008..9000, true), 9000);
    }
}
