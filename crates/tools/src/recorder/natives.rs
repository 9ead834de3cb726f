//! `jdk.jfr.internal.JVM`.

use super::chunk::{Moment, TICKS_PER_SECOND};
use super::schema::{Schema, known_type};
use super::store::{self, EPOCH, STORE, Setting, frames_of};
use super::{classes, constants, listener, periodic, sampler, writers};
use crate::java::{call_on, set_field};
use davit_natives::builtin::system::nano_time;
use davit_natives::support::{elements, illegal_argument};
use davit_natives::typed::{Native, native};
use davit_runtime::base::{console, stats};
use davit_runtime::model::JavaFrame;
use davit_runtime::services::objects::exceptions::{ILLEGAL_STATE, UNSUPPORTED_OPERATION};
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{ClassRef, Handle, Result, Thread};
use parking_lot::{Mutex, RwLock};
use std::sync::atomic::Ordering::Relaxed;

const MILLISECOND: i64 = TICKS_PER_SECOND / 1000;
/// The JDK's number for the level of warnings.
const WARNING: i32 = 4;

type StackFilter = Vec<(Vec<u8>, Option<Vec<u8>>)>;

/// Each has the classes and methods whose frames an event's stack trace does not start with.
static STACK_FILTERS: RwLock<Vec<StackFilter>> = RwLock::new(Vec::new());
static DUMP_PATH: Mutex<Option<String>> = Mutex::new(None);

/// Most are static in JDK 25, and not before.
macro_rules! with_or_without_receiver {
    ($($name:literal ($($parameter:tt: $type:ty),*) $body:expr;)*) => {
        &[$(native($name, |$($parameter: $type),*| $body), native($name, |_: Handle, $($parameter: $type),*| $body)),*]
    };
}

