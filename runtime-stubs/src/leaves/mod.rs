//! The functions that compiled code calls without leaving Java: see `Leaf`.
//!
//! Each is unsafe in the same way: its addresses and counts describe memory that the caller has checked.

mod big_integer;
mod galois;
mod search;

use crate::arch::aes;
use davit_abi::layout::Shape;
use davit_abi::stub::Leaf;
use davit_abi::{ObjRef, barrier};
use davit_runtime::services::objects::copy;
use davit_runtime::{Class, ClassRef, MethodRef, Thread};
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::atomic::Ordering::Acquire;

pub fn address(leaf: Leaf) -> usize {
    let function = match leaf {
        Leaf::Select => select as *const (),
        Leaf::IsSubtype => is_subtype as _,
        Leaf::FloatRemainder => float_remainder as _,
        Leaf::DoubleRemainder => double_remainder as _,
        Leaf::NanoTime => time::<{ libc::CLOCK_MONOTONIC }, 1> as _,
        Leaf::CurrentTimeMillis => time::<{ libc::CLOCK_REALTIME }, 1_000_000> as _,
        Leaf::StrictMath => strict_math as _,
        Leaf::Move => libc::memmove as _,
        Leaf::ArrayCopy => array_copy as _,
        Leaf::Clone => clone as _,
        Leaf::Mismatch => mismatch as _,
        Leaf::FindByte => find_byte as _,
        Leaf::FindString => find_string as _,
        Leaf::HashString => hash_string as _,
        Leaf::CountPositives => count_positives as _,
        Leaf::Inflate => inflate as _,
        Leaf::Compress => compress as _,
        Leaf::Sha1 => sha1 as _,
        Leaf::Sha256 => sha256 as _,
        Leaf::Sha512 => sha512 as _,
        Leaf::AesBlock => aes_block as _,
        Leaf::GaloisHash => galois_hash as _,
        Leaf::Crc32 => crc32 as _,
        Leaf::Crc32c => crc32c as _,
        Leaf::Multiply => multiply as _,
        Leaf::MontgomeryMultiply => montgomery_multiply as _,
    };
    function as usize
}

extern "C" fn select(class: ClassRef, method: MethodRef) -> Option<MethodRef> {
    class.select(method)
}

extern "C" fn is_subtype(class: ClassRef, of: ClassRef) -> u32 {
    class.is_subtype_of(of).into()
}

extern "C" fn float_remainder(dividend: f32, divisor: f32) -> f32 {
    dividend % divisor
}

extern "C" fn double_remainder(dividend: f64, divisor: f64) -> f64 {
    dividend % divisor
}

/// The JDK's own functions give the same bits in every tier. They use neither of JNI's leading arguments.
extern "C" fn strict_math(method: MethodRef, first: f64, second: f64) -> f64 {
    type Function = extern "C" fn(usize, usize, f64, f64) -> f64;
    // SAFETY: the word is 0 or leads to the method's JNI function, which may ignore the second double.
    let function = unsafe { (method.native_function.load(Acquire) as *const Function).as_ref() };
    function.map_or(f64::NAN, |function| function(0, 0, first, second))
}

extern "C" fn time<const CLOCK: libc::clockid_t, const NANOSECONDS_EACH: i64>() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes to `time`.
    unsafe { libc::clock_gettime(CLOCK, &mut time) };
    (time.tv_sec * 1_000_000_000 + time.tv_nsec) / NANOSECONDS_EACH
}

extern "C" fn array_copy(source: Option<ObjRef>, from: i32, target: Option<ObjRef>, to: i32, count: i32) -> u32 {
    copy::try_copy(source, from, target, to, count).into()
}

extern "C" fn clone(original: ObjRef) -> Option<ObjRef> {
    let (class, size) = (Class::of(original), original.size());
    let is_plain =
        class.is_array() || (class.block.shape == Shape::Instance && !class.block.finalizable && class.is_cloneable());
    if !is_plain {
        return None;
    }
    let copy = Thread::current().try_allocate(class.address(), size)?;
    // SAFETY: the two have one size and layout, and a thread's buffer lies in eden.
    unsafe { barrier::clone(original, copy, size, true) };
    Some(copy)
}

unsafe extern "C" fn mismatch(one: *const u8, other: *const u8, size: usize) -> i64 {
    // SAFETY: see the module's comment.
    let (one, other) = unsafe { (from_raw_parts(one, size), from_raw_parts(other, size)) };
    first_difference(one, other).map_or(-1, |offset| offset as i64)
}

/// A word at a time, and the last word overlaps the one before.
#[inline]
fn first_difference(one: &[u8], other: &[u8]) -> Option<usize> {
    fn by_words<const N: usize>(one: &[u8], other: &[u8]) -> Option<usize> {
        let word = |bytes: &[u8], offset: usize| {
            let mut word = [0; 16];
            word[..N].copy_from_slice(&bytes[offset..offset + N]);
            u128::from_le_bytes(word)
        };
        let at = |offset| {
            let difference = word(one, offset) ^ word(other, offset);
            (difference != 0).then(|| offset + difference.trailing_zeros() as usize / 8)
        };
        (0..one.len() / N).find_map(|index| at(index * N)).or_else(|| at(one.len() - N))
    }
    match one.len() {
        16.. => by_words::<16>(one, other),
        8.. => by_words::<8>(one, other),
        4.. => by_words::<4>(one, other),
        _ => one.iter().zip(other).position(|(one, other)| one != other),
    }
}

