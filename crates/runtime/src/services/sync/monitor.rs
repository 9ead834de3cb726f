//! Runs the locking protocol on real threads and objects.

use crate::base::protocol::{self, Context, Monitor};
use crate::base::stats;
use crate::model::{Event, Handle, Result, Sleeper, Stall, Status, Suspension, Thread, Thrown, Topic, Waiter, vm};
use crate::services::objects::exceptions::ILLEGAL_MONITOR_STATE;
use davit_abi::Header;
use davit_abi::thread::NESTED_LOCK;
use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

/// A class stops being biased after this many revocations.
const REVOCATION_LIMIT: u32 = 20;
/// A class whose locks are not worth spinning for goes down from the last of these to the first.
const SPIN_ATTEMPTS: Range<u32> = 4..10;

pub(super) struct Locking {
    thread: &'static Thread,
    object: Handle,
    timeout: Option<Duration>,
    /// What stands for the thread in the queues, if it leaves its carrier.
    sleeper: Option<&'static Sleeper>,
    has_spun: Cell<bool>,
}

impl Locking {
    pub fn new(object: Handle) -> Locking {
        Locking { thread: Thread::current(), object, timeout: None, sleeper: None, has_spun: Cell::new(false) }
    }

    /// Spinning is wasted on a lock whose holder blocks, or has no processor.
    fn learn_from_spin(&self, has_slept: bool) {
        let wasted = &self.object.class().wasted_spins;
        let (old, most) = (wasted.load(Relaxed), SPIN_ATTEMPTS.end - SPIN_ATTEMPTS.start);
        let new = if has_slept { most.min(old + 1) } else { old.saturating_sub(self.has_spun.get().into()) };
        if new != old {
            wasted.store(new, Relaxed);
        }
    }

    pub fn unmounted(object: Handle, sleeper: &'static Sleeper) -> Locking {
        Locking { sleeper: Some(sleeper), ..Locking::new(object) }
    }
}

impl Context for Locking {
    type Waiter = Waiter;

    fn header(&self) -> Header {
        self.object.raw().header()
    }

    fn exchange(&self, old: Header, new: Header) -> bool {
        self.object.raw().mark_word().compare_exchange(old.0, new.0, AcqRel, Relaxed).is_ok()
    }

    fn with_monitor<R>(&self, work: impl FnOnce(&mut Monitor<Self::Waiter>) -> R) -> R {
        let object = self.object.raw();
        let mut monitors = vm().tables.monitors.shard_of(object).lock();
        let (existing, mut fresh) = (monitors.get_mut(&object), Monitor::default());
        let (existed, monitor) = (existing.is_some(), existing.unwrap_or(&mut fresh));
        let result = work(monitor);
        match (existed, monitor.is_idle()) {
            (true, true) => {
                monitors.remove(&object);
                stats::DEFLATIONS.add(1);
            }
            (false, false) => {
                monitors.insert(object, fresh);
                stats::INFLATIONS.add(1);
            }
            _ => {}
        }
        result
    }

    fn enqueueable(&self) -> Self::Waiter {
        self.sleeper.map_or(&self.thread.woken, |sleeper| &sleeper.woken).store(false, Relaxed);
        self.sleeper.map_or(Waiter::Platform(self.thread), Waiter::Unmounted)
    }

    fn is_unmounted(waiter: &Waiter) -> bool {
        matches!(waiter, Waiter::Unmounted(_))
    }

    fn wake(&self, waiter: Waiter) {
        match waiter {
            Waiter::Unmounted(sleeper) => sleeper.wake(self.thread),
            Waiter::Platform(waiter) => {
                // Pairs with the load in `sleep`.
                waiter.woken.store(true, Release);
                waiter.event.unpark();
            }
        }
    }

