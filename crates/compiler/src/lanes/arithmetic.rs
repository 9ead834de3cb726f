//! Operations on corresponding lanes, masks, and reductions.

use super::{Builder, Lanes, Shape};
use crate::ir::{IntegerOp, Kind, Lane, Math, Op, Test, VECTOR_SIZE, Value, VectorOp};
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;
use smallvec::SmallVec;

/// It means for a lane what it means for a Java number of that size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Binary(BinaryOp),
    Math(Math),
    Integer(IntegerOp),
}

impl Operation {
    /// The bits that leave the other operand as it is, for an operation whose order matters to no integer.
    pub fn identity(self, lane: Lane) -> Option<i64> {
        let real =
            |value: f64| if lane == Lane::Float { (value as f32).to_bits().into() } else { value.to_bits() as i64 };
        Some(match (self, lane.is_float()) {
            (Operation::Binary(BinaryOp::Add), true) => real(-0.0),
            (Operation::Binary(BinaryOp::Mul), true) => real(1.0),
            (Operation::Math(Math::Min), true) => real(f64::INFINITY),
            (Operation::Math(Math::Max), true) => real(f64::NEG_INFINITY),
            (Operation::Binary(BinaryOp::Add | BinaryOp::Or | BinaryOp::Xor), false) => 0,
            (Operation::Binary(BinaryOp::Mul), false) => 1,
            (Operation::Binary(BinaryOp::And), false) => -1,
            (Operation::Math(Math::Min), false) => lane.extremes().1,
            (Operation::Math(Math::Max), false) => lane.extremes().0,
            _ => return None,
        })
    }
}

