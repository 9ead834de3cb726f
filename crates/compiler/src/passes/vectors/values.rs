//! The lanes of a loop's scalars.
//!
//! A value is made in the narrowest lanes that its user needs. The low bits of a sum, say, need only the low bits of its
//! terms. Other operations are done in lanes that hold their operands whole.

use super::Vectoriser;
use crate::ir::{Kind, Lane, Math, Op, Test, Value};
use crate::lanes::{Lanes, Operation};
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;

impl Vectoriser<'_, '_> {
    /// `lane` holds all of the value, or the low bits of an integer.
    pub fn lanes(&mut self, value: Value, lane: Lane) -> Option<Lanes> {
        if let Some(lanes) = self.made.get(&(value, lane)) {
            return Some(lanes.clone());
        }
        let lanes = self.make(value, lane)?;
        self.made.insert((value, lane), lanes.clone());
        Some(lanes)
    }

    /// The narrowest lane, from `least` up, that holds these values with their signs.
    fn whole_lane(&self, values: &[Value], least: Lane) -> Option<Lane> {
        let graph = &*self.info.graph;
        let fits = |lane: &Lane| {
            let (lowest, highest) = lane.extremes();
            let is_inside = |(low, high)| lowest <= low && high <= highest;
            lane.size() >= least.size()
                && values.iter().all(|&value| graph.kind(value) == Kind::Int && is_inside(graph.bounds(value)))
        };
        [Lane::Byte, Lane::Short].into_iter().find(fits).or(Lane::holding(graph.kind(values[0])))
    }

    fn resized(&mut self, lanes: &Lanes, lane: Lane, is_signed: bool) -> Lanes {
        self.build(self.body, |builder| builder.resize(lanes, lane, is_signed))
    }

    fn apply(&mut self, operation: Operation, args: &[Value], lane: Lane) -> Option<Lanes> {
        let operands: Vec<_> = args.iter().map(|&arg| self.lanes(arg, lane)).collect::<Option<_>>()?;
        Some(self.build(self.body, |builder| builder.apply(operation, &operands.iter().collect::<Vec<_>>())))
    }

    fn make(&mut self, value: Value, lane: Lane) -> Option<Lanes> {
        use BinaryOp::*;
        let (node, kind, shape) = (self.info.graph[value].clone(), self.info.graph.kind(value), self.shape(lane));
        let (args, own) = (&node.args[..], Lane::holding(kind)?);
        if self.info.is_invariant(value) {
            let scalar = if kind == Kind::Long { self.info.narrow(value, lane.kind()) } else { value };
            return Some(self.build(self.info.before, |builder| builder.splat(shape, scalar)));
        }
        let (made, is_signed) = match node.op {
            Op::Load(access) => {
                let loaded = self.made.get(&(value, Lane::of(access.ty)?))?.clone();
                (loaded, !matches!(access.ty, Type::Char | Type::Boolean))
            }
            Op::Param => (self.ramp(value, lane)?, true),
            Op::Binary(operation @ (Add | Sub | Mul | And | Or | Xor)) => {
                (self.apply(Operation::Binary(operation), args, lane)?, true)
            }
            Op::Binary(Div) if own.is_float() => (self.apply(Operation::Binary(Div), args, lane)?, true),
            Op::Binary(shift) if shift.is_shift() => (self.shifted(shift, [args[0], args[1]], lane)?, true),
            Op::Math(Math::Negate) => (self.apply(Operation::Math(Math::Negate), args, lane)?, true),
            Op::Math(math @ (Math::Min | Math::Max)) => {
                (self.apply(Operation::Math(math), args, self.whole_lane(args, lane)?)?, true)
            }
            Op::Math(Math::Reinterpret) => (self.whole(args[0])?.viewed_as(own), true),
            Op::Math(Math::RotateLeft) if self.info.is_invariant(args[1]) => {
                let operand = self.whole(args[0])?;
                (self.build(self.body, |builder| builder.rotate_all(&operand, args[1])), true)
            }
            Op::Math(Math::MultiplyHigh | Math::RotateLeft | Math::LeadingZeros | Math::TrailingZeros) => return None,
            // The scalar instruction is faster.
            Op::Math(Math::BitCount) if own == Lane::Long => return None,
            Op::Math(math) => (self.apply(Operation::Math(math), args, own)?, true),
            Op::Convert(to) if kind.is_integer() && self.info.graph.kind(args[0]).is_integer() => {
                let source = Lane::holding(self.info.graph.kind(args[0]))?;
                let kept = [source, Lane::of(to)?, lane].into_iter().min_by_key(|lane| lane.size())?;
                (self.lanes(args[0], kept)?, to != Type::Char)
            }
            Op::Convert(_) => {
                let operand = self.whole(args[0])?;
                (self.build(self.body, |builder| builder.convert(&operand, own)), true)
            }
            Op::Test(test) => {
                let mask = self.mask(test, &args[..2], lane)?;
                (self.build(self.body, |builder| builder.with_constant(And, &mask, 1)), true)
            }
            Op::Select(test) => {
                let (mask, then, otherwise) =
                    (self.mask(test, &args[..2], lane)?, self.lanes(args[2], lane)?, self.lanes(args[3], lane)?);
                (self.build(self.body, |builder| builder.blend(&mask, &then, &otherwise)), true)
            }
            _ => return None,
        };
        Some(self.resized(&made, lane, is_signed))
    }

