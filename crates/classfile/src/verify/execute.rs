//! What each instruction requires of the frame, and does to it.

use super::frame::BAD_OPERAND;
use super::types::Value;
use super::{Checked, Verifier, ensure};
use crate::bytecode::{Instruction, op};
use crate::pool::tag;
use crate::{Code, Kind, Type};

impl Verifier<'_, '_> {
    /// The instruction is at `bci` in `code`, and meets the static constraints. Control flow is the caller's job.
    #[inline]
    pub(super) fn execute(&mut self, instruction: &Instruction, code: &Code, bci: usize) -> Checked {
        use Instruction::*;
        let result = match *instruction {
            Nop | Goto(_) => return Ok(()),
            Null => Value::NULL,
            Int(_) => Value::INT,
            Long(_) => Value::LONG,
            Float(_) => Value::FLOAT,
            Double(_) => Value::DOUBLE,
            Ldc(index) => self.constant_type(index)?,
            Load(kind, slot) => self.read_local(kind, slot)?,
            Store(kind, slot) => {
                let address = self.frame.stack.pop_if(|top| kind == Kind::Reference && *top == Value::RETURN_ADDRESS);
                let value = address.map_or_else(|| self.pop_kind(kind), Ok)?;
                return self.write_local(slot, value);
            }
            Increment(slot, _) => return self.read_local(Kind::Int, slot).map(drop),
            ArrayLoad(element) => {
                self.pop(Value::INT)?;
                let component = self.pop_array(Some(element), code.bytes[bci])?;
                if element == Type::Reference { component } else { stack_type(element) }
            }
            ArrayStore(element) => {
                self.pop(stack_type(element))?;
                self.pop(Value::INT)?;
                return self.pop_array(Some(element), code.bytes[bci]).map(drop);
            }
            ArrayLength => self.pop_array(None, op::ARRAYLENGTH).map(|_| Value::INT)?,
            Pop | Pop2 | Dup | DupX1 | DupX2 | Dup2 | Dup2X1 | Dup2X2 | Swap => {
                return instruction.shuffle().map_or(Ok(()), |(popped, order)| self.shuffle(popped, order));
            }
            Binary(kind, operation) => {
                self.pop_kind(if operation.is_shift() { Kind::Int } else { kind })?;
                self.pop_kind(kind)?
            }
            Negate(kind) => self.pop_kind(kind)?,
            Convert(from, to) => self.pop_kind(from).map(|_| stack_type(to))?,
            Compare(kind, _) => self.pop_several(kind, 2).map(|()| Value::INT)?,
            If(..) | Switch(_) => return self.pop_several(Kind::Int, 1),
            IfCompare(..) => return self.pop_several(Kind::Int, 2),
            IfNull(..) | MonitorEnter | MonitorExit => return self.pop_several(Kind::Reference, 1),
            IfSame(..) => return self.pop_several(Kind::Reference, 2),
            // Inference removes subroutines first.
            Jsr(_) | Ret(_) => {
                return Err(super::fault(super::FaultKind::Verify, format!("Bad instruction: {:x}", code.bytes[bci])));
            }
            Return(kind) => return self.leave(kind),
            Throw => return self.pop(Value::THROWABLE).map(drop),
            GetStatic(index) => self.types.of_field_entry(index)?,
            PutStatic(index) => return self.types.of_field_entry(index).and_then(|field| self.pop(field)).map(drop),
            GetField(index) => self.get_field(index)?,
            PutField(index) => return self.put_field(index),
            Invoke(kind, index) => return self.invoke(Some(kind), index, code),
            InvokeDynamic(index) => return self.invoke(None, index, code),
            New(_) => {
                // An object that an earlier pass made here must not be initialised along with this one.
                let object = Value::uninitialized(bci as u16);
                self.replace(object, Value::TOP)?;
                object
            }
            NewArray(element) => self.pop(Value::INT).map(|_| Value::primitive(element).array().unwrap_or_default())?,
            NewReferenceArray(index) => {
                self.pop(Value::INT)?;
                self.types.of_class_entry(index)?.array().unwrap_or_default()
            }
            NewMultiArray(index, count) => {
                self.pop_several(Kind::Int, count).and_then(|()| self.types.of_class_entry(index))?
            }
            CheckCast(index) => self.pop(Value::OBJECT).and_then(|_| self.types.of_class_entry(index))?,
            InstanceOf(_) => self.pop(Value::OBJECT).map(|_| Value::INT)?,
        };
        self.frame.push(result)
    }

    fn pop_several(&mut self, kind: Kind, count: u8) -> Checked {
        (0..count).try_for_each(|_| self.pop_kind(kind).map(drop))
    }

    fn constant_type(&mut self, index: u16) -> Checked<Value> {
        Ok(match self.class.pool.tag(index) {
            tag::STRING => Value::STRING,
            tag::CLASS => Value::CLASS,
            tag::METHOD_TYPE => Value::METHOD_TYPE,
            tag::METHOD_HANDLE => Value::METHOD_HANDLE,
            tag::DYNAMIC => self.types.of_field_entry(index)?,
            _ => self.class.pool.loadable_kind(index).map_or(Value::TOP, Value::of),
        })
    }

    /// Pops null or an array of `element`, or of anything for `None`. Returns the component type.
    fn pop_array(&mut self, element: Option<Type>, opcode: u8) -> Checked<Value> {
        let array = self.pop_reference()?;
        let fits = |component: &Value| match element {
            None => true,
            Some(Type::Reference) => component.is_object(),
            Some(Type::Byte) => [Type::Byte, Type::Boolean].map(Value::primitive).contains(component),
            Some(primitive) => *component == Value::primitive(primitive),
        };
        let mut joined = Value::NULL;
        for alternative in self.types.alternatives(array)?.as_deref().unwrap_or(&[array]) {
            match alternative.component().filter(fits) {
                Some(component) => joined = self.types.join(joined, component)?,
                None if array == Value::NULL => {}
                None => {
                    let wanted =
                        element.map_or("an array".to_owned(), |element| format!("an array of {}", element.name()));
                    return Err(self.mismatch(&format!("{BAD_OPERAND} in {}", op::name(opcode)), array, &wanted));
                }
            }
        }
        Ok(joined)
    }

    fn leave(&mut self, kind: Option<Kind>) -> Checked {
        match (kind.map(|kind| self.pop_kind(kind)).transpose()?, self.result) {
            (Some(found), Some(wanted)) => self.expect(found, wanted, "Bad return type")?,
            (found, wanted) => {
                ensure!(found.is_none(), "Method does not expect a return value");
                ensure!(wanted.is_none(), "Method expects a return value");
                let is_early = self.frame.this_is_uninitialized && self.method.name == b"<init>";
                ensure!(!is_early, "Constructor must call super() or this() before return");
            }
        }
        Ok(())
    }
}

fn stack_type(element: Type) -> Value {
    element.kind().map_or(Value::TOP, Value::of)
}
