//! The Java Native Interface.
//!
//! Its functions are called only from C, whose arguments are trusted as far as the specification requires. The types
//! in `boundary` carry that trust, so that most functions need no `unsafe`.

mod arrays;
mod boundary;
mod calls;
mod classes;
mod exceptions;
mod fields;
pub mod invocation;
mod outbound;
mod references;
mod strings;
mod table;

pub use boundary::{Env, JObject, Text};
pub use outbound::link;
pub use strings::platform_string;

const OK: i32 = 0;
const FAILED: i32 = -1;

/// The newest version that the JDK in use knows.
fn version() -> i32 {
    match davit_runtime::vm().config.release {
        24.. => 24 << 16,
        21.. => 21 << 16,
        _ => 10 << 16,
    }
}

pub fn is_supported_version(asked: i32) -> bool {
    matches!((asked >> 16, asked as u16), (1, 1 | 2 | 4 | 6 | 8) | (9 | 10 | 19 | 20 | 21 | 24, 0))
        && asked <= version()
}
