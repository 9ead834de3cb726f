//! The command line: `java`'s options and davit's own, as plain data.
//!
//! [`words`] splits argument files and environment variables. [`spelling`] finds where the program's arguments
//! start, and rewrites `java`'s spellings as long options for clap's [`grammar`]. [`flags`] applies `-X` and `-XX`
//! options, and [`properties`] translates what the class library expects as system properties.

mod flags;
mod grammar;
mod hints;
mod properties;
mod spelling;
#[cfg(test)]
mod tests;
pub mod tools;
mod words;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use davit_flags::Flags;
use davit_runtime::base::console;
use spelling::Given;

pub const JAVA_AGENT: &[u8] = b"-javaagent:";
const CANNOT_CREATE: &str =
    "\nError: Could not create the Java Virtual Machine.\nError: A fatal exception has occurred. Program will exit.";

/// For one of `Options::agents`.
pub fn is_java_agent(option: &std::ffi::OsStr) -> bool {
    option.as_encoded_bytes().starts_with(JAVA_AGENT)
}

/// What to run. Each variant holds what `LauncherHelper` expects for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Class(OsString),
    Jar(OsString),
    /// `module` or `module/class`.
    Module(OsString),
    /// The source launcher takes this file as its first argument, before [`Options::arguments`].
    Source(OsString),
    ListModules,
    DescribeModule(OsString),
    /// Create a JDK home in this folder, without starting a VM.
    MakeHome(PathBuf),
    CacheInfo,
    CacheClear,
    /// Print the JDK's version in one line, without starting a VM.
    FullVersion(Stream),
    InternalVersion,
    /// Boot, and exit. This serves `-version` and `--validate-modules`.
    Nothing,
    /// Whatever the process that embeds the VM calls.
    Host,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    pub fn print(self, line: &str) {
        match self {
            Stream::Stdout => console::out(line),
            Stream::Stderr => console::error(line),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Interpret,
    Compile,
    Mixed,
}

/// Names are in the order given and in the form that `AssertionStatusDirectives` wants: with dots, and without a
/// package's `...`. Later entries win.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assertions {
    pub user_default: bool,
    pub system_default: bool,
    pub classes: Vec<(String, bool)>,
    pub packages: Vec<(String, bool)>,
}

#[derive(Clone, Debug, PartialEq, smart_default::SmartDefault)]
pub struct Options {
    #[default(Target::Nothing)]
    pub target: Target,
    /// The target that a `-X` or `-XX` option asks for.
    pub(super) in_place_of_program: Option<Target>,
    /// The arguments of `main`.
    pub arguments: Vec<OsString>,
    /// Load the main class, but do not run it.
    pub dry_run: bool,
    /// Where to print the version, before running the target.
    pub show_version: Option<Stream>,
    /// The whole `-XshowSettings` option, as `LauncherHelper.showSettings` takes it.
    pub show_settings: Option<String>,
    pub java_home: Option<PathBuf>,
    /// System properties, each once. They include `java.class.path`, `sun.java.command` and the module options.
    pub properties: Vec<(OsString, OsString)>,
    /// The VM's options as `RuntimeMXBean.getInputArguments` reports them.
    pub vm_arguments: Vec<OsString>,
    /// The options, other than flags, that ask for something which davit does not do.
    pub missed: Vec<String>,
    /// Each `-javaagent`, `-agentlib` and `-agentpath` option, whole.
    pub agents: Vec<OsString>,
    pub assertions: Assertions,
    pub boot_class_path_append: Vec<PathBuf>,
    pub enable_preview: bool,
    #[default(true)]
    pub finalization: bool,
    #[default(Mode::Mixed)]
    pub mode: Mode,
    /// Whether profiles and code may be kept between runs.
    #[default(true)]
    pub cache: bool,
    pub stats: bool,
    pub perf_map: bool,
    pub log: davit_tools::log::options::LogOptions,
    /// The `-XX` flags, and the `-X` options that stand for one.
    pub flags: Flags,
}

impl Options {
    /// Whether the JMX agent is to start before the program.
    pub fn starts_management(&self) -> bool {
        let is_its = |name: &OsString| name.as_encoded_bytes().starts_with(b"com.sun.management");
        self.flags.is_on("ManagementServer") || self.properties.iter().any(|(name, _)| is_its(name))
    }

