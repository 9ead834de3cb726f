//! Applying `-X` and `-XX` options.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

use davit_flags::{Flag, Flags, Origin, Value, parse_size};
use davit_tools::log::Subject;

use super::hints::closest;
use super::spelling::{CommandLine, split_once};
use super::{Exit, Mode, Options, Stream, Target};

const SMALLEST_HEAP: u64 = 2 << 20;
const SMALLEST_STACK: u64 = 136 << 10;
const LARGEST_STACK: u64 = 1 << 30;

const EXTRA_HELP: &str = "\
  -Xbatch                   Wait for compilations
  -Xbootclasspath/a:<path>  Append to the boot class path
  -Xinternalversion         Print davit's own version and exit
  -Xlog:gc[:<file>]         Log collections; -Xlog:help has the other tags
  -Xmn<size>                Size of the young generation
  -Xnoclassgc               Never unload classes
  -Xrs                      Leave SIGINT, SIGTERM, SIGHUP and SIGQUIT alone
  -Xshare:off               Same as --no-cache
  -XshowSettings[:<topic>]  Print settings and continue
  -Xverify:none|remote|all  Verify no classes, all but the boot loader's (the default), or all";

enum Refusal {
    /// `-XX:+IgnoreUnrecognizedVMOptions` excuses this.
    Unrecognised(String),
    Invalid(String),
    Help,
}

pub fn apply(line: &CommandLine, options: &mut Options, notices: &mut Vec<String>) -> Result<(), Exit> {
    // It applies to the options on either side of it.
    let mut words = line.vm_options.iter().map(|(word, _)| word.as_bytes());
    let leniency = words.rfind(|word| word.ends_with(b"IgnoreUnrecognizedVMOptions"));
    let is_lenient = line.ignores_unrecognised || leniency.is_some_and(|word| word.starts_with(b"-XX:+"));
    if let Some(complaint) = line.unrecognised.first().filter(|_| !is_lenient) {
        return Err(Exit::cannot_create_vm(complaint.clone()));
    }
    for (word, origin) in &line.vm_options {
        let outcome = match word.as_bytes().strip_prefix(b"-XX:") {
            Some(flag) => apply_flag(OsStr::from_bytes(flag), *origin, &mut options.flags),
            None => apply_extra(word, options),
        };
        match outcome {
            Err(Refusal::Unrecognised(_)) if is_lenient => {}
            Err(Refusal::Unrecognised(problem) | Refusal::Invalid(problem)) => {
                return Err(Exit::cannot_create_vm(problem));
            }
            Err(Refusal::Help) => return Err(Exit::printing(davit_tools::log::options::HELP.into(), Stream::Stdout)),
            Ok(()) => {}
        }
    }
    draw_consequences(options, notices);
    check_sizes(&options.flags).map_err(|problem| Exit::cannot_create_vm(problem.to_owned()))
}

/// For the flags that stand for another option.
fn draw_consequences(options: &mut Options, notices: &mut Vec<String>) {
    let flags = &options.flags;
    let never_compiles = flags.number("TieredStopAtLevel") == 0 || flags.real("CompileThresholdScaling") == 0.0;
    if never_compiles || !flags.is_on("UseCompiler") {
        options.mode = Mode::Interpret;
    } else if !flags.is_on("UseInterpreter") {
        options.mode = Mode::Compile;
    }
    if (flags.is_on("PrintGC") || flags.is_on("PrintGCDetails")) && !options.log.has(Subject::Collections) {
        options.log.apply("gc");
    }
    if !flags.is_on("BytecodeVerificationRemote") && flags.is_on("PrintWarnings") {
        notices.push("davit: warning: without verification, a wrong class file can crash the VM".to_owned());
    }
    // These ask HotSpot to write an archive in place of running a program. davit's cache needs no such step.
    if flags.is_on("DumpSharedSpaces") || flags.text("AOTMode").is_some_and(|mode| mode == "create") {
        options.in_place_of_program = Some(Target::Nothing);
    }
    if flags.is_on("PrintWarnings") {
        let missed = flags.missed().map(|flag| format!("-XX:{}", flag.name)).chain(options.missed.iter().cloned());
        notices.extend(
            BTreeSet::from_iter(missed)
                .into_iter()
                .map(|it| format!("davit: warning: {it} is not supported, and has no effect")),
        );
    }
    if flags.is_set("AutoBoxCacheMax") {
        options.set_property("java.lang.Integer.IntegerCache.high", flags.number("AutoBoxCacheMax").to_string());
    }
}

