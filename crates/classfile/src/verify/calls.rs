//! The blocks of a method with subroutines, taking each call to return.

use std::collections::BTreeMap;

use crate::budget::{Budget, Exhausted};
use crate::bytecode::{self, Instruction};
use crate::{Code, subroutines};

pub(super) struct CallGraph {
    /// For each block: those that can follow it, and whether by a call.
    successors: Vec<Vec<(usize, bool)>>,
    /// For each subroutine's first block: the index and the block of each `jsr` to it.
    pub calls: BTreeMap<usize, Vec<(u16, usize)>>,
}

impl CallGraph {
    /// The code's jumps and handlers lead to instructions.
    pub fn new(code: &Code, budget: &mut Budget) -> Result<CallGraph, Exhausted> {
        let (leaders, mut starts) = (subroutines::leaders(code), Vec::new());
        let mut has_ended = true;
        for (bci, instruction) in bytecode::instructions(&code.bytes) {
            starts.extend((has_ended || leaders[bci]).then_some(bci as u16));
            has_ended = !instruction.falls_through();
        }
        let block_at = |bci: u16| starts.partition_point(|&start| start <= bci).saturating_sub(1);
        let mut graph = CallGraph { successors: vec![Vec::new(); starts.len()], calls: BTreeMap::new() };
        let mut arriving_from = None;
        for (bci, instruction) in bytecode::instructions(&code.bytes) {
            let (block, is_call) = (block_at(bci as u16), matches!(instruction, Instruction::Jsr(_)));
            if let Some(previous) = arriving_from.filter(|&previous: &usize| previous != block) {
                graph.successors[previous].push((block, false));
            }
            instruction.for_each_target(|target| graph.successors[block].push((block_at(target), is_call)));
            if let Instruction::Jsr(target) = instruction {
                graph.calls.entry(block_at(target)).or_default().push((bci as u16, block));
            }
            arriving_from = (instruction.falls_through() || is_call).then_some(block);
        }
        for row in &code.handlers {
            let covered = &mut graph.successors[..starts.partition_point(|&start| start < row.end)];
            let covered = covered.get_mut(block_at(row.start)..).unwrap_or_default();
            budget.spend(16 * covered.len())?;
            covered.iter_mut().for_each(|successors| successors.push((block_at(row.handler), false)));
        }
        Ok(graph)
    }

    /// Which blocks can be reached if calls to `skipped` return at once.
    pub fn reachable_without(&self, skipped: Option<usize>, budget: &mut Budget) -> Result<Vec<bool>, Exhausted> {
        let mut reached = vec![false; self.successors.len()];
        let mut pending = vec![0];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut reached[block], true) {
                budget.spend(2 + self.successors[block].len())?;
                let taken = self.successors[block].iter().filter(|&&(to, is_call)| !is_call || Some(to) != skipped);
                pending.extend(taken.map(|successor| successor.0));
            }
        }
        Ok(reached)
    }
}
