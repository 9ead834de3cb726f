//! What each instruction does. Most modules also choose among their handlers for the translator.

pub mod arithmetic;
pub mod arrays;
pub mod branches;
pub mod calls;
pub mod entry;
pub mod exceptions;
pub mod fields;
pub mod link;
pub mod monitors;
pub mod moves;
pub mod objects;
