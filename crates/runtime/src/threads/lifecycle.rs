//! Attaching, starting, blocking and ending threads.

use super::safepoint::REGISTRY;
use super::thread::CURRENT;
use super::{Frame, HISTORY, TIMES_CONTENTION, Thread};
use crate::exceptions::INTERRUPTED;
use crate::release::{THREAD_DAEMON, THREAD_STACK_SIZE, THREAD_STATUS};
use crate::{Handle, KnownMethod, Result, known, vm};
use davit_heap::memory::Table;
use parking_lot::{Condvar, Mutex};
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Native stack kept for the VM and for foreign code, below the deepest Java frame.
const NATIVE_RESERVE: usize = 256 << 10;
const SMALLEST_STACK: usize = 128 << 10;
const LARGEST_STACK: usize = 1 << 30;
/// An interpreter frame is placed before it is checked, and may have 65,535 locals and as many operands.
const FRAME_RESERVE: usize = 2 << 20;
const HANDLE_CAPACITY: usize = 8 << 20;
/// Signal handlers get a stack of their own, so that they can report an overflow of the thread's.
const SIGNAL_STACK: usize = 512 << 10;

static RUN: KnownMethod = KnownMethod::new(&known::THREAD, "run", "()V");
static EXIT: KnownMethod = KnownMethod::new(&known::THREAD, "exit", "()V");
static DISPATCH_UNCAUGHT: KnownMethod =
    KnownMethod::new(&known::THREAD, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V");

/// How many threads keep the VM alive.
static USER_THREADS: (Mutex<usize>, Condvar) = (Mutex::new(0), Condvar::new());

/// The values of `Thread.threadStatus`, which are JVM TI's state bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Terminated = 0x2,
    Runnable = 0x5,
    Sleeping = 0xE1,
    Waiting = 0x191,
    TimedWaiting = 0x1A1,
    Parked = 0x291,
    TimedParked = 0x2A1,
    Blocked = 0x401,
}

/// Starts an OS thread with room for `stack_size` bytes of Java frames.
pub fn spawn_native<R: Send + 'static>(
    stack_size: usize,
    work: impl FnOnce() -> R + Send + 'static,
) -> io::Result<std::thread::JoinHandle<R>> {
    std::thread::Builder::new().stack_size(stack_size.clamp(SMALLEST_STACK, LARGEST_STACK) + NATIVE_RESERVE).spawn(work)
}

/// Blocks until no other thread that is not a daemon is alive.
pub fn await_other_user_threads(thread: &Thread) {
    let own = usize::from(!thread.daemon.get());
    thread.blocking(|| USER_THREADS.1.wait_while(&mut USER_THREADS.0.lock(), |count| *count > own));
}

/// The lowest address and the size of the current OS thread's stack.
fn native_stack() -> (usize, usize) {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut low, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the first call initialises the attributes, and the last frees them.
    unsafe {
        assert_eq!(libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()), 0);
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    (low as usize, size)
}

fn set_signal_stack(start: Option<usize>) {
    let ss_flags = if start.is_some() { 0 } else { libc::SS_DISABLE };
    let stack = libc::stack_t { ss_sp: start.unwrap_or(0) as _, ss_flags, ss_size: SIGNAL_STACK };
    // SAFETY: the memory is the thread's own until it detaches, which takes the stack away.
    unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) };
}

