//! Carries a pending exception out of compiled frames.

use crate::compiled::view;
use davit_abi::ObjRef;
use davit_abi::code::{CALLEE_SAVED, Landing};
use davit_runtime::frames::{CompiledFrame, PhysicalFrame, diversion};
use davit_runtime::model::Topic;
use davit_runtime::{Thread, vm};

/// The registers to go on with, as `throw_pending` lays them out.
#[repr(C)]
pub struct Resumption {
    /// rbx, r12, r13 and r14.
    pub saved: [usize; CALLEE_SAVED],
    pub rbp: usize,
    pub rsp: usize,
    pub rip: usize,
    pub rax: usize,
}

impl Resumption {
    /// Restores the registers that `frame`'s prologue saved.
    ///
    /// # Safety
    /// The frame is live, and `saved` holds the values that the registers have in it.
    pub unsafe fn pop(&mut self, frame: &CompiledFrame) {
        for (register, &offset) in self.saved.iter_mut().zip(&frame.code.frame.saved_registers) {
            if offset != 0 {
                // SAFETY: the caller's promise.
                *register = unsafe { *(frame.base.wrapping_add_signed(offset as isize) as *const usize) };
            }
        }
    }
}

/// Pops frames until one has a landing pad, or has been taken over. Without any, the oldest returns to its adapter, with the exception still
/// pending for the interpreter.
///
/// # Safety
/// `callee` is the rbp of glue that compiled code has called, and `registers.saved` is as that code left it.
unsafe extern "C" fn unwind(thread: &Thread, mut callee: usize, registers: &mut Resumption) {
    thread.exit_frame.set(0);
    // SAFETY: the caller's promise, and each frame's rbp leads to the next.
    while let Some(frame) = unsafe { CompiledFrame::caller_of(callee) } {
        if frame.site.landing != Landing::Unwind && vm().events.wants(Topic::ExceptionCaught) {
            view::take_over(PhysicalFrame::Compiled(frame));
        }
        (registers.rbp, registers.rsp) = (frame.base, frame.base - frame.code.frame.frame_size as usize);
        if diversion(frame.return_address()).is_some() {
            registers.rip = frame.return_address();
            return;
        } else if let Landing::Pad(offset) = frame.site.landing {
            registers.rip = frame.code.addresses.start + offset as usize;
            registers.rax = thread.exception.take().map_or(0, ObjRef::address);
            return;
        }
        // SAFETY: the newer frames have been popped.
        unsafe { registers.pop(&frame) };
        callee = frame.base;
    }
    // SAFETY: as above.
    [registers.rbp, registers.rip] = unsafe { *(callee as *const [usize; 2]) };
    registers.rsp = callee + 16;
    registers.rax = 0;
}

/// Glue jumps here when an exception is pending, with its own rbp, and its caller's callee-saved registers.
///
/// # Safety
/// As just said; it cannot be called.
#[unsafe(naked)]
pub unsafe extern "C" fn throw_pending() {
    std::arch::naked_asm!(
        "lea rsp, [rbp - {size}]",
        "and rsp, -16",
        "mov [rsp], rbx",
        "mov [rsp + 8], r12",
        "mov [rsp + 16], r13",
        "mov [rsp + 24], r14",
        "mov rdi, r15",
        "mov rsi, rbp",
        "mov rdx, rsp",
        "call {unwind}",
        "mov rbx, [rsp]",
        "mov r12, [rsp + 8]",
        "mov r13, [rsp + 16]",
        "mov r14, [rsp + 24]",
        "mov rbp, [rsp + 32]",
        "mov rcx, [rsp + 48]",
        "mov rax, [rsp + 56]",
        "mov rsp, [rsp + 40]",
        "jmp rcx",
        size = const size_of::<Resumption>(),
        unwind = sym unwind,
    )
}
