//! `cargo bench` runs `davit-bench run`, and passes its own arguments on.

use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let arguments = std::env::args_os().skip(1).filter(|argument| argument != "--bench");
    let status = Command::new(env!("CARGO_BIN_EXE_davit-bench")).arg("run").args(arguments).status();
    if status.expect("cargo has built davit-bench").success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
