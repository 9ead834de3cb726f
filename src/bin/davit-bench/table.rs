//! Results as rows of text, for the terminal, Markdown and the report.

use crate::results::{Benchmark, Contender, Metric};
use crate::statistics::{Estimate, median};
use comfy_table::{Table, presets};
use strum::VariantArray;

/// The first row is the heading.
pub type Rows = Vec<Vec<String>>;

pub fn summary(benchmark: &Benchmark) -> Rows {
    let is_measured =
        |&metric: &Metric| benchmark.contenders.iter().any(|contender| !contender.samples(metric).is_empty());
    let metrics: Vec<_> = Metric::VARIANTS.iter().copied().filter(is_measured).collect();
    let baseline = benchmark.baseline().filter(|_| benchmark.contenders.len() > 1);
    let mut heading = vec![String::new()];
    heading.extend(metrics.iter().map(|metric| metric.label().into()));
    heading.extend(["compiling".into(), "collecting".into()]);
    let row = |contender: &Contender| {
        let mut cells = vec![contender.name.clone()];
        if let Some(failure) = &contender.failure {
            cells.push(format!("FAILED: {}", failure.lines().next().unwrap_or_default()));
            return cells;
        }
        cells.extend(metrics.iter().map(|&metric| cell(contender, baseline, metric)));
        cells.extend(["compil", "collection"].map(|activity| time_spent(contender, activity)));
        cells
    };
    [heading].into_iter().chain(benchmark.contenders.iter().map(row)).collect()
}

fn cell(contender: &Contender, baseline: Option<&Contender>, metric: Metric) -> String {
    let margin = |estimate: Estimate| estimate.interval().map(|(low, high)| (high - low) / 2.0);
    let samples = contender.samples(metric);
    let Some(estimate) = Estimate::of(&samples) else { return String::new() };
    let spread = margin(estimate).map(|margin| format!(" ±{:.0}%", 100.0 * margin / estimate.value()));
    let other = baseline.filter(|baseline| baseline.name != contender.name);
    let ratio = other.and_then(|baseline| Estimate::of_pairs(&samples, &baseline.samples(metric))).map(|ratio| {
        format!("\n{:.2}×{}", ratio.value(), margin(ratio).map(|margin| format!(" ±{margin:.2}")).unwrap_or_default())
    });
    metric.format(estimate.value()) + &spread.unwrap_or_default() + &ratio.unwrap_or_default()
}

/// The sum of davit's timers whose names hold `activity`.
fn time_spent(contender: &Contender, activity: &str) -> String {
    let totals = contender.runs.iter().filter(|run| !run.counters.is_empty()).map(|run| {
        let timers = run.counters.iter().filter(|(name, _)| name.contains(activity) && name.ends_with("microseconds"));
        timers.map(|(_, &microseconds)| microseconds as f64 / 1e6).fold(0.0, |sum, seconds| sum + seconds)
    });
    Some(median(&totals.collect::<Vec<_>>()))
        .filter(|seconds| seconds.is_finite())
        .map_or_else(String::new, |s| Metric::Wall.format(s))
}

pub fn for_terminal(rows: &Rows) -> String {
    let printable = |cell: &String| cell.replace(|letter: char| letter.is_control() && letter != '\n', "?");
    render(rows, presets::UTF8_HORIZONTAL_ONLY, printable)
}

pub fn for_markdown(rows: &Rows) -> String {
    render(rows, presets::ASCII_MARKDOWN, |cell| markdown_text(cell))
}

/// Text that Markdown shows as it is, on one line.
pub fn markdown_text(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '#' | '!' | '$' | '@' => {
            format!("\\{letter}")
        }
        _ if letter.is_control() => " ".into(),
        _ => letter.into(),
    };
    text.chars().map(escape).collect()
}

fn render(rows: &Rows, preset: &str, text: impl Fn(&String) -> String) -> String {
    let mut rows = rows.iter().map(|row| row.iter().map(&text).collect::<Vec<_>>());
    Table::new().load_preset(preset).set_header(rows.next().unwrap_or_default()).add_rows(rows).to_string()
}
