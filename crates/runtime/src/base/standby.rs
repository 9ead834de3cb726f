//! Service threads, which the shortest programs never need. To start and end them takes an eighth of such a run, so the
//! process's idle first thread starts them a moment later. To Java, they have merely not been scheduled yet.

use super::os::spawn_native;
use parking_lot::Mutex;
use std::io;
use std::time::Duration;

const DELAY: Duration = Duration::from_millis(10);

struct Standby {
    name: String,
    stack_size: usize,
    work: Box<dyn FnOnce() + Send>,
}

/// `None` unless a thread has promised to start them.
static WAITING: Mutex<Option<Vec<Standby>>> = Mutex::new(None);
/// A thread holds this while it starts them.
static FAILURE: Mutex<Option<io::Error>> = Mutex::new(None);

/// Gives what the caller has to run soon, which returns once the threads have started. Its error is fatal.
pub fn promise() -> impl FnOnce() -> io::Result<()> {
    *WAITING.lock() = Some(Vec::new());
    || {
        std::thread::sleep(DELAY);
        start_all();
        FAILURE.lock().take().map_or(Ok(()), Err)
    }
}

/// As `spawn_native`, but perhaps later.
pub fn spawn_soon(name: &str, stack_size: usize, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut waiting = WAITING.lock();
    let Some(waiting) = waiting.as_mut() else { return spawn_native(name, stack_size, work).map(drop) };
    waiting.push(Standby { name: name.into(), stack_size, work: Box::new(work) });
    Ok(())
}

/// Gives whether they were still waiting.
pub fn start_all() -> bool {
    let (mut failure, Some(all)) = (FAILURE.lock(), WAITING.lock().take()) else { return false };
    *failure = all.into_iter().find_map(|it| spawn_native(&it.name, it.stack_size, it.work).err());
    true
}
