//! All that depends on the processor: assembly, registers, instruction encodings and signal contexts.

#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "x86_64")]
pub use x86_64::*;
