//! `davit-bench run`.

use crate::process::{self, Finished};
use crate::results::{self, Benchmark, Contender, Machine, Metric, Replacement, Results, Run};
use crate::statistics::has_settled;
use crate::{suite, table};
use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

/// Time the suite's benchmarks, or your own program, in each mode
#[derive(clap::Args)]
pub struct Arguments {
    /// davit's modes to run; cold is tiered with an empty cache for every run
    #[arg(long, value_delimiter = ',', default_value = "int,comp,tiered")]
    mode: Vec<Mode>,
    /// Another VM's command, such as 'java' or 'java -Xint'; may be repeated
    #[arg(long, value_name = "COMMAND")]
    peer: Vec<String>,
    /// Counted runs of each contender; with more than one, two uncounted runs come first and fill the cache
    /// [default: 10, and up to 500 within 15 to 60 seconds, until the least times agree]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Save the results
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Fail a run that takes longer
    #[arg(long, value_name = "SECONDS", default_value_t = 600.0, value_parser = positive)]
    timeout: f64,
    /// Accept a program that does not print the same in every run
    #[arg(long)]
    output_varies: bool,
    /// Multiply the work in each iteration of the suite's benchmarks
    #[arg(long, default_value_t = 1.0, value_parser = positive)]
    scale: f64,
    /// What to call your program in the results [default: its command line]
    #[arg(long, requires = "program")]
    name: Option<String>,
    /// The davit to measure [default: the one beside davit-bench]
    #[arg(long, value_name = "FILE")]
    davit: Option<PathBuf>,
    /// Benchmarks of the suite [default: all]
    #[arg(value_name = "NAME", conflicts_with = "program")]
    names: Vec<String>,
    /// Your program, as it follows `java`
    #[arg(last = true)]
    program: Vec<String>,
}

impl Arguments {
    fn least_runs(&self) -> u32 {
        self.runs.unwrap_or(10)
    }

    fn uncounted_runs(&self) -> u32 {
        2 * u32::from(self.least_runs() > 1)
    }

