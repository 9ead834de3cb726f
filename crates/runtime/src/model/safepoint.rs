//! Stopping one thread, or all.
//!
//! A thread is *running*, when it may touch the heap and must poll, or `SAFE`, when it is blocked or in foreign code
//! and its frames can be walked. Another thread sets `STOP` to keep it from running, and holds the registry's lock
//! meanwhile; `SUSPENDED` does that for any length of time. The bits share one word, so starting to run is one
//! atomic operation. `SAFE` has a byte to itself, and a plain store sets it. A thread that does so may therefore miss a
//! request to stop that is made at the same moment, and not wake its maker, who looks again after a while.
//!
//! With asymmetric fences a thread also starts to run by a plain store, and then looks for requests. If it finds one it is
//! safe again before it has touched anything.
//!
//! A pause sets `IDLE`, and starting to run clears it, so the next pause can tell who has not run at no cost to those who do.

use super::{Attention, Event, Thread, vm};
use crate::base::arch::words::{low_byte, set_low_byte};
use crate::base::fences::{ARE_ASYMMETRIC, fence_others};
use crate::base::parker::{wait, wake_all};
use crate::base::stats;
use davit_abi::Header;
use parking_lot::MutexGuard;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

/// Of the state word in a `Thread`, for code that makes the simple changes between 0 and `SAFE` itself.
pub const STATE_OFFSET: usize = std::mem::offset_of!(Thread, state);
pub const SAFE: u32 = 1;
const STOP: u32 = 1 << 8;
const SUSPENDED: u32 = 1 << 9;
const IDLE: u32 = 1 << 10;
/// The thread is asleep until it may run, and has to be woken.
const WAITS: u32 = 1 << 11;
/// Below this, a bias has its thread's index. Linux has no more threads than that.
const BIAS_EPOCH: u32 = 1 << 22;
const LOOK_AGAIN: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(crate) struct Registry {
    /// Every `Thread` ever made, by the index in its `bias`.
    pub all: Vec<&'static Thread>,
    pub attached: Vec<&'static Thread>,
    pub unused: Vec<&'static Thread>,
}

impl Thread {
    /// Stops running: from here until `resume_running`, this thread must not touch the heap or its handles.
    #[inline]
    pub fn become_safe(&self) {
        debug_assert!(self.is_running(), "the thread is safe already");
        debug_assert!(!self.borrows_heap.get(), "an array is borrowed across a safepoint");
        if set_low_byte(&self.state, SAFE as u8) != 0 {
            self.announce_safety();
        }
    }

    /// For a thread that has made itself safe, and found another bit of its state set.
    #[cold]
    pub fn announce_safety(&self) {
        wake_all(&self.state);
    }

    #[inline]
    pub fn resume_running(&self) {
        debug_assert!(!self.is_running(), "the thread is running already");
        if !ARE_ASYMMETRIC.load(Relaxed) {
            self.resume_atomically();
        } else if set_low_byte(&self.state, 0) != 0 {
            self.give_way();
        }
    }

    /// For a thread that has made itself running, and found another bit of its state set.
    #[cold]
    pub fn give_way(&self) {
        self.become_safe();
        self.resume_atomically();
    }

    #[inline]
    fn resume_atomically(&self) {
        if self.state.compare_exchange(SAFE, 0, SeqCst, Relaxed).is_err() {
            self.resume_unless(STOP | SUSPENDED);
        }
    }

    /// Waits until none of these bits is set.
    #[cold]
    fn resume_unless(&self, hindrances: u32) {
        let next = |state: u32| if state & hindrances == 0 { state & !(SAFE | IDLE | WAITS) } else { state | WAITS };
        loop {
            let state = self.state.update(SeqCst, SeqCst, next);
            assert!(state & SAFE != 0, "the thread is running already");
            if state & hindrances == 0 {
                return;
            }
            wait(&self.state, next(state), None);
        }
    }

    /// As `blocking`, but a suspended thread runs on, to give up what others wait for. It then calls `await_resumption`.
    pub(crate) fn blocking_despite_suspension<R>(&self, work: impl FnOnce() -> R) -> R {
        self.become_safe();
        let result = work();
        self.resume_unless(STOP);
        result
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        low_byte(&self.state) == 0
    }

    /// For whatever is about to touch the heap.
    #[inline]
    pub(crate) fn debug_assert_running(&self) {
        debug_assert!(self.is_running(), "a thread that is safe must not touch the heap");
        debug_assert!(Thread::try_current() == Some(self), "one thread is acting for another");
    }

    /// Whether its frames stay as they are while the current thread looks at them.
    pub(crate) fn stands_still(&self) -> bool {
        let lasting = if ARE_ASYMMETRIC.load(Relaxed) { STOP } else { SAFE | STOP };
        Thread::try_current() == Some(self) || self.state.load(SeqCst) & lasting == lasting
    }

