//! Goes on in the interpreter where compiled code has given up.

use crate::boundary::{finish, push_boundary};
use crate::handlers::exceptions::propagate;
use crate::machine::{Fp, Instruction, Ip, given, handler, jump, stack_offset};
use crate::operands::IS_RESUMPTION;
use crate::translate::resumption;
use davit_runtime::Thread;
use davit_runtime::frames::ENTRY_BCI;
use davit_runtime::model::Activity;
use davit_runtime_stubs::compiled::DeoptimisedFrame;

/// The code of the boundary below rebuilt frames.
pub static RESUME: [Instruction; 2] =
    [Instruction::new(resume, ENTRY_BCI).with(IS_RESUMPTION, 1), Instruction::new(finish, ENTRY_BCI)];

handler!(resume(_, glue, thread, frames, _) {
    let (ip, fp) = rebuild(glue.address(), thread, given(frames));
    if thread.exception.get().is_some() { jump!(propagate, ip, fp, thread) } else { ip.run(fp, thread) }
});

/// The frames may pass the stack's limit, into its reserve; the next call then overflows.
#[inline(never)]
fn rebuild(glue: usize, thread: &Thread, frames: usize) -> (Ip, Fp) {
    // SAFETY: the contract of `resume_entry`.
    let frames = unsafe { Box::from_raw(frames as *mut Vec<DeoptimisedFrame>) };
    let mut fp = push_boundary(thread, glue);
    let mut ip = Ip::of(&RESUME[0]);
    let mut lock_depth = thread.lock_depth() - frames.iter().map(|frame| frame.locks).sum::<usize>();
    for (index, frame) in frames.iter().enumerate() {
        fp.note(ip, Activity::Calling);
        // SAFETY: a callee's locals begin at its call's home.
        let locals = unsafe { Fp::at(fp.slot(ip.home()) as usize) };
        let max_locals = frame.method.body().expect("it was compiled").code.max_locals;
        fp = fp.push(locals.address() + 8 * usize::from(max_locals), frame.method.address());
        (0..).step_by(8).zip(&frame.locals).for_each(|(offset, &value)| locals.set(offset, value));
        frame.stack.iter().enumerate().for_each(|(depth, &value)| fp.set(stack_offset(depth), value));
        fp.set_saved(lock_depth);
        lock_depth += frame.locks;
        ip = resumption(frame.method, frame.bci, index + 1 < frames.len(), frame.is_observed);
    }
    (ip, fp)
}
