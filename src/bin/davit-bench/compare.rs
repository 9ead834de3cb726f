//! `davit-bench compare`.

use crate::results::{Benchmark, Contender, Metric, Results};
use crate::statistics::Estimate;
use crate::table::{self, Rows};
use anyhow::{Result, ensure};
use std::path::PathBuf;

/// The chance that a file's comparisons, all together, report a change that is not past the threshold.
const RISK: f64 = 0.05;

/// Exit with 1 if NEW is slower or larger than OLD, with 0 if not, and with 2 if that cannot be told
#[derive(clap::Args)]
pub struct Arguments {
    old: PathBuf,
    new: PathBuf,
    /// The smallest change that counts
    #[arg(long, value_name = "PERCENT", default_value_t = 5.0, value_parser = percentage)]
    threshold: f64,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
}

pub fn percentage(text: &str) -> Result<f64, String> {
    let number = text.trim_end_matches('%').parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.ok_or("it must be a number, 0 or more".into())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Worse,
    Better,
    Same,
    TooFewRuns,
}

pub struct Change<'r> {
    pub benchmark: &'r str,
    pub contender: &'r str,
    pub metric: Metric,
    /// The peer whose times both sides were divided by.
    peer: Option<&'r str>,
    old: Estimate,
    new: Estimate,
    pub verdict: Verdict,
}

/// Compares what davit did in both.
pub fn changes<'r>(old: &Results, new: &'r Results, threshold: f64) -> Vec<Change<'r>> {
    let mut all = Vec::new();
    for (before, after) in new.benchmarks.iter().filter_map(|after| Some((old.benchmark(&after.name)?, after))) {
        let is_shared = |peer: &&Contender| {
            let twin = before.contender(&peer.name).filter(|twin| twin.peer == peer.peer && !twin.runs.is_empty());
            peer.peer.is_some() && !peer.runs.is_empty() && twin.is_some()
        };
        let shared_peer = after.contenders.iter().find(is_shared).map(|peer| peer.name.as_str());
        for contender in after.contenders.iter().filter(|contender| contender.peer.is_none()) {
            for metric in [Metric::Wall, Metric::Steady, Metric::Memory] {
                // A busy machine changes times. It does not change memory, so there a peer would only add noise.
                let peer = shared_peer.filter(|_| metric != Metric::Memory);
                let estimate = |benchmark: &Benchmark| {
                    let of = if metric == Metric::Memory { Estimate::of } else { Estimate::floor };
                    let estimate = |name| of(&benchmark.contender(name)?.samples(metric));
                    let own = estimate(&contender.name)?;
                    peer.map_or(Some(own), |peer| Some(own.over(estimate(peer)?)))
                };
                if let (Some(old), Some(new)) = (estimate(before), estimate(after)) {
                    let (benchmark, contender) = (after.name.as_str(), contender.name.as_str());
                    all.push(Change { benchmark, contender, metric, peer, old, new, verdict: Verdict::Same });
                }
            }
        }
    }
    let (risk, limit) = (RISK / all.len() as f64, 1.0 + threshold / 100.0);
    for change in &mut all {
        change.verdict = match change.new.over(change.old).bounds(risk) {
            None => Verdict::TooFewRuns,
            Some((low, _)) if low > limit => Verdict::Worse,
            Some((_, high)) if high < 1.0 / limit => Verdict::Better,
            Some(_) => Verdict::Same,
        };
    }
    all
}

fn row(change: &Change) -> Vec<String> {
    let value = |estimate: Estimate| match change.peer {
        Some(peer) => format!("{:.3}× {peer}", estimate.value()),
        None => change.metric.format(estimate.value()),
    };
    let percent = |ratio: f64| format!("{:+.1}%", 100.0 * (ratio - 1.0));
    let ratio = change.new.over(change.old);
    let interval = ratio.interval().map(|(low, high)| format!(" ({} to {})", percent(low), percent(high)));
    let verdict = match (change.verdict, change.metric) {
        (Verdict::Worse, Metric::Memory) => "LARGER",
        (Verdict::Worse, _) => "SLOWER",
        (Verdict::Better, Metric::Memory) => "smaller",
        (Verdict::Better, _) => "faster",
        (Verdict::Same, _) => "",
        (Verdict::TooFewRuns, _) => "too few runs",
    };
    let labels = [change.benchmark, change.contender, change.metric.label()].map(String::from);
    let figures =
        [value(change.old), value(change.new), percent(ratio.value()) + &interval.unwrap_or_default(), verdict.into()];
    labels.into_iter().chain(figures).collect()
}

fn notes(old: &Results, new: &Results) -> Vec<String> {
    let mut notes = Vec::new();
    if old.machine != new.machine {
        notes.push(format!("The results come from different machines: {} and {}.", old.machine, new.machine));
    }
    if old.jdk != new.jdk {
        notes.push(format!("The results come from different JDKs: {} and {}.", old.jdk, new.jdk));
    }
    for (one, other, side) in [(old, new, "old"), (new, old, "new")] {
        let unmatched = one.benchmarks.iter().filter(|benchmark| other.benchmark(&benchmark.name).is_none());
        notes.extend(unmatched.map(|benchmark| format!("Only the {side} results have {}.", benchmark.name)));
    }
    let differs =
        |after: &&Benchmark| old.benchmark(&after.name).is_some_and(|before| before.arguments != after.arguments);
    notes.extend(
        new.benchmarks.iter().filter(differs).map(|after| format!("{} ran with different arguments.", after.name)),
    );
    notes
}

/// Says whether nothing got worse.
pub fn run(arguments: &Arguments) -> Result<bool> {
    let (old, new) = (Results::load(&arguments.old)?, Results::load(&arguments.new)?);
    let changes = changes(&old, &new, arguments.threshold);
    let count = |verdict| changes.iter().filter(|change| change.verdict == verdict).count();
    if !changes.is_empty() {
        let heading =
            ["benchmark", "mode", "measure", "old", "new", "change (95% interval)", ""].map(String::from).to_vec();
        let rows: Rows = [heading].into_iter().chain(changes.iter().map(row)).collect();
        let (worse, threshold) = (count(Verdict::Worse), arguments.threshold);
        let summary =
            format!("{worse} of {} measures got significantly worse by more than {threshold}%.", changes.len());
        println!("{}", if arguments.markdown { table::for_markdown(&rows) } else { table::for_terminal(&rows) });
        for note in notes(&old, &new).iter().chain([&summary]) {
            println!(
                "\n{}",
                if arguments.markdown { table::markdown_text(note) } else { note.replace(char::is_control, "?") }
            );
        }
    }
    let (old_path, new_path) = (arguments.old.display(), arguments.new.display());
    for benchmark in &new.benchmarks {
        for contender in benchmark.contenders.iter().filter(|contender| contender.peer.is_none()) {
            let (name, mode) = (&benchmark.name, &contender.name);
            ensure!(contender.failure.is_none(), "{new_path} has no timings of {name} in mode {mode}, which failed");
        }
    }
    ensure!(
        !changes.is_empty(),
        "{old_path} and {new_path} have no benchmark and mode in common; `run --name` gives two command lines one name"
    );
    let passed = count(Verdict::Worse) == 0;
    ensure!(!passed || count(Verdict::TooFewRuns) == 0, "{old_path} and {new_path} need at least two runs each");
    Ok(passed)
}
