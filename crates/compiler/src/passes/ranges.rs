//! Counted loops: range checks on the counter become one check before the loop, and an innermost one polls seldom.
//!
//! Past its test, a counter that cannot wrap lies between its first value and its limit. So an index that is the counter
//! plus an invariant is in range throughout if it is at both ends, which is worked out in longs. If that check fails,
//! nothing has happened yet, and the interpreter runs the loop and throws at the proper time, if at all.

use super::loop_edits::STRIP;
use crate::analysis::counter::Counter;
use crate::analysis::loops::LoopInfo;
use crate::ir::{BlockId, Condition, End, Op, Test, Value};
use davit_classfile::bytecode::BinaryOp;
use davit_classfile::{Kind, Type};

/// The counter's range as longs, made before the loop.
struct Range {
    least: Value,
    greatest: Value,
    /// Negative if the loop runs at all.
    runs: Value,
}

pub fn optimise_counted(info: &mut LoopInfo) {
    let Some(counter) = info.counter() else { return };
    let step = info.graph.as_bits(counter.step);
    let mut cannot_wrap = step.is_some_and(|step| {
        let (low, high) = info.graph.bounds(counter.limit);
        let slack = i64::from(!counter.is_inclusive);
        if counter.ascends { high - slack + step <= i32::MAX.into() } else { low + slack + step >= i32::MIN.into() }
    });
    if info.checkpoint.is_some() {
        cannot_wrap |= info.predicate(counter, cannot_wrap);
    }
    if !cannot_wrap {
        return;
    }
    if counter.ascends && info.graph.bounds(counter.first).0 >= 0 {
        info.graph[counter.param].known.non_negative = true;
    }
    let is_innermost = !info.body.blocks[1..].iter().any(|&block| info.cfg.is_reentered(block));
    // After such a node, the poll also serves as the next iteration's invalidation point.
    let acquires = |(_, node): (BlockId, Value)| info.graph[node].op.acquires();
    if let &[latch] = &info.body.latches[..]
        && let Some(&poll) = info.graph[latch].nodes.last()
        && let Op::Poll(Some(exit)) = info.graph[poll].op
        && is_innermost
        && !info.nodes().any(acquires)
    {
        let (first, limit) = (info.graph.bounds(counter.first), info.graph.bounds(counter.limit));
        let distance = if counter.ascends { limit.1 - first.0 } else { first.1 - limit.0 };
        if distance <= STRIP {
            info.graph[latch].nodes.pop();
        } else {
            info.graph[poll].op = Op::RarePoll(exit);
        }
    }
}

impl LoopInfo<'_> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::loops::for_each_loop;
    use crate::ir::evaluate::{Bindings, edgy_int};
    use crate::ir::{Failure, Graph};
    use davit_abi::compiled::{Exit, Reason};
    use davit_abi::stub::Stub;
    use fastrand::Rng;

    /// `for (i = first; i < limit; i += step) array[i + offset]`, or with another comparison or sign.
    #[derive(Debug)]
    struct Case {
        first: i32,
        limit: i32,
        step: i32,
        is_step_constant: bool,
        ascends: bool,
        is_inclusive: bool,
        operation: BinaryOp,
        offset: i32,
        length: i32,
    }

    impl Case {
        fn random(rng: &mut Rng) -> Case {
            let (first, ascends, is_step_constant) = (edgy_int(rng), rng.bool(), rng.bool());
            let size = if is_step_constant { rng.i32(1..6) } else { rng.i32(-1..6) };
            let sign = if ascends { 1 } else { -1 };
            let operation = rng.choice([BinaryOp::Add, BinaryOp::Sub]).unwrap();
            let index = rng.i32(-2..24);
            let offset = if operation == BinaryOp::Add { index.wrapping_sub(first) } else { first.wrapping_sub(index) };
            let (limit, step) = (first.saturating_add(sign * rng.i32(-3..20)), sign * size);
            let (is_inclusive, length) = (rng.bool(), rng.i32(0..40));
            Case { first, limit, step, is_step_constant, ascends, is_inclusive, operation, offset, length }
        }

        /// Whether the loop ends without its counter wrapping or its index leaving the array.
        fn is_safe(&self) -> bool {
            let goes_on = |i: i32| if i == self.limit { self.is_inclusive } else { (i < self.limit) == self.ascends };
            let mut i = self.first;
            while goes_on(i) {
                let index = i.wrapping_add(if self.operation == BinaryOp::Add {
                    self.offset
                } else {
                    self.offset.wrapping_neg()
                });
                match i.checked_add(self.step) {
                    Some(next) if next != i && (0..self.length).contains(&index) => i = next,
                    _ => return false,
                }
            }
            true
        }

        fn graph(&self) -> (Graph, Bindings) {
            let (mut graph, mut inputs) = (Graph::default(), Bindings::default());
            let [entry, header, body, after] = [(); 4].map(|()| graph.add_block(false));
            let [first, limit, step, offset, length] = [self.first, self.limit, self.step, self.offset, self.length]
                .map(|value| {
                    let param = graph.add_param(entry, Some(Kind::Int));
                    inputs.insert(param, value.into());
                    param
                });
            let step = if self.is_step_constant { graph.int(self.step) } else { step };
            let exit =
                graph.add_exit(Exit { offset: 0, reason: Reason::LoopPredicate, frames: vec![], objects: vec![] });
            let checkpoint = graph.add(Op::Checkpoint(exit), None, &[]);
            graph[entry].nodes.push(checkpoint);
            graph.set_end(entry, End::Goto, &[first], &[header]);

            let counter = graph.add_param(header, Some(Kind::Int));
            let tested = if self.ascends != self.is_inclusive { [counter, limit] } else { [limit, counter] };
            graph.set_end(header, End::Branch(Test::Less, !self.is_inclusive), &tested, &[body, after]);
            let index = graph.emit(body, Op::Binary(self.operation), Kind::Int, &[counter, offset]);
            let check = Op::Check { test: Test::Below, expected: true, failure: Failure::Throw(Stub::ThrowIndex) };
            let check = graph.add(check, None, &[index, length]);
            graph[body].nodes.push(check);
            let next = graph.emit(body, Op::Binary(BinaryOp::Add), Kind::Int, &[counter, step]);
            graph.set_end(body, End::Goto, &[next], &[header]);
            (graph, inputs)
        }
    }

    #[test]
    fn the_check_before_a_loop_passes_only_if_every_check_in_it_would() {
        let (mut passed, mut failed) = (0, 0);
        for seed in 0..50_000 {
            let case = Case::random(&mut Rng::with_seed(seed));
            let (mut graph, inputs) = case.graph();
            for_each_loop(&mut graph, optimise_counted);
            let last = &graph[*graph[BlockId::ENTRY].nodes.last().unwrap()];
            let Op::Check { test: Test::Less, expected, .. } = last.op else { continue };
            let [left, right] = [0, 1].map(|index| graph.evaluate(last.args[index], &inputs).unwrap());
            if (left < right) == expected {
                assert!(case.is_safe(), "seed {seed}: {case:?}");
                passed += 1;
            } else {
                // The check is too cautious only for an index that wraps, or a step that passes over the last ones.
                let may_wrap = case.offset.unsigned_abs() > i32::MAX as u32 - 64;
                assert!(!case.is_safe() || may_wrap || case.step.abs() != 1, "seed {seed}: {case:?}");
                failed += 1;
            }
        }
        assert!(passed > 5000 && failed > 5000, "{passed} passed and {failed} failed");
    }
}
