//! The VM as a library. A host parses `options`, installs the handlers of `fatal`, and calls `create` on a thread with
//! room for Java's stack. That thread then runs what the host likes, and calls `destroy`. Both return to the host.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod arch;
mod archive;
mod boot;
mod ending;
mod ergonomics;
pub mod fatal;
mod hooks;
pub mod jdk;
mod machine;
pub mod made_home;
pub mod options;
mod run_ahead;
mod settings;

pub use boot::{BootError, create};
pub use ending::destroy;
pub use settings::stack_size;
