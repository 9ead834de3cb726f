//! Chooses the instructions for each bytecode. Until they are linked they have no address outside their own class, but for
//! their handlers, so a class image can keep them.

use super::stack::{Emitter, Operand};
use crate::handlers::link::link;
use crate::handlers::{arithmetic, arrays, branches, calls, entry, exceptions, monitors, moves, objects, probes};
use crate::machine::{Handler, Ip, compress, stack_offset};
use crate::operands::*;
use crate::translation::{Case, Piece, Profiled, Translation, index_of};
use davit_classfile::bytecode::{self, BinaryOp, Condition, Instruction as Bytecode, InvokeKind, Switch};
use davit_classfile::flow::{Depths, stack_depths};
use davit_classfile::{Code, Constant, Kind, Pool, Type, access};
use davit_runtime::base::metadata::Array;
use davit_runtime::base::prebuilt::{lasting, settle};
use davit_runtime::{MethodRef, vm};
use std::sync::atomic::Ordering::Relaxed;

struct Translator {
    method: MethodRef,
    code: &'static Code<'static>,
    pool: &'static Pool<'static>,
    depths: Depths,
    locks: bool,
    profile: bool,
    is_observed: bool,
    joints: Vec<(u32, u16)>,
    out: Emitter,
    targets: Vec<(u16, u32)>,
    /// Instructions whose `TARGET` is still a bci. So are the switches' targets.
    jumps: Vec<u32>,
    switches: Vec<Array<Case>>,
    profiled: Vec<(Profiled, u32)>,
}

pub fn whole(method: MethodRef, make_observed: fn(MethodRef) -> Piece) -> Translation {
    let mut translator = Translator::new(method);
    translator.prologue();
    let prologue = translator.out.instructions.len() as u32;
    translator.translate(0, false);
    let (targets, locks) = (std::mem::take(&mut translator.targets).into_boxed_slice(), translator.locks);
    let main = translator.finish(|piece, bci| piece.at(index_of(&targets, bci)));
    Translation {
        main,
        targets: settle(targets),
        expected_links: Box::default(),
        prologue,
        locks,
        extras: Default::default(),
        make_observed,
    }
}

/// Its prologue is as long as the main piece's, and is followed by what tells of the method's start.
pub fn observed(method: MethodRef) -> Piece {
    let mut translator = Translator { is_observed: true, ..Translator::new(method) };
    translator.prologue();
    translator.out.emit(probes::entered, &[]);
    translator.translate(0, false);
    let targets = std::mem::take(&mut translator.targets);
    translator.finish(|piece, bci| piece.at(index_of(&targets, bci)))
}

pub fn fragment(method: MethodRef, main: &Translation, bci: u16) -> Piece {
    let mut translator = Translator::new(method);
    translator.out.begin_block(translator.depths.at(bci).expect("the bytecode is reachable").into());
    translator.translate(bci.into(), true);
    translator.finish(|_, bci| main.target(bci))
}

impl Translator {
    fn new(method: MethodRef) -> Translator {
        let (code, pool) = (&method.body().expect("it has bytecode").code, method.pool());
        let mut out = Emitter::default();
        out.is_debuggable = vm().debugging.keeps_frames();
        out.instructions.reserve(code.bytes.len() / 2 + 2);
        let (depths, profile) = (stack_depths(code, pool), vm().policy.is_some());
        let locks = depths.has_monitors || method.has(access::SYNCHRONIZED) && method.name != b"<clinit>";
        let (is_observed, joints, targets, jumps, switches, profiled) = Default::default();
        Translator {
            method,
            code,
            pool,
            depths,
            locks,
            profile,
            is_observed,
            joints,
            out,
            targets,
            jumps,
            switches,
            profiled,
        }
    }

    fn finish(self, locate: impl Fn(&Piece, u16) -> Ip) -> Piece {
        let mut instructions = self.out.instructions.into_iter();
        let instructions =
            Array::among_instructions(instructions.len(), |_| instructions.next().expect("it has that many"));
        let mut switches = self.switches;
        let switches = lasting(|| switches.drain(..).collect());
        let (profiled, joints) = (settle(self.profiled).into(), settle(self.joints).into());
        let piece = Piece { instructions, switches, profiled, joints };
        let jumps = self.jumps.iter().map(|&index| &piece.instructions[index as usize].operands[TARGET]);
        for target in jumps.chain(piece.switches.iter().flat_map(|cases| cases.iter()).map(|case| &case.target)) {
            target.store(compress(locate(&piece, target.load(Relaxed) as u16).address()), Relaxed);
        }
        piece
    }

    fn local(&self, index: u16) -> u32 {
        (8 * (i32::from(index) - i32::from(self.code.max_locals))) as u32
    }

