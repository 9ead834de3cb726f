//! The interpreter.
//!
//! A method's bytecode is translated, when it first runs, into fixed-size instructions that name frame slots, so most
//! loads, stores and constants disappear. Each instruction holds its handler, which ends by jumping to the next one's.
//! An instruction that names something in the constant pool links it on first use, and rewrites itself.

mod arch;
mod boundary;
mod deoptimise;
mod driver;
mod first_call;
mod handlers;
mod machine;
mod operands;
mod profile;
mod translate;
mod translation;

pub use arch::{interpreter_entry, native_entry, resume_entry};
pub use driver::{enter_continuation, run};
pub use first_call::first_instruction;
pub use handlers::entry::revised_instruction;
pub use profile::{Receivers, SiteProfile, profile};
pub use translate::{TRANSLATOR, observe, rebind};
