//! The command line: `java`'s options and davit's own, as plain data.
//!
//! [`words`] splits argument files and environment variables. [`spelling`] finds where the program's arguments
//! start, and rewrites `java`'s spellings as long options for clap's [`grammar`]. [`flags`] applies `-X` and `-XX`
//! options, and [`properties`] translates what the class library expects as system properties.

mod flag_table;
mod flags;
mod grammar;
mod properties;
mod spelling;
#[cfg(test)]
mod tests;
pub mod tools;
mod words;

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::PathBuf;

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
    /// Boot, and exit. This serves `-version` and `--validate-modules`.
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Interpret,
    Compile,
    Mixed,
}

/// Which classes are format-checked and verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verify {
    None,
    /// All but those of the boot loader.
    Remote,
    All,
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

/// Sizes are in bytes. `None` leaves the choice to the VM.
#[derive(Clone, Debug, PartialEq, smart_default::SmartDefault)]
pub struct Options {
    #[default(Target::Nothing)]
    pub target: Target,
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
    /// Each `-javaagent`, `-agentlib` and `-agentpath` option, whole.
    pub agents: Vec<OsString>,
    /// Whether other processes may attach, and whether they may load agents.
    #[default(true)]
    pub attach: bool,
    pub dynamic_agents: Option<bool>,
    pub assertions: Assertions,
    pub boot_class_path_append: Vec<PathBuf>,
    pub enable_preview: bool,
    #[default(Verify::Remote)]
    pub verify: Verify,

    #[default(Mode::Mixed)]
    pub mode: Mode,
    /// Threads wait for the compilations that they ask for.
    pub batch: bool,
    pub compile_threshold: Option<u32>,
    pub stress_compiler: bool,
    pub print_code: Option<String>,
    /// 1 to 4. Level 0 becomes [`Mode::Interpret`].
    #[default(4)]
    pub tiered_stop_at_level: u8,
    #[default(true)]
    pub inline: bool,
    #[default(true)]
    pub on_stack_replacement: bool,
    /// Whether profiles and code may be kept between runs.
    #[default(true)]
    pub cache: bool,

    pub max_heap: Option<u64>,
    pub initial_heap: Option<u64>,
    pub young_size: Option<u64>,
    pub max_ram: Option<u64>,
    pub max_ram_percentage: Option<f64>,
    pub max_direct_memory: Option<u64>,
    pub stack_size: Option<u64>,
    pub active_processors: Option<u32>,
    pub collector_threads: Option<u32>,
    #[default(true)]
    pub container_support: bool,
    pub disable_explicit_gc: bool,
    pub exit_on_out_of_memory: bool,
    pub crash_on_out_of_memory: bool,
    pub heap_dump_on_out_of_memory: bool,
    /// Shell commands to run at the first `OutOfMemoryError`.
    pub on_out_of_memory: Option<OsString>,

    /// How identity hashes are made: 0 to 5, as in HotSpot.
    #[default(5)]
    pub hash_code: u8,
    pub biased_locking: Option<bool>,
    #[default(true)]
    pub compact_strings: bool,
    #[default(true)]
    pub helpful_null_messages: bool,
    pub show_hidden_frames: bool,
    /// 0 for no limit.
    #[default(1024)]
    pub max_stack_trace_depth: u32,
    /// `-Xrs`: leave the termination signals and SIGQUIT alone.
    pub reduce_signal_usage: bool,
    pub error_file: Option<PathBuf>,

    pub print_compilation: bool,
    pub stats: bool,
    pub perf_map: bool,
    pub log_gc: bool,
    /// Where collections are logged, if not on standard output.
    pub log_gc_file: Option<PathBuf>,
    pub log_class_loading: bool,
    /// Collect at every Nth allocation and poll.
    pub gc_stress_interval: Option<u32>,
    pub verify_heap: bool,
}

impl Options {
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

    /// An error in an option that `java` leaves to the VM.
    fn cannot_create_vm(problem: String) -> Exit {
        Exit::error(format!(
            "{problem}\nError: Could not create the Java Virtual Machine.\n\
             Error: A fatal exception has occurred. Program will exit."
        ))
    }

    /// Prints the message, and returns the status.
    pub fn report(&self) -> u8 {
        // A closed pipe is no reason to change the status.
        _ = match self.stream {
            Stream::Stdout => writeln!(std::io::stdout(), "{}", self.message),
            Stream::Stderr => writeln!(std::io::stderr(), "{}", self.message),
        };
        self.status
    }
}

/// Parses a whole command line, the program's name included, together with the environment's options.
/// Notices and warnings go to standard error.
pub fn parse(arguments: impl IntoIterator<Item = OsString>) -> Result<Options, Exit> {
    let mut notices = Vec::new();
    let result = parse_in(arguments.into_iter().skip(1).collect(), &|name| std::env::var_os(name), &mut notices);
    for notice in notices {
        _ = writeln!(std::io::stderr(), "{notice}");
    }
    result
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
    let line = spelling::normalise(&command, arguments, environment, notices)?;
    let mut parsed = grammar::parse(command, line.options)?;
    let mut options = parsed.take_options();
    flags::apply(&parsed.extra, &line.unrecognised, &mut options, notices)?;
    (options.vm_arguments, options.arguments) = (line.vm_arguments, line.arguments);
    options.target = parsed.target(line.main)?;
    properties::define(&parsed, environment, &mut options, notices);
    Ok(options)
}
