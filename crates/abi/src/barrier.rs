//! Every access that Rust code makes to a reference in an object, but for the collector's own.
//!
//! A store into an object whose header is `WATCHED` is logged, once between two pauses: the store that clears the bit
//! logs the object. A `CARDED` array stays watched, and the store that dirties a card logs that card. Logs are read only
//! in pauses, and no safepoint lies between a store and its barrier, so their order is free and no fence is needed.
//!
//! The only barrier on a load is for `Reference.referent`, when the reference is `SUSPECT`.
//!
//! Compiled code has a twin of this, in the compiler's `backend/barrier.rs` and the stubs' `barrier.rs`, and they change
//! together. Every unsafe function here needs the heap to be set up, and the thread to be running.

use crate::layout::{FIRST_FIELD, ObjRef, REFERENT};
use crate::reference::{self, is_wide, slot_shift};
use crate::space::{CARD_SHIFT, DIRTY_CARD};
use crate::{Header, untorn};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

/// Where the card for address 0 would be. The heap sets it as it is made.
pub static CARD_TABLE: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

const CARD_SIZE: usize = 1 << CARD_SHIFT;
/// In bytes. Arrays this large never share a card.
pub const SMALLEST_CARDED: usize = 2 * CARD_SIZE;

/// What the barriers' slow paths call.
pub struct Collector {
    pub log: fn(Written),
    /// Clears the reference now, if its referent has been found dead.
    pub settle: fn(ObjRef),
}

pub static COLLECTOR: OnceLock<Collector> = OnceLock::new();
/// Whether `Collector::settle` has anything to do.
pub static IS_CLEARING: AtomicBool = AtomicBool::new(false);

fn collector() -> &'static Collector {
    COLLECTOR.get().expect("the heap has been set up")
}

/// An entry of the log.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Written {
    pub object: ObjRef,
    /// It counts only in a `CARDED` array, where it stands for its card.
    pub slot: usize,
}

/// The state that decides whether a store is logged. It is a trait so that a model checker can run `claim` itself.
pub trait Watch {
    fn header(&self) -> Header;
    /// Atomically, since locking and the marker change other bits. Gives the header as it was.
    fn clear_watched(&self) -> Header;
    fn is_card_dirty(&self) -> bool;
    fn dirty_card(&self);

    /// Says whether this store is the one to be logged. Two threads may both think so of a card, which is harmless.
    #[inline]
    fn claim(&self) -> bool {
        let header = self.header();
        if !header.has(Header::CARDED) {
            return header.has(Header::WATCHED) && self.clear_watched().has(Header::WATCHED);
        }
        let is_clean = !self.is_card_dirty();
        if is_clean {
            self.dirty_card();
        }
        is_clean
    }
}

/// Its slot lies in its object, and its card is used only if that is `CARDED`.
struct Store(Written);

impl Watch for Store {
    #[inline]
    fn header(&self) -> Header {
        self.0.object.header()
    }

    #[inline]
    fn clear_watched(&self) -> Header {
        Header(self.0.object.mark_word().fetch_and(!Header::WATCHED, Relaxed))
    }

    #[inline]
    fn is_card_dirty(&self) -> bool {
        // SAFETY: see the type.
        unsafe { self.0.card() }.load(Relaxed) == DIRTY_CARD
    }

    #[inline]
    fn dirty_card(&self) {
        // SAFETY: see the type.
        unsafe { self.0.card() }.store(DIRTY_CARD, Relaxed);
    }
}

impl Written {
    /// See `Watch::claim`.
    ///
    /// # Safety
    /// The slot lies in the object.
    #[inline]
    pub unsafe fn claim(self) -> bool {
        Store(self).claim()
    }

    /// Adding the array's address keeps neighbours' cards apart, with no need to align them.
    ///
    /// # Safety
    /// The slot lies in the object, which is `CARDED`.
    #[inline(always)]
    pub unsafe fn card(self) -> &'static AtomicU8 {
        // SAFETY: the table covers the old space.
        unsafe { AtomicU8::from_ptr(card_address(self.object.address(), self.slot) as _) }
    }

    /// The addresses that the slot's card stands for. They may reach beyond the array.
    #[inline(always)]
    pub fn window(self) -> Range<usize> {
        let start = ((self.object.address() + self.slot) & !(CARD_SIZE - 1)) - self.object.address();
        start..start + CARD_SIZE
    }
}

#[inline(always)]
pub fn card_address(array: usize, slot: usize) -> usize {
    CARD_TABLE.load(Relaxed).wrapping_add((array + slot) >> CARD_SHIFT)
}

#[inline(always)]
fn address_of(object: Option<ObjRef>) -> usize {
    object.map_or(0, ObjRef::address)
}