    fn prologue(&mut self) {
        let sizes = [
            (LOCALS_SIZE, 8 * u32::from(self.code.max_locals)),
            (REST_SIZE, stack_offset(usize::from(self.code.max_stack) + 1)),
        ];
        let enter = match (self.out.is_debuggable && !self.is_observed, self.profile) {
            (true, true) => entry::enter_debuggable::<true>,
            (true, false) => entry::enter_debuggable::<false>,
            (false, true) => entry::enter::<true>,
            (false, false) => entry::enter::<false>,
        };
        self.out.emit(enter, &sizes);
        if self.locks {
            self.out.emit(monitors::note_lock_depth, &[]);
        }
        // These two find their object in the spare slot that every frame has, and keep it in a handle themselves.
        let this = Operand::Slot { offset: self.local(0), maybe_reference: true };
        if self.locks && self.method.has(access::SYNCHRONIZED) {
            if self.method.is_static() {
                self.out.emit_with_result(moves::own_mirror, &[], 1);
            } else {
                self.out.push(this, 1);
            }
            self.consume(monitors::enter, 1);
        } else if self.method.is_constructor() && self.method.holder().superclass.is_none() {
            self.out.push(this, 1);
            self.consume(objects::construct, 1);
        }
        self.out.begin_block(0);
        self.out.may_wait = true;
    }

    /// Gives the last joint an instruction of its own, if the bytecodes since then have needed none.
    fn leave_joint(&mut self) {
        if self.joints.last().is_some_and(|joint| joint.0 == self.out.instructions.len() as u32) {
            self.out.emit(moves::nothing, &[]);
        }
    }

    /// Settles the frame before the bytecode that comes next.
    fn joint(&mut self) {
        self.out.settle_all();
        self.leave_joint();
        self.out.begin_block(self.out.stack.len());
        self.out.may_wait = false;
        self.joints.push((self.out.instructions.len() as u32, self.out.bci));
        if self.is_observed {
            self.out.emit(probes::probe, &[]);
        }
    }

    /// A `fragment` ends where it reaches a jump target.
    fn translate(&mut self, start: usize, fragment: bool) {
        let (mut bci, mut is_reached) = (start, true);
        while let Some((bytecode, mut next)) = bytecode::decode(&self.code.bytes, bci) {
            if let Some(depth) = self.depths.at(bci as u16) {
                let is_target = self.depths.is_target(bci as u16);
                if fragment && (!is_reached || is_target && bci != start) {
                    break;
                }
                if is_target && !fragment {
                    self.begin_block(bci as u16, depth, is_reached);
                }
                self.out.bci = bci as u16;
                if self.is_observed || self.out.is_debuggable && (self.out.may_wait || is_target) {
                    self.joint();
                }
                if let Bytecode::Compare(kind, unordered) = bytecode
                    && !self.is_observed
                    && let Some((Bytecode::If(condition, target), after)) = bytecode::decode(&self.code.bytes, next)
                    && !self.depths.is_target(next as u16)
                {
                    self.out.bci = next as u16;
                    self.branch(kind, condition, unordered, target);
                    next = after;
                } else {
                    self.bytecode(bytecode);
                }
                is_reached = bytecode.falls_through();
            }
            bci = next;
        }
        if fragment && is_reached {
            self.jump(branches::goto, &[], bci as u16);
        }
    }

    fn begin_block(&mut self, bci: u16, depth: u16, is_reached: bool) {
        if is_reached {
            self.out.settle_all();
        } else {
            self.out.discard(self.out.stack.len());
        }
        self.out.begin_block(depth.into());
        self.out.bci = bci;
        self.leave_joint();
        self.targets.push((bci, self.out.instructions.len() as u32));
        if self.depths.is_backward_target(bci) {
            let header =
                if self.profile { branches::iterate::<false, true> } else { branches::iterate::<false, false> };
            self.out.emit(header, &[(LOOP_METHOD, self.method.address()), (LOOP_LOCALS, self.local(0))]);
        }
    }

