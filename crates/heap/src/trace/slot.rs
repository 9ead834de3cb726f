//! The collector's own accesses to references, which pass no barrier.

use davit_abi::ObjRef;
use davit_abi::layout::{OBJECT_ALIGNMENT, REFERENT};
use davit_abi::reference::{is_wide, read_as, write_as};
use davit_abi::space::{LOW, WIDE_HEAP};

/// Whether an object could start there.
#[inline(always)]
pub fn is_plausible(address: usize) -> bool {
    address.is_multiple_of(OBJECT_ALIGNMENT) && (LOW.start..WIDE_HEAP.end).contains(&address)
}

/// A reference in an object.
#[derive(Clone, Copy)]
pub struct Slot(usize);

impl Slot {
    #[inline(always)]
    pub fn of(object: ObjRef, offset: usize) -> Slot {
        Slot::at(object.address() + offset)
    }

    #[inline(always)]
    pub fn referent(reference: ObjRef) -> Slot {
        Slot::of(reference, REFERENT)
    }

    #[inline(always)]
    pub(super) fn at(address: usize) -> Slot {
        Slot(address)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }

    /// The address that it refers to, or 0.
    #[inline(always)]
    pub fn target(self) -> usize {
        // SAFETY: slots come from class layouts.
        unsafe { read_as(is_wide(), self.0) }
    }

    #[inline(always)]
    pub fn set(self, target: usize) {
        debug_assert!(target == 0 || is_plausible(target), "{target:#x} is no object's address");
        // SAFETY: as in `target`.
        unsafe { write_as(is_wide(), self.0, target) }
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