/// # Safety
/// `slot` is that of a reference, but not a referent's.
#[inline(always)]
pub unsafe fn load(slot: usize) -> Option<ObjRef> {
    // SAFETY: the caller's promise.
    unsafe { ObjRef::from_address(reference::read_as(is_wide(), slot)) }
}

/// # Safety
/// `slot` is that of a reference in the object, whose type admits `value`.
#[inline(always)]
pub unsafe fn store(object: ObjRef, slot: usize, value: Option<ObjRef>) {
    // SAFETY: the caller's promise.
    unsafe {
        reference::write_as(is_wide(), slot, address_of(value));
        if needs_remembering(object, address_of(value)) {
            remember(object, slot);
        }
    }
}

/// For whoever stores with `reference::write_as`: whether to call `remember`.
#[inline(always)]
pub fn needs_remembering(object: ObjRef, stored: usize) -> bool {
    object.header().has(Header::WATCHED) && stored != 0
}

/// Has the next pause look at the slot.
///
/// # Safety
/// It lies in the object.
#[inline(never)]
pub unsafe fn remember(object: ObjRef, slot: usize) {
    let written = Written { object, slot };
    // SAFETY: the caller's promise.
    if unsafe { written.claim() } {
        (collector().log)(written);
    }
}

/// As `remember`, for every slot among these addresses.
///
/// # Safety
/// They lie in the object.
#[inline]
unsafe fn remember_all(object: ObjRef, slots: Range<usize>) {
    let mut slot = slots.start;
    while slot < slots.end && object.header().has(Header::WATCHED) {
        // SAFETY: the caller's promise.
        unsafe { remember(object, slot) };
        slot = Written { object, slot }.window().end;
    }
}

/// Stores `new` if the slot holds `old`, atomically. Gives what it held.
///
/// # Safety
/// As for `store`.
#[inline]
pub unsafe fn compare_exchange(
    object: ObjRef,
    slot: usize,
    old: Option<ObjRef>,
    new: Option<ObjRef>,
) -> Option<ObjRef> {
    // SAFETY: the caller's promise.
    unsafe {
        settle_before_reading(object, slot - object.address());
        let found = reference::compare_exchange(slot, address_of(old), address_of(new));
        if needs_remembering(object, address_of(new)) {
            remember(object, slot);
        }
        ObjRef::from_address(found)
    }
}

/// Copies `size` bytes of slots. The two ranges may overlap.
///
/// # Safety
/// Both lie in arrays of references, the second in `target`, whose type admits every element.
#[inline]
pub unsafe fn copy(from: usize, target: ObjRef, to: usize, size: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        untorn::copy(from, to, size, slot_shift());
        remember_all(target, to..to + size);
    }
}

/// Stores null in `count` slots.
///
/// # Safety
/// They lie in an array of references, which no other thread is using.
#[inline]
pub unsafe fn clear(first: usize, count: usize) {
    // Slot by slot, so that the marker never sees half of a slot cleared.
    let slots = (first..first + (count << slot_shift())).step_by(1 << slot_shift());
    // SAFETY: the caller's promise.
    slots.for_each(|slot| unsafe { reference::write_as(is_wide(), slot, 0) });
}

/// Copies all but the header of an object of `size` bytes.
///
/// # Safety
/// `copy` is new, and has the original's class and size.
#[inline]
pub unsafe fn clone(original: ObjRef, copy: ObjRef, size: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        untorn::copy(original.address() + FIRST_FIELD, copy.address() + FIRST_FIELD, size - FIRST_FIELD, 3);
        remember_all(copy, copy.address()..copy.address() + size);
    }
}

#[inline(always)]
fn settle_before_reading(object: ObjRef, offset: usize) {
    if offset == REFERENT && object.header().has(Header::SUSPECT) {
        settle(object);
    }
}

/// See `Collector::settle`.
#[cold]
#[inline(never)]
pub extern "C" fn settle(reference: ObjRef) {
    (collector().settle)(reference);
}

impl ObjRef {
    /// # Safety
    /// The object has a reference at `offset`.
    #[inline(always)]
    pub unsafe fn read_ref(self, offset: usize) -> Option<Self> {
        settle_before_reading(self, offset);
        // SAFETY: the caller's promise.
        unsafe { load(self.address() + offset) }
    }

    /// # Safety
    /// The object has a reference at `offset`, whose type admits `value`.
    #[inline(always)]
    pub unsafe fn write_ref(self, offset: usize, value: Option<Self>) {
        // SAFETY: the caller's promise.
        unsafe { store(self, self.address() + offset, value) }
    }
}
