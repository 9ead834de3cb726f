//! The locking protocol, written against `Context` so that a model checker can run this very code.
//!
//! A lock is held by whoever set `LOCKED`, or by the owner of a bias while it has the object on its lock stack. A
//! monitor is only a pair of queues: it has no owner, and exists, with `INFLATED` set, exactly while a thread is in
//! one. So inflating never involves the lock's holder, and the last thread to leave the queues deflates.
//!
//! `INFLATED` changes only inside `with_monitor`, and a biased header only while its owner is stopped or is the one
//! changing it. Compiled code and `lock_stack` repeat the uncontended cases.

use davit_abi::Header;
use std::collections::VecDeque;

pub struct Monitor<W> {
    /// Threads to wake, one for each release.
    entering: VecDeque<W>,
    /// Those of them that have no OS thread. They come last, because the others may be holding up every carrier.
    entering_unmounted: VecDeque<W>,
    waiting: VecDeque<W>,
}

impl<W> Default for Monitor<W> {
    fn default() -> Self {
        Monitor { entering: VecDeque::new(), entering_unmounted: VecDeque::new(), waiting: VecDeque::new() }
    }
}

impl<W> Monitor<W> {
    pub fn is_idle(&self) -> bool {
        self.entering.is_empty() && self.entering_unmounted.is_empty() && self.waiting.is_empty()
    }

    /// Those that are entering, and those that are waiting.
    pub fn queued(&self) -> [Vec<W>; 2]
    where
        W: Copy,
    {
        [
            self.entering.iter().chain(&self.entering_unmounted).copied().collect(),
            self.waiting.iter().copied().collect(),
        ]
    }

    fn enqueue<C: Context<Waiter = W>>(&mut self, waiter: W) {
        if C::is_unmounted(&waiter) { &mut self.entering_unmounted } else { &mut self.entering }.push_back(waiter);
    }
}

/// One thread's view of one object.
pub trait Context {
    type Waiter: Copy + PartialEq;

    fn header(&self) -> Header;
    /// A compare-and-swap that acquires and releases.
    fn exchange(&self, old: Header, new: Header) -> bool;
    /// Lends the object's monitor under a lock, making one if need be, and drops it afterwards if it is idle.
    fn with_monitor<R>(&self, work: impl FnOnce(&mut Monitor<Self::Waiter>) -> R) -> R;
    /// This thread, marked as not woken.
    fn enqueueable(&self) -> Self::Waiter;
    fn is_unmounted(_waiter: &Self::Waiter) -> bool {
        false
    }
    fn wake(&self, waiter: Self::Waiter);
    /// Blocks until this thread is woken, and returns true. When `cancellable`, it may give up and return false.
    fn sleep(&self, cancellable: bool) -> bool;
    /// A waiting thread has become one that is entering.
    fn notified(&self, waiter: Self::Waiter);
    /// Pauses before another look at a held lock. False once blocking is the better choice.
    fn spin(&self, attempt: u32) -> bool;
    /// Runs `work` while the thread with this bias stands still. Its argument makes that thread's oldest entry for the
    /// object a thin one, and says whether there was any.
    fn with_owner_stopped(&self, bias: u32, work: impl FnOnce(&dyn Fn() -> bool));
}

fn update(context: &impl Context, change: impl Fn(Header) -> u64) {
    while {
        let header = context.header();
        !context.exchange(header, Header(change(header)))
    } {}
}

/// Biases an object that is unlocked and has no hash.
pub fn try_bias(context: &impl Context, bias: u32) -> bool {
    let header = context.header();
    header.upper() == 0
        && !header.has(Header::LOCKED | Header::INFLATED)
        && context.exchange(header, header.with_upper(bias))
}

/// A header without a bias, after revoking one if need be.
pub fn unbiased_header(context: &impl Context) -> Header {
    loop {
        let seen = context.header();
        if !seen.has(Header::BIASED) {
            return seen;
        }
        context.with_owner_stopped(seen.upper(), |make_thin| {
            if context.header().upper() == seen.upper() {
                let locked = if make_thin() { Header::LOCKED } else { 0 };
                update(context, |header| header.with_upper(0).0 | locked);
            }
        });
    }
}

