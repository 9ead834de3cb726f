//! Monitors for agents' own data. Any thread may use them at any time, even one that has stopped the world.
//!
//! A thread that is suspended does not take one, since a debugger suspends threads that are in its callbacks.

use crate::jvmti::call::{Call, Out, Parameter};
use crate::jvmti::error::{Error, Status, ensure};
use davit_runtime::Thread;
use davit_runtime::base::parker::Parker;
use davit_runtime::services::objects::known;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// Destroyed ones are used again and never freed, so that a stale one can be told.
static SPARE: Mutex<Vec<&'static RawMonitor>> = Mutex::new(Vec::new());

#[derive(Default)]
pub struct RawMonitor {
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    is_destroyed: bool,
    owner: Option<libc::pthread_t>,
    entries: u32,
    waiting: VecDeque<Arc<Waiter>>,
}

struct Waiter {
    is_notified: AtomicBool,
    /// It sleeps on this if it has one, so that an interrupt wakes it.
    thread: Option<&'static Thread>,
    parker: Parker,
}

impl Parameter for &'static RawMonitor {
    type Raw = Option<&'static RawMonitor>;

    fn read(raw: Self::Raw) -> Status<Self> {
        raw.filter(|monitor| !monitor.state.lock().is_destroyed).ok_or(Error::InvalidMonitor)
    }
}

fn this_thread() -> Option<libc::pthread_t> {
    // SAFETY: it has no preconditions.
    Some(unsafe { libc::pthread_self() })
}

/// The current thread, if it is attached and in C code.
fn safe_thread() -> Option<&'static Thread> {
    Thread::try_current().filter(|thread| !thread.is_running())
}

impl RawMonitor {
    fn owned(&self) -> Status<MutexGuard<'_, State>> {
        Some(self.state.lock()).filter(|state| state.owner == this_thread()).ok_or(Error::NotMonitorOwner)
    }

    fn acquire(&self, entries: u32) {
        loop {
            let mut state = self.state.lock();
            self.released.wait_while(&mut state, |state| state.owner.is_some());
            let Some(suspended) = safe_thread().filter(|thread| thread.is_suspended()) else {
                (state.owner, state.entries) = (this_thread(), entries);
                return;
            };
            self.release(state);
            suspended.running(|| ());
        }
    }

    fn release(&self, mut state: MutexGuard<State>) {
        state.owner = None;
        self.released.notify_one();
    }
}

pub fn create(_: &Call, _name: &'static CStr, monitor: Out<&'static RawMonitor>) -> Status {
    *monitor = SPARE.lock().pop().unwrap_or_else(|| Box::leak(Box::default()));
    monitor.state.lock().is_destroyed = false;
    Ok(())
}

pub fn destroy(_: &Call, monitor: &'static RawMonitor) -> Status {
    let mut state = monitor.state.lock();
    ensure(state.owner.is_none() || state.owner == this_thread(), Error::NotMonitorOwner)?;
    state.is_destroyed = true;
    monitor.release(state);
    SPARE.lock().push(monitor);
    Ok(())
}

pub fn enter(_: &Call, monitor: &'static RawMonitor) -> Status {
    match monitor.owned() {
        Ok(mut state) => state.entries += 1,
        Err(_) => monitor.acquire(1),
    }
    Ok(())
}

pub fn exit(_: &Call, monitor: &'static RawMonitor) -> Status {
    let mut state = monitor.owned()?;
    state.entries -= 1;
    if state.entries == 0 {
        monitor.release(state);
    }
    Ok(())
}

/// Says whether the thread has been interrupted, and then clears that.
fn take_interrupt(thread: &Thread) -> bool {
    let take = || {
        let interrupted = thread.java_thread().filter(|object| object.get(&known::THREAD_INTERRUPTED) != 0);
        interrupted.map(|object| object.set(&known::THREAD_INTERRUPTED, 0)).is_some()
    };
    thread.running(|| thread.scope(take))
}

pub fn wait(_: &Call, monitor: &'static RawMonitor, millis: i64) -> Status {
    let timeout = u64::try_from(millis).ok().filter(|&millis| millis > 0).map(Duration::from_millis);
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let waiter = Arc::new(Waiter { is_notified: false.into(), thread: safe_thread(), parker: Parker::new() });
    let mut state = monitor.owned()?;
    let (entries, mut is_interrupted) = (state.entries, false);
    state.waiting.push_back(waiter.clone());
    monitor.release(state);
    while !waiter.is_notified.load(SeqCst) && deadline.is_none_or(|deadline| Instant::now() < deadline) {
        is_interrupted = waiter.thread.is_some_and(take_interrupt);
        match waiter.thread {
            _ if is_interrupted => break,
            Some(thread) => thread.doze(deadline),
            None => waiter.parker.park(deadline),
        }
    }
    monitor.state.lock().waiting.retain(|other| !Arc::ptr_eq(other, &waiter));
    monitor.acquire(entries);
    ensure(!is_interrupted, Error::Interrupt)
}

pub fn notify<const ALL: bool>(_: &Call, monitor: &'static RawMonitor) -> Status {
    let waiting = &mut monitor.owned()?.waiting;
    for waiter in waiting.drain(..if ALL { waiting.len() } else { waiting.len().min(1) }) {
        waiter.is_notified.store(true, SeqCst);
        waiter.thread.map_or_else(|| waiter.parker.unpark(), Thread::rouse);
    }
    Ok(())
}
