//! Where an object's references are.

pub mod references;
mod slot;

pub use slot::{Root, Slot};

use davit_abi::layout::{ARRAY_BASE, ClassBlock, MIRRORED_CLASS, NEAR_REFERENCE_STEP, Shape};
use davit_abi::reference::{slot_shift, slot_size};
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
            ARRAY_BASE..ARRAY_BASE + (object.length() << slot_shift())
        } else {
            let class = &*(object.read::<u32>(MIRRORED_CLASS) as usize as *const ClassBlock);
            class.static_references.start as usize..class.static_references.end as usize
        }
    };
    object.address() + offsets.start..object.address() + offsets.end
}

/// Visits every reference but a `Reference`'s referent.
#[inline(always)]
pub fn for_each_slot(object: ObjRef, mut visit: impl FnMut(Slot)) {
    let class = object.class();
    let mut near = class.near_references;
    while near != 0 {
        visit(Slot::of(object, NEAR_REFERENCE_STEP * near.trailing_zeros() as usize));
        near &= near - 1;
    }
    if matches!(class.shape, Shape::References | Shape::Mirror) {
        for_each_in(reference_run(object, class.shape), &mut visit);
    }
    for &offset in &class.far_references {
        visit(Slot::of(object, offset as usize));
    }
}

/// Visits the elements of an array of references that lie among these addresses.
#[inline(always)]
pub fn for_each_element(array: ObjRef, addresses: Range<usize>, mut visit: impl FnMut(Slot)) {
    let run = reference_run(array, Shape::References);
    for_each_in(run.start.max(addresses.start)..run.end.min(addresses.end), &mut visit);
}

#[inline(always)]
fn for_each_in(run: Range<usize>, visit: &mut impl FnMut(Slot)) {
    let (mut slot, step) = (run.start, slot_size());
    while slot < run.end {
        visit(Slot::at(slot));
        slot += step;
    }
}

/// Visits the referent too.
#[inline(always)]
pub fn for_all_slots(object: ObjRef, mut visit: impl FnMut(Slot)) {
    for_each_slot(object, &mut visit);
    if is_reference(object.class().shape) {
        visit(Slot::referent(object));
    }
}

/// The mirror that an instance of the class keeps alive, or 0.
#[inline(always)]
pub fn kept_mirror(class: &ClassBlock) -> usize {
    if class.is_permanent { 0 } else { class.mirror.load(std::sync::atomic::Ordering::Relaxed) as usize }
}
