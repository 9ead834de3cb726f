//! `Long.compress` and `Long.expand`.

use std::arch::x86_64::{_pdep_u64, _pext_u64};

/// Moves the bits that the mask selects to the low end or, if it `SPREADS`, the low bits to those places.
pub fn by_mask<const SPREADS: bool>(bits: u64, mask: u64) -> u64 {
    if is_x86_feature_detected!("bmi2") {
        // SAFETY: the processor has the instructions.
        return unsafe { if SPREADS { _pdep_u64(bits, mask) } else { _pext_u64(bits, mask) } };
    }
    let places = (0..u64::BITS).filter(|place| mask >> place & 1 != 0).zip(0..);
    places.map(|(place, low)| if SPREADS { (bits >> low & 1) << place } else { (bits >> place & 1) << low }).sum()
}
