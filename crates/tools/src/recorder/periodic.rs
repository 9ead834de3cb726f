//! The events that the JDK asks for, at the start of a chunk or at intervals.

use super::constants::Datum::{self, Number, Real, Text};
use super::store::record;
use crate::management::thread_dump;
use davit_natives::builtin::system::{current_time_millis, nano_time, read_clock, uptime_millis};
use davit_natives::builtin::thread::live_threads;
use davit_natives::settings::{VM_NAME, settings};
use davit_runtime::base::stats;
use davit_runtime::model::World;
use davit_runtime::services::release::THREAD_DAEMON;
use davit_runtime::{Thread, vm};
use parking_lot::Mutex;
use std::ffi::OsString;

/// The rest of the first line that starts so, in one of the kernel's files.
fn line_in(file: &str, start: &str) -> String {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    text.lines()
        .find_map(|line| line.strip_prefix(start))
        .unwrap_or_default()
        .trim_start_matches([':', ' ', '\t'])
        .into()
}

fn bytes_in(file: &str, start: &str) -> i64 {
    line_in(file, start).trim_end_matches(" kB").parse().unwrap_or(0) << 10
}

fn count(value: u64) -> Datum<'static> {
    Number(value as i64)
}

/// Says whether davit has such an event.
pub fn emit(thread: &Thread, event: &str) -> bool {
    let emit = |given: &[(&str, Datum)]| record(event, 0, given);
    let pair = |(key, value): (OsString, OsString)| {
        emit(&[("key", Text(&key.to_string_lossy())), ("value", Text(&value.to_string_lossy()))])
    };
    match event {
        "jdk.JVMInformation" => emit(&[
            ("jvmName", Text(VM_NAME)),
            ("jvmVersion", Text(&format!("{VM_NAME} ({})", settings().vm_version))),
            ("jvmArguments", Text(&settings().arguments().to_string_lossy())),
            ("javaArguments", Text(&settings().command().to_string_lossy())),
            ("jvmStartTime", Number(current_time_millis() - uptime_millis())),
            ("pid", Number(std::process::id().into())),
        ]),
        "jdk.OSInformation" => emit(&[("osVersion", Text(&line_in("/proc/version", "")))]),
        "jdk.CPUInformation" => {
            let (name, processors) = (line_in("/proc/cpuinfo", "model name"), count((settings().processors)() as u64));
            emit(&[("cpu", Text(&name)), ("description", Text(&name)), ("hwThreads", processors)]);
        }
        "jdk.InitialSystemProperty" => settings().system_properties().into_iter().for_each(pair),
        "jdk.InitialEnvironmentVariable" => std::env::vars_os().for_each(pair),
        "jdk.CPULoad" => processor_load().into_iter().for_each(|[user, system, machine]| {
            emit(&[("jvmUser", Real(user)), ("jvmSystem", Real(system)), ("machineTotal", Real(machine))]);
        }),
        "jdk.PhysicalMemory" => {
            let [total, available] = ["MemTotal", "MemAvailable"].map(|what| bytes_in("/proc/meminfo", what));
            emit(&[("totalSize", Number(total)), ("usedSize", Number(total - available))]);
        }
        "jdk.ResidentSetSize" => {
            emit(
                &[("size", "VmRSS"), ("peak", "VmHWM")]
                    .map(|(field, what)| (field, Number(bytes_in("/proc/self/status", what)))),
            );
        }
        "jdk.GCHeapConfiguration" => {
            let heap = &vm().config.heap;
            let sizes = [
                ("minSize", heap.initial_size),
                ("initialSize", heap.initial_size),
                ("maxSize", heap.max_size),
                ("objectAlignment", 8),
            ];
            let compression = ("usesCompressedOops", usize::from(!davit_abi::reference::is_wide()));
            emit(&Vec::from_iter(
                sizes.into_iter().chain([compression]).map(|(field, size)| (field, count(size as u64))),
            ));
        }
        "jdk.ClassLoadingStatistics" => {
            emit(&[
                ("loadedClassCount", count(stats::CLASSES_LOADED.get())),
                ("unloadedClassCount", count(stats::CLASSES_UNLOADED.get())),
            ]);
        }
        "jdk.CompilerStatistics" => {
            let effort = vm().policy.map(|policy| policy.effort()).unwrap_or_default();
            let time = ("totalTimeSpent", count(effort.time.as_millis() as u64));
            emit(&[("compileCount", count(effort.compilations)), ("bailoutCount", count(effort.failures)), time]);
        }
        "jdk.JavaThreadStatistics" => {
            let live = live_threads(thread);
            let daemons = live.iter().filter(|&&object| THREAD_DAEMON.get(object) != 0).count();
            let [started, most] =
                Some(vm().tables.history.lock()).map(|it| [it.threads_started, it.most_threads]).unwrap_or_default();
            let now = [("activeCount", count(live.len() as u64)), ("daemonCount", count(daemons as u64))];
            emit([now, [("accumulatedCount", count(started)), ("peakCount", count(most))]].as_flattened());
        }
        "jdk.ThreadAllocationStatistics" => {
            for other in World::stop(thread).threads() {
                let own = other
                    .java_thread()
                    .map(|it| [("thread", Datum::Thread(it)), ("allocated", count(other.allocated_bytes()))]);
                own.iter().for_each(|given| emit(given));
            }
        }
        "jdk.ThreadDump" => emit(&[("result", Text(&thread_dump(thread, false)))]),
        _ => return false,
    }
    true
}

/// Since the last call, as shares of all processors: this process's in its own code and in the kernel, and the machine's.
fn processor_load() -> Option<[f64; 3]> {
    static LAST: Mutex<Option<[f64; 5]>> = Mutex::new(None);
    /// The columns of `/proc/stat` that are for idling and for waiting on disks.
    const IDLE: std::ops::Range<usize> = 3..5;
    let machine: Vec<f64> =
        line_in("/proc/stat", "cpu ").split_whitespace().take(8).filter_map(|it| it.parse().ok()).collect();
    // SAFETY: zero is valid for it, and the pointer is good for the call.
    let user = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_utime.tv_sec * 1_000_000_000 + usage.ru_utime.tv_usec * 1000
    };
    let (own, all, idle) = (
        read_clock(libc::CLOCK_PROCESS_CPUTIME_ID)?,
        machine.iter().sum::<f64>(),
        machine.get(IDLE)?.iter().sum::<f64>(),
    );
    let now = [nano_time() as f64, user as f64, (own - user) as f64, all, all - idle];
    let last = LAST.lock().replace(now)?;
    let [time, user, system, all, busy] = std::array::from_fn(|index| now[index] - last[index]);
    let time = time * (settings().processors)() as f64;
    Some([user / time, system / time, (busy / all).max((user + system) / time)].map(|share| share.clamp(0.0, 1.0)))
}
