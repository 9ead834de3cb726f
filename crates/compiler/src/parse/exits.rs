//! The abnormal ways out: exceptions, and exits to the interpreter where a speculation fails.

use super::Parser;
use super::state::{ALWAYS, EVEN, NEVER};
use crate::ir::{Args, Condition, End, ExitId, Failure, Kind, Known, Null, Op, Operand, Search, Test, Value};
use davit_abi::compiled::{Exit, ExitFrame, Reason, Target, Tier, When};
use davit_abi::stub::Stub;

/// Adds the value to an exit's, unless it is there.
pub fn position_in(saved: &mut Args, value: Value) -> u32 {
    saved.iter().position(|&known| known == value).unwrap_or_else(|| {
        saved.push(value);
        saved.len() - 1
    }) as u32
}

impl Parser<'_, '_> {
    /// Whether something in this compilation has to see what the present instruction throws.
    pub fn is_guarded(&self) -> bool {
        let frame = self.frame();
        frame.is_guarded || frame.monitor.is_some() || frame.plan.regions[frame.region].search.is_some()
    }

    pub fn may_speculate(&mut self) -> bool {
        let (method, bci) = self.site();
        self.request.speculates && !self.vm.vm.speculation_failed(method, bci)
    }

    /// An exit that runs the present instruction again, and the arguments of its node: `leading`, then its values.
    fn capture(&mut self, leading: &[Value], when: When) -> (ExitId, Args) {
        let (mut saved, mut objects, mut described) = (Args::new(), Vec::new(), Vec::new());
        let innermost = self.frames.len() - 1;
        let frames = self.frames.iter_mut().enumerate().map(|(depth, frame)| {
            if frame.live.as_ref().is_none_or(|live| live.0 != frame.bci) {
                frame.live = Some((frame.bci, frame.body.flow.live_locals_at(frame.body.code, frame.bci)));
            }
            let (locals, stack) = match depth == innermost {
                true => (&self.state.locals, &self.stack_before),
                false => (&frame.waiting.locals, &frame.waiting.stack),
            };
            let live =
                frame.live.iter().flat_map(|live| &live.1).map(|&(slot, _)| (slot.into(), locals[usize::from(slot)]));
            let slots = live.chain((locals.len() as u32..).zip(stack.iter().copied()));
            let slots = slots.filter(|&(_, value)| value != Value::NONE).map(|(slot, value)| {
                let value = self.state.object_for(value).unwrap_or(value);
                let unboxed = self.boxes.describe(value, &mut saved, &mut objects, &mut described);
                (slot, unboxed.unwrap_or_else(|| Operand::Arg(position_in(&mut saved, value))))
            });
            let locks = frame.lock_count();
            ExitFrame {
                method: frame.method,
                bci: frame.bci,
                locks,
                stack_depth: stack.len() as u16,
                slots: slots.collect(),
            }
        });
        let exit = Exit { offset: 0, when, frames: frames.collect(), objects };
        // Should a locked object's allocation be removed, the exit has to build it even if no slot holds it.
        for monitor in self.frames.iter().filter_map(|frame| frame.monitor) {
            position_in(&mut saved, monitor);
        }
        saved.insert_from_slice(0, leading);
        (self.graph.add_exit(exit), saved)
    }

    /// Appends a node whose exit runs the present instruction again. That has had no effect so far.
    pub fn append_exiting(&mut self, op: impl FnOnce(ExitId) -> Op, reason: Reason, leading: &[Value]) {
        let (exit, args) = self.capture(leading, When::Leaving);
        let node = self.append_visible(op(exit), None, &args);
        self.graph[node].reason = reason;
    }

    /// For the operation that comes next, if a debugger may look. The frame has this operand stack, or else its present one.
    pub fn describe_frame(&mut self, when: When, stack: Option<Vec<Value>>) {
        if self.scrutiny.keeps_frames {
            let stack = stack.unwrap_or_else(|| self.state.stack.clone());
            let before = std::mem::replace(&mut self.stack_before, stack);
            let (exit, args) = self.capture(&[], when);
            self.stack_before = before;
            self.append_visible(Op::FrameState(exit), None, &args);
        }
    }

    /// Leaves the rest to the interpreter, from the present instruction on.
    pub fn give_up(&mut self, reason: Reason) {
        let block = self.current();
        self.graph[block].is_cold = true;
        self.append_exiting(Op::Exit, reason, &[]);
        self.end(End::Unreachable, &[], &[]);
    }

    /// A poll, at which invalidated code leaves. The present instruction has had no effect so far.
    pub fn poll(&mut self) {
        self.append_exiting(|exit| Op::Poll(Some(exit)), Reason::Lazy, &[]);
    }

    /// Has a frame leave before the present instruction, which has had no effect so far, if it may have learnt that its
    /// code is invalid.
    pub fn leave_if_invalid(&mut self) {
        if self.state.has_acquired {
            self.before_null_check(|parser| parser.append_exiting(Op::InvalidationPoint, Reason::Lazy, &[]));
        }
    }

    /// Appends what costs nothing when it runs. The present instruction's null check stays last, since a fault can only
    /// make it if it is next to the access that follows.
    pub fn before_null_check(&mut self, append: impl FnOnce(&mut Self)) {
        let (block, placed) = (self.current(), self.placed_nodes);
        let is_own_null_check = |&&node: &&Value| {
            self.graph.null_checked(node).is_some()
                && self.graph.scopes[self.graph[node].scope as usize] == self.present_scope()
        };
        let null_check =
            self.graph[block].nodes.last().filter(is_own_null_check).is_some().then(|| self.graph[block].nodes.pop());
        append(self);
        self.graph[block].nodes.extend(null_check.flatten());
        self.placed_nodes = placed;
    }

