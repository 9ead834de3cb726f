//! The VM's own counters, under the names that `jps` and `jstat` look for. The young spaces all count as eden.

use super::table::{Nature, TABLE, TICKS_PER_SECOND};
use davit_natives::builtin::system::{current_time_millis, uptime_millis};
use davit_natives::settings::settings;
use davit_runtime::base::stats::*;
use davit_runtime::services::classes::accounting::metaspace_used;
use davit_runtime::vm;
use std::os::unix::ffi::OsStrExt;
use std::sync::Once;

const CONSTANT: Nature = [1, 1];
const BYTES: Nature = [2, 3];
const TICKS: Nature = [3, 2];
const EVENTS: Nature = [4, 2];
const TEXT: Nature = [5, 1];
const CHANGING_TEXT: Nature = [5, 3];
const HERTZ: Nature = [6, 1];
const LONGEST_TEXT: usize = 4096;
const LONGEST_CAUSE: usize = 63;

fn set_constants() {
    let mut table = TABLE.lock();
    let mut text =
        |name: &str, text: &[u8]| table.set(name, TEXT, &[&text[..text.len().min(LONGEST_TEXT)], &[0]].concat(), true);
    text("sun.rt.javaCommand", settings().command().as_bytes());
    text("java.rt.vmArgs", settings().arguments().as_bytes());
    text("java.rt.vmFlags", b"");
    text("sun.rt.jvmCapabilities", format!("{:0<64}", u8::from(settings().attach)).as_bytes());
    text("sun.gc.cause", b"No GC");
    let properties = settings().system_properties().into_iter();
    let shown = properties.filter(|(name, _)| name.as_bytes().starts_with(b"java.vm.") || name == "java.home");
    shown.for_each(|(name, value)| text(&format!("java.property.{}", name.display()), value.as_bytes()));
    table.set("sun.os.hrt.frequency", HERTZ, &TICKS_PER_SECOND.to_ne_bytes(), false);
    table.set("sun.rt.createVmBeginTime", CONSTANT, &(current_time_millis() - uptime_millis()).to_ne_bytes(), false);
    let unused = ["0.space.1", "0.space.2"]
        .into_iter()
        .flat_map(|space| ["capacity", "maxCapacity", "used"].map(|what| format!("sun.gc.generation.{space}.{what}")));
    let shared = ["java.cls.sharedLoadedClasses", "java.cls.sharedUnloadedClasses", "sun.cls.sharedLoadedBytes"];
    unused.chain(shared.map(String::from)).for_each(|name| table.set(&name, CONSTANT, &[0; 8], false));
}

/// Any thread may call it, attached or not.
pub fn refresh() {
    static CONSTANTS: Once = Once::new();
    CONSTANTS.call_once(set_constants);
    let (heap, effort) = (vm().heap.usage(), vm().policy.map(|policy| policy.effort()).unwrap_or_default());
    let (threads, mut cause) = {
        let history = vm().tables.history.lock();
        (
            [history.threads_started, history.threads_alive, history.most_threads],
            history.last_cause.clone().into_bytes(),
        )
    };
    let (young, max, metadata) =
        (heap.young_used.min(heap.used) as u64, vm().heap.max_size() as u64, metaspace_used() as u64);
    let eden = (heap.young_capacity as u64).max(young);
    let (old_used, ticks) = (heap.used as u64 - young, |microseconds: &Counter| microseconds.get() * 1000);
    let old = (heap.capacity as u64).saturating_sub(eden).max(old_used);
    let values = [
        ("sun.os.hrt.ticks", TICKS, vm().started.elapsed().as_nanos() as u64),
        ("java.cls.loadedClasses", EVENTS, CLASSES_LOADED.get()),
        ("java.cls.unloadedClasses", EVENTS, CLASSES_UNLOADED.get()),
        ("sun.cls.loadedBytes", BYTES, metadata),
        ("java.threads.started", EVENTS, threads[0]),
        ("java.threads.live", [1, 3], threads[1]),
        ("java.threads.livePeak", [1, 3], threads[2]),
        ("sun.ci.totalCompiles", EVENTS, effort.compilations),
        ("sun.ci.totalBailouts", EVENTS, effort.failures),
        ("java.ci.totalTime", TICKS, effort.time.as_nanos() as u64),
        ("sun.rt.safepoints", EVENTS, SAFEPOINTS.get()),
        ("sun.rt.safepointTime", TICKS, ticks(&SAFEPOINT_MICROSECONDS)),
        ("sun.rt.safepointSyncTime", TICKS, ticks(&REACHING_MICROSECONDS)),
        ("sun.gc.collector.0.invocations", EVENTS, MINOR_COLLECTIONS.get()),
        ("sun.gc.collector.0.time", TICKS, ticks(&MINOR_MICROSECONDS)),
        ("sun.gc.collector.1.invocations", EVENTS, FULL_COLLECTIONS.get()),
        ("sun.gc.collector.1.time", TICKS, ticks(&FULL_MICROSECONDS)),
        // A cycle has no pauses of its own.
        ("sun.gc.collector.2.invocations", EVENTS, CYCLES.get()),
        ("sun.gc.collector.2.time", TICKS, 0),
        ("sun.gc.generation.0.capacity", BYTES, eden),
        ("sun.gc.generation.0.space.0.capacity", BYTES, eden),
        ("sun.gc.generation.0.space.0.used", BYTES, young),
        ("sun.gc.generation.1.capacity", BYTES, old),
        ("sun.gc.generation.1.maxCapacity", BYTES, max),
        ("sun.gc.generation.1.space.0.capacity", BYTES, old),
        ("sun.gc.generation.1.space.0.used", BYTES, old_used),
        ("sun.gc.metaspace.capacity", BYTES, metadata),
        ("sun.gc.metaspace.used", BYTES, metadata),
    ];
    let mut table = TABLE.lock();
    values.into_iter().for_each(|(name, nature, value)| table.set(name, nature, &value.to_ne_bytes(), false));
    cause.resize(LONGEST_CAUSE, 0);
    table.set("sun.gc.lastCause", CHANGING_TEXT, &[&cause[..], &[0]].concat(), true);
}
