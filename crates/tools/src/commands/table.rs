//! Every diagnostic command.

use super::arguments::Form::{self, Optional, Required, Rest, Switch};
use super::arguments::{Arguments, Parameter};
use super::{heap, services, state};
use crate::management::thread_dump;
use davit_heap::Collection;
use davit_natives::settings::{VM_NAME, settings};
use davit_natives::support::illegal_argument;
use davit_runtime::{Result, Thread, vm};
use std::fmt::Write;

pub struct Command {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: &'static [Parameter],
    pub run: fn(&Thread, &Arguments) -> Result<String>,
    /// The first release of the JDK that has what it needs.
    since: u16,
}

const DONE: &str = "";
const ALL: Parameter = Parameter("-all", Switch, "Do not collect first");
const PARALLEL: Parameter = Parameter("-parallel", Form::Option, "Has no effect");
const JDKS: &[Parameter] = &[Parameter("options", Rest, "The JDK's own")];

macro_rules! commands {
    ($($name:literal $(since $since:literal)?, $description:literal, $parameters:expr, $run:expr;)*) => {
        &[$(Command { name: $name, description: $description, parameters: $parameters, run: $run, since: 0 $(+ $since)? }),*]
    };
}

static COMMANDS: &[Command] = commands! {
    "Compiler.codelist", "List the compiled methods, with their tiers and sizes.", &[], |it, _| Ok(state::code(it));
    "Compiler.exits", "List where compiled code has gone back to the interpreter, and why.", &[], |it, _| Ok(state::exits(it));
    "GC.class_histogram", "Count each class's instances and bytes. This stops the program.", &[ALL, PARALLEL], |it, given| {
        Ok(heap::histogram(it, !given.is_on("-all")))
    };
    "GC.finalizer_info", "Count the objects that wait for their finalizers.", &[], |thread, _| heap::finalizable(thread);
    "GC.heap_dump", "Write the heap in the hprof format. This stops the program.", &[
        Parameter("filename", Required, "The file, in which %p is the process id"),
        ALL,
        Parameter("-gz", Form::Option, "A level of gzip, from 1 to 9"),
        Parameter("-overwrite", Switch, "Replace the file if it exists"),
        PARALLEL,
    ], heap::dump;
    "GC.heap_info", "Show how full the heap is.", &[], |_, _| Ok(heap::info());
    "GC.run", "Run a full collection. This stops the program.", &[], |thread, _| {
        thread.collect(Collection::Full, "Diagnostic Command");
        Ok(DONE.into())
    };
    "GC.run_finalization", "Run the finalizers that are due.", &[], |thread, _| heap::finalize(thread).map(|()| DONE.into());
    "JFR.check", "Show the flight recordings.", JDKS, |it, given| services::recorder(it, "Check", given);
    "JFR.configure", "Show or change Flight Recorder's settings.", JDKS, services::configure;
    "JFR.dump", "Copy a flight recording to a file.", JDKS, |it, given| services::recorder(it, "Dump", given);
    "JFR.start", "Start a flight recording.", JDKS, |it, given| services::recorder(it, "Start", given);
    "JFR.stop", "Stop a flight recording.", JDKS, |it, given| services::recorder(it, "Stop", given);
    "JFR.view" since 21, "Show a table of recorded events.", JDKS, |it, given| services::recorder(it, "View", given);
    "JVMTI.agent_load", "Load a native agent, or a Java agent's jar.", &[
        Parameter("library", Required, "Its absolute path"),
        Parameter("option", Optional, "What it is given"),
    ], services::load_agent;
    "JVMTI.data_dump", "Ask native agents for their data.", &[], |_, _| {
        crate::jvmti::request_data_dump();
        Ok(DONE.into())
    };
    "ManagementAgent.start", "Start the remote JMX agent. Its properties go without com.sun.management.", JDKS, services::start_remote;
    "ManagementAgent.start_local", "Start the local JMX agent.", &[], |it, _| services::management(it, "startLocalManagementAgent", &[]);
    "ManagementAgent.status", "Show the JMX agents.", &[], |it, _| services::management(it, "getManagementAgentStatus", &[]);
    "ManagementAgent.stop", "Stop the remote JMX agent.", &[], |it, _| services::management(it, "stopRemoteManagementAgent", &[]);
    "System.trim_native_heap", "Have the C library give free memory back.", &[], |thread, _| {
        // SAFETY: it has no preconditions.
        let has_trimmed = thread.blocking(|| unsafe { libc::malloc_trim(0) }) != 0;
        Ok(if has_trimmed { "Memory has been given back.\n" } else { "There was none to give back.\n" }.into())
    };
    "Thread.dump_to_file" since 21, "Write every thread's stack to a file, virtual threads' too.", &[
        Parameter("filepath", Required, "The file"),
        Parameter("-format", Form::Option, "plain or json"),
        Parameter("-overwrite", Switch, "Replace the file if it exists"),
    ], state::dump_threads;
    "Thread.print", "Show every platform thread's stack and locks.", &[
        Parameter("-l", Switch, "Show java.util.concurrent's locks too, which takes a pass over the heap"),
        Parameter("-e", Switch, "Has no effect"),
    ], |thread, given| Ok(thread_dump(thread, given.is_on("-l")));
    "VM.cache", "Show what the cache has given this run.", &[], |_, _| Ok((settings().describe_cache)());
    "VM.classloader_stats", "Count each class loader's classes.", &[], |thread, _| Ok(state::loaders(thread));
    "VM.command_line", "Show how the VM was started.", &[], |_, _| Ok(state::command_line());
    "VM.dynlibs", "Show the process's mappings.", &[], |_, _| Ok(std::fs::read_to_string("/proc/self/maps").unwrap_or_default());
    "VM.flags", "Show the flags that have been set.", &[Parameter("-all", Switch, "Show every flag")], |_, given| {
        let flags = settings().flags.read();
        Ok(if given.is_on("-all") { flags.table() } else { flags.command_line() } + "\n")
    };
    "VM.info", "Show the version, the command line, the heap and the counters.", &[], |thread, _| {
        run(thread, "VM.version\nVM.uptime\nVM.command_line\nVM.flags\nGC.heap_info\nVM.cache\nVM.stats")
    };
    "VM.log", "Show or change what is logged, as -Xlog does.", &[
        Parameter("what", Form::Option, "The selections"),
        Parameter("output", Form::Option, "stdout, stderr or a file"),
        Parameter("decorators", Form::Option, "What each line starts with"),
        Parameter("output_options", Form::Option, "filecount and filesize"),
        Parameter("disable", Switch, "Turn all logs off"),
        Parameter("list", Switch, "Show the logs"),
    ], |_, given| Ok(state::log(given));
    "VM.set_flag", "Change a manageable flag.", &[
        Parameter("name", Required, "The flag"),
        Parameter("value", Optional, "Its new value"),
    ], state::set_flag;
    "VM.stats", "Show the counters of --stats.", &[], |_, _| {
        Ok((settings().counters)().iter().map(|(label, count)| format!("{label}: {count}\n")).collect())
    };
    "VM.system_properties", "Show the system properties.", &[], |thread, _| state::properties(thread);
    "VM.uptime", "Show how long the VM has run.", &[Parameter("-date", Switch, "Show the time too")], |_, given| {
        let date = if given.is_on("-date") { crate::log::local_time() + ": " } else { String::new() };
        Ok(format!("{date}{:.3} s\n", vm().started.elapsed().as_secs_f64()))
    };
    "VM.version", "Show the versions of the VM and the JDK.", &[], |_, _| {
        let version = &settings().vm_version;
        Ok(format!("{VM_NAME} version {version}\nJDK {}\n", version.split(['+', '-']).next().unwrap_or_default()))
    };
    "help", "List the commands, or describe one.", &[
        Parameter("command", Optional, "Its name"),
        Parameter("-all", Switch, "List them with their descriptions"),
    ], help;
};