    /// Gives up unless the condition holds. The present instruction has had no effect so far.
    pub fn speculate(&mut self, condition: Condition, reason: Reason) {
        let condition = self.graph.canonical(condition);
        if self.decide(condition) != Some(true) {
            let Condition { test, expected, args } = condition;
            self.append_exiting(|exit| Op::Check { test, expected, failure: Failure::Exit(exit) }, reason, &args);
            self.assume(condition);
        }
    }

    /// Makes a few instructions leave for the interpreter on a few of their runs.
    pub fn stress(&mut self) {
        const ONE_SITE_IN: usize = 13;
        const ONE_RUN_IN: u32 = 200;
        if (self.graph.nodes.len() + usize::from(self.frame().bci)).is_multiple_of(ONE_SITE_IN) {
            let cell = Target::Cell(self.new_cell());
            let (cell, limit) = (self.graph.address(cell), self.graph.int((u32::MAX / ONE_RUN_IN) as i32));
            let random = self.append(Op::Random, Some(Kind::Int), &[cell]);
            self.speculate(Condition::new(Test::Below, random, limit).negated(), Reason::Stress);
        }
    }

    /// Throws through `stub` unless the condition holds.
    pub fn check(&mut self, condition: Condition, stub: Stub) {
        // The stub wants these very arguments, so a type test is the only one to simplify.
        let is_type_test = matches!(condition.test, Test::Instance(..));
        let condition = if is_type_test { self.graph.canonical(condition) } else { condition };
        if self.decide(condition) == Some(true) {
            return;
        }
        if self.scrutiny.shows_exceptions {
            return self.speculate(condition, Reason::Debugger);
        } else if self.is_guarded() && self.may_speculate() {
            return self.speculate(condition, Reason::Exception);
        }
        let Condition { test, expected, args } = condition;
        self.append_throwing(Op::Check { test, expected, failure: Failure::Throw(stub) }, None, &args);
        self.assume(condition);
    }

    pub fn is_null(&mut self, object: Value) -> Condition {
        Condition::new(Test::Equal, object, self.graph.null())
    }

    pub fn check_null(&mut self, object: Value) {
        if !self.graph[object].known.non_null {
            let is_null = self.is_null(object);
            self.check(is_null.negated(), Stub::ThrowNullPointer);
        }
    }

    pub fn append_throwing(&mut self, op: Op, kind: Option<Kind>, args: &[Value]) -> Value {
        let node = self.append_visible(op, kind, args);
        if self.is_guarded() {
            let (normal, thrown) = (self.offshoot(ALWAYS), self.offshoot(NEVER));
            let exception = self.graph.add_param(thrown.block, Some(Kind::Reference));
            self.graph[exception].known = Known::NON_NULL;
            self.end(End::Try(node), &[], &[normal.block, thrown.block]);
            self.resume(thrown);
            self.throw(exception);
            self.resume(normal);
        }
        node
    }

    pub fn throw(&mut self, exception: Value) {
        self.state.stack.clear();
        self.state.stack.push(exception);
        match self.frame().plan.regions[self.frame().region].search {
            Some(search) => self.goto_region(search),
            None => self.unwind(exception),
        }
    }

    /// The frame has no handler for the exception on its stack.
    fn unwind(&mut self, exception: Value) {
        if self.frame().monitor.is_none() && !self.frame().is_guarded {
            return self.throw_to_caller(exception);
        }
        self.state.locals.clear();
        let path = self.suspend();
        self.frame_mut().throws.extend(path);
    }

    /// Goes on where the finished frame has unlocked and lets an exception out, if it ever does.
    pub fn join_throws(&mut self) -> Option<Value> {
        let paths = std::mem::take(&mut self.frame_mut().throws);
        self.join(paths);
        self.block?;
        self.unlock_method();
        Some(self.pop())
    }

    pub fn throw_to_caller(&mut self, exception: Value) {
        self.append_visible(Op::Stub(Stub::Throw), None, &[exception]);
        self.end(End::Unreachable, &[], &[]);
    }

    pub fn search_handlers(&mut self, rows: &[u16]) {
        let (exception, method) = (self.state.stack[0], self.frame().method);
        for &row in rows {
            let handler = self.frame().body.code.handlers[usize::from(row)];
            if handler.catch_type == 0 {
                return self.goto(handler.handler);
            }
            let (search, class) = match self.vm.catch_class(method, row) {
                Some(class) => (self.search_for(class), self.graph.address(Target::Class(class))),
                None => {
                    let cell = self.new_cell();
                    (Search::General, self.append_visible(Op::Resolve { cell, row: Some(row) }, Some(Kind::Long), &[]))
                }
            };
            let others = self.fork(Condition::new(Test::Instance(search, Null::Impossible), exception, class), EVEN);
            self.goto(handler.handler);
            let Some(others) = others else { return };
            self.resume(others);
        }
        self.unwind(exception);
    }

    fn new_cell(&mut self) -> u32 {
        self.graph.cells += 1;
        self.graph.cells - 1
    }

    /// What `Stub::Resolve` gives for the present instruction; or `None`, having left it to the interpreter.
    pub fn link_late(&mut self) -> Option<Value> {
        if self.may_speculate() {
            self.give_up(Reason::Unlinked);
            return None;
        }
        if self.request.tier != Tier::Baseline {
            // The method is hot, and this has never run.
            self.state.is_cold = true;
        }
        let cell = self.new_cell();
        self.describe_frame(When::AfterStub, self.scrutiny.keeps_frames.then(|| self.stack_before.clone()));
        Some(self.append_throwing(Op::Resolve { cell, row: None }, Some(Kind::Long), &[]))
    }
}
