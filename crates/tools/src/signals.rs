//! Signals that Java code handles, and the thread that tells it of them.

use crate::{attach, commands, counters};
use davit_natives::attachment;
use davit_natives::settings::settings;
use davit_natives::typed::{Native, native};
use davit_runtime::base::console;
use davit_runtime::base::os::unblock_signals;
use davit_runtime::base::parker::Parker;
use davit_runtime::base::standby;
use davit_runtime::services::objects::strings;
use davit_runtime::{Handle, KnownClass, KnownMethod, Result, Thread, vm};
use libc::{SIG_DFL, SIG_IGN, c_int, sighandler_t};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

static SIGNAL: KnownClass = KnownClass::new("jdk/internal/misc/Signal");
static DISPATCH: KnownMethod = KnownMethod::new(&SIGNAL, "dispatch", "(I)V");

/// By signal number, how many have arrived and not been dispatched.
static PENDING: [AtomicU32; 65] = [const { AtomicU32::new(0) }; 65];
/// Has a permit while any are pending. Giving one is a futex call, which a signal handler may make.
static ARRIVALS: Parker = Parker::new();
/// For each signal: the action that the process had, and the handler that the VM set last.
static REPLACED: Mutex<BTreeMap<c_int, (libc::sigaction, sighandler_t)>> = Mutex::new(BTreeMap::new());

const DISPATCHER: &str = "Signal Dispatcher";
/// How `Signal.handle0` names the handler that dispatches to Java.
const JAVA_HANDLER: i64 = 2;
const REFUSED: i64 = -1;
const TERMINATING: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];
const RESERVED: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGQUIT];

/// In order of their numbers, from 1.
const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP \
                     TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";

pub(crate) static NATIVES: &[Native] = &[
    native("findSignal0", |name: Handle| number_of(&strings::to_rust(name)).unwrap_or(-1)),
    native("handle0", handle),
    native("raise0", |thread: &Thread, signal: i32| {
        // SAFETY: it has no preconditions.
        thread.blocking(|| unsafe { libc::raise(signal) });
    }),
];

fn number_of(name: &str) -> Option<c_int> {
    let name = match name {
        "IOT" => "ABRT",
        "CLD" => "CHLD",
        "POLL" => "IO",
        other => other,
    };
    (1..).zip(NAMES.split(' ')).find_map(|(number, known)| (known == name).then_some(number))
}

extern "C" fn note_arrival(signal: c_int) {
    // SAFETY: the location is this thread's own. The interrupted code must find it unchanged.
    let errno = unsafe { &mut *libc::__errno_location() };
    let saved = *errno;
    PENDING[signal as usize].fetch_add(1, SeqCst);
    ARRIVALS.unpark();
    standby::hurry();
    *errno = saved;
}

/// Unlike `SIG_IGN`, child processes do not inherit this.
extern "C" fn do_nothing(_: c_int) {}

/// Gives the previous handler, and installs `new` if there is one.
fn exchange_handler(signal: c_int, new: Option<sighandler_t>) -> Option<sighandler_t> {
    // SAFETY: zero is an empty `sigaction`, and the handlers are this module's or ones that the program names.
    unsafe {
        let mut old: libc::sigaction = std::mem::zeroed();
        let action = new.map(|handler| libc::sigaction { sa_sigaction: handler, sa_flags: libc::SA_RESTART, ..old });
        if libc::sigaction(signal, action.as_ref().map_or(std::ptr::null(), std::ptr::from_ref), &mut old) != 0 {
            return None;
        }
        if let Some(new) = new {
            REPLACED.lock().entry(signal).or_insert((old, new)).1 = new;
        }
        Some(old.sa_sigaction)
    }
}

/// Restores the handlers that the process had, now that no Java code will run. Those that it has set since stay.
pub fn give_back() {
    for (signal, (action, own)) in std::mem::take(&mut *REPLACED.lock()) {
        if exchange_handler(signal, None) == Some(own) {
            // SAFETY: the process had this action.
            unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
        }
    }
}

fn handle(signal: i32, handler: i64) -> i64 {
    let is_terminating = TERMINATING.contains(&signal);
    if RESERVED.contains(&signal) || is_terminating && settings().reduce_signal_usage {
        return REFUSED;
    }
    // As under `nohup`.
    if is_terminating && exchange_handler(signal, None) == Some(SIG_IGN) {
        return SIG_IGN as i64;
    }
    let java = note_arrival as *const () as sighandler_t;
    match exchange_handler(signal, Some(if handler == JAVA_HANDLER { java } else { handler as sighandler_t })) {
        Some(old) if old == java => JAVA_HANDLER,
        Some(old) if old == do_nothing as *const () as sighandler_t => SIG_DFL as i64,
        Some(old) => old as i64,
        None => REFUSED,
    }
}

/// Makes a write to a closed pipe, or beyond `ulimit -f`, fail and not end the process.
pub fn survive_failed_writes() {
    // A host's own handler serves as well.
    let has_no_handler = |&signal: &c_int| matches!(exchange_handler(signal, None), Some(SIG_DFL | SIG_IGN));
    for signal in [libc::SIGPIPE, libc::SIGXFSZ].into_iter().filter(has_no_handler) {
        exchange_handler(signal, Some(do_nothing as *const () as sighandler_t));
    }
}

/// Called on the main thread. The dispatcher becomes a Java thread only when the first signal arrives. It calls
/// `once_lasting` when the run turns out not to be a short one.
pub fn start_signal_dispatcher(thread: &Thread, once_lasting: fn()) -> Result<()> {
    attachment::remember_main_group(thread)?;
    if !settings().reduce_signal_usage {
        exchange_handler(libc::SIGQUIT, Some(note_arrival as *const () as sighandler_t));
        // A parent's mask is inherited.
        unblock_signals(&[&TERMINATING[..], &[libc::SIGQUIT]].concat());
    }
    let started = standby::spawn_soon(DISPATCHER, vm().config.stack_size, move || {
        attach::remove_stale_socket();
        // Its own thread would cost every short run.
        ARRIVALS.park(Some(vm().started + counters::DELAY));
        counters::publish();
        once_lasting();
        while PENDING.iter().all(|pending| pending.load(SeqCst) == 0) {
            ARRIVALS.park(None);
        }
        if let Some(thread) = attachment::attach_service_thread(DISPATCHER) {
            loop {
                dispatch_pending(thread);
                thread.blocking(|| ARRIVALS.park(None));
            }
        }
    });
    started.map_err(|error| thread.out_of_memory(&format!("unable to create native thread: {error}")))
}

fn dispatch_pending(thread: &Thread) {
    for (signal, pending) in (0..).zip(&PENDING) {
        for _ in 0..pending.swap(0, SeqCst) {
            thread.scope(|| {
                if signal == libc::SIGQUIT {
                    if !attach::listen_if_asked() {
                        commands::answer_quit(thread);
                    }
                } else if let Err(thrown) = thread.call(DISPATCH.get(), &[c_int::into(signal)]) {
                    let class = thread.take_exception(thrown).class();
                    console::warn(format_args!("{class} was thrown while dispatching signal {signal}"));
                }
            });
        }
    }
}
