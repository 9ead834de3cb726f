//! Answers the compiler's questions about this VM.

pub mod hierarchy;
pub mod names;
mod privacy;
mod profiles;
pub mod session;
