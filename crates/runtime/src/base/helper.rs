//! Keeps a helper off the core of the thread that it helps.
//!
//! Schedulers that save power or virtual cores put a thread that has run little beside its waker. There it waits for
//! milliseconds, or takes the waker's time.

use libc::cpu_set_t;
use std::os::unix::thread::JoinHandleExt;
use std::thread::JoinHandle;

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
            libc::CPU_CLR(core, &mut cores);
            libc::pthread_setaffinity_np(self.thread.as_pthread_t(), size_of::<cpu_set_t>(), &cores);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Helper;
    use std::sync::mpsc;

    fn cores() -> u32 {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed:")).unwrap();
        mask.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum()
    }

    #[test]
    fn a_helper_loses_one_core_and_its_starter_none() {
        let (before, (start, started), (tell, told)) = (cores(), mpsc::channel(), mpsc::channel());
        let _helper =
            Helper::new(std::thread::spawn(move || started.recv().map(|()| tell.send(cores()).unwrap()).unwrap()));
        start.send(()).unwrap();
        assert_eq!((told.recv().unwrap(), cores()), ((before - 1).max(1), before));
    }
}
