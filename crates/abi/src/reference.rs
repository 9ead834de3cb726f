//! How an object holds a reference: *narrow*, in 32 bits that are shifted by 3, or *wide*, as a plain address.
//!
//! The width is chosen once, before the first class is laid out. Null is 0 in both.

use crate::space::REFERENCE_SHIFT;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};

static IS_WIDE: AtomicBool = AtomicBool::new(false);

/// # Safety
/// The process has no objects and no classes.
pub unsafe fn choose_width(is_wide: bool) {
    IS_WIDE.store(is_wide, Ordering::Relaxed);
}

#[inline(always)]
pub fn is_wide() -> bool {
    // SAFETY: it changes only before anything else runs. A plain read may be hoisted out of a loop.
    unsafe { *IS_WIDE.as_ptr() }
}

/// Of a *slot*, which is a field or an element that holds a reference.
#[inline(always)]
pub fn slot_shift() -> u8 {
    2 + u8::from(is_wide())
}

#[inline(always)]
pub fn slot_size() -> usize {
    1 << slot_shift()
}

/// The bits that a slot holds for this address.
#[inline(always)]
pub fn encode(address: usize) -> u64 {
    (if is_wide() { address } else { address >> REFERENCE_SHIFT }) as u64
}

/// # Safety
/// `slot` is that of a reference, and `is_wide` is the process's width.
#[inline(always)]
pub unsafe fn read_as(is_wide: bool, slot: usize) -> usize {
    // SAFETY: the caller's promise. Atomic, because Java threads may race on it.
    unsafe {
        if is_wide {
            AtomicUsize::from_ptr(slot as _).load(Ordering::Acquire)
        } else {
            (AtomicU32::from_ptr(slot as _).load(Ordering::Acquire) as usize) << REFERENCE_SHIFT
        }
    }
}

/// # Safety
/// As for `read_as`, and the collector is told.
#[inline(always)]
pub unsafe fn write_as(is_wide: bool, slot: usize, address: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if is_wide {
            AtomicUsize::from_ptr(slot as _).store(address, Ordering::Release);
        } else {
            AtomicU32::from_ptr(slot as _).store((address >> REFERENCE_SHIFT) as u32, Ordering::Release);
        }
    }
}

/// Stores `new` if the slot holds `old`, atomically. Gives what it held.
///
/// # Safety
/// `slot` is that of a reference, and the collector is told.
#[inline]
pub unsafe fn compare_exchange(slot: usize, old: usize, new: usize) -> usize {
    use Ordering::SeqCst;
    // SAFETY: the caller's promise.
    unsafe {
        if is_wide() {
            let (Ok(found) | Err(found)) = AtomicUsize::from_ptr(slot as _).compare_exchange(old, new, SeqCst, SeqCst);
            return found;
        }
        let [old, new] = [old, new].map(|address| encode(address) as u32);
        let (Ok(found) | Err(found)) = AtomicU32::from_ptr(slot as _).compare_exchange(old, new, SeqCst, SeqCst);
        (found as usize) << REFERENCE_SHIFT
    }
}
