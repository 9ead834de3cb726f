//! Ends the VM.

use crate::archive;
use davit_natives::attachment::{attach, become_java_thread, main_group};
use davit_runtime::base::host::IS_VM_GONE;
use davit_runtime::base::{console, stats};
use davit_runtime::model::interpreted_calls;
use davit_runtime::operations::exit::has_ended;
use davit_runtime::services::objects::strings;
use davit_runtime::services::threads::lifecycle::await_other_user_threads;
use davit_runtime::{KnownClass, KnownMethod, Thread, Vm};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed, Ordering::SeqCst};

static SHUTDOWN: KnownClass = KnownClass::new("java/lang/Shutdown");
static SHUT_DOWN: KnownMethod = KnownMethod::new(&SHUTDOWN, "shutdown", "()V");

const DESTROYER: &str = "DestroyJavaVM";

/// Ends the main thread, waits for the others that are no daemons, and runs the shutdown hooks.
pub fn destroy(thread: &Thread) {
    thread.terminate();
    // Shutdown hooks are started by a thread, and the main one has ended.
    let name = strings::from_rust(thread, DESTROYER);
    if name.and_then(|name| become_java_thread(thread, main_group(thread), Some(name), false)).is_ok() {
        shut_down(thread);
    }
    (davit_natives::settings::settings().before_exit)();
}

fn shut_down(thread: &Thread) {
    await_other_user_threads(thread);
    _ = thread.call(SHUT_DOWN.get(), &[]);
}

/// As `destroy`, on a thread that is not attached, after which the process goes on. Gives whether it has been done.
pub fn destroy_for_host() -> bool {
    // Two would wait for each other.
    static IS_DESTROYING: AtomicBool = AtomicBool::new(false);
    if IS_DESTROYING.swap(true, SeqCst) {
        return false;
    }
    let Some(thread) = attach(false, |thread| Ok((main_group(thread), Some(strings::from_rust(thread, DESTROYER)?))))
    else {
        IS_DESTROYING.store(false, SeqCst);
        return false;
    };
    shut_down(thread);
    (davit_natives::settings::settings().before_exit)();
    abandon();
    true
}

/// Stops whatever there is of the VM, and leaves the process to the host.
pub fn abandon() {
    if Vm::get().is_none() {
        return;
    }
    IS_VM_GONE.store(true, SeqCst);
    davit_tools::signals::give_back();
    withdraw_files();
    if let Some(thread) = Thread::try_current() {
        thread.halt_vm();
        thread.detach();
    }
}

/// Many hosts exit without destroying the VM. As with HotSpot no shutdown hook runs then, but the cache is written.
pub fn tidy_up_at_exit() {
    static PROCESS: AtomicU32 = AtomicU32::new(0);
    extern "C" fn tidy_up() {
        // A child that the host has forked has none of the VM's threads, and the files are not its own.
        if PROCESS.load(Relaxed) == std::process::id() && !has_ended() {
            archive::close();
            withdraw_files();
        }
    }
    PROCESS.store(std::process::id(), Relaxed);
    // SAFETY: the library is never unloaded.
    unsafe { libc::atexit(tidy_up) };
}

fn withdraw_files() {
    davit_tools::attach::detach_listener();
    davit_tools::counters::withdraw();
}

/// The VM's own last work, after the shutdown hooks or at `Runtime.halt`.
pub struct Ending {
    /// Cleared once they have been printed, since two threads may end the VM at once.
    pub prints_stats: AtomicBool,
}

impl Ending {
    /// Tells agents, writes the cache, and prints `--stats` as lines of a label, a colon and a number.
    pub fn run(&self) {
        davit_tools::jvmti::announce_death(Thread::current());
        // The program must not see the time that the cache takes.
        Thread::current().halt_program();
        Thread::current().blocking(archive::close);
        withdraw_files();
        if self.prints_stats.swap(false, Relaxed) {
            let lines: String = counters().iter().map(|(label, count)| format!("{label}: {count}\n")).collect();
            console::error(lines.trim_end());
        }
    }
}

pub fn counters() -> Vec<(String, u64)> {
    let mut own = vec![("interpreted invocations", interpreted_calls(Thread::current()))];
    own.extend(stats::all());
    own.push(("cache files written", archive::FILES_WRITTEN.get()));
    own.into_iter().map(|(label, count)| (label.into(), count)).chain(davit_jit::counters()).collect()
}
