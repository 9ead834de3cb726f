//! Shares a collection's work among threads, which exist only for that collection.

use davit_abi::barrier::Encoded;
use parking_lot::{Condvar, Mutex};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// Runs `work` on `size` threads, this one included, and gives their results. Fewer run when the system has no more.
pub fn run<R: Send>(size: usize, work: impl Fn() -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().name("collector".into()).spawn_scoped(scope, &work).ok();
        let others: Vec<_> = (1..size).filter_map(spawn).collect();
        let own = work();
        others.into_iter().map(|other| other.join().expect("a panic ends the process")).chain([own]).collect()
    })
}

/// Hands each item to whichever thread asks first.
pub struct Tasks<T> {
    items: Vec<T>,
    next: AtomicUsize,
}

impl<T> Tasks<T> {
    pub fn new(items: Vec<T>) -> Tasks<T> {
        Tasks { items, next: 0.into() }
    }

    pub fn take(&self) -> Option<&T> {
        self.items.get(self.next.fetch_add(1, Relaxed))
    }
}

/// Evens out the threads' stacks of objects to scan, and finds when all are empty.
#[derive(Default)]
pub struct Exchange {
    state: Mutex<State>,
    changed: Condvar,
    wanted: AtomicBool,
}

#[derive(Default)]
struct State {
    spare: Vec<Vec<Encoded>>,
    busy: usize,
}

impl Exchange {
    /// Counts this thread as busy, until `refill` fails. One that comes after the others have finished finds no work.
    pub fn join(&self) {
        self.state.lock().busy += 1;
    }

    /// Stops asking for work, once the threads have finished and one goes on alone.
    pub fn close(&self) {
        self.wanted.store(false, Relaxed);
    }

    /// Gives away the older half of a stack, which leads to the most work, if another thread has run out.
    #[inline(always)]
    pub fn offer(&self, stack: &mut Vec<Encoded>) {
        if self.wanted.load(Relaxed) && stack.len() > 4 {
            self.give(stack);
        }
    }

    #[cold]
    fn give(&self, stack: &mut Vec<Encoded>) {
        self.wanted.store(false, Relaxed);
        self.state.lock().spare.push(stack.drain(..stack.len() / 2).collect());
        self.changed.notify_one();
    }

    /// Waits for work to put on an empty stack. False when there will be no more.
    pub fn refill(&self, stack: &mut Vec<Encoded>) -> bool {
        let mut state = self.state.lock();
        state.busy -= 1;
        loop {
            if let Some(work) = state.spare.pop() {
                state.busy += 1;
                stack.extend(work);
                return true;
            } else if state.busy == 0 {
                self.changed.notify_all();
                return false;
            }
            self.wanted.store(true, Relaxed);
            self.changed.wait(&mut state);
        }
    }
}

/// Cuts a range into pieces of at most `size`.
pub fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}
