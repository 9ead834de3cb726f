//! `java.lang.Object`'s header at work: locks, waiting, and the identity hash.

mod hash;
mod lock_stack;
mod monitor;
pub mod protocol;

pub(crate) use monitor::rekey_monitors;
