//! The symbols that the JDK's libraries import from `libjvm.so`.

mod formatting;
mod services;
mod unreached;

pub use formatting::print_through;
pub use unreached::refuse;
