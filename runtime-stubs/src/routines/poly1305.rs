//! Poly1305's blocks. The provider keeps the sum between calls, which no library lets its caller do.

use super::objects::{Array, Object};
use super::typed::{Routine, writing};

pub static POLY1305: &[Routine] = &[writing("processMultipleBlocks([BII[J[J)V", absorb)];

/// The provider's numbers are five signed limbs, this many bits apart, the lowest first.
const LIMB: usize = 26;
const LIMB_MASK: i64 = (1 << LIMB) - 1;
/// The bits that a key may have.
const CLAMP: u128 = 0x0fff_fffc_0fff_fffc_0fff_fffc_0fff_ffff;

/// The low 128 bits and the rest of a number that is the same modulo 2^130 - 5.
fn join(mut limbs: [i64; 5]) -> Option<(u128, u64)> {
    const HEADROOM: usize = 20;
    for (index, limb) in limbs.iter_mut().enumerate() {
        // A multiple of the modulus makes each limb positive.
        *limb = limb
            .checked_add((LIMB_MASK - if index == 0 { 4 } else { 0 }) << HEADROOM)
            .filter(|sum| (0..1 << 50).contains(sum))?;
    }
    for index in [0, 1, 2, 3, 4, 0, 1, 2, 3] {
        let carry = limbs[index] >> LIMB;
        limbs[index] &= LIMB_MASK;
        limbs[(index + 1) % 5] += if index == 4 { 5 * carry } else { carry };
    }
    let low = limbs.iter().enumerate().fold(0, |low, (index, &limb)| low | (limb as u128) << (LIMB * index));
    Some((low, (limbs[4] >> (128 - 4 * LIMB)) as u64))
}

fn absorb(_: Object, bytes: Array<u8>, start: i32, count: i32, sum: Array<i64>, key: Array<i64>) -> Option<()> {
    let limbs = key.span(0, 5)?.read().iter().enumerate();
    let key = limbs.fold(0u128, |key, (index, &limb)| key.wrapping_add((limb as u128) << (LIMB * index)));
    let (blocks, halves) =
        (bytes.span(start, count)?.read().as_chunks().0, |wide: u128| (wide as u64, (wide >> 64) as u64));
    let ((r0, r1), times) =
        (halves(Some(key).filter(|key| key & !CLAMP == 0)?), |a: u64, b: u64| u128::from(a) * u128::from(b));
    // 2^130 is 5, and the low two bits of `r1` are clear, so this stands for `r1` times 2^128.
    let folded = r1 + (r1 >> 2);
    sum.update(|limbs: &mut [i64; 5]| {
        let (mut low, mut top) = join(*limbs)?;
        for &block in blocks {
            let (sum, carry) = low.overflowing_add(u128::from_le_bytes(block));
            let ((h0, h1), h2) = (halves(sum), top + u64::from(carry) + 1);
            let (first, carry) = halves(times(h0, r0) + times(h1, folded));
            let (second, carry) = halves(times(h0, r1) + times(h1, r0) + u128::from(h2 * folded) + u128::from(carry));
            let third = h2 * r0 + carry;
            let (sum, carry) = (u128::from(second) << 64 | u128::from(first)).overflowing_add(times(third >> 2, 5));
            (low, top) = (sum, (third & 3) + u64::from(carry));
        }
        *limbs = std::array::from_fn(|index| (low >> (LIMB * index)) as i64 & LIMB_MASK);
        limbs[4] += (top << (128 - 4 * LIMB)) as i64;
        Some(())
    })
}
