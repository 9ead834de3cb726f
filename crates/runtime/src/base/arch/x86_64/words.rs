//! An access to part of an atomic word, which the processor defines and Rust does not.

use std::arch::asm;
use std::sync::atomic::AtomicU32;

/// Stores the first byte after all earlier accesses, and gives the second, which may be read before others see the store.
#[inline(always)]
pub(crate) fn set_low_byte(word: &AtomicU32, value: u8) -> u8 {
    let next: u8;
    // SAFETY: both bytes are the word's, and each access is atomic.
    unsafe {
        asm!("mov [{0}], {1}", "mov {2}, [{0} + 1]", in(reg) word.as_ptr(), in(reg_byte) value, lateout(reg_byte) next, options(nostack, preserves_flags));
    }
    next
}

/// A load of the whole word would wait for a store of this byte to leave the processor.
#[inline(always)]
pub(crate) fn low_byte(word: &AtomicU32) -> u8 {
    let byte: u8;
    // SAFETY: the byte is the word's, and the access is atomic.
    unsafe {
        asm!("mov {1}, [{0}]", in(reg) word.as_ptr(), lateout(reg_byte) byte, options(nostack, preserves_flags, readonly));
    }
    byte
}
