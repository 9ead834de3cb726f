//! The range of an int, from the few operations that made it and from what tests have shown.
//!
//! Ranges are worked out in 64 bits. One that passes an end of the ints may have wrapped, and becomes every int.

use crate::ir::{Access, Graph, Kind, Math, Op, Place, Test, Value};
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;

const ANY_INT: (i64, i64) = (i32::MIN as i64, i32::MAX as i64);

pub fn range_of(ty: Type) -> (i64, i64) {
    match ty {
        Type::Boolean => (0, 1),
        Type::Byte => (-128, 127),
        Type::Char => (0, 0xffff),
        Type::Short => (-0x8000, 0x7fff),
        _ => ANY_INT,
    }
}

impl Graph {
    /// The least and greatest that an int can be.
    pub fn bounds(&self, value: Value) -> (i64, i64) {
        self.bounds_within(value, 3)
    }

    /// The same for an int or a long.
    pub fn integer_bounds(&self, value: Value) -> (i64, i64) {
        self.long_bounds_within(value, 6)
    }

    fn long_bounds_within(&self, value: Value, depth: u8) -> (i64, i64) {
        match self[value].op {
            _ if self.kind(value) == Kind::Int => self.bounds(value),
            Op::Const(bits) => (bits, bits),
            Op::Binary(operation @ (BinaryOp::Add | BinaryOp::Sub)) if depth > 0 => {
                let [(low, high), (least, most)] =
                    [0, 1].map(|index| self.long_bounds_within(self[value].args[index], depth - 1));
                let ends = match operation {
                    BinaryOp::Add => low.checked_add(least).zip(high.checked_add(most)),
                    _ => low.checked_sub(most).zip(high.checked_sub(least)),
                };
                ends.unwrap_or(Kind::Long.extremes())
            }
            Op::Convert(Type::Long) if self.kind(self[value].args[0]) == Kind::Int => self.bounds(self[value].args[0]),
            _ => Kind::Long.extremes(),
        }
    }

    fn bounds_within(&self, value: Value, depth: u8) -> (i64, i64) {
        let node = &self[value];
        let arg = |index: usize| self.bounds_within(node.args[index], depth - 1);
        let (low, high) = match node.op {
            Op::Const(bits) => (bits, bits),
            _ if node.known.is_bit => (0, 1),
            Op::Length => (0, ANY_INT.1),
            Op::Test(_) => (0, 1),
            Op::Load(Access { ty, place: Place::Field(..) | Place::Element, .. }) | Op::Convert(ty) => range_of(ty),
            Op::Select(_) if depth > 0 => (arg(2).0.min(arg(3).0), arg(2).1.max(arg(3).1)),
            Op::Math(Math::Min) if depth > 0 => (arg(0).0.min(arg(1).0), arg(0).1.min(arg(1).1)),
            Op::Math(Math::Max) if depth > 0 => (arg(0).0.max(arg(1).0), arg(0).1.max(arg(1).1)),
            Op::Binary(operation) if depth > 0 => {
                let ((low, high), (least, most)) = (arg(0), arg(1));
                match operation {
                    BinaryOp::And if low >= 0 && least >= 0 => (0, high.min(most)),
                    BinaryOp::And if low >= 0 => (0, high),
                    BinaryOp::And if least >= 0 => (0, most),
                    BinaryOp::Xor | BinaryOp::Or if low >= 0 && least >= 0 && high.max(most) <= 1 => (0, 1),
                    BinaryOp::Add => (low + least, high + most),
                    BinaryOp::Sub => (low - most, high - least),
                    BinaryOp::Shr if least == most => (low >> (least & 31), high >> (least & 31)),
                    BinaryOp::Ushr if least == most && least & 31 != 0 => (0, i64::from(u32::MAX) >> (least & 31)),
                    BinaryOp::Rem if least > 0 => (if low >= 0 { 0 } else { 1 - most }, most - 1),
                    _ => ANY_INT,
                }
            }
            _ => ANY_INT,
        };
        let (low, high) = if low < ANY_INT.0 || high > ANY_INT.1 { ANY_INT } else { (low, high) };
        (if node.known.non_negative { low.max(0) } else { low }, high)
    }

    /// The outcome of a test of two ints, if their ranges settle it.
    pub fn compare_ints(&self, test: Test, left: Value, right: Value) -> Option<bool> {
        let ((low, high), (least, most)) = (self.bounds(left), self.bounds(right));
        match test {
            Test::Equal if high < least || low > most => Some(false),
            Test::Equal => None,
            Test::Below if low < 0 || least < 0 => None,
            _ if high < least => Some(true),
            _ if low >= most => Some(false),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::BlockId;
    use crate::ir::evaluate::{Bindings, edgy_int};
    use fastrand::Rng;

    fn expression(graph: &mut Graph, inputs: &mut Bindings, rng: &mut Rng, depth: u32) -> Value {
        use BinaryOp::*;
        match rng.u32(0..if depth == 0 { 2 } else { 8 }) {
            0 => graph.int(edgy_int(rng)),
            1 => {
                let (param, value) = (graph.add_param(BlockId::ENTRY, Some(Kind::Int)), edgy_int(rng));
                graph[param].known.non_negative = value >= 0 && rng.bool();
                graph[param].known.is_bit = value & !1 == 0 && rng.bool();
                inputs.insert(param, value.into());
                param
            }
            2 => {
                let operand = expression(graph, inputs, rng, depth - 1);
                let narrow = rng.choice([Type::Byte, Type::Char, Type::Short]).unwrap();
                graph.emit(BlockId::ENTRY, Op::Convert(narrow), Kind::Int, &[operand])
            }
            _ => {
                let args = [(); 2].map(|()| expression(graph, inputs, rng, depth - 1));
                let operation = rng.choice([Add, Sub, Mul, Div, Rem, Shl, Shr, Ushr, And, Or, Xor]).unwrap();
                graph.emit(BlockId::ENTRY, Op::Binary(operation), Kind::Int, &args)
            }
        }
    }

    #[test]
    fn bounds_and_comparisons_agree_with_arithmetic() {
        let mut settled = 0;
        for seed in 0..100_000 {
            let (mut graph, mut inputs, mut rng) = (Graph::default(), Bindings::default(), Rng::with_seed(seed));
            graph.add_block(false);
            let [left, right] = [(); 2].map(|()| expression(&mut graph, &mut inputs, &mut rng, 3));
            let [Some(one), Some(other)] = [left, right].map(|value| graph.evaluate(value, &inputs)) else { continue };
            let (low, high) = graph.bounds(left);
            assert!((low..=high).contains(&one), "seed {seed}: {left} is {one}, not in {low}..={high}\n{graph}");
            let truths =
                [(Test::Equal, one == other), (Test::Less, one < other), (Test::Below, (one as u32) < other as u32)];
            for (test, truth) in truths {
                let outcome = graph.compare_ints(test, left, right);
                assert_ne!(outcome, Some(!truth), "seed {seed}: {test:?} {left}, {right}\n{graph}");
                settled += usize::from(outcome.is_some());
            }
        }
        assert!(settled > 10_000, "only {settled} comparisons were settled");
    }
}
