//! Attaching, starting, blocking and ending threads.

use crate::base::os::{self, LARGEST_STACK, SIGNAL_STACK, SMALLEST_STACK};
use crate::base::{console, standby};
use crate::frames::Frame;
use crate::model::{
    CURRENT, Event, FRAME_RESERVE, Handle, Registry, Resource, Result, SAFE, Stall, Status, Thread, vm,
};
use crate::services::objects::exceptions::{INTERRUPTED, OUT_OF_MEMORY};
use crate::services::objects::lookup::KnownMethod;
use crate::services::objects::{known, strings};
use crate::services::release::{THREAD_DAEMON, THREAD_STACK_SIZE, THREAD_STATUS};
use davit_heap::memory::{LIMITS, PAGE, Table};
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// In bytes, for each thread.
const MOST_HANDLES: usize = 64 << 20;

static RUN: KnownMethod = KnownMethod::new(&known::THREAD, "run", "()V");
static EXIT: KnownMethod = KnownMethod::new(&known::THREAD, "exit", "()V");
static DISPATCH_UNCAUGHT: KnownMethod =
    KnownMethod::new(&known::THREAD, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V");

pub type Work = Box<dyn FnOnce(&Thread) -> Result<()> + Send>;

/// Blocks until no other thread that is not a daemon is alive.
pub fn await_other_user_threads(thread: &Thread) {
    let own = usize::from(!thread.daemon.get());
    thread.blocking(|| {
        vm().tables.user_threads.1.wait_while(&mut vm().tables.user_threads.0.lock(), |count| *count > own)
    });
}

impl Thread {
    /// Registers a thread that is safe and has no OS thread yet. The caller is safe too, or not attached.
    fn register(stack_size: usize, is_foreign: bool) -> io::Result<&'static Thread> {
        let generous = LIMITS.ration(stack_size.min(LARGEST_STACK) * os::STACK_FACTOR, 1024).next_multiple_of(PAGE);
        let stack_size = generous.max(stack_size).clamp(SMALLEST_STACK, LARGEST_STACK);
        let handle_capacity = LIMITS.ration(MOST_HANDLES, 2048).next_multiple_of(PAGE) / 8;
        // SAFETY: zero is an integer.
        let mut memory = unsafe { Table::new(handle_capacity + (SIGNAL_STACK + stack_size + FRAME_RESERVE) / 8)? };
        let (handles, frames) = memory[SIGNAL_STACK / 8..].split_at_mut(handle_capacity);
        let mut registry = vm().tables.threads.lock();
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
        thread.next_sample.set(0);
        thread.attention.store(0, Relaxed);
        thread.parker.try_park();
        thread.contention.reset();
        thread.is_foreign.set(is_foreign);
        thread.mark_suspended(false);
        thread.memory_fault.store(false, Relaxed);
        [&thread.times_blocked, &thread.times_waited].iter().for_each(|count| count.store(0, Relaxed));
        registry.attached.push(thread);
        Ok(thread)
    }

    /// Binds this to the current OS thread, and starts running.
    fn enter(&'static self) {
        CURRENT.set(Some(self));
        let native_limit = os::native_limit();
        self.resume_running();
        // SAFETY: it has no preconditions.
        self.os_thread.set(unsafe { libc::pthread_self() });
        // SAFETY: likewise.
        self.kernel_id.set(unsafe { libc::gettid() });
        self.native_limit.set(native_limit);
        self.rearm();
        // SAFETY: the memory is the thread's own until it detaches.
        unsafe { os::receive_signals(self.handles.get() as usize - SIGNAL_STACK) };
    }

    /// Makes the current OS thread a running one, as yet without a `java.lang.Thread`.
    pub fn attach() -> io::Result<&'static Thread> {
        let thread = Thread::register(vm().config.stack_size, os::is_foreign())?;
        thread.enter();
        Ok(thread)
    }

    /// The reverse of `attach`, for the current thread, which is running and has no Java frames.
    pub fn detach(&'static self) {
        self.held_arrays.take();
        self.locals.clear();
        CURRENT.set(None);
        os::restore_signals();
        self.unregister(self.lock_registry());
    }

    fn unregister(&'static self, mut registry: parking_lot::MutexGuard<Registry>) {
        self.retire_buffer();
        self.hand_over_log();
        self.owes_pause.set(false);
        self.standing_roots.take();
        self.unreported.take();
        self.intervention.take();
        self.os_thread.set(0);
        if self.object.get().is_some() {
            vm().tables.history.lock().thread_ended(self.allocated.get());
        }
        [&self.object, &self.current, &self.exception, &self.asynchronous_exception]
            .iter()
            .for_each(|root| root.set(None));
        self.state.store(SAFE, Relaxed);
        self.memory.set(None);
        self.frame.set(0);
        registry.attached.retain(|&other| other != self);
        registry.unused.push(self);
        if !self.daemon.replace(true) {
            *vm().tables.user_threads.0.lock() -= 1;
            vm().tables.user_threads.1.notify_all();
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
            vm().tables.history.lock().thread_started();
        }
        self.current.set(self.object.get());
        object.set(&known::THREAD_VM, self.address() as i64);
        THREAD_STATUS.set(object, Status::Runnable as i32);
        if self.daemon.get() && !daemon {
            self.daemon.set(false);
            *vm().tables.user_threads.0.lock() += 1;
        }
    }

    /// Starts a thread for `object`, which runs `work`, or else its `run` method.
    pub fn start(&self, object: Handle, work: Option<Work>) -> Result<()> {
        let asked = usize::try_from(THREAD_STACK_SIZE.get(object)).ok().filter(|&size| size > 0);
        let stack_size = asked.unwrap_or(vm().config.stack_size);
        let failure = || {
            let message = "unable to create native thread: possibly out of memory or process/resource limits reached";
            vm().events.post(Event::Exhausted(Resource::Threads, message));
            // The flags that act on an `OutOfMemoryError` are not for this one.
            self.throw(&OUT_OF_MEMORY, format!("{message}{}", LIMITS.note()))
        };
        let thread = self.blocking(|| Thread::register(stack_size, false)).map_err(|_| failure())?;
        thread.adopt(object, THREAD_DAEMON.get(object) != 0);
        let native_size = os::native_stack_for(stack_size, vm().config.compiles_everything);
        let (name, live) = (thread.name(), move || {
            thread.enter();
            let run = |thread: &Thread| thread.call_virtual(RUN.get(), &[thread.java_thread().into()]).map(drop);
            vm().events.post(Event::ThreadStarted);
            _ = thread.scope(|| work.map_or_else(|| run(thread), |work| work(thread)));
            thread.terminate();
            thread.detach();
        });
        let is_service = matches!(&*name, "Reference Handler" | "Finalizer" | "Common-Cleaner");
        let started = if is_service && object.class().loader.is_boot() && object.class() != known::THREAD.get() {
            standby::spawn_soon(&name, native_size, live)
        } else {
            // The program's threads must not use up the room for those.
            standby::start_all();
            os::spawn_native(&name, native_size, live).map(drop)
        };
        started.map_err(|_| {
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
                console::error(format_args!(
                    "\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{}\"",
                    self.name()
                ));
            }
        }
        self.asynchronous_exception.set(None);
        if let Err(thrown) = self.call(EXIT.get(), &[object.into()]) {
            self.take_exception(thrown);
        }
        vm().events.post(Event::ThreadEnded);
        self.unlock_down_to(0);
        self.unlock_foreign_down_to(0);
        _ = self.synchronized(object, || {
            THREAD_STATUS.set(object, Status::Terminated as i32);
            object.set(&known::THREAD_VM, 0);
            self.notify(object, true)
        });
    }

    pub fn name(&self) -> String {
        self.java_thread().and_then(|object| object.get(&known::THREAD_NAME)).map(strings::to_rust).unwrap_or_default()
    }

    pub fn set_status(&self, status: Status) {
        Thread::current().scope(|| {
            let Some(object) = self.java_thread() else { return };
            if vm().tables.times_contention.load(Relaxed) {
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

    /// Sleeps until `rouse` or `interrupt`, or for no reason. The thread is the current one, and safe.
    pub fn doze(&self, deadline: Option<Instant>) {
        self.event.park(deadline);
    }

    pub fn rouse(&self) {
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
        let sleep = || {
            while !self.is_interrupted() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
                self.blocking(|| self.event.park(deadline));
            }
        };
        vm().events.stalling(sleep, |()| Stall::Sleeping(duration));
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
        vm().events.stalling(|| self.blocking(|| self.parker.park(deadline)), |_| Stall::Parked(timeout));
        self.set_status(Status::Runnable);
    }
}
