//! A VM or another command, and its runs of a program.

use crate::process::{self, Finished};
use crate::program::{Program, positive};
use crate::results::Run;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// Where what `--stats` prints begins.
const FIRST_COUNTER: &str = "interpreted invocations";

#[derive(clap::Args)]
pub struct Rules {
    /// Fail a run that takes longer
    #[arg(long, value_name = "SECONDS", default_value_t = 600.0, value_parser = positive)]
    timeout: f64,
    /// Accept a program that does not print the same in every run
    #[arg(long)]
    pub output_varies: bool,
}

pub struct Entrant {
    pub name: String,
    pub executable: PathBuf,
    pub options: Vec<String>,
    /// It is a HotSpot that gets an AOT cache from a training run of each program.
    pub is_trained: bool,
}

impl Entrant {
    /// Splits the command into words as a shell would, but runs no shell.
    pub fn parse(name: &str, command: &str) -> Result<Entrant> {
        let words = shlex::split(command).unwrap_or_default();
        let (first, options) = words.split_first().with_context(|| format!("'{command}' is not a command"))?;
        // Workloads run in folders of their own.
        let executable = if first.contains('/') { std::path::absolute(first)? } else { first.into() };
        Ok(Entrant { name: name.into(), executable, options: options.to_vec(), is_trained: false })
    }

    pub fn davit(name: &str, executable: &Path, options: &[&str]) -> Entrant {
        let options = options.iter().map(|&option| option.into()).collect();
        Entrant { name: name.into(), executable: executable.into(), options, is_trained: false }
    }

    /// For a VM: the line of `-version` that has the version.
    pub fn version(&self) -> Result<String> {
        let output = Command::new(&self.executable)
            .args(&self.options)
            .arg("-version")
            .env("DAVIT_CACHE_DIR", "/dev/null")
            .output();
        let output = output.with_context(|| format!("cannot start {}", self.executable.display()))?;
        let text = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{} does not work:\n{text}", self.executable.display());
        Ok(text.lines().find(|line| line.contains("version")).unwrap_or_default().into())
    }
}

/// Runs one program, and holds each run's output against the first's.
pub struct Referee<'a> {
    program: &'a Program,
    timeout: f64,
    compares_output: bool,
    /// Who printed it, and what.
    expected: Option<(String, Vec<u8>)>,
}

impl<'a> Referee<'a> {
    pub fn new(program: &'a Program, rules: &Rules, compares_output: bool) -> Self {
        Referee {
            program,
            timeout: rules.timeout,
            compares_output: compares_output && !rules.output_varies,
            expected: None,
        }
    }

    /// The user's own cache is left alone, and what is in it counts for nothing.
    pub fn run(&mut self, entrant: &Entrant, cache: &Path) -> Result<Run> {
        let finished = if entrant.is_trained {
            let arguments = self.program.arguments_with_jars(&entrant.executable)?;
            let after =
                |options: &[&str]| options.iter().map(|&option| option.into()).chain(arguments.clone()).collect();
            if !cache.exists() {
                let output = format!("-XX:AOTCacheOutput={}", cache.display());
                self.finish(entrant, after(&[&output]), cache).context("its training failed")?;
            }
            self.finish(entrant, after(&["-XX:AOTMode=on", &format!("-XX:AOTCache={}", cache.display())]), cache)?
        } else {
            self.finish(entrant, self.program.arguments.clone(), cache)?
        };
        let (first, output) = self.expected.get_or_insert_with(|| (entrant.name.clone(), finished.stdout.clone()));
        ensure!(
            !self.compares_output || *output == finished.stdout,
            "printed another result\nIts output differs from the first run of {first}. If it may, pass --output-varies."
        );
        Ok(record(&finished, self.program.is_workload))
    }

    fn finish(&self, entrant: &Entrant, arguments: Vec<String>, cache: &Path) -> Result<Finished> {
        let mut command = Command::new(&entrant.executable);
        command.args(&entrant.options).args(arguments);
        command.current_dir(&self.program.folder).env("DAVIT_CACHE_DIR", cache);
        let finished = process::measure(command, Duration::try_from_secs_f64(self.timeout).unwrap_or(Duration::MAX))?;
        let status = finished.status.with_context(|| format!("timed out after {} s", self.timeout))?;
        ensure!(status.success(), "{status}\n{}", first_lines(&finished.stderr));
        Ok(finished)
    }
}

fn record(finished: &Finished, is_workload: bool) -> Run {
    const ITERATION: &str = "iteration nanoseconds";
    let stderr = String::from_utf8_lossy(&finished.stderr);
    let numbers = |text: &str| -> Vec<(String, u64)> {
        text.lines()
            .filter_map(|line| line.rsplit_once(": ").and_then(|(name, n)| Some((name.into(), n.parse().ok()?))))
            .collect()
    };
    let (own, stats) = stderr.split_at(stderr.rfind(FIRST_COUNTER).unwrap_or(stderr.len()));
    let iterations = numbers(own).into_iter().filter(|(name, _)| is_workload && name == ITERATION);
    Run {
        wall_seconds: finished.wall.as_secs_f64(),
        cpu_seconds: finished.cpu.as_secs_f64(),
        peak_bytes: finished.peak_bytes,
        iteration_seconds: iterations.map(|(_, nanoseconds)| nanoseconds as f64 / 1e9).collect(),
        counters: numbers(stats).into_iter().collect(),
        probe_seconds: None,
    }
}

fn first_lines(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    text.lines().take_while(|line| !line.starts_with(FIRST_COUNTER)).take(8).collect::<Vec<_>>().join("\n")
}
