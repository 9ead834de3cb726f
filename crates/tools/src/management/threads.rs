//! `ThreadMXBean`.

use super::snapshot::{self, ThreadState};
use davit_classfile::Type;
use davit_natives::builtin::system::read_clock;
use davit_natives::builtin::thread::all_threads;
use davit_natives::builtin::trace;
use davit_natives::support::array_from;
use davit_natives::typed::{Native, native};
use davit_runtime::model::{Status, with_threads};
use davit_runtime::services::objects::known;
use davit_runtime::{Handle, KnownClass, Result, Thread, Value, vm};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static THREAD_INFO: KnownClass = KnownClass::new("java/lang/management/ThreadInfo");
const INFO_CONSTRUCTOR: &str = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ\
                                [Ljava/lang/StackTraceElement;[Ljava/lang/Object;[I[Ljava/lang/Object;)V";

/// Both are measured anyway. These decide only whether the bean answers.
pub static CPU_TIME_ENABLED: AtomicBool = AtomicBool::new(true);
pub static ALLOCATION_ENABLED: AtomicBool = AtomicBool::new(true);

const TOTAL_TIME: u8 = 0;
const USER_TIME: u8 = 1;
const ALLOCATION: u8 = 2;
/// The bit that `ThreadInfo` takes with a thread's status.
const SUSPENDED: i32 = 1 << 20;
const UNKNOWN: i64 = -1;

pub static NATIVES: &[Native] = &[
    native("getThreads", all_threads),
    native("getThreadInfo1", |thread: &Thread, ids: Handle, max_depth: i32, into: Handle| {
        let infos = describe_all(thread, Some(ids), false, false, max_depth)?;
        thread.copy_array(infos, 0, into, 0, infos.length() as i32)
    }),
    native("dumpThreads0", describe_all),
    native("getThreadTotalCpuTime0", measure::<TOTAL_TIME>),
    native("getThreadTotalCpuTime1", measure_each::<TOTAL_TIME>),
    native("getThreadUserCpuTime0", measure::<USER_TIME>),
    native("getThreadUserCpuTime1", measure_each::<USER_TIME>),
    native("getThreadAllocatedMemory0", measure::<ALLOCATION>),
    native("getThreadAllocatedMemory1", measure_each::<ALLOCATION>),
    native("getTotalThreadAllocatedMemory", |thread: &Thread| {
        with_threads(thread, |threads| {
            let by_living: u64 = threads.iter().map(|other| other.allocated_bytes()).sum();
            (by_living + vm().tables.history.lock().allocated_by_ended) as i64
        })
    }),
    native("setThreadCpuTimeEnabled0", |enabled: bool| CPU_TIME_ENABLED.store(enabled, Relaxed)),
    native("setThreadAllocatedMemoryEnabled0", |enabled: bool| ALLOCATION_ENABLED.store(enabled, Relaxed)),
    native("setThreadContentionMonitoringEnabled0", |enabled: bool| {
        vm().tables.times_contention.store(enabled, Relaxed)
    }),
    // The JDK asks for this only for all threads at once.
    native("resetContentionTimes0", |thread: &Thread, _id: i64| {
        with_threads(thread, |threads| threads.iter().for_each(|other| other.contention.reset()));
    }),
    native("findMonitorDeadlockedThreads0", deadlocked::<false>),
    native("findDeadlockedThreads0", deadlocked::<true>),
    native("resetPeakThreadCount0", || {
        let history = &mut *vm().tables.history.lock();
        history.most_threads = history.threads_alive;
    }),
];

/// The ID 0 stands for the current thread.
fn measure<const WHAT: u8>(thread: &Thread, id: i64) -> i64 {
    let read = |other: &Thread| match WHAT {
        ALLOCATION => Some(other.allocated_bytes() as i64),
        _ => cpu_time(other, WHAT == USER_TIME),
    };
    let has_id = |other: &&&Thread| {
        other.java_thread().is_some_and(|it| Thread::of(it).is_some() && it.get(&known::THREAD_ID) == id)
    };
    let of_other = || with_threads(thread, |threads| read(threads.iter().find(has_id)?));
    if id == 0 { read(thread) } else { thread.scope(of_other) }.unwrap_or(UNKNOWN)
}

fn measure_each<const WHAT: u8>(thread: &Thread, ids: Handle, into: Handle) {
    for (index, id) in ids.to_vec().into_iter().enumerate() {
        into.store(index, measure::<WHAT>(thread, id).into());
    }
}

/// The thread must not be able to detach meanwhile.
pub fn cpu_time(thread: &Thread, user_only: bool) -> Option<i64> {
    /// The low bits of a Linux CPU clock say what it counts.
    const KIND: libc::clockid_t = 3;
    const USER: libc::clockid_t = 1;
    let mut clock = 0;
    // SAFETY: the OS thread is alive, and the pointer is good for the call.
    let found = thread.os_thread() != 0 && unsafe { libc::pthread_getcpuclockid(thread.os_thread(), &mut clock) } == 0;
    if found { read_clock(if user_only { clock & !KIND | USER } else { clock }) } else { Some(0) }
}

fn deadlocked<const SYNCHRONIZERS: bool>(thread: &Thread) -> Result<Option<Handle>> {
    let states = snapshot::take(thread, 0, false);
    let stuck = snapshot::deadlocks(&states, SYNCHRONIZERS).concat();
    let objects = || array_from(thread, known::THREAD.get(), &stuck, |&index| Ok(states[index].object));
    (!stuck.is_empty()).then(objects).transpose()
}

/// Without `ids`, this describes every thread. A negative depth is no limit.
fn describe_all(
    thread: &Thread,
    ids: Option<Handle>,
    monitors: bool,
    synchronizers: bool,
    max_depth: i32,
) -> Result<Handle> {
    thread.blocking(davit_runtime::base::standby::settle);
    let states = snapshot::take(thread, usize::try_from(max_depth).unwrap_or(usize::MAX), synchronizers);
    let ids = ids.map_or_else(|| states.iter().map(|state| state.id).collect(), Handle::to_vec::<i64>);
    array_from(thread, THREAD_INFO.get(), ids, |id| {
        let state = states.iter().find(|state| state.id == id);
        state
            .map(|state| describe(thread, state, state.awaited_owner.map(|it| states[it].object), monitors))
            .transpose()
    })
}

fn describe(thread: &Thread, state: &ThreadState, owner: Option<Handle>, with_monitors: bool) -> Result<Handle> {
    let is_shown = |held: &&(Handle, Option<usize>)| with_monitors && held.1.is_none_or(|it| it < state.frames.len());
    let shown = state.monitors.iter().filter(is_shown).map(|&(lock, depth)| (lock, depth.map_or(-1, |it| it as i32)));
    let (monitors, depths): (Vec<_>, Vec<_>) = shown.unzip();
    let objects = |objects: &[Handle]| array_from(thread, known::OBJECT.get(), objects, |&it| Ok(it)).map(Value::from);
    let [blocked, waited] = state.contention.map_or([UNKNOWN; 2], |times| times.map(|time| time.as_millis() as i64));
    // A carrier counts as waiting for its virtual thread.
    let (status, awaited, owner) = match state.carried {
        Some(carried) => (Status::Waiting as i32, Some(carried), Some(carried)),
        None => (state.status, state.awaited.map(|(lock, _)| lock), owner),
    };
    let arguments = [
        state.object.into(),
        (status | if state.suspended { SUSPENDED } else { 0 }).into(),
        awaited.into(),
        owner.into(),
        Value::Long(state.times_blocked as i64),
        blocked.into(),
        Value::Long(state.times_waited as i64),
        waited.into(),
        trace::new_elements(thread, &state.frames)?.into(),
        objects(&monitors)?,
        thread.new_primitive_array(Type::Int, &depths)?.into(),
        objects(&state.synchronizers)?,
    ];
    thread.construct(THREAD_INFO.get(), INFO_CONSTRUCTOR, &arguments)
}
