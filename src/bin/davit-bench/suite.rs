//! The benchmarks in `benches/java`, which the executable carries.

use anyhow::{Context, Result, bail, ensure};
use std::path::Path;
use std::process::Command;

static SOURCES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/benches/java");

/// Each benchmark's name and class, the first JDK that it runs on, and the file from outside that it works on.
const BENCHMARKS: [(&str, &str, u32, Option<&str>); 12] = [
    ("locking", "Locking", 17, None),
    ("identity-hash", "IdentityHashing", 17, None),
    ("allocation", "Allocation", 17, None),
    ("dispatch", "Dispatch", 17, None),
    ("numeric-loops", "NumericLoops", 17, None),
    ("collections", "Containers", 17, None),
    ("strings", "Text", 17, None),
    ("start-up", "StartUp", 17, None),
    ("javac", "Compile", 17, None),
    ("verify-guava", "VerifyJar", 17, Some("/usr/share/java/guava.jar")),
    ("virtual-threads", "SleepingThreads", 21, None),
    ("downcalls", "Downcalls", 22, None),
];

/// Compiles the suite in `folder`, and gives each chosen benchmark's name and command line. No names choose all.
/// `jdk` is the line of `davit -version` that has the version in quotes.
pub fn prepare(
    names: &[String],
    scale: f64,
    davit: &Path,
    jdk: &str,
    folder: &Path,
) -> Result<Vec<(String, Vec<String>)>> {
    let known = BENCHMARKS.map(|benchmark| benchmark.0);
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no benchmark '{unknown}'; the suite has {}. Put your own program after --", known.join(", "));
    }
    let release: u32 =
        jdk.split(['"', '.', '-']).nth(1).and_then(|major| major.parse().ok()).context("no JDK version")?;
    let (mut programs, mut sources) = (Vec::new(), Vec::new());
    for (name, class, first_release, input) in
        BENCHMARKS.into_iter().filter(|(name, ..)| names.is_empty() || names.iter().any(|n| n == name))
    {
        let missing = input.filter(|input| !Path::new(input).exists()).map(String::from);
        if let Some(missing) = missing.or((release < first_release).then(|| format!("JDK {first_release} or later"))) {
            ensure!(names.is_empty(), "{name} needs {missing}");
            eprintln!("Skipping {name}, which needs {missing}");
            continue;
        }
        let words = ["-cp", "classes", class, &scale.to_string()].into_iter().chain(input).map(String::from).collect();
        programs.push((name.into(), words));
        // The `javac` benchmark compiles the top folder, on any JDK.
        sources.push(format!("{}{class}.java", if first_release > 17 { "recent/" } else { "" }));
    }
    SOURCES.extract(folder).context("cannot unpack the suite")?;
    let mut javac = Command::new(davit);
    javac.args(["--no-cache", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-encoding", "UTF-8", "-d", "classes"]);
    let output = javac.args(["-sourcepath", "."]).args(sources).current_dir(folder).output()?;
    ensure!(output.status.success(), "cannot compile the suite:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(programs)
}