pub fn all() -> impl Iterator<Item = &'static Command> {
    COMMANDS.iter().filter(|command| command.since <= vm().config.release)
}

pub fn find(thread: &Thread, name: &str) -> Result<&'static Command> {
    all().find(|command| command.name == name).ok_or_else(|| illegal_argument(thread, "Unknown diagnostic command"))
}

/// Runs each line, which is a command's name and its arguments, and gives what they print.
pub fn run(thread: &Thread, lines: &str) -> Result<String> {
    let lines = lines.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let run = |line: &str| {
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let command = find(thread, name)?;
        (command.run)(thread, &Arguments::parse(thread, command.parameters, rest)?)
    };
    lines.take_while(|&line| line != "stop").map(run).collect()
}

fn help(thread: &Thread, given: &Arguments) -> Result<String> {
    let Some(name) = given.get("command") else {
        let line = |it: &Command| {
            if given.is_on("-all") { format!("{}\n\t{}\n", it.name, it.description) } else { format!("{}\n", it.name) }
        };
        let list = String::from_iter(all().map(line));
        return Ok(format!(
            "The following commands are available:\n{list}\nFor more about one, use 'help <command>'.\n"
        ));
    };
    let command = find(thread, name)?;
    let mut text = format!("{name}\n{}\n", command.description);
    if let Some(own) = name.strip_prefix("JFR.") {
        return Ok(text + &services::recorder_help(thread, own)?);
    }
    for Parameter(name, form, description) in command.parameters {
        let shown = match form {
            Switch => format!("[{name}]"),
            Form::Option => format!("[{name}=<value>]"),
            Required => format!("<{name}>"),
            Optional | Rest => format!("[<{name}>]"),
        };
        _ = writeln!(text, "\t{shown}: {description}");
    }
    Ok(text)
}
