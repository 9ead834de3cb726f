//! One walk down the dominator tree that folds, numbers values, removes checks and branches whose outcome is already
//! known, and forwards loads.
//!
//! What a block learns holds in the blocks that it dominates and in no other, so every fact is logged, and undone on the
//! way back up. A check teaches only the path on which it passed. What memory holds follows edges instead: a merge keeps
//! what its predecessors agree on, and a loop's header what the loop does not write.

use crate::fold::Unit;
use crate::ir::{
    Access, Args, BlockId, Cfg, Clobber, Condition, End, Failure, Known, Mode, Null, Op, Place, Test, Value,
};
use cranelift_entity::SecondaryMap;
use davit_classfile::Type;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::hash_map::Entry;

const MAX_REMEMBERED: usize = 32;

/// A place in memory, and what it holds.
#[derive(Clone, Copy, PartialEq)]
struct Contents {
    place: Place,
    ty: Type,
    base: Value,
    index: Value,
    value: Value,
    /// A store's value is not yet narrowed to the type.
    was_stored: bool,
}

impl Contents {
    fn survives(&self, clobber: Clobber) -> bool {
        !clobber.reaches(self.place, self.ty)
    }
}

enum Undo {
    Known(Value, Known),
    Numbered((Op, Args)),
    Outcome((Test, [Value; 2])),
}

struct Simplifier<'a, 'vm> {
    unit: &'a mut Unit<'vm>,
    cfg: Cfg,
    numbered: FxHashMap<(Op, Args), Value>,
    outcomes: FxHashMap<(Test, [Value; 2]), bool>,
    undo: Vec<Undo>,
    memory: Vec<Contents>,
    /// Once the block has been visited.
    memory_at_end: SecondaryMap<BlockId, Option<Vec<Contents>>>,
}

pub fn simplify(unit: &mut Unit) {
    let cfg = Cfg::with_dominators(&unit.graph);
    let mut children = unit.graph.block_table(SmallVec::<[BlockId; 2]>::new());
    cfg.order[1..].iter().for_each(|&block| children[cfg.dominator(block)].push(block));
    let memory_at_end = unit.graph.block_table(None);
    let (numbered, outcomes, undo, memory) = Default::default();
    let mut simplifier = Simplifier { unit, cfg, numbered, outcomes, undo, memory, memory_at_end };
    // Children in order, so that a block follows all its predecessors but those that close a loop.
    let mut pending = vec![(BlockId::ENTRY, 0)];
    while let Some((block, mark)) = pending.pop() {
        simplifier.rewind(mark);
        if simplifier.enter(block) {
            simplifier.visit(block);
            pending.extend(children[block].iter().rev().map(|&child| (child, simplifier.undo.len())));
        }
    }
    simplifier.rewind(0);
}

/// The order of an equality's arguments does not matter.
fn key(condition: Condition) -> (Test, [Value; 2]) {
    match condition.test {
        Test::Equal => {
            (Test::Equal, [condition.args[0].min(condition.args[1]), condition.args[0].max(condition.args[1])])
        }
        test => (test, condition.args),
    }
}

impl Simplifier<'_, '_> {
    fn rewind(&mut self, mark: usize) {
        for undo in self.undo.drain(mark..).rev() {
            match undo {
                Undo::Known(value, known) => self.unit.graph[value].known = known,
                Undo::Numbered(key) => _ = self.numbered.remove(&key),
                Undo::Outcome(key) => _ = self.outcomes.remove(&key),
            }
        }
    }

