//! Counted loops: an int that moves by a fixed step towards a fixed limit. Range checks on it become one check
//! before the loop, and an innermost one need not poll each time round.

use super::loops::Hoister;
use super::strips::STRIP;
use crate::ir::{BlockId, Condition, End, Op, Test, Value};
use davit_classfile::bytecode::BinaryOp;
use davit_classfile::{Kind, Type};

#[derive(Clone, Copy)]
pub struct Counter {
    pub param: Value,
    pub first: Value,
    pub step: Value,
    pub limit: Value,
    pub ascends: bool,
    /// Whether the loop also runs when the counter equals the limit.
    pub is_inclusive: bool,
    /// Where the counter has just been found to be within its limit.
    pub inside: BlockId,
}

/// The counter's range as longs, made before the loop.
struct Range {
    least: Value,
    greatest: Value,
    /// Negative if the loop runs at all.
    runs: Value,
}

pub fn optimise_counted(hoister: &mut Hoister) {
    let Some(counter) = hoister.counter() else { return };
    let step = hoister.graph.as_bits(counter.step);
    let mut cannot_wrap = step.is_some_and(|step| {
        let (low, high) = hoister.graph.bounds(counter.limit);
        let slack = i64::from(!counter.is_inclusive);
        if counter.ascends { high - slack + step <= i32::MAX.into() } else { low + slack + step >= i32::MIN.into() }
    });
    if hoister.checkpoint.is_some() {
        cannot_wrap |= hoister.predicate(counter, cannot_wrap);
    }
    if !cannot_wrap {
        return;
    }
    if counter.ascends && hoister.graph.bounds(counter.first).0 >= 0 {
        hoister.graph[counter.param].known.non_negative = true;
    }
    let is_innermost = !hoister.body.blocks[1..].iter().any(|&block| hoister.cfg.is_reentered(block));
    // After such a node, the poll also serves as the next iteration's invalidation point.
    let acquires = |(_, node): (BlockId, Value)| hoister.graph[node].op.acquires();
    if let &[latch] = &hoister.body.latches[..]
        && let Some(&poll) = hoister.graph[latch].nodes.last()
        && let Op::Poll(Some(exit)) = hoister.graph[poll].op
        && is_innermost
        && !hoister.nodes().any(acquires)
    {
        let (first, limit) = (hoister.graph.bounds(counter.first), hoister.graph.bounds(counter.limit));
        if if counter.ascends { limit.1 - first.0 } else { first.1 - limit.0 } <= STRIP {
            hoister.graph[latch].nodes.pop();
        } else {
            hoister.graph[poll].op = Op::RarePoll(exit);
        }
    }
}

impl Hoister<'_> {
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
        let heads_for_limit = graph.as_bits(step).map_or(ascends, |step| step != 0 && (step > 0) == ascends);
        (graph.kind(param) == Kind::Int && heads_for_limit && self.is_invariant(limit) && self.is_invariant(step)).then(
            || Counter { param, first: graph[self.before].args[position], step, limit, ascends, is_inclusive, inside },
        )
    }

    fn widen(&mut self, int: Value) -> Value {
        self.emit(Op::Convert(Type::Long), Kind::Long, &[int])
    }

    fn long(&mut self, operation: BinaryOp, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(operation), Kind::Long, &[left, right])
    }

    fn plus(&mut self, value: Value, constant: i64) -> Value {
        let constant = self.graph.long(constant);
        self.long(BinaryOp::Add, value, constant)
    }

    /// If the index is the counter plus or minus something invariant, that operation.
    pub fn offset_from(&mut self, index: Value, counter: Value) -> Option<(BinaryOp, Value)> {
        let (op, args) = (self.graph[index].op, &self.graph[index].args);
        let (operation, offset) = match op {
            _ if index == counter => (BinaryOp::Add, self.graph.int(0)),
            Op::Binary(operation @ (BinaryOp::Add | BinaryOp::Sub)) if args[0] == counter => (operation, args[1]),
            Op::Binary(BinaryOp::Add) if args[1] == counter => (BinaryOp::Add, args[0]),
            _ => return None,
        };
        self.is_invariant(offset).then_some((operation, offset))
    }

    fn range(&mut self, counter: Counter) -> Range {
        let (first, limit) = (self.widen(counter.first), self.widen(counter.limit));
        let slack = i64::from(!counter.is_inclusive);
        let last = self.plus(limit, if counter.ascends { -slack } else { slack });
        let (least, greatest) = if counter.ascends { (first, last) } else { (last, first) };
        let distance = self.long(BinaryOp::Sub, least, greatest);
        Range { least, greatest, runs: self.plus(distance, -1) }
    }

    /// Replaces range checks by one before the loop. Gives whether it did, which also shows that the counter cannot wrap.
    fn predicate(&mut self, counter: Counter, cannot_wrap: bool) -> bool {
        let is_range_check = |&(block, node): &(BlockId, Value)| {
            matches!(self.graph[node].op, Op::Check { test: Test::Below, expected: true, .. })
                && self.is_invariant(self.graph[node].args[1])
                && !self.graph[block].is_cold
                && self.graph[block].end != End::Try(node)
                && self.cfg.dominates(counter.inside, block)
        };
        let checks: Vec<_> = self.nodes().filter(is_range_check).collect();
        let mut range = None;
        // Each is negative if something is wrong.
        let mut margins = Vec::new();
        for (block, check) in checks {
            let (index, length) = (self.graph[check].args[0], self.graph[check].args[1]);
            // An access under a condition often has an offset that the condition keeps in range.
            let is_likely_in_range = index == counter.param || self.runs_every_time(block);
            let Some((operation, offset)) = self.offset_from(index, counter.param).filter(|_| is_likely_in_range)
            else {
                continue;
            };
            self.graph[block].nodes.retain(|&node| node != check);
            let &mut Range { least, greatest, .. } = range.get_or_insert_with(|| self.range(counter));
            let (offset, length) = (self.widen(offset), self.widen(length));
            let highest = self.long(operation, greatest, offset);
            let room = self.long(BinaryOp::Sub, length, highest);
            margins.extend([self.long(operation, least, offset), self.plus(room, -1)]);
        }
        let Some(range) = range else { return false };
        if !cannot_wrap {
            let step = self.widen(counter.step);
            if counter.ascends {
                let (beyond, most) = (self.long(BinaryOp::Add, range.greatest, step), self.graph.long(i32::MAX.into()));
                margins.extend([self.long(BinaryOp::Sub, most, beyond), self.plus(step, -1)]);
            } else {
                let beyond = self.long(BinaryOp::Add, range.least, step);
                margins.push(self.plus(beyond, -i64::from(i32::MIN)));
            }
        }
        let zero = self.graph.long(0);
        let signs = margins.into_iter().fold(zero, |signs, margin| self.long(BinaryOp::Or, signs, margin));
        let signs = self.long(BinaryOp::And, signs, range.runs);
        self.require(Condition::new(Test::Less, signs, zero).negated());
        true
    }
}
