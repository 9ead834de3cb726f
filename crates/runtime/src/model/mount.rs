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
    pub(crate) barrier: Cell<Option<Barrier>>,
}

/// Where the frames that have been put back on the stacks end. The older ones have their places, but are still in the heap.
#[derive(Clone, Copy)]
pub(crate) struct Barrier {
    /// The address of a return address, which `glue` stands in for.
    pub slot: usize,
    pub return_address: usize,
    pub glue: usize,
    /// The newest of the interpreter's older frames, of which only the header is there.
    pub floor: usize,
    /// Puts back the next few frames, and moves the barrier or ends it.
    pub lower: unsafe fn(&Mount) -> usize,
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

    /// Puts back all that barriers have held off. The thread is the current one, or stopped.
    #[inline]
    pub(crate) fn complete_stacks(&self) {
        for mount in self.mounts() {
            while let Some(barrier) = mount.barrier.get() {
                // SAFETY: the mount has this barrier, and its thread stands still.
                unsafe { (barrier.lower)(mount) };
            }
        }
    }

    /// The continuation of the virtual thread that this one carries, and how many of its locks are not that thread's.
    pub fn carried(&self) -> Option<(Handle, usize)> {
        self.mounts().find(|mount| mount.is_virtual).map(|mount| (mount.continuation, mount.lock_depth))
    }

    /// Where the frames of the virtual thread that this one carries begin.
    #[inline]
    pub fn virtual_boundary(&self) -> Option<usize> {
        self.mounts().find(|mount| mount.is_virtual).map(|mount| mount.boundary)
    }
}
