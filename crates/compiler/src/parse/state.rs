//! The abstract state of the frame being parsed, and how paths fork and join.

use super::Parser;
use crate::ir::{BlockId, Condition, End, Kind, Known, Op, Value};

/// Older facts are forgotten beyond this, which bounds the cost of a fork. The passes find them again.
const MAX_FACTS: usize = 24;
/// A branch less likely than this leads to cold code.
const COLD: f32 = 0.005;
/// One whose rarer way is likelier than this may be hard to predict.
const TOSS_UP: f32 = 0.12;
/// A way that is taken less often than this is laid out after the likely ones.
const UNLIKELY: f32 = 0.2;
pub const NEVER: f32 = 0.0;
pub const ALWAYS: f32 = 1.0;
pub const EVEN: f32 = 0.5;

#[derive(Clone, Default)]
pub struct State {
    pub locals: Vec<Value>,
    pub stack: Vec<Value>,
    /// What tests on the way here have shown, the latest last.
    pub facts: Vec<(Value, Known)>,
    /// The unboxed vectors that have had to be allocated on the way here, with their objects.
    pub allocated: Vec<(Value, Value)>,
    /// Estimated visits for each run of the root method.
    pub frequency: f32,
    pub is_cold: bool,
    /// Whether the thread may have synchronised with another since invalid code could last have left.
    pub has_acquired: bool,
}

/// A block that has no end yet, and the state there.
pub struct Path {
    pub block: BlockId,
    pub state: State,
}

impl Parser<'_, '_> {
    pub fn push(&mut self, value: Value) {
        self.state.stack.push(value);
        if self.graph.kind(value).slots() == 2 {
            self.state.stack.push(Value::NONE);
        }
    }

    pub fn pop(&mut self) -> Value {
        std::iter::from_fn(|| self.state.stack.pop()).find(|&value| value != Value::NONE).expect("verified code")
    }

    pub fn pop_two(&mut self) -> (Value, Value) {
        let right = self.pop();
        (self.pop(), right)
    }

    pub fn current(&self) -> BlockId {
        self.block.expect("the code being parsed is reachable")
    }

    pub fn append(&mut self, op: Op, kind: Option<Kind>, args: &[Value]) -> Value {
        let node = self.graph.add(op, kind, args);
        self.place(node)
    }

    fn place(&mut self, node: Value) -> Value {
        for index in 0..self.graph[node].args.len() {
            self.graph[node].args[index] = self.allocated(self.graph[node].args[index]);
        }
        let (op, block) = (self.graph[node].op, self.current());
        self.graph[block].nodes.push(node);
        self.placed_nodes += 1;
        self.state.has_acquired = op.acquires() || (self.state.has_acquired && !op.leaves_invalid_code());
        node
    }

    /// An operation without side effects, folded if it can be.
    pub fn emit(&mut self, op: Op, kind: Kind, args: &[Value]) -> Value {
        let node = self.graph.add(op, Some(kind), args);
        self.fold(node).unwrap_or_else(|| self.place(node))
    }

    /// An operation during which the frame can be seen.
    pub fn append_visible(&mut self, op: Op, kind: Option<Kind>, args: &[Value]) -> Value {
        let node = self.append(op, kind, args);
        self.graph[node].scope = self.scope();
        node
    }

    pub fn assume(&mut self, condition: Condition) {
        if let Some((value, known)) = self.learn(condition) {
            self.know(value, known);
        }
    }

    pub fn know(&mut self, value: Value, known: Known) {
        let facts = &mut self.state.facts;
        facts.retain(|fact| fact.0 != value);
        facts.drain(..facts.len().saturating_sub(MAX_FACTS - 1));
        facts.push((value, known));
        self.sharpen(value, known);
    }

    fn sharpen(&mut self, value: Value, known: Known) {
        let old = std::mem::replace(&mut self.graph[value].known, known);
        self.sharpened.push((value, old));
    }

    /// Stops parsing here. Nodes go back to saying only what is true everywhere.
    fn forget(&mut self) -> Option<BlockId> {
        while let Some((value, known)) = self.sharpened.pop() {
            self.graph[value].known = known;
        }
        self.block.take()
    }

    pub fn end(&mut self, end: End, args: &[Value], targets: &[BlockId]) {
        let block = self.forget().expect("the code being parsed is reachable");
        self.graph.set_end(block, end, args, targets);
    }

    pub fn suspend(&mut self) -> Option<Path> {
        Some(Path { block: self.forget()?, state: std::mem::take(&mut self.state) })
    }

