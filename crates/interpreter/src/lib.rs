//! The interpreter.
//!
//! A method's bytecode is translated, when it first runs, into fixed-size instructions that name frame slots, so most
//! loads, stores and constants disappear. Each instruction holds its handler, which ends by jumping to the next one's.
//! An instruction that names something in the constant pool links it on first use, and rewrites itself.

mod deoptimise;
mod driver;
mod handlers;
mod machine;
mod profile;
mod translate;

pub use deoptimise::resume_entry;
pub use driver::{first_instruction, interpreter_entry, run};
pub use profile::{Receivers, SiteProfile, profile};
