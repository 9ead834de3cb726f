//! Removes counted loops that have no effect, and works out what they leave behind.
//!
//! What may be used afterwards is a sum of terms that move in a line, or the last of such a term or of an invariant. A
//! counter that may wrap makes a loop that may not end, and that stays.

use super::extent::Extent;
use crate::analysis::counter::Counter;
use crate::analysis::loops::{LoopInfo, for_each_loop};
use crate::ir::{BlockId, End, Graph, Op, Test, Value};
use davit_classfile::bytecode::BinaryOp;

struct Plan {
    before: BlockId,
    header: BlockId,
    after: BlockId,
    finals: Vec<Value>,
}

/// Gives whether there were any.
pub fn remove_loops(graph: &mut Graph) -> bool {
    let mut plans = Vec::new();
    for_each_loop(graph, |info| plans.extend(plan(info)));
    for Plan { before, header, after, finals } in &plans {
        graph[*before].args = finals[..].into();
        graph.set_end(*header, End::Goto, &[], &[*after]);
    }
    !plans.is_empty()
}

fn plan(info: &mut LoopInfo) -> Option<Plan> {
    let (graph, header) = (&*info.graph, info.body.header());
    let is_idle = |op: Op| op.is_removable() || matches!(op, Op::Poll(_) | Op::RarePoll(_) | Op::Checkpoint(_));
    let stays_inside = |&block: &BlockId| {
        !info.cfg.is_reentered(block) && graph[block].targets.iter().all(|&target| info.body.contains(info.cfg, target))
    };
    if !info.nodes().all(|(_, node)| is_idle(graph[node].op)) || !info.body.blocks[1..].iter().all(stays_inside) {
        return None;
    }
    let counter = info.counter()?;
    let after = *graph[header].targets.iter().find(|&&target| target != counter.inside)?;
    let never_wraps = counter.never_wraps(graph);
    let params = graph[header].params.clone();
    let mut extent = Extent::of(info, counter).filter(|_| never_wraps || info.checkpoint.is_some())?;
    let trips = extent.trips(info);
    let last =
        |param| if info.is_used_after(param) { info.after_trips(param, counter, trips) } else { info.entering(param) };
    let finals = params.into_iter().map(last).collect::<Option<_>>()?;
    if !never_wraps {
        extent.demand_no_wrap(info);
        let condition = extent.condition(info)?;
        info.require(condition);
    }
    // The loop around this one may have nothing else in it.
    let checkpoint = info.checkpoint;
    info.graph[info.before].nodes.retain(|&node| Some(node) != checkpoint);
    Some(Plan { before: info.before, header, after, finals })
}

impl LoopInfo<'_> {
    /// The header runs once more after the last trip.
    fn is_used_after(&self, param: Value) -> bool {
        let (graph, header) = (&*self.graph, self.body.header());
        let later = self.cfg.order[self.cfg.rank(header) as usize..].iter();
        later.filter(|&&block| block == header || !self.body.contains(self.cfg, block)).any(|&block| {
            let mut args = graph[block].nodes.iter().flat_map(|&node| &graph[node].args).chain(&graph[block].args);
            args.any(|&arg| arg == param)
        })
    }

    /// A term's first value as a long, and its slope.
    fn term(&mut self, value: Value, counter: Counter) -> Option<(Value, i64)> {
        let line = self.line(value).filter(|line| line.widened.iter().all(|&(int, _)| int == counter.param))?;
        let first = self.initially(value);
        Some((self.widen(first), line.slope))
    }

    /// What `value` adds to `param`, as for `term`.
    fn increment(&mut self, value: Value, param: Value, counter: Counter, depth: u8) -> Option<(Value, i64)> {
        if value == param {
            return Some((self.graph.long(0), 0));
        }
        let (Op::Binary(operation), &[left, right]) = (self.graph[value].op, &self.graph[value].args[..]) else {
            return None;
        };
        let (orders, sign) = match operation {
            BinaryOp::Add => (2, 1),
            BinaryOp::Sub => (1, -1),
            _ => return None,
        };
        [(left, right), (right, left)][..orders].iter().find_map(|&(rest, term)| {
            let ((sum, rise), (first, slope)) =
                (self.increment(rest, param, counter, depth.checked_sub(1)?)?, self.term(term, counter)?);
            Some((self.long(operation, sum, first), rise + sign * slope))
        })
    }

    fn after_trips(&mut self, param: Value, counter: Counter, trips: Value) -> Option<Value> {
        use BinaryOp::*;
        let (start, next, kind) = (self.entering(param)?, self.next(param)?, self.graph.kind(param));
        let (earlier, zero) = (self.with_constant(Add, trips, -1), self.graph.long(0));
        if let Some((first, slope)) = self.increment(next, param, counter, 4).filter(|_| kind.is_integer()) {
            // Of two neighbours one is even, so their product can be halved without losing its top bit.
            let (half, odd) = (self.with_constant(Ushr, trips, 1), self.with_constant(Or, earlier, 1));
            let pairs = self.long(Mul, half, odd);
            let (flat, rising) = (self.long(Mul, trips, first), self.with_constant(Mul, pairs, slope));
            let sum = self.long(Add, flat, rising);
            let sum = self.narrow(sum, kind);
            return Some(self.emit(Op::Binary(Add), kind, &[start, sum]));
        }
        let (first, slope) = self.term(next, counter)?;
        let rise = self.with_constant(Mul, earlier, slope);
        let last = self.long(Add, first, rise);
        let last = self.narrow(last, kind);
        Some(self.emit(Op::Select(Test::Equal), kind, &[trips, zero, start, last]))
    }
}