    /// Runs work that may block and does not touch the heap. Objects may move meanwhile.
    #[inline]
    pub fn blocking<R>(&self, work: impl FnOnce() -> R) -> R {
        self.become_safe();
        let result = work();
        self.resume_running();
        result
    }

    /// The reverse of `blocking`, for a thread that is safe. The handles that `work` makes remain.
    #[inline]
    pub fn running<R>(&self, work: impl FnOnce() -> R) -> R {
        self.resume_running();
        let result = work();
        self.become_safe();
        result
    }

    /// Waits while this thread is stopped or suspended.
    pub fn await_resumption(&self) {
        if self.state.load(Relaxed) != 0 {
            self.blocking(|| ());
        }
    }

    /// Whether another thread waits for this one to be safe.
    #[inline]
    pub(crate) fn is_asked_to_stop(&self) -> bool {
        self.state.load(Relaxed) & STOP != 0
    }

    /// For another thread, while the world is stopped. Says whether it has not run since the last call.
    pub(crate) fn note_idleness(&self) -> bool {
        self.state.load(Relaxed) & IDLE != 0 || self.state.fetch_or(IDLE, SeqCst) & IDLE != 0
    }

    pub fn is_suspended(&self) -> bool {
        self.state.load(Relaxed) & SUSPENDED != 0
    }

    /// The caller has stopped this thread, or is it.
    pub fn mark_suspended(&self, suspended: bool) {
        match suspended {
            true => self.state.fetch_or(SUSPENDED, SeqCst),
            false => self.state.fetch_and(!SUSPENDED, SeqCst),
        };
    }

    /// A signal handler may call this for its own thread.
    pub fn note_memory_fault(&self) {
        self.memory_fault.store(true, Relaxed);
        self.arm();
    }

    /// Whether the next `poll` will throw.
    pub fn has_to_throw(&self) -> bool {
        self.asynchronous_exception.get().is_some() || self.memory_fault.load(Relaxed)
    }

    /// Has every thread that is running poll, and so be sampled. Gives whether there was any.
    pub fn ask_for_samples() -> bool {
        let Some(registry) = vm().tables.threads.try_lock() else { return true };
        let ask = |thread: &&&Thread| {
            thread.is_sample_due.store(true, Relaxed);
            thread.arm();
        };
        registry.attached.iter().filter(|thread| thread.state.load(Relaxed) == 0).inspect(ask).count() > 0
    }

    /// For a poll, which is about to yield to any safepoint.
    pub fn is_sample_due(&self) -> bool {
        self.is_sample_due.load(Relaxed)
    }

    /// Ends a poll that a request for a sample may have caused.
    pub(crate) fn dismiss_sample(&self) {
        if self.poll_request.load(Relaxed) != 0 || self.stack_limit.load(Relaxed) == usize::MAX {
            self.is_sample_due.store(false, Relaxed);
            self.rearm();
        }
    }

    pub(crate) fn arm(&self) {
        self.poll_request.store(1, SeqCst);
        self.stack_limit.store(usize::MAX, SeqCst);
    }

    /// Leaves polls armed only if there is a reason. Called by the thread itself, or while it is stopped.
    pub(crate) fn rearm(&self) {
        self.disarm();
        if self.state.load(SeqCst) & STOP != 0 {
            self.arm();
        }
    }

    fn disarm(&self) {
        self.poll_request.store(0, SeqCst);
        self.stack_limit.store(self.native_limit.get(), SeqCst);
        let is_wanted = self.is_suspended() || self.attention().contains(Attention::HALT);
        if vm().config.stress_interval.is_some() || self.owes_pause.get() || self.has_to_throw() || is_wanted {
            self.arm();
        }
    }

    fn request_stop(&self) {
        self.state.fetch_or(STOP, SeqCst);
        self.arm();
    }

    fn await_stop(&self) {
        while let state = self.state.load(SeqCst)
            && state & SAFE == 0
        {
            wait(&self.state, state, Some(LOOK_AGAIN));
        }
    }

    fn release(&self) {
        self.disarm();
        if self.state.fetch_and(!(STOP | WAITS), SeqCst) & WAITS != 0 {
            wake_all(&self.state);
        }
    }

