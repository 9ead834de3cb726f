//! Fields. The getters and setters of static fields ignore the class that they are given.

use super::{Env, JObject};
use davit_classfile::Type;
use davit_runtime::model::Primitive;
use davit_runtime::{FieldRef, Handle, Result, Thread};

#[inline]
fn owner(thread: &Thread, object: JObject, field: FieldRef) -> Result<Handle> {
    if field.is_static() { Ok(field.holder().mirror()) } else { object.required(thread) }
}

pub extern "C" fn get_object(env: Env, object: JObject, field: FieldRef) -> JObject {
    env.object(|thread| Ok(owner(thread, object, field)?.get_field(field).reference()))
}

pub extern "C" fn set_object(env: Env, object: JObject, field: FieldRef, value: JObject) {
    env.value(|thread| owner(thread, object, field).map(|owner| owner.set_field(field, value.get(thread).into())));
}

pub extern "C" fn get<T: Primitive>(env: Env, object: JObject, field: FieldRef) -> T {
    // SAFETY: C code asks for a field that the object has, by its type.
    env.value(|thread| Ok(unsafe { owner(thread, object, field)?.raw().read(field.offset as usize) }))
}

pub extern "C" fn set<T: Primitive>(env: Env, object: JObject, field: FieldRef, value: T) {
    assert!(field.value_type != Type::Reference, "a primitive value cannot go in a reference field");
    // SAFETY: as in `get`.
    let write = |owner: Handle| unsafe { owner.raw().write(field.offset as usize, value) };
    env.value(|thread| owner(thread, object, field).map(write));
}

pub extern "C" fn set_boolean(env: Env, object: JObject, field: FieldRef, value: u8) {
    set(env, object, field, value & 1);
}
