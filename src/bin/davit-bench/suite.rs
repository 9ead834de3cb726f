//! The benchmarks in `benches/java`, which the executable carries.

use anyhow::{Context, Result, bail, ensure};
use std::path::Path;
use std::process::Command;

static SOURCES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/benches/java");

/// Each benchmark's name and class, and the file from outside that it works on.
const BENCHMARKS: [(&str, &str, Option<&str>); 10] = [
    ("locking", "Locking", None),
    ("identity-hash", "IdentityHashing", None),
    ("allocation", "Allocation", None),
    ("dispatch", "Dispatch", None),
    ("numeric-loops", "NumericLoops", None),
    ("collections", "Containers", None),
    ("strings", "Text", None),
    ("start-up", "StartUp", None),
    ("javac", "Compile", None),
    ("verify-guava", "VerifyJar", Some("/usr/share/java/guava.jar")),
];

/// Compiles the suite in `folder`, and gives each chosen benchmark's name and command line. No names choose all.
pub fn prepare(names: &[String], scale: f64, davit: &Path, folder: &Path) -> Result<Vec<(String, Vec<String>)>> {
    let known = BENCHMARKS.map(|benchmark| benchmark.0);
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no benchmark '{unknown}'; the suite has {}. Put your own program after --", known.join(", "));
    }
    let mut programs = Vec::new();
    for (name, class, input) in
        BENCHMARKS.into_iter().filter(|(name, ..)| names.is_empty() || names.iter().any(|n| n == name))
    {
        if let Some(missing) = input.filter(|input| !Path::new(input).exists()) {
            ensure!(names.is_empty(), "{name} needs {missing}");
            eprintln!("Skipping {name}, which needs {missing}");
            continue;
        }
        let words = ["-cp", "classes", class, &scale.to_string()].into_iter().chain(input).map(String::from).collect();
        programs.push((name.into(), words));
    }
    SOURCES.extract(folder).context("cannot unpack the suite")?;
    let mut javac = Command::new(davit);
    javac.args(["--no-cache", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-encoding", "UTF-8", "-d", "classes"]);
    let output = javac.args(SOURCES.files().map(|file| file.path())).current_dir(folder).output()?;
    ensure!(output.status.success(), "cannot compile the suite:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(programs)
}
