//! `java.lang.Thread`.

use super::{object, trace};
use crate::support::array_from;
use crate::typed::{Native, native};
use davit_runtime::base::os;
use davit_runtime::model::{JavaFrame, with_threads};
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{Handle, Result, Thread, vm};
use rustc_hash::FxHashSet;
use std::time::Duration;

pub static THREAD: &[Native] = &[
    native("currentThread", Thread::current_java_thread),
    native("start0", |thread: &Thread, this: Handle| thread.start(this, None)),
    native("isAlive", |this: Handle| Thread::of(this).is_some()),
    native("yield", yield_now),
    native("sleep", |thread: &Thread, millis: i64| {
        sleep(thread, Duration::from_millis(object::timeout(thread, millis)?))
    }),
    native("holdsLock", |thread: &Thread, object: Handle| thread.holds_lock(object.raw())),
    native("interrupt0", |this: Handle| Thread::of(this).into_iter().for_each(Thread::interrupt)),
    // Only Windows has such an event.
    native("clearInterruptEvent", || ()),
    // Linux ignores the priorities of ordinary threads.
    native("setPriority0", |_: Handle, _: i32| ()),
    native("setNativeName", set_native_name),
    native("stop0", stop),
    native("suspend0", set_suspended::<true>),
    native("resume0", set_suspended::<false>),
    native("getThreads", all_threads),
    native("dumpThreads", |thread: &Thread, threads: Handle| {
        let traces = trace::STACK_TRACE_ELEMENT.get().array_class(thread)?;
        let trace = |index| threads.element(index).map_or(Ok(None), |target| stack_trace(thread, target));
        array_from(thread, traces, 0..threads.length(), trace)
    }),
];

pub fn yield_now(thread: &Thread) {
    thread.blocking(std::thread::yield_now);
}

pub fn sleep(thread: &Thread, duration: Duration) -> Result<()> {
    if duration.is_zero() {
        yield_now(thread);
    }
    thread.sleep(duration)
}

fn set_native_name(thread: &Thread, this: Handle, name: Handle) {
    if thread.java_thread() == Some(this) {
        os::set_native_name(&strings::to_rust(name));
    }
}

fn stop(thread: &Thread, this: Handle, exception: Handle) -> Result<()> {
    match Thread::of(this) {
        Some(target) if target == thread => return Err(thread.throw_object(exception)),
        Some(target) => thread.throw_in(target, exception),
        None => {}
    }
    Ok(())
}

fn set_suspended<const SUSPENDED: bool>(thread: &Thread, this: Handle) {
    Thread::of(this).into_iter().for_each(|target| thread.set_suspended(target, SUSPENDED));
}

/// The `java.lang.Thread`s that are alive.
pub fn live_threads(thread: &Thread) -> Vec<Handle> {
    let objects = with_threads(thread, |threads| threads.iter().filter_map(|it| it.java_thread()).collect::<Vec<_>>());
    // An attaching thread has no name until its constructor has run.
    objects.into_iter().filter(|&it| Thread::of(it).is_some() && it.get(&known::THREAD_NAME).is_some()).collect()
}

pub fn all_threads(thread: &Thread) -> Result<Handle> {
    thread.blocking(davit_runtime::base::standby::settle);
    array_from(thread, known::THREAD.get(), &live_threads(thread), |&object| Ok(object))
}

/// Those of a stopped thread's frames that a stack trace shows. Handles keep their classes loaded.
pub fn visible(thread: &Thread, frames: impl Iterator<Item = JavaFrame>) -> Vec<JavaFrame> {
    let visible = frames.filter(|frame| vm().config.show_hidden_frames || !frame.method.is_hidden());
    let frames: Vec<_> = visible.collect();
    let unloadable = frames.iter().map(|frame| frame.method.source()).filter(|class| !class.permanent);
    // Many deep stacks together have more frames than a thread has handles.
    let mirrors: FxHashSet<_> = unloadable.map(|class| class.mirror().raw()).collect();
    mirrors.into_iter().for_each(|mirror| _ = thread.handle(mirror));
    frames
}

/// `None` when the thread is not alive.
pub fn stack_trace(thread: &Thread, object: Handle) -> Result<Option<Handle>> {
    let Some(target) = Thread::of(object) else { return Ok(None) };
    let frames = thread.with_stopped(target, || {
        (target.java_thread() == Some(object)).then(|| visible(thread, target.platform_frames()))
    });
    frames.map(|frames| trace::new_elements(thread, &frames)).transpose()
}
