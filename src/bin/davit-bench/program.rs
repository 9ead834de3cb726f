//! What to time: the user's own program, or workloads, which are built in a scratch folder.

use crate::suite::{self, Workload};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// Where Debian has the JDK's sources, which some workloads take as input.
const JDK_SOURCES: &str = "/usr/lib/jvm/openjdk-17/src.zip";

#[derive(clap::Args)]
pub struct Choice {
    /// Multiply the work of the suites' benchmarks
    #[arg(long, default_value_t = 1.0, value_parser = positive)]
    scale: f64,
    /// What to call your program in the results [default: its command line]
    #[arg(long, requires = "program")]
    name: Option<String>,
    /// Suites, such as apps, or their benchmarks, such as apps/h2; `davit-bench list` shows them
    #[arg(value_name = "NAME", conflicts_with = "program")]
    names: Vec<String>,
    /// Your program, as it follows `java`
    #[arg(last = true)]
    program: Vec<String>,
}

pub fn positive(text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.ok_or("it must be a positive number".into())
}

pub struct Program {
    pub name: String,
    /// What follows the VM's own options.
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    /// How many runs it is worth, if its manifest says.
    pub runs: Option<u32>,
    /// Whether it may report its iterations' times.
    pub is_workload: bool,
}

impl Program {
    pub fn own(name: String, arguments: Vec<String>) -> Program {
        Program { name, arguments, folder: ".".into(), runs: None, is_workload: false }
    }
}

impl Choice {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.program.is_empty()
    }

    /// `vm` builds them, and `version` is the line of its `-version` that has the version in quotes. They need the folder.
    pub fn prepare(&self, vm: &Path, version: &str) -> Result<(Vec<Program>, TempDir)> {
        let scratch = tempfile::tempdir()?;
        if !self.program.is_empty() {
            let name = self.name.clone().unwrap_or_else(|| self.program.join(" "));
            return Ok((vec![Program::own(name, self.program.clone())], scratch));
        }
        let release = version.split(['"', '.', '-']).nth(1).and_then(|major| major.parse().ok());
        let (release, mut programs) = (release.context("no JDK version")?, Vec::new());
        suite::FILES.extract(scratch.path()).context("cannot unpack the suites")?;
        for workload in suite::select(&self.names)? {
            if let Some(missing) = missing(&workload, release) {
                ensure!(!workload.is_named, "{} needs {missing}", workload.name());
                eprintln!("Skipping {}, which needs {missing}", workload.name());
            } else {
                let built = build(&workload, self.scale, vm, scratch.path());
                programs.push(built.with_context(|| format!("cannot build {}", workload.name()))?);
            }
        }
        ensure!(!programs.is_empty(), "none of those benchmarks can run here");
        Ok((programs, scratch))
    }
}

impl Program {
    /// An AOT cache takes no classes from a folder, so `vm` packs a workload's.
    pub fn arguments_with_jars(&self, vm: &Path) -> Result<Vec<String>> {
        let mut arguments = self.arguments.clone();
        if self.is_workload && arguments[0] == "-cp" {
            arguments[1] = arguments[1].replacen("classes", "classes.jar", 1);
            if !self.folder.join("classes.jar").exists() {
                finish(tool(vm, JAR, &self.folder).args(["cf", "classes.jar", "-C", "classes", "."]))?;
            }
        }
        Ok(arguments)
    }
}

fn missing(Workload { manifest, .. }: &Workload, release: u32) -> Option<String> {
    if let Some(first) = manifest.min_jdk.filter(|&first| release < first) {
        return Some(format!("JDK {first} or later"));
    }
    let files = manifest.classpath.iter().chain(&manifest.inputs).map(String::as_str);
    let mut files = files.chain(manifest.extract.first().map(|_| JDK_SOURCES));
    files
        .find(|file| !Path::new(file).exists())
        .map(|file| format!("{file} (apt install {})", manifest.packages.join(" ")))
}

/// A workload is built and run in the folder of its sources, so that its command line is the same every time.
fn build(workload: &Workload, scale: f64, vm: &Path, root: &Path) -> Result<Program> {
    let manifest = &workload.manifest;
    let folder = root.join(workload.folder).join(manifest.sources.as_deref().unwrap_or(".")).canonicalize()?;
    let class_path = [&["classes".to_owned()], &manifest.classpath[..]].concat().join(":");
    let modules = manifest.modules.iter().map(|module| format!("--add-modules={module}"));
    // Workloads may share their sources.
    if std::fs::create_dir(folder.join("classes")).is_ok() {
        let paths = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        let sources = paths.iter().filter(|path| path.extension().is_some_and(|kind| kind == "java"));
        let mut javac = tool(vm, "jdk.compiler/com.sun.tools.javac.Main", &folder);
        javac.args(["-encoding", "UTF-8", "-proc:none", "-d", "classes", "-cp", &class_path]).args(modules.clone());
        javac.arg("-sourcepath").arg(std::env::join_paths([root.join("support"), root.join("java")])?);
        finish(javac.arg(root.join("support/harness/Repeat.java")).args(sources))?;
        if !manifest.extract.is_empty() {
            std::fs::create_dir(folder.join("input"))?;
            finish(tool(vm, JAR, &folder.join("input")).args(["xf", JDK_SOURCES]).args(&manifest.extract))?;
        }
        if let Some(main) = &manifest.jar {
            std::fs::write(folder.join("manifest"), format!("Class-Path: {}\n", manifest.classpath.join("\n  ")))?;
            finish(tool(vm, JAR, &folder).args(["cfme", "app.jar", "manifest", main, "-C", "classes", "."]))?;
        }
    }
    let size = (f64::from(manifest.size.unwrap_or(1)) * scale).round().max(1.0);
    let numbers = [("{scale}", scale), ("{size}", size), ("{iterations}", manifest.iterations.unwrap_or(1).into())];
    let fill = |word: &String| {
        numbers.iter().fold(word.clone(), |word, (hole, number)| word.replace(hole, &number.to_string()))
    };
    let class_path = if manifest.jar.is_some() { Vec::new() } else { vec!["-cp".into(), class_path] };
    let arguments = class_path.into_iter().chain(modules).chain(manifest.args.iter().map(fill)).collect();
    Ok(Program { name: workload.name().into(), arguments, folder, runs: manifest.runs, is_workload: true })
}

const JAR: &str = "jdk.jartool/sun.tools.jar.Main";

fn tool(vm: &Path, main: &str, folder: &Path) -> Command {
    let mut command = Command::new(vm);
    // The option keeps davit away from the user's cache.
    command.args(["-Xshare:off", "-m", main]).current_dir(folder);
    command
}

fn finish(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    Ok(())
}
