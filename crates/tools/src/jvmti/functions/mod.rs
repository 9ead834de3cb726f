//! JVM TI's functions, by the chapters of its specification. `table` has their numbers, phases and capabilities.

pub mod classes;
pub mod events;
pub mod frames;
pub mod heap;
pub mod members;
pub mod modules;
pub mod monitors;
pub mod raw_monitors;
pub mod system;
pub mod threads;