    fn bytecode(&mut self, bytecode: Bytecode) {
        use Bytecode::*;
        match bytecode {
            Nop => {}
            Null => self.out.push(Operand::Null, 1),
            Int(value) => self.out.push(Operand::Constant((value as u32).into()), 1),
            Long(value) => self.out.push(Operand::Constant(value as u64), 2),
            Float(value) => self.out.push(Operand::Constant(value.to_bits().into()), 1),
            Double(value) => self.out.push(Operand::Constant(value.to_bits()), 2),
            Ldc(index) => match self.pool.get(index) {
                Constant::Integer(value) => self.bytecode(Int(value)),
                Constant::Long(value) => self.bytecode(Long(value)),
                Constant::Float(value) => self.bytecode(Float(value)),
                Constant::Double(value) => self.bytecode(Double(value)),
                _ => self.produce(link, &[]),
            },
            Load(kind, index) => {
                let operand = Operand::Slot { offset: self.local(index), maybe_reference: kind == Kind::Reference };
                self.out.push(operand, kind.slots());
            }
            Store(kind, index) => self.out.store(self.local(index), kind.slots()),
            Increment(index, amount) => {
                let local = self.local(index);
                self.out.settle_readers_of(local);
                self.out.emit(
                    arithmetic::binary(Kind::Int, BinaryOp::Add, true),
                    &[(RESULT, local), (LEFT, local), (RIGHT, i32::from(amount) as u32)],
                );
            }
            Pop => self.out.discard(1),
            Pop2 => self.out.discard(2),
            Dup => self.out.duplicate(1),
            Dup2 => self.out.duplicate(2),
            DupX1 | DupX2 | Dup2X1 | Dup2X2 | Swap => self.shuffle(bytecode),
            Binary(kind, operation) => {
                let slots = if operation.is_shift() { 1 } else { kind.slots() };
                let (right, immediate) = self.right_operand(kind, slots);
                let operands = &[(LEFT, self.out.pop(kind.slots())), (RIGHT, right)];
                self.out.emit_with_result(arithmetic::binary(kind, operation, immediate), operands, kind.slots());
            }
            Compare(kind, unordered) => {
                let (right, left) = (self.out.pop(kind.slots()), self.out.pop(kind.slots()));
                self.out.emit_with_result(arithmetic::compare(kind, unordered), &[(LEFT, left), (RIGHT, right)], 1);
            }
            Negate(kind) => self.unary(arithmetic::negate(kind), kind.slots(), kind.slots()),
            Convert(from, to) => self.unary(arithmetic::convert(from, to), from.slots(), to.slots()),
            ArrayLength => self.unary(arrays::length, 1, 1),
            ArrayLoad(element) => {
                let ((index, immediate), array) = (self.out.pop_small(1), self.out.pop(1));
                self.out.emit_with_result(
                    arrays::accessor(element, false, immediate),
                    &[(ARRAY, array), (INDEX, index)],
                    element.slots(),
                );
            }
            ArrayStore(element) => {
                let (value, (index, immediate), array) =
                    (self.out.pop(element.slots()), self.out.pop_small(1), self.out.pop(1));
                let store = self.out.emit(
                    arrays::accessor(element, true, immediate),
                    &[(VALUE, value), (ARRAY, array), (INDEX, index)],
                );
                self.profiled.extend((element == Type::Reference).then_some((Profiled::Arrays, store)));
            }
            If(condition, target) => {
                self.out.push(Operand::Constant(0), 1);
                self.branch(Kind::Int, condition, 0, target);
            }
            IfCompare(condition, target) => self.branch(Kind::Int, condition, 0, target),
            IfNull(same, target) => {
                self.out.push(Operand::Constant(0), 1);
                self.bytecode(IfSame(same, target));
            }
            IfSame(same, target) => {
                self.branch(Kind::Reference, if same { Condition::Eq } else { Condition::Ne }, 0, target)
            }
            Goto(target) => {
                let handler = match (target <= self.out.bci, self.profile) {
                    (false, _) => branches::goto,
                    (true, true) => branches::iterate::<true, true>,
                    (true, false) => branches::iterate::<true, false>,
                };
                self.jump(handler, &[(LOOP_METHOD, self.method.address())], target);
            }
            Switch(switch) => self.switch(switch),
            Return(kind) => {
                let value = kind.map_or(0, |kind| self.out.pop(kind.slots()));
                if self.locks {
                    self.out.emit(monitors::leave, &[(OWN_LOCKS, self.method.has(access::SYNCHRONIZED).into())]);
                }
                self.out.emit(calls::returner(self.method.result), &[(FIRST_LOCAL, self.local(0)), (RETURNED, value)]);
            }
            Throw => {
                let exception = self.out.pop(1);
                self.out.emit(exceptions::throw, &[(EXCEPTION, exception)]);
            }
            GetStatic(_) | New(_) => self.produce(link, &[]),
            GetField(_) | NewArray(_) | NewReferenceArray(_) => {
                let operand = (if matches!(bytecode, GetField(_)) { OBJECT } else { LENGTH }, self.out.pop(1));
                self.produce(link, &[operand]);
            }
            NewMultiArray(_, dimensions) => {
                self.out.settle_references(dimensions.into());
                self.out.discard(dimensions.into());
                self.produce(link, &[(DIMENSIONS, dimensions.into())]);
            }
            PutStatic(index) | PutField(index) => {
                let value = self.out.pop(Type::of(self.pool.member(index).descriptor).slots());
                let object = if matches!(bytecode, PutField(_)) { self.out.pop(1) } else { 0 };
                self.out.settle_references(0);
                self.out.emit(link, &[(VALUE, value), (OBJECT, object)]);
            }
            CheckCast(_) | InstanceOf(_) => {
                let (object, home) = (self.out.pop(1), stack_offset(self.out.stack.len()));
                self.out.settle_references(0);
                self.profiled.push((Profiled::Receivers, self.out.emit(link, &[(TESTED, object)])));
                let stays = matches!(bytecode, CheckCast(_)) && object != home;
                self.out.push(
                    if stays { Operand::Slot { offset: object, maybe_reference: true } } else { Operand::Home },
                    1,
                );
            }
            Invoke(..) | InvokeDynamic(_) => {
                let (arguments, result) = self.depths.effect_at(self.out.bci);
                let call = self.consume(link, arguments.into());
                if matches!(bytecode, Invoke(InvokeKind::Virtual | InvokeKind::Interface, _)) {
                    self.profiled.push((Profiled::Receivers, call));
                }
                self.out.push(Operand::Home, result.into());
            }
            MonitorEnter => drop(self.consume(monitors::enter, 1)),
            MonitorExit => drop(self.consume(monitors::exit, 1)),
            Jsr(_) | Ret(_) => unreachable!("linking removes subroutines"),
        }
    }

