//! Frames on the interpreter's stack, which grows upwards.
//!
//! ```text
//! | locals | Frame | operand stack | ...
//! ```
//!
//! A callee's locals begin at its arguments on the caller's operand stack. Besides bytecode methods, the stack holds
//! native methods, whose locals are their arguments, and a boundary wherever Rust or compiled code has called in.

use crate::model::{Activity, Method, MethodRef};
use davit_classfile::Type;
use strum::VariantArray;

/// The size of the interpreter's instructions. Each ends with the index of the bytecode that it runs.
pub const INSTRUCTION_SIZE: usize = 32;
/// The index in an instruction at which the frame holds its arguments and nothing else.
pub const ENTRY_BCI: u16 = u16::MAX;

#[repr(C)]
pub struct Frame {
    /// The address of an instruction, plus the `Activity`. A calling frame has the instruction after the call.
    pub instruction: usize,
    /// The method's address; 0 in a boundary.
    pub method: u32,
    /// How many bytes lower the previous frame is.
    pub link: u32,
    /// In a boundary, the thread's `exit_frame` before it. In a method that locks, the lock stack's depth on entry.
    pub saved: usize,
}

impl Frame {
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    #[inline]
    pub fn method(&self) -> Option<MethodRef> {
        // SAFETY: a frame keeps its method's class loaded.
        (self.method != 0).then(|| unsafe { Method::at(self.method) })
    }

    fn activity(&self) -> Activity {
        Activity::VARIANTS[self.instruction & 3]
    }

    /// The address of the instruction that is running.
    #[inline]
    pub fn current_instruction(&self) -> usize {
        if self.instruction & 3 == 0 { self.instruction - INSTRUCTION_SIZE } else { self.instruction & !3 }
    }

    /// `None` in a boundary, and while the frame has only its arguments.
    #[inline]
    pub fn bci(&self) -> Option<u16> {
        self.method()?;
        // SAFETY: a method's frame points into its instructions.
        Some(unsafe { *((self.current_instruction() + INSTRUCTION_SIZE) as *const u16).sub(1) })
            .filter(|&bci| bci != ENTRY_BCI)
    }

    /// Where the next frame may go.
    #[inline]
    pub fn end(&self) -> usize {
        let body = self.bci().and(self.method()).and_then(Method::body_if_prepared);
        // One slot more than the operand stack, for an appendix or a boundary's result.
        self.address() + size_of::<Frame>() + 8 * (body.map_or(0, |body| body.code.max_stack as usize) + 1)
    }

    /// The address of a local, which is an argument unless the frame has a `bci`.
    pub fn local(&self, slot: u16) -> *mut u64 {
        let method = self.method().expect("a boundary has no locals");
        let count = self.bci().and(method.body_if_prepared()).map_or(method.argument_slots, |it| it.code.max_locals);
        assert!(slot < count);
        (self.address() - 8 * usize::from(count - slot)) as _
    }

    pub(crate) fn list_roots(&self, slots: &mut Vec<*mut usize>) {
        let Some(method) = self.method() else { return };
        match self.bci().zip(method.body_if_prepared()) {
            Some((bci, body)) => {
                let locals = body.code.max_locals as usize;
                method.for_each_live_reference(bci, self.activity(), |slot| {
                    let header = if (slot as usize) < locals { 0 } else { size_of::<Frame>() };
                    slots.push((self.address() - 8 * locals + 8 * slot as usize + header) as _);
                });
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
