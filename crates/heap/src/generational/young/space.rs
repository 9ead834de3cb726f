//! A range that threads fill from its start, stepping over the arrays that C code held when it was last emptied.

use crate::memory::{self, HUGE_PAGE};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

pub struct Space {
    /// The addresses that it may come to use.
    pub reserved: Range<usize>,
    top: AtomicUsize,
    end: AtomicUsize,
    /// Memory from here on is not resident.
    touched: AtomicUsize,
    /// In order.
    obstacles: Mutex<Vec<Range<usize>>>,
    has_obstacles: AtomicBool,
}

impl Space {
    pub fn new(reserved: Range<usize>) -> Space {
        let [top, end, touched] = [reserved.start; 3].map(AtomicUsize::new);
        Space { reserved, top, end, touched, obstacles: Mutex::default(), has_obstacles: false.into() }
    }

    pub fn used(&self) -> usize {
        self.top.load(Relaxed) - self.reserved.start
    }

    pub fn size(&self) -> usize {
        self.end.load(Relaxed) - self.reserved.start
    }

    /// Obstacles do not count, as far as the reservation allows.
    pub fn resize(&self, size: usize) {
        debug_assert!(size <= self.reserved.len());
        let pass = |end, obstacle: &Range<usize>| if obstacle.start < end { end + obstacle.len() } else { end };
        let end = self.obstacles.lock().iter().fold(self.reserved.start + size, pass);
        self.end.store(end.min(self.reserved.end), Relaxed);
    }

    /// Whether it has never been emptied.
    pub fn is_fresh(&self) -> bool {
        self.touched.load(Relaxed) == self.reserved.start
    }

    pub fn has_obstacles(&self) -> bool {
        self.has_obstacles.load(Relaxed)
    }

    /// Whether an object could lie there.
    pub fn holds(&self, address: usize) -> bool {
        (self.reserved.start..self.top.load(Relaxed)).contains(&address)
            || self.obstacles.lock().iter().any(|obstacle| obstacle.start == address)
    }

    pub fn take(&self, size: usize) -> Option<Range<usize>> {
        let obstacles = self.has_obstacles().then(|| self.obstacles.lock());
        let fit = |top: usize| {
            let avoid = |start: usize, obstacle: &Range<usize>| {
                if start < obstacle.end && obstacle.start < start + size { obstacle.end } else { start }
            };
            obstacles.iter().flat_map(|list| list.iter()).fold(top, avoid)
        };
        let end = self.end.load(Relaxed);
        let top =
            self.top.fetch_update(Relaxed, Relaxed, |top| Some(fit(top) + size).filter(|&top| top <= end)).ok()?;
        Some(fit(top)..fit(top) + size)
    }

    /// It has no effect if something has been taken since.
    pub fn give_back(&self, unused: Range<usize>) {
        _ = self.top.compare_exchange(unused.end, unused.start, Relaxed, Relaxed);
    }

    /// Drops all but those of the `held` arrays that lie here, which are in order.
    pub fn empty(&self, held: &[Range<usize>], poisons: bool) {
        let mut obstacles = self.obstacles.lock();
        *obstacles = held.iter().filter(|array| self.reserved.contains(&array.start)).cloned().collect();
        self.has_obstacles.store(!obstacles.is_empty(), Relaxed);
        let top = self.top.swap(self.reserved.start, Relaxed);
        self.touched.fetch_max(top, Relaxed);
        if poisons {
            let starts = [self.reserved.start].into_iter().chain(obstacles.iter().map(|obstacle| obstacle.end));
            let ends = obstacles.iter().map(|obstacle| obstacle.start.min(top)).chain([top]);
            // SAFETY: nothing live is left between the obstacles.
            starts.zip(ends).for_each(|(start, end)| unsafe { memory::fill(start..end, memory::POISON) });
        }
    }

    /// Gives back the unused memory beyond the first `size` bytes.
    pub fn release_beyond(&self, size: usize) {
        let last_obstacle = self.obstacles.lock().last().map_or(0, |obstacle| obstacle.end);
        let keep =
            self.top.load(Relaxed).max(self.reserved.start + size).max(last_obstacle).next_multiple_of(HUGE_PAGE);
        let touched = self.touched.fetch_min(keep, Relaxed);
        if keep < touched {
            // SAFETY: the range is above every object.
            unsafe { memory::release(keep..touched.next_multiple_of(HUGE_PAGE)) };
        }
    }
}
