//! Keeps a helper off the core of the thread that it helps.
//!
//! Schedulers that save power or virtual cores put a thread that has run little beside its waker. There it waits for
//! milliseconds, or takes the waker's time.

use libc::{cpu_set_t, pthread_t};
use parking_lot::Mutex;
use std::os::unix::thread::JoinHandleExt;
use std::thread::JoinHandle;

/// Each helper, with the cores that it would otherwise have.
static CONFINED: Mutex<Vec<(pthread_t, cpu_set_t)>> = Mutex::new(Vec::new());

pub struct Helper {
    thread: JoinHandle<()>,
    avoided: Option<usize>,
}

impl Helper {
    /// The thread must not end before this returns, or while it may be called on.
    pub fn new(thread: JoinHandle<()>) -> Helper {
        let mut helper = Helper { thread, avoided: None };
        helper.keep_off_this_core();
        helper
    }

    /// Gives it the caller's other cores, if there are any. This is cheapest while it sleeps.
    pub fn keep_off_this_core(&mut self) {
        // SAFETY: it takes nothing.
        let core = usize::try_from(unsafe { libc::sched_getcpu() }).ok();
        let Some(core) = core.filter(|&core| core < libc::CPU_SETSIZE as usize && Some(core) != self.avoided) else {
            return;
        };
        self.avoided = Some(core);
        // SAFETY: zeroes are an empty set, the size is the set's, the core is within it, and the handle keeps the thread's
        // identity valid. The kernel refuses an empty set.
        unsafe {
            let mut cores: cpu_set_t = std::mem::zeroed();
            libc::sched_getaffinity(0, size_of::<cpu_set_t>(), &mut cores);
            let (mut confined, id) = (CONFINED.lock(), self.thread.as_pthread_t());
            confined.retain(|it| it.0 != id);
            confined.push((id, cores));
            libc::CPU_CLR(core, &mut cores);
            libc::pthread_setaffinity_np(id, size_of::<cpu_set_t>(), &cores);
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        CONFINED.lock().retain(|it| it.0 != self.thread.as_pthread_t());
    }
}

/// Wraps the work of a thread that is about to be started, which would inherit the cores of a helper that starts it.
pub fn unconfined<R>(work: impl FnOnce() -> R) -> impl FnOnce() -> R {
    // SAFETY: it takes nothing.
    let starter = unsafe { libc::pthread_self() };
    let cores = CONFINED.lock().iter().find(|it| it.0 == starter).map(|it| it.1);
    move || {
        // SAFETY: the size is the set's.
        cores.iter().for_each(|cores| _ = unsafe { libc::sched_setaffinity(0, size_of::<cpu_set_t>(), cores) });
        work()
    }
}

#[cfg(test)]
mod tests {
    use super::{Helper, unconfined};
    use std::sync::mpsc;

    fn cores() -> u32 {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed:")).unwrap();
        mask.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum()
    }

    #[test]
    fn a_helper_loses_one_core_and_neither_its_starter_nor_its_threads_any() {
        let (before, (start, started), (tell, told)) = (cores(), mpsc::channel(), mpsc::channel());
        let _helper = Helper::new(std::thread::spawn(move || {
            let () = started.recv().unwrap();
            tell.send((cores(), std::thread::spawn(unconfined(cores)).join().unwrap())).unwrap();
        }));
        start.send(()).unwrap();
        assert_eq!((told.recv().unwrap(), cores()), (((before - 1).max(1), before), before));
    }
}
