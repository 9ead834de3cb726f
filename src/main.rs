//! The `davit` command, which is `libjvm.so` as well: see `build.rs`.
//!
//! This crate is compiled as a program, whose thread-locals a library cannot have. So it holds nothing but the entry.

#![no_main]

#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    davit_host::command::run()
}
