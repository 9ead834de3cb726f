//! The ways into the interpreter: from Rust, and from compiled code.
//!
//! Each pushes a boundary frame and runs `drive`. To call compiled code, the handlers return to `drive`, which makes
//! the call and starts them again, so no Rust frame ever lies between two Java frames.

use crate::handlers::entry::{FIRST_CALL, REVISED, start};
use crate::handlers::exceptions::unwind;
use crate::machine::{Exit, Fp, Instruction, Ip, Spare, given, handler, jump, stack_offset};
use davit_abi::ThreadBlock;
use davit_classfile::Kind;
use davit_runtime::threads::{Activity, ENTRY_BCI};
use davit_runtime::{Method, MethodRef, Result, Thread, Value};
use davit_runtime_stubs::compiled::adapters::{Registers, is_float};
use std::arch::naked_asm;
use std::mem::offset_of;

/// A boundary's code: the call that it stands for, and what follows.
static BOUNDARY: [Instruction; 2] = [Instruction::new(call_from_rust, ENTRY_BCI), Instruction::new(finish, ENTRY_BCI)];
static FROM_COMPILED: Instruction = Instruction::new(call_from_compiled, ENTRY_BCI);
static RETURNED: Instruction = Instruction::new(returned, ENTRY_BCI);

pub fn first_instruction() -> usize {
    Ip::of(&FIRST_CALL).address()
}

pub fn revised_instruction() -> usize {
    Ip::of(&REVISED).address()
}

/// What runs the method that `drive` is given, on the arguments in a boundary.
pub(crate) fn boundary_call() -> Ip {
    Ip::of(&BOUNDARY[0])
}

pub(crate) fn push_boundary(thread: &Thread, exit_frame: usize) -> Fp {
    let below = Fp::of(thread);
    let fp = below.push(below.end(), 0);
    fp.set_saved(exit_frame);
    fp.publish(Ip::of(&BOUNDARY[0]), Activity::Calling, thread);
    thread.exit_frame.set(0);
    fp
}

pub fn run(thread: &Thread, method: MethodRef, arguments: &[Value]) -> Result<u64> {
    let fp = push_boundary(thread, thread.exit_frame.get());
    let mut depth = 0;
    for argument in arguments {
        fp.set(stack_offset(depth), argument.bits());
        depth += argument.kind().map_or(0, Kind::slots);
    }
    // SAFETY: the boundary has the method's arguments.
    let result = unsafe { drive_from_rust(Ip::of(&BOUNDARY[0]), fp, thread, 0, method.address() as usize) };
    thread.check_exception().map(|()| result)
}

handler!(call_from_rust(_, fp, thread, _, method) {
    // SAFETY: the ways in pass a method there.
    start(unsafe { Method::at(given(method) as u32) }, fp.slot(stack_offset(0)) as usize, fp, thread)
});

handler!(finish(_, fp, thread) {
    thread.exit_frame.set(fp.saved);
    thread.frame.set(fp.caller().address());
    Exit { method: 0, arguments_or_result: fp.get(stack_offset(0)) }
});

handler!(
    /// Compiled code has returned, with its result in the first spare register, or has let an exception through.
    returned(_, _, thread, result, _) {
        let fp = Fp::of(thread);
        if !fp.instruction.is_multiple_of(4) {
            return crate::continuation::resumed(Ip::at(fp.current_instruction()), fp, thread, result, Spare::uninit());
        }
        let call = Ip::at(fp.instruction).offset(-1);
        if thread.exception.get().is_some() {
            return jump!(unwind, call, fp, thread);
        }
        fp.set(call.home(), given(result) as u64);
        fp.resume(thread)
    }
);

handler!(
    /// Gets the glue's rbp in place of a frame, then its `Registers` and the method.
    call_from_compiled(ip, glue, thread, registers, method) {
        #[inline(never)]
        fn take_arguments(glue: usize, thread: &Thread, registers: &Registers, method: MethodRef) -> Fp {
            let fp = push_boundary(thread, glue);
            let (mut integers, mut floats) = (registers.integers.iter(), registers.floats.iter());
            let (mut on_stack, mut depth) = (16, 0);
            for argument in method.argument_types() {
                let register = if is_float(argument) { floats.next() } else { integers.next() };
                let bits = register.copied().unwrap_or_else(|| {
                    on_stack += 8;
                    Fp::at(glue).get(on_stack - 8)
                });
                fp.set(stack_offset(depth), bits);
                depth += argument.slots();
            }
            fp
        }
        // SAFETY: `interpreter_entry` passes these.
        let (registers, callee) = unsafe { (&*(given(registers) as *const Registers), Method::at(given(method) as u32)) };
        call_from_rust(ip, take_arguments(glue.address(), thread, registers, callee), thread, Spare::uninit(), method)
    }
);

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
unsafe extern "C" fn drive_from_rust(ip: Ip, fp: Fp, thread: &Thread, first: usize, second: usize) -> u64 {
    naked_asm!("push r15", "mov r15, rdx", "call {drive}", "pop r15", "ret", drive = sym drive)
}

/// The end of glue that stands in for a compiled method: runs the instruction in rdi, with the glue's rbp for a frame.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn drive_for_compiled() {
    naked_asm!(
        "mov rsi, rbp",
        "mov rdx, r15",
        "call {drive}",
        "cmp qword ptr [r15 + {exception}], 0",
        "jne {throw_pending}",
        "mov qword ptr [r15 + {exit_frame}], 0",
        "movq xmm0, rax",
        "leave",
        "ret",
        drive = sym drive,
        exception = const offset_of!(ThreadBlock, exception),
        exit_frame = const offset_of!(ThreadBlock, exit_frame),
        throw_pending = sym davit_runtime_stubs::unwind::throw_pending,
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