    fn whole(&mut self, value: Value) -> Option<Lanes> {
        self.lanes(value, Lane::holding(self.info.graph.kind(value))?)
    }

    /// Of a parameter that moves in a line.
    fn ramp(&mut self, param: Value, lane: Lane) -> Option<Lanes> {
        let (slope, shape) = (self.info.line(param)?.slope, self.shape(lane));
        let last = if self.descends { self.count - 1 } else { 0 };
        let mut present = self.line_at(param, self.done, self.body)?;
        if self.info.graph.kind(param) != lane.kind() {
            present = self.info.graph.emit(self.body, Op::Convert(Type::Int), Kind::Int, &[present]);
        }
        Some(self.build(self.body, |builder| {
            let (present, rise) =
                (builder.splat(shape, present), builder.constant(shape, |index| (index ^ last) as i64 * slope));
            builder.binary(BinaryOp::Add, &present, &rise)
        }))
    }

    /// In `lane` or a wider one.
    fn shifted(&mut self, mut operation: BinaryOp, [value, distance]: [Value; 2], lane: Lane) -> Option<Lanes> {
        let graph = &*self.info.graph;
        let (own, (low, high)) = (Lane::holding(graph.kind(value))?, graph.integer_bounds(value));
        let is_short = graph.as_bits(distance).is_some_and(|bits| (0..8 * lane.size() as i64).contains(&bits));
        let working = match operation {
            _ if !self.info.is_invariant(distance) => return None,
            _ if !is_short || lane == own => own,
            BinaryOp::Shl => lane,
            _ if low >= 0 && high >> (8 * lane.size()) == 0 => {
                operation = BinaryOp::Ushr;
                lane
            }
            BinaryOp::Shr => self.whole_lane(&[value], lane)?,
            _ => own,
        };
        let operand = self.lanes(value, working)?;
        Some(self.build(self.body, |builder| builder.shift(operation, &operand, distance)))
    }

    /// Of the size of `lane`.
    fn mask(&mut self, test: Test, args: &[Value], lane: Lane) -> Option<Lanes> {
        let compared = self.whole_lane(args, Lane::Byte)?;
        let (left, right) = (self.lanes(args[0], compared)?, self.lanes(args[1], compared)?);
        Some(self.build(self.body, |builder| {
            let mask = builder.compare(test, true, [&left, &right]);
            builder.resize_mask(&mask, lane)
        }))
    }
}
