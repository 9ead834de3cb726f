//! The functions that compiled code calls without leaving Java: see `Leaf`.
//!
//! Each is unsafe in the same way: its addresses and counts describe memory that the caller has checked.

mod big_integer;
mod search;

use crate::arch::short;
use crate::text;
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
    double_remainder(dividend.into(), divisor.into()) as f32
}

extern "C" fn double_remainder(dividend: f64, divisor: f64) -> f64 {
    #[multiversion::multiversion(targets("x86_64+fma+sse4.1"))]
    fn by_quotient(dividend: f64, divisor: f64) -> f64 {
        // The quotient is right or one too large, and either way what is left is exact.
        let rest = (-(dividend / divisor).trunc()).mul_add(divisor, dividend);
        if rest < 0.0 { rest + divisor } else { rest }
    }
    let (size, unit) = (dividend.abs(), divisor.abs());
    if size < unit * (1u64 << 52) as f64 && unit.is_normal() {
        by_quotient(size, unit).copysign(dividend)
    } else {
        dividend % divisor
    }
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
    // SAFETY: the two have one size and layout.
    unsafe { barrier::clone(original, copy, size) };
    Some(copy)
}

unsafe extern "C" fn mismatch(one: *const u8, other: *const u8, size: usize) -> i64 {
    // SAFETY: see the module's comment.
    let (one, other) = unsafe { (from_raw_parts(one, size), from_raw_parts(other, size)) };
    short::first_difference(one, other)
        .unwrap_or_else(|| text::first_difference(one, other))
        .map_or(-1, |offset| offset as i64)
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
            0 => text::hash(0, from_raw_parts(bytes, size as usize)),
            _ => text::hash(0, from_raw_parts(bytes.cast::<u16>(), size as usize / 2)),
        }
    }
}

unsafe extern "C" fn count_positives(bytes: *const u8, count: u32) -> u32 {
    // SAFETY: see the module's comment.
    let bytes = unsafe { from_raw_parts(bytes, count as usize) };
    short::count_positives(bytes).unwrap_or_else(|| text::leading(bytes, 0x7f)) as u32
}

unsafe extern "C" fn inflate(target: *mut u16, source: *const u8, count: u32) {
    // SAFETY: see the module's comment. The JDK inflates into another array.
    let (bytes, chars) =
        unsafe { (from_raw_parts(source, count as usize), from_raw_parts_mut(target, count as usize)) };
    short::widen(bytes, chars).unwrap_or_else(|| text::widen(bytes, chars));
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
    fn remainders_are_exact() {
        let edges = [
            0.0,
            0.1,
            1.0,
            3.0,
            7.1,
            1e15,
            4.5e15,
            1e300,
            f64::MAX,
            f64::MIN_POSITIVE,
            5e-324,
            f64::INFINITY,
            f64::NAN,
        ];
        let near = |edge: f64| {
            [edge, -edge, edge.next_up(), edge.next_down(), edge * 3.0, (edge * 7.0).next_down(), edge / 9.0]
        };
        let values: Vec<_> = edges.into_iter().flat_map(near).collect();
        for (&dividend, &divisor) in values.iter().flat_map(|one| values.iter().map(move |other| (one, other))) {
            let (actual, expected) = (super::double_remainder(dividend, divisor), dividend % divisor);
            assert!(
                actual.to_bits() == expected.to_bits() || (actual.is_nan() && expected.is_nan()),
                "{dividend} % {divisor}"
            );
        }
    }
}
