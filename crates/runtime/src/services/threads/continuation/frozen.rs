//! A suspended continuation, as two arrays in its `StackChunk`, which the collector treats like any others.
//!
//! ```text
//! byte[]:   | Summary | native stack | interpreter's stack | each root's place | each lock's tag |
//! Object[]: | roots | locks | the monitor that it awaits | the classes of its frames |
//! ```

use crate::frames::{Frame, PhysicalFrame, java_frames, walk};
use crate::model::{ClassRef, Handle, JavaFrame, Loader, Mount, Result, Sleeper, Suspension, Thread, primitive};
use crate::services::objects::known;
use crate::services::objects::lookup::KnownField;
use crate::services::sync::unmounted::Stage;
use davit_abi::ObjRef;
use davit_abi::barrier::{self, SLOT_SIZE};
use davit_abi::layout::ARRAY_BASE;
use davit_abi::thread::NESTED_LOCK;
use davit_classfile::Type;
use std::ptr::copy_nonoverlapping;
use std::sync::atomic::Ordering::Relaxed;

crate::known! {
    CONTINUATION = "jdk/internal/vm/Continuation" { TAIL: Reference = "tail" }
    CHUNK = "jdk/internal/vm/StackChunk" {
        BYTES: Reference = "vmbytes",
        REFERENCES: Reference = "vmreferences",
        // The chunk counts as empty while this is 0.
        BOTTOM: i32 = "bottom",
    }
}

/// A carrier's stacks may be a little deeper than the last one's. This much of their reserves makes up for that.
const LEEWAY: usize = 64 << 10;

/// Sizes and offsets are in bytes.
#[derive(Clone, Copy)]
struct Summary {
    /// The mount's, which the addresses in the copies are relative to.
    native_base: usize,
    lock_depth: u32,
    /// Its place in a monitor's queues.
    sleeper: Option<&'static Sleeper>,
    stage: Stage,
    native_size: u32,
    frames_size: u32,
    /// Below the base: the newest rbp, and the thread's `exit_frame` unless that was 0.
    newest_link: u32,
    exit_frame: u32,
    /// Above the boundary.
    newest_frame: u32,
    roots: u32,
    locks: u32,
}

pub struct Frozen {
    chunk: Handle,
    bytes: Handle,
    references: Handle,
}

/// Does what the thread has asked to be suspended for. Gives the mount's `native_base` once the continuation has been
/// taken off the thread, or 0 if it goes on, perhaps with an exception.
///
/// # Safety
/// `stack` and `link` are the rsp and rbp of glue, and only Java frames and glue lie between that and the base.
pub unsafe extern "C" fn freeze(thread: &Thread, stack: usize, link: usize) -> usize {
    let mount = thread.mounts().next().expect("only a continuation asks");
    let why = thread.suspension.take().expect("it has asked");
    // SAFETY: the thread's newest frame has been published.
    let frames_end = unsafe { &*(thread.frame.get() as *const Frame) }.end();
    let (base, mut slots, mut classes) = (mount.native_base.get(), Vec::with_capacity(32), Vec::new());
    for frame in thread.physical_frames_above(mount.boundary) {
        frame.list_roots(&mut slots);
        frame.for_each_kept_class(|class| {
            if classes.last() != Some(&class) {
                classes.push(class);
            }
        });
        if let PhysicalFrame::Compiled(frame) = frame
            && !frame.code.has_been_frozen.load(Relaxed)
        {
            frame.code.has_been_frozen.store(true, Relaxed);
        }
    }
    let mut summary = Summary {
        native_base: base,
        lock_depth: mount.lock_depth as u32,
        sleeper: None,
        stage: Stage::Yielded,
        native_size: (base - stack) as u32,
        frames_size: (frames_end - first_slot(mount.boundary)) as u32,
        newest_link: (base - link) as u32,
        exit_frame: if thread.exit_frame.get() == 0 { 0 } else { (base - thread.exit_frame.get()) as u32 },
        newest_frame: (thread.frame.get() - mount.boundary) as u32,
        roots: slots.len() as u32,
        locks: (thread.lock_depth() - mount.lock_depth) as u32,
    };
    let freeze = || {
        let monitor = thread.blocker.take().map(|object| thread.handle(object));
        let frozen = match (Frozen::with_room(thread, mount, &summary, classes.len()), monitor) {
            (Ok(frozen), _) => frozen,
            (Err(_), None) => return 0,
            // Blocking the carrier needs no memory.
            (Err(thrown), Some(monitor)) => {
                thread.take_exception(thrown);
                match why {
                    Suspension::Wait(timeout) => _ = thread.wait(monitor, timeout),
                    _ => thread.lock(monitor),
                }
                return 0;
            }
        };
        if let Some(monitor) = monitor {
            let Some((sleeper, stage)) = thread.queue_unmounted(monitor, why) else { return 0 };
            (summary.sleeper, summary.stage) = (Some(sleeper), stage);
        }
        let others = [monitor].into_iter().chain(classes.iter().map(|class| Some(class.mirror())));
        // SAFETY: the summary describes this thread's stacks, and `with_room` has sized the arrays for it.
        unsafe { frozen.fill(thread, mount, summary, &slots, others.map(|other| other.map(Handle::raw))) };
        base
    };
    // SAFETY: it stores no handle, and gives an address.
    unsafe { thread.scope_unchecked(freeze) }
}