/// The object's hash, which is `fresh()` if it has none.
pub fn hash(context: &impl Context, fresh: impl Fn() -> u32) -> i32 {
    loop {
        let header = unbiased_header(context);
        match header.hash() {
            Some(hash) => return hash,
            None => drop(context.exchange(header, header.with_upper(fresh()))),
        }
    }
}

/// Takes a lock that this thread does not hold.
pub fn acquire(context: &impl Context) {
    while !acquire_or_queue(context) {
        context.sleep(false);
    }
}

/// Says whether this thread has taken the lock. If not, it is in the queue, and tries again once it has been woken.
pub fn acquire_or_queue(context: &impl Context) -> bool {
    let mut attempt = 0;
    loop {
        let header = unbiased_header(context);
        if !header.has(Header::LOCKED) {
            if context.exchange(header, Header(header.0 | Header::LOCKED)) {
                return true;
            }
        } else if context.spin(attempt) {
            attempt += 1;
        } else if join_entering(context) {
            return false;
        }
    }
}

/// Queues up, unless the lock has been released. With `INFLATED` set, its holder is sure to look at the queue.
fn join_entering<C: Context>(context: &C) -> bool {
    context.with_monitor(|monitor| {
        let header = context.header();
        let joined = header.has(Header::LOCKED) && context.exchange(header, Header(header.0 | Header::INFLATED));
        if joined {
            monitor.enqueue::<C>(context.enqueueable());
        }
        joined
    })
}

/// Gives up a lock that this thread holds and that is not biased.
pub fn release(context: &impl Context) {
    let header = context.header();
    if header.has(Header::INFLATED) || !context.exchange(header, Header(header.0 & !Header::LOCKED)) {
        hand_over(context, |_| ());
    }
}

/// Unlocks after `prepare` has changed the queues, and wakes a successor, which competes for the lock afresh.
fn hand_over<C: Context>(context: &C, prepare: impl FnOnce(&mut Monitor<C::Waiter>)) {
    let successor = context.with_monitor(|monitor| {
        prepare(monitor);
        let successor = monitor.entering.pop_front().or_else(|| monitor.entering_unmounted.pop_front());
        let inflated = if monitor.is_idle() { 0 } else { Header::INFLATED };
        update(context, |header| header.0 & !(Header::LOCKED | Header::INFLATED) | inflated);
        successor
    });
    successor.into_iter().for_each(|waiter| context.wake(waiter));
}

/// Releases a lock that this thread holds, waits, and takes it again. Says whether the thread was notified.
pub fn wait(context: &impl Context) -> bool {
    let this = begin_wait(context);
    let is_woken = context.sleep(true);
    let notified = is_woken || !cancel_wait(context, this);
    if notified && !is_woken {
        context.sleep(false);
    }
    acquire(context);
    notified
}

/// Releases a lock that this thread holds, and joins those that wait.
pub fn begin_wait<C: Context>(context: &C) -> C::Waiter {
    unbiased_header(context);
    let this = context.enqueueable();
    hand_over(context, |monitor| monitor.waiting.push_back(this));
    this
}

/// Fails if a notification came first, in which case a wake-up is on its way.
pub fn cancel_wait<C: Context>(context: &C, this: C::Waiter) -> bool {
    context.with_monitor(|monitor| {
        let place = monitor.waiting.iter().position(|&waiter| waiter == this);
        if place.and_then(|place| monitor.waiting.remove(place)).is_some() && monitor.is_idle() {
            update(context, |header| header.0 & !Header::INFLATED);
        }
        place.is_some()
    })
}

/// Moves waiting threads to the entry queue, so that none wakes only to find the lock held. This thread holds it.
pub fn notify<C: Context>(context: &C, all: bool) {
    if context.header().has(Header::INFLATED) {
        context.with_monitor(|monitor| {
            for _ in 0..if all { monitor.waiting.len() } else { 1 } {
                let Some(waiter) = monitor.waiting.pop_front() else { return };
                context.notified(waiter);
                monitor.enqueue::<C>(waiter);
            }
        });
    }
}
