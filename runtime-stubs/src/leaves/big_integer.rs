//! Multiplication for `BigInteger`, whose magnitudes are big-endian ints. The work is done on little-endian 64-bit
//! limbs, which takes a quarter of the multiplications.

use multiversion::multiversion;
use smallvec::SmallVec;

/// Enough for a product of 2,048-bit numbers and its reduction, without allocating.
type Scratch = SmallVec<[u64; 128]>;

/// `product` takes as many ints as the factors together, and is borrowed only once they have been read.
pub fn multiply<'p>(x: &[u32], y: &[u32], product: impl FnOnce() -> &'p mut [u32]) {
    let (x_length, y_length) = (x.len().div_ceil(2), y.len().div_ceil(2));
    let mut scratch = Scratch::new();
    scratch.resize(2 * (x_length + y_length), 0);
    let (factors, wide) = scratch.split_at_mut(x_length + y_length);
    multiply_into(x, y, factors, wide);
    store(wide, product());
}

/// `a * b / 2^(32 n)` modulo a modulus of an even number `n` of ints, given `-1 / modulus` modulo `2^64`.
pub fn montgomery_multiply<'r>([a, b, modulus]: [&[u32]; 3], inverse: u64, result: impl FnOnce() -> &'r mut [u32]) {
    let length = modulus.len().div_ceil(2);
    let mut scratch = Scratch::new();
    scratch.resize(4 * length, 0);
    let (factors, wide) = scratch.split_at_mut(2 * length);
    multiply_into(a, b, factors, wide);
    store(reduce(wide, load(modulus, &mut factors[..length]), inverse), result());
}

fn load<'l>(ints: &[u32], limbs: &'l mut [u64]) -> &'l [u64] {
    let (odd, pairs) = ints.as_rchunks::<2>();
    limbs
        .iter_mut()
        .zip(pairs.iter().rev())
        .for_each(|(limb, &[high, low])| *limb = u64::from(high) << 32 | u64::from(low));
    odd.iter().for_each(|&int| limbs[pairs.len()] = int.into());
    limbs
}

/// Drops the limbs that do not fit.
fn store(limbs: &[u64], ints: &mut [u32]) {
    let (odd, pairs) = ints.as_rchunks_mut::<2>();
    pairs.iter_mut().rev().zip(limbs).for_each(|(pair, &limb)| *pair = [(limb >> 32) as u32, limb as u32]);
    odd.iter_mut().for_each(|int| *int = limbs[pairs.len()] as u32);
}

/// Adds `row * factor` to the start of `sum`, and gives the carry.
#[inline(always)]
fn add_product(sum: &mut [u64], row: &[u64], factor: u64) -> u64 {
    const GROUP: usize = 4;
    let ((sums, sum), (groups, row)) = (sum[..row.len()].as_chunks_mut::<GROUP>(), row.as_chunks::<GROUP>());
    // Two chains of additions, each with one instruction for a limb, and only the second waits for the last group.
    let carry = sums.iter_mut().zip(groups).fold(0, |carry, (sums, limbs)| {
        let products = limbs.map(|limb| limb.carrying_mul(factor, 0));
        let mut add = |terms: [u64; GROUP]| {
            u64::from(sums.iter_mut().zip(terms).fold(false, |mut bit, (sum, term)| {
                (*sum, bit) = sum.carrying_add(term, bit);
                bit
            }))
        };
        let top = products[3].1 + add(products.map(|(low, _)| low));
        top + add([carry, products[0].1, products[1].1, products[2].1])
    });
    sum.iter_mut().zip(row).fold(carry, |carry, (sum, &limb)| {
        let wide = u128::from(limb) * u128::from(factor) + u128::from(*sum) + u128::from(carry);
        *sum = wide as u64;
        (wide >> 64) as u64
    })
}

/// `factors` is room for the limbs of both, and `product` is zero.
#[multiversion(targets("x86_64+bmi2"))]
fn multiply_into(x: &[u32], y: &[u32], factors: &mut [u64], product: &mut [u64]) {
    let (x_limbs, y_limbs) = factors.split_at_mut(x.len().div_ceil(2));
    if std::ptr::eq(x, y) {
        return square(load(x, x_limbs), product);
    }
    let (x, y) = (load(x, x_limbs), load(y, y_limbs));
    let (short, long) = if x.len() < y.len() { (x, y) } else { (y, x) };
    for (index, &factor) in short.iter().enumerate() {
        product[index + long.len()] = add_product(&mut product[index..], long, factor);
    }
}

/// Each product of two different limbs appears twice, so it is worked out once and doubled.
#[inline(always)]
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

/// Adds multiples of the modulus that clear the lower half, and gives the upper half, reduced.
#[multiversion(targets("x86_64+bmi2"))]
fn reduce<'p>(product: &'p mut [u64], modulus: &[u64], inverse: u64) -> &'p [u64] {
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
