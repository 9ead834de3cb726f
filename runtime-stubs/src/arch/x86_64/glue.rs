//! The assembly between compiled code and the stubs, which are Rust.

use super::unwind::{Resumption, throw_pending};
use crate::compiled::{exit, stubs};
use davit_abi::ThreadBlock;
use davit_abi::compiled::Cause;
use davit_abi::stub::Stub;
use davit_runtime::Thread;
use davit_runtime::frames::CompiledFrame;
use std::arch::naked_asm;
use std::mem::offset_of;
use strum::EnumCount;

pub fn address(stub: Stub) -> usize {
    macro_rules! entries {
        ($($index:literal)*) => { [$(enter::<$index> as unsafe extern "C" fn()),*] };
    }
    let entries: [_; Stub::COUNT] = entries!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21);
    (if stub == Stub::Exit { leave_frame::<false> } else { entries[stub.index()] }) as usize
}

#[unsafe(naked)]
unsafe extern "C" fn enter<const INDEX: usize>() {
    naked_asm!("push rbp", "mov rbp, rsp", "push rcx", "mov ecx, {INDEX}", "jmp {rest}", INDEX = const INDEX, rest = sym preserve_and_call)
}

/// Saves what Rust may change, and passes the first three of those registers to `stubs::run` as the arguments.
#[unsafe(naked)]
unsafe extern "C" fn preserve_and_call() {
    naked_asm!(
        ".irp register, rax, r11, r10, r9, r8, rdx, rsi, rdi",
        "push \\register",
        ".endr",
        "mov rsi, rsp",
        "sub rsp, 264",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov [r15 + {exit_frame}], rbp",
        "mov rdi, r15",
        "mov rdx, rbp",
        "call {run}",
        "cmp al, {unwind}",
        "je {throw_pending}",
        "jb 2f",
        "call {suspend}",
        "2:",
        "mov qword ptr [r15 + {exit_frame}], 0",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "add rsp, 264",
        ".irp register, rdi, rsi, rdx, r8, r9, r10, r11, rax, rcx, rbp",
        "pop \\register",
        ".endr",
        "ret",
        exit_frame = const offset_of!(ThreadBlock, exit_frame),
        run = sym stubs::run,
        unwind = const stubs::Next::Unwind as u8,
        suspend = sym super::continuation::suspend,
        throw_pending = sym throw_pending,
    )
}

/// What a frame that has been returned to at a diverted address is made to call, with that address as its own.
pub fn diversion_glue() -> usize {
    leave_frame::<true> as unsafe extern "C" fn() as usize
}

/// Pops the calling frame, and jumps to what takes its place with `Resumption::rax` and the thread's `result` as
/// arguments.
#[unsafe(naked)]
unsafe extern "C" fn leave_frame<const IS_DIVERTED: bool>() {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "sub rsp, {size}",
        "mov [rsp], rbx",
        "mov [rsp + 8], r12",
        "mov [rsp + 16], r13",
        "mov [rsp + 24], r14",
        "mov [r15 + {exit_frame}], rbp",
        "mov ecx, edi",
        "mov r8, rax",
        "movq r9, xmm0",
        "mov rdi, r15",
        "mov rsi, rbp",
        "mov rdx, rsp",
        "call {leave}",
        "mov qword ptr [r15 + {exit_frame}], 0",
        "mov rbx, [rsp]",
        "mov r12, [rsp + 8]",
        "mov r13, [rsp + 16]",
        "mov r14, [rsp + 24]",
        "mov rbp, [rsp + {rbp}]",
        "mov rax, [rsp + {rip}]",
        "mov rdi, [rsp + {rax}]",
        "mov rsi, [r15 + {result}]",
        "mov rsp, [rsp + {rsp}]",
        "jmp rax",
        size = const size_of::<Resumption>(),
        rbp = const offset_of!(Resumption, rbp),
        rsp = const offset_of!(Resumption, rsp),
        rip = const offset_of!(Resumption, rip),
        rax = const offset_of!(Resumption, rax),
        exit_frame = const offset_of!(ThreadBlock, exit_frame),
        result = const offset_of!(ThreadBlock, result),
        leave = sym replace_frame::<IS_DIVERTED>,
    )
}

/// # Safety
/// Compiled code has called `leave_frame`, whose rbp is `glue`, and `registers.saved` is as it left them.
unsafe extern "C" fn replace_frame<const IS_DIVERTED: bool>(
    thread: &Thread,
    glue: usize,
    registers: &mut Resumption,
    cause: u32,
    rax: u64,
    xmm0: u64,
) {
    // SAFETY: the caller's promise.
    let frame = unsafe { CompiledFrame::caller_of(glue) }.expect("compiled code calls stubs");
    let successor = match IS_DIVERTED {
        true => exit::leave_diverted(thread, frame, [rax, xmm0]),
        false => exit::leave(thread, frame, Cause::from_bits(cause)),
    };
    // A frame that cannot be rebuilt has let go of its locks, and throws to its caller.
    let successor = successor.map_or((throw_to_caller as *const () as usize, 0), |it| (it.entry, it.argument));
    (registers.rip, registers.rax) = successor;
    // SAFETY: the frame is live, and starts with its caller's rbp.
    unsafe {
        registers.pop(&frame);
        (registers.rbp, registers.rsp) = (*(frame.base as *const usize), frame.base + 8);
    }
}

/// Stands in for a compiled method that only throws the pending exception.
#[unsafe(naked)]
unsafe extern "C" fn throw_to_caller() {
    naked_asm!("push rbp", "mov rbp, rsp", "jmp {}", sym throw_pending)
}
