//! A thread's status, and how long it has been blocked and waiting.

use super::vm;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// The values of `Thread.threadStatus`, which are JVM TI's state bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Terminated = 0x2,
    Runnable = 0x5,
    Sleeping = 0xE1,
    Waiting = 0x191,
    TimedWaiting = 0x1A1,
    Parked = 0x291,
    TimedParked = 0x2A1,
    Blocked = 0x401,
}

/// In nanoseconds.
#[derive(Default)]
pub struct Contention {
    /// The time spent blocked, and waiting.
    totals: [AtomicU64; 2],
    /// When the thread's status last changed, from the VM's start.
    since: AtomicU64,
}

fn now() -> u64 {
    vm().started.elapsed().as_nanos() as u64
}

/// The total towards which time in a status counts.
fn total_for(status: i32) -> Option<usize> {
    const WAITING: i32 = 0x80;
    if status == Status::Blocked as i32 { Some(0) } else { (status & WAITING != 0).then_some(1) }
}

impl Contention {
    pub fn reset(&self) {
        self.totals.iter().for_each(|total| total.store(0, Relaxed));
        self.since.store(now(), Relaxed);
    }

    pub(crate) fn leave(&self, status: i32) {
        let now = now();
        let spent = now.saturating_sub(self.since.swap(now, Relaxed));
        if let Some(total) = total_for(status) {
            self.totals[total].fetch_add(spent, Relaxed);
        }
    }

    /// The time blocked and the time waiting, up to now, of a thread with this status.
    pub fn times(&self, status: i32) -> Option<[Duration; 2]> {
        let current =
            |total| if total_for(status) == Some(total) { now().saturating_sub(self.since.load(Relaxed)) } else { 0 };
        let time = |total: usize| Duration::from_nanos(self.totals[total].load(Relaxed) + current(total));
        vm().tables.times_contention.load(Relaxed).then(|| [0, 1].map(time))
    }
}