    pub(crate) fn lock_registry(&self) -> MutexGuard<'static, Registry> {
        loop {
            // With the lock, nothing can have stopped this thread, so it is free to run again.
            let registry = vm()
                .tables
                .threads
                .try_lock()
                .unwrap_or_else(|| self.blocking_despite_suspension(|| vm().tables.threads.lock()));
            if !self.is_suspended() {
                return registry;
            }
            drop(registry);
            self.await_resumption();
        }
    }

    /// A handshake: runs `work` while `target`, which may be this thread, stands still. `work` must not collect.
    pub fn with_stopped<R>(&self, target: &Thread, work: impl FnOnce() -> R) -> R {
        self.with_chosen_stopped(|_| target, |_| work())
    }

    /// As `with_stopped`, for the thread that has this `bias`. If none has it any more, `work` runs with `None`, and no
    /// thread comes to have it meanwhile.
    pub(crate) fn with_owner_stopped(&self, bias: u32, work: impl FnOnce(Option<&Thread>)) {
        let owner = |registry: &Registry| {
            Some(registry.all[(bias % BIAS_EPOCH) as usize]).filter(|owner| owner.bias.get() == bias).unwrap_or(self)
        };
        self.with_chosen_stopped(owner, |stopped| work(Some(stopped).filter(|owner| owner.bias.get() == bias)));
    }

    /// Revokes every bias to this thread at once. It is stopped, and the caller has the registry's lock. Those that it
    /// holds become thin locks, and the others are cleared by whoever next meets them.
    pub(crate) fn retire_bias(&self) {
        let old = self.bias.get();
        for (object, entry) in self.locked_objects().zip(self.lock_entries()) {
            if object.header().upper() == old {
                object.mark_word().update(SeqCst, SeqCst, |header| Header(header).with_upper(0).0 | Header::LOCKED);
                entry.set(object.address());
            }
        }
        self.bias.set(old.wrapping_add(BIAS_EPOCH) | !Header::HASH_MASK);
    }

    fn with_chosen_stopped<'t, R>(
        &self,
        choose: impl FnOnce(&Registry) -> &'t Thread,
        work: impl FnOnce(&Thread) -> R,
    ) -> R {
        let registry = self.lock_registry();
        let target = choose(&registry);
        if target != self {
            target.request_stop();
            fence_others();
            target.await_stop();
            // The work may change its roots.
            target.state.fetch_and(!IDLE, SeqCst);
        }
        let result = work(target);
        if target == self {
            self.rearm()
        } else {
            target.release()
        }
        result
    }
}

/// While this lives, no other thread runs. Its holder must not run Java, or allocate in a way that could collect.
pub struct World<'t> {
    thread: &'t Thread,
    registry: MutexGuard<'static, Registry>,
    requested: Instant,
    reaching: Duration,
    /// For logs.
    pub purpose: &'static str,
}

impl<'t> World<'t> {
    pub fn stop(thread: &'t Thread) -> World<'t> {
        World::stop_with(thread, thread.lock_registry())
    }

    pub(crate) fn stop_with(thread: &'t Thread, registry: MutexGuard<'static, Registry>) -> World<'t> {
        let mut world =
            World { thread, registry, requested: Instant::now(), reaching: Duration::ZERO, purpose: "Other" };
        world.others().for_each(Thread::request_stop);
        fence_others();
        world.others().for_each(Thread::await_stop);
        world.reaching = world.requested.elapsed();
        // Once objects have begun to move it would be too late.
        world.threads().iter().for_each(|thread| thread.complete_stacks());
        world
    }

    /// Every attached thread, the current one included.
    pub fn threads(&self) -> &[&'static Thread] {
        &self.registry.attached
    }

    /// Has the loops that rely on a memory session being open look again.
    pub fn note_closed_session(&self) {
        SESSIONS_CLOSED.fetch_add(1, Relaxed);
    }

    pub(crate) fn debug_assert_stopped(&self) {
        self.thread.debug_assert_running();
        debug_assert!(self.others().all(Thread::stands_still), "a thread runs while the world is stopped");
    }

    fn others(&self) -> impl Iterator<Item = &'static Thread> {
        self.threads().iter().copied().filter(|&other| other != self.thread)
    }
}

impl Drop for World<'_> {
    fn drop(&mut self) {
        self.debug_assert_stopped();
        self.others().for_each(Thread::release);
        let (purpose, reaching, total) = (self.purpose, self.reaching, self.requested.elapsed());
        stats::SAFEPOINTS.add(1);
        stats::SAFEPOINT_MICROSECONDS.add(total.as_micros() as u64);
        stats::REACHING_MICROSECONDS.add(reaching.as_micros() as u64);
        stats::LONGEST_STALL_MICROSECONDS.raise_to(total.as_micros() as u64);
        vm().events.post(Event::WorldResumed { purpose, reaching, total });
    }
}

static SESSIONS_CLOSED: AtomicU64 = AtomicU64::new(0);

/// It stays as it is while the current thread is running.
pub fn sessions_closed() -> u64 {
    SESSIONS_CLOSED.load(Relaxed)
}

/// Lends the attached threads without stopping them. None attaches or detaches, and nothing collects, meanwhile.
pub fn with_threads<R>(thread: &Thread, work: impl FnOnce(&[&'static Thread]) -> R) -> R {
    work(&thread.lock_registry().attached)
}

/// How many calls all threads, past and present, have interpreted.
pub fn interpreted_calls(thread: &Thread) -> u64 {
    thread.lock_registry().all.iter().map(|thread| thread.interpreted_calls.load(Relaxed)).sum()
}
