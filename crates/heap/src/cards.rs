//! The card table, and the table that finds the object under a card.

use crate::memory::{self, Table};
use davit_abi::space::{CARD_SHIFT, CARD_TABLE, DIRTY_CARD, REFERENCE_SHIFT};
use std::io;
use std::ops::Range;

const CARD_SIZE: usize = 1 << CARD_SHIFT;

pub struct Cards {
    /// For each card of the old space, the compressed address of the object that covers its first byte.
    first_objects: Table<u32>,
}

impl Cards {
    pub fn new(old_end: usize) -> io::Result<Cards> {
        // SAFETY: zero is a u32.
        Ok(Cards { first_objects: unsafe { Table::new((old_end >> CARD_SHIFT) + 1)? } })
    }

    #[inline(always)]
    pub fn record_object(&mut self, start: usize, size: usize) {
        let mut card = (start + CARD_SIZE - 1) >> CARD_SHIFT;
        while card << CARD_SHIFT < start + size {
            self.first_objects[card] = (start >> REFERENCE_SHIFT) as u32;
            card += 1;
        }
    }

    pub fn object_covering(&self, card_start: usize) -> usize {
        (self.first_objects[card_start >> CARD_SHIFT] as usize) << REFERENCE_SHIFT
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
    unsafe { davit_abi::layout::dirty_card(slot) }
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
