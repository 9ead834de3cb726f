//! Finds a loop's counter: an integer that moves by a constant step towards a fixed limit, and is tested in every iteration.
//! It may still wrap round, which `passes::ranges` looks into.

use super::loops::LoopInfo;
use crate::ir::{BlockId, End, Graph, Op, Test, Value};
use davit_classfile::bytecode::BinaryOp;

#[derive(Clone, Copy)]
pub struct Counter {
    pub param: Value,
    pub first: Value,
    pub step: i64,
    pub limit: Value,
    pub ascends: bool,
    /// Whether the loop also runs when the counter equals the limit.
    pub is_inclusive: bool,
    /// Where the counter has just been found to be within its limit.
    pub inside: BlockId,
}

impl Counter {
    /// Whatever its limit may be.
    pub fn never_wraps(self, graph: &Graph) -> bool {
        let ((low, high), (least, greatest)) = (graph.integer_bounds(self.limit), graph.kind(self.param).extremes());
        let slack = i64::from(!self.is_inclusive);
        if self.ascends { high <= greatest - (self.step - slack) } else { low >= least - (self.step + slack) }
    }
}

impl LoopInfo<'_> {
    pub fn counter(&self) -> Option<Counter> {
        self.body.blocks.iter().find_map(|&block| self.counter_tested_in(block))
    }

    fn counter_tested_in(&self, block: BlockId) -> Option<Counter> {
        let graph = &*self.graph;
        let End::Branch(Test::Less, expected) = graph[block].end else { return None };
        let stays = [0, 1].map(|position| self.body.contains(self.cfg, graph[block].targets[position]));
        let inside = graph[block].targets[usize::from(!stays[0])];
        if stays[0] == stays[1] || !self.body.latches.iter().all(|&latch| self.cfg.dominates(inside, latch)) {
            return None;
        }
        let params = &graph[self.body.header()].params;
        let (side, position) =
            (0..2).find_map(|side| Some((side, params.iter().position(|&p| p == graph[block].args[side])?)))?;
        let (param, limit) = (params[position], graph[block].args[1 - side]);
        let is_inclusive = expected != stays[0];
        let ascends = (side == 0) != is_inclusive;
        let step_at = |&latch: &BlockId| {
            let next = &graph[graph[latch].args[position]];
            (next.op == Op::Binary(BinaryOp::Add) && next.args[0] == param).then(|| next.args[1])
        };
        let step = step_at(&self.body.latches[0])
            .filter(|&step| self.body.latches.iter().all(|latch| step_at(latch) == Some(step)))?;
        let step = graph.as_bits(step)?;
        (step != 0 && (step > 0) == ascends && self.is_invariant(limit)).then(|| Counter {
            param,
            first: graph[self.before].args[position],
            step,
            limit,
            ascends,
            is_inclusive,
            inside,
        })
    }
}
