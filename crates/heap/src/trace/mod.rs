//! Where an object's references are.

pub mod references;
mod slot;

pub use slot::{Root, Slot};

use davit_abi::barrier::SLOT_SIZE;
use davit_abi::layout::{ARRAY_BASE, ClassBlock, MIRRORED_CLASS, Shape};
use davit_abi::{Header, ObjRef};
use std::ops::Range;

/// The object that a slot, a root or a walk of a space has led to.
#[inline(always)]
pub fn object_at(address: usize) -> ObjRef {
    debug_assert!(slot::is_plausible(address), "{address:#x} is no object's address");
    // SAFETY: the collector passes only nonzero addresses that it has found in these ways.
    unsafe { ObjRef::at(address) }
}

/// Goes by a header that was read before, since another thread may be replacing it.
#[inline(always)]
pub fn size_and_shape(object: ObjRef, header: Header) -> (usize, Shape) {
    // SAFETY: it was the object's header, and named its class.
    let class = unsafe { &*(header.class_address() as usize as *const ClassBlock) };
    // SAFETY: as above.
    (unsafe { object.size_as(class) }, class.shape)
}

#[inline(always)]
pub fn is_reference(shape: Shape) -> bool {
    (Shape::SoftReference..=Shape::PhantomReference).contains(&shape)
}

/// The references that lie side by side: an array's elements or a mirror's static fields.
#[inline(always)]
fn reference_run(object: ObjRef, shape: Shape) -> Range<usize> {
    // SAFETY: the shape says what the object holds.
    let offsets = unsafe {
        if shape == Shape::References {
            ARRAY_BASE..ARRAY_BASE + SLOT_SIZE * object.length()
        } else {
            let class = &*(object.read::<u32>(MIRRORED_CLASS) as usize as *const ClassBlock);
            class.static_references.start as usize..class.static_references.end as usize
        }
    };
    object.address() + offsets.start..object.address() + offsets.end
}

/// Visits every reference but a `Reference`'s referent.
#[inline(always)]
pub fn for_each_slot(object: ObjRef, visit: impl FnMut(Slot)) {
    for_slots_near(object, 0..usize::MAX, visit);
}

/// Visits at least the slots within `window`, in time that does not depend on an array's length.
#[inline(always)]
pub fn for_slots_near(object: ObjRef, window: Range<usize>, mut visit: impl FnMut(Slot)) {
    let class = object.class();
    let mut near = class.near_references;
    while near != 0 {
        visit(Slot::of(object, SLOT_SIZE * near.trailing_zeros() as usize));
        near &= near - 1;
    }
    if matches!(class.shape, Shape::References | Shape::Mirror) {
        let run = reference_run(object, class.shape);
        let (mut slot, end) = (run.start.max(window.start), run.end.min(window.end));
        while slot < end {
            visit(Slot::at(slot));
            slot += SLOT_SIZE;
        }
    }
    for &offset in &class.far_references {
        visit(Slot::of(object, offset as usize));
    }
}
