//! Soft, weak, final and phantom references, for both kinds of collection.

use super::Slot;
use davit_abi::ObjRef;
use davit_abi::layout::Shape;

/// Offsets of the fields of `java.lang.ref.Reference`, and of `SoftReference.timestamp`.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReferenceLayout {
    pub referent: usize,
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
}

pub trait Tracer {
    /// The references with a weakly held referent that tracing has met since the last call.
    fn take_discovered(&mut self) -> Vec<ObjRef>;
    /// Whether the slot's object has been reached. If so, the slot is brought up to date.
    fn reached(&mut self, slot: Slot) -> bool;
    /// Keeps the slot's object, and all that it leads to.
    fn revive(&mut self, slot: Slot);
    fn store(&mut self, slot: Slot, target: usize);
}

/// Clears references in order of strength, and adds them to the `pending` list, whose new head it returns.
pub fn process(tracer: &mut impl Tracer, layout: ReferenceLayout, mut pending: usize) -> usize {
    let referent = |reference: ObjRef| Slot::of(reference, layout.referent);
    let mut dead = Vec::new();
    let mut phantoms = Vec::new();
    let mut discovered = tracer.take_discovered();
    while !discovered.is_empty() {
        let mut finalizable = Vec::new();
        for reference in discovered {
            match reference.class().shape {
                Shape::PhantomReference => phantoms.push(reference),
                _ if tracer.reached(referent(reference)) => {}
                Shape::FinalReference => finalizable.push(reference),
                _ => {
                    referent(reference).set(0);
                    dead.push(reference);
                }
            }
        }
        for reference in finalizable {
            tracer.store(Slot::of(reference, layout.next), reference.address());
            tracer.revive(referent(reference));
            dead.push(reference);
        }
        discovered = tracer.take_discovered();
    }
    for reference in phantoms {
        if !tracer.reached(referent(reference)) {
            referent(reference).set(0);
            dead.push(reference);
        }
    }
    for reference in dead {
        tracer.store(Slot::of(reference, layout.discovered), pending);
        pending = reference.address();
    }
    pending
}
