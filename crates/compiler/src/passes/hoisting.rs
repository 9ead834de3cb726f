//! Moves what does not vary out of loops.
//!
//! A hoisted node runs even where the loop would not have reached it, so it must be harmless there. Arithmetic is, unless
//! it divides. A read of an object is if nothing that is left in the loop tests that object, for then whatever made the
//! read safe came before the loop; and the loop must not write the place. A check moves only where the loop has a
//! checkpoint: it then leaves for the interpreter, which runs the loop and throws at the proper time, if at all.

use crate::analysis::loops::LoopInfo;
use crate::ir::{Access, Block, BlockId, Clobber, Condition, End, Kind, Mode, Null, Op, Place, Test, Value};
use davit_abi::query::Effect;
use davit_classfile::bytecode::BinaryOp;
use rustc_hash::FxHashSet;

pub fn hoist(info: &mut LoopInfo) {
    // Across a call, a hoisted value would only be spilled.
    if !info.nodes().any(|(block, node)| info.graph[node].op == Op::Call && info.runs_every_time(block)) {
        info.hoist();
    }
}

impl LoopInfo<'_> {
    /// The object or class that a value says something about.
    fn subject(&self, mut value: Value) -> Value {
        while matches!(self.graph[value].op, Op::ClassOf | Op::Meta(..) | Op::InterfaceEntry | Op::MirrorOf) {
            value = self.graph[value].args[0];
        }
        value
    }

    /// Objects and classes that the loop tests by branching. What is read from them may depend on the outcome.
    fn branched_on(&self) -> FxHashSet<Value> {
        let blocks = self.body.blocks.iter().map(|&block| &self.graph[block]);
        let tested = blocks.filter(|block| matches!(block.end, End::Branch(..))).flat_map(|block| &block.args);
        tested.map(|&value| self.subject(value)).filter(|&value| self.graph.kind(value) != Kind::Int).collect()
    }

    fn hoist(&mut self) {
        let mut clobbers: Vec<Clobber> = self.nodes().map(|(_, node)| self.graph[node].op.clobber()).collect();
        clobbers.retain(|&clobber| clobber != Clobber::Nothing);
        let (mut tested, may_trust_sessions) = (self.branched_on(), self.pauses_only_at_exits());
        for &block in &self.body.blocks {
            let (is_cold, is_certain) = (self.graph[block].is_cold, self.runs_every_time(block));
            let thrower = if let End::Try(thrower) = self.graph[block].end { Some(thrower) } else { None };
            let mut nodes = std::mem::take(&mut self.graph[block].nodes);
            nodes.retain(|&node| {
                if let Op::Check { test, expected, .. } = self.graph[node].op {
                    let args = [self.graph[node].args[0], self.graph[node].args[1]];
                    let is_harmless = test == Test::Foreseen || self.graph.null_checked(node).is_some();
                    let is_wanted = is_certain || (!is_cold && is_harmless);
                    let moves = is_wanted
                        && self.checkpoint.is_some()
                        && thrower != Some(node)
                        && args.iter().all(|&arg| self.is_invariant(arg))
                        && !tested.contains(&self.subject(args[0]));
                    if moves {
                        let test = if let Test::Instance(search, Null::Impossible) = test {
                            Test::Instance(search, Null::Fails)
                        } else {
                            test
                        };
                        self.require(Condition { test, args, expected });
                    } else if test != Test::Less
                        && !(self.graph.null_checked(node).is_some() && self.is_non_null(args[0]))
                    {
                        tested.insert(self.subject(args[0]));
                    }
                    return !moves;
                }
                let is_watched = matches!(self.graph[node].op, Op::Load(Access { mode: Mode::Watched, .. }));
                let moves = !is_cold
                    && (may_trust_sessions || !is_watched)
                    && self.graph[node].args.iter().all(|&arg| self.is_invariant(arg))
                    && self.is_safe_before(node, &clobbers, &tested, is_certain);
                if moves {
                    self.variants.remove(&node);
                    self.graph.trusts_sessions |= is_watched;
                    self.graph[self.before].nodes.push(node);
                }
                !moves
            });
            self.graph[block].nodes = nodes;
        }
    }

    /// Then the frame can leave the loop if a memory session is closed meanwhile.
    fn pauses_only_at_exits(&self) -> bool {
        let is_exit = |op: Op| matches!(op, Op::Poll(Some(_)) | Op::RarePoll(_));
        self.nodes().all(|(block, node)| {
            let op = self.graph[node].op;
            is_exit(op) || !(op.is_safepoint() || self.graph[block].end == End::Try(node))
        })
    }

    /// Whether a null check of the object has passed on every way to the loop.
    fn is_non_null(&self, object: Value) -> bool {
        let proves = |block: BlockId, node: Value| {
            let Block { end, targets, .. } = &self.graph[block];
            self.graph.null_checked(node) == Some(object)
                && (*end != End::Try(node) || self.cfg.dominates(targets[0], self.before))
        };
        let mut dominators = self.cfg.dominators_from(self.before);
        self.graph[object].known.non_null
            || dominators.any(|block| self.graph[block].nodes.iter().any(|&node| proves(block, node)))
    }

    /// An invariant object that the loop has not tested has the type there that it had before.
    fn is_safe_before(&self, node: Value, clobbers: &[Clobber], tested: &FxHashSet<Value>, is_certain: bool) -> bool {
        let args = &self.graph[node].args;
        let is_untested = |value: Value| !tested.contains(&self.subject(value));
        match self.graph[node].op {
            Op::Binary(BinaryOp::Div | BinaryOp::Rem) => {
                matches!(self.graph.kind(node), Kind::Float | Kind::Double)
                    || self.graph.as_bits(args[1]).is_some_and(|d| d != 0)
            }
            Op::Test(Test::Instance(..)) => false,
            Op::Binary(_) | Op::Math(_) | Op::Convert(_) | Op::Compare(_) | Op::Test(_) | Op::Select(_) => true,
            Op::Vector(..) | Op::CurrentThread => true,
            Op::Routine(routine) => routine.effect == Effect::Pure && is_certain,
            Op::LoadVector { is_constant } => is_constant && is_untested(args[0]),
            Op::Load(Access { place: Place::Bytes, mode, .. }) => mode == Mode::Constant && is_untested(args[0]),
            Op::ClassOf | Op::Length | Op::Meta(..) | Op::InterfaceEntry | Op::MirrorOf => is_untested(args[0]),
            Op::Load(access) if access.mode != Mode::Volatile && is_untested(args[0]) => {
                let is_in_range = match access.place {
                    Place::Field(..) => true,
                    Place::Element => is_certain && is_untested(args[1]) && self.is_checked_before(args[0], args[1]),
                    Place::Raw | Place::Bytes => false,
                };
                is_in_range && !clobbers.iter().any(|clobber| clobber.reaches(access.place, access.ty))
            }
            _ => false,
        }
    }

    /// A range check may have been dropped because of a branch in the loop, so only one before it counts.
    fn is_checked_before(&self, array: Value, index: Value) -> bool {
        self.graph[self.before].nodes.iter().map(|&node| &self.graph[node]).any(|node| {
            matches!(node.op, Op::Check { test: Test::Below, expected: true, .. })
                && node.args[0] == index
                && self.graph[node.args[1]].op == Op::Length
                && self.graph[node.args[1]].args[0] == array
        })
    }
}
