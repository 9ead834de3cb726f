//! A thread's part of the barrier's log.

use super::{Thread, vm};
use davit_abi::barrier::Written;
use davit_abi::thread::LOG_CAPACITY;
use std::mem::MaybeUninit;

/// For `barrier::Collector`. The twin of the end of the stubs' `barrier::remember`.
pub(crate) fn log_store(written: Written) {
    let thread = Thread::current();
    thread.log[thread.logged.get()].set(MaybeUninit::new(written));
    thread.logged.set(thread.logged.get() + 1);
    if thread.logged.get() == LOG_CAPACITY {
        thread.hand_over_log();
    }
}

impl Thread {
    /// Gives its entries to the heap. The thread is the current one, or stopped.
    pub fn hand_over_log(&self) {
        // SAFETY: so many have been written.
        let entries = self.log[..self.logged.take()].iter().map(|entry| unsafe { entry.get().assume_init() });
        if entries.len() > 0 && vm().heap.log(entries) {
            self.owes_pause.set(true);
            self.arm();
        }
    }
}
