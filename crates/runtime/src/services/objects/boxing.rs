//! Primitive values in their wrapper classes.

use super::lookup::KnownClass;
use crate::model::{ClassRef, FieldRef, Handle, Result, Thread, Value};
use davit_classfile::Type;

static WRAPPERS: [(Type, KnownClass); 8] = [
    (Type::Int, KnownClass::new("java/lang/Integer")),
    (Type::Long, KnownClass::new("java/lang/Long")),
    (Type::Boolean, KnownClass::new("java/lang/Boolean")),
    (Type::Double, KnownClass::new("java/lang/Double")),
    (Type::Float, KnownClass::new("java/lang/Float")),
    (Type::Char, KnownClass::new("java/lang/Character")),
    (Type::Byte, KnownClass::new("java/lang/Byte")),
    (Type::Short, KnownClass::new("java/lang/Short")),
];

fn value_field(wrapper: &KnownClass) -> FieldRef {
    wrapper.get().field_named(b"value").expect("wrappers keep their value in a field of this name")
}

pub fn wrapper_of(value_type: Type) -> Option<ClassRef> {
    WRAPPERS.iter().find(|(wrapped, _)| *wrapped == value_type).map(|(_, wrapper)| wrapper.get())
}

pub fn wrapped_by(class: ClassRef) -> Option<Type> {
    WRAPPERS.iter().find(|(_, wrapper)| *class.name == *wrapper.name.as_bytes()).map(|&(wrapped, _)| wrapped)
}

/// A new wrapper for a primitive value. A reference stays as it is, and void becomes null.
pub fn wrap(thread: &Thread, value: Value, value_type: Type) -> Result<Option<Handle>> {
    let Some((_, wrapper)) = WRAPPERS.iter().find(|(wrapped, _)| *wrapped == value_type) else {
        return Ok(if value_type == Type::Void { None } else { value.reference() });
    };
    let object = thread.new_instance(wrapper.initialised(thread)?)?;
    object.set_field(value_field(wrapper), value);
    Ok(Some(object))
}

/// `None` when the object is not a wrapper.
pub fn unwrap(object: Handle) -> Option<(Value, Type)> {
    let (value_type, wrapper) =
        WRAPPERS.iter().find(|(_, wrapper)| *object.class().name == *wrapper.name.as_bytes())?;
    Some((object.get_field(value_field(wrapper)), *value_type))
}
