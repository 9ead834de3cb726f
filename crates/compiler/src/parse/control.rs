//! Regions in order, loops, branches and switches.
//!
//! A region is parsed once every earlier one has been, from the join of the paths that reached it. A loop that is
//! entered in the middle, as on-stack replacement may, is parsed from there to its end and then again from its
//! header, which leaves natural loops.

use super::Parser;
use super::plan::Header;
use super::state::{EVEN, Path};
use crate::ir::{BlockId, Condition, End, Kind, Op, Test, Value};
use davit_abi::compiled::{Reason, Tier};
use davit_abi::probe::Edge;
use davit_abi::query::Body;
use davit_classfile::bytecode::{BinaryOp, Switch, op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// How many times a loop is taken to run.
const TRIPS: f32 = 8.0;
/// A loop is taken to run no more often than this, so that what follows it does not seem cold.
const MOST_TRIPS: f32 = 100.0;
/// A branch must have gone the other way this often before it is taken never to go this way.
const PRUNING_EVIDENCE: u32 = 50;
/// A loop that goes round this often for each time that it ends is long.
const LONG_TRIPS: u32 = 24;
const SHORT_TRIPS: f32 = 10.0;

#[derive(Default)]
pub struct Agenda {
    /// By rank: a region, and the paths that have reached it.
    ahead: BTreeMap<u32, (usize, Vec<Path>)>,
    /// The same for headers that were reached from inside their loop.
    behind: BTreeMap<u32, (usize, Vec<Path>)>,
    /// By rank: each parsed header's block, and the locals that its first parameters are for, with their values there.
    headers: BTreeMap<u32, (BlockId, Vec<(usize, Value)>)>,
}

impl Agenda {
    fn next(&mut self) -> Option<(usize, Vec<Path>)> {
        if let Some((_, next)) = self.ahead.pop_first() {
            return Some(next);
        }
        let (rank, next) = self.behind.pop_last()?;
        // The loops from here on are parsed afresh.
        self.headers.split_off(&rank);
        Some(next)
    }
}

impl Parser<'_, '_> {
    pub fn parse_regions(&mut self, start: usize) {
        self.drop_dead_locals(start);
        self.parse_region(start);
        while !self.is_oversized() {
            let Some((region, paths)) = self.frame_mut().agenda.next() else { break };
            self.join(paths);
            self.parse_region(region);
        }
    }

    fn parse_region(&mut self, index: usize) {
        let (plan, body) = (self.frame().plan.clone(), self.frame().body);
        let (region, block) = (&plan.regions[index], body.flow.blocks().get(index));
        let frame = self.frame_mut();
        (frame.region, frame.locks) = (index, region.locks);
        frame.bci = block.map_or_else(|| body.code.handlers[usize::from(region.rows[0])].start, |block| block.start);
        if let Some(header) = &region.header {
            self.open_loop(header, region.rank, block.is_some());
        }
        let Some(block) = block else { return self.search_handlers(&region.rows) };
        for (bci, instruction) in block.instructions(body.code) {
            self.frame_mut().bci = bci as u16;
            if self.request.tier != Tier::Baseline || self.scrutiny.keeps_frames {
                self.stack_before.clone_from(&self.state.stack);
            }
            if self.request.is_stressed && self.request.speculates {
                self.stress();
            }
            self.parse_instruction(instruction, block.end);
            if self.block.is_none() {
                return;
            }
            if self.is_oversized() {
                return self.end(End::Unreachable, &[], &[]);
            }
        }
        self.goto(block.end);
    }

    fn open_loop(&mut self, header: &Header, rank: u32, is_bytecode: bool) {
        self.stack_before.clone_from(&self.state.stack);
        let varies = |slot: &usize| !matches!(header, Header::Natural(stored) if !stored[*slot]);
        let slots: Vec<_> = (0..self.state.locals.len())
            .filter(|&slot| self.state.locals[slot] != Value::NONE)
            .filter(varies)
            .collect();
        self.settle_boxes_before_loop(&slots, is_bytecode && matches!(header, Header::Natural(_)));
        let counts = if is_bytecode { self.measured(&[Edge::IntoLoop, Edge::Trip]) } else { None };
        let trips = counts.map(|counts| (counts[1] as f32 / counts[0].max(1) as f32).clamp(1.0, MOST_TRIPS));
        self.count_edge(Edge::IntoLoop);
        if is_bytecode && !self.request.counts {
            // Otherwise a method that is inlined in the loop would need a point in every iteration.
            self.leave_if_invalid();
        }
        if is_bytecode && self.request.tier >= Tier::Optimised && self.may_speculate() {
            self.append_exiting(Op::Checkpoint, Reason::LoopPredicate, &[]);
        }
        let Some(Path { block: before, mut state }) = self.suspend() else { return };
        if matches!(header, Header::Irreducible) {
            state.facts.clear();
        }
        let block = self.graph.add_block(state.is_cold);
        self.graph.set_end(before, End::Goto, &[], &[block]);
        let mut vary = |value: &mut Value| {
            self.pass(before, *value);
            *value = self.receive(block, *value);
        };
        slots.iter().for_each(|&slot| vary(&mut state.locals[slot]));
        state.stack.iter_mut().filter(|value| **value != Value::NONE).for_each(vary);
        state.frequency *= trips.unwrap_or(TRIPS);
        // Only a loop that starts at an instruction has an exit at its polls.
        state.has_acquired |= !is_bytecode;
        let slots = slots.into_iter().map(|slot| (slot, state.locals[slot])).collect();
        self.frame_mut().agenda.headers.insert(rank, (block, slots));
        self.resume(Path { block, state });
        self.count_edge(Edge::Trip);
        if self.request.counts {
            let may_upgrade = self.frames.len() == 1 && self.state.stack.is_empty();
            let reason = if may_upgrade { Reason::Upgrade } else { Reason::Lazy };
            self.stack_before.clone_from(&self.state.stack);
            match is_bytecode {
                true => self.append_exiting(|exit| Op::Count(Some(exit)), reason, &[]),
                false => _ = self.append_visible(Op::Count(None), None, &[]),
            }
        } else if is_bytecode && trips.map_or_else(|| self.is_long_loop(), |trips| trips > LONG_TRIPS as f32) {
            self.graph.long_loops.push(block);
        } else if trips.is_some_and(|trips| trips < SHORT_TRIPS) {
            self.graph.short_loops.push(block);
        }
    }

    /// For the present region, which is a loop's header.
    fn is_long_loop(&mut self) -> bool {
        let (method, body) = (self.frame().method, self.frame().body);
        let test = body.flow.blocks()[self.frame().region].instructions(body.code).last();
        let counts = test.and_then(|(bci, _)| self.vm.vm.branch_counts(method, bci as u16));
        counts.is_some_and(|[one, other]| one.max(other) / LONG_TRIPS > one.min(other))
    }

    /// Goes back to a loop's header, where an exit on the way leads.
    fn close_loop(&mut self, region: usize, header: BlockId, slots: &[(usize, Value)]) {
        let start = self.frame().body.flow.blocks().get(region).map(|block| block.start);
        let bci = self.frame().bci;
        self.frame_mut().bci = start.unwrap_or(bci);
        // The branch's other path may still need this for an exit of its own.
        let stack_before = std::mem::replace(&mut self.stack_before, self.state.stack.clone());
        self.settle_boxes_after_loop(slots, start.is_some());
        match start {
            _ if self.request.counts => {}
            Some(_) => self.poll(),
            None => _ = self.append_visible(Op::Poll(None), None, &[]),
        }
        (self.frame_mut().bci, self.stack_before) = (bci, stack_before);
        let locals = slots.iter().map(|&(slot, _)| self.state.locals[slot]);
        let values: Vec<_> =
            locals.chain(self.state.stack.iter().copied().filter(|&value| value != Value::NONE)).collect();
        let latch = self.current();
        self.end(End::Goto, &[], &[header]);
        values.into_iter().for_each(|value| self.pass(latch, value));
    }

    fn region_at(&self, bci: u16) -> usize {
        self.frame().body.flow.block_at(bci).expect("a branch target is reachable")
    }

    pub fn goto(&mut self, bci: u16) {
        self.goto_region(self.region_at(bci));
    }

    /// Ends the present path, if there is one.
    pub fn goto_region(&mut self, index: usize) {
        if self.block.is_none() {
            return;
        }
        let frame = self.frames.last_mut().expect("a method is being parsed");
        let rank = frame.plan.regions[index].rank;
        if let Some((header, slots)) = frame.agenda.headers.get(&rank).cloned() {
            return self.close_loop(index, header, &slots);
        }
        let is_ahead = rank > frame.plan.regions[frame.region].rank;
        self.drop_dead_locals(index);
        let path = self.suspend();
        let agenda = &mut self.frame_mut().agenda;
        let list = if is_ahead { &mut agenda.ahead } else { &mut agenda.behind };
        list.entry(rank).or_insert((index, Vec::new())).1.extend(path);
    }

    fn drop_dead_locals(&mut self, index: usize) {
        let frame = self.frame();
        let Body { code, flow, .. } = frame.body;
        let rows = &frame.plan.regions[index].rows;
        let handlers = rows.iter().filter_map(|&row| flow.block_at(code.handlers[usize::from(row)].handler));
        let mut live = SmallVec::<[Value; 32]>::from_elem(Value::NONE, self.state.locals.len());
        for (slot, _) in handlers.chain(rows.is_empty().then_some(index)).flat_map(|block| flow.live_locals(block)) {
            live[usize::from(slot)] = self.state.locals[usize::from(slot)];
        }
        self.state.locals.copy_from_slice(&live);
    }

    /// Whether the block at `bci` ends by throwing.
    fn throws_at(&self, bci: u16) -> bool {
        let body = self.frame().body;
        let block = &body.flow.blocks()[self.region_at(bci)];
        block.successors.is_empty() && body.code.bytes[usize::from(block.end) - 1] == op::ATHROW
    }

    fn leaves_loop(&self, bci: u16) -> bool {
        let regions = &self.frame().plan.regions;
        regions[self.region_at(bci)].loop_depth < regions[self.frame().region].loop_depth
    }

    pub fn branch(&mut self, condition: Condition, taken: u16, next: u16) {
        let condition = self.graph.canonical(condition);
        if let Some(holds) = self.decide(condition) {
            return self.goto(if holds { taken } else { next });
        }
        let (method, bci) = self.site();
        let seen = self.vm.vm.branch_counts(method, bci).filter(|&counts| counts != [0, 0]);
        let measured = self.measured(&[Edge::To(taken), Edge::To(next)]).map(|counts| [counts[0], counts[1]]);
        // Probing code keeps every way that has been gone, or it could not measure that.
        let is_probed = self.request.tier == Tier::Probing && seen.is_some_and(|seen| !seen.contains(&0));
        let counts = measured.map(|counts| counts.map(|count| count.max(is_probed.into()))).or(seen);
        if let Some(counts @ ([0, _] | [_, 0])) = counts
            && (counts[0].max(counts[1]) >= PRUNING_EVIDENCE
                || self.throws_at(if counts[0] == 0 { taken } else { next }))
            && self.may_speculate()
        {
            let (condition, target) = if counts[0] == 0 { (condition.negated(), next) } else { (condition, taken) };
            self.speculate(condition, Reason::UntakenBranch);
            return self.goto(target);
        }
        let leaves = [taken, next].map(|target| self.leaves_loop(target) && !self.throws_at(target));
        let share = |[taken, not_taken]: [u32; 2]| (taken as f32 + 0.5) / (taken as f32 + not_taken as f32 + 1.0);
        let probability = match (counts.map(share), leaves) {
            (Some(share), [true, false]) if measured.is_some() => share.max(1.0 / MOST_TRIPS),
            (Some(share), [false, true]) if measured.is_some() => share.min(1.0 - 1.0 / MOST_TRIPS),
            (_, [true, false]) => 1.0 / TRIPS,
            (_, [false, true]) => 1.0 - 1.0 / TRIPS,
            (Some(share), _) => share,
            _ if self.throws_at(taken) => 0.0,
            _ if self.throws_at(next) => 1.0,
            _ => EVEN,
        };
        let jumps = self.fork(condition.negated(), 1.0 - probability);
        let ways = [jumps.as_ref().map(|path| path.block), self.block];
        ways.into_iter()
            .zip(leaves)
            .filter_map(|(way, leaves)| way.filter(|_| leaves))
            .for_each(|way| self.graph[way].is_unlikely = false);
        self.follow(next);
        self.join(Vec::from_iter(jumps));
        self.follow(taken);
    }

    /// Goes one of the ways of a branch or a switch.
    fn follow(&mut self, target: u16) {
        self.count_edge(Edge::To(target));
        self.goto(target);
    }

    pub fn switch(&mut self, switch: Switch) {
        let key = self.pop();
        if let Some(key) = self.graph.as_bits(key) {
            let case = switch.cases().find(|case| i64::from(case.0) == key);
            return self.goto(case.map_or(switch.default(), |case| case.1));
        }
        let (method, bci) = self.site();
        let counts = self.vm.vm.switch_counts(method, bci).unwrap_or_default();
        let total: f32 = counts.iter().map(|&count| count as f32).sum();
        let mut shares = FxHashMap::default();
        for (index, target) in switch.cases().map(|case| case.1).chain([switch.default()]).enumerate() {
            let share = if total > 0.0 { counts[index] as f32 / total } else { 1.0 / TRIPS };
            *shares.entry(target).or_insert(0.0) += share;
        }
        let targets = Vec::from_iter(shares.keys().copied());
        if let Some(counts) = self.measured(&Vec::from_iter(targets.iter().copied().map(Edge::To))) {
            let sum: f32 = counts.iter().map(|&count| count as f32).sum();
            for (target, count) in targets.into_iter().zip(counts) {
                // A switch has many rare ways, so only those that the interpreter has not gone either are left out.
                shares.entry(target).and_modify(|share| *share = (count as f32 / sum).max(share.min(f32::EPSILON)));
            }
        }
        // Each target has had a fair chance to be reached.
        let prunes = total >= PRUNING_EVIDENCE.max(4 * shares.len() as u32) as f32 && self.may_speculate();
        let arm = |target: u16| match shares[&target] {
            0.0 if prunes => Arm { target: None, share: 0.0 },
            share => Arm { target: Some(target), share: f32::clamp(share, 0.006, 1.0) },
        };
        let default = arm(switch.default());
        let cases = switch.cases().map(|(key, target)| (key, arm(target)));
        self.choose(key, &cases.filter(|case| case.1 != default).collect::<Vec<_>>(), default);
    }

    fn take(&mut self, arm: Arm) {
        match arm.target {
            Some(target) => self.follow(target),
            None if self.block.is_some() => self.give_up(Reason::UntakenBranch),
            None => {}
        }
    }

    /// A table where the keys are dense, and otherwise a binary search.
    fn choose(&mut self, key: Value, cases: &[(i32, Arm)], default: Arm) {
        if self.block.is_none() {
            return;
        }
        if cases.len() <= 4 {
            let mut cases = cases.to_vec();
            cases.sort_by(|one, other| other.1.share.total_cmp(&one.1.share));
            for (index, &(case, arm)) in cases.iter().enumerate() {
                let remaining = cases[index..].iter().map(|case| case.1.share).sum::<f32>() + default.share;
                let case = self.graph.int(case);
                let others = self.fork(Condition::new(Test::Equal, key, case), arm.share / remaining.max(f32::EPSILON));
                self.take(arm);
                let Some(others) = others else { return };
                self.resume(others);
            }
            return self.take(default);
        }
        let low = cases[0].0;
        let span = cases[cases.len() - 1].0.abs_diff(low) as usize;
        if span > 8 * cases.len() {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let pivot = self.graph.int(upper[0].0);
            let others = self.fork(Condition::new(Test::Less, key, pivot), EVEN);
            self.choose(key, lower, default);
            self.join(Vec::from_iter(others));
            return self.choose(key, upper, default);
        }
        let mut arms = vec![default];
        let mut table = vec![0; span + 1];
        for &(case, arm) in cases {
            let position = arms.iter().position(|&known| known == arm).unwrap_or_else(|| {
                arms.push(arm);
                arms.len() - 1
            });
            table[case.abs_diff(low) as usize] = position as u16;
        }
        let low = self.graph.int(low);
        let index = self.emit(Op::Binary(BinaryOp::Sub), Kind::Int, &[key, low]);
        let paths: Vec<_> = arms.iter().map(|arm| self.offshoot(arm.share)).collect();
        self.end(End::Table(table.into()), &[index], &paths.iter().map(|path| path.block).collect::<Vec<_>>());
        for (path, arm) in paths.into_iter().zip(arms) {
            // One jump leads to any of them, however rare.
            self.graph[path.block].is_unlikely = false;
            self.resume(path);
            self.take(arm);
        }
    }
}

/// Where some of a switch's keys lead; nowhere if they are taken never to come.
#[derive(Clone, Copy, PartialEq)]
struct Arm {
    target: Option<u16>,
    share: f32,
}
