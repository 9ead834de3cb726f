//! Field accesses and calls, with the rules for constructors and protected members.

use super::types::Value;
use super::{Checked, Verifier, ensure};
use crate::bytecode::{self, Instruction, InvokeKind};
use crate::pool::tag;
use crate::{Code, access};

impl Verifier<'_, '_> {
    /// The class that a member reference names.
    #[inline]
    fn owner(&mut self, member: u16) -> Checked<Value> {
        self.types.of_class_entry(self.class.pool.operands::<1>(member)[0])
    }

    pub(super) fn get_field(&mut self, index: u16) -> Checked<Value> {
        let owner = self.owner(index)?;
        let object = self.pop(owner)?;
        self.check_protected(index, owner, object, "data in getfield")?;
        self.types.of_field_entry(index)
    }

    pub(super) fn put_field(&mut self, index: u16) -> Checked {
        let (owner, field) = (self.owner(index)?, self.types.of_field_entry(index)?);
        self.pop(field)?;
        let object = self.frame.pop_slot()?;
        // A constructor may set the fields of its own class before it calls another.
        if object == Value::UNINITIALIZED_THIS && owner == self.types.this {
            let (fields, wanted) = (&self.class.fields, self.class.pool.member(index));
            self.types.budget.spend(fields.len() * (2 + (wanted.name.len() + wanted.descriptor.len()) / 16))?;
            if fields.iter().any(|field| field.name == wanted.name && field.descriptor == wanted.descriptor) {
                return Ok(());
            }
        }
        self.expect(object, owner, "Bad type on operand stack in putfield")?;
        self.check_protected(index, owner, object, "data in putfield")
    }

    /// `kind` is `None` for `invokedynamic`.
    pub(super) fn invoke(&mut self, kind: Option<InvokeKind>, index: u16, code: &Code) -> Checked {
        let constructs = kind == Some(InvokeKind::Special) && self.class.pool.name(index) == b"<init>";
        if kind == Some(InvokeKind::Special) && !constructs {
            self.check_special_target(index)?;
        }
        let signature = self.types.of_method_entry(index)?;
        for parameter in (signature.first..signature.end).rev() {
            self.pop(self.types.parameters[parameter as usize])?;
        }
        match kind {
            None | Some(InvokeKind::Static) => {}
            Some(InvokeKind::Special) if constructs => self.initialize(index, code)?,
            Some(InvokeKind::Special) => _ = self.pop(self.types.this)?,
            Some(kind) => {
                let owner = self.owner(index)?;
                let receiver = self.pop(owner)?;
                if kind == InvokeKind::Virtual && !self.is_array_clone(index, owner, receiver)? {
                    self.check_protected(index, owner, receiver, "data in invokevirtual")?;
                }
            }
        }
        signature.result.map_or(Ok(()), |result| self.frame.push(result))
    }

    /// Arrays make `Object.clone` public.
    fn is_array_clone(&mut self, index: u16, owner: Value, receiver: Value) -> Checked<bool> {
        if owner != Value::OBJECT || self.class.pool.name(index) != b"clone" {
            return Ok(false);
        }
        Ok(self
            .types
            .alternatives(receiver)?
            .as_deref()
            .unwrap_or(&[receiver])
            .iter()
            .all(|each| each.dimensions() > 0))
    }

    /// `invokespecial` may name this class, a superclass or a direct superinterface.
    fn check_special_target(&mut self, index: u16) -> Checked {
        let (class, owner) = (self.class, self.owner(index)?);
        for &direct in [class.this_class, class.super_class].iter().chain(&class.interfaces) {
            self.types.budget.spend(2)?;
            if direct != 0 && self.types.of_class_entry(direct)? == owner {
                return Ok(());
            }
        }
        let is_ancestor = self.types.is_assignable(self.types.this, owner)?;
        ensure!(is_ancestor, "Bad invokespecial instruction: current class isn't assignable to reference class.");
        ensure!(
            class.pool.tag(index) != tag::INTERFACE_METHOD,
            "Bad invokespecial instruction: interface method reference is in an indirect superinterface."
        );
        Ok(())
    }

    fn initialize(&mut self, constructor: u16, code: &Code) -> Checked {
        let owner = self.owner(constructor)?;
        let object = self.pop_reference()?;
        if object == Value::UNINITIALIZED_THIS {
            let (this, parent) = (self.types.this, self.class.super_class);
            ensure!(owner == this || owner == self.types.of_class_entry(parent)?, "Bad <init> method call");
            self.frame.this_is_uninitialized = false;
            self.frame.has_changed = true;
            return self.replace(object, this);
        }
        let Some((Instruction::New(made), _)) =
            object.new_site().and_then(|bci| bytecode::decode(&code.bytes, bci.into()))
        else {
            return Err(self.mismatch("Bad operand type when invoking <init>", object, "an uninitialized object"));
        };
        // A stack map can name a `new` further on, whose operand is not yet checked.
        let is_right_class = self.class.pool.tag(made) == tag::CLASS && self.types.of_class_entry(made)? == owner;
        ensure!(is_right_class, "Call to wrong <init> method");
        self.check_protected(constructor, owner, owner, "<init> method")?;
        self.replace(object, owner)
    }

    /// A protected member from another package may be used only on an instance of this class.
    #[inline]
    fn check_protected(&mut self, member: u16, owner: Value, object: Value, what: &str) -> Checked {
        let this = self.types.this;
        if object == this || object == Value::NULL || owner == this {
            return Ok(());
        }
        if !self.types.is_protected_elsewhere(member, self.class.pool.tag(member) != tag::FIELD)? {
            return Ok(());
        }
        // Anything is assignable to an interface, which must not open `Object`'s protected methods to it.
        if self.class.access & access::INTERFACE == 0 && self.types.is_assignable(object, this)? {
            return Ok(());
        }
        Err(self.mismatch(&format!("Bad access to protected {what}"), object, &self.types.describe(this)))
    }
}
