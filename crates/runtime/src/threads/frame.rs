//! Frames on the interpreter's stack, which grows upwards.
//!
//! ```text
//! | locals | Frame | operand stack | ...
//! ```
//!
//! A callee's locals begin at its arguments on the caller's operand stack. Besides bytecode methods, the stack holds
//! native methods, whose locals are their arguments, and a boundary wherever Rust or compiled code has called in.

use crate::{Method, MethodRef};
use davit_classfile::Type;

pub const INSTRUCTION_SIZE: usize = 32;

/// The last four bytes of each of the interpreter's instructions, which may stand for several bytecodes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Position {
    /// The bytecode that can throw or call.
    pub bci: u16,
    /// The first bytecode, before which the frame is as the flow analysis says.
    pub first_bci: u16,
}

impl Position {
    /// The frame holds its arguments and nothing else.
    pub const ENTRY: Position = Position { bci: 0, first_bci: u16::MAX };
}

#[repr(C)]
pub struct Frame {
    /// In a call, the instruction after the call. Otherwise the current instruction, plus `Frame::BUSY`.
    pub instruction: usize,
    /// The method's address; 0 in a boundary.
    pub method: u32,
    /// How many bytes lower the previous frame is.
    pub link: u32,
    /// In a boundary, the thread's `exit_frame` before it. In a method that locks, the lock stack's depth on entry.
    pub saved: usize,
}

impl Frame {
    pub const BUSY: usize = 1;

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    #[inline]
    pub fn method(&self) -> Option<MethodRef> {
        // SAFETY: a frame keeps its method's class loaded.
        (self.method != 0).then(|| unsafe { Method::at(self.method) })
    }

    #[inline]
    pub fn position(&self) -> Position {
        let end = if self.instruction & Frame::BUSY == 0 {
            self.instruction
        } else {
            self.instruction - 1 + INSTRUCTION_SIZE
        };
        // SAFETY: the frame points into its method's instructions.
        unsafe { *(end as *const Position).sub(1) }
    }

    /// Where the next frame may go.
    #[inline]
    pub fn end(&self) -> usize {
        let body = self.method().filter(|_| self.position().first_bci != u16::MAX).and_then(Method::body_if_prepared);
        // One slot more than the operand stack, for an appendix or a boundary's result.
        self.address() + size_of::<Frame>() + 8 * (body.map_or(0, |body| body.code.max_stack as usize) + 1)
    }

    pub(super) fn list_roots(&self, slots: &mut Vec<*mut usize>) {
        let Some(method) = self.method() else { return };
        let (position, calling) = (self.position(), self.instruction & Frame::BUSY == 0);
        match method.body_if_prepared().filter(|_| position.first_bci != u16::MAX) {
            Some(body) => {
                let locals = body.code.max_locals as usize;
                method.for_each_live_reference(
                    if calling { position.bci } else { position.first_bci },
                    calling,
                    |slot| {
                        let header = if (slot as usize) < locals { 0 } else { size_of::<Frame>() };
                        slots.push((self.address() - 8 * locals + 8 * slot as usize + header) as _);
                    },
                );
            }
            None => {
                let mut slot = self.address() - 8 * method.argument_slots as usize;
                for argument in method.argument_types() {
                    slots.extend((argument == Type::Reference).then_some(slot as *mut usize));
                    slot += 8 * argument.slots();
                }
            }
        }
    }
}
