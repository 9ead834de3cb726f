//! Goes on in the interpreter where compiled code has given up.

use crate::driver::{drive_for_compiled, finish, push_boundary};
use crate::handlers::entry::exit_to;
use crate::machine::{Exit, Fp, Instruction, Ip, given, handler, stack_offset};
use crate::translate::Translation;
use davit_abi::MethodBlock;
use davit_runtime::Thread;
use davit_runtime::threads::{Activity, ENTRY_BCI};
use davit_runtime_stubs::compiled::DeoptimisedFrame;
use std::sync::atomic::Ordering::Acquire;

/// The code of the boundary below rebuilt frames.
static RESUME: [Instruction; 2] = [Instruction::new(resume, ENTRY_BCI), Instruction::new(finish, ENTRY_BCI)];

/// Glue to jump to in place of a compiled method, whose frame has been popped down to its return address. It takes a
/// `Box<Vec<DeoptimisedFrame>>`, oldest first, in rdi. Nothing may collect between reading the values and the jump.
pub fn resume_entry() -> usize {
    #[unsafe(naked)]
    unsafe extern "C" fn glue() {
        std::arch::naked_asm!(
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

handler!(resume(_, glue, thread, frames, _) {
    let (ip, fp) = rebuild(glue.address(), thread, given(frames));
    ip.run(fp, thread)
});

/// The frames may pass the stack's limit, into its reserve; the next call then overflows.
#[inline(never)]
fn rebuild(glue: usize, thread: &Thread, frames: usize) -> (Ip, Fp) {
    // SAFETY: the contract of `resume_entry`.
    let frames = unsafe { Box::from_raw(frames as *mut Vec<DeoptimisedFrame>) };
    let mut fp = push_boundary(thread, glue);
    let mut ip = Ip::of(&RESUME[0]);
    let mut lock_depth = thread.lock_depth() - frames.iter().map(|frame| frame.locks).sum::<usize>();
    for frame in frames.iter() {
        fp.note(ip, Activity::Calling);
        let locals = Fp::at(fp.slot(ip.home()) as usize);
        let max_locals = frame.method.body().expect("it was compiled").code.max_locals;
        fp = fp.push(locals.address() + 8 * usize::from(max_locals), frame.method.address());
        (0..).step_by(8).zip(&frame.locals).for_each(|(offset, &value)| locals.set(offset, value));
        frame.stack.iter().enumerate().for_each(|(depth, &value)| fp.set(stack_offset(depth), value));
        fp.set_saved(lock_depth);
        lock_depth += frame.locks;
        ip = Translation::of(frame.method).resumption(frame.method, frame.bci);
    }
    (ip, fp)
}

/// Has `code` take over the loop that `fp` is in. The frame is popped, but its `locals` stay until the code has read them.
#[inline(always)]
pub fn enter_loop(code: &MethodBlock, locals: usize, fp: Fp, thread: &Thread) -> Exit {
    /// Stands for an adapter, and jumps to the code in place of the glue.
    #[unsafe(naked)]
    unsafe extern "C" fn replace_glue() {
        std::arch::naked_asm!("mov rbp, [rbp]", "leave", "jmp [rdi + {}]", const std::mem::offset_of!(MethodBlock, entry))
    }
    // Otherwise a loop that keeps leaving compiled code and entering it again would fill the stack.
    if fp.caller().current_instruction() == Ip::of(&RESUME[0]).address() {
        exit_to(code, replace_glue as unsafe extern "C" fn() as usize, locals, fp.caller().caller(), thread)
    } else {
        exit_to(code, code.adapter.load(Acquire), locals, fp.caller(), thread)
    }
}