pub static NATIVES: &[Native] = with_or_without_receiver! {
    "registerNatives"() ();
    "isAvailable"() true;
    "isProduct"() true;
    "createJFR"(thread: &Thread, fails: bool) create(thread, fails);
    "destroyJFR"() true;
    "getPid"(thread: &Thread) strings::from_rust(thread, &std::process::id().to_string());
    "counterTime"() nano_time();
    "nanosNow"() Moment::now().nanoseconds;
    "getTicksFrequency"() TICKS_PER_SECOND;
    "getTimeConversionFactor"() 1.0;
    "subscribeLogLevel"(tag: Handle, _: i32) set_field(tag, "tagSetLevel", WARNING);
    "log"(_: i32, _: i32, message: Handle) console::warn(strings::to_rust(message));
    "abort"(message: Handle) console::warn(strings::to_rust(message));
    "uncaughtException"(thread: &Thread, _: Handle, exception: Handle) call_on(thread, exception, "printStackTrace", &[]).map(drop);
    // The JDK's container events read the control group themselves, and find nothing without one.
    "isContainerized"() false;

    "beginRecording"() set_recording(true);
    "endRecording"(thread: &Thread) set_output(thread, None).map(|()| set_recording(false));
    "isRecording"() STORE.lock().is_recording;
    "setOutput"(thread: &Thread, path: Option<Handle>) set_output(thread, path);
    "flush"(thread: &Thread) flush(thread);
    "markChunkFinal"(thread: &Thread) store::mark_chunk_last(thread);
    "shouldRotateDisk"(thread: &Thread) store::is_chunk_full(thread);
    "getChunkStartNanos"() STORE.lock().chunk_start.nanoseconds;
    "storeMetadataDescriptor"(thread: &Thread, bytes: Handle) store_schema(thread, bytes);
    "setFileNotification"(size: i64) STORE.lock().chunk_size = size as u64;
    "setMemorySize"(size: i64) STORE.lock().memory_size = size as usize;
    "setStackDepth"(depth: i32) STORE.lock().stack_depth = depth.max(1) as usize;
    "setDumpPath"(path: Option<Handle>) *DUMP_PATH.lock() = path.map(strings::to_rust);
    "getDumpPath"(thread: &Thread) dump_path(thread);
    // These tune HotSpot's buffers, or are for what it does as it crashes.
    "setGlobalBufferCount"(_: i64) ();
    "setGlobalBufferSize"(_: i64) ();
    "setThreadBufferSize"(_: i64) ();
    "setSampleThreads"(_: bool) ();
    "setCompressedIntegers"(_: bool) ();
    "setRepositoryLocation"(_: Option<Handle>) ();

    "setEnabled"(event: i64, is_on: bool) change(event, |it| it.is_enabled = is_on);
    "setStackTraceEnabled"(event: i64, is_on: bool) change(event, |it| it.has_trace = is_on);
    "setThreshold"(event: i64, ticks: i64) change(event, |it| it.threshold = ticks);
    "setMethodSamplingPeriod"(event: i64, millis: i64) change(event, |it| (it.is_enabled, it.period) = (millis > 0, millis.saturating_mul(MILLISECOND)));
    "setThrottle"(event: i64, most: i64, millis: i64) change(event, |it| it.period = millis.max(0) * MILLISECOND / most.max(1));
    "emitEvent"(thread: &Thread, event: i64, _: i64, _: i64) emit(thread, event);
    "emitDataLoss"(bytes: i64) store::record("jdk.DataLoss", 0, &[("amount", constants::Datum::Number(bytes))]);
    // These are the settings of events that davit does not have, which the default profile names.
    "setCutoff"(_: i64, _: i64) true;
    "setMiscellaneous"(_: i64, _: i64) ();
    "setCPURate"(_: f64) ();
    "setCPUPeriod"(_: i64) ();
    "emitOldObjectSamples"(_: i64, _: bool, _: bool) ();
    "drainStaleMethodTracerIds"() None::<Handle>;
    "setMethodTraceFilters"(thread: &Thread, classes: Handle, _: Handle, _: Handle, _: Handle) refuse_tracing(thread, classes);

    "getTypeId"(subject: Handle) type_id(subject);
    "getAllEventClasses"(thread: &Thread) classes::list(thread);
    // The JDK only looks for a change.
    "getUnloadedEventClassCount"() stats::CLASSES_UNLOADED.get() as i64;
    "getHandler"(thread: &Thread, class: ClassRef) classes::configuration(thread, class);
    "getConfiguration"(thread: &Thread, class: ClassRef) classes::configuration(thread, class);
    "setHandler"(class: ClassRef, own: Option<Handle>) classes::set_configuration(class, own);
    "setConfiguration"(class: ClassRef, own: Option<Handle>) classes::set_configuration(class, own);
    "retransformClasses"(thread: &Thread, which: Handle) classes::instrument(thread, which);
    // No class is instrumented as it loads.
    "getAllowedToDoEventRetransforms"() true;
    "setForceInstrumentation"(_: bool) ();
    "isInstrumented"(_: ClassRef) false;

    "getEventWriter"(thread: &Thread) writers::current(thread);
    "newEventWriter"(thread: &Thread) writers::create(thread);
    "commit"(end: i64) writers::commit(end);
    "flush"(thread: &Thread, writer: Handle, begun: i32, needed: i32) writers::refill(thread, writer, begun, needed).map(|()| false);
    "getClassId"(class: ClassRef) STORE.lock().encoder().class(class) as i64;
    "getThreadId"(thread: Handle) STORE.lock().encoder().thread(thread) as i64;
    "getStackTraceId"(thread: &Thread, skipped: i32) trace(thread, skipped, -1);
    "getStackTraceId"(thread: &Thread, skipped: i32, filter: i64) trace(thread, skipped, filter);
    "addStringConstant"(key: i64, text: Handle) add_string(key, text);
    "registerStackFilter"(classes: Handle, methods: Handle) add_filter(classes, methods);
    "unregisterStackFilter"(filter: i64) drop(STACK_FILTERS.write().get_mut(filter as usize).map(std::mem::take));
    "exclude"(thread: Handle) set_excluded(thread, true);
    "include"(thread: Handle) set_excluded(thread, false);
    "isExcluded"(subject: Handle) is_excluded(subject);
};

fn create(thread: &Thread, fails: bool) -> Result<bool> {
    if fails {
        return Err(thread.throw(&ILLEGAL_STATE, "Unable to start Jfr"));
    }
    constants::prepare();
    listener::subscribe();
    classes::in_use(thread).into_iter().for_each(|class| classes::offer(thread, class));
    Ok(true)
}

