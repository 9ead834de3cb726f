//! `System`, `Runtime` and `VM`: clocks, memory, properties and the end of the process.

use crate::platform::platform_string;
use crate::settings::settings;
use crate::support::array_from;
use crate::typed::{Native, native};
use davit_heap::Collection;
use davit_runtime::model::LoaderKind;
use davit_runtime::services::objects::known;
use davit_runtime::{Handle, Result, Thread, vm};
use std::ffi::OsString;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

davit_runtime::known! {
    STREAMS = "java/lang/System" { IN: Reference = "in", OUT: Reference = "out", ERR: Reference = "err" }
}

const NANOS_PER_SECOND: i64 = 1_000_000_000;

pub static SYSTEM: &[Native] = &[
    native("arraycopy", |thread: &Thread, source: Handle, from: i32, target: Handle, to: i32, count: i32| {
        thread.copy_array(source, from, target, to, count)
    }),
    native("identityHashCode", |thread: &Thread, object: Option<Handle>| {
        object.map_or(0, |object| thread.identity_hash(object))
    }),
    native("nanoTime", nano_time),
    native("currentTimeMillis", current_time_millis),
    native("setIn0", |stream: Option<Handle>| IN.set_static(stream)),
    native("setOut0", |stream: Option<Handle>| OUT.set_static(stream)),
    native("setErr0", |stream: Option<Handle>| ERR.set_static(stream)),
];

/// In nanoseconds. `None` when there is no such clock.
pub fn read_clock(clock: libc::clockid_t) -> Option<i64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is good for the call.
    (unsafe { libc::clock_gettime(clock, &mut time) } == 0).then(|| time.tv_sec * NANOS_PER_SECOND + time.tv_nsec)
}

pub fn nano_time() -> i64 {
    read_clock(libc::CLOCK_MONOTONIC).expect("Linux has this clock")
}

fn nanos_since_epoch() -> i64 {
    read_clock(libc::CLOCK_REALTIME).expect("Linux has this clock")
}

pub fn current_time_millis() -> i64 {
    nanos_since_epoch() / 1_000_000
}

pub static RUNTIME: &[Native] = &[
    native("availableProcessors", |_: Handle| (settings().processors)() as i32),
    native("maxMemory", |_: Handle| vm().heap.max_size() as i64),
    native("totalMemory", |_: Handle| vm().heap.usage().capacity as i64),
    native("freeMemory", |_: Handle| {
        let usage = vm().heap.usage();
        (usage.capacity - usage.used) as i64
    }),
    native("gc", collect),
    native("beforeHalt", || ()),
    native("halt0", halt),
];

/// In milliseconds since the VM started.
static LAST_EXPLICIT_COLLECTION: AtomicI64 = AtomicI64::new(0);

pub fn uptime_millis() -> i64 {
    vm().started.elapsed().as_millis() as i64
}

pub fn millis_since_explicit_collection() -> i64 {
    uptime_millis() - LAST_EXPLICIT_COLLECTION.load(Relaxed)
}

fn collect(thread: &Thread, _: Handle) {
    match (settings().disable_explicit_gc, vm().config.collects_explicitly_in_cycles) {
        (true, _) => {}
        (false, true) => thread.collect_concurrently("System.gc()"),
        (false, false) => thread.collect(Collection::Full, "System.gc()"),
    }
    LAST_EXPLICIT_COLLECTION.store(uptime_millis(), Relaxed);
}

fn halt(thread: &Thread, status: i32) {
    (settings().before_exit)();
    thread.exit_process(status)
}

pub static VM: &[Native] = &[
    native("initialize", || ()),
    native("vmProperties", |thread: &Thread| {
        let properties = settings().system_properties();
        platform_strings(thread, &properties.into_iter().flat_map(<[OsString; 2]>::from).collect::<Vec<_>>())
    }),
    native("getRuntimeArguments", vm_arguments),
    native("getNanoTimeAdjustment", nanos_since),
    native("latestUserDefinedLoader0", latest_user_loader),
];

fn platform_strings(thread: &Thread, texts: &[OsString]) -> Result<Handle> {
    array_from(thread, known::STRING.get(), texts, |text| platform_string(thread, text))
}

pub fn vm_arguments(thread: &Thread) -> Result<Handle> {
    platform_strings(thread, &settings().vm_arguments)
}

/// -1 when that second is too far from now.
fn nanos_since(epoch_second: i64) -> i64 {
    let now = nanos_since_epoch();
    let seconds = (now / NANOS_PER_SECOND).checked_sub(epoch_second).filter(|seconds| seconds.unsigned_abs() < 1 << 32);
    seconds.map_or(-1, |seconds| seconds * NANOS_PER_SECOND + now % NANOS_PER_SECOND)
}

fn latest_user_loader(thread: &Thread) -> Option<Handle> {
    let mut loaders = thread.frames().map(|frame| frame.method.holder().loader);
    loaders.find(|loader| matches!(loader.kind, LoaderKind::Application | LoaderKind::Custom))?.object(thread)
}
