//! Threads and their groups.

use crate::jvmti::call::{Call, Items, JavaThread, Out, Parameter, instance_of, text};
use crate::jvmti::control;
use crate::jvmti::delivery::{jni, pointer};
use crate::jvmti::error::{Error, Status, code, ensure};
use crate::jvmti::records::{Key, RECORDS};
use crate::jvmti::stacks::{ALIVE, Stack, virtual_status};
use crate::management::threads::cpu_time;
use davit_classfile::access;
use davit_natives::attachment::system_group;
use davit_natives::builtin::thread::live_threads;
use davit_natives::env::JObject;
use davit_natives::outbound::{Word, call_back};
use davit_natives::support::elements;
use davit_runtime::model::Status as ThreadStatus;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::services::release::{THREAD_DAEMON, THREAD_GROUP, THREAD_PRIORITY, THREAD_STATUS};
use davit_runtime::services::threads::virtual_thread::is_virtual;
use davit_runtime::{Handle, KnownMethod, Thread};
use std::ffi::c_void;
use std::ptr::NonNull;

davit_runtime::known! {
    THREAD = "java/lang/Thread" { CONTEXT_LOADER: Reference = "contextClassLoader" }
    CONSTANTS = "java/lang/Thread$Constants" { VIRTUAL_GROUP: Reference = "VTHREAD_GROUP" }
    GROUP = "java/lang/ThreadGroup" {
        PARENT: Reference = "parent",
        NAME: Reference = "name",
        MAX_PRIORITY: i32 = "maxPriority",
        IS_DAEMON: u8 = "daemon",
        SUBGROUPS: Reference = "groups",
    }
}

static INTERRUPT: KnownMethod = KnownMethod::new(&THREAD, "interrupt", "()V");
/// Since JDK 19, which holds most subgroups weakly.
static LIST_SUBGROUPS: KnownMethod = KnownMethod::new(&GROUP, "subgroupsAsArray", "()[Ljava/lang/ThreadGroup;");

const NORMAL_PRIORITY: i32 = 5;

fn is_suspended(stack: &Stack, target: Handle) -> bool {
    RECORDS.lock().is_suspended(Key::of(target)) || stack.runner().is_some_and(Thread::is_suspended)
}

/// For what may be done only to a thread that stands still.
pub fn require_suspended(stack: &Stack, target: Handle) -> Status {
    let is_current = stack.runner().is_some_and(|runner| runner == Thread::current());
    ensure(is_current || is_suspended(stack, target), Error::ThreadNotSuspended)
}

/// `stack` is missing for a thread that is not alive.
pub fn state_of(stack: Option<&Stack>, target: Handle) -> i32 {
    const SUSPENDED: i32 = 0x10_0000;
    const INTERRUPTED: i32 = 0x20_0000;
    const IN_NATIVE: i32 = 0x40_0000;
    let Some(stack) = stack else {
        let status = if is_virtual(target) { virtual_status(target) } else { THREAD_STATUS.get(target) };
        return if status & ALIVE == 0 { status } else { ThreadStatus::Terminated as i32 };
    };
    let status = stack.status(target);
    let is_in_native = stack.frames(1).first().is_none_or(|frame| frame.method.has(access::NATIVE));
    let flags = [
        (is_suspended(stack, target), SUSPENDED),
        (target.get(&known::THREAD_INTERRUPTED) != 0, INTERRUPTED),
        (is_in_native && status == ThreadStatus::Runnable as i32 && stack.runner().is_some(), IN_NATIVE),
    ];
    flags.into_iter().filter(|flag| flag.0).fold(status, |state, flag| state | flag.1)
}

pub fn state(call: &Call, JavaThread(target): JavaThread, state: Out<i32>) -> Status {
    let living = Stack::with(call.thread(), target, |stack| Ok(state_of(Some(&stack), target)));
    *state = living.unwrap_or_else(|_| state_of(None, target));
    Ok(())
}

pub fn current(call: &Call, thread: Out<JObject>) -> Status {
    call.lend(thread, call.thread().current_java_thread());
    Ok(())
}

