//! A suspended continuation, and how it goes back on a thread.

use super::piece::{BOTTOM, Origin, Piece, Summary, TAIL};
use crate::frames::{PhysicalFrame, java_frames, walk};
use crate::model::{Barrier, Handle, JavaFrame, Mount, Result, Thread};
use crate::services::sync::unmounted::Stage;
use davit_abi::ObjRef;

/// A carrier's stacks may be a little deeper than the last one's. This much of their reserves makes up for that.
const LEEWAY: usize = 64 << 10;

/// Has the newest piece's chunk.
pub struct Frozen(Handle);

impl Summary {
    /// For the newest piece: the thread's `exit_frame` and `frame`.
    fn newest_frames(&self, origin: Origin) -> (usize, usize) {
        let exit_frame = if self.exit_frame == 0 { 0 } else { origin.native_base - self.exit_frame as usize };
        (exit_frame, origin.boundary + self.newer.frame as usize)
    }
}

impl Frozen {
    /// `None` unless the continuation is suspended.
    pub fn of(continuation: Handle) -> Option<Frozen> {
        continuation.get(&TAIL).filter(|chunk| chunk.get(&BOTTOM) != 0).map(Frozen)
    }

    fn newest(&self) -> Piece {
        Piece(self.0.raw())
    }

    fn reference(&self, index: usize) -> Option<Handle> {
        self.newest().reference(index).map(|object| Thread::current().handle(object))
    }

    /// Of all its pieces.
    pub fn native_size(&self) -> usize {
        self.newest().summary().newer.native as usize
    }

    /// Whether the continuation can go on now. It cannot while another thread holds the monitor that it awaits.
    pub fn prepare(&self, thread: &Thread) -> Result<bool> {
        let mut summary = self.newest().summary();
        let native_end = (&raw const summary as usize).saturating_sub(self.native_size().saturating_sub(LEEWAY));
        let frames_end = thread.frame.get() + (summary.frames_end as usize).saturating_sub(LEEWAY);
        if self.native_size() > LEEWAY && thread.overflows_at(native_end) || thread.frame_overflows_at(frames_end) {
            return Err(thread.stack_overflow());
        }
        let Some(sleeper) = summary.sleeper else { return Ok(true) };
        let monitor = self.reference(summary.monitor_index()).expect("a sleeper awaits one");
        // SAFETY: `queue_unmounted` gave the sleeper, and it is forgotten once this has freed it.
        let holds_monitor = unsafe { thread.resume_unmounted(monitor, sleeper, &mut summary.stage) };
        self.newest().set_wait(summary.sleeper.filter(|_| !holds_monitor), summary.stage);
        Ok(holds_monitor)
    }

    /// Gives the thread the newest frames, which return to `barrier`, and the locks. Says whether they were in a wait that
    /// has ended without a notification.
    ///
    /// # Safety
    /// `prepare` has agreed, the continuation is mounted, and there is room below its `native_base`.
    pub unsafe fn thaw(&self, thread: &Thread, barrier: usize) -> bool {
        let (mount, piece) = (thread.mounts().next().expect("the caller has mounted it"), self.newest());
        let summary = piece.summary();
        // SAFETY: the caller's promise.
        unsafe { put_back(mount, piece, barrier, |entry| thread.adopt_lock(entry)) };
        let (exit_frame, frame) = summary.newest_frames(mount.into());
        thread.exit_frame.set(exit_frame);
        thread.frame.set(frame);
        if summary.stage == Stage::Entering {
            thread.adopt_lock(piece.reference(summary.monitor_index()).map_or(0, ObjRef::address));
        }
        piece.empty();
        summary.stage == Stage::Unnotified
    }

    /// The monitors that it holds, oldest first, and the one that it awaits.
    pub fn monitors(&self) -> (Vec<Handle>, Option<Handle>) {
        let summary = self.newest().summary();
        let held = (summary.roots as usize..summary.monitor_index()).filter_map(|index| self.reference(index));
        (held.collect(), self.reference(summary.monitor_index()))
    }

    /// Newest first. They are good for as long as the continuation stays suspended.
    pub fn frames(&self) -> Vec<JavaFrame> {
        self.with_frames(|frames| java_frames(frames).collect())
    }

    /// Lends a copy of its frames, whose references are good until the next safepoint.
    pub fn with_frames<R>(&self, work: impl for<'f> FnOnce(&mut dyn Iterator<Item = PhysicalFrame<'f>>) -> R) -> R {
        self.with_copy(work, false)
    }

    /// The same with the world stopped. A compiled frame that is diverted stays so.
    pub fn debug<R>(&self, work: impl for<'f> FnOnce(&mut dyn Iterator<Item = PhysicalFrame<'f>>) -> R) -> R {
        self.with_copy(work, true)
    }

    fn with_copy<R>(
        &self,
        work: impl for<'f> FnOnce(&mut dyn Iterator<Item = PhysicalFrame<'f>>) -> R,
        diverts: bool,
    ) -> R {
        let summary = self.newest().summary();
        let mut copy = vec![0u64; (summary.frames_end + summary.newer.native) as usize / 8];
        let ends = copy.as_mut_ptr_range();
        let origin = Origin { native_base: ends.end as usize, boundary: ends.start as usize, lock_depth: 0 };
        let (exit_frame, frame) = summary.newest_frames(origin);
        // SAFETY: the vector has room for both stacks, and its first zeroes are a boundary that ends the walk.
        unsafe {
            let pieces = || std::iter::successors(Some(self.newest()), |piece| piece.older());
            pieces().for_each(|piece| piece.place(origin, drop));
            let result = work(&mut walk(exit_frame, frame, 0));
            pieces().take_while(|_| diverts).for_each(|piece| piece.adopt_diversions(origin));
            result
        }
    }
}

/// Copies a piece to the stacks, with a barrier after it unless it is the oldest.
///
/// # Safety
/// It is the mounted continuation's newest piece that is not there.
unsafe fn put_back(mount: &Mount, piece: Piece, glue: usize, adopt_lock: impl FnMut(usize)) {
    let (origin, edge) = (Origin::from(mount), piece.summary().older);
    let (slot, floor) = (origin.native_base - edge.native as usize - 8, origin.boundary + edge.frame as usize);
    // SAFETY: the caller's promise. A piece that has an older one ends with a return address.
    unsafe {
        piece.place(origin, adopt_lock);
        let barrier = |_| Barrier { slot, return_address: (slot as *mut usize).replace(glue), glue, floor, lower };
        mount.barrier.set(piece.older().map(barrier));
    }
}

/// Gives the return address that the barrier stood in for.
///
/// # Safety
/// The mount has a barrier, and its thread stands still.
unsafe fn lower(mount: &Mount) -> usize {
    let barrier = mount.barrier.get().expect("the caller has looked");
    // SAFETY: the caller's promise. A continuation with a barrier has a chunk, whose parent is the piece behind that.
    unsafe {
        let tail = Piece(mount.continuation.raw().read_ref(TAIL.offset()).expect("it has been suspended"));
        let piece = tail.older().expect("a barrier holds a piece off");
        *(barrier.slot as *mut usize) = barrier.return_address;
        put_back(mount, piece, barrier.glue, drop);
        tail.set_older(piece.older());
    }
    barrier.return_address
}

/// Puts back the frames that the innermost continuation is returning to, and gives the address to go on at.
///
/// # Safety
/// A frame has returned to the barrier's glue, which has left room for its return address.
pub unsafe extern "C" fn pass_barrier(thread: &Thread) -> usize {
    // SAFETY: the caller's promise.
    unsafe { lower(thread.mounts().next().expect("only a continuation has a barrier")) }
}
