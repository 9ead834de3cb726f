//! The old space's free memory, and the sweep that finds it in the marks.

use super::blocks::{BLOCK, BlockSet, Blocks, Marks, Taken};
use crate::memory;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::io;
use std::ops::Range;

/// Smaller ones would scatter objects that belong together.
pub const SMALLEST_HOLE: usize = 128;
/// Blocks are listed by how many eighths of them are live.
const GRADES: usize = 8;
/// How much is swept between two looks at the lock.
const SWEPT_AT_ONCE: usize = 32 * BLOCK;

/// A block that the sweep has found partly live.
pub struct Partial {
    pub start: usize,
    pub live: usize,
    /// As offsets.
    holes: Box<[Range<u16>]>,
    largest: u16,
    room: u16,
}

impl Partial {
    pub fn holes(&self) -> impl Iterator<Item = Range<usize>> {
        self.holes.iter().map(|hole| self.start + usize::from(hole.start)..self.start + usize::from(hole.end))
    }
}

pub struct Old {
    pub blocks: Blocks,
    partial: [VecDeque<Partial>; GRADES],
    /// The bytes in their holes.
    room: usize,
    /// What was live at the last sweep, and what has been allocated since.
    pub used: usize,
    /// All the bytes that allocation has ever been given, whether it could use them or not.
    pub handed_out: usize,
    /// From the start of a cycle until its sweep, which must spare what is new.
    pub allocates_marked: bool,
    /// Changes whenever the holes that have been handed out may no longer be used.
    pub epoch: u32,
    unswept: BlockSet,
    next_unswept: usize,
    /// What `used` was when the sweep began, and what the sweep has found live so far.
    used_before_sweep: usize,
    survived: usize,
}

impl Old {
    pub fn new(all: Range<usize>, reserve: usize) -> io::Result<Old> {
        Ok(Old {
            unswept: BlockSet::new(all.end)?,
            next_unswept: all.end,
            blocks: Blocks::new(all, reserve)?,
            partial: Default::default(),
            room: 0,
            used: 0,
            handed_out: 0,
            allocates_marked: false,
            epoch: 0,
            used_before_sweep: 0,
            survived: 0,
        })
    }

    pub fn range(&self) -> Range<usize> {
        self.blocks.all.start..self.blocks.top
    }

    /// The bytes that are not there for new objects.
    pub fn occupied(&self) -> usize {
        self.blocks.committed - self.room
    }

    pub fn take_blocks(&mut self, size: usize, is_in_pause: bool) -> Option<Taken> {
        let taken = self.blocks.take(size, is_in_pause)?;
        self.handed_out += taken.addresses.len();
        Some(taken)
    }

    /// A block with a hole of this size, if one is at hand. The fullest go first, so that the sparsest are left to empty.
    pub fn take_partial(&mut self, size: usize) -> Option<Partial> {
        for list in self.partial.iter_mut().rev().filter(|list| !list.is_empty()) {
            if let Some(block) = list.pop_front_if(|block| usize::from(block.largest) >= size) {
                self.room -= usize::from(block.room);
                self.handed_out += usize::from(block.room);
                return Some(block);
            }
            list.rotate_left(1);
        }
        None
    }

    /// The bytes that emptying the blocks that are less than half live would gain.
    pub fn sparse_waste(&self) -> usize {
        (0..GRADES / 2).map(|grade| self.partial[grade].len() * (BLOCK / GRADES) * (GRADES - 1 - grade)).sum()
    }

    /// Keeps allocation out of the sparsest block, unless that is at least half live.
    pub fn withhold_sparsest(&mut self) -> Option<Partial> {
        let block = self.partial[..GRADES / 2].iter_mut().find_map(VecDeque::pop_back)?;
        self.room -= usize::from(block.room);
        Some(block)
    }

    /// Forgets all holes, since the sweep finds them again, and has it go through every block but those `spared`.
    pub fn start_sweep(&mut self, spared: impl Iterator<Item = usize>) {
        self.partial.iter_mut().for_each(VecDeque::clear);
        (self.room, self.epoch, self.allocates_marked) = (0, self.epoch.wrapping_add(1), false);
        (self.used_before_sweep, self.survived, self.next_unswept) = (self.used, 0, self.blocks.all.start);
        self.unswept.unset(self.range());
        self.blocks.taken.runs(self.range(), true).for_each(|run| self.unswept.set(run));
        spared.for_each(|block| self.unswept.unset(block..block + BLOCK));
    }

    /// For a block that `start_sweep` has spared.
    pub fn sweep_too(&mut self, block: usize) {
        self.unswept.set(block..block + BLOCK);
        self.next_unswept = self.next_unswept.min(block);
    }

    pub fn end_sweep(&mut self) {
        self.used = self.used - self.used_before_sweep + self.survived;
    }

    fn take_unswept(&mut self) -> Option<Range<usize>> {
        let top = self.blocks.top;
        let start = self.unswept.find(self.next_unswept.min(top)..top, true);
        self.next_unswept = self.unswept.find(start..top.min(start + SWEPT_AT_ONCE), false);
        self.unswept.unset(start..self.next_unswept);
        (start < top).then_some(start..self.next_unswept)
    }
}

/// Sweeps a few blocks, and clears their marks. False if none was left.
pub fn sweep_some(old: &Mutex<Old>, marks: &Marks, poisons: bool) -> bool {
    let Some(blocks) = old.lock().take_unswept() else { return false };
    let swept = Vec::from_iter(blocks.clone().step_by(BLOCK).map(|start| sweep_block(start, marks)));
    if poisons {
        // SAFETY: only dead objects lie there.
        marks.runs(blocks.clone(), false).for_each(|dead| unsafe { memory::fill(dead, memory::POISON) });
    }
    marks.unset(blocks);
    let mut old = old.lock();
    for block in swept {
        old.survived += block.live;
        if block.live == 0 {
            old.blocks.free(block.start..block.start + BLOCK);
        } else if block.room > 0 || block.live < BLOCK / 2 {
            old.room += usize::from(block.room);
            old.partial[block.live * GRADES / BLOCK].push_back(block);
        }
    }
    true
}

fn sweep_block(start: usize, marks: &Marks) -> Partial {
    let live = marks.measure(start..start + BLOCK);
    let searched = if live == 0 || live + SMALLEST_HOLE > BLOCK { start..start } else { start..start + BLOCK };
    let holes = marks.runs(searched, false).filter(|hole| hole.len() >= SMALLEST_HOLE);
    let holes: Box<[_]> = holes.map(|hole| (hole.start - start) as u16..(hole.end - start) as u16).collect();
    let sizes = || holes.iter().map(|hole| hole.end - hole.start);
    Partial { start, live, largest: sizes().max().unwrap_or(0), room: sizes().sum(), holes }
}
