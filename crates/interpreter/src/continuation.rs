//! Starts, suspends and resumes continuations. Only `drive` can suspend one, since a handler's is a Rust frame.

use crate::driver::{boundary_call, drive, push_boundary};
use crate::handlers::entry::fail_call;
use crate::machine::{Exit, Fp, Ip, given, handler, stack_offset};
use davit_runtime::threads::ENTRY_BCI;
use davit_runtime::threads::continuation::Frozen;
use davit_runtime::{Handle, KnownClass, KnownMethod, Result, Thread, Value};
use davit_runtime_stubs::continuation::{Start, resume, run, suspend};

static CONTINUATION: KnownClass = KnownClass::new("jdk/internal/vm/Continuation");
static ENTER: KnownMethod = KnownMethod::new(&CONTINUATION, "enter", "(Ljdk/internal/vm/Continuation;Z)V");

pub fn enter_continuation(thread: &Thread, continuation: Handle, is_virtual: bool) -> Result<()> {
    thread.check_native_stack()?;
    let (frozen, method) = (Frozen::of(continuation), ENTER.get());
    if !frozen.as_ref().map_or(Ok(true), |frozen| frozen.prepare(thread))? {
        return Ok(());
    }
    let fp = push_boundary(thread, thread.exit_frame.get());
    fp.set(stack_offset(0), Value::from(continuation).bits());
    fp.set(stack_offset(1), 0);
    let arguments = [boundary_call().address(), fp.address(), thread.address(), 0, method.address() as usize];
    let start = Start { function: drive as *const () as usize, arguments };
    // SAFETY: the boundary has the method's arguments, and `prepare` has found room for the frames.
    thread.with_mounted(continuation, is_virtual, |mount| unsafe {
        match &frozen {
            Some(frozen) => resume(thread, &mount.native_base, frozen, frozen.native_size()),
            None => run(thread, &mount.native_base, &start),
        }
    });
    thread.check_exception()
}

/// Has the driver suspend the thread, whose newest frame is `Preparing`. It goes on in `resumed`.
#[inline(never)]
pub fn exit_to_suspend(thread: &Thread) -> Exit {
    thread.result.set(suspend as *const () as u64);
    // A handler that can return a known value makes no sibling calls.
    std::hint::black_box(Exit { method: usize::MAX, arguments_or_result: 0 })
}

handler!(
    /// Finishes the `monitorenter` or the native method that asked to be suspended.
    #[cold]
    #[inline(never)]
    resumed(ip, fp, thread, is_unnotified, _) {
        #[inline(never)]
        fn has_failed(thread: &Thread, is_unnotified: bool) -> bool {
            is_unnotified && thread.scope(|| thread.check_interrupt(None)).is_err() || thread.check_exception().is_err()
        }
        if ip.bci != ENTRY_BCI {
            return Ip::next(ip, fp, thread);
        }
        let caller = fp.caller();
        if has_failed(thread, given(is_unnotified) != 0) {
            return fail_call(caller, thread);
        }
        Fp::at(fp.address() - 8 * usize::from(fp.running_method().argument_slots)).set(0, 0);
        caller.resume(thread)
    }
);
