//! Compares sixteen bytes at once.

use std::arch::x86_64::*;

/// One bit for each byte of `units`' first 16, set where its unit is `wanted`.
#[inline]
pub fn matches<U: Into<u16>>(units: &[U], wanted: u16) -> u32 {
    let units = &units[..16 / size_of::<U>()];
    // SAFETY: x86-64 has SSE2, and the slice is 16 bytes long.
    unsafe {
        let vector = _mm_loadu_si128(units.as_ptr().cast());
        let equal = match size_of::<U>() {
            1 => _mm_cmpeq_epi8(vector, _mm_set1_epi8(wanted as i8)),
            _ => _mm_cmpeq_epi16(vector, _mm_set1_epi16(wanted as i16)),
        };
        _mm_movemask_epi8(equal) as u32
    }
}
