//! Counted loops: checks of what moves with the counter become one check before the loop, and an innermost one polls seldom.
//!
//! An integer that moves in a line without wrapping passes a comparison throughout if it does so at both ends. If the
//! check before the loop fails, nothing has happened yet, and the interpreter runs the loop and throws at the proper time,
//! if at all.

use super::extent::Extent;
use super::loop_edits::STRIP;
use crate::analysis::counter::Counter;
use crate::analysis::loops::LoopInfo;
use crate::ir::{BlockId, Condition, End, Kind, Op, Test, Value};
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;

/// The difference of two longs of this size does not wrap.
const MODERATE: i64 = 1 << 61;

pub fn optimise_counted(info: &mut LoopInfo) {
    info.narrow_limit();
    let Some(counter) = info.counter() else { return };
    let is_innermost = !info.body.blocks[1..].iter().any(|&block| info.cfg.is_reentered(block));
    // After such a node, the poll also serves as the next iteration's invalidation point.
    let may_poll_seldom = is_innermost && !info.nodes().any(|(_, node)| info.graph[node].op.acquires());
    // The check before the loop is some twenty instructions.
    let is_worth_it = !info.graph.short_loops.contains(&info.body.header());
    let is_predicated = is_worth_it && info.checkpoint.is_some() && info.predicate(counter, may_poll_seldom);
    if !is_predicated && !counter.never_wraps(info.graph) {
        return;
    }
    if counter.ascends && info.graph.kind(counter.param) == Kind::Int && info.graph.bounds(counter.first).0 >= 0 {
        info.graph[counter.param].known.non_negative = true;
    }
    if let &[latch] = &info.body.latches[..]
        && let Some(&poll) = info.graph[latch].nodes.last()
        && let Op::Poll(Some(exit)) = info.graph[poll].op
        && may_poll_seldom
    {
        let [first, limit] = [counter.first, counter.limit].map(|end| info.graph.integer_bounds(end));
        let distance = if counter.ascends { limit.1.saturating_sub(first.0) } else { first.1.saturating_sub(limit.0) };
        if distance <= STRIP {
            info.graph[latch].nodes.pop();
        } else if is_worth_it {
            info.graph[poll].op = Op::RarePoll(exit);
        }
    }
}

