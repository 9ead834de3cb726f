//! Takes a continuation's frames off its thread.

use super::piece::{CHUNK, Edge, Origin, Piece, Summary, TAIL, make_room};
use crate::frames::{Frame, PhysicalFrame, walk};
use crate::model::{Barrier, ClassRef, Handle, Mount, Result, Suspension, Thread};
use crate::services::sync::unmounted::Stage;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;

/// In frames. The second piece is as long as the first, and each after that twice as long as the last.
const FIRST_PIECE: usize = 4;
/// A piece is worth its arrays only for this many frames, and one that has fewer joins the one before.
const LEAST_REST: usize = 10;
/// More would be passed on the stack, above the return address and so in the older piece.
const REGISTER_ARGUMENTS: u16 = 5;

/// Where a piece ends, with how many frames, roots and classes come before that.
#[derive(Clone, Copy, Default)]
struct Cut {
    edge: Edge,
    frames: usize,
    roots: usize,
    classes: usize,
}

/// The frames that are on the stacks.
struct Survey {
    origin: Origin,
    barrier: Option<Barrier>,
    slots: Vec<*mut usize>,
    classes: Vec<ClassRef>,
    /// From the newest frame's start to the oldest's end.
    cuts: SmallVec<[Cut; 4]>,
}

impl Survey {
    /// # Safety
    /// As for `freeze`.
    unsafe fn of(thread: &Thread, mount: &Mount, stack: usize, link: usize) -> Survey {
        let (origin, barrier) = (Origin::from(mount), mount.barrier.get());
        let edge = |native: usize, link: usize, frame: usize| Edge {
            native: (origin.native_base - native) as u32,
            link: origin.native_base.saturating_sub(link) as u32,
            frame: (frame - origin.boundary) as u32,
        };
        let (end, floor) =
            barrier.map_or((origin.native_base, origin.boundary), |barrier| (barrier.slot + 8, barrier.floor));
        let mut cut = Cut { edge: edge(stack, link, thread.frame.get()), ..Cut::default() };
        let (mut slots, mut classes, mut cuts) =
            (thread.spare_slots.take(), Vec::<ClassRef>::new(), SmallVec::<[Cut; 4]>::from_elem(cut, 1));
        // SAFETY: the caller's promise. A barrier ends a run of compiled frames.
        let mut frames = unsafe { walk(thread.exit_frame.get(), thread.frame.get(), floor) };
        while let Some(frame) = frames.next() {
            frame.list_roots(&mut slots);
            frame.for_each_kept_class(|class| {
                if classes[cut.classes..].last() != Some(&class) {
                    classes.push(class);
                }
            });
            cut.frames += 1;
            let PhysicalFrame::Compiled(frame) = frame else { continue };
            if !frame.code.has_been_frozen.load(Relaxed) {
                frame.code.has_been_frozen.store(true, Relaxed);
            }
            if cut.frames >= FIRST_PIECE << (cuts.len() - 1)
                && frame.code.methods[0].argument_slots <= REGISTER_ARGUMENTS
            {
                // SAFETY: a frame starts with its caller's rbp.
                let edge = edge(frame.base + 16, unsafe { *(frame.base as *const usize) }, frames.next);
                cut = Cut { edge, roots: slots.len(), classes: classes.len(), ..cut };
                cuts.push(cut);
            }
        }
        while cuts.len() > 1 && cuts[cuts.len() - 1].frames + LEAST_REST > cut.frames {
            cuts.pop();
        }
        cuts.push(Cut { edge: edge(end, end, floor), roots: slots.len(), classes: classes.len(), ..cut });
        Survey { origin, barrier, slots, classes, cuts }
    }

    fn summary(&self, thread: &Thread, piece: usize) -> Summary {
        let (origin, newer, older) = (self.origin, self.cuts[piece], self.cuts[piece + 1]);
        // SAFETY: an edge names a frame.
        let frames_end = unsafe { &*((origin.boundary + newer.edge.frame as usize) as *const Frame) }.end();
        Summary {
            origin,
            newer: newer.edge,
            older: older.edge,
            frames_end: (frames_end - origin.boundary) as u32,
            exit_frame: if thread.exit_frame.get() == 0 {
                0
            } else {
                (origin.native_base - thread.exit_frame.get()) as u32
            },
            roots: (older.roots - newer.roots) as u32,
            locks: if piece == 0 { (thread.lock_depth() - origin.lock_depth) as u32 } else { 0 },
            sleeper: None,
            stage: Stage::Yielded,
        }
    }

