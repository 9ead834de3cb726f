//! The VM's own last work, after the program's shutdown hooks.

use crate::archive;
use crate::run_ahead::{Itinerary, STEPS_AHEAD};
use davit_runtime::{Thread, console, stats, threads};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub struct Ending {
    pub itinerary: Option<&'static Itinerary>,
    /// Cleared once they have been printed, since two threads may end the VM at once.
    pub prints_stats: AtomicBool,
}

impl Ending {
    /// Writes the cache, and prints `--stats` as lines of a label, a colon and a number.
    pub fn run(&self) {
        archive::close(self.itinerary);
        davit_natives::detach_listener();
        if self.prints_stats.swap(false, Relaxed) {
            let mut counters = vec![("interpreted invocations", threads::interpreted_calls(Thread::current()))];
            let compiler = davit_jit::counters();
            counters.extend(stats::all());
            counters.extend([
                ("steps taken ahead", STEPS_AHEAD.get()),
                ("cache files written", archive::FILES_WRITTEN.get()),
            ]);
            counters.extend(compiler.iter().map(|(label, count)| (label.as_str(), *count)));
            let lines: String = counters.iter().map(|(label, count)| format!("{label}: {count}\n")).collect();
            console::error(lines.trim_end());
        }
    }
}
