//! The processor's floating-point mode, MXCSR, which C code may change and Java code depends on.

use std::arch::asm;

/// Rounds to nearest, keeps subnormal numbers, and never traps.
const JAVA_MODE: u32 = 0x1F80;
/// These bits only record what has happened.
const STATUS: u32 = 0x3F;

/// Puts the thread in Java's mode. Gives the one that it was in, if that differed.
#[inline]
pub fn enter_java_mode() -> Option<u32> {
    let mut mode = 0;
    // SAFETY: it writes that word only.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
    if mode & !STATUS == JAVA_MODE {
        return None;
    }
    set_mode(JAVA_MODE);
    Some(mode)
}

#[inline]
pub(crate) fn in_java_mode<R>(work: impl FnOnce() -> R) -> R {
    let callers = enter_java_mode();
    let result = work();
    callers.into_iter().for_each(set_mode);
    result
}

#[cold]
fn set_mode(mode: u32) {
    // SAFETY: the mode is the one that Rust assumes too, or else the caller's own as it is returned to.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack, readonly)) };
}
