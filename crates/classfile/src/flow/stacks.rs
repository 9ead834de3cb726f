//! The kinds on the operand stack at the start of each block.
//!
//! Stacks are paths in a trie, so that many blocks under a deep stack share it and equal stacks have equal ids.

use super::Block;
use crate::bytecode::Instruction;
use crate::{Code, Kind, Pool};

type Slot = Option<Kind>;
type StackId = u32;
const EMPTY: StackId = 0;

pub(super) trait Stack {
    fn push_slot(&mut self, slot: Slot);
    fn pop_slot(&mut self) -> Slot;
}

impl Stack for Vec<Slot> {
    fn push_slot(&mut self, slot: Slot) {
        self.push(slot);
    }

    fn pop_slot(&mut self) -> Slot {
        self.pop().flatten()
    }
}

pub(super) fn apply(stack: &mut impl Stack, instruction: &Instruction, pool: &Pool) {
    if let Some((popped, pushed)) = instruction.shuffle() {
        let mut slots = [None; 4];
        slots[..popped.into()].iter_mut().rev().for_each(|slot| *slot = stack.pop_slot());
        return pushed.iter().for_each(|&index| stack.push_slot(slots[usize::from(index)]));
    }
    let (popped, result) = instruction.operands_and_result(pool);
    (0..popped).for_each(|_| _ = stack.pop_slot());
    if let Some(kind) = result {
        stack.push_slot(result);
        if kind.slots() == 2 {
            stack.push_slot(None);
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    top: Slot,
    below: StackId,
    /// The stack that each kind of slot, pushed on this one, gives; `EMPTY` until it is needed.
    above: [StackId; Kind::ALL.len() + 1],
}

struct Cursor<'n> {
    nodes: &'n mut Vec<Node>,
    at: StackId,
}

impl Stack for Cursor<'_> {
    fn push_slot(&mut self, top: Slot) {
        let (below, fresh) = (self.at, self.nodes.len() as StackId);
        let above = &mut self.nodes[below as usize].above[top.map_or(Kind::ALL.len(), |kind| kind as usize)];
        if *above == EMPTY {
            *above = fresh;
        }
        self.at = *above;
        if self.at == fresh {
            self.nodes.push(Node { top, below, ..Node::default() });
        }
    }

    fn pop_slot(&mut self) -> Slot {
        let node = self.nodes[self.at as usize];
        self.at = node.below;
        node.top
    }
}

#[derive(Clone, Debug)]
pub(super) struct Stacks {
    nodes: Vec<Node>,
    entries: Vec<Option<StackId>>,
}

impl Stacks {
    pub fn analyse(code: &Code, pool: &Pool, blocks: &[Block]) -> Stacks {
        let mut stacks = Stacks { nodes: vec![Node::default()], entries: vec![None; blocks.len()] };
        let mut thrown = Cursor { nodes: &mut stacks.nodes, at: EMPTY };
        thrown.push_slot(Some(Kind::Reference));
        let thrown = thrown.at;
        let mut pending = Vec::new();
        for (index, block) in blocks.iter().enumerate().filter(|(index, block)| *index == 0 || block.is_handler) {
            stacks.entries[index] = Some(if block.is_handler { thrown } else { EMPTY });
            pending.push(index);
        }
        while let Some(index) = pending.pop() {
            let mut cursor = Cursor { nodes: &mut stacks.nodes, at: stacks.entries[index].unwrap_or(EMPTY) };
            blocks[index].instructions(code).for_each(|(_, instruction)| apply(&mut cursor, &instruction, pool));
            let exit = cursor.at;
            for successor in blocks[index].successors.iter().map(|&successor| usize::from(successor)) {
                let known = stacks.entries[successor];
                let merged = Some(known.map_or(exit, |known| stacks.merge(known, exit)));
                if merged != known {
                    stacks.entries[successor] = merged;
                    pending.push(successor);
                }
            }
        }
        stacks
    }

    /// A stack map may declare a stack slot unusable, and then paths can bring different kinds there.
    fn merge(&mut self, mut known: StackId, mut arriving: StackId) -> StackId {
        let mut differing = Vec::new();
        while known != arriving && known != EMPTY {
            let (ours, theirs) = (self.nodes[known as usize], self.nodes[arriving as usize]);
            differing.push(ours.top.filter(|_| ours.top == theirs.top));
            (known, arriving) = (ours.below, theirs.below);
        }
        let mut cursor = Cursor { nodes: &mut self.nodes, at: known };
        differing.into_iter().rev().for_each(|slot| cursor.push_slot(slot));
        cursor.at
    }

    pub fn on_entry(&self, block: usize) -> Vec<Slot> {
        let mut slots = Vec::new();
        let mut at = self.entries[block].unwrap_or(EMPTY);
        while at != EMPTY {
            slots.push(self.nodes[at as usize].top);
            at = self.nodes[at as usize].below;
        }
        slots.reverse();
        slots
    }
}
