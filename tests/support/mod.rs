//! Compiling Java, and running it on davit or on the JDK's own VM, always with a time limit.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

pub const DAVIT: &str = env!("CARGO_BIN_EXE_davit");
const TIME_LIMIT_SECONDS: &str = "180";

/// `JAVA_HOME`, or else the JDK whose `javac` is on the path.
pub static JAVA_HOME: LazyLock<PathBuf> = LazyLock::new(|| {
    std::env::var_os("JAVA_HOME").map(PathBuf::from).unwrap_or_else(|| {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let javac = std::env::split_paths(&path).find_map(|folder| folder.join("javac").canonicalize().ok());
        javac.expect("the tests need a JDK").ancestors().nth(2).expect("javac is in a bin folder").into()
    })
});

#[derive(Debug)]
pub struct Outcome {
    /// `None` when it was killed, by the time limit or otherwise.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a program in `folder`, in an environment that does not depend on the user's.
pub fn run<S: AsRef<OsStr>>(
    program: impl AsRef<OsStr>,
    arguments: impl IntoIterator<Item = S>,
    folder: &Path,
) -> Outcome {
    let mut command = Command::new("timeout");
    command
        .args(["--signal=KILL", TIME_LIMIT_SECONDS])
        .arg(program)
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null());
    command
        .env("JAVA_HOME", &*JAVA_HOME)
        .env("LC_ALL", "C.UTF-8")
        .env("TZ", "UTC")
        .env("DAVIT_CACHE_DIR", folder.join(".cache"));
    for variable in ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
        command.env_remove(variable);
    }
    let output = command.output().expect("coreutils' timeout is installed");
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Outcome { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Runs the JDK's compiler, which writes classes to `folder`.
pub fn javac<S: AsRef<OsStr>>(arguments: impl IntoIterator<Item = S>, folder: &Path) {
    let fixed = ["-J-XX:TieredStopAtLevel=1", "-J-Xshare:auto", "-nowarn", "-g", "-encoding", "UTF-8", "-d", "."];
    let all =
        fixed.into_iter().map(Into::into).chain(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
    let outcome = run(JAVA_HOME.join("bin/javac"), all, folder);
    assert_eq!(outcome.status, Some(0), "javac failed:\n{}", outcome.stderr);
}
