//! What looks into a running VM: other processes that attach, the management beans, agents of both kinds, and signals.

#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod agents;
pub mod attach;
pub mod jvmti;
mod management;
pub mod signals;
pub mod transformers;

use davit_natives::typed::Native;

/// The native methods that are implemented here, by the name of their class.
pub fn natives_of(class: &[u8]) -> &'static [Native] {
    match class {
        b"jdk/internal/misc/Signal" => signals::NATIVES,
        b"sun/instrument/InstrumentationImpl" => agents::NATIVES,
        _ => management::natives_of(class),
    }
}
