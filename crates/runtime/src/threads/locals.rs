//! JNI's local references: handles that foreign code deletes one by one, and groups in frames.
//!
//! A deleted handle holds 0. A frame starts with a marker, which is a tagged reference to a pinned object.

use super::Thread;
use crate::{Handle, known};
use davit_abi::ObjRef;

const CALL_MARKER: usize = 1;
const FRAME_MARKER: usize = 2;
const MARKERS: usize = CALL_MARKER | FRAME_MARKER;
/// How far below the newest handle a deleted one is looked for.
const REUSE_WINDOW: usize = 32;

impl Thread {
    /// This thread's handles, newest first.
    fn handle_words(&self) -> impl Iterator<Item = (*mut usize, usize)> {
        let roots = (self.handles.get() as usize..self.handle_top.get() as usize).step_by(8).rev();
        // SAFETY: the words are this thread's handles.
        roots.map(|root| (root as *mut usize, unsafe { *(root as *const usize) }))
    }

    #[inline]
    fn push_marker(&self, marker: usize) {
        let pinned = known::OBJECT.get().mirror().raw();
        // SAFETY: the handle is new, and the collector keeps a root's tag.
        unsafe { self.handle(pinned).slot().cast::<usize>().write(pinned.address() | marker) };
    }

    /// Shields the handles so far from the foreign code that is about to be called.
    #[inline]
    pub fn begin_foreign_call(&self) {
        self.push_marker(CALL_MARKER);
    }

    pub fn push_local_frame(&self) {
        self.push_marker(FRAME_MARKER);
    }

    /// Does nothing unless the current foreign call has pushed a frame.
    pub fn pop_local_frame(&self) {
        let marker = self.handle_words().find(|(_, word)| word & MARKERS != 0);
        if let Some((root, _)) = marker.filter(|(_, word)| word & FRAME_MARKER != 0) {
            self.handle_top.set(root);
        }
    }

    #[inline]
    pub fn new_local(&self, object: ObjRef) -> Handle {
        let mut recent = self.handle_words().take(REUSE_WINDOW).take_while(|(_, word)| word & MARKERS == 0);
        let Some((root, _)) = recent.find(|(_, word)| *word == 0) else { return self.handle(object) };
        // SAFETY: the word is a deleted handle of the current frame.
        unsafe {
            root.write(object.address());
            Handle::at(root.cast())
        }
    }

    /// Does nothing unless `root` is one of this thread's handles.
    ///
    /// # Safety
    /// The handle is not used again.
    #[inline]
    pub unsafe fn delete_local(&self, root: *mut usize) {
        if self.owns_handle(root) {
            // SAFETY: just checked.
            unsafe { root.write(0) };
            let deleted = self.handle_words().take_while(|(_, word)| *word == 0).last();
            deleted.inspect(|(oldest, _)| self.handle_top.set(*oldest));
        }
    }
}
