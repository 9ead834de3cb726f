//! The `davit-bench` command: times programs in davit's modes and on other VMs, and tracks regressions.

mod compare;
mod process;
mod report;
mod results;
mod run;
mod statistics;
mod suite;
mod table;

use clap::Parser;
use std::process::ExitCode;

/// Times Java programs in davit's modes and on other VMs, and tracks regressions.
#[derive(Parser)]
#[command(name = "davit-bench", version)]
enum Command {
    Run(run::Arguments),
    Compare(compare::Arguments),
    Report(report::Arguments),
}

fn main() -> ExitCode {
    let passed = match Command::parse() {
        Command::Run(arguments) => run::run(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
        Command::Report(arguments) => report::run(&arguments).map(|()| true),
    };
    match passed {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("davit-bench: {error:#}");
            ExitCode::from(2)
        }
    }
}