    fn sleep(&self, cancellable: bool) -> bool {
        let thread = self.thread;
        let deadline = self.timeout.filter(|_| cancellable).and_then(|timeout| Instant::now().checked_add(timeout));
        thread.blocker.set(Some(self.object.raw()));
        if !cancellable {
            thread.times_blocked.fetch_add(1, Relaxed);
            thread.set_status(Status::Blocked);
        }
        while !thread.woken.load(Acquire) {
            if cancellable && (thread.is_interrupted() || deadline.is_some_and(|deadline| deadline <= Instant::now())) {
                return false;
            }
            thread.blocking_despite_suspension(|| thread.event.park(deadline));
        }
        true
    }

    fn notified(&self, waiter: Self::Waiter) {
        match waiter {
            Waiter::Unmounted(sleeper) => sleeper.notify(self.thread),
            Waiter::Platform(waiter) => {
                waiter.times_blocked.fetch_add(1, Relaxed);
                waiter.set_status(Status::Blocked);
            }
        }
    }

    fn spin(&self, attempt: u32) -> bool {
        // Backing off leaves the cache line with the holder, which then gets through many short sections.
        (0..8 << attempt.min(6)).for_each(|_| std::hint::spin_loop());
        self.has_spun.set(true);
        attempt + self.object.class().wasted_spins.load(Relaxed) < SPIN_ATTEMPTS.end
    }

    fn with_owner_stopped(&self, bias: u32, work: impl FnOnce(&dyn Fn() -> bool)) {
        let (thread, mut had_owner) = (self.thread, true);
        if bias == thread.bias.get() {
            let make_thin = |entry: &Cell<usize>| entry.set(entry.get() & !NESTED_LOCK);
            work(&|| thread.oldest_entry(self.object.raw()).map(make_thin).is_some());
        } else {
            // A thread that hands one object on may have biased a million, and is stopped for the first alone.
            thread.with_owner_stopped(bias, |owner| {
                had_owner = owner.is_some();
                owner.into_iter().for_each(Thread::retire_bias);
                work(&|| false);
            });
        }
        if !had_owner {
            return;
        }
        stats::REVOCATIONS.add(1);
        let class = self.object.class();
        if class.revocations.fetch_add(1, Relaxed) >= REVOCATION_LIMIT {
            class.block.biasable.store(0, Relaxed);
        }
    }
}

impl Thread {
    /// Enters an object's monitor. It may block, and so let objects move.
    pub fn lock(&self, object: Handle) {
        self.debug_assert_running();
        self.reserve_lock_entry();
        let context = Locking::new(object);
        let mut nested = context.header().upper() == self.bias.get() || self.holds_lock(object.raw());
        if !nested && object.raw().class().biasable.load(Relaxed) != 0 && protocol::try_bias(&context, self.bias.get())
        {
            stats::BIASES.add(1);
            nested = true;
        }
        let is_watched =
            !nested && (vm().events.wants(Topic::MonitorContended) || vm().events.wants(Topic::ContentionEnded));
        let is_contended = is_watched && protocol::unbiased_header(&context).has(Header::LOCKED);
        if is_contended {
            self.announce_contention(object);
        }
        if !nested {
            vm().events.stalling(|| protocol::acquire(&context), |()| Stall::Locking(object));
            context.learn_from_spin(self.blocker.get().is_some());
            self.stop_blocking(&context);
        }
        self.push_lock(object.raw().address() | if nested { NESTED_LOCK } else { 0 });
        if is_contended {
            vm().events.post(Event::ContentionEnded(object));
        }
    }

    /// As `lock`, but a virtual thread may leave that to be done as it is suspended; see `wants_to_suspend`.
    pub fn lock_or_ask_to_suspend(&self, object: Handle) {
        if !self.may_unmount_to_block() || self.holds_lock(object.raw()) {
            return self.lock(object);
        }
        self.reserve_lock_entry();
        if !self.try_lock(object.raw()) {
            self.ask_to_suspend(object, Suspension::Lock);
        }
    }

