//! Each suite's geometric means against the baseline, as a table and as a chart.

use crate::results::{Benchmark, Metric};
use crate::statistics::Estimate;
use crate::suite::suite_of;
use crate::table::Rows;
use maud::html;
use statrs::statistics::Statistics;

pub struct Mean<'r> {
    suite: &'r str,
    count: usize,
    contender: &'r str,
    baseline: &'r str,
    /// The steady state of the benchmarks that have one, and the wall time of the others.
    time: f64,
    memory: f64,
}

/// Of each suite that has more than one benchmark, and each contender that has worked on them all.
pub fn means(benchmarks: &[Benchmark]) -> Vec<Mean<'_>> {
    let suites = benchmarks.chunk_by(|one, other| suite_of(&one.name) == suite_of(&other.name));
    let suites = suites.filter(|suite| suite.len() > 1);
    suites.flat_map(|suite| suite[0].contenders.iter().filter_map(|contender| mean(suite, &contender.name))).collect()
}

fn mean<'r>(suite: &'r [Benchmark], contender: &'r str) -> Option<Mean<'r>> {
    let baseline = &suite[0].baseline().filter(|baseline| baseline.name != contender)?.name;
    let ratio = |benchmark: &Benchmark, metric| {
        Estimate::of_pairs(
            &benchmark.contender(contender)?.samples(metric),
            &benchmark.contender(baseline)?.samples(metric),
        )
    };
    let mean_of = |metrics: &[Metric]| {
        let first = |benchmark| metrics.iter().find_map(|&metric| ratio(benchmark, metric)).map(Estimate::value);
        Some(suite.iter().map(first).collect::<Option<Vec<_>>>()?.geometric_mean())
    };
    let (time, memory) = (mean_of(&[Metric::Steady, Metric::Wall])?, mean_of(&[Metric::Memory])?);
    Some(Mean { suite: suite_of(&suite[0].name), count: suite.len(), contender, baseline, time, memory })
}

pub fn rows(means: &[Mean]) -> Rows {
    let heading = ["geometric mean", "", "time", "peak memory"].map(String::from).to_vec();
    let row = |mean: &Mean| {
        let ratios = [mean.time, mean.memory].map(|ratio| format!("{ratio:.2}× {}", mean.baseline));
        [format!("{} ({})", mean.suite, mean.count), mean.contender.into()].into_iter().chain(ratios).collect()
    };
    [heading].into_iter().chain(means.iter().map(row)).collect()
}

/// An SVG file with a bar for each mean's time.
pub fn chart(means: &[Mean]) -> String {
    const WIDTH: f64 = 640.0;
    const LABELS: f64 = 170.0;
    const TOP: f64 = 58.0;
    const ROW: f64 = 28.0;
    let longest = means.iter().map(|mean| mean.time).fold(1.0, f64::max);
    let unit = ((WIDTH - LABELS - 60.0) / longest).round();
    let (baseline, bottom) = (means.first().map_or("", |mean| mean.baseline), TOP + ROW * means.len() as f64);
    let label = |mode| match mode {
        "cold" => "first run",
        "tiered" => "later runs",
        other => other,
    };
    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (WIDTH) " " (bottom + 12.0) } width=(WIDTH) font-family="sans-serif" font-size="14" {
            rect width="100%" height="100%" fill="white" {}
            text x="12" y="24" font-weight="bold" { "Time as a share of " (baseline) "'s; shorter is faster" }
            path d={ "M" (LABELS + unit) " " (TOP - 6.0) "V" (bottom) } stroke="#888" stroke-dasharray="4" {}
            text x=(LABELS + unit) y=(TOP - 12.0) text-anchor="middle" fill="#555" { (baseline) }
            @for (index, mean) in means.iter().enumerate() {
                @let (y, length) = (TOP + ROW * index as f64, (unit * mean.time).round());
                @let colour = if mean.contender == "cold" { "#8fc3e0" } else { "#0072b2" };
                text x=(LABELS - 10.0) y=(y + 16.0) text-anchor="end" { (mean.suite) ", " (label(mean.contender)) }
                rect x=(LABELS) y=(y) width=(length) height="22" fill=(colour) {}
                text x=(LABELS + length + 6.0) y=(y + 16.0) stroke="white" stroke-width="5" paint-order="stroke" { (format!("{:.2}", mean.time)) }
            }
        }
    };
    svg.into_string() + "\n"
}
