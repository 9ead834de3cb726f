//! Every access that Rust code makes to a reference in an object, but for the collector's own.
//!
//! Only this module knows how such a reference is encoded, and what the collector must be told of a store: that the
//! card of the *slot*, which is the address of the field or element, is dirty. Compiled code has a twin of it, in the
//! compiler's `backend/barrier.rs`, and the two change together.
//!
//! Every unsafe function here needs the heap to be set up, and the thread to be running.

use crate::layout::{FIRST_FIELD, ObjRef, Shape};
use crate::space::{CARD_SHIFT, CARD_TABLE, DIRTY_CARD, REFERENCE_SHIFT};
use crate::untorn;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

/// A reference as a slot holds it. Null is 0.
pub type Encoded = u32;
pub const SLOT_SIZE: usize = size_of::<Encoded>();
pub const SLOT_SHIFT: u8 = SLOT_SIZE.ilog2() as u8;

#[inline(always)]
pub const fn encode(address: usize) -> Encoded {
    (address >> REFERENCE_SHIFT) as Encoded
}

#[inline(always)]
pub const fn decode(encoded: Encoded) -> usize {
    (encoded as usize) << REFERENCE_SHIFT
}

#[inline(always)]
fn encode_object(object: Option<ObjRef>) -> Encoded {
    encode(object.map_or(0, ObjRef::address))
}

/// # Safety
/// `slot` is that of a reference.
#[inline(always)]
pub unsafe fn load(slot: usize) -> Option<ObjRef> {
    // SAFETY: the caller's promise. Volatile, because Java threads may race on it.
    unsafe { ObjRef::from_address(decode((slot as *const Encoded).read_volatile())) }
}

/// # Safety
/// `slot` is that of a reference, whose type admits `value`.
#[inline(always)]
pub unsafe fn store(slot: usize, value: Option<ObjRef>) {
    // SAFETY: the caller's promise.
    unsafe {
        (slot as *mut Encoded).write_volatile(encode_object(value));
        remember(slot);
    }
}

/// Stores `new` if the slot holds `old`, atomically. Gives what it held.
///
/// # Safety
/// As for `store`.
#[inline]
pub unsafe fn compare_exchange(slot: usize, old: Option<ObjRef>, new: Option<ObjRef>) -> Option<ObjRef> {
    // SAFETY: the caller's promise.
    unsafe {
        let place = AtomicU32::from_ptr(slot as _);
        let (Ok(found) | Err(found)) = place.compare_exchange(encode_object(old), encode_object(new), SeqCst, SeqCst);
        remember(slot);
        ObjRef::from_address(decode(found))
    }
}

/// Copies `size` bytes of slots. The two ranges may overlap.
///
/// # Safety
/// Both lie in arrays of references, and the target's type admits every element.
#[inline]
pub unsafe fn copy(from: usize, to: usize, size: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        untorn::copy(from, to, size, SLOT_SHIFT);
        remember_all(to..to + size);
    }
}

/// Stores null in `count` slots.
///
/// # Safety
/// They lie in an array of references, which no other thread is using.
#[inline]
pub unsafe fn clear(first: usize, count: usize) {
    // SAFETY: the caller's promise.
    unsafe { (first as *mut Encoded).write_bytes(0, count) }
}

/// Copies all but the header of an object of `size` bytes.
///
/// # Safety
/// `copy` is new, has the original's class and size, and is young if `is_young` says so.
#[inline]
pub unsafe fn clone(original: ObjRef, copy: ObjRef, size: usize, is_young: bool) {
    // SAFETY: the caller's promise.
    unsafe {
        untorn::copy(original.address() + FIRST_FIELD, copy.address() + FIRST_FIELD, size - FIRST_FIELD, 3);
        if !is_young && copy.class().shape != Shape::Primitives {
            remember_all(copy.address()..copy.address() + size);
        }
    }
}

/// Has the next minor collection look at the slot.
///
/// # Safety
/// `slot` lies in an object.
#[inline(always)]
pub unsafe fn remember(slot: usize) {
    // SAFETY: the table covers every address that a reference can name.
    unsafe {
        let card = (CARD_TABLE.start + (slot >> CARD_SHIFT)) as *mut u8;
        // One cache line has the cards of 32 KB, so threads that always stored would take it from each other.
        if card.read_volatile() != DIRTY_CARD {
            card.write_volatile(DIRTY_CARD);
        }
    }
}

/// As `remember`, for every slot among these addresses.
///
/// # Safety
/// They lie in one object.
#[inline]
pub unsafe fn remember_all(addresses: Range<usize>) {
    if !addresses.is_empty() {
        let cards = addresses.start >> CARD_SHIFT..=(addresses.end - 1) >> CARD_SHIFT;
        // SAFETY: the caller's promise.
        cards.for_each(|card| unsafe { remember(card << CARD_SHIFT) });
    }
}

impl ObjRef {
    /// # Safety
    /// The object has a reference at `offset`.
    #[inline(always)]
    pub unsafe fn read_ref(self, offset: usize) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { load(self.address() + offset) }
    }

    /// # Safety
    /// The object has a reference at `offset`, whose type admits `value`.
    #[inline(always)]
    pub unsafe fn write_ref(self, offset: usize, value: Option<Self>) {
        // SAFETY: the caller's promise.
        unsafe { store(self.address() + offset, value) }
    }
}
