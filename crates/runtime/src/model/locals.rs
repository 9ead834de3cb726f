//! JNI's local references: handles that foreign code deletes one by one, and groups in frames.
//!
//! A deleted handle holds 0, and is used again by its own frame. When handles run short, global roots stand in.

use super::{Global, Handle, Thread};
use davit_abi::ObjRef;
use std::cell::{Cell, RefCell};
use std::collections::BinaryHeap;

/// Where a frame's references begin.
#[derive(Clone, Copy, Default)]
struct FrameStart {
    handles: usize,
    overflow: usize,
}

/// The newest frame, and how many of those that `Locals::outer` has belong to earlier foreign calls.
#[derive(Clone, Copy, Default)]
pub struct LocalFrame {
    start: FrameStart,
    earlier_calls_frames: usize,
}

#[derive(Default)]
pub(crate) struct Locals {
    current: Cell<LocalFrame>,
    /// The frames that `PushLocalFrame` has covered.
    outer: RefCell<Vec<FrameStart>>,
    /// Handles' addresses, so the newest frame's come first. Some may have been dropped or used again since.
    deleted: RefCell<BinaryHeap<usize>>,
    overflow: RefCell<Vec<Global>>,
}

impl Locals {
    pub fn clear(&self) {
        self.current.take();
        self.outer.take();
        self.deleted.take();
        self.overflow.take();
    }
}

impl Thread {
    #[inline]
    fn start_local_frame(&self, earlier_calls_frames: usize) -> LocalFrame {
        let (handles, overflow) = (self.handle_top.get() as usize, self.locals.overflow.borrow().len());
        self.locals.current.replace(LocalFrame { start: FrameStart { handles, overflow }, earlier_calls_frames })
    }

    /// Shields the references so far from the foreign code that is about to be called.
    #[inline]
    pub fn begin_foreign_call(&self) -> LocalFrame {
        self.start_local_frame(self.locals.outer.borrow().len())
    }

    /// Ends the call's frames. Its handles remain until the enclosing scope ends.
    #[inline]
    pub fn end_foreign_call(&self, callers: LocalFrame) {
        let ended = self.locals.current.replace(callers);
        let outer = &mut *self.locals.outer.borrow_mut();
        let first = outer.get(ended.earlier_calls_frames).copied().unwrap_or(ended.start);
        outer.truncate(ended.earlier_calls_frames);
        self.drop_overflow(first);
    }

    #[inline]
    fn drop_overflow(&self, since: FrameStart) {
        let overflow = &mut *self.locals.overflow.borrow_mut();
        if overflow.len() > since.overflow {
            overflow.truncate(since.overflow);
        }
    }

    pub fn push_local_frame(&self) {
        let covered = self.start_local_frame(self.locals.current.get().earlier_calls_frames);
        self.locals.outer.borrow_mut().push(covered.start);
    }

    /// Does nothing unless the current foreign call has pushed a frame.
    pub fn pop_local_frame(&self) {
        let (ended, outer) = (self.locals.current.get(), &mut *self.locals.outer.borrow_mut());
        let is_pushed = outer.len() > ended.earlier_calls_frames;
        if let Some(start) = outer.pop_if(|_| is_pushed) {
            self.handle_top.set(ended.start.handles as _);
            self.drop_overflow(ended.start);
            self.locals.current.set(LocalFrame { start, ..ended });
        }
    }

    #[inline]
    pub fn new_local(&self, object: ObjRef) -> Handle {
        let (deleted, top) = (&mut *self.locals.deleted.borrow_mut(), self.handle_top.get());
        while let Some(&root) = deleted.peek().filter(|&&root| root >= self.locals.current.get().start.handles) {
            deleted.pop();
            let root = root as *mut usize;
            // SAFETY: below the top, the word is a handle of the current frame.
            unsafe {
                if root < top && root.read() == 0 {
                    root.write(object.address());
                    return Handle::at(root.cast());
                }
            }
        }
        // Half are left for the VM's own use.
        let has_room = top as usize - (self.handles.get() as usize) < self.handle_end.get() as usize - top as usize;
        if has_room { self.handle(object) } else { self.overflowing_local(object) }
    }

    #[cold]
    fn overflowing_local(&self, object: ObjRef) -> Handle {
        let root = self.scope(|| Global::new(self.handle(object))).leak();
        // SAFETY: `leak` gave the root, and the list keeps it until the frame ends.
        unsafe {
            self.locals.overflow.borrow_mut().push(Global::from_raw(root));
            Handle::at(root.cast())
        }
    }

    /// Does nothing unless `root` is one of this thread's handles.
    ///
    /// # Safety
    /// The handle is not used again.
    #[inline]
    pub unsafe fn delete_local(&self, root: *mut usize) {
        if !self.owns_handle(root) {
            return;
        }
        // SAFETY: just checked.
        unsafe { root.write(0) };
        if root.wrapping_add(1) == self.handle_top.get() && root as usize >= self.locals.current.get().start.handles {
            self.handle_top.set(root);
        } else {
            self.locals.deleted.borrow_mut().push(root as usize);
        }
    }
}
