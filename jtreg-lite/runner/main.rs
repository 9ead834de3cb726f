//! Runs the Java tests in `jtreg-lite/tests` in each of davit's modes. See `jtreg-lite/README.md`.

#[path = "../../tests/support/mod.rs"]
mod support;
mod tags;

use libtest_mimic::{Arguments, Failed, Trial};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use support::{DAVIT, JAVA_HOME, Outcome};
use tags::Tags;
use tempfile::TempDir;

/// A name, davit's options, and the suites that run so; none means all.
const MODES: [(&str, &[&str], &[&str]); 7] = [
    ("tiered", &[], &[]),
    ("int", &["--Xint"], &[]),
    ("comp", &["--Xcomp"], &[]),
    ("stress-tiered", &["-XX:GCStressInterval=100003", "-XX:+VerifyHeap"], &["core"]),
    ("stress-int", &["--Xint", "-XX:GCStressInterval=5003"], &["core"]),
    ("stress-comp", &["--Xcomp", "-XX:GCStressInterval=5003"], &["core"]),
    ("biased", &["-XX:+UseBiasedLocking"], &["header"]),
];

struct Test {
    source: PathBuf,
    tags: Tags,
    classes: OnceLock<TempDir>,
    /// What each `@run` prints on the JDK's own VM.
    references: Vec<OnceLock<Outcome>>,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("jtreg-lite")
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap().to_string_lossy().into()
}

impl Test {
    fn exports(&self) -> impl Iterator<Item = String> {
        self.tags.modules.iter().map(|package| format!("--add-exports={package}=ALL-UNNAMED"))
    }

    fn compile(&self) -> TempDir {
        let classes = TempDir::new().unwrap();
        let paths = ["-sourcepath".into(), root().join("lib").display().to_string(), self.source.display().to_string()];
        support::javac(self.exports().chain(paths), classes.path());
        let native = self.source.with_extension("c");
        if native.exists() {
            let includes = ["include", "include/linux"].map(|folder| format!("-I{}", JAVA_HOME.join(folder).display()));
            let rest = ["-shared".into(), "-fPIC".into(), "-pthread".into(), format!("-olib{}.so", stem(&native))];
            let outcome = support::run(
                "cc",
                includes.into_iter().chain(rest).chain([native.display().to_string()]),
                classes.path(),
            );
            assert_eq!(outcome.status, Some(0), "cc failed:\n{}", outcome.stderr);
        }
        classes
    }

    fn launch(&self, vm: &Path, options: &[&str], run: &[String]) -> Outcome {
        let classes = self.classes.get_or_init(|| self.compile()).path().display().to_string();
        let paths = [format!("-Djava.library.path={classes}"), "-cp".into(), classes];
        let arguments =
            options.iter().map(ToString::to_string).chain(self.exports()).chain(paths).chain(run.iter().cloned());
        // Tests may list their working folder, so the cache goes elsewhere.
        let (work, cache) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let command = [format!("DAVIT_CACHE_DIR={}", cache.path().display()), vm.display().to_string()];
        support::run("env", command.into_iter().chain(arguments), work.path())
    }

    fn check(&self, options: &[&str]) -> Result<(), Failed> {
        for (run, reference) in self.tags.runs.iter().zip(&self.references) {
            let outcome = self.launch(DAVIT.as_ref(), options, run);
            if outcome.status != Some(0) {
                return Err(format!(
                    "{run:?} ended with status {:?}\n{}{}",
                    outcome.status, outcome.stdout, outcome.stderr
                )
                .into());
            }
            if !self.tags.davit_only {
                let reference = reference.get_or_init(|| self.launch(&JAVA_HOME.join("bin/java"), &[], run));
                if reference.stdout != outcome.stdout {
                    let difference = similar::TextDiff::from_lines(&reference.stdout, &outcome.stdout);
                    return Err(format!("{run:?}\n{}", difference.unified_diff().header("java", "davit")).into());
                }
            }
        }
        Ok(())
    }
}

fn main() {
    let release = std::fs::read_to_string(JAVA_HOME.join("release")).unwrap();
    let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=\"")).unwrap();
    let major = version.split(['.', '"', '-']).next().unwrap().parse().unwrap();
    let mut trials = Vec::new();
    for suite in children(&root().join("tests")) {
        for source in children(&suite).into_iter().filter(|path| path.extension().is_some_and(|kind| kind == "java")) {
            let (suite, name) = (stem(&suite), stem(&source));
            let tags = Tags::parse(&name, &std::fs::read_to_string(&source).unwrap(), major);
            let Some(tags) = tags.unwrap_or_else(|problem| panic!("{}: {problem}", source.display())) else { continue };
            let references = tags.runs.iter().map(|_| OnceLock::new()).collect();
            let test = Arc::new(Test { source, tags, classes: OnceLock::new(), references });
            for (mode, options, _) in
                MODES.iter().filter(|(_, _, suites)| suites.is_empty() || suites.contains(&&*suite))
            {
                let (test, applies) = (test.clone(), test.tags.applies);
                trials.push(
                    Trial::test(format!("{suite}/{name}::{mode}"), move || test.check(options))
                        .with_ignored_flag(!applies),
                );
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