    pub fn resume(&mut self, path: Path) {
        (self.block, self.state) = (Some(path.block), path.state);
        for index in 0..self.state.facts.len() {
            let (value, known) = self.state.facts[index];
            self.sharpen(value, known);
        }
    }

    /// A new block for a share of the present state's visits.
    pub fn offshoot(&mut self, share: f32) -> Path {
        let mut state = self.state.clone();
        self.copied_slots += state.locals.len() + state.stack.len() + state.facts.len();
        state.frequency *= share;
        state.is_cold |= share < COLD;
        let block = self.graph.add_block(state.is_cold);
        self.graph[block].is_toss_up = share.min(ALWAYS - share) > TOSS_UP;
        self.graph[block].is_unlikely = share < UNLIKELY;
        Path { block, state }
    }

    /// Goes on where the condition holds, if it can, and gives the path on which it does not.
    pub fn fork(&mut self, condition: Condition, probability: f32) -> Option<Path> {
        let condition = self.graph.canonical(condition);
        match self.decide(condition) {
            Some(true) => return None,
            Some(false) => return self.suspend(),
            None => {}
        }
        let condition = Condition { args: condition.args.map(|arg| self.allocated(arg)), ..condition };
        let (holds, mut fails) = (self.offshoot(probability), self.offshoot(1.0 - probability));
        fails.state.facts.extend(self.learn(condition.negated()));
        let is_likely = probability >= EVEN;
        let targets = if is_likely { [holds.block, fails.block] } else { [fails.block, holds.block] };
        self.end(End::Branch(condition.test, condition.expected == is_likely), &condition.args, &targets);
        self.resume(holds);
        self.assume(condition);
        Some(fails)
    }

    /// Goes on where the present path, if any, and these others meet.
    pub fn join(&mut self, mut paths: Vec<Path>) {
        paths.extend(self.suspend());
        if paths.len() < 2 {
            return paths.into_iter().for_each(|path| self.resume(path));
        }
        let mut paths = self.agree_on_boxes(paths);
        let is_cold = paths.iter().all(|path| path.state.is_cold);
        let block = self.graph.add_block(is_cold);
        paths.iter().for_each(|path| self.graph.set_end(path.block, End::Goto, &[], &[block]));
        let (local_count, depth) = (paths[0].state.locals.len(), paths[0].state.stack.len());
        let mut state = State {
            locals: (0..local_count).map(|slot| self.meet(block, &paths, |state| state.locals[slot])).collect(),
            stack: (0..depth).map(|slot| self.meet(block, &paths, |state| state.stack[slot])).collect(),
            facts: std::mem::take(&mut paths[0].state.facts),
            allocated: std::mem::take(&mut paths[0].state.allocated),
            frequency: paths.iter().map(|path| path.state.frequency).sum(),
            is_cold,
            has_acquired: paths.iter().any(|path| path.state.has_acquired),
        };
        for path in &paths[1..] {
            state.allocated.retain(|pair| path.state.allocated.contains(pair));
            state.facts.retain_mut(|(value, known)| {
                let Some(other) = path.state.facts.iter().rfind(|fact| fact.0 == *value) else { return false };
                *known = known.either(other.1);
                true
            });
        }
        self.resume(Path { block, state });
    }

    /// The value of one slot after a join.
    fn meet(&mut self, block: BlockId, paths: &[Path], slot: impl Fn(&State) -> Value) -> Value {
        let first = slot(&paths[0].state);
        let mut values = paths.iter().map(|path| slot(&path.state));
        if values.clone().all(|value| value == first) {
            return first;
        }
        if values.any(|value| value == Value::NONE || first == Value::NONE) {
            return Value::NONE;
        }
        if self.graph[first].op == Op::Unboxed {
            paths.iter().for_each(|path| self.pass(path.block, slot(&path.state)));
            return self.receive(block, first);
        }
        let kind = self.graph[first].kind;
        let param = self.graph.add_param(block, kind);
        let mut known: Option<Known> = None;
        for path in paths {
            let value = slot(&path.state);
            self.graph[path.block].args.push(value);
            let fact = path.state.facts.iter().rfind(|fact| fact.0 == value);
            let mut here = fact.map_or(self.graph[value].known, |fact| fact.1);
            here.is_bit = kind == Some(Kind::Int) && self.is_bit(value);
            known = Some(known.map_or(here, |known| known.either(here)));
        }
        self.graph[param].known = known.unwrap_or_default();
        param
    }
}