    /// Works out what holds on entry. Gives whether the block can still be reached.
    fn enter(&mut self, block: BlockId) -> bool {
        if block == BlockId::ENTRY {
            return true;
        }
        let graph = &self.unit.graph;
        let arrives = |&from: &BlockId| self.memory_at_end[from].is_some() && graph[from].targets.contains(&block);
        let sources: SmallVec<[BlockId; 4]> = self.cfg.predecessors(block).iter().copied().filter(arrives).collect();
        let is_reentered = self.cfg.is_reentered(block);
        let natural_loop = if is_reentered { self.cfg.natural_loop(block) } else { None };
        let mut memories = sources.iter().filter_map(|&from| self.memory_at_end[from].as_ref());
        match memories.next() {
            _ if is_reentered && natural_loop.is_none() => self.memory.clear(),
            Some(first) => self.memory.clone_from(first),
            None => return false,
        }
        memories.for_each(|other| self.memory.retain(|contents| other.contains(contents)));
        for &node in natural_loop.iter().flat_map(|found| &found.blocks).flat_map(|&member| &graph[member].nodes) {
            let clobber = graph[node].op.clobber();
            if clobber != Clobber::Nothing {
                self.memory.retain(|contents| contents.survives(clobber));
            }
        }
        if let ([from], false) = (&sources[..], is_reentered) {
            self.follow(*from, block);
        }
        true
    }

    /// Learns from the only edge into a block.
    fn follow(&mut self, from: BlockId, block: BlockId) {
        let graph = &mut self.unit.graph;
        match graph[from].end {
            End::Goto => {
                (0..graph[block].params.len()).for_each(|n| graph.replace(graph[block].params[n], graph[from].args[n]))
            }
            End::Branch(test, expected) => {
                let args = [graph[from].args[0], graph[from].args[1]];
                let expected = expected == (graph[from].targets[0] == block);
                self.assume(Condition { test, args, expected });
            }
            End::Try(thrower) if graph[from].targets[0] == block => {
                if let Op::Check { test, expected, .. } = graph[thrower].op {
                    let args = [graph[thrower].args[0], graph[thrower].args[1]];
                    self.assume(Condition { test, args, expected });
                }
            }
            _ => {}
        }
    }

    fn assume(&mut self, condition: Condition) {
        match self.outcomes.entry(key(condition)) {
            // This path is dead. The opposite fact belongs to a dominator, and still holds on the paths beside it.
            Entry::Occupied(known) if *known.get() != condition.expected => return,
            Entry::Occupied(_) => {}
            Entry::Vacant(unknown) => {
                unknown.insert(condition.expected);
                self.undo.push(Undo::Outcome(key(condition)));
            }
        }
        if let Some((value, known)) = self.unit.learn(condition) {
            self.undo.push(Undo::Known(value, std::mem::replace(&mut self.unit.graph[value].known, known)));
        }
    }

    fn decide(&mut self, condition: Condition) -> Option<bool> {
        let outcome = |test| self.outcomes.get(&key(Condition { test, ..condition })).copied();
        let known = outcome(condition.test).or_else(|| match condition.test {
            Test::Below if self.unit.graph[condition.args[0]].kind == Some(crate::ir::Kind::Int) => {
                outcome(Test::Less).filter(|&is_less| is_less && self.unit.graph.bounds(condition.args[0]).0 >= 0)
            }
            Test::Instance(search, Null::Impossible) => {
                outcome(Test::Instance(search, Null::Fails)).or_else(|| outcome(Test::Instance(search, Null::Passes)))
            }
            _ => None,
        });
        known.map(|holds| holds == condition.expected).or_else(|| self.unit.decide(condition))
    }

    fn visit(&mut self, block: BlockId) {
        let mut nodes = std::mem::take(&mut self.unit.graph[block].nodes);
        let thrower = if let End::Try(thrower) = self.unit.graph[block].end { Some(thrower) } else { None };
        nodes.retain(|&node| self.keeps(node, Some(node) == thrower));
        self.unit.graph.resolve_end(block);
        if thrower.is_some() && nodes.last() != thrower.as_ref() {
            self.choose_target(block, 0);
        }
        self.unit.graph[block].nodes = nodes;
        self.simplify_end(block);
        self.memory_at_end[block] = Some(std::mem::take(&mut self.memory));
    }

    fn choose_target(&mut self, block: BlockId, position: usize) {
        let target = self.unit.graph[block].targets[position];
        self.unit.graph.set_end(block, End::Goto, &[], &[target]);
    }

