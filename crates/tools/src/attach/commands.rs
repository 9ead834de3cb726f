//! What an attached process can ask for.

use crate::agents::{Origin, Package, call};
use crate::jvmti::Library;
use crate::management::thread_dump;
use davit_natives::settings::settings;
use davit_runtime::services::objects::known;
use davit_runtime::{KnownClass, Thread, Thrown};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// The output, or what went wrong.
type Reply = Result<Vec<u8>, String>;
type Command = fn(&Thread, arguments: &[&[u8]]) -> Reply;

const COMMANDS: [(&str, Command); 4] = [
    ("agentProperties", |thread, _| serialized(thread, "serializeAgentPropertiesToByteArray")),
    ("load", load_agent),
    ("properties", |thread, _| serialized(thread, "serializePropertiesToByteArray")),
    ("threaddump", |thread, _| Ok(thread_dump(thread).into())),
];

static SUPPORT: KnownClass = KnownClass::new("jdk/internal/vm/VMSupport");

pub fn perform(thread: &Thread, request: &[&[u8]]) -> Reply {
    let [b"1", name, arguments @ ..] = request else { return Err("The request is not one of version 1".into()) };
    match COMMANDS.iter().find(|(known, _)| known.as_bytes() == *name) {
        Some((_, command)) => command(thread, arguments),
        None => Err(format!("davit does not implement the operation {}", name.escape_ascii())),
    }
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
    let bytes = SUPPORT.initialised(thread).and_then(|support| call(thread, support, method, &[]));
    Ok(bytes.map_err(|thrown| report(thread, thrown))?.reference().map(|bytes| bytes.to_vec()).unwrap_or_default())
}

fn load_agent(thread: &Thread, arguments: &[&[u8]]) -> Reply {
    /// The codes by which the JDK says that a jar is no agent, and that an agent did not start.
    const BAD_JAR: u32 = 100;
    const START_FAILED: u32 = 102;
    let &[library, is_path, agent] = arguments else { return Err("An agent is loaded with three arguments".into()) };
    if settings().dynamic_agents == Some(false) {
        return Err(
            "Dynamic agent loading is not enabled. Use -XX:+EnableDynamicAgentLoading to launch target VM.".into()
        );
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
