//! Which locals may still be read, counting the edges to exception handlers.

use super::{Block, GuardedRange, instructions_between};
use crate::bytecode::Instruction;
use crate::{Code, Kind};

/// A slot, as one kind of instruction uses it.
type Variable = (u16, Kind);

/// Bit sets of variables, one for each block, stored as one column of words for every 64 variables.
#[derive(Clone, Debug)]
pub(super) struct Liveness {
    /// Everything that the method loads, sorted.
    variables: Vec<Variable>,
    columns: Vec<Column>,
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
    pub fn analyse(code: &Code, blocks: &[Block], guarded: &[GuardedRange]) -> Liveness {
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
        let columns = by_column.iter().map(|accesses| Column::solve(accesses, &predecessors, guarded)).collect();
        Liveness { variables, columns }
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
        self.members(self.columns.iter().map(move |column| column.on_entry[block]))
    }

    pub fn before(&self, code: &Code, blocks: &[Block], block: usize, bci: u16) -> Vec<Variable> {
        let Block { start, end, ref successors, .. } = blocks[block];
        if bci == start {
            return self.on_entry(block).collect();
        }
        // For each column: what is read first in the rest of the block, and what is touched at all.
        let mut rest = smallvec::SmallVec::<[(u64, u64); 2]>::from_elem((0, 0), self.columns.len());
        for (variable, reads) in
            instructions_between(code, bci, end).filter_map(|(_, instruction)| access(&instruction))
        {
            if let Ok(index) = self.variables.binary_search(&variable) {
                let (read, touched) = &mut rest[index / 64];
                *read |= u64::from(reads) << (index % 64) & !*touched;
                *touched |= 1 << (index % 64);
            }
        }
        let words = self.columns.iter().zip(rest).map(|(column, (read, touched))| {
            let on_exit = successors.iter().fold(0, |live, &successor| live | column.on_entry[usize::from(successor)]);
            read | on_exit & !touched | column.throughout.get(block).unwrap_or(&0)
        });
        self.members(words).collect()
    }
}

impl Column {
    /// `accesses` holds a block, a variable's bit and whether it is read, in bytecode order.
    fn solve(
        accesses: &[(usize, u64, bool)],
        predecessors: &[smallvec::SmallVec<[u16; 4]>],
        guarded: &[GuardedRange],
    ) -> Column {
        let count = predecessors.len();
        let mut on_entry = vec![0; count];
        let mut touched = vec![0; count];
        let mut throughout = vec![0; if guarded.is_empty() { 0 } else { count }];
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
            for covered in
                ranges.iter().take_while(|range| range.handler == block).flat_map(|range| range.start..range.end)
            {
                throughout[covered] |= live;
                grow(covered, live);
            }
        }
        Column { on_entry, throughout }
    }
}
