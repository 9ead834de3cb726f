//! What the VM itself prints. Unlike `println!`, none of it panics when the stream is full or closed.

use std::fmt::Display;
use std::io::{Write, stderr, stdout};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Sends what `out` prints to standard error.
pub static IS_OUT_DIVERTED: AtomicBool = AtomicBool::new(false);
pub static SHOWS_WARNINGS: AtomicBool = AtomicBool::new(true);
/// Takes the text in place of the streams, with whether it is for standard error.
pub static SINK: parking_lot::RwLock<Option<Sink>> = parking_lot::RwLock::new(None);

type Sink = fn(bool, &str);

/// Prints a line on standard output.
pub fn out(line: impl Display) {
    write(IS_OUT_DIVERTED.load(Relaxed), line);
}

/// Prints a line on standard error.
pub fn error(line: impl Display) {
    write(true, line);
}

pub fn warn(problem: impl Display) {
    if SHOWS_WARNINGS.load(Relaxed) {
        error(format_args!("davit: warning: {problem}"));
    }
}

/// In one piece, so that other output does not get in between.
fn write(is_error: bool, line: impl Display) {
    let (text, sink) = (format!("{line}\n"), *SINK.read());
    match sink {
        Some(sink) => sink(is_error, &text),
        None if is_error => _ = stderr().write_all(text.as_bytes()),
        None => _ = stdout().write_all(text.as_bytes()),
    }
}
