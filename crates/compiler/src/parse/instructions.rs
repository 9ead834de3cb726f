//! What each instruction means.

use super::Parser;
use crate::ir::{Condition, Kind, Math, Op, Test, Value};
use davit_abi::compiled::Reason;
use davit_abi::stub::{Leaf, Stub};
use davit_classfile::Type;
use davit_classfile::bytecode::{self, BinaryOp, Instruction};
use smallvec::SmallVec;

fn comparison(condition: bytecode::Condition, left: Value, right: Value) -> Condition {
    use bytecode::Condition::*;
    match condition {
        Eq => Condition::new(Test::Equal, left, right),
        Lt => Condition::new(Test::Less, left, right),
        Gt => Condition::new(Test::Less, right, left),
        Ne | Ge | Le => comparison(condition.negated(), left, right).negated(),
    }
}

impl Parser<'_, '_> {
    /// `next` is where a branch that is not taken goes.
    pub fn parse_instruction(&mut self, instruction: Instruction, next: u16) {
        if let Some((popped, pushed)) = instruction.shuffle() {
            let stack = &mut self.state.stack;
            let slots: SmallVec<[Value; 4]> = stack.drain(stack.len() - usize::from(popped)..).collect();
            stack.extend(pushed.iter().map(|&index| slots[usize::from(index)]));
        } else if let Some(result) = self.evaluate(instruction, next) {
            self.push(result);
        }
    }

    /// Gives what to push.
    fn evaluate(&mut self, instruction: Instruction, next: u16) -> Option<Value> {
        use Instruction::*;
        match instruction {
            Null => return Some(self.graph.null()),
            Int(value) => return Some(self.graph.int(value)),
            Long(value) => return Some(self.graph.long(value)),
            Float(value) => return Some(self.graph.bits(Kind::Float, value.to_bits().into())),
            Double(value) => return Some(self.graph.bits(Kind::Double, value.to_bits() as i64)),
            Ldc(index) => return self.load_constant(index),
            Load(_, slot) => return Some(self.state.locals[usize::from(slot)]),
            Store(_, slot) => self.state.locals[usize::from(slot)] = self.pop(),
            Increment(slot, step) => {
                let slot = usize::from(slot);
                self.state.locals[slot] = self.with_constant(BinaryOp::Add, self.state.locals[slot], step.into());
            }
            ArrayLoad(element) => return Some(self.load_element(element)),
            ArrayStore(element) => self.store_element(element),
            Binary(kind, operation) => return Some(self.arithmetic(kind.into(), operation)),
            Negate(kind) => {
                let value = self.pop();
                return Some(self.emit(Op::Math(Math::Negate), kind.into(), &[value]));
            }
            Convert(_, to) => {
                let value = self.pop();
                return Some(self.convert(value, to));
            }
            Compare(_, nan) => {
                let (left, right) = self.pop_two();
                return Some(self.emit(Op::Compare(nan), Kind::Int, &[left, right]));
            }
            If(condition, target) => {
                let (value, zero) = (self.pop(), self.graph.int(0));
                self.branch(comparison(condition, value, zero), target, next);
            }
            IfCompare(condition, target) => {
                let (left, right) = self.pop_two();
                self.branch(comparison(condition, left, right), target, next);
            }
            IfSame(expected, target) => {
                let (left, right) = self.pop_two();
                self.branch(Condition { test: Test::Equal, args: [left, right], expected }, target, next);
            }
            IfNull(expected, target) => {
                let args = [self.pop(), self.graph.null()];
                self.branch(Condition { test: Test::Equal, args, expected }, target, next);
            }
            Goto(target) => self.goto(target),
            Switch(switch) => self.switch(switch),
            Return(kind) => {
                let result = kind.map(|_| self.pop());
                let result = result.map(|value| self.narrow(value, self.frame().result));
                self.leave(result);
            }
            GetStatic(index) => return self.get_field(index, true),
            GetField(index) => return self.get_field(index, false),
            PutStatic(index) => self.put_field(index, true)?,
            PutField(index) => self.put_field(index, false)?,
            Invoke(kind, index) => self.invoke(Some(kind), index)?,
            InvokeDynamic(index) => self.invoke(None, index)?,
            New(_) => return self.new_instance(),
            NewArray(element) => return Some(self.new_primitive_array(element)),
            NewReferenceArray(_) => return self.new_reference_array(),
            NewMultiArray(_, dimensions) => return self.new_multi_array(dimensions),
            ArrayLength => {
                let array = self.pop();
                return Some(self.length(array));
            }
            Throw if self.scrutiny.shows_exceptions => self.give_up(Reason::Debugger),
            Throw => {
                let exception = self.pop();
                self.check_null(exception);
                self.throw(exception);
            }
            CheckCast(_) => self.test_type(true),
            InstanceOf(_) => self.test_type(false),
            MonitorEnter => {
                let object = self.pop();
                self.check_null(object);
                self.lock(object, self.frame().bci + 1, |frame| frame.locks += 1);
            }
            MonitorExit => {
                let object = self.pop();
                self.append_visible(Op::MonitorExit, None, &[object]);
                self.frame_mut().locks -= 1;
            }
            Nop | Pop | Pop2 | Dup | DupX1 | DupX2 | Dup2 | Dup2X1 | Dup2X2 | Swap => {}
            Jsr(_) | Ret(_) => unreachable!("subroutines are inlined when a class is linked"),
        }
        None
    }

    fn arithmetic(&mut self, kind: Kind, operation: BinaryOp) -> Value {
        let (left, right) = self.pop_two();
        match (kind, operation) {
            (Kind::Int | Kind::Long, BinaryOp::Div | BinaryOp::Rem) => {
                let is_zero = Condition::new(Test::Equal, right, self.graph.bits(kind, 0));
                self.check(is_zero.negated(), Stub::ThrowDivisionByZero);
            }
            (Kind::Float, BinaryOp::Rem) => {
                return self.append(Op::Leaf(Leaf::FloatRemainder), Some(kind), &[left, right]);
            }
            (_, BinaryOp::Rem) => return self.append(Op::Leaf(Leaf::DoubleRemainder), Some(kind), &[left, right]),
            _ => {}
        }
        self.binary(operation, left, right)
    }

    pub fn binary(&mut self, operation: BinaryOp, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(operation), self.graph.kind(left), &[left, right])
    }

    pub fn with_constant(&mut self, operation: BinaryOp, left: Value, right: i64) -> Value {
        let kind = if operation.is_shift() { Kind::Int } else { self.graph.kind(left) };
        let right = self.graph.bits(kind, right);
        self.binary(operation, left, right)
    }

    pub fn convert(&mut self, value: Value, to: Type) -> Value {
        self.emit(Op::Convert(to), Kind::of(to).expect("nothing converts to void"), &[value])
    }

    /// What is left of an int that is returned as `ty`.
    pub fn narrow(&mut self, value: Value, ty: Type) -> Value {
        match ty {
            Type::Boolean => self.with_constant(BinaryOp::And, value, 1),
            Type::Byte | Type::Char | Type::Short => self.convert(value, ty),
            _ => value,
        }
    }

    pub fn is_bit(&self, value: Value) -> bool {
        let (low, high) = self.graph.bounds(value);
        low >= 0 && high <= 1
    }

    /// 1 or 0.
    pub fn truth(&mut self, condition: Condition) -> Value {
        let Condition { test, args, expected } = self.graph.canonical(condition);
        let holds = self.emit(Op::Test(test), Kind::Int, &args);
        self.with_constant(BinaryOp::Xor, holds, (!expected).into())
    }
}
