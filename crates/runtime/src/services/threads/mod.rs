//! Threads' lives, their calls and polls, and continuations.

mod calls;
pub mod continuation;
pub(crate) mod critical;
pub mod lifecycle;
mod polls;
pub mod virtual_thread;
