//! The young spaces, and how large they are.

pub mod sizing;
pub mod space;
