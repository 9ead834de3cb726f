//! The results file. Users keep these, so every released version must go on opening: see `docs/benchmarking.md`.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub const FORMAT: &str = "davit-bench";
pub const VERSION: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    pub format: String,
    pub version: u64,
    /// Seconds since 1970.
    pub time: u64,
    /// Of the Git checkout that it ran in, with `-dirty` if that had changes.
    pub commit: Option<String>,
    pub davit: String,
    pub jdk: String,
    pub machine: Machine,
    /// `davit-bench`'s own arguments.
    pub options: Vec<String>,
    pub benchmarks: Vec<Benchmark>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub processor: String,
    pub cores: usize,
    pub memory_gigabytes: u64,
    pub kernel: String,
}

impl std::fmt::Display for Machine {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}, {} cores, {} GB, Linux {}", self.processor, self.cores, self.memory_gigabytes, self.kernel)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Benchmark {
    pub name: String,
    pub arguments: Vec<String>,
    pub contenders: Vec<Contender>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contender {
    /// A mode, or a peer's command.
    pub name: String,
    /// What a peer's `-version` prints first; `None` for davit.
    pub peer: Option<String>,
    /// With a failure there are no runs.
    pub failure: Option<String>,
    /// The contenders' runs at one index were made one after the other.
    pub runs: Vec<Run>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    pub peak_bytes: u64,
    /// Of a suite benchmark that repeats its work in one process.
    pub iteration_seconds: Vec<f64>,
    /// davit's `--stats`.
    pub counters: BTreeMap<String, u64>,
    /// What `probe` took around it. A file may lack these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probe_seconds: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Metric {
    Wall,
    Steady,
    Cpu,
    Memory,
    /// The longest time for which davit stopped all of the program's threads.
    Stall,
}

impl Metric {
    pub fn label(self) -> &'static str {
        ["wall time", "steady state", "CPU time", "peak memory", "longest stall"][self as usize]
    }

    pub fn format(self, value: f64) -> String {
        match self {
            Metric::Memory => format!("{:.1} MB", value / f64::from(1 << 20)),
            _ if value < 0.01 => format!("{:.2} ms", value * 1e3),
            _ if value < 1.0 => format!("{:.1} ms", value * 1e3),
            _ => format!("{value:.2} s"),
        }
    }
}

impl Contender {
    pub fn new(name: &str, peer: Option<String>) -> Contender {
        Contender { name: name.into(), peer, failure: None, runs: Vec::new() }
    }

    /// One positive value for each run, or none at all. The steady state is the median of the later iterations.
    pub fn samples(&self, metric: Metric) -> Vec<f64> {
        let value = |run: &Run| match metric {
            Metric::Wall => run.wall_seconds,
            Metric::Steady => crate::statistics::median(&run.iteration_seconds[run.iteration_seconds.len() / 2..]),
            Metric::Cpu => run.cpu_seconds,
            Metric::Memory => run.peak_bytes as f64,
            Metric::Stall => run.counters.get("longest stall microseconds").map_or(0.0, |&stall| stall as f64 / 1e6),
        };
        self.runs
            .iter()
            .map(|run| Some(value(run)).filter(|&value| value > 0.0))
            .collect::<Option<_>>()
            .unwrap_or_default()
    }
}

impl Benchmark {
    pub fn contender(&self, name: &str) -> Option<&Contender> {
        self.contenders.iter().find(|contender| contender.name == name)
    }

    /// What ratios are taken against: the first peer that worked, or else the last mode that did.
    pub fn baseline(&self) -> Option<&Contender> {
        let mut working = self.contenders.iter().filter(|contender| contender.failure.is_none());
        working.clone().find(|contender| contender.peer.is_some()).or_else(|| working.next_back())
    }
}

impl Results {
    pub fn benchmark(&self, name: &str) -> Option<&Benchmark> {
        self.benchmarks.iter().find(|benchmark| benchmark.name == name)
    }

    pub fn load(path: &Path) -> Result<Results> {
        let read = || {
            let text = std::fs::read_to_string(path)?;
            let json: serde_json::Value = match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
                Err(error) if error.is_eof() => bail!("it is empty or cut short ({error})"),
                parsed => parsed.context("it is not JSON")?,
            };
            ensure!(json["format"] == FORMAT, "it is JSON, but davit-bench did not write it");
            let version = &json["version"];
            ensure!(
                *version == VERSION,
                "its format has version {version}, and this davit-bench reads version {VERSION}"
            );
            serde_json::from_value(json).context("it is damaged")
        };
        read().with_context(|| format!("cannot use {}", path.display()))
    }
}

/// A file that replaces another all at once, or not at all.
pub struct Replacement<'p> {
    path: &'p Path,
}

impl<'p> Replacement<'p> {
    /// Fails early where writing would.
    pub fn of(path: &'p Path) -> Result<Self> {
        ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
        let replacement = Replacement { path };
        replacement.draft().map(|_| replacement)
    }

    fn draft(&self) -> Result<tempfile::NamedTempFile> {
        let folder = std::path::absolute(self.path)?.with_file_name("");
        let draft = tempfile::Builder::new().permissions(std::fs::Permissions::from_mode(0o666)).tempfile_in(folder);
        draft.with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn write(self, contents: &str) -> Result<()> {
        let mut draft = self.draft()?;
        let written = draft.write_all(contents.as_bytes()).and_then(|()| draft.as_file().sync_all());
        written
            .and_then(|()| Ok(_ = draft.persist(self.path)?))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}
