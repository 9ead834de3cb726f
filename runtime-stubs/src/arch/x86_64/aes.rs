//! AES, on keys as the JDK's provider lays them out.

use std::arch::x86_64::*;

/// One block. `keys` are big-endian words, four for each round; for decryption the last round's come first.
pub fn block(keys: &[u32], block: [u8; 16], decrypts: bool) -> Option<[u8; 16]> {
    let is_possible = is_x86_feature_detected!("aes") && is_x86_feature_detected!("ssse3");
    // SAFETY: the processor has the instructions.
    if is_possible { unsafe { rounds(keys.as_chunks().0, block, decrypts) } } else { None }
}

#[target_feature(enable = "aes,ssse3")]
fn rounds(keys: &[[u32; 4]], block: [u8; 16], decrypts: bool) -> Option<[u8; 16]> {
    let swap = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
    let key = |&[a, b, c, d]: &[u32; 4]| _mm_shuffle_epi8(_mm_set_epi32(d as i32, c as i32, b as i32, a as i32), swap);
    // SAFETY: both types are sixteen plain bytes.
    let block = unsafe { std::mem::transmute::<[u8; 16], __m128i>(block) };
    let result = match (keys, decrypts) {
        ([last, first, middle @ ..], true) => {
            let start = _mm_xor_si128(block, key(first));
            _mm_aesdeclast_si128(
                middle.iter().fold(start, |state, round| _mm_aesdec_si128(state, key(round))),
                key(last),
            )
        }
        ([first, middle @ .., last], false) => {
            let start = _mm_xor_si128(block, key(first));
            _mm_aesenclast_si128(
                middle.iter().fold(start, |state, round| _mm_aesenc_si128(state, key(round))),
                key(last),
            )
        }
        _ => return None,
    };
    // SAFETY: as above.
    Some(unsafe { std::mem::transmute::<__m128i, [u8; 16]>(result) })
}
