//! Some of a suspended continuation's frames, as two arrays in a `StackChunk`, which the collector treats like any others.
//!
//! ```text
//! byte[]:   | Summary | native stack | interpreter's stack | each root's place | each lock's tag |
//! Object[]: | roots | locks | the monitor that it awaits | the classes of its frames |
//! ```
//!
//! Only the newest piece has locks and a monitor. The chunk's parent has the next older piece.

use crate::frames::{Frame, diversion};
use crate::model::{Handle, Mount, Result, Sleeper, Thread, primitive};
use crate::services::objects::known;
use crate::services::objects::lookup::KnownField;
use crate::services::sync::unmounted::Stage;
use davit_abi::ObjRef;
use davit_abi::barrier;
use davit_abi::layout::ARRAY_BASE;
use davit_abi::reference::slot_size;
use davit_abi::thread::NESTED_LOCK;
use davit_classfile::Type;
use std::ops::Range;
use std::ptr::copy_nonoverlapping;

crate::known! {
    pub CONTINUATION = "jdk/internal/vm/Continuation" { TAIL: Reference = "tail" }
    pub CHUNK = "jdk/internal/vm/StackChunk" {
        BYTES: Reference = "vmbytes",
        REFERENCES: Reference = "vmreferences",
        PARENT: Reference = "parent",
        // The chunk counts as empty while this is 0.
        BOTTOM: i32 = "bottom",
    }
}

/// Where a continuation's part of each of a thread's stacks begins.
#[derive(Clone, Copy)]
pub struct Origin {
    pub native_base: usize,
    pub boundary: usize,
    pub lock_depth: usize,
}

impl From<&Mount> for Origin {
    fn from(mount: &Mount) -> Origin {
        Origin { native_base: mount.native_base.get(), boundary: mount.boundary, lock_depth: mount.lock_depth }
    }
}

/// Where a piece ends, in bytes from the origin.
#[derive(Clone, Copy, Default)]
pub struct Edge {
    pub native: u32,
    /// The first rbp on the older side.
    pub link: u32,
    /// The newest of the interpreter's frames on the older side. The newer side has a copy, since it builds on that.
    pub frame: u32,
}

#[derive(Clone, Copy)]
pub struct Summary {
    /// What the addresses in the copies are relative to.
    pub origin: Origin,
    pub newer: Edge,
    pub older: Edge,
    /// Above the boundary: the end of the frame that `newer` names.
    pub frames_end: u32,
    /// Below the base, unless it is 0: the thread's `exit_frame`.
    pub exit_frame: u32,
    pub roots: u32,
    pub locks: u32,
    /// Its place in a monitor's queues.
    pub sleeper: Option<&'static Sleeper>,
    pub stage: Stage,
}

impl Summary {
    fn stacks(&self, origin: Origin) -> [Range<usize>; 2] {
        let first_frame = (self.older.frame as usize).max(size_of::<Frame>());
        [
            origin.native_base - self.newer.native as usize..origin.native_base - self.older.native as usize,
            origin.boundary + first_frame..origin.boundary + self.frames_end as usize,
        ]
    }

    fn stacks_size(&self) -> usize {
        self.stacks(self.origin).iter().map(Range::len).sum()
    }

    pub fn monitor_index(&self) -> usize {
        (self.roots + self.locks) as usize
    }
}

/// Gives a chunk arrays for such a piece. Those of the last time serve again, unless they are too small or far too large.
pub fn make_room(thread: &Thread, chunk: Handle, summary: &Summary, classes: usize) -> Result<()> {
    let size = size_of::<Summary>() + summary.stacks_size() + 4 * summary.monitor_index();
    for (field, length) in [(&BYTES, size), (&REFERENCES, summary.monitor_index() + 1 + classes)] {
        // SAFETY: the field holds an array.
        let old = Piece(chunk.raw()).field(field).map(|old| unsafe { old.length() });
        if !old.is_some_and(|old| (length..2 * length + 64).contains(&old)) {
            let element = if std::ptr::eq(field, &BYTES) { primitive(Type::Byte) } else { known::OBJECT.get() };
            chunk.set(field, Some(thread.new_array(element.array_class(thread)?, length)?));
        }
    }
    Ok(())
}

/// A chunk that has its arrays. This is good until the next safepoint.
#[derive(Clone, Copy)]
pub struct Piece(pub ObjRef);

impl Piece {
    fn field(self, field: &KnownField<Option<Handle>>) -> Option<ObjRef> {
        // SAFETY: it is one of a chunk's.
        unsafe { self.0.read_ref(field.offset()) }
    }

    pub fn older(self) -> Option<Piece> {
        self.field(&PARENT).map(Piece)
    }

    pub fn set_older(self, older: Option<Piece>) {
        // SAFETY: the field holds a chunk.
        unsafe { self.0.write_ref(PARENT.offset(), older.map(|piece| piece.0)) }
    }

    fn references(self) -> ObjRef {
        self.field(&REFERENCES).expect("it has its arrays")
    }

    fn summary_place(self) -> *mut Summary {
        (self.field(&BYTES).expect("it has its arrays").address() + ARRAY_BASE) as _
    }

    pub fn summary(self) -> Summary {
        // SAFETY: `fill` has written one there, and Java code cannot reach the array.
        unsafe { self.summary_place().read() }
    }

