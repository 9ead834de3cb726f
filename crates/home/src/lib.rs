//! Folders that serve as `JAVA_HOME` and run on davit: those that `--make-home` makes, and those that their jlink builds.

mod layout;
mod linked;
mod make;
mod own;
/// A program of its own, which `build.rs` compiles. This shows it to rustfmt.
#[cfg(any())]
mod starter;

pub use layout::{origin, staleness};
pub use linked::replace_vm;
pub use make::make;
pub use own::own_home;
