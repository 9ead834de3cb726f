//! The VM as a library. A host parses `options`, and calls `create` on a thread with room for Java's stack. That thread
//! then runs what the host likes, and calls `destroy`. Both return to the host.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod arch;
mod archive;
mod boot;
mod chaining;
mod ending;
mod ergonomics;
mod fatal;
mod hooks;
pub mod jdk;
mod machine;
pub mod options;
mod settings;

pub use boot::{BootError, create};
pub use ending::{abandon, destroy, tidy_up_at_exit};
pub use settings::{DEFAULT_STACK_SIZE, stack_size};
