//! Strings. C code always gets a copy, in critical regions too.

use super::arrays::region;
use super::{Env, JObject, Text};
use crate::env::{Buffer, Lent};
use davit_classfile::mutf8;
use davit_runtime::services::objects::strings;
use davit_runtime::{Handle, KnownClass, Result, Thread};

static OUT_OF_BOUNDS: KnownClass = KnownClass::new("java/lang/StringIndexOutOfBoundsException");

fn length(string: Handle) -> usize {
    strings::with_bytes(string, |bytes, wide| bytes.len() >> u8::from(wide))
}

pub extern "C" fn new_string(env: Env, units: Buffer<u16>, count: i32) -> JObject {
    env.object(|thread| strings::from_units(thread, units.first(count.max(0) as usize)))
}

pub extern "C" fn new_string_utf(env: Env, text: Text) -> JObject {
    env.object(|thread| text.get().map(|text| strings::from_mutf8(thread, text.to_bytes())).transpose())
}

pub extern "C" fn get_length(env: Env, string: JObject) -> i32 {
    env.value(|thread| Ok(length(string.required(thread)?) as i32))
}

/// It serves the 32-bit form too.
pub extern "C" fn get_utf_length(env: Env, string: JObject) -> i64 {
    env.value(|thread| Ok(strings::to_mutf8(string.required(thread)?).len() as i64))
}

pub extern "C" fn get_chars(env: Env, string: JObject, is_copy: Option<&mut u8>) -> Lent<u16> {
    env.value(|thread| Ok(Lent::copy_of(&strings::to_units(string.required(thread)?), is_copy)))
}

pub extern "C" fn get_utf_chars(env: Env, string: JObject, is_copy: Option<&mut u8>) -> Lent<u8> {
    env.value(|thread| {
        Ok(string.get(thread).map_or_else(Lent::default, |it| Lent::copy_of(&strings::to_mutf8(it), is_copy)))
    })
}

pub extern "C" fn release_chars(_: Env, _: JObject, copy: Lent<u8>) {
    copy.free();
}

fn units_in(thread: &Thread, string: JObject, start: i32, count: i32) -> Result<Vec<u16>> {
    let string = string.required(thread)?;
    let range = region(thread, start, count, length(string), &OUT_OF_BOUNDS)?;
    Ok(strings::with_bytes(string, |bytes, wide| match wide {
        true => bytes.as_chunks().0[range].iter().map(|&pair| u16::from_ne_bytes(pair)).collect(),
        false => bytes[range].iter().map(|&byte| byte.into()).collect(),
    }))
}

pub extern "C" fn get_region(env: Env, string: JObject, start: i32, count: i32, mut into: Buffer<u16>) {
    env.value(|thread| units_in(thread, string, start, count).map(|units| into.fill_from(&units)));
}

pub extern "C" fn get_utf_region(env: Env, string: JObject, start: i32, count: i32, mut into: Buffer<u8>) {
    env.value(|thread| {
        let mut bytes = mutf8::encode(&units_in(thread, string, start, count)?);
        bytes.push(0);
        into.fill_from(&bytes);
        Ok(())
    });
}
