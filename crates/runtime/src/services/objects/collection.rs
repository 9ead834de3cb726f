//! Asks for collections, and helps with the collector's cycles.

use crate::base::stats;
use crate::model::{Thread, vm};
use davit_heap::{Collection, Progress};
use std::time::{Duration, Instant};

/// A thread that outruns the collector works for it this long, for each buffer or megabyte that it takes.
const ASSIST: Duration = Duration::from_millis(1);
const NAP: Duration = Duration::from_micros(200);

/// How many pauses there have been.
pub fn pauses() -> u64 {
    stats::MINOR_COLLECTIONS.get() + stats::FULL_COLLECTIONS.get()
}

/// Blocks until the heap has references for Java to enqueue.
pub fn wait_for_pending_references(thread: &Thread) {
    let (lock, changed) = &vm().tables.pending_references;
    thread.blocking(|| changed.wait_while(&mut lock.lock(), |()| !vm().heap.has_pending_references()));
}

impl Thread {
    pub fn collect(&self, kind: Collection, cause: &str) {
        (vm().collector.pause)(self, &[kind], 0, cause, &mut |_| false);
    }

    /// Starts a pause, unless there has been one since `pauses` gave this.
    pub(crate) fn pause_unless_since(&self, seen: u64, cause: &str) {
        (vm().collector.pause)(self, &[Collection::Minor], 0, cause, &mut |_| pauses() != seen);
    }

    #[inline]
    pub(crate) fn pause_if_owed(&self) {
        if self.owes_pause.get() {
            self.pause_unless_since(pauses(), "Log Full");
        }
    }

    /// Tries ever longer ways to have `attempt` find the `needed` bytes. Only the last stops the program for long.
    pub(crate) fn make_room<T>(&self, needed: usize, attempt: impl Fn(bool) -> Option<T>) -> Option<T> {
        let after = |kinds, cause| self.collect_for(kinds, needed, cause, &attempt);
        let after_cycle = || {
            self.finish_cycle();
            after(&[Collection::Minor], "Allocation Failure")
        };
        after(&[Collection::Minor], "Allocation Failure")
            .or_else(|| vm().heap.is_in_cycle().then(after_cycle)?)
            .or_else(|| after(&[Collection::Full, Collection::LastResort], "Last Resort"))
    }

    /// Runs a whole cycle that starts after this call, while the other threads go on.
    pub fn collect_concurrently(&self, cause: &str) {
        self.collect(Collection::Promoting, cause);
        self.finish_cycle();
        self.collect(Collection::Concurrent, cause);
        self.finish_cycle();
    }

    /// Works for the cycle that is under way, if any, until it has ended.
    pub(crate) fn finish_cycle(&self) {
        let cycle = stats::CYCLES.get();
        while vm().heap.is_in_cycle() && stats::CYCLES.get() == cycle {
            self.help_cycle();
        }
    }

    /// Pays for `size` bytes that the cycle is not ready for.
    #[cold]
    pub(crate) fn assist_cycle(&self, size: usize) {
        stats::ASSISTS.add(1);
        (0..=size >> 20).take_while(|_| vm().heap.is_behind()).for_each(|_| self.help_cycle());
    }

    pub(crate) fn help_cycle(&self) {
        let seen = pauses();
        match (vm().collector.step)(self, Some(Instant::now() + ASSIST)) {
            Progress::NeedsPause => self.pause_unless_since(seen, "Cycle"),
            Progress::Crowded => self.blocking(|| std::thread::sleep(NAP)),
            Progress::Interrupted | Progress::Finished => self.await_resumption(),
        }
    }

    /// Collects until `attempt` finds the `needed` bytes.
    pub(crate) fn collect_for<T>(
        &self,
        kinds: &[Collection],
        needed: usize,
        cause: &str,
        attempt: impl Fn(bool) -> Option<T>,
    ) -> Option<T> {
        let mut found = None;
        (vm().collector.pause)(self, kinds, needed, cause, &mut |is_after_full| {
            found = attempt(is_after_full);
            found.is_some()
        });
        found
    }

    /// In stress mode, collects at every Nth call.
    pub(crate) fn stress_collector(&self) {
        let Some(interval) = vm().config.stress_interval else { return };
        self.stress_countdown.set(self.stress_countdown.get() + 1);
        if self.stress_countdown.get() >= interval {
            self.stress_countdown.set(0);
            let kind = match pauses() % 64 {
                15 => Collection::Full,
                count if count.is_multiple_of(8) => Collection::Concurrent,
                _ => Collection::Minor,
            };
            self.collect(kind, "Stress");
        }
    }
}