    pub fn set_wait(self, sleeper: Option<&'static Sleeper>, stage: Stage) {
        // SAFETY: as in `summary`.
        unsafe { self.summary_place().write(Summary { sleeper, stage, ..self.summary() }) }
    }

    pub fn reference(self, index: usize) -> Option<ObjRef> {
        assert!(index <= self.summary().monitor_index());
        // SAFETY: the array is longer than that.
        unsafe { self.references().read_ref(ARRAY_BASE + slot_size() * index) }
    }

    /// Copies frames here. `locks` are entries of the lock stack.
    ///
    /// # Safety
    /// `summary` and `slots` describe frames of the current thread's, and `make_room` has been given that summary.
    pub unsafe fn fill(
        self,
        summary: Summary,
        slots: &[*mut usize],
        locks: impl Iterator<Item = usize>,
        others: impl Iterator<Item = Option<ObjRef>>,
    ) {
        let ([native, frames], start, references) =
            (summary.stacks(summary.origin), self.summary_place(), self.references());
        let place =
            |slot: usize| if native.contains(&slot) { slot - native.start } else { slot - frames.start + native.len() };
        // SAFETY: the caller's promise.
        unsafe {
            start.write(summary);
            let stacks = start.add(1).cast::<u8>();
            copy_nonoverlapping(native.start as *const u8, stacks, native.len());
            copy_nonoverlapping(frames.start as *const u8, stacks.add(native.len()), frames.len());
            let roots = slots.iter().map(|&slot| (place(slot as usize), *slot));
            let entries = roots.chain(locks.map(|entry| (entry & NESTED_LOCK, entry & !NESTED_LOCK)));
            let places = stacks.add(native.len() + frames.len()).cast::<u32>();
            let held = entries.enumerate().map(|(index, (place, address))| {
                places.add(index).write(place as u32);
                ObjRef::from_address(address)
            });
            held.chain(others)
                .zip((ARRAY_BASE..).step_by(slot_size()))
                .for_each(|(object, at)| references.write_ref(at, object));
            self.0.write(BOTTOM.offset(), 1i32);
        }
    }

    /// Copies the frames to their places from `origin`, and passes on the entries for the lock stack.
    ///
    /// # Safety
    /// There is room in both places.
    pub unsafe fn place(self, origin: Origin, mut adopt_lock: impl FnMut(usize)) {
        let (summary, references) = (self.summary(), self.references());
        let ([native, frames], moved) =
            (summary.stacks(origin), origin.native_base.wrapping_sub(summary.origin.native_base));
        // SAFETY: the caller's promise. Each frame on either stack leads to the one before it, and `fill` has described
        // each root and lock.
        unsafe {
            let stacks = self.summary_place().add(1).cast::<u8>();
            copy_nonoverlapping(stacks, native.start as *mut u8, native.len());
            copy_nonoverlapping(stacks.add(native.len()), frames.start as *mut u8, frames.len());
            let mut link = origin.native_base - summary.newer.link as usize;
            while link < native.end {
                let saved = &mut *(link as *mut usize);
                *saved = saved.wrapping_add(moved);
                link = *saved;
            }
            let mut address = origin.boundary + summary.newer.frame as usize;
            while address != origin.boundary + summary.older.frame as usize {
                let frame = &mut *(address as *mut Frame);
                frame.saved = frame.saved.wrapping_add(match (frame.method, frame.saved) {
                    (0, 0) => 0,
                    (0, _) => moved,
                    _ => origin.lock_depth.wrapping_sub(summary.origin.lock_depth),
                });
                address -= frame.link as usize;
            }
            let places = std::slice::from_raw_parts(
                stacks.add(native.len() + frames.len()).cast::<u32>(),
                summary.monitor_index(),
            );
            for (index, &place) in places.iter().enumerate() {
                let object = references.read_ref(ARRAY_BASE + slot_size() * index).map_or(0, ObjRef::address);
                match place as usize {
                    tag if index >= summary.roots as usize => adopt_lock(object | tag),
                    place if place < native.len() => *((native.start + place) as *mut usize) = object,
                    place => *((frames.start + place - native.len()) as *mut usize) = object,
                }
            }
        }
    }

    /// Takes on the return addresses that a debugger has diverted in a copy. Other words that look alike have not changed.
    ///
    /// # Safety
    /// It has been placed from `origin`.
    pub unsafe fn adopt_diversions(self, origin: Origin) {
        let [native, _] = self.summary().stacks(origin);
        // SAFETY: the caller's promise, and the native stack follows the summary.
        unsafe {
            let (copy, own) = (native.start as *const usize, self.summary_place().add(1).cast::<usize>());
            let diverted = (0..native.len() / 8).filter(|&index| diversion(*copy.add(index)).is_some());
            diverted.for_each(|index| own.add(index).write_unaligned(*copy.add(index)));
        }
    }

    /// Lets go of what it holds, and keeps its arrays.
    pub fn empty(self) {
        let references = self.references();
        // SAFETY: that is the whole array, and a field of the chunk's.
        unsafe {
            barrier::clear(references.address() + ARRAY_BASE, references.length());
            self.0.write(BOTTOM.offset(), 0i32);
        }
    }
}