fn check_sizes(flags: &Flags) -> Result<(), &'static str> {
    let max = flags.is_set("MaxHeapSize").then(|| flags.number("MaxHeapSize"));
    match (flags.positive("InitialHeapSize"), max, flags.number("ThreadStackSize") << 10) {
        (_, Some(..SMALLEST_HEAP), _) => Err("Too small maximum heap"),
        (Some(initial), Some(max), _) if initial > max => {
            Err("Initial heap size set to a larger value than the maximum heap size")
        }
        (_, _, 1..SMALLEST_STACK) => Err("The Java thread stack size specified is too small. Specify at least 136k"),
        _ => Ok(()),
    }
}

/// Says whether the option is one of those that give a size.
fn apply_size(text: &str, flags: &mut Flags) -> Result<bool, Refusal> {
    let sizes: [(_, _, &[_]); 5] = [
        ("mx", "maximum heap", &["MaxHeapSize"]),
        ("ms", "initial heap", &["InitialHeapSize", "MinHeapSize"]),
        ("mn", "initial young generation", &["NewSize", "MaxNewSize"]),
        ("ss", "thread stack", &["ThreadStackSize"]),
        ("maxjitcodesize", "maximum code cache", &["ReservedCodeCacheSize"]),
    ];
    for (letters, what, names) in sizes {
        // The spelling without an X dates from Java 1.1, and scripts still use it.
        let ancient = text[1..].strip_prefix(letters).filter(|size| size.starts_with(|c: char| c.is_ascii_digit()));
        let Some(size) = text.strip_prefix("-X").and_then(|rest| rest.strip_prefix(letters)).or(ancient) else {
            continue;
        };
        let size = match (letters, parse_size(size)) {
            ("mx", Some(0)) | (_, None) => return Err(Refusal::Invalid(format!("Invalid {what} size: {text}"))),
            ("ss", Some(size)) if size > LARGEST_STACK => {
                let problem = "The Java thread stack size specified is too large. Specify at most 1g";
                return Err(Refusal::Invalid(problem.into()));
            }
            ("ss", Some(size)) => size.div_ceil(1 << 10),
            (_, Some(size)) => size,
        };
        names.iter().for_each(|name| flags.set(name, size, Origin::CommandLine));
        return Ok(true);
    }
    Ok(false)
}

fn apply_extra(word: &OsStr, options: &mut Options) -> Result<(), Refusal> {
    const VERIFICATION: [&str; 2] = ["BytecodeVerificationLocal", "BytecodeVerificationRemote"];
    const NO_EFFECT: [&str; 3] = ["-Xmaxf", "-Xminf", "-XXaltjvm="];
    let text = word.to_string_lossy();
    if NO_EFFECT.iter().any(|start| text.starts_with(start)) || apply_size(&text, &mut options.flags)? {
        return Ok(());
    }
    let (name, value) = split_once(word, b':');
    let raw_value = value.unwrap_or_default();
    let mut switch = |name, is_on: bool| options.flags.set(name, is_on, Origin::CommandLine);
    let mut verify = |scope: [bool; 2]| VERIFICATION.into_iter().zip(scope).for_each(|(name, on)| switch(name, on));
    match (name.to_str().unwrap_or_default(), &*raw_value.to_string_lossy()) {
        ("-Xverify", "" | "all") | ("-verify" | "-Xfuture", "") => verify([true, true]),
        ("-Xverify", "remote") | ("-verifyremote", "") => verify([false, true]),
        ("-Xverify", "none") | ("-noverify", "") => verify([false, false]),
        ("-Xverify", _) => return Err(Refusal::Unrecognised(format!("Unrecognized verification option: {text}"))),
        ("-Xbatch", "") => switch("BackgroundCompilation", false),
        ("-Xrs", "") => switch("ReduceSignalUsage", true),
        ("-Xnoclassgc" | "-noclassgc", "") => switch("ClassUnloading", false),
        ("-Xcheck", "jni") => switch("CheckJNICalls", true),
        ("-Xshare", "dump") => switch("DumpSharedSpaces", true),
        ("-Xshare", "off") => options.cache = false,
        ("-Xdiag", "") => options.set_property("sun.java.launcher.diag", "true"),
        ("-Xbootclasspath/a", _) => options.boot_class_path_append.extend(std::env::split_paths(raw_value)),
        ("-XshowSettings", _) => options.show_settings = Some(text.into_owned()),
        ("-Xinternalversion", "") => options.in_place_of_program = Some(Target::InternalVersion),
        ("-verbose", "" | "class") => options.log.apply("class+load"),
        ("-verbose", "gc") | ("-verbosegc", "") => options.log.apply("gc"),
        ("-Xloggc", file) => options.log.apply(&format!("gc:file=\"{file}\"")),
        ("-Xlog", "help") => return Err(Refusal::Help),
        ("-Xlog", selection) => options.log.apply(selection),
        ("-verbose" | "-splash", _) | ("-Xprof", "") => options.missed.push(text.into_owned()),
        ("-Xshare", "on" | "auto") => {}
        ("-Xdebug" | "-debug" | "-Xnoagent" | "-cs" | "-checksource" | "-noasyncgc", "") => {}
        _ => return Err(Refusal::Unrecognised(format!("Unrecognized option: {text}"))),
    }
    Ok(())
}

