//! Which locals may still be read, counting the edges to exception handlers.

use super::{Block, GuardedRange, instructions_between};
use crate::bytecode::Instruction;
use crate::{Code, Kind};
use std::borrow::Cow;

/// A slot, as one kind of instruction uses it.
type Variable = (u16, Kind);

/// The most words that a method's sets may take. Compilers' output needs a small fraction of it.
const WORDS_KEPT: usize = 1 << 17;

/// Bit sets of variables, one for each block, stored as one column of words for every 64 variables.
#[derive(Clone, Debug)]
pub(super) struct Liveness {
    /// Everything that the method loads, sorted.
    variables: Vec<Variable>,
    columns: Columns,
}

#[derive(Clone, Debug)]
enum Columns {
    Kept(Vec<Column>),
    /// They would take too much memory, so each question solves them again, one at a time.
    Unsolved(Box<Problem>),
}

#[derive(Clone, Debug)]
struct Problem {
    /// For each column: a block, a variable's bit and whether it is read, in bytecode order.
    accesses: Vec<Vec<(usize, u64, bool)>>,
    predecessors: Vec<smallvec::SmallVec<[u16; 4]>>,
    guarded: Vec<GuardedRange>,
}

#[derive(Clone, Debug)]
struct Column {
    on_entry: Vec<u64>,
    /// What the block's handlers need, which no store in the block makes dead. Empty without handlers.
    throughout: Vec<u64>,
}

/// The variable that an instruction uses, and whether it reads it.
fn access(instruction: &Instruction) -> Option<(Variable, bool)> {
    match *instruction {
        Instruction::Load(kind, slot) => Some(((slot, kind), true)),
        Instruction::Increment(slot, _) => Some(((slot, Kind::Int), true)),
        Instruction::Store(kind, slot) => Some(((slot, kind), false)),
        _ => None,
    }
}

impl Liveness {
    pub fn analyse(code: &Code, blocks: &[Block], guarded: Vec<GuardedRange>) -> Liveness {
        let mut accesses = Vec::new();
        let mut predecessors = vec![smallvec::SmallVec::<[u16; 4]>::new(); blocks.len()];
        for (index, block) in blocks.iter().enumerate() {
            let found = block.instructions(code).filter_map(|(_, instruction)| access(&instruction));
            accesses.extend(found.map(|(variable, reads)| (variable, index, reads)));
            block.successors.iter().for_each(|&successor| predecessors[usize::from(successor)].push(index as u16));
        }
        let mut variables: Vec<Variable> = accesses.iter().filter(|access| access.2).map(|access| access.0).collect();
        variables.sort_unstable();
        variables.dedup();

        let mut by_column = vec![Vec::new(); variables.len().div_ceil(64)];
        for (variable, block, reads) in accesses {
            if let Ok(index) = variables.binary_search(&variable) {
                by_column[index / 64].push((block, 1 << (index % 64), reads));
            }
        }
        let problem = Problem { accesses: by_column, predecessors, guarded };
        let columns = match problem.accesses.len() * blocks.len() {
            ..=WORDS_KEPT => Columns::Kept((0..problem.accesses.len()).map(|index| problem.solve(index)).collect()),
            _ => Columns::Unsolved(Box::new(problem)),
        };
        Liveness { variables, columns }
    }

    pub fn is_kept(&self) -> bool {
        matches!(self.columns, Columns::Kept(_))
    }

