//! Makes threads that Java did not start into Java threads.

use crate::support::required;
use davit_runtime::model::{Event, Status};
use davit_runtime::services::objects::{known, strings};
use davit_runtime::services::release::{THREAD_DAEMON, THREAD_PRIORITY};
use davit_runtime::{Global, Handle, KnownMethod, Result, Thread, vm};
use std::sync::OnceLock;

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
    add.map(|add| thread.call(add, &[group.into(), object.into()])).transpose()?;
    vm().events.post(Event::ThreadStarted);
    Ok(())
}

/// Attaches the current OS thread, and leaves it running. `identity` gives its group and name.
pub fn attach(
    daemon: bool,
    identity: impl FnOnce(&Thread) -> Result<(Option<Handle>, Option<Handle>)> + Send,
) -> Option<&'static Thread> {
    let thread = Thread::attach().ok()?;
    let adopted =
        thread.scope(|| identity(thread).and_then(|(group, name)| become_java_thread(thread, group, name, daemon)));
    if adopted.is_err() {
        thread.detach();
    }
    adopted.ok().map(|()| thread)
}

pub fn system_group(thread: &Thread) -> Option<Handle> {
    main_group(thread)?.get(&GROUP_PARENT)
}

/// Attaches the current OS thread as a daemon in the system group, and leaves it running.
pub fn attach_service_thread(name: &str) -> Option<&'static Thread> {
    attach(true, |thread| Ok((system_group(thread), Some(strings::from_rust(thread, name)?))))
}

/// Attaches a thread that C code started, as a daemon, for the rest of its life. It is left safe.
pub fn attach_until_exit() -> Option<&'static Thread> {
    struct Detacher;

    impl Drop for Detacher {
        fn drop(&mut self) {
            detach_current_thread();
        }
    }

    thread_local!(static DETACHER: Detacher = const { Detacher });
    // A thread that is already ending stays attached.
    _ = DETACHER.try_with(|_| ());
    let thread = attach(true, |thread| Ok((main_group(thread), None)))?;
    thread.become_safe();
    Some(thread)
}

/// Libraries' exit handlers ask for it to learn whether the VM has ended.
pub(crate) fn attached_thread() -> Option<&'static Thread> {
    Thread::try_current().filter(|thread| !thread.runs_exit_handlers())
}

/// Gives `false` if the thread is in a call from Java. It is safe, or is not attached.
pub(crate) fn detach_current_thread() -> bool {
    let Some(thread) = attached_thread() else { return true };
    thread.resume_running();
    if thread.physical_frames().next().is_some() {
        thread.become_safe();
        return false;
    }
    thread.terminate();
    thread.detach();
    true
}
