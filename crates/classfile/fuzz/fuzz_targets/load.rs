//! Parses, verifies and analyses arbitrary bytes. docs/class-files.md says how to run it.

#![no_main]

#[path = "../../tests/classfile/pipeline.rs"]
mod pipeline;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(pipeline::load(bytes)));
