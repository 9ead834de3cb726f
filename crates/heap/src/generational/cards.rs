//! The card table, and the table that finds the object under a card.

use crate::memory::{self, Table};
use crate::trace::object_at;
use davit_abi::barrier::{decode, encode};
use davit_abi::space::{CARD_SHIFT, CARD_TABLE, DIRTY_CARD};
use davit_abi::{Header, ObjRef};
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const CARD_SIZE: usize = 1 << CARD_SHIFT;

pub struct Cards {
    /// For each card of the old space, the compressed address of the object that covers its first byte.
    first_objects: Table<AtomicU32>,
}

impl Cards {
    pub fn new(old_end: usize) -> io::Result<Cards> {
        // SAFETY: zero is a u32.
        Ok(Cards { first_objects: unsafe { Table::new((old_end >> CARD_SHIFT) + 1)? } })
    }

    #[inline(always)]
    pub fn record_object(&self, start: usize, size: usize) {
        let mut card = (start + CARD_SIZE - 1) >> CARD_SHIFT;
        while card << CARD_SHIFT < start + size {
            self.first_objects[card].store(encode(start), Relaxed);
            card += 1;
        }
    }

    /// Lets a walk step over unused memory, by a header with no class and the size in its upper half.
    pub fn record_gap(&self, gap: Range<usize>) {
        object_at(gap.start).mark_word().store(Header(0).with_upper(encode(gap.len())).0, Relaxed);
        self.record_object(gap.start, gap.len());
    }

    pub fn object_covering(&self, card_start: usize) -> usize {
        decode(self.first_objects[card_start >> CARD_SHIFT].load(Relaxed))
    }

    /// Visits the old objects that overlap `window`, which starts at a card.
    #[inline(always)]
    pub fn for_objects_in(&self, window: Range<usize>, mut visit: impl FnMut(ObjRef)) {
        let mut address = self.object_covering(window.start);
        while address < window.end {
            let object = object_at(address);
            if object.header().class_address() == 0 {
                address += decode(object.header().upper());
            } else {
                visit(object);
                address += object.size();
            }
        }
    }
}

fn bytes_for(range: &Range<usize>) -> Range<usize> {
    CARD_TABLE.start + (range.start >> CARD_SHIFT)..CARD_TABLE.start + range.end.div_ceil(CARD_SIZE)
}

fn read<T: Copy>(card: usize) -> T {
    // SAFETY: callers pass aligned addresses within the table.
    unsafe { *(card as *const T) }
}

#[inline(always)]
pub fn dirty(slot: usize) {
    // SAFETY: the heap exists, and the collector passes slots of objects.
    unsafe { davit_abi::barrier::remember(slot) }
}

pub fn is_dirty(slot: usize) -> bool {
    read::<u8>(CARD_TABLE.start + (slot >> CARD_SHIFT)) == DIRTY_CARD
}

pub fn clean(range: Range<usize>) {
    // SAFETY: the bytes lie in the table.
    unsafe { memory::fill(bytes_for(&range), 0) }
}

/// Cleans the dirty cards of a space, and returns the runs of addresses that they covered.
pub fn take_dirty(space: Range<usize>) -> Vec<Range<usize>> {
    let Range { start: mut card, end } = bytes_for(&space);
    let address = |card: usize| (card - CARD_TABLE.start) << CARD_SHIFT;
    let mut runs = Vec::new();
    while card < end {
        if card % 64 == 0 && read::<[u64; 8]>(card).iter().fold(0, |all, word| all | word) == 0 {
            card += 64;
        } else if read::<u8>(card) == 0 {
            card += 1;
        } else {
            let first = card;
            while card < end && read::<u8>(card) != 0 {
                card += 1;
            }
            clean(address(first)..address(card));
            runs.push(address(first)..address(card).min(space.end));
        }
    }
    runs
}