    /// Whether to go on past the least number.
    fn wants_more(&self, contenders: &[Contender], elapsed: Duration) -> bool {
        const MOST_RUNS: usize = 500;
        let is_unsettled = |contender: &Contender| {
            (1..MOST_RUNS).contains(&contender.runs.len()) && !has_settled(&contender.samples(Metric::Wall), elapsed)
        };
        self.runs.is_none() && contenders.iter().any(is_unsettled)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mode {
    Int,
    Comp,
    Tiered,
    Cold,
}

/// A VM and its options.
struct Entrant {
    name: String,
    program: PathBuf,
    options: Vec<String>,
    peer: Option<String>,
}

/// Says whether every contender worked.
pub fn run(arguments: &Arguments) -> Result<bool> {
    let output = arguments.json.as_deref().map(Replacement::of).transpose()?;
    let davit =
        std::path::absolute(arguments.davit.clone().unwrap_or(std::env::current_exe()?.with_file_name("davit")))?;
    let jdk = version_of(&davit, &[])?;
    let entrants = entrants(arguments, &davit)?;
    let scratch = tempfile::tempdir()?;
    let (programs, folder) = if arguments.program.is_empty() {
        (suite::prepare(&arguments.names, arguments.scale, &davit, &jdk, scratch.path())?, scratch.path())
    } else {
        let name = arguments.name.clone().unwrap_or_else(|| arguments.program.join(" "));
        (vec![(name, arguments.program.clone())], Path::new("."))
    };

    let rounds = arguments.least_runs() + arguments.uncounted_runs();
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
    let progress = ProgressBar::new(u64::from(rounds) * (programs.len() * entrants.len()) as u64).with_style(style);
    let mut benchmarks = Vec::new();
    for (name, words) in programs {
        let mut benchmark = Benchmark { name, arguments: words, contenders: Vec::new() };
        benchmark.contenders = race(&benchmark, &entrants, folder, rounds, arguments, &progress)?;
        progress.suspend(|| show(&benchmark));
        benchmarks.push(benchmark);
    }
    progress.finish_and_clear();
    if arguments.least_runs() > 1 {
        println!("± is the 95% confidence interval.");
    }

    let worked =
        benchmarks.iter().flat_map(|benchmark| &benchmark.contenders).all(|contender| contender.failure.is_none());
    let results = Results {
        format: results::FORMAT.into(),
        version: results::VERSION,
        time: SystemTime::UNIX_EPOCH.elapsed()?.as_secs(),
        commit: commit(),
        davit: env!("CARGO_PKG_VERSION").into(),
        jdk,
        machine: machine(),
        options: std::env::args().skip(1).collect(),
        benchmarks,
    };
    output.map_or(Ok(()), |output| output.write(&serde_json::to_string_pretty(&results)?)).map(|()| worked)
}

/// The peers come first, so that theirs is the output that davit's must equal.
fn entrants(arguments: &Arguments, davit: &Path) -> Result<Vec<Entrant>> {
    let mut all = Vec::new();
    for peer in &arguments.peer {
        let words = shlex::split(peer).unwrap_or_default();
        let (program, options) = words.split_first().with_context(|| format!("--peer '{peer}' is not a command"))?;
        // The suite runs in a folder of its own.
        let program = if program.contains('/') { std::path::absolute(program)? } else { program.into() };
        let version = version_of(&program, options)?;
        all.push(Entrant { name: peer.clone(), program, options: options.to_vec(), peer: Some(version) });
    }
    for &mode in &arguments.mode {
        let (name, flag) =
            [("int", "--Xint"), ("comp", "--Xcomp"), ("tiered", "-Xmixed"), ("cold", "-Xmixed")][mode as usize];
        all.push(Entrant {
            name: name.into(),
            program: davit.into(),
            options: vec![flag.into(), "--stats".into()],
            peer: None,
        });
    }
    for (index, entrant) in all.iter().enumerate() {
        ensure!(all[..index].iter().all(|earlier| earlier.name != entrant.name), "'{}' is given twice", entrant.name);
    }
    Ok(all)
}

/// Runs the entrants in turn, round after round, so that a change in the machine's load falls on all of them.
fn race(
    benchmark: &Benchmark,
    entrants: &[Entrant],
    folder: &Path,
    rounds: u32,
    arguments: &Arguments,
    progress: &ProgressBar,
) -> Result<Vec<Contender>> {
    let start = |entrant: &Entrant| Contender {
        name: entrant.name.clone(),
        peer: entrant.peer.clone(),
        failure: None,
        runs: Vec::new(),
    };
    let mut contenders: Vec<_> = entrants.iter().map(start).collect();
    let mut expected: Option<(&str, Vec<u8>)> = None;
    let limit = Duration::try_from_secs_f64(arguments.timeout).unwrap_or(Duration::MAX);
    // The user's own cache is left alone, and what is in it counts for nothing.
    let caches = tempfile::tempdir()?;
    let started = Instant::now();
    for round in 0.. {
        if round >= rounds {
            if !arguments.wants_more(&contenders, started.elapsed()) {
                break;
            }
            progress.inc_length(entrants.len() as u64);
        }
        for (index, (entrant, contender)) in entrants.iter().zip(&mut contenders).enumerate() {
            let cache = caches.path().join(format!("{index}-{}", if entrant.name == "cold" { round } else { 0 }));
            progress.set_message(format!("{} on {}", benchmark.name, entrant.name));
            let mut command = Command::new(&entrant.program);
            command.args(&entrant.options).args(&benchmark.arguments).current_dir(folder).env("DAVIT_CACHE_DIR", cache);
            let attempt = || {
                let finished = process::measure(command, limit)?;
                let status = finished.status.with_context(|| format!("timed out after {} s", arguments.timeout))?;
                ensure!(status.success(), "{status}\n{}", first_lines(&finished.stderr));
                let (first, output) = expected.get_or_insert_with(|| (&entrant.name, finished.stdout.clone()));
                ensure!(
                    arguments.output_varies || *output == finished.stdout,
                    "printed another result\nIts output differs from the first run of {first}. If it may, pass --output-varies."
                );
                Ok(record(&finished, entrant.peer.is_none(), arguments.program.is_empty()))
            };
            match contender.failure.is_none().then(attempt) {
                Some(Ok(run)) if round >= arguments.uncounted_runs() => contender.runs.push(run),
                Some(Err(failure)) => (contender.failure, contender.runs) = (Some(format!("{failure:#}")), Vec::new()),
                _ => {}
            }
            progress.inc(1);
        }
    }
    Ok(contenders)
}

fn record(finished: &Finished, is_davit: bool, is_suite: bool) -> Run {
    const ITERATION: &str = "iteration nanoseconds";
    const FIRST_COUNTER: &str = "interpreted invocations";
    let stderr = String::from_utf8_lossy(&finished.stderr);
    let numbers = |text: &str| -> Vec<(String, u64)> {
        text.lines()
            .filter_map(|line| line.rsplit_once(": ").and_then(|(name, n)| Some((name.into(), n.parse().ok()?))))
            .collect()
    };
    let (own, stats) = stderr.split_at(stderr.rfind(FIRST_COUNTER).filter(|_| is_davit).unwrap_or(stderr.len()));
    let iterations = numbers(own).into_iter().filter(|(name, _)| is_suite && name == ITERATION);
    Run {
        wall_seconds: finished.wall.as_secs_f64(),
        cpu_seconds: finished.cpu.as_secs_f64(),
        peak_bytes: finished.peak_bytes,
        iteration_seconds: iterations.map(|(_, nanoseconds)| nanoseconds as f64 / 1e9).collect(),
        counters: numbers(stats).into_iter().collect(),
    }
}

fn first_lines(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    text.lines().take_while(|line| !line.starts_with("interpreted invocations")).take(8).collect::<Vec<_>>().join("\n")
}

fn show(benchmark: &Benchmark) {
    let baseline = benchmark.baseline().filter(|_| benchmark.contenders.len() > 1);
    let note = baseline.map(|baseline| format!(" (× is the ratio to {})", baseline.name)).unwrap_or_default();
    println!("{}{note}\n{}\n", benchmark.name.escape_debug(), table::for_terminal(&table::summary(benchmark)));
    for (contender, failure) in benchmark.contenders.iter().filter_map(|c| Some((&c.name, c.failure.as_ref()?))) {
        eprintln!("{contender} failed: {failure}\n");
    }
}

fn version_of(program: &Path, options: &[String]) -> Result<String> {
    let output = Command::new(program).args(options).arg("-version").output();
    let output = output.with_context(|| format!("cannot start {}", program.display()))?;
    let text = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} does not work:\n{text}", program.display());
    Ok(text.lines().find(|line| line.contains("version")).unwrap_or_default().into())
}

fn commit() -> Option<String> {
    let output =
        Command::new("git").args(["describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}

fn machine() -> Machine {
    let entry = |file: &str, key: &str| {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        text.lines()
            .find_map(|line| line.strip_prefix(key))
            .unwrap_or_default()
            .trim_matches([' ', '\t', ':'])
            .to_string()
    };
    let kilobytes: u64 = entry("/proc/meminfo", "MemTotal").trim_end_matches(" kB").parse().unwrap_or(0);
    Machine {
        processor: entry("/proc/cpuinfo", "model name"),
        cores: std::thread::available_parallelism().map_or(1, usize::from),
        memory_gigabytes: kilobytes.div_ceil(1 << 20),
        kernel: entry("/proc/sys/kernel/osrelease", ""),
    }
}

fn positive(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number > 0.0)
        .ok_or("it must be a positive number".into())
}
