//! x86-64.

pub mod floating_point;
