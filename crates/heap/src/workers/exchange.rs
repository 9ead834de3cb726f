//! Lets a thread that has run out of objects to scan take some of another's, and finds when all have run out.
//!
//! Each thread's stack is its own, so pushing and popping cost no atomic instruction. It puts half of it here when
//! another thread has asked, and all of it when it is told to stop.

use parking_lot::Mutex;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// How often a thread without work looks for some before it starts to sleep in between.
const EAGER_LOOKS: u32 = 400;
const NAP: Duration = Duration::from_micros(50);

/// Part of a large array.
pub struct Span {
    pub array: usize,
    pub addresses: Range<usize>,
}

#[derive(Default)]
pub struct Work {
    pub objects: Vec<usize>,
    pub spans: Vec<Span>,
}

impl Work {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.spans.is_empty()
    }

    /// At most `size` bytes. What is left of the span stays in halves, for other threads to take.
    pub fn take_span(&mut self, size: usize) -> Option<Span> {
        let Span { array, mut addresses } = self.spans.pop()?;
        while addresses.len() > size {
            let middle = addresses.start + (addresses.len() / 2).next_multiple_of(size);
            self.spans.push(Span { array, addresses: middle..addresses.end });
            addresses.end = middle;
        }
        Some(Span { array, addresses })
    }
}

#[derive(Default)]
pub struct Exchange {
    state: Mutex<State>,
    is_wanted: AtomicBool,
}

#[derive(Default)]
struct State {
    spare: Vec<Work>,
    busy: usize,
}

impl Exchange {
    pub fn put(&self, work: Work) {
        if !work.is_empty() {
            self.state.lock().spare.push(work);
        }
    }

    /// Whether no work is left, here or with any thread.
    pub fn is_drained(&self) -> bool {
        let state = self.state.lock();
        state.busy == 0 && state.spare.is_empty()
    }

    pub fn clear(&self) {
        self.state.lock().spare.clear();
    }

    /// Counts this thread as busy, until `refill` fails or it calls `leave`.
    pub fn join(&self) {
        self.state.lock().busy += 1;
    }

    pub fn leave(&self, work: Work) {
        self.put(work);
        self.state.lock().busy -= 1;
    }

    /// Gives away the older half of a stack, which leads to the most work, if another thread has run out.
    #[inline(always)]
    pub fn offer(&self, work: &mut Work) {
        if self.is_wanted.load(Relaxed) && (work.objects.len() > 4 || !work.spans.is_empty()) {
            self.give(work);
        }
    }

    #[cold]
    fn give(&self, work: &mut Work) {
        self.is_wanted.store(false, Relaxed);
        let objects = work.objects.drain(..work.objects.len() / 2).collect();
        self.put(Work { objects, spans: work.spans.drain(..work.spans.len().min(1)).collect() });
    }

    /// Waits for work to put on an empty stack. False when there will be no more, or the thread is to stop.
    pub fn refill(&self, work: &mut Work, should_stop: impl Fn() -> bool) -> bool {
        self.state.lock().busy -= 1;
        for looks in 0.. {
            let mut state = self.state.lock();
            if let Some(spare) = state.spare.pop() {
                state.busy += 1;
                work.objects.extend(spare.objects);
                work.spans.extend(spare.spans);
                return true;
            }
            let is_over = state.busy == 0;
            self.is_wanted.store(!is_over, Relaxed);
            drop(state);
            if is_over || should_stop() {
                break;
            } else if looks < EAGER_LOOKS {
                (0..16).for_each(|_| std::hint::spin_loop());
            } else {
                std::thread::sleep(NAP);
            }
        }
        false
    }
}
