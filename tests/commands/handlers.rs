//! The interpreter's handlers pass control by calls that the optimiser must make jumps. Nothing else promises that it
//! has, so these tests read the machine code. `DAVIT_UNDER_TEST` names another build than this profile's.

use crate::support::{self, DAVIT};
use std::collections::HashMap;
use std::path::Path;

fn executable() -> String {
    std::env::var("DAVIT_UNDER_TEST").unwrap_or(DAVIT.into())
}

fn objdump(options: &str) -> String {
    let executable = executable();
    let outcome = support::run("objdump", options.split(' ').chain([&*executable]), Path::new("."));
    assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
    outcome.stdout
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim_start_matches("*ABS*+0x"), 16).ok()
}

#[test]
fn no_handler_calls_another() {
    let relocations = objdump("--dynamic-reloc");
    let slots: HashMap<u64, u64> = relocations
        .lines()
        .filter_map(|line| Some((hex(line.split_whitespace().next()?)?, hex(line.split_whitespace().last()?)?)))
        .collect();
    let listing = objdump("--disassemble --demangle --no-show-raw-insn --section=davit_handlers");
    let start_of = |line: &str| hex(line.strip_suffix(">:")?.split_once(" <")?.0);
    let handlers: Vec<u64> = listing.lines().filter_map(start_of).collect();
    assert!(handlers.len() > 200, "only {} handlers were found", handlers.len());

    let (mut handler, mut faults) = ("", Vec::new());
    for line in listing.lines() {
        if start_of(line).is_some() {
            handler = line;
        }
        let Some((_, operand)) = line.split_once("\tcall") else { continue };
        let is_harmless = match operand.split_whitespace().collect::<Vec<_>>()[..] {
            [slot, "#", address, ..] if slot.ends_with("(%rip)") => {
                hex(address).and_then(|address| slots.get(&address)).is_none_or(|target| !handlers.contains(target))
            }
            // Any other indirect call may be of the next instruction's handler.
            [target, ..] => hex(target).is_some_and(|target| !handlers.contains(&target)),
            [] => false,
        };
        if !is_harmless {
            faults.push(format!("{handler} {line}"));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn long_runs_of_instructions_leave_the_native_stack_flat() {
    let folder = tempfile::TempDir::new().unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/jtreg-lite/tests/interpreter/FlatNativeStack.java");
    support::javac([source], folder.path());
    let executable = Path::new(&executable()).canonicalize().unwrap();
    let expected = support::run(support::JAVA_HOME.join("bin/java"), ["FlatNativeStack"], folder.path()).stdout;
    for mode in ["--Xint", "-XX:CompileThreshold=100000000"] {
        support::run(&executable, [mode, "-Xss256k", "FlatNativeStack"], folder.path()).expect(0, &expected);
    }
}
