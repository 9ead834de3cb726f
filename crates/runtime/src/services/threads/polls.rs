//! What a thread does at a poll, and what others ask it to do there.

use crate::model::{Attention, Handle, Result, Thread};
use crate::services::objects::exceptions::INTERNAL;
use std::sync::atomic::Ordering::Relaxed;

impl Thread {
    /// What Java code does when it sees `poll_request`.
    #[cold]
    pub fn poll(&self) -> Result<()> {
        self.yield_to_safepoint();
        self.deliver_asynchronous_exception()
    }

    /// A poll that leaves `Thread.stop` for later.
    pub fn yield_to_safepoint(&self) {
        self.dismiss_sample();
        self.stress_collector();
        self.pause_if_owed();
        self.await_resumption();
    }

    /// Does what `Attention::HALT` asks for.
    pub fn halt(&self) {
        self.attend(Attention::HALT, Attention::empty());
        self.mark_suspended(true);
        self.await_resumption();
    }

    /// `Thread.suspend` and `Thread.resume`. The target may be this thread.
    pub fn set_suspended(&self, target: &Thread, suspended: bool) {
        self.with_stopped(target, || target.mark_suspended(suspended));
        self.yield_to_safepoint();
    }

    pub(crate) fn deliver_asynchronous_exception(&self) -> Result<()> {
        if self.memory_fault.swap(false, Relaxed) {
            self.rearm();
            return Err(self.throw(&INTERNAL, "a fault occurred in a recent unsafe memory access operation"));
        }
        let Some(exception) = self.asynchronous_exception.take() else { return Ok(()) };
        self.exception.set(Some(exception));
        self.rearm();
        self.check_exception()
    }

    /// Makes `target` throw `exception` at its next poll.
    pub fn throw_in(&self, target: &Thread, exception: Handle) {
        self.with_stopped(target, || target.asynchronous_exception.set(Some(exception.raw())));
        target.interrupt();
    }
}
