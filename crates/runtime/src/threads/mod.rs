//! Threads: their state, frames, safepoints and lives.

pub mod code;
mod collect;
mod contention;
pub mod continuation;
mod critical;
mod exit;
mod floating_point;
mod frame;
mod history;
mod lifecycle;
mod locals;
mod os;
mod parker;
mod safepoint;
mod thread;
mod walk;

pub use collect::wait_for_pending_references;
pub use contention::{Contention, TIMES_CONTENTION};
pub use exit::has_ended;
pub use floating_point::enter_java_mode;
pub use frame::{Activity, ENTRY_BCI, Frame, INSTRUCTION_SIZE};
pub use history::{HISTORY, History};
pub use lifecycle::{Status, await_other_user_threads};
pub use os::{native_stack_for, set_native_name, spawn_native, unblock_signals};
pub use parker::Parker;
pub use safepoint::{SAFE, STATE_OFFSET, World, interpreted_calls, with_threads};
pub use thread::{HandleMark, Thread};
pub use walk::{CompiledFrame, JavaFrame, PhysicalFrame};
