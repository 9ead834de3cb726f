//! Operations on vectors. Each result has the type that its instruction gives it, and is cast where it is used.

use super::{Lowering, clif};
use crate::ir::{IntegerOp, Lane, Test, Value, VectorOp};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16, I16X8, I32, I32X4, I64X2};
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData};
use smallvec::SmallVec;

fn vector_type(lane: Lane) -> clif::Type {
    [I8X16, I16X8, I32X4, I64X2, F32X4, F64X2][lane as usize]
}

impl Lowering<'_> {
    /// Leaves a scalar as it is.
    pub fn as_vector(&mut self, value: clif::Value, ty: clif::Type) -> clif::Value {
        let present = self.cursor.func.dfg.value_type(value);
        if present == ty || !present.is_vector() {
            return value;
        }
        self.cursor.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    fn bytes_of(&self, halves: &[Value]) -> Vec<u8> {
        halves.iter().flat_map(|&half| self.graph.as_bits(half).expect("it is constant").to_le_bytes()).collect()
    }

    fn vector_constant(&mut self, ty: clif::Type, bytes: Vec<u8>) -> clif::Value {
        let constant = self.cursor.func.dfg.constants.insert(bytes.into());
        self.cursor.ins().vconst(ty, constant)
    }

    fn as_lane(&mut self, scalar: clif::Value, ty: clif::Type) -> clif::Value {
        if ty.lane_bits() < 32 { self.cursor.ins().ireduce(ty.lane_type(), scalar) } else { scalar }
    }

    pub fn vector(&mut self, operation: VectorOp, lane: Lane, operands: &[Value]) -> clif::Value {
        let ty = vector_type(lane);
        let args: SmallVec<[_; 4]> = self.args(operands).into_iter().map(|arg| self.as_vector(arg, ty)).collect();
        match operation {
            VectorOp::Splat => match self.graph.as_bits(operands[0]) {
                Some(bits) => self.vector_constant(ty, bits.to_le_bytes()[..lane.size()].repeat(lane.per_vector())),
                None => {
                    let scalar = self.as_lane(args[0], ty);
                    self.cursor.ins().splat(ty, scalar)
                }
            },
            VectorOp::Constant => self.vector_constant(ty, self.bytes_of(operands)),
            VectorOp::Binary(operation) => self.binary(operation, lane.is_float(), args[0], args[1]),
            VectorOp::Math(math) => self.math(math, ty, &args),
            VectorOp::Integer(operation) => self.integer_lanes(operation, args[0], args[1]),
            VectorOp::Compare(test) => self.compare_lanes(test, args[0], args[1]),
            VectorOp::Blend => self.cursor.ins().blendv(args[0], args[1], args[2]),
            VectorOp::Swizzle => self.cursor.ins().x86_pshufb(args[0], args[1]),
            VectorOp::Shuffle => {
                let indexes = self.bytes_of(&operands[2..]);
                let indexes = self.cursor.func.dfg.immediates.push(indexes.into());
                self.cursor.ins().shuffle(args[0], args[1], indexes)
            }
            VectorOp::Widen { is_high: false, is_signed: false } => self.cursor.ins().uwiden_low(args[0]),
            VectorOp::Widen { is_high: false, is_signed: true } => self.cursor.ins().swiden_low(args[0]),
            VectorOp::Widen { is_high: true, is_signed: false } => self.cursor.ins().uwiden_high(args[0]),
            VectorOp::Widen { is_high: true, is_signed: true } => self.cursor.ins().swiden_high(args[0]),
            VectorOp::NarrowMasks => self.cursor.ins().snarrow(args[0], args[1]),
            VectorOp::Convert(to) => self.convert_lanes(args[0], lane, to),
            VectorOp::Extract(index) => {
                let scalar = self.cursor.ins().extractlane(args[0], index);
                if lane.size() < 4 { self.cursor.ins().sextend(I32, scalar) } else { scalar }
            }
            VectorOp::Insert(index) => {
                let scalar = self.as_lane(args[1], ty);
                self.cursor.ins().insertlane(args[0], scalar, index)
            }
            VectorOp::HighBits => self.cursor.ins().vhigh_bits(I32, args[0]),
        }
    }

    fn integer_lanes(&mut self, operation: IntegerOp, left: clif::Value, right: clif::Value) -> clif::Value {
        let builder = self.cursor.ins();
        match operation {
            IntegerOp::UnsignedMin => builder.umin(left, right),
            IntegerOp::UnsignedMax => builder.umax(left, right),
            IntegerOp::Saturating { subtracts: false, is_signed: false } => builder.uadd_sat(left, right),
            IntegerOp::Saturating { subtracts: false, is_signed: true } => builder.sadd_sat(left, right),
            IntegerOp::Saturating { subtracts: true, is_signed: false } => builder.usub_sat(left, right),
            IntegerOp::Saturating { subtracts: true, is_signed: true } => builder.ssub_sat(left, right),
        }
    }

    pub fn compare_lanes(&mut self, test: Test, left: clif::Value, right: clif::Value) -> clif::Value {
        let builder = self.cursor.ins();
        match test {
            Test::Equal => builder.icmp(IntCC::Equal, left, right),
            Test::Less => builder.icmp(IntCC::SignedLessThan, left, right),
            Test::Below => builder.icmp(IntCC::UnsignedLessThan, left, right),
            Test::FloatEqual => builder.fcmp(FloatCC::Equal, left, right),
            Test::FloatLess => builder.fcmp(FloatCC::LessThan, left, right),
            Test::FloatAtMost => builder.fcmp(FloatCC::LessThanOrEqual, left, right),
            Test::Instance(..) | Test::Foreseen => unreachable!("a lane holds no object"),
        }
    }

    fn convert_lanes(&mut self, vector: clif::Value, from: Lane, to: Lane) -> clif::Value {
        match (from, to) {
            (Lane::Int, Lane::Float) => self.cursor.ins().fcvt_from_sint(F32X4, vector),
            (Lane::Int, Lane::Double) => {
                let longs = self.cursor.ins().swiden_low(vector);
                self.cursor.ins().fcvt_from_sint(F64X2, longs)
            }
            (Lane::Float, Lane::Int) => self.cursor.ins().fcvt_to_sint_sat(I32X4, vector),
            (Lane::Float, Lane::Double) => self.cursor.ins().fvpromote_low(vector),
            (Lane::Double, Lane::Int) => {
                // Cranelift knows this pair as one conversion.
                let (longs, zero) =
                    (self.cursor.ins().fcvt_to_sint_sat(I64X2, vector), self.vector_constant(I64X2, vec![0; 16]));
                self.cursor.ins().snarrow(longs, zero)
            }
            (Lane::Double, Lane::Float) => self.cursor.ins().fvdemote(vector),
            _ => unreachable!("no instruction converts {from:?} to {to:?}"),
        }
    }
}