unsafe extern "C" fn find_byte(bytes: *const u8, count: u32, byte: u32) -> i32 {
    // SAFETY: see the module's comment.
    let found = unsafe { libc::memchr(bytes.cast(), byte as i32, count as usize) };
    if found.is_null() { -1 } else { (found as usize - bytes as usize) as i32 }
}

unsafe extern "C" fn find_string(haystack: *const u8, count: u32, needle: *const u8, length: u32, wide: u32) -> i32 {
    let (count, length) = (count as usize, length as usize);
    // SAFETY: see the module's comment.
    let found = unsafe {
        match wide {
            0 => search::find(from_raw_parts(haystack, count), from_raw_parts(needle, length)),
            1 => search::find(from_raw_parts(haystack.cast::<u16>(), count), from_raw_parts(needle, length)),
            _ => search::find(
                from_raw_parts(haystack.cast::<u16>(), count),
                from_raw_parts(needle.cast::<u16>(), length),
            ),
        }
    };
    found.map_or(-1, |position| position as i32)
}

unsafe extern "C" fn hash_string(bytes: *const u8, size: u32, is_wide: u32) -> u32 {
    // SAFETY: see the module's comment.
    unsafe {
        match is_wide {
            0 => search::hash(from_raw_parts(bytes, size as usize)),
            _ => search::hash(from_raw_parts(bytes.cast::<u16>(), size as usize / 2)),
        }
    }
}

unsafe extern "C" fn count_positives(bytes: *const u8, count: u32) -> u32 {
    // SAFETY: see the module's comment.
    let bytes = unsafe { from_raw_parts(bytes, count as usize) };
    let whole: usize = bytes.chunks(64).take_while(|chunk| chunk.is_ascii()).map(<[u8]>::len).sum();
    (whole + bytes[whole..].iter().take_while(|byte| byte.is_ascii()).count()) as u32
}

unsafe extern "C" fn inflate(target: *mut u16, source: *const u8, count: u32) {
    for index in 0..count as usize {
        // SAFETY: see the module's comment.
        unsafe { *target.add(index) = (*source.add(index)).into() };
    }
}

unsafe extern "C" fn compress(target: *mut u8, source: *const u16, count: u32) -> u32 {
    // SAFETY: see the module's comment.
    let chars = unsafe { from_raw_parts(source, count as usize) };
    if chars.iter().fold(0, |bits, unit| bits | unit) > 0xff {
        return 0;
    }
    for index in 0..count as usize {
        // SAFETY: see the module's comment.
        unsafe { *target.add(index) = *source.add(index) as u8 };
    }
    1
}

extern "C" fn sha1(state: &mut [u32; 5], block: &[[u8; 64]; 1]) {
    sha1::block_api::compress(state, block);
}

extern "C" fn sha256(state: &mut [u32; 8], block: &[[u8; 64]; 1]) {
    sha2::block_api::compress256(state, block);
}

extern "C" fn sha512(state: &mut [u64; 8], block: &[[u8; 128]; 1]) {
    sha2::block_api::compress512(state, block);
}

unsafe extern "C" fn aes_block(
    keys: *const u32,
    count: u32,
    input: *const [u8; 16],
    output: *mut [u8; 16],
    decrypts: u32,
) -> u32 {
    // SAFETY: see the module's comment. The blocks may overlap, so the input is read first.
    unsafe {
        let result = aes::block(from_raw_parts(keys, count as usize), input.read(), decrypts != 0);
        result.map(|block| output.write(block)).is_some().into()
    }
}

unsafe extern "C" fn galois_hash(state: *mut [u64; 2], key: *const [u64; 2], data: *const [u8; 16], count: u32) {
    // SAFETY: see the module's comment.
    unsafe { *state = galois::hash(*state, *key, from_raw_parts(data, count as usize)) }
}

unsafe extern "C" fn crc32(checksum: u32, bytes: *const u8, count: u32) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(checksum);
    // SAFETY: see the module's comment.
    hasher.update(unsafe { from_raw_parts(bytes, count as usize) });
    hasher.finalize()
}

/// The JDK keeps this one inverted between updates.
unsafe extern "C" fn crc32c(checksum: u32, bytes: *const u8, count: u32) -> u32 {
    // SAFETY: see the module's comment.
    !crc32c::crc32c_append(!checksum, unsafe { from_raw_parts(bytes, count as usize) })
}

unsafe extern "C" fn multiply(x: *const u32, x_count: u32, y: *const u32, y_count: u32, product: *mut u32) {
    // SAFETY: see the module's comment. The factors have been read before the product is borrowed.
    unsafe {
        let (x, y) = (from_raw_parts(x, x_count as usize), from_raw_parts(y, y_count as usize));
        big_integer::multiply(x, y, || from_raw_parts_mut(product, (x_count + y_count) as usize));
    }
}

unsafe extern "C" fn montgomery_multiply(
    a: *const u32,
    b: *const u32,
    modulus: *const u32,
    result: *mut u32,
    count: u32,
    inverse: u64,
) {
    // SAFETY: as in `multiply`.
    unsafe {
        let operands = [a, b, modulus].map(|ints| from_raw_parts(ints, count as usize));
        big_integer::montgomery_multiply(operands, inverse, || from_raw_parts_mut(result, count as usize));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_a_difference_anywhere() {
        for length in 0..70 {
            let one = vec![7; length];
            assert_eq!(super::first_difference(&one, &one), None);
            for offset in 0..length {
                let mut other = one.clone();
                other[offset..].fill(0x87);
                assert_eq!(super::first_difference(&one, &other), Some(offset));
            }
        }
    }
}
