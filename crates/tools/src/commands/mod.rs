//! The diagnostic commands, which `jcmd`, the other tools that attach and the `DiagnosticCommand` bean all run.

mod arguments;
mod bean;
mod heap;
mod services;
mod state;
mod table;

pub(crate) use bean::NATIVES;
pub use services::{configure_recorder, start_management, start_recording};
pub use table::run;

use arguments::Arguments;
use davit_natives::settings::settings;
use davit_runtime::base::console;
use davit_runtime::{Result, Thread};

/// As `run`, for arguments that have been told apart already.
pub fn run_with(thread: &Thread, name: &str, words: Vec<String>) -> Result<String> {
    let command = table::find(thread, name)?;
    (command.run)(thread, &Arguments::of_words(thread, command.parameters, words)?)
}

/// What SIGQUIT asks for.
pub fn answer_quit(thread: &Thread) {
    let is_on = |flag| settings().flags.read().is_on(flag);
    let mut text = crate::management::thread_dump(thread, is_on("PrintConcurrentLocks"));
    if is_on("PrintClassHistogram") {
        text += &heap::histogram(thread, true);
    }
    thread.blocking(|| console::out(text));
    crate::jvmti::request_data_dump();
}
