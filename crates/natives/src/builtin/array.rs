//! `java.lang.reflect.Array`.

use super::invoke::{convert, type_mismatch, widen};
use crate::support::{illegal_argument, new_array, range_within};
use crate::typed::{Native, native};
use davit_classfile::{Type, descriptor};
use davit_runtime::services::objects::boxing;
use davit_runtime::services::objects::exceptions::{ARRAY_INDEX_OUT_OF_BOUNDS, ILLEGAL_ARGUMENT, NEGATIVE_ARRAY_SIZE};
use davit_runtime::{ClassRef, Handle, Result, Thread, Value};

const MAX_DIMENSIONS: usize = 255;

pub static ARRAY: &[Native] = &[
    native("newArray", |thread: &Thread, element: ClassRef, length: i32| create(thread, element, &[length])),
    native("multiNewArray", |thread: &Thread, element: ClassRef, lengths: Handle| {
        create(thread, element, &lengths.to_vec())
    }),
    native("getLength", |thread: &Thread, array: Handle| element_class(thread, array).map(|_| array.length() as i32)),
    native("get", get),
    native("getBoolean", get_primitive::<b'Z'>),
    native("getByte", get_primitive::<b'B'>),
    native("getChar", get_primitive::<b'C'>),
    native("getShort", get_primitive::<b'S'>),
    native("getInt", get_primitive::<b'I'>),
    native("getLong", get_primitive::<b'J'>),
    native("getFloat", get_primitive::<b'F'>),
    native("getDouble", get_primitive::<b'D'>),
    native("set", set),
    native("setBoolean", set_primitive::<i32, b'Z'>),
    native("setByte", set_primitive::<i32, b'B'>),
    native("setChar", set_primitive::<i32, b'C'>),
    native("setShort", set_primitive::<i32, b'S'>),
    native("setInt", set_primitive::<i32, b'I'>),
    native("setLong", set_primitive::<i64, b'J'>),
    native("setFloat", set_primitive::<f32, b'F'>),
    native("setDouble", set_primitive::<f64, b'D'>),
];

fn create(thread: &Thread, element: ClassRef, lengths: &[i32]) -> Result<Handle> {
    if !(1..=MAX_DIMENSIONS).contains(&lengths.len()) {
        return Err(illegal_argument(thread, "Wrong number of dimensions"));
    }
    if let Some(negative) = lengths.iter().find(|length| **length < 0) {
        return Err(thread.throw(&NEGATIVE_ARRAY_SIZE, negative.to_string()));
    }
    if element.value_type() == Type::Void || descriptor::dimensions(&element.name) + lengths.len() > MAX_DIMENSIONS {
        return Err(thread.throw_without_message(&ILLEGAL_ARGUMENT));
    }
    create_nested(thread, element, lengths)
}

fn create_nested(thread: &Thread, innermost: ClassRef, lengths: &[i32]) -> Result<Handle> {
    let inner = &lengths[1..];
    let element = inner.iter().try_fold(innermost, |class, _| class.array_class(thread))?;
    let array = new_array(thread, element, lengths[0])?;
    for index in 0..if inner.is_empty() { 0 } else { array.length() } {
        thread.scope(|| create_nested(thread, innermost, inner).map(|row| array.set_element(index, Some(row))))?;
    }
    Ok(array)
}

fn element_class(thread: &Thread, array: Handle) -> Result<ClassRef> {
    array.class().element().ok_or_else(|| illegal_argument(thread, "Argument is not an array"))
}

fn primitive_element(thread: &Thread, array: Handle) -> Result<Type> {
    let element = Some(element_class(thread, array)?).filter(|element| element.is_primitive());
    Ok(element.ok_or_else(|| illegal_argument(thread, "Argument is not an array of primitive type"))?.value_type())
}

fn checked_index(thread: &Thread, array: Handle, index: i32) -> Result<usize> {
    let range = range_within(index, 1, array.length());
    Ok(range.ok_or_else(|| thread.throw_without_message(&ARRAY_INDEX_OUT_OF_BOUNDS))?.start)
}

fn get(thread: &Thread, array: Handle, index: i32) -> Result<Option<Handle>> {
    let element = element_class(thread, array)?;
    boxing::wrap(thread, array.load(checked_index(thread, array, index)?), element.value_type())
}

/// `LETTER` is the result's descriptor.
fn get_primitive<const LETTER: u8>(thread: &Thread, array: Handle, index: i32) -> Result<Value> {
    let element = primitive_element(thread, array)?;
    widen(thread, array.load(checked_index(thread, array, index)?), element, Type::of(&[LETTER]))
}

fn set(thread: &Thread, array: Handle, index: i32, value: Option<Handle>) -> Result<()> {
    let element = element_class(thread, array)?;
    if element.is_primitive() && value.is_some_and(|value| boxing::unwrap(value).is_none()) {
        return Err(type_mismatch(thread));
    }
    let index = checked_index(thread, array, index)?;
    if !element.is_primitive() && value.is_some_and(|value| !value.is_instance_of(element)) {
        return Err(illegal_argument(thread, "array element type mismatch"));
    }
    convert(thread, value, element).map(|value| array.store(index, value))
}

/// `LETTER` is the value's descriptor.
fn set_primitive<T: Into<Value>, const LETTER: u8>(thread: &Thread, array: Handle, index: i32, value: T) -> Result<()> {
    let (element, index) = (primitive_element(thread, array)?, checked_index(thread, array, index)?);
    widen(thread, value.into(), Type::of(&[LETTER]), element).map(|value| array.store(index, value))
}
