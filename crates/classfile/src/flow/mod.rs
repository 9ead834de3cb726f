//! Control and data flow of verified code without subroutines.
//!
//! [`stack_depths`] is the cheap pass that every method gets. [`Flow`] says what each slot holds, for the
//! collector, on-stack replacement and the compiler.
//!
//! Locals need no forward analysis. If some path from here loads a slot as a reference before storing to it, then
//! the verifier has shown that the slot holds a reference on every path to here. So liveness of (slot, kind) pairs
//! gives the types too, at one bit for each pair that the method loads.

mod assigned;
mod depths;
mod liveness;
mod stacks;

pub use depths::{Depths, stack_depths};

use smallvec::SmallVec;

use crate::bytecode::{self, Instruction};
use crate::{Code, Kind, Pool};
use assigned::Assigned;
use liveness::Liveness;
use stacks::Stacks;

/// A run of reachable instructions that is entered only at its start. The same handlers cover all of it.
#[derive(Clone, Debug)]
pub struct Block {
    pub start: u16,
    /// The index after the last instruction.
    pub end: u16,
    /// Indices of the blocks that can follow, exception handlers aside, in ascending order.
    pub successors: SmallVec<[u16; 2]>,
    /// A branch or an exception can come here from this block or a later one. Every cycle has such a block.
    pub is_loop_header: bool,
    pub is_handler: bool,
}

impl Block {
    pub fn instructions<'c>(&self, code: &'c Code) -> impl Iterator<Item = (usize, Instruction<'c>)> + use<'c> {
        instructions_between(code, self.start, self.end)
    }
}

fn instructions_between<'c>(code: &'c Code, start: u16, end: u16) -> impl Iterator<Item = (usize, Instruction<'c>)> {
    let mut bci = usize::from(start);
    std::iter::from_fn(move || {
        let (instruction, next) = (bci < end.into()).then(|| bytecode::decode(&code.bytes, bci))??;
        Some((std::mem::replace(&mut bci, next), instruction))
    })
}

/// What a frame holds before an instruction, one entry a slot.
///
/// A long or double is `Some` in its first slot and `None` in its second. Dead slots are `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub locals: Vec<Option<Kind>>,
    pub stack: Vec<Option<Kind>>,
}

#[derive(Clone, Debug)]
pub struct Flow {
    blocks: Vec<Block>,
    liveness: Liveness,
    /// Stands in for liveness, if locals are kept.
    assigned: Option<Assigned>,
    stacks: Stacks,
}

impl Flow {
    /// The method's descriptor does not matter: a parameter is live only if it is loaded, which gives its kind.
    pub fn analyse(code: &Code, pool: &Pool) -> Flow {
        let mut blocks = find_blocks(code, &stack_depths(code, pool));
        let guarded = guarded_ranges(code, &blocks);
        for range in &guarded {
            blocks[range.handler].is_handler = true;
            blocks[range.handler].is_loop_header |= range.handler < range.end;
        }
        Flow {
            liveness: Liveness::analyse(code, &blocks, guarded),
            assigned: None,
            stacks: Stacks::analyse(code, pool, &blocks),
            blocks,
        }
    }

    /// Has every local count as live for as long as it holds a value, unless the method is huge.
    pub fn keeping_locals(self, code: &Code, descriptor: &[u8], is_static: bool) -> Flow {
        let guarded = guarded_ranges(code, &self.blocks);
        Flow { assigned: Assigned::analyse(code, &self.blocks, &guarded, descriptor, is_static), ..self }
    }

    /// Whether the answers about locals have been kept. If not, each is slow: that will do for the collector, but not
    /// for the compiler.
    pub fn is_within_budget(&self) -> bool {
        self.liveness.is_kept()
    }

    /// The reachable blocks, in bytecode order.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The index of the block that holds `bci`, or `None` if it is unreachable.
    pub fn block_at(&self, bci: u16) -> Option<usize> {
        block_at(&self.blocks, bci)
    }

    /// The start of each loop header.
    pub fn loop_headers(&self) -> impl Iterator<Item = u16> {
        self.blocks.iter().filter(|block| block.is_loop_header).map(|block| block.start)
    }

