//! The monitors that JNI enters, which belong to no frame and so stay off the lock stack.
//!
//! While a thread has one of them, the object's header is held for it, and its entries on the lock stack are all nested.

use super::monitor::Locking;
use crate::base::protocol;
use crate::model::{Handle, Result, Thread};
use davit_abi::ObjRef;
use davit_abi::thread::NESTED_LOCK;
use std::cell::RefCell;

/// Says whether the list had it.
fn remove_newest(list: &RefCell<Vec<ObjRef>>, object: ObjRef) -> bool {
    let list = &mut *list.borrow_mut();
    list.iter().rposition(|&held| held == object).map(|position| list.remove(position)).is_some()
}

impl Thread {
    /// Oldest first, one for each entry.
    pub fn foreign_locked_objects(&self) -> Vec<ObjRef> {
        self.foreign_locks.entered.borrow().clone()
    }

    /// `MonitorEnter`. It may block, and so let objects move.
    pub fn lock_foreign(&self, object: Handle) {
        self.lock(object);
        if remove_newest(&self.foreign_locks.taken_from_frames, object.raw()) {
            return;
        }
        // Revoking a bias finds its owner's locks on the lock stack only.
        protocol::unbiased_header(&Locking::new(object));
        self.remove_lock(object.raw());
        if let Some(entry) = self.oldest_entry(object.raw()) {
            entry.set(entry.get() | NESTED_LOCK);
        }
        self.foreign_locks.entered.borrow_mut().push(object.raw());
    }

    /// `MonitorExit`.
    pub fn unlock_foreign(&self, object: Handle) -> Result<()> {
        if !remove_newest(&self.foreign_locks.entered, object.raw()) {
            return self.unlock(object).map(|()| self.foreign_locks.taken_from_frames.borrow_mut().push(object.raw()));
        }
        if !self.foreign_locks.contains(object.raw()) {
            match self.oldest_entry(object.raw()) {
                Some(entry) => entry.set(object.raw().address()),
                None => protocol::release(&Locking::new(object)),
            }
        }
        Ok(())
    }

    /// Leaves all but the oldest `count`.
    pub(crate) fn unlock_foreign_down_to(&self, count: usize) {
        for object in self.foreign_locked_objects().into_iter().skip(count).rev() {
            _ = self.scope(|| self.unlock_foreign(self.handle(object)));
        }
        if count == 0 {
            self.foreign_locks.taken_from_frames.take();
        }
    }
}
