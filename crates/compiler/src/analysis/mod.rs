//! Facts about a graph, which passes and the back end share. Nothing here changes what the code does.

pub mod bounds;
pub mod counter;
pub mod linear;
pub mod liveness;
pub mod loops;
