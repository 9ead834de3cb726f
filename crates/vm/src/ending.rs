//! Ends the VM.

use crate::archive;
use crate::run_ahead::{Itinerary, STEPS_AHEAD};
use davit_natives::attachment::{become_java_thread, main_group};
use davit_runtime::base::{console, stats};
use davit_runtime::model::interpreted_calls;
use davit_runtime::services::objects::strings;
use davit_runtime::services::threads::lifecycle::await_other_user_threads;
use davit_runtime::{KnownClass, KnownMethod, Thread};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static SHUTDOWN: KnownClass = KnownClass::new("java/lang/Shutdown");
static SHUT_DOWN: KnownMethod = KnownMethod::new(&SHUTDOWN, "shutdown", "()V");

/// Ends the main thread, waits for the others that are no daemons, and runs the shutdown hooks.
pub fn destroy(thread: &Thread) {
    thread.terminate();
    // Shutdown hooks are started by a thread, and the main one has ended.
    let name = strings::from_rust(thread, "DestroyJavaVM");
    _ = name.and_then(|name| become_java_thread(thread, main_group(thread), Some(name), false)).and_then(|()| {
        await_other_user_threads(thread);
        thread.call(SHUT_DOWN.get(), &[])
    });
    (davit_natives::settings::settings().before_exit)();
}

/// The VM's own last work, after the shutdown hooks or at `Runtime.halt`.
pub struct Ending {
    pub itinerary: Option<&'static Itinerary>,
    /// Cleared once they have been printed, since two threads may end the VM at once.
    pub prints_stats: AtomicBool,
}

impl Ending {
    /// Tells agents, writes the cache, and prints `--stats` as lines of a label, a colon and a number.
    pub fn run(&self) {
        davit_tools::jvmti::announce_death(Thread::current());
        archive::close(self.itinerary);
        davit_tools::attach::detach_listener();
        davit_tools::counters::withdraw();
        if self.prints_stats.swap(false, Relaxed) {
            let lines: String = counters().iter().map(|(label, count)| format!("{label}: {count}\n")).collect();
            console::error(lines.trim_end());
        }
    }
}

pub fn counters() -> Vec<(String, u64)> {
    let mut own = vec![("interpreted invocations", interpreted_calls(Thread::current()))];
    own.extend(stats::all());
    own.extend([("steps taken ahead", STEPS_AHEAD.get()), ("cache files written", archive::FILES_WRITTEN.get())]);
    own.into_iter().map(|(label, count)| (label.into(), count)).chain(davit_jit::counters()).collect()
}
