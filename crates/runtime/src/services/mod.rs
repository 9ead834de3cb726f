//! What running Java code asks for: loading, linking, resolving, allocating, throwing, locking, and threads.
//!
//! The parts name each other in a circle, which Java's rules make: loading a class allocates and may throw, throwing
//! allocates and loads, and any of them may run Java code that locks.

pub mod classes;
pub mod objects;
pub mod release;
pub mod resolve;
pub mod sync;
pub mod threads;
