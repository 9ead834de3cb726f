//! Copies memory that other threads may be reading.

/// Up to this size `memmove` uses plain loads and stores, which never split an aligned element. Beyond it, it may use
/// string instructions, which promise that for bytes only.
const UNTORN_BYTES: usize = 2048;

/// Moves items of `1 << shift` bytes so that another thread never sees a part of one.
///
/// # Safety
/// As for `ptr::copy`.
#[inline]
pub unsafe fn copy(from: usize, to: usize, size: usize, shift: u8) {
    // SAFETY: the caller's promise.
    unsafe {
        if size <= UNTORN_BYTES || shift == 0 {
            std::ptr::copy(from as *const u8, to as *mut u8, size);
        } else {
            copy_in_pieces(from, to, size);
        }
    }
}

/// # Safety
/// As for `ptr::copy`.
#[inline(never)]
unsafe fn copy_in_pieces(from: usize, to: usize, size: usize) {
    let piece = |offset: usize| {
        // SAFETY: the caller's promise. The order below reads each byte before it is overwritten.
        unsafe {
            std::ptr::copy((from + offset) as *const u8, (to + offset) as *mut u8, UNTORN_BYTES.min(size - offset))
        }
    };
    let offsets = (0..size).step_by(UNTORN_BYTES);
    if to.wrapping_sub(from) >= size { offsets.for_each(piece) } else { offsets.rev().for_each(piece) }
}
