//! Everything that is `native`: the methods that the VM implements itself, JNI, and the functions that the JDK's
//! libraries import from `libjvm.so`.
//!
//! A native method that libjava would only pass on to a `JVM_*` function is [`builtin`] instead. That saves two
//! changes of thread state on each call, and most of those functions need no implementation.
//!
//! `builtin`, `jni`, `exports` and `binding` each use those before them. The other modules lie below them all.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod arch;
pub mod attachment;
mod binding;
pub mod builtin;
pub mod env;
pub mod exports;
mod jni;
pub mod library;
pub mod outbound;
mod platform;
mod reflection;
pub mod settings;
pub mod support;
pub mod typed;

pub use binding::bind_native;
pub use jni::{FUNCTION_COUNT, is_known_version, java_vm};
pub use library::load_libjava;
pub use platform::platform_string;

/// Must come after `Vm::create`, and before any native method runs.
pub fn configure(settings: settings::Settings) {
    settings::set(settings);
    env::set_functions(jni::functions());
}
