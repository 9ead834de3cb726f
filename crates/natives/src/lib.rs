//! Everything that is `native`: the methods that the VM implements itself, JNI, and the functions that the JDK's
//! libraries import from `libjvm.so`.
//!
//! A native method that libjava would only pass on to a `JVM_*` function is [`builtin`] instead. That saves two
//! changes of thread state on each call, and most of those functions need no implementation.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod agents;
mod binding;
mod builtin;
mod exports;
mod jni;
mod library;
mod machine;
mod management;
mod settings;
mod signals;
mod support;
mod typed;

pub use agents::{detach_listener, load_agent, start_listener};
pub use binding::bind_native;
pub use builtin::system::nano_time;
pub use jni::invocation::{become_java_thread, main_group};
pub use jni::platform_string;
pub use library::load_libjava;
pub use settings::{Settings, VM_NAME, configure, settings};
pub use signals::start_signal_dispatcher;