    pub fn property(&self, name: &str) -> Option<&OsStr> {
        self.properties.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_os_str())
    }

    pub fn set_property(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        let (name, value) = (name.into(), value.into());
        match self.properties.iter_mut().find(|(key, _)| *key == name) {
            Some((_, old)) => *old = value,
            None => self.properties.push((name, value)),
        }
    }
}

/// There is nothing to run: the command line is wrong, or asks for help.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exit {
    pub status: u8,
    pub message: String,
    pub stream: Stream,
}

impl Exit {
    fn error(message: String) -> Exit {
        Exit { status: 1, message, stream: Stream::Stderr }
    }

    fn printing(message: String, stream: Stream) -> Exit {
        Exit { status: 0, message, stream }
    }

    /// An error in an option that `java` leaves to the VM.
    fn cannot_create_vm(problem: String) -> Exit {
        Exit::error(problem + CANNOT_CREATE)
    }

    /// Prints the message, and returns the status.
    pub fn report(&self) -> u8 {
        self.stream.print(&self.message);
        self.status
    }
}

/// Parses the words after the program's name, together with the environment's options. Notices and warnings go to
/// standard error, and the console obeys the options from then on.
pub fn parse(arguments: Vec<OsString>) -> Result<Options, Exit> {
    reporting(|environment, notices| parse_in(arguments, environment, notices))
}

/// Likewise for the options of `JNI_CreateJavaVM`, which are the VM's alone. The error is a message.
pub fn parse_for_host(words: Vec<OsString>, ignores_unrecognised: bool) -> Result<Options, String> {
    let parsed = reporting(|environment, notices| {
        let command = <grammar::Grammar as clap::CommandFactory>::command();
        let mut line = spelling::normalise(&command, Given::ToVm(words), environment, notices)?;
        line.ignores_unrecognised = ignores_unrecognised;
        conclude(command, line, Some(Target::Host), environment, notices)
    });
    parsed.map_err(|exit| exit.message.trim_end_matches(CANNOT_CREATE).into())
}

fn reporting(parse: impl FnOnce(Environment, &mut Vec<String>) -> Result<Options, Exit>) -> Result<Options, Exit> {
    let mut notices = Vec::new();
    let result = parse(&|name| std::env::var_os(name), &mut notices);
    notices.into_iter().for_each(console::error);
    let options = result?;
    console::IS_OUT_DIVERTED.store(options.flags.is_on("DisplayVMOutputToStderr"), Relaxed);
    console::SHOWS_WARNINGS.store(options.flags.is_on("PrintWarnings"), Relaxed);
    Ok(options)
}

type Environment<'e> = &'e dyn Fn(&str) -> Option<OsString>;

fn parse_in(arguments: Vec<OsString>, environment: Environment, notices: &mut Vec<String>) -> Result<Options, Exit> {
    if let Some(rewritten) = tools::rewrite(&arguments, environment) {
        // This variable is for the `java` command alone.
        return parse_in(
            rewritten?,
            &|name| environment(name).filter(|_| name != spelling::LAUNCHER_VARIABLE),
            notices,
        );
    }
    let command = <grammar::Grammar as clap::CommandFactory>::command();
    let line = spelling::normalise(&command, Given::ToLauncher(arguments), environment, notices)?;
    conclude(command, line, None, environment, notices)
}

fn conclude(
    command: clap::Command,
    mut line: spelling::CommandLine,
    target: Option<Target>,
    environment: Environment,
    notices: &mut Vec<String>,
) -> Result<Options, Exit> {
    let mut parsed = grammar::parse(command, std::mem::take(&mut line.options))?;
    let mut options = parsed.take_options();
    flags::apply(&line, &mut options, notices)?;
    (options.vm_arguments, options.arguments) = (line.vm_arguments, line.arguments);
    options.target = target.or(options.in_place_of_program.take()).map_or_else(|| parsed.target(line.main), Ok)?;
    properties::define(&parsed, environment, &mut options, notices);
    Ok(options)
}
