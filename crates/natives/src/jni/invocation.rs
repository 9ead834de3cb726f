//! The `JavaVM`, through which threads that C code started become Java threads.

use super::{Env, JObject, Text, is_supported_version};
use crate::attachment::{self, attach, attached_thread, main_group};
use crate::settings::settings;
use davit_runtime::operations::exit;
use davit_runtime::services::objects::strings;
use davit_runtime::{KnownClass, Thread};
use jni_sys::{JNI_EDETACHED, JNI_ERR, JNI_EVERSION, JNI_OK};

static VIRTUAL_THREAD: KnownClass = KnownClass::new("java/lang/BaseVirtualThread");

#[repr(C)]
struct AttachArguments {
    version: i32,
    name: Text,
    group: JObject,
}

extern "C" fn attach_current_thread<const DAEMON: bool>(
    _: &JavaVm,
    env: &mut u64,
    arguments: Option<&AttachArguments>,
) -> i32 {
    let arguments = arguments.filter(|arguments| is_supported_version(arguments.version));
    let identity = |thread: &Thread| {
        let group = arguments.and_then(|arguments| arguments.group.get(thread)).or_else(|| main_group(thread));
        let name = arguments.and_then(|arguments| arguments.name.get());
        Ok((group, name.map(|name| strings::from_mutf8(thread, name.to_bytes())).transpose()?))
    };
    let attach_new = || {
        let thread = attach(DAEMON, identity)?;
        thread.become_safe();
        Some(thread)
    };
    let thread = attached_thread().or_else(|| (!exit::has_ended()).then(attach_new).flatten());
    *env = thread.map_or(0, |thread| Env::of(thread).bits());
    if thread.is_some() { JNI_OK } else { JNI_ERR }
}

extern "C" fn detach_current_thread(_: &JavaVm) -> i32 {
    if attachment::detach_current_thread() { JNI_OK } else { JNI_ERR }
}

extern "C" fn get_env(_: &JavaVm, env: &mut u64, version: i32) -> i32 {
    let (status, found) = match attached_thread() {
        None if exit::has_ended() => (JNI_EDETACHED, 0),
        _ if let Some(environment) = (settings().tool_interface)(version) => (JNI_OK, environment as u64),
        None => (JNI_EDETACHED, 0),
        Some(_) if !is_supported_version(version) => (JNI_EVERSION, 0),
        Some(thread) => (JNI_OK, Env::of(thread).bits()),
    };
    *env = found;
    status
}

extern "C" fn destroy(_: &JavaVm) -> i32 {
    let destroy = settings().destroy.filter(|_| !exit::has_ended());
    if destroy.is_some_and(|destroy| attachment::detach_current_thread() && destroy()) { JNI_OK } else { JNI_ERR }
}

#[repr(C)]
struct Functions {
    reserved: [usize; 3],
    destroy: extern "C" fn(&JavaVm) -> i32,
    attach: extern "C" fn(&JavaVm, &mut u64, Option<&AttachArguments>) -> i32,
    detach: extern "C" fn(&JavaVm) -> i32,
    get_env: extern "C" fn(&JavaVm, &mut u64, i32) -> i32,
    attach_as_daemon: extern "C" fn(&JavaVm, &mut u64, Option<&AttachArguments>) -> i32,
}

#[repr(C)]
pub struct JavaVm(&'static Functions);

static JAVA_VM: JavaVm = JavaVm(&Functions {
    reserved: [0; 3],
    destroy,
    attach: attach_current_thread::<false>,
    detach: detach_current_thread,
    get_env,
    attach_as_daemon: attach_current_thread::<true>,
});

/// The `JavaVM*`.
pub fn java_vm() -> usize {
    &raw const JAVA_VM as usize
}

pub extern "C" fn get_java_vm(_: Env, vm: &mut *const JavaVm) -> i32 {
    *vm = &JAVA_VM;
    JNI_OK
}

pub extern "C" fn is_virtual_thread(env: Env, object: JObject) -> bool {
    env.value(|thread| Ok(object.get(thread).zip(VIRTUAL_THREAD.probe()).is_some_and(|(it, of)| it.is_instance_of(of))))
}
