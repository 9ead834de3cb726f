//! What looks into a running VM: logs, counters, dumps and recordings, the management beans, agents of both kinds, other
//! processes that attach, and signals.

#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod agents;
pub mod attach;
pub mod commands;
pub mod counters;
pub mod heap_dump;
mod java;
pub mod jvmti;
mod linker;
pub mod log;
mod management;
mod recorder;
pub mod signals;
pub mod transformers;

use davit_natives::typed::Native;

/// The native methods that are implemented here, by the name of their class.
pub fn natives_of(class: &[u8]) -> &'static [Native] {
    match class {
        b"jdk/internal/misc/Signal" => signals::NATIVES,
        b"jdk/internal/perf/Perf" => counters::NATIVES,
        b"jdk/jfr/internal/JVM" => recorder::NATIVES,
        b"sun/instrument/InstrumentationImpl" => agents::NATIVES,
        b"com/sun/management/internal/DiagnosticCommandImpl" => commands::NATIVES,
        davit_runtime::services::classes::linker::PLUGIN_STACK => linker::NATIVES,
        _ => management::natives_of(class),
    }
}
