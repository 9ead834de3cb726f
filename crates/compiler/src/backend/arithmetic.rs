//! Arithmetic and conversions.

use super::{Lowering, clif, clif_type};
use crate::ir::{Kind, Math, Op, Value};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, I8, I16, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData};
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;

impl Lowering<'_> {
    pub fn arithmetic(&mut self, value: Value) -> clif::Value {
        let node = &self.graph[value];
        let (from, to) = (clif_type(self.graph.kind(node.args[0])), clif_type(self.graph.kind(value)));
        if let (Op::Binary(operation @ (BinaryOp::Div | BinaryOp::Rem)), true) = (node.op, to.is_int()) {
            return self.divide(operation == BinaryOp::Rem, to, node.args[0], node.args[1]);
        }
        let args = self.args(&node.args);
        let factor = self.graph.as_bits(node.args[node.args.len() - 1]).filter(|&factor| to.is_int() && factor > 2);
        match node.op {
            // Hash functions make a chain of these, and a shift and a subtraction are done sooner.
            Op::Binary(BinaryOp::Mul) if factor.is_some_and(|factor| factor & factor.wrapping_add(1) == 0) => {
                let shifted =
                    self.cursor.ins().ishl_imm_u(args[0], factor.map_or(0, |factor| i64::from(factor.count_ones())));
                self.cursor.ins().isub(shifted, args[0])
            }
            Op::Binary(operation) => self.binary(operation, to.is_float(), args[0], args[1]),
            Op::Math(math) => self.math(math, to, &args),
            Op::Convert(ty) => self.convert(args[0], from, ty),
            Op::Compare(nan) => self.compare(nan, args[0], args[1]),
            op => unreachable!("{op:?} is not arithmetic"),
        }
    }

    pub fn binary(
        &mut self,
        operation: BinaryOp,
        is_float: bool,
        left: clif::Value,
        right: clif::Value,
    ) -> clif::Value {
        let builder = self.cursor.ins();
        match operation {
            BinaryOp::Add if is_float => builder.fadd(left, right),
            BinaryOp::Sub if is_float => builder.fsub(left, right),
            BinaryOp::Mul if is_float => builder.fmul(left, right),
            BinaryOp::Div => builder.fdiv(left, right),
            BinaryOp::Rem => unreachable!("a floating-point remainder is a leaf call"),
            BinaryOp::Add => builder.iadd(left, right),
            BinaryOp::Sub => builder.isub(left, right),
            BinaryOp::Mul => builder.imul(left, right),
            BinaryOp::Shl => builder.ishl(left, right),
            BinaryOp::Shr => builder.sshr(left, right),
            BinaryOp::Ushr => builder.ushr(left, right),
            BinaryOp::And => builder.band(left, right),
            BinaryOp::Or => builder.bor(left, right),
            BinaryOp::Xor => builder.bxor(left, right),
        }
    }

    pub fn math(&mut self, math: Math, ty: clif::Type, args: &[clif::Value]) -> clif::Value {
        let builder = self.cursor.ins();
        match math {
            Math::Negate if ty.lane_type().is_float() => builder.fneg(args[0]),
            Math::Abs if ty.lane_type().is_float() => builder.fabs(args[0]),
            Math::Min if ty.lane_type().is_float() => builder.fmin(args[0], args[1]),
            Math::Max if ty.lane_type().is_float() => builder.fmax(args[0], args[1]),
            Math::Negate => builder.ineg(args[0]),
            Math::Abs => builder.iabs(args[0]),
            Math::Min => builder.smin(args[0], args[1]),
            Math::Max => builder.smax(args[0], args[1]),
            Math::Sqrt => builder.sqrt(args[0]),
            Math::Floor => builder.floor(args[0]),
            Math::Ceil => builder.ceil(args[0]),
            Math::Rint => builder.nearest(args[0]),
            Math::Fma => builder.fma(args[0], args[1], args[2]),
            Math::MultiplyHigh => builder.smulhi(args[0], args[1]),
            Math::RotateLeft => builder.rotl(args[0], args[1]),
            Math::LeadingZeros => builder.clz(args[0]),
            Math::TrailingZeros => builder.ctz(args[0]),
            Math::BitCount => builder.popcnt(args[0]),
            Math::ReverseBytes => builder.bswap(args[0]),
            Math::Reinterpret => builder.bitcast(ty, MemFlagsData::new(), args[0]),
        }
    }

    fn convert(&mut self, value: clif::Value, from: clif::Type, ty: Type) -> clif::Value {
        let (to, builder) = (clif_type(Kind::of(ty).unwrap_or(Kind::Int)), self.cursor.ins());
        match ty {
            Type::Byte | Type::Short | Type::Char => {
                let narrow = builder.ireduce(if ty == Type::Byte { I8 } else { I16 }, value);
                if ty == Type::Char {
                    self.cursor.ins().uextend(I32, narrow)
                } else {
                    self.cursor.ins().sextend(I32, narrow)
                }
            }
            _ if from.is_float() && to.is_int() => builder.fcvt_to_sint_sat(to, value),
            _ if from.is_int() && to.is_float() => builder.fcvt_from_sint(to, value),
            _ if to == I64 => builder.sextend(to, value),
            _ if to == I32 => builder.ireduce(to, value),
            _ if to == F32 => builder.fdemote(to, value),
            _ => builder.fpromote(to, value),
        }
    }

    fn compare(&mut self, nan: i8, left: clif::Value, right: clif::Value) -> clif::Value {
        let mut exceeds = |one, other, or_nan| match nan {
            0 => self.cursor.ins().icmp(IntCC::SignedGreaterThan, one, other),
            _ if or_nan => self.cursor.ins().fcmp(FloatCC::UnorderedOrGreaterThan, one, other),
            _ => self.cursor.ins().fcmp(FloatCC::GreaterThan, one, other),
        };
        let (above, below) = (exceeds(left, right, nan > 0), exceeds(right, left, nan < 0));
        let order = self.cursor.ins().isub(above, below);
        self.cursor.ins().sextend(I32, order)
    }
}
