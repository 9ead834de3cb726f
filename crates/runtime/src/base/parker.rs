//! Blocking on futexes.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// Sleeps unless `word` differs from `expected`. It may return for no reason.
pub(crate) fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let timeout = timeout.map(|timeout| libc::timespec {
        tv_sec: timeout.as_secs().min(i32::MAX as u64) as _,
        tv_nsec: timeout.subsec_nanos().into(),
    });
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: both pointers are good for the call.
    unsafe {
        libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, expected, timeout)
    };
}

pub(crate) fn wake_all(word: &AtomicU32) {
    // SAFETY: the pointer is good for the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, i32::MAX) };
}

const EMPTY: u32 = 0;
const PERMIT: u32 = 1;
const PARKED: u32 = u32::MAX;

/// A permit that one thread waits for.
#[derive(Default)]
pub struct Parker(AtomicU32);

impl Parker {
    pub const fn new() -> Parker {
        Parker(AtomicU32::new(EMPTY))
    }

    /// Takes the permit if it is there.
    pub fn try_park(&self) -> bool {
        self.0.swap(EMPTY, SeqCst) == PERMIT
    }

    /// Takes the permit, waiting for it until `deadline`. Call it from `Thread::blocking`.
    pub fn park(&self, deadline: Option<Instant>) {
        self.0.fetch_sub(1, SeqCst);
        while self.0.load(SeqCst) == PARKED {
            let timeout = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if timeout == Some(Duration::ZERO) {
                break;
            }
            wait(&self.0, PARKED, timeout);
        }
        self.0.store(EMPTY, SeqCst);
    }

    pub fn unpark(&self) {
        if self.0.swap(PERMIT, SeqCst) == PARKED {
            wake_all(&self.0);
        }
    }
}