fn first_slot(boundary: usize) -> usize {
    boundary + size_of::<Frame>()
}

impl Summary {
    fn stacks_size(&self) -> usize {
        (self.native_size + self.frames_size) as usize
    }

    fn monitor_index(&self) -> usize {
        (self.roots + self.locks) as usize
    }
}

impl Frozen {
    /// `None` before the first continuation.
    pub(crate) fn continuation_class() -> Option<ClassRef> {
        Loader::boot().find_loaded(CONTINUATION.name.as_bytes())
    }

    /// `None` unless the continuation is suspended.
    pub fn of(continuation: Handle) -> Option<Frozen> {
        let chunk = continuation.get(&TAIL).filter(|chunk| chunk.get(&BOTTOM) != 0)?;
        Some(Frozen { chunk, bytes: chunk.get(&BYTES)?, references: chunk.get(&REFERENCES)? })
    }

    /// The arrays of the last time serve again, unless they are too small or far too large.
    fn with_room(thread: &Thread, mount: &Mount, summary: &Summary, classes: usize) -> Result<Frozen> {
        let chunk = mount.continuation.get(&TAIL).map_or_else(|| thread.new_instance(CHUNK.get()), Ok)?;
        let array = |field: &KnownField<Option<Handle>>, element: ClassRef, length: usize| {
            let old = chunk.get(field).filter(|old| (length..4 * length + 64).contains(&old.length()));
            let new = || {
                let new = thread.new_array(element.array_class(thread)?, length)?;
                chunk.set(field, Some(new));
                Ok(new)
            };
            old.map_or_else(new, Ok)
        };
        let size = size_of::<Summary>() + summary.stacks_size() + 4 * summary.monitor_index();
        let bytes = array(&BYTES, primitive(Type::Byte), size)?;
        let references = array(&REFERENCES, known::OBJECT.get(), summary.monitor_index() + 1 + classes)?;
        mount.continuation.set(&TAIL, Some(chunk));
        Ok(Frozen { chunk, bytes, references })
    }

    /// Good until the next safepoint, as are the next two.
    fn summary_place(&self) -> *mut Summary {
        (self.bytes.raw().address() + ARRAY_BASE) as _
    }

    fn stacks(&self) -> *mut u8 {
        self.summary_place().wrapping_add(1).cast()
    }

    fn places(&self) -> *mut u32 {
        self.stacks().wrapping_add(self.summary().stacks_size()).cast()
    }

    fn summary(&self) -> Summary {
        // SAFETY: `fill` has written one there, and Java code cannot reach the array.
        unsafe { self.summary_place().read() }
    }

    /// Moves the continuation's frames and locks here.
    ///
    /// # Safety
    /// `summary` and `slots` describe them, and the arrays have room.
    unsafe fn fill(
        &self,
        thread: &Thread,
        mount: &Mount,
        summary: Summary,
        slots: &[*mut usize],
        others: impl Iterator<Item = Option<ObjRef>>,
    ) {
        let (native_size, frames) = (summary.native_size as usize, first_slot(mount.boundary));
        let native = summary.native_base - native_size..summary.native_base;
        let place =
            |slot: usize| if native.contains(&slot) { slot - native.start } else { slot - frames + native_size };
        // SAFETY: the caller's promise.
        unsafe {
            self.summary_place().write(summary);
            copy_nonoverlapping(native.start as *const u8, self.stacks(), native_size);
            copy_nonoverlapping(frames as *const u8, self.stacks().add(native_size), summary.frames_size as usize);
            let roots = slots.iter().map(|&slot| (place(slot as usize), *slot));
            let locks = thread.lock_entries()[mount.lock_depth..].iter().map(|entry| entry.get());
            let entries = roots.chain(locks.map(|entry| (entry & NESTED_LOCK, entry & !NESTED_LOCK)));
            let places = self.places();
            let held = entries.enumerate().map(|(index, (place, address))| {
                places.add(index).write(place as u32);
                ObjRef::from_address(address)
            });
            held.chain(others)
                .zip((ARRAY_BASE..).step_by(SLOT_SIZE))
                .for_each(|(object, at)| self.references.raw().write_ref(at, object));

            let boundary = &*(mount.boundary as *const Frame);
            thread.exit_frame.set(boundary.saved);
            thread.frame.set(mount.boundary - boundary.link as usize);
        }
        thread.lock_top.set(thread.lock_top.get().wrapping_sub(summary.locks as usize));
        self.chunk.set(&BOTTOM, 1);
    }

    pub fn native_size(&self) -> usize {
        self.summary().native_size as usize
    }

