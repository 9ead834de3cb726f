//! `ThreadSnapshot`, from which JDK 25 writes the thread dumps that include virtual threads.

use super::snapshot::{held_monitors, locks_held};
use davit_natives::builtin::thread::visible;
use davit_natives::builtin::trace::new_elements;
use davit_natives::support::array_from;
use davit_natives::typed::{Native, native};
use davit_runtime::model::{JavaFrame, Status, World};
use davit_runtime::services::objects::known;
use davit_runtime::services::release::THREAD_STATUS;
use davit_runtime::services::threads::continuation::Frozen;
use davit_runtime::{Handle, KnownMethod, Result, Thread};

davit_runtime::known! {
    SNAPSHOT = "jdk/internal/vm/ThreadSnapshot" {
        NAME: Reference = "name",
        STATUS: i32 = "threadStatus",
        SNAPSHOT_CARRIER: Reference = "carrierThread",
        STACK_TRACE: Reference = "stackTrace",
        LOCKS: Reference = "locks",
        BLOCKER_KIND: i32 = "blockerTypeOrdinal",
        BLOCKER: Reference = "blockerObject",
    }
    LOCK = "jdk/internal/vm/ThreadSnapshot$ThreadLock" { LOCK_DEPTH: i32 = "depth", LOCK_OBJECT: Reference = "obj" }
    VIRTUAL = "java/lang/VirtualThread" { CARRIER: Reference = "carrierThread", CONTINUATION: Reference = "cont" }
    ELEMENT = "java/lang/StackTraceElement" {}
    ENUM = "java/lang/Enum" { ORDINAL: i32 = "ordinal" }
}

static THREAD_STATE: KnownMethod = KnownMethod::new(&VIRTUAL, "threadState", "()Ljava/lang/Thread$State;");
static FORMATTED: KnownMethod =
    KnownMethod::new(&ELEMENT, "of", "([Ljava/lang/StackTraceElement;)[Ljava/lang/StackTraceElement;");

pub static NATIVES: &[Native] = &[native("create", create)];

#[derive(Default)]
struct Stack {
    frames: Vec<JavaFrame>,
    locks: Vec<Handle>,
    awaited: Option<Handle>,
}

/// The world is stopped.
fn stack_of(thread: &Thread, object: Handle, is_virtual: bool) -> Stack {
    let runner = if is_virtual { object.get(&CARRIER) } else { Some(object) }.and_then(Thread::of);
    if let Some(runner) = runner.filter(|runner| !is_virtual || runner.virtual_boundary().is_some()) {
        let frames =
            if is_virtual { visible(thread, runner.frames()) } else { visible(thread, runner.platform_frames()) };
        let mut locks: Vec<_> = runner.locked_objects().map(|lock| thread.handle(lock)).collect();
        // A carrier's own locks come first, and then those of the thread that it carries.
        let own = frames.iter().map(locks_held).sum::<usize>().min(locks.len());
        let locks = if is_virtual { locks.split_off(locks.len() - own) } else { locks[..own].to_vec() };
        return Stack { frames, locks, awaited: runner.blocker() };
    }
    let frozen = is_virtual.then(|| Frozen::of(object.get(&CONTINUATION)?)).flatten();
    frozen.map_or_else(Stack::default, |frozen| {
        let (locks, awaited) = frozen.monitors();
        Stack { frames: visible(thread, frozen.frames().into_iter()), locks, awaited }
    })
}

/// `None` for a thread that has ended.
fn create(thread: &Thread, object: Handle) -> Result<Option<Handle>> {
    use Status::*;
    /// By the ordinals of `Thread.State`. A thread that has not started has none.
    const STATUSES: [i32; 6] = [0, Runnable as _, Blocked as _, Waiting as _, TimedWaiting as _, Terminated as _];
    let is_virtual = object.is_instance_of(VIRTUAL.get());
    let state = is_virtual.then(|| thread.call(THREAD_STATE.get(), &[object.into()])).transpose()?;
    let state = state.and_then(|state| state.reference());
    let status = state.map_or_else(|| THREAD_STATUS.get(object), |state| STATUSES[state.get(&ORDINAL) as usize]);
    if status == Terminated as i32 {
        return Ok(None);
    }
    let Stack { frames, locks, awaited } = (World::stop(thread), stack_of(thread, object, is_virtual)).1;

    ELEMENT.initialised(thread)?;
    let snapshot = thread.new_instance(SNAPSHOT.initialised(thread)?)?;
    snapshot.set(&NAME, object.get(&known::THREAD_NAME));
    snapshot.set(&STATUS, status);
    snapshot.set(&SNAPSHOT_CARRIER, is_virtual.then(|| object.get(&CARRIER)).flatten());
    snapshot.set(&STACK_TRACE, thread.call(FORMATTED.get(), &[new_elements(thread, &frames)?.into()])?.reference());
    let (class, held) = (LOCK.initialised(thread)?, held_monitors(&frames, locks.into_iter(), awaited));
    let locks = array_from(thread, class, &held, |&(monitor, depth)| {
        let lock = thread.new_instance(class)?;
        lock.set(&LOCK_DEPTH, depth.map_or(-1, |depth| depth as i32));
        lock.set(&LOCK_OBJECT, Some(monitor));
        Ok(lock)
    })?;
    snapshot.set(&LOCKS, Some(locks));
    // The kinds are parking, waiting to enter a monitor, and waiting in one.
    snapshot.set(&BLOCKER_KIND, awaited.map_or(0, |_| if status == Blocked as i32 { 1 } else { 2 }));
    snapshot.set(&BLOCKER, awaited.or_else(|| object.get(&known::THREAD_PARK_BLOCKER)));
    Ok(Some(snapshot))
}
