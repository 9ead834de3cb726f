//! The crate through its public interface, on classes built here or compiled by javac.

mod builder;
mod flow;
mod limits;
mod mutation;
mod null_message;
mod pipeline;
mod rejection;
mod subroutines;
