//! Turns the VM's events into the recorder's.

use super::classes;
use super::constants::Datum::{self, Absent, Class, Method, Number, Text};
use super::store::{STORE, record};
use davit_heap::Usage;
use davit_natives::builtin::system::nano_time;
use davit_runtime::model::{Event, Listener, Stall, Topic};
use davit_runtime::services::objects::known;
use davit_runtime::{Handle, Thread, vm};
use std::cell::Cell;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

struct Recorder;

static RECORDER: Recorder = Recorder;

/// Each topic, and the events that come from it.
const SOURCES: [(Topic, &[&str]); 9] = [
    (Topic::PauseEnded, &["jdk.GarbageCollection", "jdk.GCPhasePause", "jdk.GCHeapSummary"]),
    (Topic::CycleEnded, &["jdk.GarbageCollection"]),
    (Topic::WorldResumed, &["jdk.SafepointBegin"]),
    (Topic::Stalled, &["jdk.JavaMonitorEnter", "jdk.JavaMonitorWait", "jdk.ThreadPark", "jdk.ThreadSleep"]),
    (Topic::AllocationSampled, &["jdk.ObjectAllocationSample"]),
    (Topic::Compiled, &["jdk.Compilation"]),
    (Topic::ClassLoaded, &["jdk.ClassLoad"]),
    (Topic::ThreadStarted, &["jdk.ThreadStart"]),
    (Topic::ThreadEnded, &["jdk.ThreadEnd"]),
];

/// Listens for what is being recorded by now.
pub fn subscribe() {
    let store = STORE.lock();
    let wanted = SOURCES.into_iter().filter(|(_, events)| events.iter().any(|event| store.setting(event).is_some()));
    vm().events.subscribe(&RECORDER, wanted.map(|source| source.0).chain([Topic::ClassInitialising]));
}

fn ticks(time: Duration) -> i64 {
    time.as_nanos() as i64
}

/// The format's mark for a time that there is none of.
fn optional(time: Option<i64>) -> Datum<'static> {
    Number(time.unwrap_or(i64::MIN))
}

impl Listener for Recorder {
    fn hear(&self, event: Event) {
        // SAFETY: the handles that this makes are its own.
        unsafe { Thread::current().scope_unchecked(|| hear(Thread::current(), event)) }
    }
}

fn hear(thread: &Thread, event: Event) {
    let own = || thread.java_thread().map_or(Absent, Datum::Thread);
    match event {
        Event::ClassInitialising(class) => classes::offer(thread, class),
        Event::PauseEnded { report, number, cause } => {
            let (id, name, time) =
                (("gcId", Number(number as i64)), if report.full { "Full" } else { "Young" }, ticks(report.pause));
            let pauses = [("sumOfPauses", Number(time)), ("longestPause", Number(time))];
            record(
                "jdk.GarbageCollection",
                time,
                &[id, ("name", Text(name)), ("cause", Text(cause)), pauses[0], pauses[1]],
            );
            record(if report.full { "jdk.OldGarbageCollection" } else { "jdk.YoungGarbageCollection" }, time, &[id]);
            record("jdk.GCPhasePause", time, &[id, ("name", Text("GC Pause"))]);
            summarise_heap(id, "Before GC", report.before, time);
            summarise_heap(id, "After GC", report.after, 0);
        }
        Event::CycleEnded(cycle, number) => {
            let given =
                [("gcId", Number(number as i64)), ("name", Text("Concurrent")), ("cause", Text("Concurrent Cycle"))];
            record("jdk.GarbageCollection", ticks(cycle.duration), &given);
        }
        Event::WorldResumed { reaching, total, .. } => {
            let number = davit_runtime::base::stats::SAFEPOINTS.get() as i64;
            record(
                "jdk.SafepointBegin",
                ticks(reaching),
                &[("startTime", Number(nano_time() - ticks(total))), ("safepointId", Number(number))],
            );
        }
        Event::Stalled(stall, since) => tell_of_stall(thread, stall, ticks(since.elapsed())),
        Event::AllocationSampled(object) => tell_of_allocation(thread, object),
        Event::Compiled { method, request, size, time } => {
            static COUNT: AtomicI64 = AtomicI64::new(1);
            let given = [
                ("compileId", Number(COUNT.fetch_add(1, Relaxed))),
                ("compiler", Text("cranelift")),
                ("method", Method(method)),
                ("compileLevel", Number(request.tier as i64)),
                ("succeded", Number(size.is_some().into())),
                ("isOsr", Number(request.osr_bci.is_some().into())),
                ("codeSize", Number(size.unwrap_or(0) as i64)),
            ];
            record("jdk.Compilation", ticks(time), &given);
        }
        Event::ClassLoaded(class) => record("jdk.ClassLoad", 0, &[("loadedClass", Class(class))]),
        Event::ThreadStarted => record("jdk.ThreadStart", 0, &[("thread", own())]),
        Event::ThreadEnded => record("jdk.ThreadEnd", 0, &[("thread", own())]),
        _ => {}
    }
}

