//! `java.lang.Object`'s header at work: locks, waiting, and the identity hash.

mod foreign;
mod hash;
mod lock_stack;
mod monitor;
pub mod protocol;
mod unmounted;

pub(crate) use foreign::ForeignLocks;
pub(crate) use monitor::rekey_monitors;
pub use unmounted::next_to_unblock;
pub(crate) use unmounted::{Sleeper, Stage};