    /// Listeners see the thread as blocked already.
    #[cold]
    fn announce_contention(&self, object: Handle) {
        self.blocker.set(Some(object.raw()));
        self.set_status(Status::Blocked);
        vm().events.post(Event::MonitorContended(object));
        self.blocker.set(Some(object.raw()));
    }

    fn ask_to_suspend(&self, monitor: Handle, why: Suspension) {
        self.blocker.set(Some(monitor.raw()));
        self.suspension.set(Some(why));
    }

    /// This thread has just taken the lock. If it was suspended while it slept, it leaves the lock to others meanwhile.
    fn stop_blocking(&self, context: &Locking) {
        while self.is_suspended() {
            protocol::release(context);
            self.await_resumption();
            protocol::acquire(context);
        }
        if self.blocker.take().is_some() {
            self.set_status(Status::Runnable);
        }
    }

    /// Leaves an object's monitor, in any order. This never collects unless it fails.
    pub fn unlock(&self, object: Handle) -> Result<()> {
        let entry = self.remove_lock(object.raw()).ok_or_else(|| self.not_owner())?;
        if entry & NESTED_LOCK == 0 {
            protocol::release(&Locking::new(object));
        }
        Ok(())
    }

    /// Leaves every monitor but the oldest `depth`.
    pub fn unlock_down_to(&self, depth: usize) {
        while let Some(object) = self.locked_objects().skip(depth).last() {
            _ = self.scope(|| self.unlock(self.handle(object)));
        }
    }

    pub fn synchronized<R>(&self, object: Handle, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.lock(object);
        let result = work();
        self.unlock(object).and(result)
    }

    pub fn not_owner(&self) -> Thrown {
        self.throw(&ILLEGAL_MONITOR_STATE, "current thread is not owner")
    }

    fn require_lock(&self, object: Handle) -> Result<()> {
        if self.holds_lock(object.raw()) { Ok(()) } else { Err(self.not_owner()) }
    }

    /// `Object.wait`. The lock stack keeps its entries meanwhile.
    pub fn wait(&self, object: Handle, timeout: Option<Duration>) -> Result<()> {
        self.require_lock(object)?;
        vm().events.post(Event::WaitStarted(object, timeout));
        if self.is_interrupted() {
            vm().events.post(Event::WaitEnded(object, false));
            self.check_interrupt(None)?;
        }
        self.times_waited.fetch_add(1, Relaxed);
        self.set_status(if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting });
        let context = Locking { timeout, ..Locking::new(object) };
        let stall = |&notified: &bool| Stall::Waiting {
            monitor: object,
            timeout,
            has_timed_out: !notified && !self.is_interrupted(),
        };
        let notified = vm().events.stalling(|| protocol::wait(&context), stall);
        self.stop_blocking(&context);
        if vm().events.wants(Topic::WaitEnded) {
            vm().events.post(Event::WaitEnded(object, !notified && !self.is_interrupted()));
        }
        // A notification must not be lost, so an interrupt that came with one stays pending.
        if notified { self.deliver_asynchronous_exception() } else { self.check_interrupt(None) }
    }

    /// As `wait`, but a virtual thread may leave that to be done as it is suspended; see `wants_to_suspend`.
    pub fn wait_or_ask_to_suspend(&self, object: Handle, timeout: Option<Duration>) -> Result<()> {
        if !self.may_unmount_to_block() {
            return self.wait(object, timeout);
        }
        self.require_lock(object)?;
        self.check_interrupt(None).map(|()| self.ask_to_suspend(object, Suspension::Wait(timeout)))
    }

    /// The threads that wait to enter an object's monitor, and those that wait to be notified.
    pub fn queued_on(&self, object: Handle) -> [Vec<Handle>; 2] {
        vm().tables.monitors.queued(self, object.raw())
    }

    pub fn notify(&self, object: Handle, all: bool) -> Result<()> {
        self.require_lock(object).map(|()| protocol::notify(&Locking::new(object), all))
    }
}