    fn unary(&mut self, handler: Handler, operand_slots: usize, result_slots: usize) {
        let operand = self.out.pop(operand_slots);
        self.out.emit_with_result(handler, &[(LEFT, operand)], result_slots);
    }

    fn right_operand(&mut self, kind: Kind, slots: usize) -> (u32, bool) {
        if matches!(kind, Kind::Float | Kind::Double) {
            (self.out.pop(slots), false)
        } else {
            self.out.pop_small(slots)
        }
    }

    /// Emits an instruction that has a result and may collect.
    fn produce(&mut self, handler: Handler, operands: &[(usize, u32)]) {
        self.out.settle_references(0);
        self.out.emit_with_result(handler, operands, self.depths.effect_at(self.out.bci).1.into());
    }

    /// Emits an instruction that may collect, and takes its operands from their own slots.
    fn consume(&mut self, handler: Handler, slots: usize) -> u32 {
        self.out.settle_references(slots);
        self.out.discard(slots);
        self.out.emit(handler, &[])
    }

    fn shuffle(&mut self, bytecode: Bytecode) {
        let (popped, order) = bytecode.shuffle().expect("it rearranges the stack");
        let packed = order.iter().rev().fold(0u64, |packed, &source| packed << 8 | u64::from(source));
        self.out.settle_all();
        self.out.discard(popped.into());
        self.out.emit(
            moves::shuffle,
            &[(SLOTS_PUSHED, order.len() as u32), (LOW_ORDER, packed as u32), (HIGH_ORDER, (packed >> 32) as u32)],
        );
        order.iter().for_each(|_| self.out.push(Operand::Home, 1));
    }

    fn branch(&mut self, kind: Kind, condition: Condition, unordered: i8, target: u16) {
        let ((right, immediate), left) = (self.right_operand(kind, kind.slots()), self.out.pop(kind.slots()));
        let index = self.jump(
            branches::conditional(kind, condition, unordered, immediate, self.profile),
            &[(COMPARED, left), (COMPARED_WITH, right)],
            target,
        );
        self.profiled.push((Profiled::Branch, index));
    }

    fn jump(&mut self, handler: Handler, operands: &[(usize, u32)], target: u16) -> u32 {
        self.out.settle_all();
        let index = self.out.emit(handler, operands);
        self.out.instructions[index as usize].set(TARGET, target.into());
        self.jumps.push(index);
        index
    }

    fn switch(&mut self, switch: Switch) {
        let key = self.out.pop(1);
        self.out.settle_all();
        let arms: Vec<_> = switch.cases().chain([(0, switch.default())]).collect();
        let case = |(key, target): (i32, u16)| Case { key, target: u32::from(target).into(), count: 0.into() };
        let cases = Array::among_instructions(arms.len(), |index| case(arms[index]));
        let handler = match (switch.is_table(), self.profile) {
            (true, true) => branches::switch::<true, true>,
            (true, false) => branches::switch::<true, false>,
            (false, true) => branches::switch::<false, true>,
            (false, false) => branches::switch::<false, false>,
        };
        self.profiled.push((
            Profiled::Switch,
            self.out.emit(
                handler,
                &[(KEY, key), (CASES, compress(cases.as_ptr() as usize)), (CASE_COUNT, arms.len() as u32)],
            ),
        ));
        self.switches.push(cases);
    }
}
