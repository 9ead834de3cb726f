//! Java objects as Rust code sees them.

mod allocate;
pub mod backtrace;
pub mod boxing;
pub mod copy;
pub mod exceptions;
pub(crate) mod global;
mod handle;
pub mod known;
mod lookup;
pub(crate) mod snapshot;
pub mod strings;
mod value;

pub use global::{Global, Weak};
pub use handle::{FieldValue, Handle, Primitive};
pub use lookup::{KnownClass, KnownField, KnownMethod};
pub use value::Value;
