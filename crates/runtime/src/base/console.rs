//! What the VM itself prints. Unlike `println!`, none of it panics when the stream is full or closed.

use std::fmt::Display;
use std::io::{Write, stderr, stdout};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Sends what `out` prints to standard error.
pub static IS_OUT_DIVERTED: AtomicBool = AtomicBool::new(false);
pub static SHOWS_WARNINGS: AtomicBool = AtomicBool::new(true);

/// Prints a line on standard output.
pub fn out(line: impl Display) {
    if IS_OUT_DIVERTED.load(Relaxed) { error(line) } else { write(stdout(), line) }
}

/// Prints a line on standard error.
pub fn error(line: impl Display) {
    write(stderr(), line);
}

pub fn warn(problem: impl Display) {
    if SHOWS_WARNINGS.load(Relaxed) {
        error(format_args!("davit: warning: {problem}"));
    }
}

/// In one piece, so that other output does not get in between.
fn write(mut stream: impl Write, line: impl Display) {
    _ = stream.write_all(format!("{line}\n").as_bytes());
}