    /// Whether the continuation can go on now. It cannot while another thread holds the monitor that it awaits.
    pub fn prepare(&self, thread: &Thread) -> Result<bool> {
        let mut summary = self.summary();
        let native_end = (&raw const summary as usize).saturating_sub(self.native_size().saturating_sub(LEEWAY));
        let frames_end = thread.frame.get() + (summary.frames_size as usize).saturating_sub(LEEWAY);
        if self.native_size() > LEEWAY && thread.overflows_at(native_end) || thread.frame_overflows_at(frames_end) {
            return Err(thread.stack_overflow());
        }
        let Some(sleeper) = summary.sleeper else { return Ok(true) };
        let monitor = self.references.element(summary.monitor_index()).expect("a sleeper awaits one");
        // SAFETY: `queue_unmounted` gave the sleeper, and it is forgotten once this has freed it.
        let holds_monitor = unsafe { thread.resume_unmounted(monitor, sleeper, &mut summary.stage) };
        summary.sleeper = summary.sleeper.filter(|_| !holds_monitor);
        // SAFETY: it replaces one.
        unsafe { self.summary_place().write(summary) };
        Ok(holds_monitor)
    }

    /// Copies the frames to below `native_base` and above `boundary`, and gives their `exit_frame` and `frame`.
    ///
    /// # Safety
    /// There is room in both places.
    unsafe fn place(&self, native_base: usize, boundary: usize, lock_depth: usize) -> (usize, usize) {
        let (summary, native_size) = (self.summary(), self.native_size());
        let moved = native_base.wrapping_sub(summary.native_base);
        let newest = boundary + summary.newest_frame as usize;
        // SAFETY: the caller's promise. Each frame on either stack leads to the one before it.
        unsafe {
            copy_nonoverlapping(self.stacks(), (native_base - native_size) as *mut u8, native_size);
            copy_nonoverlapping(
                self.stacks().add(native_size),
                first_slot(boundary) as _,
                summary.frames_size as usize,
            );
            let mut link = native_base - summary.newest_link as usize;
            while link < native_base {
                let saved = &mut *(link as *mut usize);
                *saved = saved.wrapping_add(moved);
                link = *saved;
            }
            let mut address = newest;
            while address != boundary {
                let frame = &mut *(address as *mut Frame);
                frame.saved = frame.saved.wrapping_add(match (frame.method, frame.saved) {
                    (0, 0) => 0,
                    (0, _) => moved,
                    _ => lock_depth.wrapping_sub(summary.lock_depth as usize),
                });
                address -= frame.link as usize;
            }
        }
        (if summary.exit_frame == 0 { 0 } else { native_base - summary.exit_frame as usize }, newest)
    }

    /// Gives the thread the frames and locks. Says whether they were in a wait that has ended without a notification.
    ///
    /// # Safety
    /// `prepare` has agreed, the continuation is mounted, and there is room below its `native_base`.
    pub unsafe fn thaw(&self, thread: &Thread) -> bool {
        let (mount, summary) = (thread.mounts().next().expect("the caller has mounted it"), self.summary());
        let (base, native_size, references) = (mount.native_base.get(), self.native_size(), self.references.raw());
        // SAFETY: the caller's promise, and `fill` has described each root and lock.
        unsafe {
            let (exit_frame, frame) = self.place(base, mount.boundary, mount.lock_depth);
            thread.exit_frame.set(exit_frame);
            thread.frame.set(frame);
            let object = |index: usize| references.read_ref(ARRAY_BASE + SLOT_SIZE * index).map_or(0, ObjRef::address);
            for (index, &place) in std::slice::from_raw_parts(self.places(), summary.monitor_index()).iter().enumerate()
            {
                match place as usize {
                    tag if index >= summary.roots as usize => thread.adopt_lock(object(index) | tag),
                    place if place < native_size => *((base - native_size + place) as *mut usize) = object(index),
                    place => *((first_slot(mount.boundary) + place - native_size) as *mut usize) = object(index),
                }
            }
            if summary.stage == Stage::Entering {
                thread.adopt_lock(object(summary.monitor_index()));
            }
            barrier::clear(references.address() + ARRAY_BASE, references.length());
        }
        self.chunk.set(&BOTTOM, 0);
        summary.stage == Stage::Unnotified
    }

    /// The monitors that it holds, oldest first, and the one that it awaits.
    pub fn monitors(&self) -> (Vec<Handle>, Option<Handle>) {
        let awaited = self.summary().monitor_index();
        let held = (self.summary().roots as usize..awaited).filter_map(|index| self.references.element(index));
        (held.collect(), self.references.element(awaited))
    }

    /// Newest first. They are good for as long as the continuation stays suspended.
    pub fn frames(&self) -> Vec<JavaFrame> {
        let mut frames = Vec::new();
        self.for_each_frame(|frame| frames.extend(java_frames([frame].into_iter())));
        frames
    }

    pub(crate) fn for_each_frame(&self, visit: impl FnMut(PhysicalFrame)) {
        let mut copy = vec![0u64; (size_of::<Frame>() + self.summary().stacks_size()) / 8];
        let ends = copy.as_mut_ptr_range();
        // SAFETY: the vector has room for both stacks, and its first zeroes are a boundary that ends the walk.
        unsafe {
            let (exit_frame, frame) = self.place(ends.end as usize, ends.start as usize, 0);
            walk(exit_frame, frame, 0).for_each(visit);
        }
    }
}
