//! The slow paths. The interpreter calls them directly and compiled code through glue, so each of Java's rules has
//! one implementation.

pub mod allocation;
pub mod compiled;
pub mod continuation;
pub mod linking;
pub mod raise;
pub mod unwind;
