//! Memory, properties, clocks, class paths, and what an agent may ask about JVM TI itself.

use crate::agents::append_to_class_path;
use crate::jvmti::call::{self, Call, Items, Out, give_list, text};
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::event::Phase;
use crate::log::{self, Subject};
use davit_natives::env::{self, Env};
use davit_natives::settings::settings;
use davit_natives::{FUNCTION_COUNT, platform_string};
use davit_runtime::model::World;
use davit_runtime::vm;
use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

pub fn allocate(_: &Call, size: i64, block: Out<*mut u8>) -> Status {
    *block = match usize::try_from(size).map_err(|_| Error::IllegalArgument)? {
        0 => std::ptr::null_mut(),
        size => call::allocate(size)?,
    };
    Ok(())
}

pub fn deallocate(_: &Call, block: usize) -> Status {
    // SAFETY: the agent got it from this interface, or it is null.
    unsafe { libc::free(block as _) };
    Ok(())
}

pub fn phase(call: &Call, number: Out<i32>) -> Status {
    *number = match call.environment.phase() {
        Phase::OnLoad => 1,
        Phase::Primordial | Phase::EarlyStart => 2,
        Phase::Start => 6,
        Phase::Live => 4,
        Phase::Dead => 8,
    };
    Ok(())
}

pub fn error_name(_: &Call, code: i32, name: Out<*mut u8>) -> Status {
    let known = Error::from_repr(code).map(<&str>::from).or((code == 0).then_some("JVMTI_ERROR_NONE"));
    text(known.ok_or(Error::IllegalArgument)?.as_bytes()).map(|text| *name = text)
}

fn os_text(text: &CStr) -> &OsStr {
    OsStr::from_bytes(text.to_bytes())
}

fn property_named(name: &OsStr) -> Option<OsString> {
    settings().system_properties().into_iter().rfind(|property| property.0 == name).map(|property| property.1)
}

pub fn properties(_: &Call, count: Out<i32>, first: Out<*mut *mut u8>) -> Status {
    let names = std::collections::BTreeSet::from_iter(settings().system_properties().into_iter().map(|it| it.0));
    give_list(names.iter().map(|name| text(name.as_bytes())).collect::<Status<Vec<_>>>()?, count, first).map(drop)
}

pub fn property(_: &Call, name: &'static CStr, value: Out<*mut u8>) -> Status {
    text(property_named(os_text(name)).ok_or(Error::NotAvailable)?.as_bytes()).map(|text| *value = text)
}

/// Without a value, it says whether the property could be set.
pub fn set_property(_: &Call, name: &'static CStr, value: Option<&'static CStr>) -> Status {
    let name = os_text(name);
    ensure(
        property_named(name).is_some() && !name.as_bytes().starts_with(b"java.vm.specification."),
        Error::NotAvailable,
    )?;
    settings().properties.write().extend(value.map(|value| (name.into(), os_text(value).into())));
    Ok(())
}

pub fn add_to_boot_path(_: &Call, segment: &'static CStr) -> Status {
    ensure(
        Phase::now() == Phase::OnLoad || std::fs::metadata(os_text(segment)).is_ok_and(|it| it.is_file()),
        Error::IllegalArgument,
    )?;
    vm().boot_path.append(os_text(segment).into());
    Ok(())
}

pub fn add_to_class_path(call: &Call, segment: &'static CStr) -> Status {
    let (name, segment) = (OsStr::new("java.class.path"), os_text(segment));
    if Phase::now() == Phase::OnLoad {
        // An empty path means the working folder, which must not be lost.
        let old = property_named(name).filter(|old| !old.is_empty()).unwrap_or(".".into());
        settings().properties.write().push((name.into(), [&old, segment].join(OsStr::new(":"))));
        return Ok(());
    }
    ensure(std::fs::metadata(segment).is_ok_and(|it| it.is_file()), Error::IllegalArgument)?;
    call.in_vm(|thread| {
        append_to_class_path(thread, platform_string(thread, segment)?).map_err(|_| Error::ClassLoaderUnsupported)
    })
}

#[repr(C)]
pub struct TimerInfo {
    max_value: i64,
    may_skip: [bool; 2],
    kind: i32,
}

pub const TOTAL_CPU: i32 = 31;
pub const ELAPSED: i32 = 32;

pub fn timer_info<const KIND: i32>(_: &Call, info: Out<TimerInfo>) -> Status {
    *info = TimerInfo { max_value: -1, may_skip: [false; 2], kind: KIND };
    Ok(())
}

pub fn jni_functions(_: &Call, copy: Out<*mut usize>) -> Status {
    // SAFETY: the table has that many, and is never freed.
    let table = unsafe { std::slice::from_raw_parts(env::functions().cast::<usize>(), FUNCTION_COUNT) };
    call::allocated(table.iter().copied()).map(|table| *copy = table.as_mut_ptr())
}

pub fn set_jni_functions(call: &Call, table: Items<usize>) -> Status {
    // The agent's table ends with the functions that its JDK has.
    let missing = usize::from(vm().config.release < 21) + usize::from(vm().config.release < 24);
    let mut whole = table.first((FUNCTION_COUNT - missing) as i32)?.to_vec();
    whole.resize(FUNCTION_COUNT, 0);
    let world = World::stop(call.thread());
    env::set_functions(whole.leak().as_ptr().cast());
    world.threads().iter().for_each(|thread| _ = Env::of(thread));
    Ok(())
}

/// There are no extensions.
pub fn extensions(_: &Call, count: Out<i32>, first: Out<*mut u8>) -> Status {
    give_list([], count, first).map(drop)
}

/// Nothing is logged of JNI or of anything else.
pub fn set_verbose(_: &Call, flag: i32, is_on: bool) -> Status {
    match flag {
        1 => log::switch(Subject::Collections, is_on),
        2 => log::switch(Subject::ClassLoading, is_on),
        0 | 4 => {}
        _ => return Err(Error::IllegalArgument),
    }
    Ok(())
}
