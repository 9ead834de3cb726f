//! `java.lang.management`, and the thread dump. The JDK's own libraries serve only the operating system's bean.

mod dump;
mod flags;
mod memory;
mod notifications;
mod single_thread;
pub(crate) mod snapshot;
pub(crate) mod threads;

pub use dump::thread_dump;

use crate::log::{self, Subject};
use davit_natives::builtin::system::{current_time_millis, uptime_millis, vm_arguments};
use davit_natives::builtin::thread::live_threads;
use davit_natives::settings::settings;
use davit_natives::typed::{Native, native};
use davit_runtime::base::stats;
use davit_runtime::services::classes::accounting::metaspace_used;
use davit_runtime::services::objects::strings;
use davit_runtime::services::release::THREAD_DAEMON;
use davit_runtime::{Handle, KnownClass, Thread, vm};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

static VM_MANAGEMENT: KnownClass = KnownClass::new("sun/management/VMManagementImpl");

/// The bean that a method is called on.
type This = Handle;

pub fn natives_of(class: &[u8]) -> &'static [Native] {
    match class {
        b"sun/management/VMManagementImpl" | b"sun/management/ClassLoadingImpl" => VM,
        b"sun/management/ThreadImpl" => threads::NATIVES,
        b"jdk/internal/vm/ThreadSnapshot" => single_thread::NATIVES,
        b"sun/management/MemoryImpl" => memory::MEMORY,
        b"sun/management/MemoryPoolImpl" => {
            static ALL: LazyLock<Vec<Native>> = LazyLock::new(|| [memory::POOL, notifications::POOL].concat());
            &ALL
        }
        b"com/sun/management/internal/GarbageCollectorExtImpl" => notifications::COLLECTOR,
        b"sun/management/MemoryManagerImpl"
        | b"sun/management/GarbageCollectorImpl"
        | b"com/sun/management/internal/GcInfoBuilder" => memory::COLLECTOR,
        b"com/sun/management/internal/Flag" | b"com/sun/management/internal/HotSpotDiagnostic" => flags::NATIVES,
        _ => &[],
    }
}

static VM: &[Native] = &[
    native("getVersion0", |thread: &Thread| {
        strings::from_rust(thread, if vm().config.release < 21 { "3.0" } else { "4.0" })
    }),
    native("initOptionalSupportFields", declare_support),
    native("isThreadContentionMonitoringEnabled", |_: This| vm().tables.times_contention.load(Relaxed)),
    native("isThreadCpuTimeEnabled", |_: This| threads::CPU_TIME_ENABLED.load(Relaxed)),
    native("isThreadAllocatedMemoryEnabled", |_: This| threads::ALLOCATION_ENABLED.load(Relaxed)),
    native("getTotalClassCount", |_: This| stats::CLASSES_LOADED.get() as i64),
    native("getUnloadedClassCount", |_: This| stats::CLASSES_UNLOADED.get() as i64),
    native("getVerboseClass", |_: This| log::is_shown(Subject::ClassLoading)),
    native("getVerboseGC", |_: This| log::is_shown(Subject::Collections)),
    native("setVerboseClass", |is_on: bool| log::switch(Subject::ClassLoading, is_on)),
    native("getLoadedClassSize", |_: This| metaspace_used() as i64),
    native("getTotalCompileTime", |_: This| vm().policy.map_or(0, |policy| policy.effort().time.as_millis() as i64)),
    native("getSafepointCount", |_: This| stats::SAFEPOINTS.get() as i64),
    native("getTotalSafepointTime", |_: This| stats::SAFEPOINT_MICROSECONDS.get() as i64 / 1000),
    native("getSafepointSyncTime", |_: This| stats::REACHING_MICROSECONDS.get() as i64 / 1000),
    native("getTotalApplicationNonStoppedTime", |_: This| {
        uptime_millis() - stats::SAFEPOINT_MICROSECONDS.get() as i64 / 1000
    }),
    native("getProcessId", |_: This| std::process::id() as i32),
    native("getVmArguments0", |thread: &Thread, _: This| vm_arguments(thread)),
    native("getStartupTime", |_: This| {
        static STARTED: LazyLock<i64> = LazyLock::new(|| current_time_millis() - uptime_millis());
        *STARTED
    }),
    native("getUptime0", |_: This| uptime_millis()),
    native("getAvailableProcessors", |_: This| (settings().processors)() as i32),
    native("getTotalThreadCount", |_: This| vm().tables.history.lock().threads_started as i64),
    native("getPeakThreadCount", |_: This| vm().tables.history.lock().most_threads as i32),
    native("getLiveThreadCount", |thread: &Thread, _: This| live_threads(thread).len() as i32),
    native("getDaemonThreadCount", |thread: &Thread, _: This| {
        live_threads(thread).into_iter().filter(|&object| THREAD_DAEMON.get(object) != 0).count() as i32
    }),
];

fn declare_support() {
    let class = VM_MANAGEMENT.get();
    for feature in [
        "compTimeMonitoring",
        "remoteDiagnosticCommands",
        "gcNotification",
        "currentThreadCpuTime",
        "otherThreadCpuTime",
        "objectMonitorUsage",
        "synchronizerUsage",
        "threadAllocatedMemory",
        "threadContentionMonitoring",
    ] {
        if let Some(field) = class.field_named(format!("{feature}Support").as_bytes()) {
            class.mirror().set_field(field, true.into());
        }
    }
}

/// The start of HotSpot's table of management functions, which is all that the libraries use as they load.
#[repr(C)]
struct Interface {
    reserved: [usize; 2],
    get_version: extern "C" fn() -> i32,
    others: [extern "C" fn() -> usize; 61],
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement() -> &'static Interface {
    extern "C" fn get_version() -> i32 {
        0x2003_0000
    }
    extern "C" fn other() -> usize {
        davit_natives::exports::refuse("this function of JVM_GetManagement")
    }
    &Interface { reserved: [0; 2], get_version, others: [other; 61] }
}
