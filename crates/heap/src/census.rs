//! Finds objects without collecting, for the management interface.

use crate::trace::{self, Root, Slot, object_at};
use crate::{Heap, Roots};
use davit_abi::ObjRef;

impl Heap {
    /// Visits each strongly reachable object once.
    ///
    /// # Safety
    /// Every other thread that uses the heap is stopped.
    pub unsafe fn for_each_reachable(&self, roots: &dyn Roots, mut visit: impl FnMut(ObjRef)) {
        let spaces = &mut *self.spaces.lock();
        let mut work: Vec<_> = Root::all(roots.slots(), &mut spaces.pending).iter().map(|root| root.target()).collect();
        work.extend(roots.pinned().iter().map(|object| object.address()).chain(spaces.pinned.permanent()));
        while let Some(address) = work.pop() {
            if address != 0 && spaces.marks.claim::<false>(address) {
                visit(object_at(address));
                trace::for_each_slot(object_at(address), |slot: Slot| work.push(slot.target()));
            }
        }
        spaces.marks.clear();
    }
}
