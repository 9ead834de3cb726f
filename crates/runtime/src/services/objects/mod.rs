//! Making, copying and throwing objects, and the JDK's classes that Rust code knows by name.

mod allocate;
pub mod backtrace;
pub mod boxing;
pub mod collection;
pub mod copy;
pub mod exceptions;
pub mod known;
pub mod lookup;
mod reporting;
pub mod strings;
