//! The operand stack at translation time, where loads and constants wait until an instruction can use them in place.
//!
//! Every value is in its own slot at jumps and their targets. References are also there wherever the frame may be
//! seen by the collector and then go on.

use crate::handlers::moves;
use crate::machine::{Handler, Instruction, stack_offset};
use crate::operands::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    /// In its own slot of the operand stack. The second slot of a long or a double is always this.
    Home,
    /// Still in a local, or in a deeper slot of the stack.
    Slot {
        offset: u32,
        maybe_reference: bool,
    },
    Constant(u64),
    Null,
}

#[derive(Default)]
pub struct Emitter {
    pub instructions: Vec<Instruction>,
    pub stack: Vec<Operand>,
    pub bci: u16,
    /// A debugger may change a local while the frame waits, so no operand may be left in one.
    pub is_debuggable: bool,
    /// The frame may wait in one of the instructions since this was last cleared.
    pub may_wait: bool,
    /// Everything below this depth is `Home`.
    settled: usize,
    /// The depth of the last instruction's result, while it could still go to a local instead.
    last_result: Option<usize>,
    /// The last instruction is a copy that can take on a second.
    last_is_copy: bool,
}

impl Emitter {
    /// The instruction's home is at the present depth, so pop its operands first.
    pub fn emit(&mut self, handler: Handler, operands: &[(usize, u32)]) -> u32 {
        let mut instruction = Instruction::new(handler, self.bci);
        instruction.depth = self.stack.len() as u16;
        operands.iter().for_each(|&(index, value)| instruction.set(index, value));
        self.instructions.push(instruction);
        (self.last_result, self.last_is_copy) = (None, false);
        self.instructions.len() as u32 - 1
    }

    /// Emits an instruction with a result of `slots` slots, and pushes that.
    pub fn emit_with_result(&mut self, handler: Handler, operands: &[(usize, u32)], slots: usize) {
        let depth = self.stack.len();
        let index = self.emit(handler, operands);
        self.instructions[index as usize].set(RESULT, stack_offset(depth));
        self.push(Operand::Home, slots);
        self.last_result = Some(depth);
    }

    pub fn push(&mut self, operand: Operand, slots: usize) {
        self.stack.extend([operand, Operand::Home].into_iter().take(slots));
    }

    pub fn discard(&mut self, slots: usize) {
        self.stack.truncate(self.stack.len() - slots);
        self.settled = self.settled.min(self.stack.len());
    }

    /// Pops a value, and gives the offset of a slot that holds it.
    pub fn pop(&mut self, slots: usize) -> u32 {
        let depth = self.stack.len() - slots;
        let offset = match self.stack[depth] {
            Operand::Slot { offset, .. } => offset,
            _ => {
                self.settle(depth);
                stack_offset(depth)
            }
        };
        self.discard(slots);
        offset
    }

    /// Pops an integer, and says whether it is given as an immediate rather than as a slot.
    pub fn pop_small(&mut self, slots: usize) -> (u32, bool) {
        match self.stack[self.stack.len() - slots] {
            Operand::Constant(bits) if slots == 1 || i32::try_from(bits as i64).is_ok() => {
                self.discard(slots);
                (bits as u32, true)
            }
            _ => (self.pop(slots), false),
        }
    }

    pub fn duplicate(&mut self, slots: usize) {
        for depth in self.stack.len() - slots..self.stack.len() {
            let alias = Operand::Slot { offset: stack_offset(depth), maybe_reference: true };
            self.stack.push(Some(self.stack[depth]).filter(|&operand| operand != Operand::Home).unwrap_or(alias));
        }
        self.last_result = None;
    }

    fn write(&mut self, to: u32, value: Operand) {
        match value {
            Operand::Slot { offset, .. } if offset == to => {}
            Operand::Slot { offset, .. } => match self.instructions.last().filter(|_| self.last_is_copy) {
                Some(copy) => {
                    copy.set(SECOND_RESULT, to);
                    copy.set(SECOND_SOURCE, offset);
                    copy.set_handler(moves::copy_two);
                    self.last_is_copy = false;
                }
                None => {
                    self.emit(moves::copy, &[(RESULT, to), (SOURCE, offset)]);
                    self.last_is_copy = true;
                }
            },
            Operand::Constant(bits) => drop(
                self.emit(moves::constant, &[(RESULT, to), (LOW_BITS, bits as u32), (HIGH_BITS, (bits >> 32) as u32)]),
            ),
            Operand::Null => drop(self.emit(moves::constant, &[(RESULT, to)])),
            Operand::Home => {}
        }
    }

    fn settle(&mut self, depth: usize) {
        let operand = std::mem::replace(&mut self.stack[depth], Operand::Home);
        self.write(stack_offset(depth), operand);
    }

    fn settle_where(&mut self, condition: impl Fn(Operand) -> bool) {
        // Bounds the work for a method that piles up operands.
        const LOOK_BACK: usize = 16;
        let floor = self.stack.len().saturating_sub(LOOK_BACK);
        for depth in self.settled..self.stack.len() {
            if depth < floor || condition(self.stack[depth]) {
                self.settle(depth);
            }
        }
        self.settled = self.settled.max(floor);
    }

    pub fn settle_all(&mut self) {
        self.settle_where(|_| true);
    }

    /// Settles the references, and the top `arguments` slots whatever they hold.
    pub fn settle_references(&mut self, arguments: usize) {
        let all = self.is_debuggable;
        self.may_wait = true;
        self.settle_where(|it| all || matches!(it, Operand::Null | Operand::Slot { maybe_reference: true, .. }));
        (self.stack.len() - arguments..self.stack.len()).for_each(|depth| self.settle(depth));
    }

    /// Makes a local free to be written.
    pub fn settle_readers_of(&mut self, local: u32) {
        self.settle_where(|operand| matches!(operand, Operand::Slot { offset, .. } if offset == local));
    }

    /// Pops a value into a local.
    pub fn store(&mut self, local: u32, slots: usize) {
        let depth = self.stack.len() - slots;
        let value = self.stack[depth];
        self.discard(slots);
        self.settle_readers_of(local);
        match (value, self.instructions.last()) {
            (Operand::Home, Some(producer)) if self.last_result == Some(depth) => producer.set(RESULT, local),
            (Operand::Home, _) => {
                self.write(local, Operand::Slot { offset: stack_offset(depth), maybe_reference: true })
            }
            _ => self.write(local, value),
        }
        self.last_result = None;
    }

    /// Starts a place that can be jumped to. The stack is settled.
    pub fn begin_block(&mut self, depth: usize) {
        self.stack.resize(depth, Operand::Home);
        (self.settled, self.last_result, self.last_is_copy) = (depth, None, false);
    }
}