/// `option` is what follows `-XX:`.
fn apply_flag(option: &OsStr, origin: Origin, flags: &mut Flags) -> Result<(), Refusal> {
    let text = option.to_string_lossy();
    let sign = text.starts_with(['+', '-']).then(|| text.starts_with('+'));
    let unsigned = &text[usize::from(sign.is_some())..];
    let (name, rest) = unsigned.split_at(unsigned.find(['=', ':']).unwrap_or(unsigned.len()));
    let Some(flag) = Flag::find(name) else {
        let hint = closest(name, Flag::all().map(|known| known.name)).and_then(Flag::find);
        let hint = hint.map(|known| format!("\nDid you mean '{}'?", known.example())).unwrap_or_default();
        return Err(Refusal::Unrecognised(format!("Unrecognized VM option '{unsigned}'{hint}")));
    };
    let improper = || Refusal::Invalid(format!("Improperly specified VM option '{unsigned}'"));
    let value = match (flag.is_switch(), sign) {
        (true, Some(is_on)) if rest.is_empty() => is_on.into(),
        (true, Some(_)) => return Err(improper()),
        (true, None) => return Err(Refusal::Unrecognised(format!("Missing +/- setting for VM option '{unsigned}'"))),
        (false, Some(_)) => {
            return Err(Refusal::Unrecognised(format!("Unexpected +/- setting in VM option '{unsigned}'")));
        }
        // Flight Recorder's flags may stand alone, or have a colon before their values.
        _ if name.contains("FlightRecord") => {
            let own = rest
                .get(1..)
                .filter(|it| !it.is_empty())
                .or((name == "StartFlightRecording").then_some("dumponexit=false"));
            Value::Text(Vec::from_iter(flags.text(name).into_iter().chain(own.map(Into::into))).join("\n".as_ref()))
        }
        // The second form replaces what a flag has gathered.
        _ if !rest.starts_with('=') && !rest.starts_with(":=") => return Err(improper()),
        _ => match flag.parse(split_once(option, b'=').1.unwrap_or_default()) {
            Some(Value::Text(line)) if flag.accumulates() && rest.starts_with('=') => {
                Value::Text(flags.text(name).into_iter().chain([line]).collect::<Vec<OsString>>().join("\n".as_ref()))
            }
            Some(value) => value,
            // A way of asking for the default.
            None if rest == "=-1" => {
                flags.reset(name);
                return Ok(());
            }
            None => return Err(improper()),
        },
    };
    flags.set(name, value, origin);
    Ok(())
}

/// The text of `--help-extra`.
pub fn help() -> String {
    let mut text = format!("Extra options:\n  {EXTRA_HELP}");
    for (heading, is_honoured) in [("Honoured", true), ("Accepted with no effect", false)] {
        _ = write!(text, "\n\n{heading}:");
        for flag in Flag::all().filter(|flag| flag.is_honoured == is_honoured) {
            _ = write!(text, "\n  -XX:{}", flag.example());
        }
    }
    text
}
