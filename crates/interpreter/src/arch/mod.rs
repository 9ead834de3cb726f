//! The assembly that names the interpreter's own instructions. The rest is in the runtime stubs.

#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "x86_64")]
pub use x86_64::*;
