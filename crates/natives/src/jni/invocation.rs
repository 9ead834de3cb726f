//! The `JavaVM`, through which threads that C code started become Java threads.

use super::{Env, FAILED, JObject, OK, Text, is_supported_version};
use crate::support::required;
use davit_runtime::release::{THREAD_DAEMON, THREAD_PRIORITY};
use davit_runtime::threads::{self, Status};
use davit_runtime::{Global, Handle, KnownClass, KnownMethod, Result, Thread, known, strings};
use std::sync::OnceLock;

const DETACHED: i32 = -2;
const WRONG_VERSION: i32 = -3;
const NORMAL_PRIORITY: i32 = 5;

davit_runtime::known! {
    THREAD_GROUP = "java/lang/ThreadGroup" { GROUP_PARENT: Reference = "parent" }
}
static GET_GROUP: KnownMethod = KnownMethod::new(&known::THREAD, "getThreadGroup", "()Ljava/lang/ThreadGroup;");
static ADD_TO_GROUP: KnownMethod = KnownMethod::new(&THREAD_GROUP, "add", "(Ljava/lang/Thread;)V");
static NAMED_THREAD: KnownMethod =
    KnownMethod::new(&known::THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
static UNNAMED_THREAD: KnownMethod =
    KnownMethod::new(&known::THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V");
static VIRTUAL_THREAD: KnownClass = KnownClass::new("java/lang/BaseVirtualThread");

static MAIN_GROUP: OnceLock<Global> = OnceLock::new();

/// Called on the main thread. Attached threads join its group unless they name another.
pub fn remember_main_group(thread: &Thread) -> Result<()> {
    let group = required(thread, thread.call(GET_GROUP.get(), &[thread.java_thread().into()])?.reference())?;
    MAIN_GROUP.get_or_init(|| Global::new(group));
    Ok(())
}

pub fn main_group(thread: &Thread) -> Option<Handle> {
    MAIN_GROUP.get()?.get(thread)
}

/// Gives the current thread, which has just attached, its `java.lang.Thread`.
pub fn become_java_thread(thread: &Thread, group: Option<Handle>, name: Option<Handle>, daemon: bool) -> Result<()> {
    let object = thread.new_instance(known::THREAD.initialised(thread)?)?;
    // The constructor may copy this from the current thread, which is the new one itself.
    THREAD_PRIORITY.set(object, NORMAL_PRIORITY);
    thread.adopt(object, daemon);
    let constructor = if name.is_some() { &NAMED_THREAD } else { &UNNAMED_THREAD };
    thread.call(constructor.get(), &[object.into(), group.into(), name.into()])?;
    THREAD_DAEMON.set(object, daemon.into());
    thread.set_status(Status::Runnable);
    // `System.initPhase1` adds the main thread itself.
    let add = MAIN_GROUP.get().and_then(|_| ADD_TO_GROUP.probe());
    add.map(|add| thread.call(add, &[group.into(), object.into()])).transpose().map(drop)
}

/// Attaches the current OS thread, and leaves it running. `identity` gives its group and name.
fn attach(
    daemon: bool,
    identity: impl FnOnce(&Thread) -> Result<(Option<Handle>, Option<Handle>)>,
) -> Option<&'static Thread> {
    let thread = Thread::attach().ok()?;
    let adopted =
        thread.scope(|| identity(thread).and_then(|(group, name)| become_java_thread(thread, group, name, daemon)));
    if adopted.is_err() {
        thread.detach();
    }
    adopted.ok().map(|()| thread)
}

/// Attaches the current OS thread as a daemon in the system group, and leaves it running.
pub fn attach_service_thread(name: &str) -> Option<&'static Thread> {
    let system_group = |thread: &Thread| main_group(thread)?.get(&GROUP_PARENT);
    attach(true, |thread| Ok((system_group(thread), Some(strings::from_rust(thread, name)?))))
}

/// Attaches a thread that C code started, as a daemon, for the rest of its life. It is left safe.
pub fn attach_until_exit() -> Option<&'static Thread> {
    struct Detacher;

    impl Drop for Detacher {
        fn drop(&mut self) {
            detach_current_thread(&JAVA_VM);
        }
    }

    thread_local!(static DETACHER: Detacher = const { Detacher });
    // A thread that is already ending stays attached.
    _ = DETACHER.try_with(|_| ());
    attach(true, |thread| Ok((main_group(thread), None))).inspect(|thread| thread.become_safe())
}

/// Libraries' exit handlers ask for it to learn whether the VM has ended.
fn attached_thread() -> Option<&'static Thread> {
    Thread::try_current().filter(|thread| !thread.runs_exit_handlers())
}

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
    let attach_new = || attach(DAEMON, identity).inspect(|thread| thread.become_safe());
    let thread = attached_thread().or_else(|| (!threads::has_ended()).then(attach_new).flatten());
    *env = thread.map_or(0, |thread| Env::of(thread).bits());
    if thread.is_some() { OK } else { FAILED }
}

extern "C" fn detach_current_thread(_: &JavaVm) -> i32 {
    let Some(thread) = attached_thread() else { return OK };
    thread.resume_running();
    if thread.physical_frames().next().is_some() {
        thread.become_safe();
        return FAILED;
    }
    thread.terminate();
    thread.detach();
    OK
}

extern "C" fn get_env(_: &JavaVm, env: &mut u64, version: i32) -> i32 {
    let (status, found) = match attached_thread() {
        None => (DETACHED, 0),
        Some(_) if !is_supported_version(version) => (WRONG_VERSION, 0),
        Some(thread) => (OK, Env::of(thread).bits()),
    };
    *env = found;
    status
}

/// The VM belongs to the launcher, so foreign code cannot end it this way.
extern "C" fn destroy(_: &JavaVm) -> i32 {
    FAILED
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

pub extern "C" fn get_java_vm(_: Env, vm: &mut *const JavaVm) -> i32 {
    *vm = &JAVA_VM;
    OK
}

pub extern "C" fn is_virtual_thread(env: Env, object: JObject) -> bool {
    env.value(|thread| Ok(object.get(thread).zip(VIRTUAL_THREAD.probe()).is_some_and(|(it, of)| it.is_instance_of(of))))
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetCreatedJavaVMs(vms: Option<&mut *const JavaVm>, capacity: i32, count: Option<&mut i32>) -> i32 {
    vms.into_iter().filter(|_| capacity > 0).for_each(|vm| *vm = &JAVA_VM);
    count.into_iter().for_each(|count| *count = 1);
    OK
}

/// A process holds one VM, which exists by the time that foreign code runs.
#[unsafe(no_mangle)]
extern "C" fn JNI_CreateJavaVM() -> i32 {
    const EXISTS: i32 = -5;
    EXISTS
}
