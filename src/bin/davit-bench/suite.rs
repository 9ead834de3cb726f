//! The workloads in `benches`, which the executable carries. `docs/benchmarking.md` describes their manifests.

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};
use serde::Deserialize;

pub static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/benches");

/// It runs when no suite is named, and its workloads go by their own names alone.
const BASICS: &str = "basics";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub about: String,
    pub args: Vec<String>,
    pub sources: Option<String>,
    pub jar: Option<String>,
    #[serde(default)]
    pub classpath: Vec<String>,
    #[serde(default)]
    pub inputs: Vec<String>,
    #[serde(default)]
    pub packages: Vec<String>,
    #[serde(default)]
    pub extract: Vec<String>,
    #[serde(default)]
    pub modules: Vec<String>,
    pub min_jdk: Option<u32>,
    pub runs: Option<u32>,
    pub iterations: Option<u32>,
    pub size: Option<u32>,
}

pub struct Workload {
    /// `SUITE/NAME`.
    pub folder: &'static str,
    pub manifest: Manifest,
    /// Whether it was asked for by its own name, so that it may not be skipped.
    pub is_named: bool,
}

impl Workload {
    pub fn name(&self) -> &'static str {
        self.folder.strip_prefix(BASICS).and_then(|rest| rest.strip_prefix('/')).unwrap_or(self.folder)
    }
}

/// The suite of the benchmark with this name.
pub fn suite_of(name: &str) -> &str {
    name.split_once('/').map_or(BASICS, |(suite, _)| suite)
}

pub fn all() -> Result<Vec<Workload>> {
    let folders = FILES.dirs().flat_map(Dir::dirs);
    let manifests = folders
        .filter_map(|folder| Some((folder.path().to_str()?, folder.get_file(folder.path().join("workload.toml"))?)));
    let read = |(folder, file): (&'static str, &include_dir::File)| {
        let manifest =
            toml::from_slice(file.contents()).with_context(|| format!("the manifest of {folder} is wrong"))?;
        Ok(Workload { folder, manifest, is_named: false })
    };
    manifests.map(read).collect()
}

/// Each name is a suite's or a workload's.
pub fn select(names: &[String]) -> Result<Vec<Workload>> {
    let names = if names.is_empty() { &[BASICS.to_owned()][..] } else { names };
    let (mut all, mut chosen) = (all()?, Vec::<Workload>::new());
    for name in names.iter().map(|name| name.trim_end_matches('/')) {
        let is_itself = |workload: &Workload| workload.name() == name || workload.folder == name;
        let is_meant = |workload: &Workload| is_itself(workload) || suite_of(workload.folder) == name;
        ensure!(
            all.iter().chain(&chosen).any(is_meant),
            "there is no suite or benchmark '{name}'; `davit-bench list` shows them. Put your own program after --"
        );
        let meant = all.extract_if(.., |workload| is_meant(workload));
        chosen.extend(meant.map(|workload| Workload { is_named: is_itself(&workload), ..workload }));
    }
    Ok(chosen)
}

/// Show the suites' benchmarks, or the Debian packages that they need
#[derive(clap::Args)]
pub struct Arguments {
    /// Print only the packages, for `apt install`
    #[arg(long)]
    packages: bool,
    /// Suites or benchmarks [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

pub fn list(arguments: &Arguments) -> Result<()> {
    let workloads = if arguments.names.is_empty() { all()? } else { select(&arguments.names)? };
    let text = if arguments.packages {
        let packages: std::collections::BTreeSet<_> =
            workloads.iter().flat_map(|it| &it.manifest.packages).cloned().collect();
        Vec::from_iter(packages).join(" ") + "\n"
    } else {
        workloads.iter().map(|workload| format!("{:30} {}\n", workload.folder, workload.manifest.about)).collect()
    };
    // Whoever reads it may stop early.
    _ = std::io::Write::write_all(&mut std::io::stdout(), text.as_bytes());
    Ok(())
}
