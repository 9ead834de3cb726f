//! Leaves the handlers so that a continuation can be suspended, and comes back to them.

use super::entry::fail_call;
use crate::machine::{Errand, Fp, Ip, given, handler};
use davit_runtime::Thread;
use davit_runtime::frames::ENTRY_BCI;
use davit_runtime_stubs::arch::continuation::suspend;

/// Has the driver suspend the thread, whose newest frame is `Preparing`. It goes on in `resumed`.
#[inline(never)]
pub fn exit_to_suspend(thread: &Thread) -> Errand {
    thread.result.set(suspend as *const () as u64);
    // A handler that can return a known value makes no sibling calls.
    std::hint::black_box(Errand { method: usize::MAX, arguments_or_result: 0 })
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
        // SAFETY: the native method's arguments lie below its frame, and its result takes their place.
        unsafe { Fp::at(fp.address() - 8 * usize::from(fp.running_method().argument_slots)) }.set(0, 0);
        caller.resume(thread)
    }
);