    fn classes(&self, piece: usize) -> &[ClassRef] {
        &self.classes[self.cuts[piece].classes..self.cuts[piece + 1].classes]
    }

    /// A chunk for each piece, the newest first, and then the one that the barrier holds off.
    fn chunks(&self, thread: &Thread, mount: &Mount) -> Result<SmallVec<[Handle; 4]>> {
        // A collection ends the barrier, but the frames behind it do not run, so their piece stays right.
        let tail = mount.continuation.get(&TAIL);
        let held_off = tail.and_then(|tail| Piece(tail.raw()).older()).map(|piece| thread.handle(piece.0));
        let mut chunks = SmallVec::new();
        for piece in 0..self.cuts.len() - 1 {
            let chunk = tail.filter(|_| piece == 0).map_or_else(|| thread.new_instance(CHUNK.get()), Ok)?;
            make_room(thread, chunk, &self.summary(thread, piece), self.classes(piece).len())?;
            chunks.push(chunk);
        }
        chunks.extend(held_off);
        Ok(chunks)
    }

    /// # Safety
    /// The frames are as they were surveyed, and `chunks` are for them.
    unsafe fn move_to(&self, thread: &Thread, mount: &Mount, chunks: &[Handle], monitor: Option<Handle>) {
        if let Some(barrier) = self.barrier {
            // SAFETY: the caller's promise.
            unsafe { *(barrier.slot as *mut usize) = barrier.return_address };
        }
        mount.barrier.set(None);
        for (index, ends) in self.cuts.windows(2).enumerate() {
            let (piece, summary) = (Piece(chunks[index].raw()), self.summary(thread, index));
            let locks = thread.lock_entries()[self.origin.lock_depth..].iter().take(summary.locks as usize);
            let mirrors = self.classes(index).iter().map(|class| Some(class.mirror()));
            let others = [monitor].into_iter().chain(mirrors).map(|other| other.map(Handle::raw));
            // SAFETY: the caller's promise.
            unsafe {
                piece.fill(summary, &self.slots[ends[0].roots..ends[1].roots], locks.map(|entry| entry.get()), others)
            };
            piece.set_older(chunks.get(index + 1).map(|chunk| Piece(chunk.raw())));
        }
        if mount.continuation.get(&TAIL).is_none() {
            super::roll::enrol(mount.continuation);
        }
        mount.continuation.set(&TAIL, Some(chunks[0]));
        // SAFETY: the continuation was mounted on this frame.
        let boundary = unsafe { &*(mount.boundary as *const Frame) };
        thread.exit_frame.set(boundary.saved);
        thread.frame.set(mount.boundary - boundary.link as usize);
        thread.lock_top.set(thread.lock_top.get().wrapping_sub(thread.lock_depth() - mount.lock_depth));
    }
}

/// Does what the thread has asked to be suspended for. Gives the mount's `native_base` once the continuation has been
/// taken off the thread, or 0 if it goes on, perhaps with an exception.
///
/// # Safety
/// `stack` and `link` are the rsp and rbp of glue, and only Java frames and glue lie between that and the base.
pub unsafe extern "C" fn freeze(thread: &Thread, stack: usize, link: usize) -> usize {
    let mount = thread.mounts().next().expect("only a continuation asks");
    let why = thread.suspension.take().expect("it has asked");
    // SAFETY: the caller's promise.
    let mut survey = unsafe { Survey::of(thread, mount, stack, link) };
    let freeze = || {
        let monitor = thread.blocker.take().map(|object| thread.handle(object));
        let chunks = match (survey.chunks(thread, mount), monitor) {
            (Ok(chunks), _) => chunks,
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
        let wait = match monitor.map(|monitor| thread.queue_unmounted(monitor, why)) {
            Some(None) => return 0,
            wait => wait.flatten(),
        };
        // SAFETY: no Java code has run since the survey.
        unsafe { survey.move_to(thread, mount, &chunks, monitor) };
        wait.into_iter().for_each(|(sleeper, stage)| Piece(chunks[0].raw()).set_wait(Some(sleeper), stage));
        survey.origin.native_base
    };
    // SAFETY: it stores no handle, and gives an address.
    let base = unsafe { thread.scope_unchecked(freeze) };
    survey.slots.clear();
    thread.spare_slots.set(survey.slots);
    base
}
