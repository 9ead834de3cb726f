//! The references that a class's code uses as constants.

use super::{Handle, Thread, vm};
use davit_abi::ObjRef;
use davit_abi::barrier;

/// A reference at a fixed address, which is a root for as long as the class that owns it is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConstantSlot(pub(crate) u32);

impl ConstantSlot {
    /// # Safety
    /// `address` came from a slot whose class is still loaded.
    #[inline(always)]
    pub unsafe fn at(address: u32) -> ConstantSlot {
        ConstantSlot(address)
    }

    pub fn address(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub fn raw(self) -> Option<ObjRef> {
        // SAFETY: the slot is an element of a pinned array.
        unsafe { barrier::load(self.0 as usize) }
    }

    pub fn get(self, thread: &Thread) -> Option<Handle> {
        self.raw().map(|object| thread.handle(object))
    }

    pub(crate) fn set(self, value: Option<Handle>) {
        let slot = self.0 as usize;
        // SAFETY: the slot is an element of a pinned `Object[]`.
        unsafe {
            match value {
                Some(value) => barrier::store(vm().heap.pinned_around(slot), slot, Some(value.raw())),
                None => barrier::clear(slot, 1),
            }
        }
    }
}

/// The unused part of a class's newest table of constants. Each table's first element leads to the one before.
#[derive(Default)]
pub(crate) struct Constants {
    pub free: std::ops::Range<u32>,
    pub length: usize,
    pub released: Vec<ConstantSlot>,
}
