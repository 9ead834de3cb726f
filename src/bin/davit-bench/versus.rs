//! `davit-bench versus`: two commands, run in pairs, so that whatever the machine does falls on both.

use crate::change::{Change, Judging, Outcome, Verdict};
use crate::entrant::{Entrant, Referee, Rules};
use crate::program::{Choice, Program, positive};
use crate::results::{Contender, Metric};
use crate::statistics::Estimate;
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::IsTerminal;
use std::time::{Duration, Instant};
use strum::VariantArray;

/// The chance, at one look, that a bound is wrong. It is small because the runs are looked at after every pair.
const RISK: f64 = 0.002;
/// The same for the last look, when time is up.
const LAST_RISK: f64 = 0.01;
/// What a cache happens to hold makes every run on it a little faster or slower, so no verdict rests on one.
const PAIRS_ON_A_CACHE: usize = 6;
const FILLING_RUNS: usize = 2;
const FEWEST_PAIRS: usize = 2 * PAIRS_ON_A_CACHE;
/// When time is up, a program so slow that it has had no more than these still gets its verdict.
const FEWEST_LATE_PAIRS: usize = 4;
const REPORT_INTERVAL: Duration = Duration::from_secs(10);

/// Run two commands in pairs; exit with 1 if NEW is slower or larger, with 0 if not, and with 2 if that cannot be told
#[derive(clap::Args)]
pub struct Arguments {
    /// A whole command; or a VM, if benchmarks or a program follow
    #[arg(long, value_name = "COMMAND")]
    old: String,
    /// The same, after the change
    #[arg(long, value_name = "COMMAND")]
    new: String,
    /// How long to keep trying, for each benchmark
    #[arg(long, value_name = "SECONDS", default_value_t = 50.0, value_parser = positive)]
    time: f64,
    /// Exit with 125 in place of 2, which has `git bisect run` skip the commit
    #[arg(long)]
    pub bisect: bool,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    choice: Choice,
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let entrants = [entrant("old", &arguments.old)?, entrant("new", &arguments.new)?];
    let (programs, _scratch) = match arguments.choice.is_empty() {
        true => (vec![Program::own("command".into(), Vec::new())], tempfile::tempdir()?),
        false => arguments.choice.prepare(&entrants[0].executable, &entrants[0].version()?)?,
    };
    let duels = programs.iter().map(|program| duel(program, &entrants, arguments)).collect::<Result<Vec<_>>>()?;
    let changes = programs
        .iter()
        .zip(&duels)
        .flat_map(|(program, (sides, is_late))| judge(&program.name, sides, arguments.judging.threshold, *is_late));
    Ok(arguments.judging.conclude(&changes.collect::<Vec<_>>(), &[]))
}

/// davit is asked for its counters.
fn entrant(name: &str, command: &str) -> Result<Entrant> {
    let mut entrant = Entrant::parse(name, command)?;
    let is_davit = entrant.executable.file_name().is_some_and(|file| file == "davit");
    if is_davit && !entrant.options.first().is_some_and(|first| first.starts_with("--tool")) {
        entrant.options.insert(0, "--stats".into());
    }
    Ok(entrant)
}

/// Runs pairs until every measure has its verdict. Gives the runs, and whether time ran out first.
fn duel(program: &Program, entrants: &[Entrant; 2], arguments: &Arguments) -> Result<([Contender; 2], bool)> {
    // Two whole commands may well print different things.
    let mut referee = Referee::new(program, &arguments.rules, !arguments.choice.is_empty());
    let mut sides = entrants.each_ref().map(|_| Contender::new("paired", None));
    let mut progress = Progress::new(&program.name, arguments.time)?;
    loop {
        let caches = [tempfile::tempdir()?, tempfile::tempdir()?];
        for round in 0..FILLING_RUNS + PAIRS_ON_A_CACHE {
            for side in if fastrand::bool() { [0, 1] } else { [1, 0] } {
                let run = referee.run(&entrants[side], caches[side].path());
                let run =
                    run.with_context(|| format!("the {} side of {} failed", entrants[side].name, program.name))?;
                if round >= FILLING_RUNS {
                    sides[side].runs.push(run);
                }
            }
            let (pairs, changes) =
                (sides[0].runs.len(), judge(&program.name, &sides, arguments.judging.threshold, false));
            let is_told = pairs >= FEWEST_PAIRS && changes.iter().all(|change| !change.verdict.is_open());
            let is_late = pairs >= FEWEST_LATE_PAIRS && progress.started.elapsed().as_secs_f64() > arguments.time;
            if is_told || is_late {
                return Ok((sides, !is_told));
            }
            progress.show(pairs, changes.first().map(|change| change.ratio));
        }
    }
}

