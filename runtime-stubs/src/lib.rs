//! The slow paths. The interpreter calls them directly and compiled code through glue, so each of Java's rules has
//! one implementation.

pub mod allocation;
pub mod arch;
pub mod compiled;
mod leaves;
pub mod linking;
pub mod raise;
pub mod routines;
mod table;
mod text;

pub use table::table;
