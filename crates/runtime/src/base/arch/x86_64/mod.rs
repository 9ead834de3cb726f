//! x86-64.

pub mod floating_point;
pub(crate) mod words;
