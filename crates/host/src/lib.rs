//! The two hosts of the VM: the command line, and any process that loads davit as `libjvm.so`.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod allocator;
mod cache;
pub mod command;
mod invocation;
mod launch;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

/// The linker names the dynamic loader in programs only, and davit is linked as a library.
#[used]
#[unsafe(link_section = ".interp")]
static INTERPRETER: [u8; 28] = *b"/lib64/ld-linux-x86-64.so.2\0";
