//! The monitors that a thread has entered, and the uncontended paths that compiled code also has inline.

use super::Thread;
use davit_abi::thread::NESTED_LOCK;
use davit_abi::{Header, ObjRef};
use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const FIRST_CAPACITY: usize = 32;

impl Thread {
    pub(crate) fn reset_locks(&self) {
        self.move_locks(vec![0; FIRST_CAPACITY], 0);
    }

    /// The first word stays 0, so that the newest entry can be read without a check.
    fn move_locks(&self, mut words: Vec<usize>, depth: usize) {
        self.lock_top.set(words[1 + depth..].as_mut_ptr());
        self.lock_end.set(words.as_mut_ptr_range().end);
        self.locks.replace(words);
    }

    pub(crate) fn reserve_lock_entry(&self) {
        if self.lock_top.get() == self.lock_end.get() {
            let depth = self.lock_depth();
            let mut words = self.locks.take();
            words.resize(2 * words.len(), 0);
            self.move_locks(words, depth);
        }
    }

    /// Oldest first. Good until the stack next grows.
    #[inline]
    pub(crate) fn lock_entries(&self) -> &[Cell<usize>] {
        // SAFETY: `lock_top` points into the vector, past its first word.
        unsafe {
            let oldest = (*self.locks.as_ptr()).as_ptr().add(1);
            std::slice::from_raw_parts(oldest.cast(), self.lock_top.get().offset_from_unsigned(oldest))
        }
    }

    #[inline]
    pub fn lock_depth(&self) -> usize {
        self.lock_entries().len()
    }

    /// One for each entry, oldest first. A thread that is waiting on an object still lists it.
    pub fn locked_objects(&self) -> impl DoubleEndedIterator<Item = ObjRef> + ExactSizeIterator {
        // SAFETY: the entries are roots.
        self.lock_entries().iter().map(|entry| unsafe { ObjRef::at(entry.get() & !NESTED_LOCK) })
    }

    pub fn holds_lock(&self, object: ObjRef) -> bool {
        object.header().has(Header::LOCKED | Header::BIASED)
            && (self.locked_objects().rev().any(|held| held == object) || self.foreign_locks.contains(object))
    }

    pub(crate) fn oldest_entry(&self, object: ObjRef) -> Option<&Cell<usize>> {
        self.lock_entries().iter().find(|entry| entry.get() & !NESTED_LOCK == object.address())
    }

    #[inline(always)]
    fn newest_lock(&self) -> usize {
        // SAFETY: there is always a word below the top.
        unsafe { *self.lock_top.get().sub(1) }
    }

    #[inline(always)]
    pub(crate) fn push_lock(&self, entry: usize) {
        assert!(self.lock_top.get() < self.lock_end.get());
        // SAFETY: just checked.
        unsafe { self.lock_top.replace(self.lock_top.get().add(1)).write(entry) }
    }

    /// Pushes an entry for a lock that has been taken elsewhere.
    pub(crate) fn adopt_lock(&self, entry: usize) {
        self.reserve_lock_entry();
        self.push_lock(entry);
    }

    /// Takes out the newest entry for `object`, so that the one that holds the header goes last.
    pub(crate) fn remove_lock(&self, object: ObjRef) -> Option<usize> {
        let entries = &self.lock_entries()[self.locked_objects().rposition(|held| held == object)?..];
        let removed = entries[0].get();
        entries.windows(2).for_each(|pair| pair[0].set(pair[1].get()));
        self.lock_top.set(self.lock_top.get().wrapping_sub(1));
        Some(removed)
    }

    /// Makes it seem that the newest entry was taken at this depth, which is above any other for its object.
    pub fn sink_newest_lock(&self, depth: usize) {
        self.lock_entries()[depth..].windows(2).rev().for_each(|pair| pair[0].swap(&pair[1]));
    }

    /// Enters a monitor if that is simple.
    #[inline(always)]
    pub fn try_lock(&self, object: ObjRef) -> bool {
        let header = object.header();
        let take =
            || object.mark_word().compare_exchange(header.0, header.0 | Header::LOCKED, Acquire, Relaxed).is_ok();
        let entry = if self.lock_top.get() == self.lock_end.get() {
            return false;
        } else if header.upper() == self.bias.get() || self.newest_lock() & !NESTED_LOCK == object.address() {
            object.address() | NESTED_LOCK
        } else if !header.has(Header::LOCKED | Header::BIASED) && object.class().biasable.load(Relaxed) == 0 && take() {
            object.address()
        } else {
            return false;
        };
        self.push_lock(entry);
        true
    }

    /// Leaves a monitor if that is simple.
    #[inline(always)]
    pub fn try_unlock(&self, object: ObjRef) -> bool {
        let header = object.header();
        let give =
            || object.mark_word().compare_exchange(header.0, header.0 & !Header::LOCKED, Release, Relaxed).is_ok();
        let newest = self.newest_lock();
        let done = newest == object.address() | NESTED_LOCK
            || newest == object.address() && !header.has(Header::INFLATED) && give();
        if done {
            self.lock_top.set(self.lock_top.get().wrapping_sub(1));
        }
        done
    }
}
