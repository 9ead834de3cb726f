//! A continuation on its carrier.

use super::{Handle, Thread};
use std::cell::Cell;
use std::time::Duration;

/// A continuation that is running.
pub struct Mount {
    pub(crate) parent: *const Mount,
    pub(crate) continuation: Handle,
    pub(crate) is_virtual: bool,
    /// Its frames on the native stack lie below this.
    pub native_base: Cell<usize>,
    /// Its interpreted frames lie above the boundary here.
    pub(crate) boundary: usize,
    /// How many entries of the lock stack are not its own.
    pub(crate) lock_depth: usize,
    pub(crate) foreign_locks: usize,
    pub(crate) upcalls: u32,
    /// How many critical sections it is in.
    pub(crate) pins: Cell<u32>,
}

/// Why a continuation is to be suspended. The monitor is that of the thread's `blocker`.
#[derive(Clone, Copy, PartialEq)]
pub enum Suspension {
    Yield,
    Lock,
    Wait(Option<Duration>),
}

impl Thread {
    /// Innermost first.
    #[inline]
    pub(crate) fn mounts(&self) -> impl Iterator<Item = &Mount> {
        // SAFETY: a mount is listed only while `with_mounted` holds it.
        unsafe { std::iter::successors(self.mount.get().as_ref(), |mount| mount.parent.as_ref()) }
    }

    /// Where the frames of the virtual thread that this one carries begin.
    #[inline]
    pub fn virtual_boundary(&self) -> Option<usize> {
        self.mounts().find(|mount| mount.is_virtual).map(|mount| mount.boundary)
    }
}