impl Thread {
    /// Registers a thread that is safe and has no OS thread yet. The caller is safe too, or not attached.
    fn register(stack_size: usize) -> io::Result<&'static Thread> {
        let stack_size = stack_size.clamp(SMALLEST_STACK, LARGEST_STACK);
        // SAFETY: zero is an integer.
        let mut memory = unsafe { Table::new(HANDLE_CAPACITY + (SIGNAL_STACK + stack_size + FRAME_RESERVE) / 8)? };
        let (handles, frames) = memory[SIGNAL_STACK / 8..].split_at_mut(HANDLE_CAPACITY);
        let mut registry = REGISTRY.lock();
        let thread = registry.unused.pop().unwrap_or_else(|| {
            let thread = &*Box::leak(Box::new(Thread::new(registry.all.len())));
            registry.all.push(thread);
            thread
        });
        thread.handles.set(handles.as_mut_ptr());
        thread.handle_top.set(handles.as_mut_ptr());
        thread.handle_end.set(handles.as_mut_ptr_range().end);
        // The zeroes there are the oldest boundary.
        thread.frame.set(frames.as_ptr() as usize);
        thread.frame_limit.set(thread.frame.get() + size_of::<Frame>() + stack_size);
        thread.memory.set(Some(memory));
        thread.reset_locks();
        thread.allocated.set(0);
        thread.parker.try_park();
        thread.contention.reset();
        [&thread.suspended, &thread.memory_fault].iter().for_each(|flag| flag.store(false, Relaxed));
        [&thread.times_blocked, &thread.times_waited].iter().for_each(|count| count.store(0, Relaxed));
        registry.attached.push(thread);
        Ok(thread)
    }

    /// Binds this to the current OS thread, and starts running.
    fn enter(&'static self) {
        CURRENT.set(Some(self));
        let (low, size) = native_stack();
        self.resume_running();
        // SAFETY: it has no preconditions.
        self.os_thread.set(unsafe { libc::pthread_self() });
        self.native_limit.set(low + NATIVE_RESERVE.min(size / 2));
        self.rearm();
        set_signal_stack(Some(self.handles.get() as usize - SIGNAL_STACK));
    }

    /// Makes the current OS thread a running one, as yet without a `java.lang.Thread`.
    pub fn attach() -> io::Result<&'static Thread> {
        Thread::register(vm().config.stack_size).inspect(|thread| thread.enter())
    }

    /// The reverse of `attach`, for the current thread, which is running and has no Java frames.
    pub fn detach(&'static self) {
        CURRENT.set(None);
        set_signal_stack(None);
        self.unregister(self.lock_registry());
    }

    fn unregister(&'static self, mut registry: parking_lot::MutexGuard<super::safepoint::Registry>) {
        self.retire_buffer();
        self.os_thread.set(0);
        if self.object.get().is_some() {
            HISTORY.lock().thread_ended(self.allocated.get());
        }
        [&self.object, &self.current, &self.exception, &self.asynchronous_exception]
            .iter()
            .for_each(|root| root.set(None));
        self.state.store(super::safepoint::SAFE, Relaxed);
        self.memory.set(None);
        self.frame.set(0);
        registry.attached.retain(|&other| other != self);
        registry.unused.push(self);
        if !self.daemon.replace(true) {
            *USER_THREADS.0.lock() -= 1;
            USER_THREADS.1.notify_all();
        }
    }

    /// The thread behind a `java.lang.Thread` that is alive. It may end at any time; see `Thread`.
    pub fn of(object: Handle) -> Option<&'static Thread> {
        // SAFETY: only `adopt` stores an address there, and threads are never freed.
        unsafe { (object.get(&known::THREAD_VM) as *const Thread).as_ref() }
    }

    /// Makes `object` this thread's `java.lang.Thread`, alive and runnable. The current thread is running.
    pub fn adopt(&self, object: Handle, daemon: bool) {
        if self.object.replace(Some(object.raw())).is_none() {
            HISTORY.lock().thread_started();
        }
        self.current.set(self.object.get());
        object.set(&known::THREAD_VM, self.address() as i64);
        THREAD_STATUS.set(object, Status::Runnable as i32);
        if self.daemon.get() && !daemon {
            self.daemon.set(false);
            *USER_THREADS.0.lock() += 1;
        }
    }

    /// Starts a thread for `object`, which runs `work`, or else its `run` method.
    pub fn start(&self, object: Handle, work: Option<fn(&Thread) -> Result<()>>) -> Result<()> {
        let asked = usize::try_from(THREAD_STACK_SIZE.get(object)).ok().filter(|&size| size > 0);
        let stack_size = asked.unwrap_or(vm().config.stack_size);
        let failure = || {
            self.out_of_memory(
                "unable to create native thread: possibly out of memory or process/resource limits reached",
            )
        };
        let thread = self.blocking(|| Thread::register(stack_size)).map_err(|_| failure())?;
        thread.adopt(object, THREAD_DAEMON.get(object) != 0);
        let started = spawn_native(stack_size, move || {
            thread.enter();
            let run = |thread: &Thread| thread.call_virtual(RUN.get(), &[thread.java_thread().into()]).map(drop);
            _ = thread.scope(|| work.unwrap_or(run)(thread));
            thread.terminate();
            thread.detach();
        });
        started.map(drop).map_err(|_| {
            object.set(&known::THREAD_VM, 0);
            THREAD_STATUS.set(object, 0);
            thread.unregister(self.lock_registry());
            failure()
        })
    }

    /// Ends this thread's `java.lang.Thread`: reports a pending exception, and wakes those that joined it.
    pub fn terminate(&self) {
        let Some(object) = self.java_thread() else { return };
        if let Err(thrown) = self.check_exception() {
            let exception = self.take_exception(thrown);
            if let Err(thrown) = self.call(DISPATCH_UNCAUGHT.get(), &[object.into(), exception.into()]) {
                let class = self.take_exception(thrown).class();
                eprintln!(
                    "\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{}\"",
                    self.name()
                );
            }
        }
        self.asynchronous_exception.set(None);
        if let Err(thrown) = self.call(EXIT.get(), &[object.into()]) {
            self.take_exception(thrown);
        }
        self.unlock_down_to(0);
        _ = self.synchronized(object, || {
            THREAD_STATUS.set(object, Status::Terminated as i32);
            object.set(&known::THREAD_VM, 0);
            self.notify(object, true)
        });
    }

    pub fn set_status(&self, status: Status) {
        Thread::current().scope(|| {
            let Some(object) = self.java_thread() else { return };
            if TIMES_CONTENTION.load(Relaxed) {
                self.contention.leave(THREAD_STATUS.get(object));
            }
            THREAD_STATUS.set(object, status as i32);
        });
    }

    /// Wakes the thread from any wait. `Thread.interrupt` has set the flag.
    pub fn interrupt(&self) {
        self.parker.unpark();
        self.event.unpark();
    }

    pub fn is_interrupted(&self) -> bool {
        let flag = || self.java_thread().is_some_and(|object| object.get(&known::THREAD_INTERRUPTED) != 0);
        self.scope(flag) || self.asynchronous_exception.get().is_some()
    }

    /// Throws `InterruptedException` and clears the flag, if it is set.
    pub fn check_interrupt(&self, message: Option<&str>) -> Result<()> {
        self.deliver_asynchronous_exception()?;
        let Some(object) = self.is_interrupted().then(|| self.java_thread()).flatten() else { return Ok(()) };
        object.set(&known::THREAD_INTERRUPTED, 0);
        Err(self.throw_with_cause(&INTERRUPTED, message, None))
    }

    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let deadline = Instant::now().checked_add(duration);
        self.times_waited.fetch_add(1, Relaxed);
        self.set_status(Status::Sleeping);
        while !self.is_interrupted() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            self.blocking(|| self.event.park(deadline));
        }
        self.set_status(Status::Runnable);
        self.check_interrupt(Some("sleep interrupted"))
    }

    /// `LockSupport.park`.
    pub fn park(&self, timeout: Option<Duration>) {
        if self.parker.try_park() || self.is_interrupted() || timeout == Some(Duration::ZERO) {
            return;
        }
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self.times_waited.fetch_add(1, Relaxed);
        self.set_status(if timeout.is_some() { Status::TimedParked } else { Status::Parked });
        self.blocking(|| self.parker.park(deadline));
        self.set_status(Status::Runnable);
    }
}
