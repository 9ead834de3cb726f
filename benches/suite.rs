//! `cargo bench` runs `davit-bench run` with its own arguments, or without any a quick pass over the basics.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

const QUICK: [&str; 6] = ["--mode", "tiered", "--runs", "3", "--scale", "0.2"];

fn main() -> ExitCode {
    let given: Vec<_> = std::env::args_os().skip(1).filter(|argument| argument != "--bench").collect();
    let arguments = if given.is_empty() { QUICK.map(OsString::from).into() } else { given };
    let status = Command::new(env!("CARGO_BIN_EXE_davit-bench")).arg("run").args(arguments).status();
    if status.expect("cargo has built davit-bench").success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
