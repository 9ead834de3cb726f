//! Multiplication for `BigInteger`, whose magnitudes are big-endian ints. The work is done on little-endian 64-bit
//! limbs, which takes a quarter of the multiplications.

use smallvec::{SmallVec, smallvec};

pub type Limbs = SmallVec<[u64; 128]>;

pub fn limbs(ints: &[u32]) -> Limbs {
    let (odd, pairs) = ints.as_rchunks::<2>();
    let whole = pairs.iter().rev().map(|&[high, low]| u64::from(high) << 32 | u64::from(low));
    whole.chain(odd.iter().map(|&int| int.into())).collect()
}

/// Drops the limbs that do not fit.
pub fn store(limbs: &[u64], ints: &mut [u32]) {
    let (odd, pairs) = ints.as_rchunks_mut::<2>();
    pairs.iter_mut().rev().zip(limbs).for_each(|(pair, &limb)| *pair = [(limb >> 32) as u32, limb as u32]);
    odd.iter_mut().for_each(|int| *int = limbs[pairs.len()] as u32);
}

/// Adds `row * factor` to the start of `sum`, and gives the carry.
#[inline]
fn add_product(sum: &mut [u64], row: &[u64], factor: u64) -> u64 {
    sum.iter_mut().zip(row).fold(0, |carry, (sum, &limb)| {
        let wide = u128::from(limb) * u128::from(factor) + u128::from(*sum) + u128::from(carry);
        *sum = wide as u64;
        (wide >> 64) as u64
    })
}

pub fn multiply(x: &[u64], y: &[u64]) -> Limbs {
    let mut product: Limbs = smallvec![0; x.len() + y.len()];
    if x == y {
        square(x, &mut product);
    } else {
        for (index, &factor) in x.iter().enumerate() {
            product[index + y.len()] = add_product(&mut product[index..], y, factor);
        }
    }
    product
}

/// Each product of two different limbs appears twice, so it is worked out once and doubled.
fn square(x: &[u64], product: &mut [u64]) {
    for (index, &factor) in x.iter().enumerate() {
        product[index + x.len()] = add_product(&mut product[2 * index + 1..], &x[index + 1..], factor);
    }
    let (mut shifted_out, mut carry) = (0, false);
    for (pair, &limb) in product.as_chunks_mut::<2>().0.iter_mut().zip(x) {
        let wide = u128::from(pair[1]) << 64 | u128::from(pair[0]);
        let sum;
        (sum, carry) = (wide << 1 | shifted_out).carrying_add(u128::from(limb) * u128::from(limb), carry);
        (*pair, shifted_out) = ([sum as u64, (sum >> 64) as u64], wide >> 127);
    }
}

/// Montgomery's reduction: `product / 2^(64 n)` modulo a modulus of `n` limbs, given `-1 / modulus` modulo `2^64`.
pub fn reduce<'p>(product: &'p mut [u64], modulus: &[u64], inverse: u64) -> &'p [u64] {
    let mut overflow = false;
    for index in 0..modulus.len() {
        let factor = product[index].wrapping_mul(inverse);
        let carry = add_product(&mut product[index..], modulus, factor);
        let top = &mut product[index + modulus.len()];
        (*top, overflow) = top.carrying_add(carry, overflow);
    }
    let result = &mut product[modulus.len()..];
    while overflow || result.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        result.iter_mut().zip(modulus).for_each(|(limb, &taken)| (*limb, borrow) = limb.borrowing_sub(taken, borrow));
        overflow &= !borrow;
    }
    result
}
