//! Service threads, which the shortest programs never need. To start and end them takes a fifteenth of such a run, so the
//! process's idle first thread starts them a moment later. To Java, they have merely not been scheduled yet.

use super::os::spawn_native;
use super::parker::Parker;
use davit_heap::memory::LIMITS;
use parking_lot::Mutex;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_millis(10);
/// For a thread to reach the place at which it waits.
const SETTLING: Duration = Duration::from_millis(2);

type Work = Box<dyn FnOnce() + Send>;

struct Standby {
    name: String,
    stack_size: usize,
    /// It stays here if no thread can be had.
    work: Arc<Mutex<Option<Work>>>,
}

struct State {
    is_promised: bool,
    waiting: Vec<Standby>,
    last_start: Option<Instant>,
}

static STATE: Mutex<State> = Mutex::new(State { is_promised: false, waiting: Vec::new(), last_start: None });
static STARTER: Parker = Parker::new();

/// Gives what the caller has to run soon, which returns once the threads have started. Under a limit on memory they do
/// not wait, since the program may soon leave no room for them.
pub fn promise() -> impl FnOnce() {
    STATE.lock().is_promised = LIMITS.lowest().is_none();
    || loop {
        STARTER.park(Some(Instant::now() + DELAY));
        start_all();
        if STATE.lock().waiting.is_empty() {
            return;
        }
    }
}

/// As `spawn_native`, but perhaps later.
pub fn spawn_soon(name: &str, stack_size: usize, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut state = STATE.lock();
    if !state.is_promised {
        return spawn_native(name, stack_size, work).map(drop);
    }
    state.waiting.push(Standby { name: name.into(), stack_size, work: Arc::new(Mutex::new(Some(Box::new(work)))) });
    Ok(())
}

pub fn start_all() {
    let state = &mut *STATE.lock();
    state.is_promised = false;
    state.waiting.retain(|standby| {
        let work = Arc::clone(&standby.work);
        let run = move || {
            let work = work.lock().take();
            work.into_iter().for_each(|work| work());
        };
        spawn_native(&standby.name, standby.stack_size, run)
            .inspect(|_| state.last_start = Some(Instant::now()))
            .is_err()
    });
}

/// As `start_all`, for a signal handler.
pub fn hurry() {
    STARTER.unpark();
}

/// For whoever is about to look at the threads. It may sleep.
pub fn settle() {
    start_all();
    let last_start = STATE.lock().last_start;
    last_start.into_iter().for_each(|start| std::thread::sleep(SETTLING.saturating_sub(start.elapsed())));
}
