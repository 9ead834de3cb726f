//! The frames on a thread's two stacks, and the walker that finds them.

pub mod code;
mod frame;
mod walk;

pub use frame::{ENTRY_BCI, Frame, INSTRUCTION_SIZE};
pub use walk::{CompiledFrame, DIVERSIONS, PhysicalFrame, diversion};
pub(crate) use walk::{java_frames, walk};
