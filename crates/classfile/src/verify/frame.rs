//! The types in the locals and on the operand stack, and the ways instructions move them.

use super::types::Value;
use super::{Checked, Verifier, ensure};
use crate::{Code, Kind};

pub(super) const BAD_OPERAND: &str = "Bad type on operand stack";

#[derive(Clone, Debug, Default)]
pub(super) struct Frame {
    /// Those past the end are `TOP`, so a large `max_locals` costs nothing until it is used.
    pub locals: Vec<Value>,
    pub stack: Vec<Value>,
    /// A constructor has yet to call another on `this`.
    pub this_is_uninitialized: bool,
    /// The locals have changed since exception handlers last saw them.
    pub has_changed: bool,
    max_stack: usize,
}

impl Frame {
    pub fn reset(&mut self, code: &Code) {
        self.set(&[], &[], false);
        self.max_stack = code.max_stack.into();
    }

    pub fn set(&mut self, locals: &[Value], stack: &[Value], this_is_uninitialized: bool) {
        locals.clone_into(&mut self.locals);
        stack.clone_into(&mut self.stack);
        (self.this_is_uninitialized, self.has_changed) = (this_is_uninitialized, true);
    }

    #[inline]
    pub fn local(&self, slot: usize) -> Value {
        self.locals.get(slot).copied().unwrap_or(Value::TOP)
    }

    #[inline]
    pub fn push(&mut self, value: Value) -> Checked {
        self.stack.push(value);
        if value.is_wide() {
            self.stack.push(Value::HALF);
        }
        self.check_depth()
    }

    #[inline]
    pub fn check_depth(&self) -> Checked {
        ensure!(self.stack.len() <= self.max_stack, "Operand stack overflow");
        Ok(())
    }

    #[inline]
    pub fn pop_slot(&mut self) -> Checked<Value> {
        ensure!(!self.stack.is_empty(), "Operand stack underflow");
        Ok(self.stack.pop().unwrap_or_default())
    }
}

impl Verifier<'_, '_> {
    /// Pops a value that may stand for `wanted`, and returns its own type.
    #[inline]
    pub(super) fn pop(&mut self, wanted: Value) -> Checked<Value> {
        let mut found = self.frame.pop_slot()?;
        if found == Value::HALF && wanted.is_wide() {
            found = self.frame.pop_slot()?;
        }
        self.expect(found, wanted, BAD_OPERAND)?;
        Ok(found)
    }

    /// Pops a reference, initialised or not.
    #[inline]
    pub(super) fn pop_reference(&mut self) -> Checked<Value> {
        let found = self.frame.pop_slot()?;
        if found.is_reference() { Ok(found) } else { Err(self.mismatch(BAD_OPERAND, found, "reference type")) }
    }

    #[inline]
    pub(super) fn pop_kind(&mut self, kind: Kind) -> Checked<Value> {
        if kind == Kind::Reference { self.pop_reference() } else { self.pop(Value::of(kind)) }
    }

    #[inline]
    pub(super) fn read_local(&mut self, kind: Kind, slot: u16) -> Checked<Value> {
        let found = self.frame.local(slot.into());
        if found == Value::of(kind) || kind == Kind::Reference && found.is_reference() {
            return Ok(found);
        }
        let wanted =
            if kind == Kind::Reference { "reference type".to_owned() } else { self.types.describe(Value::of(kind)) };
        Err(self.mismatch("Bad local variable type", found, &wanted))
    }

    #[inline]
    pub(super) fn write_local(&mut self, slot: u16, value: Value) -> Checked {
        let (slot, locals) = (usize::from(slot), &mut self.frame.locals);
        if locals.get(slot) == Some(&value) {
            return Ok(());
        }
        let end = slot + 1 + usize::from(value.is_wide());
        if locals.len() < end {
            self.types.budget.spend(end - locals.len())?;
            locals.resize(end, Value::TOP);
        }
        if slot > 0 && locals[slot - 1].is_wide() {
            locals[slot - 1] = Value::TOP;
        }
        locals[end - 1] = Value::TOP;
        locals[slot] = value;
        self.frame.has_changed = true;
        Ok(())
    }

    /// Pops `popped` slots, and pushes them in `order`.
    pub(super) fn shuffle(&mut self, popped: u8, order: &[u8]) -> Checked {
        // The slots form one or two groups, and the upper group is what is pushed first. Neither may split a value.
        let upper_group = order.first().copied().unwrap_or(0);
        let mut slots = [Value::TOP; 4];
        for index in (0..popped).rev() {
            let found = self.frame.pop_slot()?;
            if found == Value::TOP || found == Value::HALF && (index == 0 || index == upper_group) {
                return Err(self.mismatch(BAD_OPERAND, found, "a whole value"));
            }
            slots[usize::from(index)] = found;
        }
        self.frame.stack.extend(order.iter().map(|&index| slots[usize::from(index)]));
        self.frame.check_depth()
    }

    /// Gives every copy of an uninitialised object a new type.
    pub(super) fn replace(&mut self, old: Value, new: Value) -> Checked {
        let frame = &mut self.frame;
        self.types.budget.spend(frame.locals.len() + frame.stack.len())?;
        frame.has_changed |= frame.locals.contains(&old);
        frame.locals.iter_mut().chain(&mut frame.stack).filter(|value| **value == old).for_each(|value| *value = new);
        Ok(())
    }
}
