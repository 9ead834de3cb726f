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
const MODES: [(&str, &[&str], &[&str]); 11] = [
    ("tiered", &[], &[]),
    ("int", &["--Xint"], &[]),
    ("comp", &["--Xcomp"], &[]),
    ("stress-tiered", &["-XX:GCStressInterval=100003", "-XX:+VerifyHeap"], &["core"]),
    ("stress-int", &["--Xint", "-XX:GCStressInterval=5003"], &["core"]),
    ("stress-comp", &["--Xcomp", "-XX:GCStressInterval=5003"], &["core"]),
    ("stress-collector", &["-XX:GCStressInterval=50021"], &["jit", "header", "memory"]),
    ("wide", &["-XX:-UseCompressedOops"], &["core", "header", "jit", "memory", "platform"]),
    ("wide-comp", &["--Xcomp", "-XX:-UseCompressedOops", "-XX:GCStressInterval=50021"], &["core"]),
    ("unbiased", &["-XX:-UseBiasedLocking"], &["header"]),
    ("stress-compiler", &["-XX:+StressCompiler"], &["jit"]),
];
/// These run a second time, on the cache that the first run filled.
const WARM_MODES: [&str; 2] = ["tiered", "comp"];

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

    fn launch(&self, vm: &Path, options: &[&str], run: &[String], cache: &TempDir) -> Outcome {
        let classes = self.classes.get_or_init(|| self.compile()).path().display().to_string();
        let paths = [format!("-Djava.library.path={classes}"), "-cp".into(), classes];
        let arguments =
            options.iter().map(ToString::to_string).chain(self.exports()).chain(paths).chain(run.iter().cloned());
        // Tests may list their working folder, so the cache goes elsewhere.
        let work = TempDir::new().unwrap();
        let command = [format!("DAVIT_CACHE_DIR={}", cache.path().display()), vm.display().to_string()];
        support::run("env", command.into_iter().chain(arguments), work.path())
    }

    fn check(&self, mode: &str, options: &[&str]) -> Result<(), Failed> {
        for index in 0..self.tags.runs.len() {
            let cache = TempDir::new().unwrap();
            self.check_run(index, options, &cache)?;
            if WARM_MODES.contains(&mode) {
                let warm = self.check_run(index, &[options, &["--stats"]].concat(), &cache);
                let warm = warm.map_err(|failure| format!("on a warm cache: {failure}"))?;
                // In a short tiered run, nothing need be compiled.
                let used = warm.stderr.lines().find_map(|line| line.strip_prefix("cached methods used: "));
                if mode == "comp" && used.is_none_or(|count| count == "0") {
                    return Err(format!("no cached code ran\n{}", warm.stderr).into());
                }
            }
        }
        Ok(())
    }

    fn check_run(&self, index: usize, options: &[&str], cache: &TempDir) -> Result<Outcome, String> {
        let run = &self.tags.runs[index];
        let outcome = self.launch(DAVIT.as_ref(), options, run, cache);
        if outcome.status != Some(0) {
            return Err(format!(
                "{run:?} ended with status {:?}\n{}{}",
                outcome.status, outcome.stdout, outcome.stderr
            ));
        }
        if !self.tags.davit_only {
            // Otherwise an exception's message depends on how far HotSpot's compiler has got.
            let steady = ["-XX:-OmitStackTraceInFastThrow"];
            let reference =
                self.references[index].get_or_init(|| self.launch(&JAVA_HOME.join("bin/java"), &steady, run, cache));
            if reference.stdout != outcome.stdout {
                let difference = similar::TextDiff::from_lines(&reference.stdout, &outcome.stdout);
                return Err(format!("{run:?}\n{}", difference.unified_diff().header("java", "davit")));
            }
        }
        Ok(outcome)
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
                    Trial::test(format!("{suite}/{name}::{mode}"), move || test.check(mode, options))
                        .with_ignored_flag(!applies),
                );
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
