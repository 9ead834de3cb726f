//! What a process that embeds the VM has asked to hear of, and has been told.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

/// Before the process exits, with the status.
pub static EXIT_HOOK: Hook = Hook(AtomicUsize::new(0));
/// Before the process ends from a fatal error. It ignores its argument.
pub static ABORT_HOOK: Hook = Hook(AtomicUsize::new(0));
/// The VM has been destroyed, or has failed to boot, and the process goes on.
pub static IS_VM_GONE: AtomicBool = AtomicBool::new(false);

pub struct Hook(AtomicUsize);

impl Hook {
    /// # Safety
    /// `function` is 0, or a C function of at most an `int`.
    pub unsafe fn set(&self, function: usize) {
        self.0.store(function, SeqCst);
    }

    /// Only the first call reaches the host, since a hook may end the process itself.
    pub fn call(&self, argument: c_int) {
        // SAFETY: the promise of `set`.
        let function: Option<extern "C" fn(c_int)> = unsafe { std::mem::transmute(self.0.swap(0, SeqCst)) };
        function.into_iter().for_each(|function| function(argument));
    }
}
