//! The part of a thread that generated code reads through r15.

use crate::ObjRef;
use crate::barrier::Written;
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, AtomicUsize};

pub const STUB_CAPACITY: usize = 112;
pub const LOG_CAPACITY: usize = 64;
/// Marks a lock-stack entry whose exit leaves the header alone: a recursive or a biased one.
pub const NESTED_LOCK: usize = 1;

/// Only its own thread touches the cells, or another one that has stopped it.
#[repr(C)]
pub struct ThreadBlock {
    /// The allocation buffer, already zeroed. An empty one has both at 0.
    pub buffer_top: Cell<usize>,
    pub buffer_end: Cell<usize>,
    /// A compiled method that calls others polls when its stack pointer is below this. `usize::MAX` forces that.
    pub stack_limit: AtomicUsize,
    /// Loops poll when this is nonzero.
    pub poll_request: AtomicU32,
    /// The upper half of the header of an object that is biased to this thread. Changing it revokes them all.
    pub bias: Cell<u32>,
    /// Each monitor entry pushes the object's address here, each exit pops one. `lock_top` is past the newest entry,
    /// and the word below the oldest is 0.
    pub lock_top: Cell<*mut usize>,
    pub lock_end: Cell<*mut usize>,
    pub exception: Cell<Option<ObjRef>>,
    /// The slot of the newest store that may have been into an array, for the barrier's slow path.
    pub stored_slot: Cell<usize>,
    /// Glue for the barriers' slow paths, which takes the object from the stack and preserves every register.
    pub remember: usize,
    pub settle: usize,
    /// The platform thread's `java.lang.Thread`.
    pub object: Cell<Option<ObjRef>>,
    /// What `Thread.currentThread()` gives: that, or the virtual thread that it carries.
    pub current: Cell<Option<ObjRef>>,
    /// Where a stub that preserves all registers leaves its result. Not a root.
    pub result: Cell<u64>,
    /// While the newest Java frame is compiled and has called a stub: the rbp of the stub's glue, which points at the
    /// compiled frame's rbp and return address. Otherwise 0.
    pub exit_frame: Cell<usize>,
    /// The newest frame on the interpreter's stack.
    pub frame: Cell<usize>,
    /// No interpreter frame may reach past this.
    pub frame_limit: Cell<usize>,
    /// Glue that compiled code calls as it would a method. It takes a native method, and the address of its arguments,
    /// laid out as the interpreter's slots are.
    pub native_entry: usize,
    /// Entry points of the stubs, the leaves and the routines.
    pub stubs: [usize; STUB_CAPACITY],
    /// How many entries the barrier has logged here. Whoever fills the last place hands them all over.
    pub logged: Cell<usize>,
    pub log: [Cell<MaybeUninit<Written>>; LOG_CAPACITY],
}
