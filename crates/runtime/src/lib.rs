//! The core of the VM: classes and their linking, objects and handles, threads and their frames, and monitors.
//!
//! Two rules hold throughout. A reference that lives across anything that takes a `&Thread` and returns a `Result`
//! is a `Handle`, because such a call may collect. And no Rust lock is held across such a call.

#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod classes;
pub mod console;
pub mod objects;
pub mod release;
pub mod resolve;
pub mod stats;
pub mod sync;
pub mod threads;
mod vm;

pub use classes::{Class, ClassRef, Field, FieldRef, Loader, LoaderRef, Method, MethodRef};
pub use objects::exceptions::{self, Result, Thrown};
pub use objects::{Global, Handle, KnownClass, KnownField, KnownMethod, Value, known, strings};
pub use threads::Thread;
pub use vm::{Config, Engine, Event, Events, Listener, LogTopic, TierPolicy, Verification, Vm, vm};