fn follow_settings() {
    if STORE.lock().is_recording {
        listener::subscribe();
        sampler::rouse();
    }
}

fn set_recording(is_on: bool) {
    writers::collect();
    store::discard_events();
    STORE.lock().is_recording = is_on;
    listener::subscribe();
    sampler::rouse();
}

fn change(event: i64, change: impl FnOnce(&mut Setting)) -> bool {
    let is_known = STORE.lock().settings.get_mut(event as usize).map(change).is_some();
    follow_settings();
    is_known
}

fn set_output(thread: &Thread, path: Option<Handle>) -> Result<()> {
    writers::collect();
    writers::forget_strings_if(thread, store::rotate(thread, path.map(strings::to_rust).as_deref()))
}

fn flush(thread: &Thread) {
    writers::collect();
    store::flush(thread);
}

fn store_schema(thread: &Thread, bytes: Handle) -> Result<()> {
    let schema = Schema::parse(bytes.to_vec())
        .ok_or_else(|| illegal_argument(thread, "davit cannot read this JDK's event types"))?;
    STORE.lock().set_schema(schema);
    follow_settings();
    Ok(())
}

fn dump_path(thread: &Thread) -> Result<Handle> {
    let path = DUMP_PATH.lock().clone();
    strings::from_rust(thread, &path.unwrap_or_default())
}

fn emit(thread: &Thread, event: i64) -> bool {
    let name = STORE.lock().name_of(event as u64);
    name.is_some_and(|name| periodic::emit(thread, &name))
}

fn refuse_tracing(thread: &Thread, classes: Handle) -> Result<Option<Handle>> {
    if classes.length() == 0 {
        Ok(None)
    } else {
        Err(thread.throw(&UNSUPPORTED_OPERATION, "davit cannot trace or time methods"))
    }
}

/// It is given a class, or the name of a basic type.
fn type_id(subject: Handle) -> i64 {
    match subject.class() == known::CLASS.get() {
        true => classes::type_id(subject.as_class()),
        false => known_type(&strings::to_rust(subject)).map_or(-1, |id| id as i64),
    }
}

fn trace(thread: &Thread, skipped: i32, filter: i64) -> i64 {
    let (filters, mut store) = (STACK_FILTERS.read(), STORE.lock());
    let is_filtered = |JavaFrame { method, .. }| {
        let mut entries = filters.get(filter as usize).into_iter().flatten();
        entries.any(|(class, name)| {
            **class == *method.holder().name && name.as_ref().is_none_or(|name| name == method.name)
        })
    };
    let frames =
        frames_of(thread.own_physical_frames()).skip(skipped as usize).skip_while(|frame| is_filtered(frame.0));
    let depth = store.stack_depth;
    store.encoder().trace(frames, depth) as i64
}

fn add_string(key: i64, text: Handle) -> bool {
    STORE.lock().encoder().string(key as u64, &strings::to_units(text));
    true
}

fn add_filter(classes: Handle, methods: Handle) -> i64 {
    let entry = |(class, method): (Option<Handle>, Option<Handle>)| {
        Some((davit_natives::support::internal_name(class?), method.map(strings::to_mutf8)))
    };
    let (filter, mut filters) =
        (elements(classes).zip(elements(methods)).filter_map(entry).collect(), STACK_FILTERS.write());
    filters.push(filter);
    filters.len() as i64 - 1
}

fn set_excluded(thread: Handle, is_excluded: bool) {
    let (id, threads) = (thread.get(&known::THREAD_ID), &mut STORE.lock().excluded_threads);
    _ = if is_excluded { threads.insert(id) } else { threads.remove(&id) };
    EPOCH.fetch_add(1, Relaxed);
}

/// It is given a thread or a class.
fn is_excluded(subject: Handle) -> bool {
    match subject.class() == known::CLASS.get() {
        true => classes::is_excluded(subject.as_class()),
        false => STORE.lock().excluded_threads.contains(&subject.get(&known::THREAD_ID)),
    }
}