pub fn all(call: &Call, count: Out<i32>, first: Out<*mut JObject>) -> Status {
    call.lend_all(&live_threads(call.thread()), count, first)
}

pub fn change_suspension(call: &Call, target: Handle, is_wanted: bool) -> Status {
    Stack::with(call.thread(), target, |stack| {
        let unchanged = if is_wanted { Error::ThreadSuspended } else { Error::ThreadNotSuspended };
        ensure(is_suspended(&stack, target) != is_wanted, unchanged)?;
        RECORDS.lock().set_suspended(Key::of(target), is_wanted);
        Ok(())
    })?;
    let status = control::update_suspension(call.thread(), target);
    call.thread().await_resumption();
    status
}

pub fn set_suspended<const WANTED: bool>(call: &Call, JavaThread(target): JavaThread) -> Status {
    change_suspension(call, target, WANTED)
}

pub fn set_each_suspended<const WANTED: bool>(
    call: &Call,
    count: i32,
    list: Items<JObject>,
    results: Items<i32>,
) -> Status {
    let targets = list.first(count)?.iter().map(|&raw| instance_of(raw, THREAD.get(), Error::InvalidThread));
    let mut requests = Vec::from_iter(targets.zip(results.first(count)?));
    // A thread that has suspended itself could not go on with the others.
    requests.sort_by_key(|(target, _)| target.ok() == call.thread().running_java_thread());
    for (target, result) in requests {
        *result = code(target.and_then(|target| change_suspension(call, target, WANTED)));
    }
    Ok(())
}

pub fn set_virtual_suspended<const WANTED: bool>(call: &Call, count: i32, but_for: Items<JObject>) -> Status {
    let key = |&raw: &JObject| {
        let key = Key::of(instance_of(raw, THREAD.get(), Error::InvalidThread)?);
        ensure(key.is_virtual, Error::InvalidThread).map(|()| key)
    };
    let but_for: Vec<_> = but_for.first(count)?.iter().map(key).collect::<Status<_>>()?;
    RECORDS.lock().set_virtual_suspended(WANTED, &but_for);
    control::update_virtual_suspension(call.thread());
    call.thread().await_resumption();
    Ok(())
}

pub fn stop(call: &Call, JavaThread(target): JavaThread, exception: Handle) -> Status {
    ensure(exception.is_instance_of(known::THROWABLE.get()), Error::InvalidObject)?;
    let runner = Stack::with(call.thread(), target, |stack| {
        if is_virtual(target) {
            require_suspended(&stack, target)?;
        }
        stack.runner().ok_or(Error::OpaqueFrame)
    })?;
    call.thread().throw_in(runner, exception);
    Ok(())
}

pub fn interrupt(call: &Call, JavaThread(target): JavaThread) -> Status {
    Stack::with(call.thread(), target, |_| Ok(()))?;
    if let Some(runner) = Thread::of(target) {
        target.set(&known::THREAD_INTERRUPTED, 1);
        runner.interrupt();
        return Ok(());
    }
    Ok(call.thread().call_virtual(INTERRUPT.get(), &[target.into()]).map(drop)?)
}

#[repr(C)]
pub struct ThreadInfo {
    name: *mut u8,
    priority: i32,
    is_daemon: bool,
    group: JObject,
    context_loader: JObject,
}

fn text_of(string: Option<Handle>) -> Status<*mut u8> {
    text(&string.map(strings::to_mutf8).unwrap_or_default()[..])
}

pub fn info(call: &Call, JavaThread(target): JavaThread, info: Out<ThreadInfo>) -> Status {
    let (status, priority, is_daemon, group) = match is_virtual(target) {
        true => (virtual_status(target), NORMAL_PRIORITY, true, VIRTUAL_GROUP.get_static()),
        false => {
            let is_daemon = THREAD_DAEMON.get(target) != 0;
            (THREAD_STATUS.get(target), THREAD_PRIORITY.get(target), is_daemon, THREAD_GROUP.get(target))
        }
    };
    (info.name, info.priority, info.is_daemon) = (text_of(target.get(&known::THREAD_NAME))?, priority, is_daemon);
    call.lend(&mut info.group, group.filter(|_| status != ThreadStatus::Terminated as i32));
    call.lend(&mut info.context_loader, target.get(&CONTEXT_LOADER));
    Ok(())
}

