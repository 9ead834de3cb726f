//! The loop that runs the handlers, and the glue through which compiled code reaches it.

use crate::boundary::{FROM_COMPILED, RETURNED, call_native_from_compiled};
use crate::deoptimise::RESUME;
use crate::machine::{Fp, Ip};
use davit_abi::{MethodBlock, ThreadBlock};
use davit_runtime::Thread;
use davit_runtime_stubs::arch::adapters::Registers;
use std::arch::naked_asm;
use std::mem::offset_of;

/// Runs handlers from `ip` until they finish, and returns the result's bits. r15 holds the thread.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn drive(ip: Ip, fp: Fp, thread: &Thread, first: usize, second: usize) -> u64 {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "2:",
        "call [rdi]",
        "test rax, rax",
        "jz 3f",
        "mov rdi, rax",
        "mov rsi, rdx",
        "call [r15 + {adapter}]",
        "lea rdi, [rip + {returned}]",
        "mov rdx, r15",
        "mov rcx, rax",
        "jmp 2b",
        "3:",
        "mov rax, rdx",
        "pop rbp",
        "ret",
        adapter = const offset_of!(ThreadBlock, result),
        returned = sym RETURNED,
    )
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn drive_from_rust(ip: Ip, fp: Fp, thread: &Thread, first: usize, second: usize) -> u64 {
    naked_asm!("push r15", "mov r15, rdx", "call {drive}", "pop r15", "ret", drive = sym drive)
}

/// Calls compiled code as `drive` would.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_adapter(
    code: &MethodBlock,
    slots: *mut u64,
    thread: &Thread,
    adapter: usize,
) -> u64 {
    naked_asm!(
        "push r15",
        "push rbp",
        "mov rbp, rsp",
        "push rax",
        "mov r15, rdx",
        "call rcx",
        "leave",
        "pop r15",
        "ret"
    )
}

/// The end of glue that stands in for a compiled method: runs the instruction in rdi, with the glue's rbp for a frame.
#[unsafe(naked)]
unsafe extern "C" fn drive_for_compiled() {
    naked_asm!("mov rsi, rbp", "mov rdx, r15", "call {drive}", "jmp {leave}", drive = sym drive, leave = sym return_to_compiled)
}

/// Leaves such glue with the result in rax, or throws.
#[unsafe(naked)]
unsafe extern "C" fn return_to_compiled() {
    naked_asm!(
        "cmp qword ptr [r15 + {exception}], 0",
        "jne {throw_pending}",
        "mov qword ptr [r15 + {exit_frame}], 0",
        "movq xmm0, rax",
        "leave",
        "ret",
        exception = const offset_of!(ThreadBlock, exception),
        exit_frame = const offset_of!(ThreadBlock, exit_frame),
        throw_pending = sym davit_runtime_stubs::arch::unwind::throw_pending,
    )
}

/// What compiled code calls in place of a method that is not compiled.
pub fn interpreter_entry() -> usize {
    #[unsafe(naked)]
    unsafe extern "C" fn glue() {
        naked_asm!(
            "push rbp",
            "mov rbp, rsp",
            "sub rsp, {size}",
            "mov [rsp], rsi",
            "mov [rsp + 8], rdx",
            "mov [rsp + 16], rcx",
            "mov [rsp + 24], r8",
            "mov [rsp + 32], r9",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movq qword ptr [rsp + 40 + 8 * \\n], xmm\\n",
            ".endr",
            "mov rcx, rsp",
            "mov r8, rdi",
            "lea rdi, [rip + {instruction}]",
            "jmp {drive}",
            size = const size_of::<Registers>().next_multiple_of(16),
            instruction = sym FROM_COMPILED,
            drive = sym drive_for_compiled,
        )
    }
    glue as unsafe extern "C" fn() as usize
}

/// See `ThreadBlock::native_entry`.
pub fn native_entry() -> usize {
    #[unsafe(naked)]
    unsafe extern "C" fn glue() {
        naked_asm!(
            "push rbp",
            "mov rbp, rsp",
            "mov rdx, r15",
            "mov rcx, rbp",
            "call {call}",
            "jmp {leave}",
            call = sym call_native_from_compiled,
            leave = sym return_to_compiled,
        )
    }
    glue as unsafe extern "C" fn() as usize
}

/// What compiled code calls for `Continuation.doYield`. Each return that lies between two switches of stacks is
/// mispredicted, so this has as few frames as it can.
pub(crate) fn yield_entry() -> usize {
    extern "C" fn ask(thread: &Thread) -> u32 {
        thread.ask_to_yield().map_or(0, |pin| pin as u32)
    }
    #[unsafe(naked)]
    unsafe extern "C" fn glue() {
        naked_asm!(
            "push rbp",
            "mov rbp, rsp",
            "mov [r15 + {exit_frame}], rbp",
            "mov rdi, r15",
            "call {ask}",
            "test eax, eax",
            "jnz {leave}",
            "lea rax, [rip + 2f]",
            "push rax",
            "jmp {suspend}",
            "2:",
            "xor eax, eax",
            "jmp {leave}",
            exit_frame = const offset_of!(ThreadBlock, exit_frame),
            ask = sym ask,
            suspend = sym davit_runtime_stubs::arch::continuation::suspend,
            leave = sym return_to_compiled,
        )
    }
    glue as unsafe extern "C" fn() as usize
}

/// Glue to jump to in place of a compiled method, whose frame has been popped down to its return address. It takes a
/// `Box<Vec<DeoptimisedFrame>>`, oldest first, in rdi. Nothing may collect between reading the values and the jump.
pub fn resume_entry() -> usize {
    #[unsafe(naked)]
    unsafe extern "C" fn glue() {
        naked_asm!(
            "push rbp",
            "mov rbp, rsp",
            "mov rcx, rdi",
            "lea rdi, [rip + {instruction}]",
            "jmp {drive}",
            instruction = sym RESUME,
            drive = sym drive_for_compiled,
        )
    }
    glue as unsafe extern "C" fn() as usize
}
