//! Allocation and collection. This crate knows layouts, not classes or threads.
//!
//! `memory`, `workers` and `trace` serve any collector, and `generational` is the one that there is.

mod generational;
mod interface;
pub mod memory;
mod trace;
mod workers;

pub use generational::{Heap, MAX_HEAP, MAX_NARROW_HEAP, PinnedUsage};
pub use interface::{Collection, Config, Cycle, Progress, Report, Roots, Tables, Usage};
pub use memory::Ranges;
pub use trace::references::ReferenceLayout;
pub use workers::{Helper, unconfined};
