//! Plain arithmetic on a graph's integer nodes, which tests hold the analyses against.

use super::{Graph, Kind, Math, Op, Test, Value};
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;
use fastrand::Rng;

/// The values of parameters.
pub type Bindings = rustc_hash::FxHashMap<Value, i64>;

/// Usually near a power of two, where ranges end and sums wrap.
pub fn edgy_int(rng: &mut Rng) -> i32 {
    let edge = rng.choice([0, 0, 0, 32, 128, -128, 256, 1 << 16, 1 << 30, i32::MIN]).unwrap();
    if rng.u8(0..8) == 0 { rng.i32(..) } else { edge.wrapping_add(rng.i32(-4..=4)) }
}

impl Graph {
    /// Of the node's first two arguments.
    pub fn holds(&self, test: Test, node: Value, inputs: &Bindings) -> Option<bool> {
        let [left, right] = [0, 1].map(|index| self.evaluate(self[node].args[index], inputs));
        Some(match test {
            Test::Equal => left? == right?,
            Test::Less => left? < right?,
            _ => (left? as u64) < right? as u64,
        })
    }

    /// `None` if it divides by zero.
    pub fn evaluate(&self, value: Value, inputs: &Bindings) -> Option<i64> {
        let arg = |index: usize| self.evaluate(self[value].args[index], inputs);
        let is_int = self.kind(value) == Kind::Int;
        let result = match self[value].op {
            Op::Const(bits) => bits,
            Op::Param => inputs[&value],
            Op::Convert(Type::Byte) => (arg(0)? as i8).into(),
            Op::Convert(Type::Char) => (arg(0)? as u16).into(),
            Op::Convert(Type::Short) => (arg(0)? as i16).into(),
            Op::Convert(Type::Int | Type::Long) => arg(0)?,
            Op::Binary(operation) => {
                let (left, right) = (arg(0)?, arg(1)?);
                let distance = right & if is_int { 31 } else { 63 };
                match operation {
                    BinaryOp::Add => left.wrapping_add(right),
                    BinaryOp::Sub => left.wrapping_sub(right),
                    BinaryOp::Mul => left.wrapping_mul(right),
                    BinaryOp::Div => (right != 0).then(|| left.wrapping_div(right))?,
                    BinaryOp::Rem => left.checked_rem(right)?,
                    BinaryOp::Shl => left << distance,
                    BinaryOp::Shr => left >> distance,
                    BinaryOp::Ushr if is_int => (left as u32 >> distance).into(),
                    BinaryOp::Ushr => (left as u64 >> distance) as i64,
                    BinaryOp::And => left & right,
                    BinaryOp::Or => left | right,
                    BinaryOp::Xor => left ^ right,
                }
            }
            Op::Math(Math::Negate) => arg(0)?.wrapping_neg(),
            Op::Test(test) => self.holds(test, value, inputs)?.into(),
            Op::Select(test) => arg(if self.holds(test, value, inputs)? { 2 } else { 3 })?,
            op => panic!("{op:?} is not integer arithmetic"),
        };
        Some(if is_int { (result as i32).into() } else { result })
    }
}
