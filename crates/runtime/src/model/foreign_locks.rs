//! The monitors that a thread has entered through JNI.

use davit_abi::ObjRef;
use std::cell::RefCell;

/// Both lists are roots.
#[derive(Default)]
pub(crate) struct ForeignLocks {
    /// One for each entry, oldest first.
    pub(crate) entered: RefCell<Vec<ObjRef>>,
    /// Those that a frame had entered and C code has left. JNI forbids that, but it works if they are entered again.
    pub(crate) taken_from_frames: RefCell<Vec<ObjRef>>,
}

impl ForeignLocks {
    pub fn list_roots(&self, slots: &mut Vec<*mut usize>) {
        for list in [&self.entered, &self.taken_from_frames] {
            slots.extend(list.borrow_mut().iter_mut().map(|object| std::ptr::from_mut(object).cast()));
        }
    }

    pub fn contains(&self, object: ObjRef) -> bool {
        self.entered.borrow().contains(&object)
    }

    pub fn len(&self) -> usize {
        self.entered.borrow().len()
    }
}
