//! The frame at which Rust or compiled code has called the interpreter, and its instructions.

use crate::handlers::entry::{run_native, start};
use crate::handlers::exceptions::propagate;
use crate::handlers::suspension::resumed;
use crate::machine::{Errand, Fp, Instruction, Ip, Spare, given, handler, jump, stack_offset};
use davit_runtime::frames::ENTRY_BCI;
use davit_runtime::model::Activity;
use davit_runtime::{Method, MethodRef, Thread};
use davit_runtime_stubs::arch::adapters::Registers;

/// A boundary's code: the call that it stands for, and what follows.
static BOUNDARY: [Instruction; 2] = [Instruction::new(call_from_rust, ENTRY_BCI), Instruction::new(finish, ENTRY_BCI)];
pub static FROM_COMPILED: Instruction = Instruction::new(call_from_compiled, ENTRY_BCI);
pub static RETURNED: Instruction = Instruction::new(returned, ENTRY_BCI);

/// What runs the method that `drive` is given, on the arguments in a boundary.
pub fn boundary_call() -> Ip {
    Ip::of(&BOUNDARY[0])
}

#[inline]
pub fn push_boundary(thread: &Thread, exit_frame: usize) -> Fp {
    let below = Fp::of(thread);
    let fp = below.push(below.end(), 0);
    fp.set_saved(exit_frame);
    fp.publish(Ip::of(&BOUNDARY[0]), Activity::Calling, thread);
    thread.exit_frame.set(0);
    fp
}

#[inline(always)]
pub fn pop_boundary(fp: Fp, thread: &Thread) {
    thread.exit_frame.set(fp.saved);
    thread.frame.set(fp.caller().address());
}

handler!(call_from_rust(_, fp, thread, _, method) {
    // SAFETY: the ways in pass a method there.
    start(unsafe { Method::at(given(method) as u32) }, fp.slot(stack_offset(0)) as usize, fp, thread)
});

handler!(finish(_, fp, thread) {
    pop_boundary(fp, thread);
    Errand { method: 0, arguments_or_result: fp.get(stack_offset(0)) }
});

handler!(
    /// Compiled code has returned, with its result in the first spare register, or has let an exception through.
    returned(_, _, thread, result, _) {
        let fp = Fp::of(thread);
        if !fp.instruction.is_multiple_of(4) {
            return resumed(fp.ip(), fp, thread, result, Spare::uninit());
        }
        let call = fp.ip();
        if thread.exception.get().is_some() {
            return jump!(propagate, call, fp, thread);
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
            let mut depth = 0;
            // SAFETY: `interpreter_entry` is that glue.
            for (argument, bits) in unsafe { registers.arguments(method, glue) } {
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

/// Gives the result's bits, unless it leaves an exception pending.
///
/// # Safety
/// Compiled code has called `native_entry`, whose rbp is `glue`, with these two arguments.
pub unsafe extern "C" fn call_native_from_compiled(
    method: MethodRef,
    slots: *const u64,
    thread: &Thread,
    glue: usize,
) -> u64 {
    let fp = push_boundary(thread, glue);
    for depth in 0..method.argument_slots.into() {
        // SAFETY: the caller's promise. A wider read would have to wait for the stores that have just been made.
        fp.set(stack_offset(depth), unsafe { slots.add(depth).read_volatile() });
    }
    let result = run_native(method, fp.slot(stack_offset(0)) as usize, fp, thread);
    thread.frame.set(fp.caller().address());
    result.unwrap_or(0)
}
