//! What `compare` and `versus` find, and how they say it.

use crate::results::{Contender, Metric};
use crate::statistics::{Estimate, median};
use crate::table::{self, Rows};

/// How many counters are shown beside a regression.
const MOST_COUNTERS: usize = 8;
/// A counter has moved if it has changed by this factor.
const MOVED: f64 = 1.1;

#[derive(clap::Args)]
pub struct Judging {
    /// The smallest change that counts
    #[arg(long, value_name = "PERCENT", default_value_t = 5.0, value_parser = percentage)]
    pub threshold: f64,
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
    /// The measure is only shown.
    NotJudged,
    TooFewRuns,
    TooNoisy,
    MachineChanged,
}

impl Verdict {
    /// From the bounds of a ratio, if they lie on one side of the threshold.
    pub fn of((low, high): (f64, f64), threshold: f64) -> Option<Verdict> {
        let limit = 1.0 + threshold / 100.0;
        match () {
            _ if low > limit => Some(Verdict::Worse),
            _ if high < 1.0 / limit => Some(Verdict::Better),
            _ if high <= limit => Some(Verdict::Same),
            _ => None,
        }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Verdict::TooFewRuns | Verdict::TooNoisy | Verdict::MachineChanged)
    }
}

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Passed = 0,
    Failed = 1,
    CannotTell = 2,
}

pub struct Change<'r> {
    pub benchmark: &'r str,
    /// Before and after.
    pub contenders: [&'r Contender; 2],
    pub metric: Metric,
    /// The peer whose times both sides were divided by.
    pub peer: Option<&'r str>,
    pub values: [Estimate; 2],
    pub ratio: Estimate,
    pub verdict: Verdict,
}

impl Change<'_> {
    pub fn mode(&self) -> &str {
        &self.contenders[1].name
    }

    fn row(&self) -> Vec<String> {
        let value = |estimate: Estimate| match self.peer {
            Some(peer) => format!("{:.3}× {peer}", estimate.value()),
            None => self.metric.format(estimate.value()),
        };
        let percent = |ratio: f64| format!("{:+.1}%", 100.0 * (ratio - 1.0));
        let interval = self.ratio.interval().map(|(low, high)| format!(" ({} to {})", percent(low), percent(high)));
        let verdict = match (self.verdict, self.metric) {
            (Verdict::Worse, Metric::Memory) => "LARGER",
            (Verdict::Worse, _) => "SLOWER",
            (Verdict::Better, Metric::Memory) => "smaller",
            (Verdict::Better, _) => "faster",
            (Verdict::Same | Verdict::NotJudged, _) => "",
            (Verdict::TooFewRuns, _) => "too few runs",
            (Verdict::TooNoisy, _) => "cannot tell",
            (Verdict::MachineChanged, _) => "cannot tell: the machine changed",
        };
        let labels = [self.benchmark, self.mode(), self.metric.label()].map(String::from);
        let change = percent(self.ratio.value()) + &interval.unwrap_or_default();
        labels.into_iter().chain(self.values.map(value)).chain([change, verdict.into()]).collect()
    }

    /// The VM's counters whose medians have moved, the furthest first.
    pub fn moved_counters(&self) -> Rows {
        let names = self.contenders[1].runs.first().into_iter().flat_map(|run| run.counters.keys());
        let level = |contender: &Contender, name: &str| {
            median(&contender.runs.iter().filter_map(|run| Some(*run.counters.get(name)? as f64)).collect::<Vec<_>>())
        };
        // Adding a little keeps a count that goes from 0 to 1 from outranking all the rest.
        let distance = |[old, new]: [f64; 2]| ((new + 10.0) / (old + 10.0)).ln().abs();
        let levels = names.map(|name| (name, self.contenders.map(|contender| level(contender, name))));
        let mut moved: Vec<_> = levels.filter(|&(_, levels)| distance(levels) > MOVED.ln()).collect();
        moved.sort_by(|one, other| distance(other.1).total_cmp(&distance(one.1)));
        let row =
            |&(name, [old, new]): &(&String, [f64; 2])| vec![name.clone(), format!("{old:.0}"), format!("{new:.0}")];
        moved.iter().take(MOST_COUNTERS).map(row).collect()
    }
}

impl Judging {
    fn print_table(&self, heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        let rows: Rows = [heading.iter().map(|&cell| cell.into()).collect()].into_iter().chain(rows).collect();
        println!("{}", if self.markdown { table::for_markdown(&rows) } else { table::for_terminal(&rows) });
    }

    fn print_note(&self, note: &str) {
        println!("\n{}", if self.markdown { table::markdown_text(note) } else { note.replace(char::is_control, "?") });
    }

    /// Prints the changes, the counters behind each regression, and these notes.
    pub fn conclude(&self, changes: &[Change], notes: &[String]) -> Outcome {
        let heading = ["benchmark", "mode", "measure", "old", "new", "change (95% interval)", ""];
        self.print_table(&heading, changes.iter().map(Change::row));
        let mut worse: Vec<_> = changes.iter().filter(|change| change.verdict == Verdict::Worse).collect();
        let judged = changes.iter().filter(|change| change.verdict != Verdict::NotJudged).count();
        let (failed, open) = (worse.len(), changes.iter().filter(|change| change.verdict.is_open()).count());
        worse.dedup_by_key(|change| (change.benchmark, change.contenders[1].name.clone()));
        for change in
            worse.into_iter().filter(|change| change.contenders.iter().all(|it| !it.runs[0].counters.is_empty()))
        {
            let moved = change.moved_counters();
            if moved.is_empty() {
                self.print_note(&format!("None of the VM's counters moved in {}.", change.benchmark));
            } else {
                self.print_note(&format!("The VM's counters that moved in {} ({}):", change.benchmark, change.mode()));
                println!();
                self.print_table(&["counter", "old", "new"], moved);
            }
        }
        notes.iter().for_each(|note| self.print_note(note));
        let rest = if open == 0 { String::new() } else { format!(" Of {open} it cannot tell.") };
        self.print_note(&format!(
            "{failed} of {judged} measures got significantly worse by more than {}%.{rest}",
            self.threshold
        ));
        match (failed, open) {
            (0, 0) => Outcome::Passed,
            (0, _) => Outcome::CannotTell,
            _ => Outcome::Failed,
        }
    }
}
