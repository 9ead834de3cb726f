//! Short strings and arrays, in one masked vector. Their lengths vary, so branches on those would be mispredicted.
//!
//! Each function gives `None`, having done nothing, for a longer input or on a processor without AVX-512. Those that have
//! VBMI2 too do not slow down for it.

use std::arch::x86_64::*;

const BYTES: usize = 64;
const CHARS: usize = BYTES / 2;

/// Defines such a function. Its body has a mask with a bit for each of `$length` elements.
macro_rules! masked {
    ($(#[$doc:meta])* fn $name:ident($($arg:ident: $ty:ty),*) -> $result:ty, $length:expr => $most:expr, |$mask:ident| $body:block) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $name($($arg: $ty),*) -> Option<$result> {
            #[target_feature(enable = "avx512bw,avx512vl,bmi1,bmi2")]
            fn at_once($($arg: $ty),*) -> $result {
                let $mask = _bzhi_u64(u64::MAX, $length as u32);
                // SAFETY: the mask keeps each access inside its slice.
                unsafe { $body }
            }
            // SAFETY: a processor with VBMI2 has the rest.
            ($length <= $most && is_x86_feature_detected!("avx512vbmi2")).then(|| unsafe { at_once($($arg),*) })
        }
    };
}

masked! {
    fn widen(bytes: &[u8], chars: &mut [u16]) -> (), bytes.len().min(chars.len()) => CHARS, |mask| {
        let wide = _mm512_cvtepu8_epi16(_mm256_maskz_loadu_epi8(mask as u32, bytes.as_ptr().cast()));
        _mm512_mask_storeu_epi16(chars.as_mut_ptr().cast(), mask as u32, wide);
    }
}

masked! {
    /// Copies the characters before the first that is above `greatest`, and gives how many those are.
    fn narrow(chars: &[u16], bytes: &mut [u8], greatest: u16) -> usize, chars.len().min(bytes.len()) => CHARS, |mask| {
        let wide = _mm512_maskz_loadu_epi16(mask as u32, chars.as_ptr().cast());
        let ends = u64::from(_mm512_cmpgt_epu16_mask(wide, _mm512_set1_epi16(greatest as i16))) | !mask;
        _mm256_mask_storeu_epi8(bytes.as_mut_ptr().cast(), (!ends & ends.wrapping_sub(1)) as u32, _mm512_cvtepi16_epi8(wide));
        ends.trailing_zeros() as usize
    }
}

masked! {
    /// How many bytes come before the first negative one.
    fn count_positives(bytes: &[u8]) -> usize, bytes.len() => BYTES, |mask| {
        (_mm512_movepi8_mask(_mm512_maskz_loadu_epi8(mask, bytes.as_ptr().cast())) | !mask).trailing_zeros() as usize
    }
}

masked! {
    fn first_difference(one: &[u8], other: &[u8]) -> Option<usize>, one.len().min(other.len()) => BYTES, |mask| {
        let (one, other) = (_mm512_maskz_loadu_epi8(mask, one.as_ptr().cast()), _mm512_maskz_loadu_epi8(mask, other.as_ptr().cast()));
        let differences = _mm512_cmpneq_epi8_mask(one, other);
        (differences != 0).then(|| differences.trailing_zeros() as usize)
    }
}
