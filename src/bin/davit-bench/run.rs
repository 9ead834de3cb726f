//! `davit-bench run`.

use crate::change::Outcome;
use crate::entrant::{Entrant, Referee, Rules};
use crate::program::{Choice, Program};
use crate::results::{self, Benchmark, Contender, Machine, Metric, Replacement, Results};
use crate::statistics::has_settled;
use crate::{headline, probe, table};
use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

const COLD: &str = "cold";

/// Time benchmarks, by default those of the suite basics, or your own program, in each mode
#[derive(clap::Args)]
pub struct Arguments {
    /// davit's modes to run; cold is tiered with an empty cache for every run
    #[arg(long, value_delimiter = ',', default_value = "int,comp,tiered")]
    mode: Vec<Mode>,
    /// Another VM's command, such as 'java' or 'java -Xint'; may be repeated
    #[arg(long, value_name = "COMMAND")]
    peer: Vec<String>,
    /// The java of JDK 25 or later, which gets an AOT cache from a training run of each benchmark
    #[arg(long, value_name = "COMMAND")]
    trained_peer: Option<String>,
    /// Counted runs of each contender; with more than one, two uncounted runs come first and fill the cache
    /// [default: what the benchmark asks for, or else 10, and up to 500 within 15 to 60 seconds, until the least times agree]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Save the results
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Draw each suite's mean, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// The davit to measure [default: the one beside davit-bench]
    #[arg(long, value_name = "FILE")]
    davit: Option<PathBuf>,
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    choice: Choice,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mode {
    Int,
    Comp,
    Tiered,
    Cold,
}

/// An entrant, and for a peer its version.
type Vm = (Entrant, Option<String>);

/// It fails unless every contender worked.
pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let [json, chart] =
        [&arguments.json, &arguments.chart].map(|path| path.as_deref().map(Replacement::of).transpose());
    let (json, chart) = (json?, chart?);
    let davit = arguments.davit.clone().unwrap_or(std::env::current_exe()?.with_file_name("davit"));
    let davit = Entrant::davit("", &std::path::absolute(davit)?, &[]);
    let (jdk, vms) = (davit.version()?, vms(arguments, &davit.executable)?);
    let (programs, _scratch) = arguments.choice.prepare(&davit.executable, &jdk)?;

    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
    let progress = ProgressBar::new(programs.len() as u64).with_style(style);
    let mut benchmarks = Vec::new();
    for program in programs {
        let contenders = race(&program, &vms, arguments, &progress)?;
        let benchmark = Benchmark { name: program.name, arguments: program.arguments, contenders };
        progress.suspend(|| show(&benchmark));
        progress.inc(1);
        benchmarks.push(benchmark);
    }
    progress.finish_and_clear();
    let contenders = || benchmarks.iter().flat_map(|benchmark| &benchmark.contenders);
    if contenders().any(|contender| contender.runs.len() > 1) {
        println!("± is the 95% confidence interval.");
    }
    let worked = contenders().all(|contender| contender.failure.is_none());
    let means = headline::means(&benchmarks);
    if !means.is_empty() {
        println!("{}", table::for_terminal(&headline::rows(&means)));
    }
    let drawing = (!means.is_empty()).then(|| headline::chart(&means));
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
    if let Some(json) = json {
        json.write(&serde_json::to_string_pretty(&results)?)?;
    }
    if let Some(chart) = chart {
        chart.write(&drawing.context("a chart needs two contenders, and two benchmarks of one suite")?)?;
    }
    Ok(if worked { Outcome::Passed } else { Outcome::Failed })
}

/// The peers come first, so that theirs is the output that davit's must equal.
fn vms(arguments: &Arguments, davit: &Path) -> Result<Vec<Vm>> {
    let mut all = Vec::new();
    let plain = arguments.peer.iter().map(|command| (command, false));
    for (command, is_trained) in plain.chain(arguments.trained_peer.iter().map(|command| (command, true))) {
        let name = if is_trained { format!("{command}, trained") } else { command.clone() };
        let peer = Entrant { is_trained, ..Entrant::parse(&name, command)? };
        let version = peer.version()?;
        all.push((peer, Some(version)));
    }
    for &mode in &arguments.mode {
        let (name, flag) =
            [("int", "--Xint"), ("comp", "--Xcomp"), ("tiered", "-Xmixed"), (COLD, "-Xmixed")][mode as usize];
        all.push((Entrant::davit(name, davit, &[flag, "--stats"]), None));
    }
    for (index, (entrant, _)) in all.iter().enumerate() {
        ensure!(all[..index].iter().all(|earlier| earlier.0.name != entrant.name), "'{}' is given twice", entrant.name);
    }
    Ok(all)
}

/// Runs the VMs in turn, round after round, so that a change in the machine's load falls on all of them.
fn race(program: &Program, vms: &[Vm], arguments: &Arguments, progress: &ProgressBar) -> Result<Vec<Contender>> {
    let runs = arguments.runs.or(program.runs);
    let (counted, caches) = (runs.unwrap_or(10), tempfile::tempdir()?);
    let uncounted = if counted > 1 { 2 } else { 0 };
    let mut contenders: Vec<_> =
        vms.iter().map(|(entrant, version)| Contender::new(&entrant.name, version.clone())).collect();
    let (mut referee, started) = (Referee::new(program, &arguments.rules, true), Instant::now());
    let mut probe_before = probe::time_the_machine();
    for round in 0.. {
        if round >= uncounted + counted && (runs.is_some() || have_settled(&contenders, started.elapsed())) {
            break;
        }
        for (index, ((entrant, version), contender)) in vms.iter().zip(&mut contenders).enumerate() {
            // One uncounted run brings the files into memory, and only a cache needs a second.
            let is_cold = entrant.name == COLD;
            if contender.failure.is_some() || (round + 1 < uncounted && (is_cold || version.is_some())) {
                continue;
            }
            progress.set_message(format!("{} on {}, run {}", program.name, entrant.name, round + 1));
            let cache = caches.path().join(format!("{index}-{}", if is_cold { round } else { 0 }));
            match referee.run(entrant, &cache) {
                Ok(run) if round >= uncounted => contender.runs.push(run),
                Ok(_) => {}
                Err(failure) => (contender.failure, contender.runs) = (Some(format!("{failure:#}")), Vec::new()),
            }
        }
        let probe_after = probe::time_the_machine();
        let newest = contenders.iter_mut().filter_map(|contender| contender.runs.last_mut());
        newest.for_each(|run| run.probe_seconds = Some(probe_before.midpoint(probe_after)));
        probe_before = probe_after;
    }
    Ok(contenders)
}

fn have_settled(contenders: &[Contender], elapsed: Duration) -> bool {
    const MOST_RUNS: usize = 500;
    contenders.iter().all(|contender| {
        !(1..MOST_RUNS).contains(&contender.runs.len()) || has_settled(&contender.samples(Metric::Wall), elapsed)
    })
}

fn show(benchmark: &Benchmark) {
    let baseline = benchmark.baseline().filter(|_| benchmark.contenders.len() > 1);
    let note = baseline.map(|baseline| format!(" (× is the ratio to {})", baseline.name)).unwrap_or_default();
    println!("{}{note}\n{}\n", benchmark.name.escape_debug(), table::for_terminal(&table::summary(benchmark)));
    for (contender, failure) in benchmark.contenders.iter().filter_map(|c| Some((&c.name, c.failure.as_ref()?))) {
        eprintln!("{contender} failed: {failure}\n");
    }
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
