//! The threads that help with a collection, and how they share its work.

mod exchange;
mod helper;
mod pool;

pub use exchange::{Exchange, Span, Work};
pub use helper::{Helper, unconfined};
pub use pool::Pool;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Hands a few items at a time to whichever thread asks first.
pub struct Tasks<T> {
    items: Vec<T>,
    next: AtomicUsize,
}

impl<T> Tasks<T> {
    pub fn new(items: Vec<T>) -> Tasks<T> {
        Tasks { items, next: 0.into() }
    }

    pub fn take(&self, most: usize) -> Option<&[T]> {
        let first = self.next.fetch_add(most, Relaxed);
        (first < self.items.len()).then(|| &self.items[first..self.items.len().min(first + most)])
    }
}
