//! Asks for collections.

use crate::base::stats;
use crate::model::{Thread, vm};
use davit_heap::Collection;
use std::sync::atomic::Ordering::Relaxed;

/// Blocks until the heap has references for Java to enqueue.
pub fn wait_for_pending_references(thread: &Thread) {
    let (lock, changed) = &vm().tables.pending_references;
    thread.blocking(|| changed.wait_while(&mut lock.lock(), |()| !vm().heap.has_pending_references()));
}

impl Thread {
    /// A critical region that goes on too long puts a full collection off until it ends, and cancels a minor one.
    pub fn collect(&self, kind: Collection, cause: &str) {
        vm().tables.wants_full_collection.fetch_or(kind != Collection::Minor, Relaxed);
        (vm().collector)(self, &[kind], 0, cause, &mut |_| false);
    }

    /// Collects until `attempt` finds the `needed` bytes, waiting for any critical region but this thread's own.
    pub(crate) fn collect_for<T>(
        &self,
        kinds: &[Collection],
        needed: usize,
        cause: &str,
        attempt: impl Fn(bool) -> Option<T>,
    ) -> Option<T> {
        let mut found = None;
        (vm().collector)(self, kinds, needed, cause, &mut |is_after_full| {
            found = attempt(is_after_full);
            found.is_some()
        });
        found
    }

    /// In stress mode, collects at every Nth call.
    pub(crate) fn stress_collector(&self) {
        const MINORS_PER_FULL: u64 = 16;
        let Some(interval) = vm().config.stress_interval else { return };
        self.stress_countdown.set(self.stress_countdown.get() + 1);
        if self.stress_countdown.get() >= interval {
            self.stress_countdown.set(0);
            let is_due = stats::MINOR_COLLECTIONS.get() >= (stats::FULL_COLLECTIONS.get() + 1) * MINORS_PER_FULL;
            self.collect(if is_due { Collection::Full } else { Collection::Minor }, "Stress");
        }
    }
}
