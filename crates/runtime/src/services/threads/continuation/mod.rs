//! Continuations, which virtual threads run on.
//!
//! A continuation runs on its carrier's own two stacks, above a boundary. Suspending it copies its part of each into the
//! heap, and resuming it copies them back, on any thread. That works while no Rust or C frame is among them.
//!
//! A deep stack is kept in several pieces. Resuming leaves room for them all, but copies only the newest, whose oldest
//! frame returns to a *barrier*. That, or anything that walks the stack, copies more. Pieces that have not been copied
//! serve again for the next suspension.

mod freezing;
mod frozen;
mod piece;
mod roll;

pub use freezing::freeze;
pub use frozen::{Frozen, pass_barrier};
pub use roll::for_each_suspended_frame;

use crate::model::{Handle, Mount, Result, Suspension, Thread};
use crate::services::objects::exceptions::ILLEGAL_STATE;
use crate::services::release;

/// Why a continuation cannot be suspended, numbered as `Continuation.pinnedReason` takes it.
#[derive(Clone, Copy)]
pub enum Pin {
    CriticalSection = 2,
    Native = 3,
    Monitor = 4,
}

impl Thread {
    /// Runs `work` with the continuation mounted on the thread's newest frame, which is a boundary.
    pub fn with_mounted<R>(&self, continuation: Handle, is_virtual: bool, work: impl FnOnce(&Mount) -> R) -> R {
        let mount = Mount {
            parent: self.mount.get(),
            continuation,
            is_virtual,
            native_base: 0.into(),
            boundary: self.frame.get(),
            lock_depth: self.lock_depth(),
            foreign_locks: self.foreign_locks.len(),
            upcalls: self.upcalls.get(),
            pins: 0.into(),
            barrier: None.into(),
        };
        self.mount.set(&mount);
        let result = work(&mount);
        self.mount.set(mount.parent);
        // Such a monitor pins it, so a virtual thread that still has one has ended.
        if is_virtual && self.foreign_locks.len() > mount.foreign_locks {
            self.unlock_foreign_down_to(mount.foreign_locks);
        }
        result
    }

    /// For the innermost continuation.
    pub fn pin_reason(&self) -> Option<Pin> {
        let mount = self.mounts().next()?;
        let carriers = || self.locked_objects().take(mount.lock_depth);
        let stays =
            |lock| !(mount.is_virtual && release::unmounts_in_monitors()) || carriers().any(|held| held == lock);
        if mount.pins.get() > 0 {
            Some(Pin::CriticalSection)
        } else if self.locked_objects().skip(mount.lock_depth).any(stays)
            || self.foreign_locks.len() > mount.foreign_locks
        {
            Some(Pin::Monitor)
        } else {
            (self.upcalls.get() != mount.upcalls).then_some(Pin::Native)
        }
    }

    /// Whether this is a virtual thread that leaves its carrier rather than block on a monitor.
    pub(crate) fn may_unmount_to_block(&self) -> bool {
        self.mounts().next().is_some_and(|mount| mount.is_virtual)
            && release::unmounts_in_monitors()
            && self.pin_reason().is_none()
    }

    /// `Continuation.pin` and `unpin`, which do nothing outside a continuation.
    pub fn change_pins(&self, change: i32) -> Result<()> {
        let Some(mount) = self.mounts().next() else { return Ok(()) };
        let problem = if change > 0 { "pin overflow" } else { "not pinned" };
        let pins = mount.pins.get().checked_add_signed(change).ok_or_else(|| self.throw(&ILLEGAL_STATE, problem));
        pins.map(|pins| mount.pins.set(pins))
    }

    /// `Continuation.doYield`.
    pub fn ask_to_yield(&self) -> Option<Pin> {
        let pin = if self.mount.get().is_null() { Some(Pin::Native) } else { self.pin_reason() };
        self.suspension.set(pin.is_none().then_some(Suspension::Yield));
        pin
    }

    /// Whether the Rust code that has just run has asked to suspend the continuation. Its caller must do that next.
    #[inline]
    pub fn wants_to_suspend(&self) -> bool {
        self.suspension.get().is_some()
    }
}