fn summarise_heap(id: (&str, Datum), when: &str, heap: Usage, ago: i64) {
    let [used, committed, reserved] = [heap.used, heap.capacity, vm().heap.max_size()].map(|size| Number(size as i64));
    let space = Datum::Parts(&[("committedSize", committed), ("reservedSize", reserved)]);
    let given =
        [id, ("startTime", Number(nano_time() - ago)), ("when", Text(when)), ("heapUsed", used), ("heapSpace", space)];
    record("jdk.GCHeapSummary", 0, &given);
}

fn tell_of_stall(thread: &Thread, stall: Stall, time: i64) {
    let about = |class, object: Option<Handle>| {
        [
            (class, object.map_or(Absent, |it| Class(it.class()))),
            ("address", Number(object.map_or(0, |it| it.raw().address() as i64))),
        ]
    };
    match stall {
        Stall::Locking(monitor) => record("jdk.JavaMonitorEnter", time, &about("monitorClass", Some(monitor))),
        Stall::Waiting { monitor, .. } if monitor.class().name.starts_with(b"jdk/jfr/internal/") => {}
        Stall::Waiting { monitor, timeout, has_timed_out } => {
            let own = [
                ("timeout", Number(timeout.map_or(0, |it| it.as_millis() as i64))),
                ("timedOut", Number(has_timed_out.into())),
            ];
            record("jdk.JavaMonitorWait", time, [about("monitorClass", Some(monitor)), own].as_flattened());
        }
        Stall::Parked(timeout) => {
            let blocker = thread.current_java_thread().and_then(|own| own.get(&known::THREAD_PARK_BLOCKER));
            let own = [("timeout", optional(timeout.map(ticks))), ("until", optional(None))];
            record("jdk.ThreadPark", time, [about("parkedClass", blocker), own].as_flattened());
        }
        // Later releases record it themselves.
        Stall::Sleeping(asked) if vm().config.release < 19 => {
            record("jdk.ThreadSleep", time, &[("time", Number(asked.as_millis() as i64))])
        }
        Stall::Sleeping(_) => {}
    }
}

/// A sample stands for all that its thread has allocated since its last.
fn tell_of_allocation(thread: &Thread, object: Handle) {
    const EVENT: &str = "jdk.ObjectAllocationSample";
    static NEXT: AtomicI64 = AtomicI64::new(0);
    thread_local!(static COUNTED: Cell<Option<u64>> = const { Cell::new(None) });
    let (now, allocated) = (nano_time(), thread.allocated_bytes());
    let counted = COUNTED.get().unwrap_or(allocated.saturating_sub(vm().tables.sampling_interval.load(Relaxed)));
    COUNTED.set(Some(counted));
    if now >= NEXT.load(Relaxed) {
        NEXT.store(now + STORE.lock().setting(EVENT).map_or(0, |setting| setting.period), Relaxed);
        COUNTED.set(Some(allocated));
        record(
            EVENT,
            0,
            &[("objectClass", Class(object.class())), ("weight", Number(allocated.saturating_sub(counted) as i64))],
        );
    }
}
