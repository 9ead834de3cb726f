//! The assembly that starts a continuation on a thread's native stack, takes it off, and puts it back.
//!
//! `run` saves every callee-saved register, so it does not matter what the continuation's oldest frames restore.

use crate::compiled::view;
use davit_abi::ThreadBlock;
use davit_runtime::services::threads::continuation::{Frozen, freeze, pass_barrier};
use davit_runtime::{Thread, vm};
use std::arch::naked_asm;
use std::cell::Cell;

/// A function that runs Java code with the thread in r15, and its five arguments.
#[repr(C)]
pub struct Start {
    pub function: usize,
    pub arguments: [usize; 5],
}

macro_rules! enter {
    () => {
        "push rbp; mov rbp, rsp; push rbx; push r12; push r13; push r14; push r15; push rax; mov r15, rdi; mov [rsi], rsp"
    };
}

/// Returns when the continuation ends or is suspended. `base` gets the stack pointer below which its frames lie.
///
/// # Safety
/// The thread has mounted a continuation with this `base`, and `start` is as it says.
#[unsafe(naked)]
pub unsafe extern "C" fn run(thread: &Thread, base: &Cell<usize>, start: &Start) {
    naked_asm!(
        enter!(),
        "mov rax, rdx",
        "mov rdi, [rax + 8]",
        "mov rsi, [rax + 16]",
        "mov rdx, [rax + 24]",
        "mov rcx, [rax + 32]",
        "mov r8, [rax + 40]",
        "call [rax]",
        "jmp {leave}",
        leave = sym leave,
    )
}

/// As `run`, for a continuation that has been suspended. It comes back to `run`'s code, whose frame is like this one.
///
/// # Safety
/// As for `run`, and the stack has room for `size` bytes, which is `frozen.native_size()`.
#[unsafe(naked)]
pub unsafe extern "C" fn resume(thread: &Thread, base: &Cell<usize>, frozen: &Frozen, size: usize) {
    naked_asm!(enter!(), "sub rsp, rcx", "mov rsi, rdx", "call {thaw}", "jmp {go_on}", thaw = sym thaw, go_on = sym go_on)
}

unsafe extern "C" fn thaw(thread: &Thread, frozen: &Frozen) -> usize {
    // SAFETY: `resume` has made room below the mount's base.
    let is_unnotified = unsafe { frozen.thaw(thread, barrier as *const () as usize) };
    if vm().debugging.keeps_frames() && (vm().debugging.changes() != 0 || !thread.attention().is_empty()) {
        view::bring_up_to_date(thread);
    }
    is_unnotified.into()
}

/// A frame returns here, or an exception leaves it, when its caller is still in the heap.
#[unsafe(naked)]
unsafe extern "C" fn barrier() {
    naked_asm!(
        "sub rsp, 32",
        "mov [rsp], rax",
        "movq [rsp + 8], xmm0",
        "mov rdi, r15",
        "call {pass}",
        "mov rcx, rax",
        "mov rax, [rsp]",
        "movq xmm0, [rsp + 8]",
        "add rsp, 32",
        "cmp qword ptr [r15 + {exception}], 0",
        "jne 2f",
        "jmp rcx",
        "2:",
        "push rcx",
        "push rbp",
        "mov rbp, rsp",
        "jmp {throw_pending}",
        pass = sym pass_barrier,
        exception = const std::mem::offset_of!(ThreadBlock, exception),
        throw_pending = sym super::unwind::throw_pending,
    )
}

/// Ends `run` and `resume`, from their `base`.
#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!("pop rax", "pop r15", "pop r14", "pop r13", "pop r12", "pop rbx", "pop rbp", "ret")
}

/// Does what the thread has asked to be suspended for. It returns on whichever thread carries the continuation next, or
/// at once if there was no need to wait. Gives whether a wait has ended without a notification.
///
/// # Safety
/// The thread is in r15 and `wants_to_suspend`, and only Java frames and glue lie between this and `run`.
#[unsafe(naked)]
pub unsafe extern "C" fn suspend() -> usize {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "push rbx",
        "push r12",
        "push r13",
        "push r14",
        "mov rdi, r15",
        "mov rsi, rsp",
        "mov rdx, rbp",
        "call {freeze}",
        "test rax, rax",
        "jz {go_on}",
        "mov rsp, rax",
        "jmp {leave}",
        freeze = sym freeze,
        go_on = sym go_on,
        leave = sym leave,
    )
}

/// Ends `suspend`. A `ret` would be mispredicted, and use up the prediction for one of the carrier's.
#[unsafe(naked)]
unsafe extern "C" fn go_on() {
    naked_asm!("pop r14", "pop r13", "pop r12", "pop rbx", "pop rbp", "pop rcx", "jmp rcx")
}
