//! The core of the VM: classes and their linking, objects and handles, threads and their frames, and monitors.
//!
//! Its layers are `base`, `model`, `frames`, `services` and `operations`, and each names only those before it.
//!
//! Two rules hold throughout. A reference that lives across anything that takes a `&Thread` and returns a `Result`
//! is a `Handle`, because such a call may collect. And no Rust lock is held across such a call.

#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod base;
pub mod frames;
pub mod model;
pub mod operations;
pub mod services;

// What nearly every user needs. The crate's own modules import by real path, so that their layers show.
pub use model::{
    Class, ClassRef, Field, FieldRef, Global, Handle, Loader, LoaderRef, Method, MethodRef, Result, Thread, Thrown,
    Value, Vm, vm,
};
pub use services::objects::lookup::{KnownClass, KnownField, KnownMethod};
