//! A Java value of any type.

use super::{Handle, Thread};
use davit_abi::ObjRef;
use davit_classfile::{Kind, Type};

/// Booleans, bytes, chars and shorts are `Int`s, as on the operand stack.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Void,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Reference(Option<Handle>),
}

macro_rules! conversions {
    ($($rust:ty => $variant:ident)*) => {$(
        impl From<$rust> for Value {
            fn from(value: $rust) -> Value {
                Value::$variant(value.into())
            }
        }
    )*};
}
conversions!(bool => Int i32 => Int i64 => Long f32 => Float f64 => Double Handle => Reference Option<Handle> => Reference);

impl Value {
    pub const NULL: Value = Value::Reference(None);

    pub fn kind(self) -> Option<Kind> {
        match self {
            Value::Void => None,
            Value::Int(_) => Some(Kind::Int),
            Value::Long(_) => Some(Kind::Long),
            Value::Float(_) => Some(Kind::Float),
            Value::Double(_) => Some(Kind::Double),
            Value::Reference(_) => Some(Kind::Reference),
        }
    }

    pub fn reference(self) -> Option<Handle> {
        let Value::Reference(object) = self else { panic!("{self:?} is not a reference") };
        object
    }

    pub fn int(self) -> i32 {
        let Value::Int(value) = self else { panic!("{self:?} is not an int") };
        value
    }

    pub fn long(self) -> i64 {
        let Value::Long(value) = self else { panic!("{self:?} is not a long") };
        value
    }

    /// As an interpreter slot holds it.
    #[inline]
    pub fn bits(self) -> u64 {
        match self {
            Value::Void => 0,
            Value::Int(value) => u64::from(value as u32),
            Value::Long(value) => value as u64,
            Value::Float(value) => value.to_bits().into(),
            Value::Double(value) => value.to_bits(),
            Value::Reference(object) => object.map_or(0, |object| object.raw().address() as u64),
        }
    }

    /// Takes as many of the low bits as the type has.
    ///
    /// # Safety
    /// For a reference, `bits` is 0 or an object's present address.
    #[inline]
    pub unsafe fn from_bits(bits: u64, value_type: Type) -> Value {
        match value_type {
            Type::Void => Value::Void,
            Type::Boolean => Value::Int((bits as u8).into()),
            Type::Byte => Value::Int((bits as i8).into()),
            Type::Char => Value::Int((bits as u16).into()),
            Type::Short => Value::Int((bits as i16).into()),
            Type::Int => Value::Int(bits as i32),
            Type::Long => Value::Long(bits as i64),
            Type::Float => Value::Float(f32::from_bits(bits as u32)),
            Type::Double => Value::Double(f64::from_bits(bits)),
            Type::Reference => {
                // SAFETY: the caller's promise.
                unsafe { ObjRef::from_address(bits as usize) }.map(|raw| Thread::current().handle(raw)).into()
            }
        }
    }

    /// # Safety
    /// The object has a value of this type at `offset`.
    #[inline]
    pub unsafe fn load(object: ObjRef, offset: usize, value_type: Type) -> Value {
        // SAFETY: the caller's promise.
        unsafe {
            let bits = match value_type.size() {
                _ if value_type == Type::Reference => object.read_ref(offset).map_or(0, ObjRef::address) as u64,
                1 => object.read::<u8>(offset).into(),
                2 => object.read::<u16>(offset).into(),
                4 => object.read::<u32>(offset).into(),
                _ => object.read(offset),
            };
            Value::from_bits(bits, value_type)
        }
    }

    /// # Safety
    /// As for `load`.
    #[inline]
    pub unsafe fn store(self, object: ObjRef, offset: usize, value_type: Type) {
        assert!(self.kind() == value_type.kind(), "{self:?} is not a {}", value_type.name());
        // SAFETY: the caller's promise.
        unsafe {
            match (value_type, value_type.size()) {
                (Type::Reference, _) => object.write_ref(offset, self.reference().map(Handle::raw)),
                (Type::Boolean, _) => object.write(offset, self.bits() as u8 & 1),
                (_, 1) => object.write(offset, self.bits() as u8),
                (_, 2) => object.write(offset, self.bits() as u16),
                (_, 4) => object.write(offset, self.bits() as u32),
                _ => object.write(offset, self.bits()),
            }
        }
    }
}
