//! jlink's last step in a home of davit's: see the runtime's `classes::linker`.

use crate::java::{IO_EXCEPTION, call_on};
use davit_natives::support::required;
use davit_natives::typed::{Native, native};
use davit_runtime::services::classes::linker::FINISHED_RUNTIME;
use davit_runtime::{Handle, Result, Thread};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

pub static NATIVES: &[Native] = &[native(FINISHED_RUNTIME, finish)];

fn finish(thread: &Thread, stack: Handle) -> Result<Option<Handle>> {
    let ask = |object, name| call_on(thread, object, name, &[]).map(|answer| answer.reference());
    let builder = stack.class().field_named(b"imageBuilder").and_then(|field| stack.get_field(field).reference());
    let Some(runtime) = ask(required(thread, builder)?, FINISHED_RUNTIME)? else { return Ok(None) };
    let home = required(thread, ask(runtime, "getHome")?)?;
    let home: Vec<u8> = required(thread, ask(home, "getByteArrayForSysCalls")?)?.to_vec();
    let replaced = thread.blocking(|| davit_home::replace_vm(OsStr::from_bytes(&home).as_ref()));
    replaced.map_err(|error| thread.throw(&IO_EXCEPTION, format!("could not put davit in the runtime: {error}")))?;
    Ok(Some(runtime))
}
