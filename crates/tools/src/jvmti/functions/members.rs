//! Fields and methods, and the breakpoints and watches on them.

use crate::jvmti::call::{Bytecoded, Call, Items, Out, Parameter, give_list, give_text, text};
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::{control, listener};
use davit_classfile::{Code, bytecode};
use davit_runtime::model::{FieldId, MethodId};
use davit_runtime::{ClassRef, FieldRef, MethodRef};
use std::collections::BTreeSet;
use std::ffi::{CStr, c_char};

type Text = Option<Out<*mut u8>>;

pub fn field_name(_: &Call, _: ClassRef, field: FieldRef, name: Text, plain: Text, generic: Text) -> Status {
    give_text(name, field.name)?;
    give_text(plain, field.descriptor)?;
    give_text(generic, field.signature(field.holder().pool()))
}

pub fn method_name(_: &Call, method: MethodRef, name: Text, plain: Text, generic: Text) -> Status {
    give_text(name, method.name)?;
    give_text(plain, method.descriptor)?;
    give_text(generic, method.signature(method.pool()))
}

/// As the class file has it. An abstract method's is empty.
fn code_of(Bytecoded(method): &Bytecoded) -> Code<'static> {
    method.code(method.pool()).unwrap_or_default()
}

pub fn max_locals(_: &Call, method: Bytecoded, count: Out<i32>) -> Status {
    *count = code_of(&method).max_locals.into();
    Ok(())
}

pub fn extent(_: &Call, method: Bytecoded, start: Out<i64>, end: Out<i64>) -> Status {
    *end = code_of(&method).bytes.len() as i64 - 1;
    *start = (*end).min(0);
    Ok(())
}

pub fn bytecodes(_: &Call, method: Bytecoded, count: Out<i32>, first: Out<*mut u8>) -> Status {
    give_list(code_of(&method).bytes.iter().copied(), count, first).map(drop)
}

#[repr(C)]
pub struct Line {
    start: i64,
    number: i32,
}

pub fn lines(_: &Call, method: Bytecoded, count: Out<i32>, first: Out<*mut Line>) -> Status {
    let lines = code_of(&method).lines(method.0.pool());
    ensure(!lines.is_empty(), Error::AbsentInformation)?;
    let entries = lines.into_iter().map(|[start, number]| Line { start: start.into(), number: number.into() });
    give_list(entries, count, first).map(drop)
}

#[repr(C)]
pub struct Variable {
    start: i64,
    length: i32,
    name: *mut u8,
    descriptor: *mut u8,
    signature: *mut u8,
    slot: i32,
}

pub fn variables(_: &Call, method: Bytecoded, count: Out<i32>, first: Out<*mut Variable>) -> Status {
    let describe = |it: davit_classfile::Variable| {
        let (name, descriptor, signature) = (text(it.name)?, text(it.descriptor)?, text(it.signature)?);
        Ok(Variable {
            start: it.start.into(),
            length: it.length.into(),
            name,
            descriptor,
            signature,
            slot: it.slot.into(),
        })
    };
    let declared = |method: MethodRef| method.code(method.pool())?.variables(method.pool());
    // A method without variables has no table, even in a class that has debug information.
    let has_information = || method.0.source().methods().iter().any(|other| declared(other).is_some());
    let variables = declared(method.0).or_else(|| has_information().then(Vec::new)).ok_or(Error::AbsentInformation)?;
    give_list(variables.into_iter().map(describe).collect::<Status<Vec<_>>>()?, count, first).map(drop)
}

fn change<T: Ord>(set: &mut BTreeSet<T>, item: T, is_wanted: bool) -> Status {
    if is_wanted { ensure(set.insert(item), Error::Duplicate) } else { ensure(set.remove(&item), Error::NotFound) }
}

pub fn set_breakpoint<const WANTED: bool>(call: &Call, method: MethodRef, location: i64) -> Status {
    let code = method.code(method.pool()).unwrap_or_default();
    ensure(bytecode::instructions(&code.bytes).any(|(bci, _)| bci as i64 == location), Error::InvalidLocation)?;
    ensure(!method.is_obsolete(), Error::InvalidMethodid)?;
    change(&mut call.environment.requests.lock().breakpoints, (MethodId::of(method), location as u16), WANTED)?;
    control::update_marks(call.thread(), |other| other.holder() == method.holder());
    Ok(())
}

pub fn set_watch<const WANTED: bool, const WRITES: bool>(call: &Call, _: ClassRef, field: FieldRef) -> Status {
    change(&mut call.environment.requests.lock().watches, (FieldId::of(field), WRITES), WANTED)?;
    control::update_marks(call.thread(), |_| WANTED);
    Ok(())
}

pub fn set_native_prefixes(call: &Call, count: i32, prefixes: Items<*const c_char>) -> Status {
    let read = |&prefix: &*const c_char| <&CStr>::read(prefix).map(|prefix| prefix.to_bytes().to_vec());
    call.environment.requests.lock().native_prefixes =
        prefixes.first(count)?.iter().map(read).collect::<Status<_>>()?;
    listener::use_prefixes();
    Ok(())
}

pub fn set_native_prefix(call: &Call, prefix: Option<&'static CStr>) -> Status {
    call.environment.requests.lock().native_prefixes = Vec::from_iter(prefix.map(|prefix| prefix.to_bytes().to_vec()));
    listener::use_prefixes();
    Ok(())
}
