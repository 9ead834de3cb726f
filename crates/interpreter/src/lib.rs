//! The interpreter.
//!
//! A method's bytecode is translated, when it first runs, into fixed-size instructions that name frame slots, so most
//! loads, stores and constants disappear. Each instruction holds its handler, which ends by jumping to the next one's.
//! An instruction that names something in the constant pool links it on first use, and rewrites itself.

mod continuation;
mod deoptimise;
mod driver;
mod handlers;
mod machine;
mod profile;
mod translate;

pub use continuation::enter_continuation;
pub use deoptimise::resume_entry;
pub use driver::{first_instruction, interpreter_entry, revised_instruction, run};
pub use handlers::entry::prepare_ahead;
pub use handlers::link::link_ahead;
pub use profile::{Receivers, SiteProfile, profile};
