//! The commands that the JDK's own modules carry out: Flight Recorder, the JMX agent, and agents.

use super::arguments::{Arguments, split};
use crate::agents::{Origin, Package};
use crate::java::{call, call_on, class_named, construct, load_module, text};
use crate::jvmti::Library;
use crate::log::{self, Subject};
use davit_classfile::Type;
use davit_flags::parse_size;
use davit_natives::settings::settings;
use davit_natives::support::{elements, illegal_argument};
use davit_runtime::services::objects::{boxing, strings};
use davit_runtime::{Handle, Result, Thread, Value, vm};

fn recorder_command(thread: &Thread, name: &str) -> Result<Handle> {
    load_module(thread, "jdk.jfr")?;
    construct(thread, class_named(thread, &format!("jdk/jfr/internal/dcmd/DCmd{name}"))?, &[])
}

fn joined(lines: Value) -> String {
    lines.reference().into_iter().flat_map(elements).flatten().map(|line| strings::to_rust(line) + "\n").collect()
}

fn execute(thread: &Thread, name: &str, source: &str, options: &str, separator: u8) -> Result<String> {
    let arguments = [text(thread, source)?, text(thread, options)?, Value::Int(separator.into())];
    call_on(thread, recorder_command(thread, name)?, "execute", &arguments).map(joined)
}

pub fn recorder(thread: &Thread, name: &str, given: &Arguments) -> Result<String> {
    execute(thread, name, "attach", given.text("options"), b' ')
}

/// `name` is what follows `JFR.`.
pub fn recorder_help(thread: &Thread, name: &str) -> Result<String> {
    if name == "configure" {
        return Ok(String::from_iter(RECORDER_SETTINGS.map(|(name, _)| format!("\t[{name}=<value>]\n"))));
    }
    let command = recorder_command(thread, &(name[..1].to_uppercase() + &name[1..]))?;
    let method = if command.class().methods().iter().any(|it| it.name == b"getHelp") { "getHelp" } else { "printHelp" };
    call_on(thread, command, method, &[]).map(joined)
}

/// For one `-XX:StartFlightRecording`.
pub fn start_recording(thread: &Thread, options: &str) -> Result<()> {
    let output = execute(thread, "Start", "internal", options, b',')?;
    output.lines().for_each(|line| log::write(Subject::RecorderStart, format_args!("{line}")));
    Ok(())
}

/// In the order of `DCmdConfigure.execute`'s parameters. The last two share one, each in its own releases.
const RECORDER_SETTINGS: [(&str, Type); 10] = [
    ("repositorypath", Type::Reference),
    ("dumppath", Type::Reference),
    ("stackdepth", Type::Int),
    ("globalbuffercount", Type::Long),
    ("globalbuffersize", Type::Long),
    ("thread_buffer_size", Type::Long),
    ("memorysize", Type::Long),
    ("maxchunksize", Type::Long),
    ("samplethreads", Type::Boolean),
    ("preserve-repository", Type::Boolean),
];

fn configure_with(thread: &Thread, words: Vec<String>, is_verbose: bool) -> Result<String> {
    let mut values = [Value::Reference(None); RECORDER_SETTINGS.len()];
    for word in words {
        let (name, value) = word.split_once('=').unwrap_or((&word, "true"));
        let name = match name {
            "repository" => "repositorypath",
            "numglobalbuffers" => "globalbuffercount",
            "threadbuffersize" => "thread_buffer_size",
            // These bear only on what davit does not record.
            "old-object-queue-size" | "retransform" => continue,
            other => other,
        };
        let refuse = || illegal_argument(thread, format!("Flight Recorder has no setting {word}"));
        let position = RECORDER_SETTINGS.iter().position(|setting| setting.0 == name).ok_or_else(refuse)?;
        let number = || parse_size(value).ok_or_else(refuse);
        values[position] = match RECORDER_SETTINGS[position].1 {
            Type::Reference => text(thread, value)?,
            Type::Int => {
                boxing::wrap(thread, Value::Int(number()?.try_into().map_err(|_| refuse())?), Type::Int)?.into()
            }
            Type::Long => boxing::wrap(thread, Value::Long(number()? as i64), Type::Long)?.into(),
            _ => boxing::wrap(thread, (value == "true").into(), Type::Boolean)?.into(),
        };
    }
    let [common @ .., old, new] = values;
    let arguments = [&[is_verbose.into()], &common[..], &[if vm().config.release < 21 { old } else { new }]].concat();
    call_on(thread, recorder_command(thread, "Configure")?, "execute", &arguments).map(joined)
}

pub fn configure(thread: &Thread, given: &Arguments) -> Result<String> {
    configure_with(thread, split(given.text("options"), char::is_whitespace), true)
}

/// For one `-XX:FlightRecorderOptions`.
pub fn configure_recorder(thread: &Thread, options: &str) -> Result<()> {
    configure_with(thread, split(options, |character| character == ','), false).map(drop)
}

/// Calls one of the JMX agent's methods.
pub fn management(thread: &Thread, method: &str, arguments: &[Value]) -> Result<String> {
    load_module(thread, "jdk.management.agent")?;
    let result = call(thread, class_named(thread, "jdk/internal/agent/Agent")?, method, arguments)?;
    Ok(if let Value::Reference(Some(text)) = result { strings::to_rust(text) } else { String::new() })
}

/// As the system properties ask.
pub fn start_management(thread: &Thread) -> Result<()> {
    management(thread, "startAgent", &[]).map(drop)
}

pub fn start_remote(thread: &Thread, given: &Arguments) -> Result<String> {
    let properties =
        split(given.text("options"), char::is_whitespace).into_iter().map(|it| format!("com.sun.management.{it}"));
    management(thread, "startRemoteManagementAgent", &[text(thread, &Vec::from_iter(properties).join(","))?])
}

pub fn load_agent(thread: &Thread, given: &Arguments) -> Result<String> {
    let (library, option) = (given.text("library"), given.get("option"));
    if settings().dynamic_agents == Some(false) {
        return Err(illegal_argument(thread, crate::agents::NO_DYNAMIC_AGENTS));
    }
    let status = if library.ends_with(".jar") {
        let agent = option.map_or(library.into(), |option| format!("{library}={option}"));
        Package::open(thread, agent.as_ref(), Origin::Attach)?.start(thread).map(|()| 0)?
    } else {
        let attached = Library::open(library.as_ref(), true)
            .and_then(|it| it.attach(thread, option.unwrap_or_default().as_bytes()));
        attached.map_err(|problem| illegal_argument(thread, problem))?
    };
    Ok(format!("return code: {status}\n"))
}