    fn simplify_end(&mut self, block: BlockId) {
        let graph = &self.unit.graph;
        match graph[block].end {
            End::Branch(test, expected) => {
                let condition =
                    graph.canonical(Condition { test, args: [graph[block].args[0], graph[block].args[1]], expected });
                if let Some(holds) = self.decide(condition) {
                    return self.choose_target(block, usize::from(!holds));
                }
                self.unit.graph[block].end = End::Branch(condition.test, condition.expected);
                self.unit.graph[block].args.copy_from_slice(&condition.args);
            }
            End::Table(ref table) => {
                if let Some(index) = graph.as_bits(graph[block].args[0]) {
                    self.choose_target(block, table.get(index as usize).copied().unwrap_or(0).into());
                }
            }
            _ => {}
        }
    }

    fn keeps(&mut self, node: Value, has_handler: bool) -> bool {
        self.unit.graph.resolve_args(node);
        if let Op::Check { test, expected, failure } = self.unit.graph[node].op {
            let args = &self.unit.graph[node].args;
            let mut condition = Condition { test, args: [args[0], args[1]], expected };
            if matches!(failure, Failure::Exit(_)) || matches!(test, Test::Instance(..)) {
                condition = self.unit.graph.canonical(condition);
            }
            if self.decide(condition) == Some(true) {
                return false;
            }
            self.unit.graph[node].op = Op::Check { test: condition.test, expected: condition.expected, failure };
            self.unit.graph[node].args[..2].copy_from_slice(&condition.args);
            if !has_handler {
                self.assume(condition);
            }
            return true;
        }
        let same = self.track_memory(node).or_else(|| self.unit.fold(node)).or_else(|| self.number(node));
        if let Some(same) = same {
            self.unit.graph.replace(node, same);
        }
        same.is_none()
    }

    fn number(&mut self, node: Value) -> Option<Value> {
        let data = &self.unit.graph[node];
        if !data.op.is_pure() {
            return None;
        }
        let key = (data.op, data.args.clone());
        if let Some(&same) = self.numbered.get(&key) {
            return Some(same);
        }
        self.numbered.insert(key.clone(), node);
        self.undo.push(Undo::Numbered(key));
        None
    }

    /// Gives the value that a load is known to read.
    fn track_memory(&mut self, node: Value) -> Option<Value> {
        let graph = &self.unit.graph;
        let (op, args) = (graph[node].op, &graph[node].args);
        let is_new = |value: Value| matches!(graph[value].op, Op::New | Op::NewArray);
        let clobber = op.clobber();
        let (Op::Load(Access { place, ty, mode }) | Op::Store(Access { place, ty, mode })) = op else {
            self.memory.retain(|contents| contents.survives(clobber));
            return None;
        };
        let (base, index) = (args[0], if place == Place::Element { args[1] } else { Value::NONE });
        let is_elsewhere = |contents: &Contents| {
            let are_different_constants = || graph.as_bits(index).is_some() && graph.as_bits(contents.index).is_some();
            (contents.base != base && is_new(base) && is_new(contents.base))
                || (place == Place::Element && contents.index != index && are_different_constants())
        };
        self.memory.retain(|contents| {
            contents.survives(clobber) || (clobber != Clobber::Everything && is_elsewhere(contents))
        });
        if matches!(place, Place::Raw | Place::Bytes) || matches!(mode, Mode::Volatile | Mode::Watched) {
            return None;
        }
        let was_stored = matches!(op, Op::Store(_));
        let value = if was_stored { args[args.len() - 1] } else { node };
        let is_same = |known: &&Contents| (known.place, known.ty, known.base, known.index) == (place, ty, base, index);
        if !was_stored {
            if let Some(&known) = self.memory.iter().find(is_same) {
                if !known.was_stored || !matches!(ty, Type::Byte | Type::Char | Type::Short) {
                    return Some(known.value);
                }
                let narrowed = &mut self.unit.graph[node];
                (narrowed.op, narrowed.args) = (Op::Convert(ty), Args::from_slice(&[known.value]));
                return None;
            }
            if let Some(constant) = self.unit.fold(node) {
                return Some(constant);
            }
        }
        if self.memory.len() == MAX_REMEMBERED {
            self.memory.remove(0);
        }
        self.memory.push(Contents { place, ty, base, index, value, was_stored });
        None
    }
}
