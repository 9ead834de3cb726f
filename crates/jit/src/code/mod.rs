//! The machine code that this process has: its memory, which method has which, and when it is freed.

pub mod arena;
pub mod installed;
pub mod retired;
pub mod unbound;
pub mod versions;
