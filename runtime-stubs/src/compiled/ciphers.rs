//! AES and GCM's hash, on keys and states as the JDK's provider lays them out.

use ghash::GHash;
use ghash::universal_hash::{KeyInit, UniversalHash};
use std::arch::x86_64::*;

/// One block. `keys` are big-endian words, four for each round; for decryption the last round's come first.
pub fn aes(keys: &[u32], block: [u8; 16], decrypts: bool) -> Option<[u8; 16]> {
    let is_possible = is_x86_feature_detected!("aes") && is_x86_feature_detected!("ssse3");
    // SAFETY: the processor has the instructions.
    is_possible.then(|| unsafe { rounds(keys.as_chunks().0, block, decrypts) })?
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

/// The state after these blocks. It and the key have their high half first.
pub fn galois_hash(state: [u64; 2], key: [u64; 2], blocks: &[[u8; 16]]) -> [u64; 2] {
    let join = |[high, low]: [u64; 2]| u128::from(high) << 64 | u128::from(low);
    let Some((first, rest)) = blocks.split_first() else { return state };
    let mut hash = GHash::new(&join(key).to_be_bytes().into());
    // The hash starts from zero, and adds each block to its state.
    hash.update_padded(&(u128::from_be_bytes(*first) ^ join(state)).to_be_bytes());
    hash.update_padded(rest.as_flattened());
    let result = u128::from_be_bytes(hash.finalize().into());
    [(result >> 64) as u64, result as u64]
}
