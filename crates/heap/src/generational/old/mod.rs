//! The old space: blocks, the holes between their live objects, and when it is next collected.

pub mod blocks;
pub mod evacuation;
pub mod holes;
pub mod pacing;
pub mod space;
