//! Integers that move by the same amount in each of a counted loop's trips.

use super::loops::LoopInfo;
use crate::ir::{Kind, Math, Op, Value};
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;

/// With this and `passes::extent::MOST_TRIPS`, how far a value moves fits a long with room to spare.
const STEEPEST: u64 = 1 << 20;
const DEEPEST: u8 = 6;

/// How a value changes in each trip, given that arithmetic wraps.
#[derive(Default)]
pub struct Line {
    pub slope: i64,
    /// The varying ints that become longs on the way, with their slopes. The line holds only while they do not wrap.
    pub widened: Vec<(Value, i64)>,
}

impl LoopInfo<'_> {
    /// The value that a parameter of the header has on entry.
    pub fn entering(&self, param: Value) -> Option<Value> {
        let position = self.graph[self.body.header()].params.iter().position(|&other| other == param)?;
        Some(self.graph[self.before].args[position])
    }

    /// The value that it has in the next iteration, if that does not depend on the way back.
    pub fn next(&self, param: Value) -> Option<Value> {
        let position = self.graph[self.body.header()].params.iter().position(|&other| other == param)?;
        let mut nexts = self.body.latches.iter().map(|&latch| self.graph[latch].args[position]);
        nexts.next().filter(|&first| nexts.all(|next| next == first))
    }

    pub fn line(&self, value: Value) -> Option<Line> {
        let mut widened = Vec::new();
        Some(Line { slope: self.slope(value, &mut widened, DEEPEST)?, widened })
    }

    fn slope(&self, value: Value, widened: &mut Vec<(Value, i64)>, depth: u8) -> Option<i64> {
        let (graph, node) = (&*self.graph, &self.graph[value]);
        if !node.kind?.is_integer() {
            return None;
        }
        if self.is_invariant(value) {
            return Some(0);
        }
        let mut arg = |index: usize| self.slope(node.args[index], widened, depth.checked_sub(1)?);
        let constant = || graph.as_bits(node.args[1]);
        let slope = match node.op {
            Op::Param => {
                let next = &graph[self.next(value)?];
                let is_sum = next.op == Op::Binary(BinaryOp::Add) && next.args[0] == value;
                graph.as_bits(*next.args.get(1).filter(|_| is_sum)?)?
            }
            Op::Binary(BinaryOp::Add) => arg(0)? + arg(1)?,
            Op::Binary(BinaryOp::Sub) => arg(0)? - arg(1)?,
            Op::Binary(BinaryOp::Mul) => arg(0)?.checked_mul(constant()?)?,
            Op::Binary(BinaryOp::Shl) => arg(0)? << constant().filter(|distance| (0..32).contains(distance))?,
            Op::Math(Math::Negate) => -arg(0)?,
            Op::Convert(Type::Int) => arg(0)?,
            Op::Convert(Type::Long) if graph.kind(node.args[0]) == Kind::Int => {
                let slope = arg(0)?;
                widened.push((node.args[0], slope));
                slope
            }
            _ => return None,
        };
        (slope.unsigned_abs() <= STEEPEST).then_some(slope)
    }

    /// Works out before the loop what pure arithmetic on the header's parameters gives in the first iteration.
    pub fn initially(&mut self, value: Value) -> Value {
        if self.is_invariant(value) {
            return value;
        }
        self.entering(value).unwrap_or_else(|| {
            let node = self.graph[value].clone();
            let args: Vec<_> = node.args.iter().map(|&arg| self.initially(arg)).collect();
            self.graph.emit(self.before, node.op, self.graph.kind(value), &args)
        })
    }
}
