//! The compiler, against a model of the VM.

mod java_base;
mod model;
mod snapshots;
