//! The IR before and after each pass, and the machine code of the fast paths, for the methods of `snapshots/Inputs.java`.
//! `INSTA_UPDATE=always cargo test -p davit-compiler snapshots` rewrites the expected text.

use crate::model::{self, History, Library, Model};
use davit_abi::compiled::{Request, Tier};
use davit_compiler::{Compiler, Listing, Processor};
use std::process::Command;
use std::sync::LazyLock;

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let classes = tempfile::TempDir::new().unwrap();
    let mut javac = Command::new(model::java_home().join("bin/javac"));
    javac.args(["--release", "17", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compiler/snapshots/Inputs.java"), "-d"]);
    assert!(javac.arg(classes.path()).status().unwrap().success());
    let inputs = classes.path().read_dir().unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap().into());
    model::library(inputs)
});

fn compile(method: &str) -> Listing {
    let class = &LIBRARY[&b"Inputs"[..]];
    let index = class.file.methods.iter().position(|known| known.name == method.as_bytes()).unwrap();
    let request = Request { tier: Tier::Optimised, speculates: true, counts: false, is_stressed: false, osr_bci: None };
    let (mut model, mut listing) = (Model::new(&LIBRARY, (class, index), History::Uneventful), Listing::default());
    Compiler::new(Processor::Oldest).compile(&mut model, request, Some(&mut listing)).unwrap();
    listing
}

/// Numbers values, blocks and exits as they first appear, so that a change elsewhere leaves the text alone.
fn renumber(text: &str) -> String {
    let mut seen: Vec<&str> = Vec::new();
    let pieces = text.split_inclusive(|letter: char| !letter.is_alphanumeric()).map(|piece| {
        let word = piece.trim_end_matches(|letter: char| !letter.is_alphanumeric());
        let prefix = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
        if prefix == word || !["v", "b", "exit"].contains(&prefix) {
            return piece.to_owned();
        }
        if !seen.contains(&word) {
            seen.push(word);
        }
        let number = seen.iter().filter(|other| other.starts_with(prefix)).position(|other| *other == word).unwrap();
        format!("{prefix}{number}{}", &piece[word.len()..])
    });
    pieces.collect()
}

fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!({snapshot_path => "snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn each_pass_makes_its_change() {
    for (name, stage, method) in [
        ("threading", "threading", "threading"),
        ("simplify", "simplify", "simplify"),
        ("escape", "escape", "escape"),
        ("escape-merged", "escape", "merged"),
        ("selects", "selects", "selects"),
        ("closed-forms", "closed forms", "series"),
        ("hoisting", "hoisting and ranges", "hoisting"),
        ("ranges", "hoisting and ranges", "sum"),
        ("strips", "strips", "sum"),
        ("vectors", "vectors and unrolling", "sum"),
        ("unrolling", "vectors and unrolling", "unrolling"),
        ("rotation", "rotation", "hoisting"),
        ("locks", "locks", "locks"),
        ("sinking", "sinking", "sinking"),
        ("prologue", "prologue", "prologue"),
        ("invalidation", "invalidation", "invalidation"),
        ("assumption", "invalidation", "assumption"),
        ("guards", "guards", "guards"),
        ("anchors", "anchors", "anchors"),
        ("deferral", "deferral", "deferral"),
    ] {
        let stages = compile(method).stages;
        let change = stages.windows(2).find(|pair| pair[1].0 == stage && pair[0].1 != pair[1].1);
        let change = change.unwrap_or_else(|| panic!("{stage} leaves {method} as it is"));
        assert_snapshot(
            &format!("pass-{name}"),
            &renumber(&format!("Before:\n{}\nAfter:\n{}", change[0].1, change[1].1)),
        );
    }
}

#[test]
fn fast_paths_keep_their_instructions() {
    let objects = ["allocation", "arrayAllocation", "locking", "identityHash", "barriers"];
    for method in objects.into_iter().chain(["staticCall", "nativeCall", "virtualCall", "interfaceCall"]) {
        let code = compile(method).machine_code;
        let instructions: Vec<_> =
            code.lines().map(str::trim_end).filter(|line| !line.starts_with("  unwind")).collect();
        assert_snapshot(&format!("code-{method}"), &instructions.join("\n"));
    }
}
