//! Spaces that are mapped a step at a time, around whatever else the process has there.

use super::{Ranges, reserve_within};
use davit_abi::space::{INSTRUCTIONS, LOW};
use parking_lot::Mutex;
use std::ops::Range;

const STEP: usize = 4 << 20;

/// The addresses that are still to be tried.
pub struct Zone(Mutex<Range<usize>>);

pub static LOW_ZONE: Zone = Zone(Mutex::new(LOW));
pub static INSTRUCTION_ZONE: Zone = Zone(Mutex::new(INSTRUCTIONS));

pub struct Growing {
    zone: &'static Zone,
    /// How much more may be mapped.
    allowance: usize,
    /// In ascending order.
    mapped: Vec<Range<usize>>,
    pub room: Ranges,
}

impl Growing {
    pub const fn new(zone: &'static Zone, capacity: usize) -> Growing {
        Growing { zone, allowance: capacity, mapped: Vec::new(), room: Ranges::new(0..0) }
    }

    /// As `Ranges::take`.
    pub fn take(&mut self, size: usize) -> Option<usize> {
        self.room.take(size).or_else(|| self.grow(size).and_then(|()| self.room.take(size)))
    }

    pub fn grow(&mut self, size: usize) -> Option<()> {
        let size = size.next_multiple_of(STEP);
        let (allowance, untried) = (self.allowance.checked_sub(size)?, &mut *self.zone.0.lock());
        let piece = reserve_within(untried.clone(), size).ok()?;
        (self.allowance, untried.start) = (allowance, piece.end);
        self.room.extend(piece.clone());
        self.mapped.push(piece);
        Some(())
    }

    /// The parts that have pieces in them, or have had.
    pub fn reached(&self) -> impl Iterator<Item = Range<usize>> {
        let top = self.room.top();
        self.mapped.iter().map(move |part| part.start..part.end.min(top).max(part.start))
    }
}
