//! What becomes of a soft, weak, final or phantom reference, in any kind of collection.

use super::Slot;
use davit_abi::ObjRef;
use davit_abi::layout::Shape;

/// Offsets of the fields of `java.lang.ref.Reference`, and of `SoftReference.timestamp`.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReferenceLayout {
    pub next: usize,
    pub discovered: usize,
    pub timestamp: usize,
}

impl ReferenceLayout {
    /// Whether a reference object holds its referent as an ordinary field does. Soft references that were last used
    /// before `soft_cutoff` do not.
    pub(crate) fn is_strong(&self, reference: ObjRef, soft_cutoff: i64) -> bool {
        match reference.class().shape {
            // SAFETY: the shape shows that it is a `SoftReference`.
            Shape::SoftReference => (unsafe { reference.read::<i64>(self.timestamp) }) >= soft_cutoff,
            // Once it is pending, it keeps the object until the finalizer has run.
            Shape::FinalReference => Slot::of(reference, self.next).target() != 0,
            _ => false,
        }
    }

    /// Puts a reference whose referent has not been reached at the head of the `pending` list. A final one keeps its
    /// referent, which the caller must now trace, and any other is cleared. `store` is the caller's barrier.
    pub(crate) fn enqueue(&self, reference: ObjRef, pending: &mut usize, mut store: impl FnMut(Slot, usize)) {
        if reference.class().shape == Shape::FinalReference {
            store(Slot::of(reference, self.next), reference.address());
        } else {
            Slot::referent(reference).set(0);
        }
        store(Slot::of(reference, self.discovered), std::mem::replace(pending, reference.address()));
    }
}