fn judge<'r>(benchmark: &'r str, sides: &'r [Contender; 2], threshold: f64, is_late: bool) -> Vec<Change<'r>> {
    let ratio = |metric| Estimate::of_pairs(&sides[1].samples(metric), &sides[0].samples(metric));
    let verdict = |ratio: Estimate| {
        let early = Verdict::of(ratio.bounds(RISK)?, threshold);
        // With no more runs to come, a change that is certain counts if it is most likely past the threshold.
        let (low, high) = ratio.bounds(LAST_RISK)?;
        let late = Verdict::of(if low > 1.0 { (ratio.value(), high) } else { (low, high) }, threshold);
        early.or(late.filter(|_| is_late))
    };
    let is_least_worse = |metric| {
        let [old, new] = sides.each_ref().map(|side| side.samples(metric).into_iter().fold(f64::MAX, f64::min));
        Verdict::of((new / old, new / old), threshold) == Some(Verdict::Worse)
    };
    // Other work makes a run wait for a core, which scatters its wall time and hardly changes its CPU time. That speaks
    // for the wall time if the least disturbed runs agree with it, or in the end if nothing contradicts it.
    let by_cpu_time = |wall: Estimate| {
        let (cpu, (low, high)) = (ratio(Metric::Cpu)?, wall.bounds(RISK)?);
        let agrees = |told: &Verdict| is_late || is_least_worse(Metric::Wall) == (*told == Verdict::Worse);
        verdict(cpu).filter(|told| (low..=high).contains(&cpu.value()) && agrees(told))
    };
    // A VM that is kept waiting takes its collections for costly, and grows its heap. That only ever adds memory.
    let by_least_memory = |memory: Estimate| {
        let (low, _) = memory.interval()?;
        (low <= 1.0 && !is_least_worse(Metric::Memory)).then_some(Verdict::Same)
    };
    let change = |&metric: &Metric| {
        let ratio = ratio(metric)?;
        let verdict = match metric {
            Metric::Cpu | Metric::Stall => Some(Verdict::NotJudged),
            Metric::Wall => verdict(ratio).or_else(|| by_cpu_time(ratio)),
            Metric::Steady => verdict(ratio),
            Metric::Memory => verdict(ratio).or_else(|| by_least_memory(ratio)),
        };
        let values = [Estimate::of(&sides[0].samples(metric))?, Estimate::of(&sides[1].samples(metric))?];
        let verdict = verdict.unwrap_or(Verdict::TooNoisy);
        Some(Change { benchmark, contenders: sides.each_ref(), metric, peer: None, values, ratio, verdict })
    };
    Metric::VARIANTS.iter().filter_map(change).collect()
}

/// A bar on a terminal, and otherwise a line now and then.
struct Progress<'a> {
    name: &'a str,
    bar: ProgressBar,
    started: Instant,
    last_line: Instant,
}

impl<'a> Progress<'a> {
    fn new(name: &'a str, seconds: f64) -> Result<Self> {
        let style = ProgressStyle::with_template("{bar:30} {elapsed} {wide_msg}")?;
        let bar = ProgressBar::new(seconds as u64).with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
        Ok(Progress { name, bar, started: Instant::now(), last_line: Instant::now() })
    }

    fn show(&mut self, pairs: usize, wall: Option<Estimate>) {
        let percent = |ratio: f64| 100.0 * (ratio - 1.0);
        let so_far = wall
            .and_then(Estimate::interval)
            .map(|(low, high)| format!(", wall time {:+.1}% to {:+.1}%", percent(low), percent(high)));
        let message = format!("{}: {pairs} pairs{}", self.name.escape_debug(), so_far.unwrap_or_default());
        if !std::io::stderr().is_terminal() && self.last_line.elapsed() > REPORT_INTERVAL {
            eprintln!("{message}");
            self.last_line = Instant::now();
        }
        self.bar.set_position(self.started.elapsed().as_secs());
        self.bar.set_message(message);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Run;

    /// The verdict on wall time when the new side works or sleeps for longer, and waits for a core by chance.
    fn trial(random: &mut fastrand::Rng, more_work: f64, more_sleep: f64, waiting: f64) -> Verdict {
        let mut sides = ["old", "new"].map(|name| Contender::new(name, None));
        for pairs in 1..=60 {
            let load = if random.bool() { waiting } else { 0.0 };
            for (side, (work, sleep)) in sides.iter_mut().zip([(1.0, 0.0), (1.0 + more_work, more_sleep)]) {
                let cpu_seconds = work * (1.0 + 0.08 * random.f64());
                let wall_seconds = cpu_seconds * (1.0 + load * random.f64()) + sleep;
                side.runs.push(Run { wall_seconds, cpu_seconds, peak_bytes: 1, ..Run::default() });
            }
            let verdict = judge("", &sides, 5.0, pairs == 60)[0].verdict;
            if pairs >= FEWEST_PAIRS && !verdict.is_open() {
                return verdict;
            }
        }
        Verdict::TooNoisy
    }

    #[test]
    fn a_heap_that_grows_by_chance_is_told_from_one_that_is_larger() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut share = |growth: f64, wanted| {
            let mut verdict = || {
                let mut sides = ["old", "new"].map(|name| Contender::new(name, None));
                for (side, factor) in sides.iter_mut().zip([1.0, growth]) {
                    let peak = |_| (factor * random.choice([20e6, 20e6, 28e6, 50e6]).unwrap()) as u64;
                    let run = |peak_bytes| Run { wall_seconds: 1.0, cpu_seconds: 1.0, peak_bytes, ..Run::default() };
                    side.runs.extend((0..FEWEST_PAIRS).map(peak).map(run));
                }
                judge("", &sides, 5.0, false).iter().find(|change| change.metric == Metric::Memory).unwrap().verdict
            };
            (0..200).filter(|_| verdict() == wanted).count()
        };
        assert!(share(1.0, Verdict::Same) >= 190);
        assert_eq!(share(1.2, Verdict::Same), 0);
    }

    #[test]
    fn load_neither_hides_a_slowdown_nor_passes_for_one() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut flagged = |work, sleep, waiting| {
            (0..200).filter(|_| trial(&mut random, work, sleep, waiting) == Verdict::Worse).count()
        };
        assert!(flagged(0.1, 0.0, 1.0) >= 196);
        assert!(flagged(0.0, 0.0, 1.0) <= 4);
        assert!(flagged(0.0, 0.1, 0.0) >= 196);
        assert!(flagged(0.0, 0.3, 1.0) >= 190);
    }
}
