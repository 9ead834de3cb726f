//! Arithmetic, conversions and comparisons.

use super::exceptions::division_by_zero;
use crate::machine::{Fp, Handler, Ip, SlotValue, handler, jump};
use crate::operands::*;
use davit_classfile::bytecode::BinaryOp;
use davit_classfile::{Kind, Type};
use std::cmp::Ordering;

pub trait Number: SlotValue + PartialOrd {
    fn from_immediate(bits: u32) -> Self;

    /// An operand that is a slot or, when `IMMEDIATE`, a small constant.
    #[inline(always)]
    fn operand<const IMMEDIATE: bool>(ip: Ip, fp: Fp, operand: usize) -> Self {
        if IMMEDIATE { Self::from_immediate(ip.get(operand)) } else { fp.get(ip.get(operand)) }
    }
}

macro_rules! numbers {
    ($($rust:ty)*) => {$(
        impl Number for $rust {
            #[inline(always)]
            fn from_immediate(bits: u32) -> Self {
                bits as i32 as _
            }
        }
    )*};
}
numbers!(i32 i64 u64 f32 f64);

macro_rules! binary {
    ($immediate:expr, $left:ty, $right:ty, |$a:ident, $b:ident| $result:expr $(, unless $fails:expr)?) => {{
        handler!(run[const IMMEDIATE: bool](ip, fp, thread) {
            let ($a, $b) = (fp.get::<$left>(ip.get(LEFT)), <$right>::operand::<IMMEDIATE>(ip, fp, RIGHT));
            $(if $fails {
                return jump!(division_by_zero, ip, fp, thread);
            })?
            fp.set(ip.get(RESULT), $result);
            ip.next(fp, thread)
        });
        if $immediate { run::<true> as Handler } else { run::<false> }
    }};
}

macro_rules! integer {
    ($rust:ty, $operation:expr, $immediate:expr) => {
        match $operation {
            BinaryOp::Add => binary!($immediate, $rust, $rust, |a, b| a.wrapping_add(b)),
            BinaryOp::Sub => binary!($immediate, $rust, $rust, |a, b| a.wrapping_sub(b)),
            BinaryOp::Mul => binary!($immediate, $rust, $rust, |a, b| a.wrapping_mul(b)),
            BinaryOp::Div => binary!($immediate, $rust, $rust, |a, b| a.wrapping_div(b), unless b == 0),
            BinaryOp::Rem => binary!($immediate, $rust, $rust, |a, b| a.wrapping_rem(b), unless b == 0),
            BinaryOp::Shl => binary!($immediate, $rust, i32, |a, b| a.wrapping_shl(b as u32)),
            BinaryOp::Shr => binary!($immediate, $rust, i32, |a, b| a.wrapping_shr(b as u32)),
            BinaryOp::Ushr => binary!($immediate, $rust, i32, |a, b| a.cast_unsigned().wrapping_shr(b as u32).cast_signed()),
            BinaryOp::And => binary!($immediate, $rust, $rust, |a, b| a & b),
            BinaryOp::Or => binary!($immediate, $rust, $rust, |a, b| a | b),
            BinaryOp::Xor => binary!($immediate, $rust, $rust, |a, b| a ^ b),
        }
    };
}

macro_rules! floating {
    ($rust:ty, $operation:expr) => {
        match $operation {
            BinaryOp::Add => binary!(false, $rust, $rust, |a, b| a + b),
            BinaryOp::Sub => binary!(false, $rust, $rust, |a, b| a - b),
            BinaryOp::Mul => binary!(false, $rust, $rust, |a, b| a * b),
            BinaryOp::Div => binary!(false, $rust, $rust, |a, b| a / b),
            _ => binary!(false, $rust, $rust, |a, b| a % b),
        }
    };
}

/// Only integer operations have an `immediate` form.
pub fn binary(kind: Kind, operation: BinaryOp, immediate: bool) -> Handler {
    match kind {
        Kind::Int => integer!(i32, operation, immediate),
        Kind::Long => integer!(i64, operation, immediate),
        Kind::Float => floating!(f32, operation),
        _ => floating!(f64, operation),
    }
}

#[inline(always)]
pub fn order<T: PartialOrd>(a: T, b: T, unordered: i32) -> i32 {
    a.partial_cmp(&b).map_or(unordered, |ordering: Ordering| ordering as i32)
}

pub fn compare(kind: Kind, unordered: i8) -> Handler {
    match (kind, unordered) {
        (Kind::Float, -1) => binary!(false, f32, f32, |a, b| order(a, b, -1)),
        (Kind::Float, _) => binary!(false, f32, f32, |a, b| order(a, b, 1)),
        (Kind::Double, -1) => binary!(false, f64, f64, |a, b| order(a, b, -1)),
        (Kind::Double, _) => binary!(false, f64, f64, |a, b| order(a, b, 1)),
        _ => binary!(false, i64, i64, |a, b| order(a, b, 0)),
    }
}

macro_rules! unary {
    (|$a:ident: $rust:ty| $result:expr) => {{
        handler!(run(ip, fp, thread) {
            let $a = fp.get::<$rust>(ip.get(LEFT));
            fp.set(ip.get(RESULT), $result);
            ip.next(fp, thread)
        });
        run as Handler
    }};
}

pub fn negate(kind: Kind) -> Handler {
    match kind {
        Kind::Int => unary!(|a: i32| a.wrapping_neg()),
        Kind::Long => unary!(|a: i64| a.wrapping_neg()),
        Kind::Float => unary!(|a: f32| -a),
        _ => unary!(|a: f64| -a),
    }
}

/// Rust's casts saturate and take NaN to 0, as Java's do.
pub fn convert(from: Kind, to: Type) -> Handler {
    macro_rules! from {
        ($rust:ty) => {
            match to {
                Type::Boolean => unary!(|a: $rust| a as i32 & 1),
                Type::Byte => unary!(|a: $rust| i32::from(a as i8)),
                Type::Char => unary!(|a: $rust| i32::from(a as u16)),
                Type::Short => unary!(|a: $rust| i32::from(a as i16)),
                Type::Int => unary!(|a: $rust| a as i32),
                Type::Long => unary!(|a: $rust| a as i64),
                Type::Float => unary!(|a: $rust| a as f32),
                _ => unary!(|a: $rust| a as f64),
            }
        };
    }
    match from {
        Kind::Int => from!(i32),
        Kind::Long => from!(i64),
        Kind::Float => from!(f32),
        _ => from!(f64),
    }
}

handler!(
    /// Stands for a call to `Math.sqrt`, which would end in a native method.
    square_root(ip, fp, thread) {
        fp.set(ip.home(), fp.get::<f64>(ip.home()).sqrt());
        ip.next(fp, thread)
    }
);
