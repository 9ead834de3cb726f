//! From bytecode to IR, by abstract interpretation. Callees are inlined as they are met, so that what is known of
//! their arguments folds their branches and binds their own calls.

mod boxes;
mod bulk;
mod calls;
mod control;
mod dispatch;
mod exits;
mod inlining;
mod instructions;
mod intrinsics;
mod objects;
mod plan;
mod probes;
mod state;
mod vector_api;

use crate::bailout::Bailout;
use crate::budget;
use crate::fold::Unit;
use crate::ir::{BlockId, End, Graph, Kind, Known, Op, Value};
use crate::processor::Features;
use davit_abi::code::Scope;
use davit_abi::compiled::{BUDGET_CELL, Request, When};
use davit_abi::query::{Body, Constant, ContextKey, KnownClass, MethodKey, Scrutiny};
use davit_classfile::{Type, access, descriptor};
use plan::Plan;
use rustc_hash::FxHashMap;
use state::{Path, State};
use std::rc::Rc;

/// A method being parsed: the root, or an inlined one.
struct Frame {
    method: MethodKey,
    context: ContextKey,
    body: Body,
    plan: Rc<Plan>,
    result: Type,
    region: usize,
    bci: u16,
    /// The scope of the call that this frame is inlined at.
    caller: Option<u32>,
    /// Whether a caller has to see what this frame throws.
    is_guarded: bool,
    /// How many of the frames up to this one were inlined by choice.
    depth: usize,
    /// What a synchronized method has locked.
    monitor: Option<Value>,
    /// How many monitors its bytecode holds.
    locks: u16,
    agenda: control::Agenda,
    returns: Vec<Path>,
    throws: Vec<Path>,
    /// Its locals and stack, while a callee is parsed.
    waiting: State,
    /// Its live locals at a bci, kept for the next exit there.
    live: Option<(u16, Vec<(u16, davit_classfile::Kind)>)>,
}

impl Frame {
    fn lock_count(&self) -> u16 {
        self.locks + u16::from(self.monitor.is_some())
    }
}

struct Parser<'unit, 'vm> {
    unit: &'unit mut Unit<'vm>,
    request: Request,
    features: Features,
    scrutiny: Scrutiny,
    frames: Vec<Frame>,
    plans: FxHashMap<MethodKey, Option<Rc<Plan>>>,
    /// `None` where the code is unreachable.
    block: Option<BlockId>,
    state: State,
    /// The operand stack before the present instruction, for an exit that runs it again.
    stack_before: Vec<Value>,
    /// What to restore in the nodes that `State::facts` has been written to.
    sharpened: Vec<(Value, Known)>,
    /// The last value stored in each field of a new object, and whether that is sure to be its only one.
    initial_values: FxHashMap<(Value, u32), (Value, bool)>,
    /// For a load of such a field, the class that it probably gives.
    likely_classes: FxHashMap<Value, davit_abi::query::ClassKey>,
    /// What each result of a wrapper class's `valueOf` holds.
    unboxed: FxHashMap<Value, Value>,
    boxes: boxes::Boxes,
    /// Leaving out methods that must be inlined.
    inlined_bytes: u32,
    forced_bytes: u32,
    placed_nodes: u32,
    /// The locals and stack slots of all the paths so far.
    copied_slots: usize,
}

impl<'vm> std::ops::Deref for Parser<'_, 'vm> {
    type Target = Unit<'vm>;

    fn deref(&self) -> &Unit<'vm> {
        self.unit
    }
}

impl std::ops::DerefMut for Parser<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.unit
    }
}

pub fn parse(unit: &mut Unit, request: Request, features: Features) -> Result<(), Bailout> {
    let mut lessons = boxes::Lessons::default();
    while let Some(learnt) = attempt(unit, request, features, lessons)? {
        (unit.graph, lessons) = (Graph::new(unit.graph.has_wide_references), learnt);
    }
    Ok(())
}

