//! Functions of numbers.

use super::typed::{Routine, pure};
use crate::arch::bits::by_mask;

/// Those that `Math` may compute otherwise than `StrictMath` does. They are the C library's, which chooses its code for
/// the processor once, so a result never changes while the process runs.
pub static MATH: &[Routine] = &[
    pure("sin(D)D", f64::sin),
    pure("cos(D)D", f64::cos),
    pure("tan(D)D", f64::tan),
    pure("exp(D)D", f64::exp),
    pure("log(D)D", f64::ln),
    pure("log10(D)D", f64::log10),
    pure("pow(DD)D", power),
];

/// Those of `StrictMath` whose natives are slowest. The crate has fdlibm's algorithm, which is what
/// they are specified by.
pub static STRICT_MATH: &[Routine] = &[
    pure("asin(D)D", libm::asin),
    pure("acos(D)D", libm::acos),
    pure("atan(D)D", libm::atan),
    pure("atan2(DD)D", angle),
];

pub static INTEGER: &[Routine] = &[
    pure("compress(II)I", |bits: i32, mask: i32| by_mask::<false>(bits as u64, (mask as u32).into()) as i32),
    pure("expand(II)I", |bits: i32, mask: i32| by_mask::<true>(bits as u64, (mask as u32).into()) as i32),
];

pub static LONG: &[Routine] = &[
    pure("compress(JJ)J", |bits: i64, mask: i64| by_mask::<false>(bits as u64, mask as u64) as i64),
    pure("expand(JJ)J", |bits: i64, mask: i64| by_mask::<true>(bits as u64, mask as u64) as i64),
];

fn angle(y: f64, x: f64) -> f64 {
    const STEEP: f64 = (1u64 << 62) as f64;
    // Just left of the vertical, the crate has a shortcut that differs from fdlibm in the last bit.
    let is_steep = x < 0.0 && y.is_finite() && y.abs() > -x * STEEP;
    if is_steep { libm::atan2(STEEP.copysign(y), -1.0) } else { libm::atan2(y, x) }
}

fn power(base: f64, exponent: f64) -> f64 {
    match exponent {
        // The compiler does this itself for a constant.
        2.0 => base * base,
        0.5 if base > 0.0 => base.sqrt(),
        // C's library gives NaN for a signalling one, and the optimiser does not know that.
        0.0 if std::hint::black_box(true) => 1.0,
        // C has these give 1.
        _ if base.abs() == 1.0 && !exponent.is_finite() => f64::NAN,
        _ => base.powf(exponent),
    }
}
