//! Answers the compiler's questions about this VM.

mod fields;
pub mod hierarchy;
pub mod names;
mod privacy;
pub mod profiles;
pub mod session;
mod vectors;
