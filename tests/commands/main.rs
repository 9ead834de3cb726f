//! The commands, end to end.

mod agents;
mod bench;
mod cache;
mod class_image;
mod class_path;
mod debugger;
mod fatal;
mod flags;
mod generated;
mod handlers;
mod heap;
mod home;
mod hosting;
mod jit;
mod launch;
mod linux;
mod operations;
mod signals;
#[path = "../support/mod.rs"]
mod support;

use support::Outcome;
use tempfile::TempDir;

/// A folder with one compiled class, `Main`.
struct Program(TempDir);

impl Program {
    fn new(members: &str) -> Program {
        let program = Program(TempDir::new().unwrap());
        program.write("Main.java", format!("public class Main {{ {members} }}"));
        support::javac(["Main.java"], program.0.path());
        program
    }

    fn with_main(body: &str) -> Program {
        Program::new(&format!("public static void main(String[] args) throws Throwable {{ {body} }}"))
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    fn davit(&self, arguments: &str) -> Outcome {
        support::run(support::DAVIT, arguments.split(' '), self.0.path())
    }

    /// Runs a line of bash, in which `$0` is davit.
    fn shell(&self, line: &str) -> Outcome {
        support::run("bash", ["-c", line, support::DAVIT], self.0.path())
    }
}

impl Outcome {
    /// Checks the status, and that one of the outputs holds `text`.
    #[track_caller]
    fn expect(&self, status: i32, text: &str) -> &Outcome {
        assert!(self.status == Some(status) && (self.stdout.contains(text) || self.stderr.contains(text)), "{self:#?}");
        self
    }

    /// One of the numbers that `--stats` prints.
    #[track_caller]
    fn counter(&self, label: &str) -> u64 {
        let line = self.stderr.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(": "));
        line.unwrap_or_else(|| panic!("no {label} in {self:#?}")).parse().unwrap()
    }
}
