//! `davit-bench compare`.

use crate::change::{Change, Judging, Outcome, Verdict};
use crate::results::{Benchmark, Contender, Metric, Results};
use crate::statistics::{Estimate, least_disturbed, median};
use anyhow::{Result, bail, ensure};
use std::path::PathBuf;

/// The chance that a file's comparisons, all together, report a change that is not past the threshold.
const RISK: f64 = 0.05;
/// The machine is the same while the probes beside the runs that count differ by less than this factor.
const DRIFT: f64 = 1.03;
/// It was busy if a file's probes mostly took this much longer than the best in either.
const BUSY: f64 = 1.2;

/// Exit with 1 if NEW is slower or larger than OLD, with 0 if not, and with 2 if that cannot be told
#[derive(clap::Args)]
pub struct Arguments {
    old: PathBuf,
    new: PathBuf,
    #[command(flatten)]
    judging: Judging,
}

/// Compares what davit did in both.
pub fn changes<'r>(old: &'r Results, new: &'r Results, threshold: f64) -> Vec<Change<'r>> {
    let mut all = Vec::new();
    for (before, after) in new.benchmarks.iter().filter_map(|after| Some((old.benchmark(&after.name)?, after))) {
        let is_shared = |peer: &&Contender| {
            let twin = before.contender(&peer.name).filter(|twin| twin.peer == peer.peer && !twin.runs.is_empty());
            peer.peer.is_some() && !peer.runs.is_empty() && twin.is_some()
        };
        let shared_peer = after.contenders.iter().find(is_shared).map(|peer| peer.name.as_str());
        for contender in after.contenders.iter().filter(|contender| contender.peer.is_none()) {
            let metrics = [Metric::Wall, Metric::Steady, Metric::Memory, Metric::Stall];
            all.extend(
                metrics.into_iter().filter_map(|metric| measure([before, after], &contender.name, shared_peer, metric)),
            );
        }
    }
    let risk = RISK / all.iter().filter(|change| change.metric != Metric::Stall).count() as f64;
    for change in all.iter_mut().filter(|change| change.metric != Metric::Stall) {
        change.verdict = judge(change, risk, threshold, old.machine == new.machine);
    }
    all
}

fn measure<'r>(
    benchmarks: [&'r Benchmark; 2],
    mode: &str,
    peer: Option<&'r str>,
    metric: Metric,
) -> Option<Change<'r>> {
    // A busy machine changes times. It does not change memory, so there a peer would only add noise.
    let is_time = matches!(metric, Metric::Wall | Metric::Steady);
    let (peer, of) = (peer.filter(|_| is_time), if is_time { Estimate::floor } else { Estimate::of });
    let estimate = |benchmark: &Benchmark| {
        let estimate = |name| of(&benchmark.contender(name)?.samples(metric));
        let own = estimate(mode)?;
        peer.map_or(Some(own), |peer| Some(own.over(estimate(peer)?)))
    };
    let [before, after] = benchmarks;
    let (values, contenders) =
        ([estimate(before)?, estimate(after)?], [before.contender(mode)?, after.contender(mode)?]);
    let ratio = values[1].over(values[0]);
    Some(Change { benchmark: &after.name, contenders, metric, peer, values, ratio, verdict: Verdict::NotJudged })
}

fn judge(change: &Change, risk: f64, threshold: f64, is_same_machine: bool) -> Verdict {
    let Some((low, high)) = change.ratio.bounds(risk) else { return Verdict::TooFewRuns };
    let on_an_unchanged_machine = Verdict::of((low, high), threshold).unwrap_or(Verdict::Same);
    if change.metric == Metric::Memory {
        return on_an_unchanged_machine;
    }
    if !is_same_machine && change.peer.is_none() {
        return Verdict::MachineChanged;
    }
    let Some((slowest, fastest)) = disturbance(change) else { return on_an_unchanged_machine };
    // The program may have felt all of the machine's change or none of it. A peer has taken most of it out already.
    let (slowest, fastest) = if change.peer.is_some() { (1.0, 1.0) } else { (slowest, fastest) };
    Verdict::of((low / slowest.max(1.0), high / fastest.min(1.0)), threshold).unwrap_or(Verdict::MachineChanged)
}

/// Unless the machine was quiet and as fast both times: the most and the least by which it may have slowed the new runs.
fn disturbance(change: &Change) -> Option<(f64, f64)> {
    let probes = |contender: &Contender| contender.runs.iter().map(|run| run.probe_seconds).collect::<Option<Vec<_>>>();
    let probes = [probes(change.contenders[0])?, probes(change.contenders[1])?];
    let best = probes.iter().flatten().copied().fold(f64::MAX, f64::min);
    let [old, new] = [0, 1].map(|side| {
        let counted = least_disturbed(&change.contenders[side].samples(change.metric));
        median(&counted.into_iter().map(|run| probes[side][run]).collect::<Vec<_>>())
    });
    if probes.iter().any(|probes| median(probes) > BUSY * best) {
        // Work that comes and goes may have met the runs of either side alone.
        return Some((new / best, best / old));
    }
    ((new / old).ln().abs() > DRIFT.ln()).then_some((new / old, new / old))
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

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let (old, new) = (Results::load(&arguments.old)?, Results::load(&arguments.new)?);
    let (changes, mut notes) = (changes(&old, &new, arguments.judging.threshold), notes(&old, &new));
    let has = |verdict| changes.iter().any(|change| change.verdict == verdict);
    if has(Verdict::MachineChanged) {
        notes.push(
            "The machine, or its load, changed between the two. `davit-bench versus` is not fooled by that.".into(),
        );
    }
    let outcome = (!changes.is_empty()).then(|| arguments.judging.conclude(&changes, &notes));
    let (old_path, new_path) = (arguments.old.display(), arguments.new.display());
    for benchmark in &new.benchmarks {
        for contender in benchmark.contenders.iter().filter(|contender| contender.peer.is_none()) {
            let (name, mode) = (&benchmark.name, &contender.name);
            ensure!(contender.failure.is_none(), "{new_path} has no timings of {name} in mode {mode}, which failed");
        }
    }
    let Some(outcome) = outcome else {
        bail!(
            "{old_path} and {new_path} have no benchmark and mode in common; `run --name` gives two command lines one name"
        );
    };
    ensure!(
        outcome == Outcome::Failed || !has(Verdict::TooFewRuns),
        "{old_path} and {new_path} need at least two runs each"
    );
    Ok(outcome)
}
