//! Arrays and direct buffers.

use super::{Env, JObject};
use crate::env::{Buffer, Lent};
use crate::support::{self, BUFFER_ADDRESS, BUFFER_CAPACITY, DIRECT_BUFFER, range_within};
use davit_classfile::{Type, descriptor};
use davit_runtime::model::AwayFromHeap;
use davit_runtime::model::{Primitive, primitive};
use davit_runtime::services::objects::exceptions::{ARRAY_INDEX_OUT_OF_BOUNDS, ARRAY_STORE};
use davit_runtime::{Handle, KnownClass, Result, Thread};
use std::ops::Range;

/// The modes of `Release<Type>ArrayElements`, besides 0.
const COMMIT: i32 = 1;
const ABORT: i32 = 2;

pub extern "C" fn get_length(env: Env, array: JObject) -> i32 {
    env.value(|thread| Ok(array.required(thread)?.length() as i32))
}

pub extern "C" fn new_object_array(env: Env, length: i32, element: JObject, initial: JObject) -> JObject {
    env.object(|thread| {
        let element = element.class(thread)?;
        element.initialise(thread)?;
        let array = support::new_array(thread, element, length)?;
        if let Some(initial) = initial.get(thread) {
            (0..array.length()).for_each(|index| array.set_element(index, Some(initial)));
        }
        Ok(array)
    })
}

fn checked_index(thread: &Thread, array: Handle, index: i32) -> Result<usize> {
    let length = array.length();
    let outside =
        || thread.throw(&ARRAY_INDEX_OUT_OF_BOUNDS, format!("Index {index} out of bounds for length {length}"));
    range_within(index, 1, length).map(|range| range.start).ok_or_else(outside)
}

pub extern "C" fn get_element(env: Env, array: JObject, index: i32) -> JObject {
    env.object(|thread| {
        let array = array.required(thread)?;
        Ok(array.element(checked_index(thread, array, index)?))
    })
}

pub extern "C" fn set_element(env: Env, array: JObject, index: i32, value: JObject) {
    env.value(|thread| {
        let (array, value) = (array.required(thread)?, value.get(thread));
        let (index, class) = (checked_index(thread, array, index)?, array.class());
        if let Some(value) = value.filter(|value| !class.element().is_some_and(|it| value.is_instance_of(it))) {
            let inner = "[]".repeat(descriptor::dimensions(&class.name) - 1);
            let message =
                format!("type mismatch: can not store {} to {}[{index}]{inner}", value.class(), class.innermost());
            return Err(thread.throw(&ARRAY_STORE, message));
        }
        array.set_element(index, value);
        Ok(())
    });
}

/// `LETTER` is the element type's descriptor.
pub extern "C" fn new_primitive_array<const LETTER: u8>(env: Env, length: i32) -> JObject {
    env.object(|thread| support::new_array(thread, primitive(Type::of(&[LETTER])), length))
}

pub extern "C" fn get_elements<T: Primitive>(env: Env, array: JObject, is_copy: Option<&mut u8>) -> Lent<T> {
    env.value(|thread| Ok(array.required(thread)?.with_elements(|elements| Lent::copy_of(elements, is_copy))))
}

pub extern "C" fn release_elements<T: Primitive>(env: Env, array: JObject, copy: Lent<T>, mode: i32) {
    if mode != ABORT {
        let write_back = |elements: &mut [T]| elements.copy_from_slice(copy.contents().first(elements.len()));
        env.value(|thread| array.required(thread).map(|array| array.with_elements(write_back)));
    }
    if mode != COMMIT {
        copy.free();
    }
}

/// The part of an array or a string that C code asks for.
pub fn region(thread: &Thread, start: i32, count: i32, length: usize, error: &KnownClass) -> Result<Range<usize>> {
    range_within(start, count, length).ok_or_else(|| {
        let end = i64::from(start) + i64::from(count);
        match count {
            ..0 => thread.throw(error, format!("Length {count} is negative")),
            _ => thread.throw(error, format!("Array region {start}..{end} out of bounds for length {length}")),
        }
    })
}

fn with_region<T: Primitive>(
    env: Env,
    array: JObject,
    start: i32,
    count: i32,
    access: impl FnOnce(&mut [T]) + AwayFromHeap + Send,
) {
    env.value(|thread| {
        let array = array.required(thread)?;
        let range = region(thread, start, count, array.length(), &ARRAY_INDEX_OUT_OF_BOUNDS)?;
        array.with_elements(|elements| access(&mut elements[range]));
        Ok(())
    });
}

pub extern "C" fn get_region<T: Primitive>(env: Env, array: JObject, start: i32, count: i32, mut into: Buffer<T>) {
    with_region(env, array, start, count, |elements| into.fill_from(elements));
}

pub extern "C" fn set_region<T: Primitive>(env: Env, array: JObject, start: i32, count: i32, from: Buffer<T>) {
    with_region(env, array, start, count, |elements| elements.copy_from_slice(from.first(elements.len())));
}

pub extern "C" fn get_critical(env: Env, array: JObject, is_copy: Option<&mut u8>) -> usize {
    is_copy.into_iter().for_each(|flag| *flag = 0);
    env.value(|thread| Ok(thread.enter_critical_region(array.required(thread)?)))
}

pub extern "C" fn release_critical(env: Env, array: JObject) {
    env.enter(|thread| thread.scope(|| thread.leave_critical_region(array.get(thread))));
}

pub extern "C" fn new_direct_buffer(env: Env, address: usize, capacity: i64) -> JObject {
    env.object(|thread| support::direct_buffer(thread, address, capacity))
}

fn as_direct_buffer(thread: &Thread, buffer: JObject) -> Option<Handle> {
    buffer.get(thread).filter(|buffer| buffer.is_instance_of(DIRECT_BUFFER.get()))
}

pub extern "C" fn get_buffer_address(env: Env, buffer: JObject) -> i64 {
    env.value(|thread| Ok(as_direct_buffer(thread, buffer).map_or(0, |buffer| buffer.get(&BUFFER_ADDRESS))))
}

pub extern "C" fn get_buffer_capacity(env: Env, buffer: JObject) -> i64 {
    env.value(|thread| Ok(as_direct_buffer(thread, buffer).map_or(-1, |buffer| buffer.get(&BUFFER_CAPACITY).into())))
}
