//! Fields. The getters and setters of static fields ignore the class that they are given.

use super::{Env, JObject, field_of};
use davit_classfile::Type;
use davit_runtime::model::{Event, FieldId, Primitive, Topic};
use davit_runtime::{FieldRef, Handle, Result, Thread, Value, vm};

/// It tells debuggers of the access.
#[inline]
fn owner(thread: &Thread, object: JObject, field: FieldRef, written: impl FnOnce() -> Option<Value>) -> Result<Handle> {
    let object = (!field.is_static()).then(|| object.required(thread)).transpose()?;
    if vm().events.wants(Topic::FieldUsed)
        && let Some(at) = thread.frames().next()
    {
        vm().events.post(Event::FieldUsed { at, field, object, written: written() });
    }
    Ok(object.unwrap_or_else(|| field.holder().mirror()))
}

pub extern "C" fn get_object(env: Env, object: JObject, field: FieldId) -> JObject {
    let field = field_of(field);
    env.object(|thread| Ok(owner(thread, object, field, || None)?.get_field(field).reference()))
}

pub extern "C" fn set_object(env: Env, object: JObject, field: FieldId, value: JObject) {
    let field = field_of(field);
    env.value(|thread| {
        let value = value.get(thread).into();
        owner(thread, object, field, || Some(value)).map(|owner| owner.set_field(field, value))
    });
}

pub extern "C" fn get<T: Primitive>(env: Env, object: JObject, field: FieldId) -> T {
    let field = field_of(field);
    // SAFETY: C code asks for a field that the object has, by its type.
    env.value(|thread| Ok(unsafe { owner(thread, object, field, || None)?.raw().read(field.offset as usize) }))
}

pub extern "C" fn set<T: Primitive>(env: Env, object: JObject, field: FieldId, value: T) {
    let field = field_of(field);
    assert!(field.value_type != Type::Reference, "a primitive value cannot go in a reference field");
    // SAFETY: no primitive is larger than the word, whose low bytes come first.
    let written = || unsafe {
        let mut bits = 0u64;
        (&raw mut bits).cast::<T>().write(value);
        Some(Value::from_bits(bits, field.value_type))
    };
    // SAFETY: as in `get`.
    let write = |owner: Handle| unsafe { owner.raw().write(field.offset as usize, value) };
    env.value(|thread| owner(thread, object, field, written).map(write));
}

pub extern "C" fn set_boolean(env: Env, object: JObject, field: FieldId, value: u8) {
    set(env, object, field, value & 1);
}
