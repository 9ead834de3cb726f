//! x86-64 with System V's calling convention, and the thread in r15.

pub mod adapters;
pub(crate) mod aes;
pub mod barrier;
pub(crate) mod bits;
pub mod continuation;
pub(crate) mod glue;
mod instruction;
pub(crate) mod short;
mod traps;
pub mod unwind;
pub(crate) mod vectors;

pub use traps::{interrupted_at, redirect_trap};