    /// The locals that are live on entry to a block, by ascending slot.
    pub fn live_locals(&self, block: usize) -> impl Iterator<Item = (u16, Kind)> {
        let live = self.assigned.is_none().then(|| self.liveness.on_entry(block));
        live.into_iter().flatten().chain(self.assigned.iter().flat_map(move |assigned| assigned.on_entry(block)))
    }

    /// The locals that are live before the instruction at `bci`, by ascending slot.
    pub fn live_locals_at(&self, code: &Code, bci: u16) -> Vec<(u16, Kind)> {
        match (self.block_at(bci), &self.assigned) {
            (Some(block), Some(assigned)) => assigned.before(code, &self.blocks, block, bci),
            (Some(block), None) => self.liveness.before(code, &self.blocks, block, bci),
            (None, _) => Vec::new(),
        }
    }

    /// The state before the instruction at `bci`. Nothing is live in unreachable code.
    pub fn state_at(&self, code: &Code, pool: &Pool, bci: u16) -> State {
        let mut state = State { locals: vec![None; code.max_locals.into()], stack: Vec::new() };
        let Some(block) = self.block_at(bci) else { return state };
        for (slot, kind) in self.live_locals_at(code, bci) {
            if let Some(local) = state.locals.get_mut(usize::from(slot)) {
                *local = Some(kind);
            }
        }
        state.stack = self.stacks.on_entry(block);
        for (_, instruction) in instructions_between(code, self.blocks[block].start, bci) {
            stacks::apply(&mut state.stack, &instruction, pool);
        }
        state
    }
}

fn block_at(blocks: &[Block], bci: u16) -> Option<usize> {
    let index = blocks.partition_point(|block| block.end <= bci);
    (blocks.get(index)?.start <= bci).then_some(index)
}

fn find_blocks(code: &Code, depths: &Depths) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut open = None;
    let mut bci = 0;
    while bci < code.bytes.len() {
        let reached = depths.at(bci as u16).and_then(|_| bytecode::decode(&code.bytes, bci));
        let Some((instruction, next)) = reached else {
            bci += 1;
            continue;
        };
        let start = *open.get_or_insert(bci as u16);
        let end = next as u16;
        let mut successors = SmallVec::new();
        instruction.for_each_target(|target| successors.push(target));
        if !successors.is_empty() || !instruction.falls_through() || depths.is_target(end) {
            successors.extend(instruction.falls_through().then_some(end));
            blocks.push(Block { start, end, successors, is_loop_header: false, is_handler: false });
            open = None;
        }
        bci = next;
    }
    // So far the successors are bytecode indices.
    for index in 0..blocks.len() {
        let mut successors: SmallVec<[u16; 2]> =
            blocks[index].successors.iter().filter_map(|&bci| Some(block_at(&blocks, bci)? as u16)).collect();
        successors.sort_unstable();
        successors.dedup();
        for successor in successors.iter().map(|&successor| usize::from(successor)) {
            blocks[successor].is_loop_header |= successor <= index;
        }
        blocks[index].successors = successors;
    }
    blocks
}

/// An exception in blocks `start..end` may go to block `handler`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct GuardedRange {
    handler: usize,
    start: usize,
    end: usize,
}

/// Sorted by handler, with the overlapping ranges of each joined.
fn guarded_ranges(code: &Code, blocks: &[Block]) -> Vec<GuardedRange> {
    let first_from = |bci| blocks.partition_point(|block| block.start < bci);
    let ranges = code.handlers.iter().filter_map(|row| {
        Some(GuardedRange {
            handler: block_at(blocks, row.handler)?,
            start: first_from(row.start),
            end: first_from(row.end),
        })
    });
    let mut ranges: Vec<_> = ranges.filter(|range| range.start < range.end).collect();
    ranges.sort_unstable();
    ranges.dedup_by(|later, kept| {
        let joins = later.handler == kept.handler && later.start <= kept.end;
        if joins {
            kept.end = kept.end.max(later.end);
        }
        joins
    });
    ranges
}