impl Builder<'_> {
    /// Divisors are not zero, and a shift's distances are less than a lane's width.
    pub fn apply(&mut self, operation: Operation, operands: &[&Lanes]) -> Lanes {
        let (first, lane) = (operands[0], operands[0].shape.lane);
        match operation {
            Operation::Binary(BinaryOp::Mul) if lane == Lane::Byte => {
                let [left, right] = [0, 1].map(|index| self.resize(operands[index], Lane::Short, false));
                let product = self.apply(operation, &[&left, &right]);
                self.resize(&product, lane, false)
            }
            Operation::Binary(shift) if shift.is_shift() => match self.filling(operands[1]) {
                Some(distance) => self.shift_by(shift, first, distance),
                None => self.apply_by_lane(Op::Binary(shift), operands),
            },
            Operation::Binary(BinaryOp::Div) if !lane.is_float() => {
                self.apply_by_lane(Op::Binary(BinaryOp::Div), operands)
            }
            Operation::Binary(operation) => self.zip(VectorOp::Binary(operation), lane, operands),
            Operation::Math(math @ (Math::Min | Math::Max)) if lane.is_float() => self
                .clamp(math, first, operands[1])
                .or_else(|| self.clamp(math, operands[1], first))
                .unwrap_or_else(|| self.zip(VectorOp::Math(math), lane, operands)),
            Operation::Math(Math::BitCount) => self.count_bits(first),
            Operation::Math(Math::ReverseBytes) => self.reverse_bytes(first),
            Operation::Math(Math::RotateLeft) => self.rotate(first, operands[1]),
            Operation::Math(math) => self.zip(VectorOp::Math(math), lane, operands),
            Operation::Integer(operation) => self.zip(VectorOp::Integer(operation), lane, operands),
        }
    }

    pub fn binary(&mut self, operation: BinaryOp, left: &Lanes, right: &Lanes) -> Lanes {
        self.apply(Operation::Binary(operation), &[left, right])
    }

    pub fn with_constant(&mut self, operation: BinaryOp, left: &Lanes, bits: i64) -> Lanes {
        let right = self.filled(left.shape, bits);
        self.binary(operation, left, &right)
    }

    fn apply_by_lane(&mut self, op: Op, operands: &[&Lanes]) -> Lanes {
        let shape = operands[0].shape;
        self.by_lane(shape, |this, index| {
            let mut args: SmallVec<[_; 2]> = operands.iter().map(|operand| this.extract(operand, index)).collect();
            if op == Op::Binary(BinaryOp::Ushr) && shape.lane.size() < 4 {
                let mask = this.graph.int((1 << (8 * shape.lane.size())) - 1);
                args[0] = this.scalar(Op::Binary(BinaryOp::And), Kind::Int, &[args[0], mask]);
            }
            if shape.lane == Lane::Long && op != Op::Binary(BinaryOp::Div) {
                args[1] = this.scalar(Op::Convert(Type::Int), Kind::Int, &[args[1]]);
            }
            this.scalar(op, shape.lane.kind(), &args)
        })
    }

    /// Only as many of the int's bits count as a lane's width needs.
    pub fn shift(&mut self, operation: BinaryOp, lanes: &Lanes, distance: Value) -> Lanes {
        let (operation, lane) = (VectorOp::Binary(operation), lanes.shape.lane);
        self.by_part(lanes.shape, |this, part| this.emit(operation, lane, &[lanes.parts[part], distance]))
    }

    pub fn shift_by(&mut self, operation: BinaryOp, lanes: &Lanes, distance: i64) -> Lanes {
        let distance = self.graph.int(distance as i32);
        self.shift(operation, lanes, distance)
    }

    /// The distance is as for `shift`.
    pub fn rotate_all(&mut self, lanes: &Lanes, distance: Value) -> Lanes {
        let back = self.scalar(Op::Math(Math::Negate), Kind::Int, &[distance]);
        let (high, low) = (self.shift(BinaryOp::Shl, lanes, distance), self.shift(BinaryOp::Ushr, lanes, back));
        self.binary(BinaryOp::Or, &high, &low)
    }

    fn rotate(&mut self, lanes: &Lanes, distances: &Lanes) -> Lanes {
        let back = self.apply(Operation::Math(Math::Negate), &[distances]);
        let [high, low] = [(BinaryOp::Shl, distances), (BinaryOp::Ushr, &back)].map(|(shift, distances)| {
            let distances = self.with_constant(BinaryOp::And, distances, 8 * lanes.shape.lane.size() as i64 - 1);
            self.binary(shift, lanes, &distances)
        });
        self.binary(BinaryOp::Or, &high, &low)
    }

    /// Against a constant other than NaN or a zero that could lose a tie, NaNs and zeroes need no special care.
    fn clamp(&mut self, math: Math, lanes: &Lanes, bound: &Lanes) -> Option<Lanes> {
        let bits = self.filling(bound)?;
        let value = if bound.shape.lane == Lane::Float {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits as u64)
        };
        let wins_ties = value.is_sign_negative() == (math == Math::Min);
        let test = if wins_ties { Test::FloatAtMost } else { Test::FloatLess };
        let operands = if math == Math::Max { [lanes, bound] } else { [bound, lanes] };
        (!value.is_nan()).then(|| {
            let is_beyond = self.compare(test, true, operands);
            self.blend(&is_beyond, bound, lanes)
        })
    }

    fn count_bits(&mut self, lanes: &Lanes) -> Lanes {
        let mut counts = self.zip(VectorOp::Math(Math::BitCount), Lane::Byte, &[lanes]);
        for step in 0..lanes.shape.lane.size().ilog2() {
            let upper = self.shift_by(BinaryOp::Ushr, &counts, 8 << step);
            counts = self.binary(BinaryOp::Add, &counts, &upper);
        }
        self.with_constant(BinaryOp::And, &counts, 0x7f)
    }

    /// A mask of where the test gives `expected`. Its lanes are integers.
    pub fn compare(&mut self, test: Test, expected: bool, operands: [&Lanes; 2]) -> Lanes {
        let shape = operands[0].shape;
        if test == Test::Less && !expected {
            // There is an instruction only for the strict comparison.
            let (least, greatest) = shape.lane.extremes();
            if let Some(bound) = self.filling(operands[1]).filter(|&bound| bound > least) {
                let below = self.filled(shape, bound - 1);
                return self.compare(test, true, [&below, operands[0]]);
            }
            if let Some(bound) = self.filling(operands[0]).filter(|&bound| bound < greatest) {
                let above = self.filled(shape, bound + 1);
                return self.compare(test, true, [operands[1], &above]);
            }
        }
        let mask = self.zip(VectorOp::Compare(test), shape.lane, &operands).viewed_as(shape.lane.bits());
        if expected { mask } else { self.with_constant(BinaryOp::Xor, &mask, -1) }
    }

    pub fn blend(&mut self, mask: &Lanes, set: &Lanes, clear: &Lanes) -> Lanes {
        Lanes { shape: set.shape, ..self.zip(VectorOp::Blend, Lane::Byte, &[mask, set, clear]) }
    }

    /// A long with a bit for each lane of a mask.
    pub fn mask_bits(&mut self, mask: &Lanes) -> Value {
        let Shape { lane, count } = mask.shape;
        let kind = if count > 32 { Kind::Long } else { Kind::Int };
        let mut all = self.graph.bits(kind, 0);
        for (index, &part) in mask.parts.iter().enumerate() {
            let mut bits = self.scalar(Op::Vector(VectorOp::HighBits, lane), Kind::Int, &[part]);
            if kind == Kind::Long {
                bits = self.scalar(Op::Convert(Type::Long), kind, &[bits]);
            }
            let distance = self.graph.int((index * lane.per_vector()) as i32);
            let bits = self.scalar(Op::Binary(BinaryOp::Shl), kind, &[bits, distance]);
            all = self.scalar(Op::Binary(BinaryOp::Or), kind, &[all, bits]);
        }
        if kind == Kind::Long {
            return all;
        }
        let args = [self.scalar(Op::Convert(Type::Long), Kind::Long, &[all]), self.graph.long((1 << count) - 1)];
        self.scalar(Op::Binary(BinaryOp::And), Kind::Long, &args)
    }

    /// The reverse of `mask_bits`, for integer lanes.
    pub fn mask_from_bits(&mut self, shape: Shape, bits: Value) -> Lanes {
        let all = self.emit(VectorOp::Splat, Lane::Long, &[bits]);
        let picks = self.constant(shape, |index| (index / 8) as i64);
        let bytes =
            self.by_part(shape, |this, part| this.emit(VectorOp::Swizzle, Lane::Byte, &[all, picks.parts[part]]));
        let own = self.constant(shape, |index| 1 << (index % 8));
        let kept = self.binary(BinaryOp::And, &bytes, &own);
        self.compare(Test::Equal, true, [&kept, &own])
    }

    /// Combines the lanes. Floating-point sums and products are made in order, as Java's code makes them.
    pub fn reduce(&mut self, operation: Operation, lanes: &Lanes) -> Value {
        let lane = lanes.shape.lane;
        if let (Operation::Binary(operation), true) = (operation, lane.is_float()) {
            let zero = self.graph.bits(lane.kind(), 0);
            let first = self.extract(lanes, 0);
            let combine =
                |this: &mut Self, total, next| this.scalar(Op::Binary(operation), lane.kind(), &[total, next]);
            let start = if operation == BinaryOp::Add { combine(self, zero, first) } else { first };
            return (1..lanes.shape.count).fold(start, |total, index| {
                let next = self.extract(lanes, index);
                combine(self, total, next)
            });
        }
        let mut rest = lanes.clone();
        while rest.shape.count > 1 {
            let half = Shape { lane, count: rest.shape.count / 2 };
            let [low, high] = if rest.shape.size() > VECTOR_SIZE {
                let (low, high) = rest.parts.split_at(half.parts());
                [low, high].map(|parts| Lanes { shape: half, parts: parts.into() })
            } else {
                let high = self.moved_down(rest.parts[0], half.size());
                [rest.parts[0], high].map(|part| Lanes { shape: half, parts: [part].into_iter().collect() })
            };
            rest = self.apply(operation, &[&low, &high]);
        }
        self.extract(&rest, 0)
    }
}
