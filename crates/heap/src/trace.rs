//! Where an object's references are.

use davit_abi::layout::{ARRAY_BASE, ClassBlock, MIRRORED_CLASS, Shape};
use davit_abi::space::REFERENCE_SHIFT;
use davit_abi::{Header, ObjRef};
use std::ops::Range;

/// The address of a compressed reference in an object.
#[derive(Clone, Copy)]
pub struct Slot(pub usize);

impl Slot {
    #[inline(always)]
    pub fn of(object: ObjRef, offset: usize) -> Slot {
        Slot(object.address() + offset)
    }

    /// The address that it refers to, or 0.
    #[inline(always)]
    pub fn target(self) -> usize {
        // SAFETY: slots come from class layouts, and the world is stopped.
        (unsafe { *(self.0 as *const u32) } as usize) << REFERENCE_SHIFT
    }

    #[inline(always)]
    pub fn set(self, target: usize) {
        // SAFETY: as in `target`.
        unsafe { *(self.0 as *mut u32) = compress(target) }
    }
}

/// A word outside the heap that holds a reference, with what it held when the collection began.
#[derive(Clone, Copy)]
pub struct Root {
    word: *mut usize,
    value: usize,
}

impl Root {
    const TAGS: usize = 7;

    /// Reads them all first, so that a slot that is listed twice is still moved once.
    pub fn all(slots: &[*mut usize], pending: &mut usize) -> Vec<Root> {
        let words = slots.iter().copied().chain([std::ptr::from_mut(pending)]);
        // SAFETY: the promise of `Heap::collect`.
        words.map(|word| Root { word, value: unsafe { *word } }).filter(|root| root.target() != 0).collect()
    }

    pub fn target(self) -> usize {
        self.value & !Self::TAGS
    }

    pub fn set(self, target: usize) {
        // SAFETY: as in `all`.
        unsafe { *self.word = target | self.value & Self::TAGS }
    }
}

/// The object that a slot, a root or a walk of a space has led to.
#[inline(always)]
pub fn object_at(address: usize) -> ObjRef {
    // SAFETY: the collector passes only nonzero addresses that it has found in these ways.
    unsafe { ObjRef::at(address) }
}

#[inline(always)]
pub fn compress(address: usize) -> u32 {
    (address >> REFERENCE_SHIFT) as u32
}

#[inline(always)]
pub fn expand(compressed: u32) -> usize {
    (compressed as usize) << REFERENCE_SHIFT
}

/// Cuts a range into pieces of at most `size`.
pub fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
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
            ARRAY_BASE..ARRAY_BASE + 4 * object.length()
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
        visit(Slot::of(object, 4 * near.trailing_zeros() as usize));
        near &= near - 1;
    }
    if matches!(class.shape, Shape::References | Shape::Mirror) {
        let run = reference_run(object, class.shape);
        let (mut slot, end) = (run.start.max(window.start), run.end.min(window.end));
        while slot < end {
            visit(Slot(slot));
            slot += 4;
        }
    }
    for &offset in &class.far_references {
        visit(Slot::of(object, offset as usize));
    }
}