    fn columns(&self) -> impl Iterator<Item = Cow<'_, Column>> {
        (0..self.variables.len().div_ceil(64)).map(|index| match &self.columns {
            Columns::Kept(columns) => Cow::Borrowed(&columns[index]),
            Columns::Unsolved(problem) => Cow::Owned(problem.solve(index)),
        })
    }

    fn members(&self, words: impl Iterator<Item = u64>) -> impl Iterator<Item = Variable> {
        words.zip(self.variables.chunks(64)).flat_map(|(mut word, variables)| {
            std::iter::from_fn(move || {
                let variable = variables.get(word.trailing_zeros() as usize)?;
                word &= word - 1;
                Some(*variable)
            })
        })
    }

    pub fn on_entry(&self, block: usize) -> impl Iterator<Item = Variable> {
        self.members(self.columns().map(move |column| column.on_entry[block]))
    }

    pub fn before(&self, code: &Code, blocks: &[Block], block: usize, bci: u16) -> Vec<Variable> {
        let Block { start, end, ref successors, .. } = blocks[block];
        if bci == start {
            return self.on_entry(block).collect();
        }
        // For each column: what is read first in the rest of the block, and what is touched at all.
        let mut rest = smallvec::SmallVec::<[(u64, u64); 2]>::from_elem((0, 0), self.variables.len().div_ceil(64));
        for (variable, reads) in
            instructions_between(code, bci, end).filter_map(|(_, instruction)| access(&instruction))
        {
            if let Ok(index) = self.variables.binary_search(&variable) {
                let (read, touched) = &mut rest[index / 64];
                *read |= u64::from(reads) << (index % 64) & !*touched;
                *touched |= 1 << (index % 64);
            }
        }
        let words = self.columns().zip(rest).map(|(column, (read, touched))| {
            let on_exit = successors.iter().fold(0, |live, &successor| live | column.on_entry[usize::from(successor)]);
            read | on_exit & !touched | column.throughout.get(block).unwrap_or(&0)
        });
        self.members(words).collect()
    }
}

impl Problem {
    fn solve(&self, column: usize) -> Column {
        let (accesses, Problem { predecessors, guarded, .. }) = (&self.accesses[column], self);
        let count = predecessors.len();
        let mut on_entry = vec![0; count];
        let mut touched = vec![0; count];
        let mut throughout = RangeSets(vec![0; if guarded.is_empty() { 0 } else { 2 * count }]);
        for &(block, bit, reads) in accesses {
            if reads {
                on_entry[block] |= bit & !touched[block];
            }
            touched[block] |= bit;
        }
        // Latest first, so that straight-line code and simple loops settle in a sweep or two.
        let mut is_pending: Vec<bool> = on_entry.iter().map(|&live| live != 0).collect();
        let mut pending: std::collections::BinaryHeap<usize> = (0..count).filter(|&block| is_pending[block]).collect();
        while let Some(block) = pending.pop() {
            is_pending[block] = false;
            let live = on_entry[block];
            let mut grow = |block: usize, bits: u64| {
                if bits & !on_entry[block] != 0 {
                    on_entry[block] |= bits;
                    if !std::mem::replace(&mut is_pending[block], true) {
                        pending.push(block);
                    }
                }
            };
            for predecessor in predecessors[block].iter().map(|&predecessor| usize::from(predecessor)) {
                grow(predecessor, live & !touched[predecessor]);
            }
            let ranges = &guarded[guarded.partition_point(|range| range.handler < block)..];
            for range in ranges.iter().take_while(|range| range.handler == block) {
                throughout.add(range.start..range.end, live, &mut grow);
            }
        }
        Column { on_entry, throughout: throughout.0.get(count..).unwrap_or_default().to_vec() }
    }
}

/// A segment tree with a set for each block in its second half. A node has what has been added to all the blocks under
/// it, so that thousands of handlers over the same long range cost little more than one.
struct RangeSets(Vec<u64>);

impl RangeSets {
    /// Tells `grown` of each block whose set gains something.
    fn add(&mut self, blocks: std::ops::Range<usize>, bits: u64, grown: &mut impl FnMut(usize, u64)) {
        let (mut low, mut high) = (blocks.start + self.0.len() / 2, blocks.end + self.0.len() / 2);
        while low < high {
            if low % 2 == 1 {
                self.add_under(low, bits, grown);
            }
            if high % 2 == 1 {
                self.add_under(high - 1, bits, grown);
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
    }

    fn add_under(&mut self, node: usize, bits: u64, grown: &mut impl FnMut(usize, u64)) {
        if bits & !self.0[node] != 0 {
            self.0[node] |= bits;
            match node.checked_sub(self.0.len() / 2) {
                Some(block) => grown(block, bits),
                None => [2 * node, 2 * node + 1].into_iter().for_each(|child| self.add_under(child, bits, grown)),
            }
        }
    }
}
