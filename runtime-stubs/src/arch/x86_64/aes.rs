//! AES and its modes, on round keys as the JDK's provider lays them out.
//!
//! A library would expand the key again in each call, which costs as much as a short record does.

use bytemuck::must_cast;
use inout::InOutBuf;
use std::arch::x86_64::*;
use std::array::from_fn;

pub type Block = [u8; 16];
pub type Blocks<'a> = InOutBuf<'a, 'a, Block>;

/// What is done to a run of blocks, with the state that goes on to the next run.
pub enum Mode<'a> {
    Encrypt,
    Decrypt,
    EncryptChained(&'a mut Block),
    DecryptChained(&'a mut Block),
    Count(&'a mut Block),
}

/// `keys` are big-endian words, four for each round; for decryption the last round's come first.
/// `None`, with nothing written, if they are no such keys or the processor lacks the instructions.
pub fn run(keys: &[u32], mode: Mode, blocks: Blocks) -> Option<()> {
    let keys = Some(keys.as_chunks().0).filter(|keys| (2..=MOST_KEYS).contains(&keys.len()))?;
    let is_wide = blocks.len() >= WIDE_BATCH && is_x86_feature_detected!("vaes");
    // SAFETY: the processor has the instructions of the version that is called.
    unsafe {
        if !is_x86_feature_detected!("aes") || !is_x86_feature_detected!("ssse3") {
            return None;
        } else if is_wide && is_x86_feature_detected!("avx512bw") {
            run_512(keys, mode, blocks);
        } else if is_wide && is_x86_feature_detected!("avx2") {
            run_256(keys, mode, blocks);
        } else {
            run_128(keys, mode, blocks);
        }
    }
    Some(())
}

const MOST_KEYS: usize = 15;
const WIDE_BATCH: usize = 16;

/// A closure that takes `$count` vectors of blocks through the rounds side by side, which hides the latency of each.
macro_rules! cipher {
    ($keys:expr, $count:literal, $spread:expr, $xor:ident, $round:ident, $last_round:ident) => {
        |blocks| {
            let [first, middle @ .., last] = $keys else { return blocks };
            let mut vectors: [_; $count] = must_cast(blocks);
            vectors.iter_mut().for_each(|vector| *vector = $xor(*vector, $spread(*first)));
            for &key in middle {
                vectors.iter_mut().for_each(|vector| *vector = $round(*vector, $spread(key)));
            }
            vectors.iter_mut().for_each(|vector| *vector = $last_round(*vector, $spread(*last)));
            must_cast(vectors)
        }
    };
}

macro_rules! version {
    ($name:ident, $features:literal, $batch:expr, $count:literal, $spread:expr, $xor:ident,
     $encrypt:ident, $encrypt_last:ident, $decrypt:ident, $decrypt_last:ident) => {
        #[target_feature(enable = $features)]
        fn $name(words: &[[u32; 4]], mode: Mode, blocks: Blocks) {
            let mut keys = [_mm_setzero_si128(); MOST_KEYS];
            let swap = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
            keys.iter_mut().zip(words).for_each(|(key, &words)| *key = _mm_shuffle_epi8(must_cast(words), swap));
            let (keys, same) = (&mut keys[..words.len()], std::convert::identity::<__m128i>);
            if matches!(mode, Mode::Decrypt | Mode::DecryptChained(_)) {
                keys.rotate_left(1);
                let many = cipher!(&*keys, $count, $spread, $xor, $decrypt, $decrypt_last);
                let one = cipher!(&*keys, 1, same, _mm_xor_si128, _mm_aesdec_si128, _mm_aesdeclast_si128);
                in_batches::<$batch>(mode, blocks, many, one);
            } else {
                let many = cipher!(&*keys, $count, $spread, $xor, $encrypt, $encrypt_last);
                let one = cipher!(&*keys, 1, same, _mm_xor_si128, _mm_aesenc_si128, _mm_aesenclast_si128);
                in_batches::<$batch>(mode, blocks, many, one);
            }
        }
    };
}

version! {
    run_128, "aes,ssse3", 8, 8, std::convert::identity::<__m128i>, _mm_xor_si128,
    _mm_aesenc_si128, _mm_aesenclast_si128, _mm_aesdec_si128, _mm_aesdeclast_si128
}
version! {
    run_256, "aes,vaes,avx2", WIDE_BATCH, 8, _mm256_broadcastsi128_si256, _mm256_xor_si256,
    _mm256_aesenc_epi128, _mm256_aesenclast_epi128, _mm256_aesdec_epi128, _mm256_aesdeclast_epi128
}
version! {
    run_512, "aes,vaes,avx512bw", WIDE_BATCH, 4, _mm512_broadcast_i32x4, _mm512_xor_si512,
    _mm512_aesenc_epi128, _mm512_aesenclast_epi128, _mm512_aesdec_epi128, _mm512_aesdeclast_epi128
}

#[inline(always)]
fn in_batches<const N: usize>(
    mut mode: Mode,
    blocks: Blocks,
    many: impl Fn([Block; N]) -> [Block; N],
    one: impl Fn([Block; 1]) -> [Block; 1],
) {
    let batched = match &mode {
        Mode::EncryptChained(_) => 0,
        // A batch adds to the counter's low half alone.
        Mode::Count(counter) => blocks.len().min(!(u128::from_be_bytes(**counter) as u64) as usize) / N * N,
        _ => blocks.len() / N * N,
    };
    let (batches, rest) = blocks.split_at(batched);
    apply(&mut mode, batches, many);
    apply(&mut mode, rest, one);
}

/// `blocks` are whole batches, and only of one block where each is chained to the output before.
#[inline(always)]
fn apply<const N: usize>(mode: &mut Mode, blocks: Blocks, cipher: impl Fn([Block; N]) -> [Block; N]) {
    let xor = |a: [Block; N], b: [Block; N]| from_fn(|i| from_fn(|byte| a[i][byte] ^ b[i][byte]));
    match mode {
        Mode::Encrypt | Mode::Decrypt => map_batches(blocks, cipher),
        Mode::EncryptChained(state) => {
            let mut previous = [**state; N];
            map_batches(blocks, |input| {
                previous = cipher(xor(input, previous));
                previous
            });
            **state = previous[N - 1];
        }
        Mode::DecryptChained(state) => map_batches(blocks, |input| {
            let previous = std::mem::replace(*state, input[N - 1]);
            xor(cipher(input), from_fn(|i| if i == 0 { previous } else { input[i - 1] }))
        }),
        Mode::Count(state) => {
            let mut next = u128::from_be_bytes(**state);
            map_batches(blocks, |input| {
                let (high, low) = ((next >> 64) as u64, next as u64);
                next = next.wrapping_add(N as u128);
                xor(input, cipher(from_fn(|i| must_cast([high.to_be(), (low + i as u64).to_be()]))))
            });
            **state = next.to_be_bytes();
        }
    }
}

#[inline(always)]
fn map_batches<const N: usize>(mut blocks: Blocks, mut map: impl FnMut([Block; N]) -> [Block; N]) {
    while let Some(&input) = blocks.get_in().first_chunk() {
        let (mut batch, rest) = blocks.split_at(N);
        batch.get_out().copy_from_slice(&map(input));
        blocks = rest;
    }
}
