//! Finds objects without collecting, for the management interface and for freeing code.

use super::Heap;
use crate::interface::Roots;
use crate::trace::{self, Root, Slot, object_at};
use davit_abi::ObjRef;
use std::sync::atomic::Ordering::Relaxed;

impl Heap {
    /// Visits each strongly reachable object once. Given the offset of a reference's `referent`, it visits the others
    /// that a program could still get at too.
    ///
    /// # Safety
    /// Every other thread that uses the heap is stopped.
    pub unsafe fn for_each_reachable(&self, roots: &dyn Roots, referent: Option<usize>, mut visit: impl FnMut(ObjRef)) {
        let spaces = &mut *self.spaces.lock();
        let mut work: Vec<_> = Root::all(roots.slots(), &mut spaces.pending).iter().map(|root| root.target()).collect();
        work.extend(roots.pinned().iter().map(|object| object.address()).chain(spaces.pinned.permanent()));
        while let Some(address) = work.pop() {
            if address != 0 && spaces.marks.claim::<false>(address) {
                let object = object_at(address);
                visit(object);
                work.push(object.class().mirror.load(Relaxed) as usize);
                trace::for_each_slot(object, |slot: Slot| work.push(slot.target()));
                let referent = referent.filter(|_| trace::is_reference(object.class().shape));
                work.extend(referent.map(|offset| Slot::of(object, offset).target()));
            }
        }
        spaces.marks.clear();
    }
}
