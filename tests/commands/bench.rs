use crate::Program;
use crate::support::{self, Outcome};
use serde_json::Value;

/// Version 1 of the format, which every later davit-bench must open.
const VERSION_1: &str = include_str!("results-1.json");

fn bench(program: &Program, arguments: &str) -> Outcome {
    support::run(env!("CARGO_BIN_EXE_davit-bench"), arguments.split(' '), program.0.path())
}

/// A folder with `old.json`, and a `new.json` in which `field` is larger by `factor` for the contenders named.
fn changed(field: &str, factor: f64, contenders: &[&str], edit: impl Fn(&mut Value)) -> Program {
    let mut results: Value = serde_json::from_str(VERSION_1).unwrap();
    for contender in results["benchmarks"][0]["contenders"].as_array_mut().unwrap() {
        if contenders.contains(&contender["name"].as_str().unwrap()) {
            for run in contender["runs"].as_array_mut().unwrap() {
                let value = run[field].as_f64().unwrap() * factor;
                run[field] = if run[field].is_u64() { (value as u64).into() } else { value.into() };
            }
        }
    }
    results["time"] = (results["time"].as_u64().unwrap() + 1).into();
    edit(&mut results);
    let folder = Program(tempfile::TempDir::new().unwrap());
    folder.write("old.json", VERSION_1);
    folder.write("new.json", results.to_string());
    folder
}

#[test]
fn compare_flags_only_what_passes_the_threshold() {
    let slower = changed("wall_seconds", 1.2, &["tiered"], |_| ());
    bench(&slower, "compare old.json new.json").expect(1, "SLOWER");
    bench(&slower, "compare new.json old.json").expect(0, "faster");
    bench(&slower, "compare old.json new.json --threshold 30").expect(0, "0 of 3");
    bench(&changed("peak_bytes", 1.2, &["tiered"], |_| ()), "compare old.json new.json --markdown")
        .expect(1, "| LARGER");
}

#[test]
fn a_shared_peer_cancels_a_slower_machine() {
    let folder = changed("wall_seconds", 1.5, &["tiered", "java"], |results| results["machine"]["cores"] = 64.into());
    bench(&folder, "compare old.json new.json").expect(0, "different machines");
}

#[test]
fn unusable_files_are_named_with_the_cause() {
    let folder = changed("wall_seconds", 1.0, &[], |results| results["version"] = 99.into());
    bench(&folder, "compare old.json new.json").expect(2, "new.json: its format has version 99");
    for (contents, cause) in
        [(&VERSION_1[..200], "cut short"), ("{\"results\": []}", "did not write it"), ("a,b", "not JSON")]
    {
        folder.write("new.json", contents);
        bench(&folder, "compare old.json new.json").expect(2, "new.json").expect(2, cause);
    }
    folder.write("new.json", format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n")));
    bench(&folder, "compare old.json new.json").expect(0, "0 of 3");
}

#[test]
fn the_report_marks_regressions_and_keeps_names_as_text() {
    let folder = changed("wall_seconds", 1.3, &["tiered"], |results| results["commit"] = "<b>x</b>".into());
    bench(&folder, "report new.json old.json --output page.html").expect(0, "");
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    assert!(page.contains("Regression at #2") && page.matches("<svg").count() == 2, "{page}");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<b>"), "{page}");
}

#[test]
fn a_failure_is_never_a_timing() {
    let program = Program::with_main(
        r#"switch (args[0]) {
            case "varies" -> System.out.println(System.nanoTime());
            case "hangs" -> Thread.sleep(60_000);
            default -> System.exit(3);
        }"#,
    );
    let run = |options: &str| bench(&program, &format!("run --mode int --runs 2 --json out.json {options}"));
    run("--output-varies -- Main varies").expect(0, "peak memory");
    run("-- Main varies").expect(1, "printed another result");
    run("--timeout 0.5 -- Main hangs").expect(1, "timed out");
    run("-- Main fails").expect(1, "exit status: 3");
    let results: Value = serde_json::from_slice(&program.read("out.json")).unwrap();
    assert_eq!(results["benchmarks"][0]["contenders"][0]["runs"], serde_json::json!([]));
}

#[test]
fn an_interrupted_run_leaves_the_old_results() {
    let program = Program::with_main("ProcessHandle.current().parent().get().destroy(); Thread.sleep(60_000);");
    program.write("out.json", VERSION_1);
    assert_ne!(bench(&program, "run --mode int --json out.json -- Main").status, Some(0));
    assert_eq!(program.read("out.json"), VERSION_1.as_bytes());
}

/// Rewrites both files, with a probe's time beside each run.
fn add_probes(folder: &Program, old_seconds: f64, new_seconds: f64) {
    for (file, seconds) in [("old.json", old_seconds), ("new.json", new_seconds)] {
        let mut results: Value = serde_json::from_slice(&folder.read(file)).unwrap();
        let contenders = results["benchmarks"][0]["contenders"].as_array_mut().unwrap();
        contenders.retain(|contender| contender["peer"].is_null());
        for run in contenders.iter_mut().flat_map(|contender| contender["runs"].as_array_mut().unwrap()) {
            run["probe_seconds"] = seconds.into();
        }
        folder.write(file, results.to_string());
    }
}

#[test]
fn compare_cannot_tell_when_the_machine_has_changed() {
    let compare = |factor, old_probe, new_probe| {
        let folder = changed("wall_seconds", factor, &["tiered"], |_| ());
        add_probes(&folder, old_probe, new_probe);
        bench(&folder, "compare old.json new.json")
    };
    compare(1.3, 0.01, 0.01).expect(1, "SLOWER");
    compare(1.3, 0.01, 0.013).expect(2, "The machine, or its load, changed");
    // A quieter machine may hide a slowdown.
    compare(1.0, 0.013, 0.01).expect(2, "The machine, or its load, changed");
    compare(3.0, 0.01, 0.013).expect(1, "SLOWER");
}

#[test]
fn versus_shows_the_counters_behind_a_regression() {
    let program = Program::with_main(
        r#"byte[][] kept = new byte[Integer.parseInt(args[0])][];
        for (int i = 0; i < kept.length; i++) java.util.Arrays.fill(kept[i] = new byte[100_000], (byte) 1);"#,
    );
    let versus = |old: &str, new: &str, more: &[&str]| {
        let [old, new] = [old, new].map(|count| format!("{} Main {count}", env!("CARGO_BIN_EXE_davit")));
        let arguments = ["versus", "--time", "0.1", "--old", &old, "--new", &new];
        support::run(env!("CARGO_BIN_EXE_davit-bench"), arguments.iter().chain(more).copied(), program.0.path())
    };
    versus("1", "2000", &[]).expect(1, "LARGER").expect(1, "minor collections").expect(1, "longest stall");
    versus("1", "many", &[]).expect(2, "the new side of command failed");
    versus("1", "many", &["--bisect"]).expect(125, "the new side of command failed");
}

#[test]
fn every_manifest_can_be_listed() {
    let folder = Program(tempfile::TempDir::new().unwrap());
    bench(&folder, "list").expect(0, "basics/locking").expect(0, "apps/h2");
    bench(&folder, "list --packages apps/h2").expect(0, "libh2-java");
    bench(&folder, "run nothing").expect(2, "there is no suite or benchmark 'nothing'");
}
