//! Java class files: parser, format checks, verifier and bytecode analyses. This crate knows no VM.
//!
//! Parsing borrows from the file and only locates what a short run may never need, such as a method's code.
//! Strings are raw modified UTF-8. Accessors are total: a wrong index gives an empty answer, never a panic.

#![forbid(unsafe_code)]

pub mod access;
mod annotations;
pub mod assemble;
mod attributes;
mod budget;
pub mod bytecode;
mod class;
mod code;
pub mod descriptor;
pub mod equivalence;
pub mod extend;
pub mod flow;
mod member;
pub mod mutf8;
pub mod null_message;
mod parse;
mod pool;
mod reader;
mod subroutines;
mod types;
pub mod verify;

pub use class::{BootstrapMethod, ClassFile, InnerClass, RecordComponent};
pub use code::{Code, Handler, Variable};
pub use member::{Field, Method};
pub use parse::{ParseError, ParseErrorKind, ParseOptions};
pub use pool::{Constant, DynamicRef, MemberRef, Pool, tag, width_after_tag};
pub use types::{Kind, Type};