pub fn run_agent(call: &Call, target: JObject, start: NonNull<c_void>, argument: usize, priority: i32) -> Status {
    let target = instance_of(target, THREAD.get(), Error::InvalidThread)?;
    ensure(!is_virtual(target), Error::UnsupportedOperation)?;
    ensure(THREAD_STATUS.get(target) == 0, Error::InvalidThread)?;
    ensure((1..=10).contains(&priority), Error::InvalidPriority)?;
    THREAD_DAEMON.set(target, 1);
    THREAD_PRIORITY.set(target, priority);
    let (environment, start) = (call.environment.address(), start.as_ptr() as usize);
    let run = move |thread: &Thread| {
        // SAFETY: the specification gives its parameters.
        unsafe { call_back(thread, start, &[Word::Bits(environment), jni(thread), pointer(argument as *const u8)]) };
        Ok(())
    };
    Ok(call.thread().start(target, Some(Box::new(run)))?)
}

/// Without stopping it, so it may end at once.
pub fn key_of_living(JavaThread(target): JavaThread) -> Status<Key> {
    let is_alive = if is_virtual(target) { virtual_status(target) & ALIVE != 0 } else { Thread::of(target).is_some() };
    ensure(is_alive, Error::ThreadNotAlive).map(|()| Key::of(target))
}

pub fn set_storage(call: &Call, target: JavaThread, data: usize) -> Status {
    let key = key_of_living(target)?;
    RECORDS.lock().interest_mut(key, call.environment).storage = data;
    Ok(())
}

pub fn storage(call: &Call, target: JavaThread, data: Out<usize>) -> Status {
    let key = key_of_living(target)?;
    *data = RECORDS.lock().interest(key, call.environment).map_or(0, |interest| interest.storage);
    Ok(())
}

pub fn used_time(call: &Call, JavaThread(target): JavaThread, nanoseconds: Out<i64>) -> Status {
    ensure(!is_virtual(target), Error::UnsupportedOperation)?;
    let runner = Thread::of(target).ok_or(Error::ThreadNotAlive)?;
    *nanoseconds = Stack::with(call.thread(), target, |_| cpu_time(runner, false).ok_or(Error::Internal))?;
    Ok(())
}

pub struct Group(Handle);

impl Parameter for Group {
    type Raw = JObject;

    fn read(raw: JObject) -> Status<Group> {
        instance_of(raw, GROUP.get(), Error::InvalidThreadGroup).map(Group)
    }
}

pub fn top_groups(call: &Call, count: Out<i32>, first: Out<*mut JObject>) -> Status {
    call.lend_all(system_group(call.thread()).as_slice(), count, first)
}

#[repr(C)]
pub struct GroupInfo {
    parent: JObject,
    name: *mut u8,
    max_priority: i32,
    is_daemon: u8,
}

pub fn group_info(call: &Call, Group(group): Group, info: Out<GroupInfo>) -> Status {
    (info.name, info.max_priority) = (text_of(group.get(&NAME))?, group.get(&MAX_PRIORITY));
    info.is_daemon = group.get(&IS_DAEMON);
    call.lend(&mut info.parent, group.get(&PARENT));
    Ok(())
}

pub fn group_children(
    call: &Call,
    Group(group): Group,
    thread_count: Out<i32>,
    first_thread: Out<*mut JObject>,
    group_count: Out<i32>,
    first_group: Out<*mut JObject>,
) -> Status {
    let mut threads = live_threads(call.thread());
    threads.retain(|&thread| THREAD_GROUP.get(thread) == Some(group));
    call.lend_all(&threads, thread_count, first_thread)?;
    let subgroups = match LIST_SUBGROUPS.probe() {
        Some(list) => call.thread().call(list, &[group.into()])?.reference(),
        None => group.get(&SUBGROUPS),
    };
    call.lend_all(&Vec::from_iter(subgroups.into_iter().flat_map(elements).flatten()), group_count, first_group)
}
