//! What an attached process can ask for. Most of it is a diagnostic command under another name.

use crate::agents::{NO_DYNAMIC_AGENTS, Origin, Package};
use crate::commands;
use crate::java::{call, call_on, class_named};
use crate::jvmti::Library;
use davit_flags::{Flag, Value};
use davit_natives::settings::settings;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{Thread, Thrown};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// The output, or what went wrong.
type Reply = Result<Vec<u8>, String>;

pub fn perform(thread: &Thread, request: &[&[u8]]) -> Reply {
    let &[b"1", name, first, second, third] = request else { return Err("The request is not one of version 1".into()) };
    let texts = [first, second, third].map(|argument| String::from_utf8_lossy(argument).into_owned());
    let run = |command, words: &[&str]| {
        let words = words.iter().filter(|word| !word.is_empty()).map(|&word| word.into()).collect();
        commands::run_with(thread, command, words).map(String::into_bytes).map_err(|thrown| describe(thread, thrown))
    };
    let if_all = |argument: &str| if argument == "-all" { "-all" } else { "" };
    match (name, &texts) {
        (b"agentProperties", _) => serialized(thread, "serializeAgentPropertiesToByteArray"),
        (b"properties", _) => serialized(thread, "serializePropertiesToByteArray"),
        (b"load", _) => load_agent(thread, [first, second, third]),
        (b"datadump", _) => {
            commands::answer_quit(thread);
            Ok(Vec::new())
        }
        (b"threaddump", [options, ..]) => run("Thread.print", &[if options.contains('l') { "-l" } else { "" }]),
        (b"dumpheap", [file, which, level]) => run(
            "GC.heap_dump",
            &[file, if_all(which), &if level.is_empty() { level.clone() } else { format!("-gz={level}") }],
        ),
        (b"inspectheap", [which, file, _]) => {
            let histogram = run("GC.class_histogram", &[if_all(which)])?;
            let save = || std::fs::write(file, &histogram).map_err(|error| format!("Failed to write {file}: {error}"));
            if file.is_empty() {
                Ok(histogram)
            } else {
                save().map(|()| format!("Heap inspection file created: {file}\n").into())
            }
        }
        (b"setflag", [flag, value, _]) => run("VM.set_flag", &[flag, value]),
        (b"printflag", [flag, ..]) => Ok(show_flag(flag).into()),
        // A client shows a command's failure only if it comes as output.
        (b"jcmd", [lines, ..]) => {
            Ok(commands::run(thread, lines).unwrap_or_else(|thrown| describe(thread, thrown) + "\n").into())
        }
        _ => Err(format!("davit does not implement the operation {}", name.escape_ascii())),
    }
}

fn show_flag(name: &str) -> String {
    match Flag::find(name).map(|_| settings().flags.read().get(name).0) {
        Some(Value::Switch(is_on)) => format!("-XX:{}{name}\n", if is_on { '+' } else { '-' }),
        Some(value) => format!("-XX:{name}={value}\n"),
        None => format!("no such flag '{name}'\n"),
    }
}

/// Flight Recorder's refusals are meant for the user as they are.
fn describe(thread: &Thread, thrown: Thrown) -> String {
    let exception = thread.take_exception(thrown);
    let method = if exception.class().name.ends_with(b"/DCmdException") { "getMessage" } else { "toString" };
    let text = call_on(thread, exception, method, &[]).map_err(|second| thread.take_exception(second));
    text.ok().and_then(|text| text.reference()).map_or(exception.class().to_string(), strings::to_rust)
}

/// Prints the exception's trace, and gives its class's name.
fn report(thread: &Thread, thrown: Thrown) -> String {
    let exception = thread.take_exception(thrown);
    if let Err(second) = call(thread, known::THROWABLE.get(), "printStackTrace", &[exception.into()]) {
        thread.take_exception(second);
    }
    exception.class().to_string()
}

fn serialized(thread: &Thread, method: &str) -> Reply {
    let bytes = class_named(thread, "jdk/internal/vm/VMSupport").and_then(|support| call(thread, support, method, &[]));
    Ok(bytes.map_err(|thrown| report(thread, thrown))?.reference().map(|bytes| bytes.to_vec()).unwrap_or_default())
}

fn load_agent(thread: &Thread, [library, is_path, agent]: [&[u8]; 3]) -> Reply {
    /// The codes by which the JDK says that a jar is no agent, and that an agent did not start.
    const BAD_JAR: u32 = 100;
    const START_FAILED: u32 = 102;
    if settings().dynamic_agents == Some(false) {
        return Err(NO_DYNAMIC_AGENTS.into());
    }
    if library != b"instrument" {
        let status = Library::open(OsStr::from_bytes(library), is_path == b"true")?.attach(thread, agent)?;
        return Ok(format!("return code: {status}\n").into());
    }
    let report = |thrown| report(thread, thrown);
    let status = match Package::open(thread, OsStr::from_bytes(agent), Origin::Attach).map_err(report) {
        Ok(package) => package.start(thread).map_err(report).map_or(START_FAILED, |()| 0),
        Err(_) => BAD_JAR,
    };
    Ok(format!("return code: {status}\n").into())
}
