//! The `davit-bench` command: times programs in davit's modes and on other VMs, and tracks regressions.

mod change;
mod compare;
mod entrant;
mod headline;
mod probe;
mod process;
mod program;
mod report;
mod results;
mod run;
mod statistics;
mod suite;
mod table;
mod versus;

use change::Outcome;
use clap::Parser;
use std::process::ExitCode;

/// By this, a command tells `git bisect run` that a commit cannot be tested.
const SKIP: u8 = 125;

/// Times Java programs in davit's modes and on other VMs, and tracks regressions.
#[derive(Parser)]
#[command(name = "davit-bench", version)]
enum Command {
    Run(run::Arguments),
    Versus(versus::Arguments),
    Compare(compare::Arguments),
    Report(report::Arguments),
    List(suite::Arguments),
}

fn main() -> ExitCode {
    let command = Command::parse();
    let outcome = match &command {
        Command::Run(arguments) => run::run(arguments),
        Command::Versus(arguments) => versus::run(arguments),
        Command::Compare(arguments) => compare::run(arguments),
        Command::Report(arguments) => report::run(arguments).map(|()| Outcome::Passed),
        Command::List(arguments) => suite::list(arguments).map(|()| Outcome::Passed),
    };
    let outcome = outcome.unwrap_or_else(|error| {
        eprintln!("davit-bench: {error:#}");
        Outcome::CannotTell
    });
    match (outcome, command) {
        (Outcome::CannotTell, Command::Versus(arguments)) if arguments.bisect => SKIP.into(),
        _ => (outcome as u8).into(),
    }
}
