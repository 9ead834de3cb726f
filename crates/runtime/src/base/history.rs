//! What the management interface reports about the past of threads and of the heap.

use davit_heap::{Cycle, Report, Usage};
use std::time::Duration;

#[derive(Default)]
pub struct History {
    pub threads_started: u64,
    pub threads_alive: u64,
    pub most_threads: u64,
    /// The bytes that threads which have ended allocated.
    pub allocated_by_ended: u64,
    /// The newest minor collection and the newest full one, each with the time since the VM started at its end.
    pub collections: [Option<(Report, Duration)>; 2],
    pub last_cycle: Option<Cycle>,
    /// The heap after the young spaces, and the old one, were last collected.
    pub usage_after: [Option<Usage>; 2],
    pub last_cause: String,
    /// The number of the pause that has started the newest cycle.
    cycle_start: u64,
    /// The most that the young spaces, and the old one, have held at a collection.
    pub peak_usage: [usize; 2],
}

impl History {
    pub(crate) fn thread_started(&mut self) {
        self.threads_started += 1;
        self.threads_alive += 1;
        self.most_threads = self.most_threads.max(self.threads_alive);
    }

    pub(crate) fn thread_ended(&mut self, allocated: u64) {
        self.threads_alive -= 1;
        self.allocated_by_ended += allocated;
    }

    /// Gives the number of the pause that started it.
    pub(crate) fn cycle_ended(&mut self, cycle: &Cycle) -> u64 {
        (self.last_cycle, self.usage_after[1]) = (Some(*cycle), Some(cycle.after));
        self.cycle_start
    }

    pub(crate) fn collected(&mut self, report: &Report, number: u64, cause: &str, now: Duration) {
        cause.clone_into(&mut self.last_cause);
        self.usage_after[..=usize::from(report.full)].fill(Some(report.after));
        if report.has_started_cycle {
            self.cycle_start = number;
        }
        self.collections[usize::from(report.full)] = Some((*report, now));
        let (young, used) = (report.before.young_used, report.before.used);
        self.peak_usage = [self.peak_usage[0].max(young), self.peak_usage[1].max(used.saturating_sub(young))];
    }
}