impl LoopInfo<'_> {
    /// Has a loop that compares an int with a long compare two ints.
    fn narrow_limit(&mut self) {
        let header = self.body.header();
        let block = &self.graph[header];
        let (End::Branch(Test::Less, _), &[wide, limit], Some(_)) = (&block.end, &block.args[..], self.checkpoint)
        else {
            return;
        };
        let is_int_param = |value: &Value| block.params.contains(value) && self.graph.kind(*value) == Kind::Int;
        let param = self.graph[wide].args.first().copied().filter(is_int_param);
        if let (Some(param), Op::Convert(Type::Long), true) = (param, self.graph[wide].op, self.is_invariant(limit)) {
            let narrow = self.narrow(limit, Kind::Int);
            let widened = self.widen(narrow);
            self.require(Condition::new(Test::Equal, widened, limit));
            self.graph[header].args.copy_from_slice(&[param, narrow]);
        }
    }

    /// Replaces checks by one before the loop. Gives whether that shows that the counter cannot wrap.
    fn predicate(&mut self, counter: Counter, wants_no_wrap: bool) -> bool {
        let Some(mut extent) = Extent::of(self, counter) else { return false };
        let is_movable = |&(block, node): &(BlockId, Value)| {
            matches!(self.graph[node].op, Op::Check { .. })
                && !self.graph[block].is_cold
                && self.graph[block].end != End::Try(node)
                && self.cfg.dominates(counter.inside, block)
        };
        let checks: Vec<_> = self.nodes().filter(is_movable).collect();
        let leaves = |&&block: &&BlockId| self.graph[block].targets.iter().any(|&to| !self.body.contains(self.cfg, to));
        let runs_to_its_end = self.body.blocks.iter().filter(leaves).count() == 1;
        let mut has_moved = false;
        for (block, check) in checks {
            let Op::Check { test, expected, .. } = self.graph[check].op else { continue };
            let args = [self.graph[check].args[0], self.graph[check].args[1]];
            // An access under a condition often has an offset that the condition keeps in range.
            let moved = match (test, expected) {
                (Test::Below, true) if args[0] == counter.param || self.runs_every_time(block) => {
                    self.demand_in_range(&mut extent, args)
                }
                _ if !self.runs_every_time(block) => None,
                (Test::Less, _) if runs_to_its_end => self.demand_order(&mut extent, args, expected),
                (Test::Equal, true) => self.demand_alignment(&mut extent, args),
                _ => None,
            };
            if moved.is_some() {
                self.graph[block].nodes.retain(|&node| node != check);
                has_moved = true;
            }
        }
        if !has_moved && !wants_no_wrap {
            return false;
        }
        if !counter.never_wraps(self.graph) {
            extent.demand_no_wrap(self);
        }
        if let Some(condition) = extent.condition(self) {
            self.require(condition);
        }
        true
    }

    fn demand_in_range(&mut self, extent: &mut Extent, [index, length]: [Value; 2]) -> Option<()> {
        let line = self.line(index).filter(|_| self.is_invariant(length))?;
        let [first, last] = extent.ends(self, index, &line);
        let (least, greatest) = if line.slope >= 0 { (first, last) } else { (last, first) };
        let is_long = self.graph.kind(length) == Kind::Long;
        let length = self.widen(length);
        let room = self.long(BinaryOp::Sub, length, greatest);
        let margins = [least, self.with_constant(BinaryOp::Add, room, -1)];
        // These show that no long has wrapped.
        let signs = [greatest, length].into_iter().filter(|_| is_long);
        margins.into_iter().chain(signs).for_each(|margin| extent.demand_natural(margin));
        Some(())
    }

    fn demand_order(&mut self, extent: &mut Extent, args: [Value; 2], is_less: bool) -> Option<()> {
        let lines = [self.line(args[0])?, self.line(args[1])?];
        let range = if self.graph.kind(args[0]) == Kind::Int { Kind::Int.extremes() } else { (-MODERATE, MODERATE) };
        let [left, right] = [0, 1].map(|side| {
            let ends = extent.ends(self, args[side], &lines[side]);
            if lines[side].slope != 0 {
                ends.into_iter().for_each(|end| extent.demand_within(self, end, range));
            }
            ends
        });
        for end in 0..2 {
            extent.demand(self, Condition { test: Test::Less, args: [left[end], right[end]], expected: is_less });
        }
        Some(())
    }

    fn demand_alignment(&mut self, extent: &mut Extent, [bits, zero]: [Value; 2]) -> Option<()> {
        let (Op::Binary(BinaryOp::And), &[address, mask]) = (self.graph[bits].op, &self.graph[bits].args[..]) else {
            return None;
        };
        let mask = self.graph.as_bits(mask).filter(|&mask| (1..1 << 16).contains(&mask) && mask & (mask + 1) == 0)?;
        let is_or = self.graph[address].op == Op::Binary(BinaryOp::Or);
        let terms = if is_or { self.graph[address].args.to_vec() } else { vec![address] };
        let keeps_low_bits = |&term: &Value| self.line(term).is_some_and(|line| line.slope & mask == 0);
        (self.is_invariant(zero) && terms.iter().all(keeps_low_bits)).then(|| {
            let bits = self.initially(bits);
            extent.demand(self, Condition::new(Test::Equal, bits, zero));
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::loops::for_each_loop;
    use crate::ir::evaluate::{Bindings, edgy_int};
    use crate::ir::{Failure, Graph};
    use davit_abi::compiled::Exit;
    use davit_abi::stub::Stub;
    use fastrand::Rng;

    /// `for (i = first; i < limit; i += step) array[i + offset]`, or with another comparison or sign.
    #[derive(Debug)]
    struct Case {
        first: i32,
        limit: i32,
        step: i32,
        ascends: bool,
        is_inclusive: bool,
        operation: BinaryOp,
        offset: i32,
        length: i32,
    }

    impl Case {
        fn random(rng: &mut Rng) -> Case {
            let (first, ascends, size) = (edgy_int(rng), rng.bool(), rng.i32(1..6));
            let sign = if ascends { 1 } else { -1 };
            let operation = rng.choice([BinaryOp::Add, BinaryOp::Sub]).unwrap();
            let index = rng.i32(-2..24);
            let offset = if operation == BinaryOp::Add { index.wrapping_sub(first) } else { first.wrapping_sub(index) };
            let (limit, step) = (first.saturating_add(sign * rng.i32(-3..20)), sign * size);
            let (is_inclusive, length) = (rng.bool(), rng.i32(0..40));
            Case { first, limit, step, ascends, is_inclusive, operation, offset, length }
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
            let [first, limit, offset, length] = [self.first, self.limit, self.offset, self.length].map(|value| {
                let param = graph.add_param(entry, Some(Kind::Int));
                inputs.insert(param, value.into());
                param
            });
            let step = graph.int(self.step);
            let exit = graph.add_exit(Exit { offset: 0, when: Default::default(), frames: vec![], objects: vec![] });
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
                // The check is too cautious only for a step that passes over the last values, where that is not worked out.
                let may_pass_over = case.limit.unsigned_abs() > i32::MAX as u32 - 8;
                assert!(!case.is_safe() || (may_pass_over && case.step.abs() != 1), "seed {seed}: {case:?}");
                failed += 1;
            }
        }
        assert!(passed > 5000 && failed > 5000, "{passed} passed and {failed} failed");
    }
}