/// Gives what to start again with, if that is needed.
fn attempt(
    unit: &mut Unit,
    request: Request,
    features: Features,
    lessons: boxes::Lessons,
) -> Result<Option<boxes::Lessons>, Bailout> {
    unit.graph.cells = BUDGET_CELL + u32::from(request.counts);
    let entry = unit.graph.add_block(false);
    let mut parser = Parser {
        scrutiny: unit.vm.scrutiny(),
        unit,
        request,
        features,
        frames: Vec::new(),
        plans: FxHashMap::default(),
        block: Some(entry),
        state: State { frequency: 1.0, ..State::default() },
        stack_before: Vec::new(),
        sharpened: Vec::new(),
        initial_values: FxHashMap::default(),
        likely_classes: FxHashMap::default(),
        unboxed: FxHashMap::default(),
        boxes: boxes::Boxes::new(lessons),
        inlined_bytes: 0,
        forced_bytes: 0,
        placed_nodes: 0,
        copied_slots: 0,
    };
    parser.parse_root()?;
    if parser.is_oversized() { Err(Bailout::TooLarge) } else { Ok(parser.boxes.into_lessons()) }
}

impl Parser<'_, '_> {
    fn frame(&self) -> &Frame {
        self.frames.last().expect("a method is being parsed")
    }

    fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a method is being parsed")
    }

    /// The present instruction.
    fn site(&self) -> (MethodKey, u16) {
        (self.frame().method, self.frame().bci)
    }

    fn present_scope(&self) -> Scope {
        Scope { method: self.frame().method.0, bci: self.frame().bci, caller: self.frame().caller }
    }

    fn scope(&mut self) -> u32 {
        let scope = self.present_scope();
        if self.graph.scopes.last() != Some(&scope) {
            self.graph.scopes.push(scope);
        }
        self.graph.scopes.len() as u32 - 1
    }

    fn is_oversized(&self) -> bool {
        self.graph.size() + self.copied_slots / 16 > budget::PARSED
    }

    fn plan(&mut self, method: MethodKey) -> Option<Rc<Plan>> {
        self.plans.entry(method).or_insert_with(|| Plan::new(self.unit.vm.vm.body(method)).map(Rc::new)).clone()
    }

    fn push_frame(&mut self, method: MethodKey, plan: Rc<Plan>) {
        let (caller, is_guarded) =
            if self.frames.is_empty() { (None, false) } else { (Some(self.scope()), self.is_guarded()) };
        let body = self.vm.vm.body(method);
        let result = Type::of(descriptor::return_type(self.vm.vm.names(method).descriptor));
        self.state.locals = vec![Value::NONE; body.code.max_locals.into()];
        let is_chosen = !self.vm.method(method).force_inline;
        let call = self.frames.last().map(|caller| (caller.context, caller.bci));
        let context = self.vm.vm.context(call, method);
        self.frames.push(Frame {
            context,
            depth: self.frames.last().map_or(0, |caller| caller.depth) + usize::from(is_chosen),
            method,
            body,
            agenda: control::Agenda::default(),
            plan,
            result,
            region: 0,
            bci: 0,
            caller,
            is_guarded,
            monitor: None,
            locks: 0,
            returns: Vec::new(),
            throws: Vec::new(),
            waiting: State::default(),
            live: None,
        });
    }

    /// Puts the arguments in the new frame's locals, and does what the VM adds to a method's start.
    fn enter(&mut self, args: &[Value]) {
        let mut slot = 0;
        for &arg in args {
            self.state.locals[slot] = arg;
            slot += self.graph.kind(arg).slots();
        }
        let method = self.frame().method;
        let facts = self.vm.method(method);
        if facts.has(access::SYNCHRONIZED) {
            let mirror = Constant::Mirror(facts.holder);
            let monitor =
                if facts.has(access::STATIC) { self.graph.constant(Kind::Reference, mirror) } else { args[0] };
            self.lock(monitor, 0, |frame| frame.monitor = Some(monitor));
        }
        let names = self.vm.vm.names(method);
        if names.method == b"<init>" && names.class == b"java/lang/Object" {
            self.register_finalizer(args[0], When::AfterStub);
        }
    }

    fn parse_root(&mut self) -> Result<(), Bailout> {
        // Asking puts the method's content in the record.
        self.vm.method(MethodKey::ROOT);
        let plan = self.plan(MethodKey::ROOT).ok_or(Bailout::UnbalancedMonitors)?;
        self.push_frame(MethodKey::ROOT, plan);
        self.graph.result = Kind::of(self.frame().result);
        self.graph.add_param(BlockId::ENTRY, Some(Kind::Long));
        let start = match self.request.osr_bci {
            Some(bci) => self.enter_at_loop(bci),
            None => self.enter_at_start(),
        };
        self.parse_regions(start);
        if let Some(exception) = self.join_throws() {
            self.throw_to_caller(exception);
        }
        Ok(())
    }

    fn enter_at_start(&mut self) -> usize {
        let facts = self.vm.method(MethodKey::ROOT);
        let mut args = Vec::new();
        if !facts.has(access::STATIC) {
            args.push(self.graph.add_param(BlockId::ENTRY, Some(Kind::Reference)));
            self.graph[args[0]].known = self.receiver_of(facts.holder);
        }
        for parameter in descriptor::parameters(self.vm.vm.names(MethodKey::ROOT).descriptor) {
            let param = self.graph.add_param(BlockId::ENTRY, Kind::of(Type::of(parameter)));
            // Unlike a field or a result, an argument is not narrowed: a `boolean` may be any int.
            if parameter != b"Z" {
                self.declare(param, parameter);
            }
            args.push(param);
        }
        args.iter().for_each(|&arg| self.graph[arg].known.is_foreseen = true);
        self.append_visible(Op::StackCheck, None, &[]);
        if self.request.counts {
            self.append_visible(Op::Count(None), None, &[]);
        }
        self.enter(&args);
        0
    }

    fn enter_at_loop(&mut self, bci: u16) -> usize {
        let flow = self.frame().body.flow;
        let region = flow.block_at(bci).expect("a loop is reachable");
        let locals = self.graph.add_param(BlockId::ENTRY, Some(Kind::Long));
        for (index, kind) in flow.live_locals(region) {
            let value = self.append(Op::Incoming { index, is_lock: false }, Some(kind.into()), &[locals]);
            self.state.locals[usize::from(index)] = value;
        }
        if self.vm.method(MethodKey::ROOT).has(access::SYNCHRONIZED) {
            let index = self.frame().plan.regions[region].locks;
            let monitor = self.append(Op::Incoming { index, is_lock: true }, Some(Kind::Reference), &[]);
            self.frame_mut().monitor = Some(monitor);
        }
        region
    }

    fn receiver_of(&mut self, class: davit_abi::query::ClassKey) -> Known {
        Known::instance(class, self.search_for(class) == crate::ir::Search::Exact)
    }

    /// Notes a new node's declared type, if that needs no class loader.
    fn declare(&mut self, value: Value, descriptor: &[u8]) {
        self.graph[value].known.is_bit = descriptor == b"Z";
        if let [b'[', letter] = *descriptor {
            let class = Some(self.vm.known_class(KnownClass::PrimitiveArray(letter)));
            self.graph[value].known = Known { class, is_exact: true, ..Known::default() };
        }
    }

    fn leave(&mut self, result: Option<Value>) {
        let result = result.map(|value| if self.frames.len() == 1 { self.allocated(value) } else { value });
        self.unlock_method();
        if self.frames.len() == 1 {
            return self.end(End::Return, result.as_slice(), &[]);
        }
        self.state.locals.clear();
        self.state.stack.clear();
        self.state.stack.extend(result);
        let path = self.suspend();
        self.frame_mut().returns.extend(path);
    }

    /// The frame goes on at `next`, once `count` has added the lock to it.
    fn lock(&mut self, object: Value, next: u16, count: impl FnOnce(&mut Frame)) {
        let held = self.frames.iter().map(Frame::lock_count).sum();
        count(self.frame_mut());
        if self.scrutiny.keeps_frames {
            // A debugger finds a thread's monitors on the lock stack only.
            self.append(Op::KeepAlive, None, &[object]);
            let bci = std::mem::replace(&mut self.frame_mut().bci, next);
            self.describe_frame(When::AfterStub, None);
            self.frame_mut().bci = bci;
        }
        self.append_visible(Op::MonitorEnter(held), None, &[object]);
    }

    fn unlock_method(&mut self) {
        if let Some(monitor) = self.frame().monitor {
            self.append_visible(Op::MonitorExit, None, &[monitor]);
        }
    }
}
