//! Which callees to inline, and doing so.

use super::Parser;
use crate::ir::{Kind, Op, Value};
use davit_abi::compiled::Tier;
use davit_abi::query::MethodKey;
use davit_classfile::{Type, access};

/// Sizes in bytes of bytecode. A trivial method is no larger than its call.
const TRIVIAL: u32 = 10;
const SMALL: u32 = 35;
const WARM: u32 = 120;
const HOT: u32 = 325;
const HOTTEST: u32 = 500;
const BYTES_PER_NODE: u32 = 3;
const MAX_DEPTH: usize = 14;
/// Chains of method handles are deep, and vanish when they are inlined whole.
const MAX_FORCED_DEPTH: usize = 48;
const MAX_BYTES: u32 = 20_000;
/// For `Graph::size`. Most of what must be inlined folds away, so what is left of it counts, and not its bytecode.
const MAX_FORCED_SIZE: usize = 40_000;
const MAX_FORCED_BYTES: u32 = 400_000;

impl Parser<'_, '_> {
    /// `share` is the part of this site's calls that would reach the method.
    pub fn is_worth_inlining(&mut self, method: MethodKey, args: &[Value], share: f32) -> bool {
        let facts = self.vm.method(method);
        if facts.code_size == 0
            || facts.routine.is_some()
            || facts.never_inline
            || facts.changes_thread
            || self.frames.len() >= MAX_FORCED_DEPTH
        {
            return false;
        }
        let recursions = self.frames.iter().filter(|frame| frame.method == method).count();
        let frequency = self.state.frequency * share;
        // A constant or new argument folds tests and binds calls, and a new one may then need no allocation.
        let has_known_argument =
            args.iter().any(|&arg| matches!(self.graph[arg].op, Op::New | Op::NewArray | Op::Object(_) | Op::Unboxed));
        let is_deep = self.frame().depth >= MAX_DEPTH;
        let may_force = self.graph.size() < MAX_FORCED_SIZE && self.forced_bytes < MAX_FORCED_BYTES;
        let spent = self.inlined_bytes;
        let by_arguments = |if_known: u32, otherwise: u32| if has_known_argument { if_known } else { otherwise };
        let limit = match self.request.tier {
            Tier::Baseline => 0,
            _ if facts.force_inline && may_force && !self.state.is_cold => u32::MAX,
            Tier::Optimised | Tier::Probing | Tier::Refined if recursions == 1 && frequency >= 0.2 && spent < 600 => {
                WARM
            }
            _ if recursions > 0 || spent > MAX_BYTES => 0,
            _ if self.state.is_cold || is_deep => TRIVIAL,
            Tier::Quick if spent < 400 && frequency >= 0.05 && !facts.has(access::SYNCHRONIZED) => SMALL,
            Tier::Quick => TRIVIAL,
            Tier::Optimised if spent < 2500 && frequency >= 2.0 => HOT,
            Tier::Optimised if spent < 1200 && frequency >= 0.3 => by_arguments(HOT, WARM),
            Tier::Optimised if spent < 2500 && frequency >= 0.1 && has_known_argument => WARM,
            Tier::Optimised if spent < 4000 && frequency >= 0.02 => SMALL,
            Tier::Optimised => TRIVIAL,
            _ if spent < 3000 && frequency >= 0.5 => HOTTEST,
            _ if spent < 4000 && frequency >= 0.15 => by_arguments(HOT, 200),
            _ if spent < 5000 && frequency >= 0.05 => by_arguments(WARM, 2 * SMALL),
            _ if spent < 8000 && frequency >= 0.01 => SMALL,
            Tier::Probing | Tier::Refined => TRIVIAL,
        };
        facts.code_size <= limit && self.plan(method).is_some()
    }

    pub fn inline(&mut self, method: MethodKey, args: &[Value], result: Type) {
        let (facts, plan) = (self.vm.method(method), self.plan(method).expect("only methods with a plan are inlined"));
        let (spent, placed) = (self.inlined_bytes, self.placed_nodes);
        *if facts.force_inline { &mut self.forced_bytes } else { &mut self.inlined_bytes } += facts.code_size;
        // The method may have been redefined.
        self.leave_if_invalid();
        let mut args = args;
        if facts.has(access::STATIC) {
            // A call site's appendix is surplus when its adapter takes none.
            let count = davit_classfile::descriptor::parameters(self.vm.vm.names(method).descriptor).count();
            args = &args[..count];
        } else {
            self.know_receiver(args[0], facts.holder);
        }
        let (frequency, is_cold) = (self.state.frequency, self.state.is_cold);
        let (locals, stack) = (std::mem::take(&mut self.state.locals), std::mem::take(&mut self.state.stack));
        let waiting = &mut self.frame_mut().waiting;
        (waiting.locals, waiting.stack) = (locals, stack);
        self.push_frame(method, plan);
        self.enter(args);
        self.parse_regions(0);
        // What has folded away costs nothing.
        self.inlined_bytes = self.inlined_bytes.min(spent + BYTES_PER_NODE * (self.placed_nodes - placed));

        let exception = self.join_throws();
        let callee = self.frames.pop().expect("it was pushed above");
        let waiting = std::mem::take(&mut self.frame_mut().waiting);
        if let Some(exception) = exception {
            self.state.locals.clone_from(&waiting.locals);
            self.throw(exception);
        }
        self.join(callee.returns);
        if self.block.is_some() {
            let value = self.state.stack.pop().filter(|_| result != Type::Void);
            (self.state.locals, self.state.stack) = (waiting.locals, waiting.stack);
            (self.state.frequency, self.state.is_cold) = (frequency, is_cold);
            let block = self.current();
            self.graph[block].is_cold &= is_cold;
            if let Some(value) = value {
                self.note_box(method, args, value);
                self.push(value);
            }
        }
    }

    /// Whether or not a box comes from the cache, unboxing it gives the argument back, and it may then be unused.
    fn note_box(&mut self, method: MethodKey, args: &[Value], result: Value) {
        let names = self.vm.vm.names(method);
        let is_wrapper = matches!(names.class, b"java/lang/Integer" | b"java/lang/Long" | b"java/lang/Character");
        if let (b"valueOf", &[primitive], true) = (names.method, args, is_wrapper && self.is_as_shipped(method))
            && self.graph.kind(primitive) != Kind::Reference
            && !self.graph[result].op.is_constant()
        {
            self.unboxed.insert(result, primitive);
        }
    }
}
