//! The long options, as clap parses them, and the help that it prints.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clap::{CommandFactory, FromArgMatches};

use super::spelling::Main;
use super::{Assertions, Exit, Mode, Options, Stream, Target, flags};

const USAGE: &str = "\
davit [options] <class> [arguments]
       davit [options] -jar <file> [arguments]
       davit [options] -m <module>[/<class>] [arguments]
       davit [options] <file.java> [arguments]
       davit --tool=<javac|jar|...> [-J<option>...] [arguments]";

const JAVA_SPELLINGS: &str = "\
As with java:
  -cp, -classpath, -p, -d, -version, -showversion
                        Short forms of the options above
  -D<name>=<value>      Set a system property
  -ea, -da [:<class> | :<package>...]
                        Enable or disable assertions; -esa and -dsa for the JDK's classes
  -Xmx, -Xms, -Xss<size>
                        Largest heap, first heap and thread stack, such as -Xmx2g
  -verbose:gc           Print a line for each collection
  @<file>               Read options from a file

JDK_JAVA_OPTIONS, JAVA_TOOL_OPTIONS, _JAVA_OPTIONS and CLASSPATH are read as java reads them.";

const MODULES: &str = "Modules";
const EXECUTION: &str = "Execution";

/// Runs Java programs on the class library of an installed OpenJDK.
#[derive(clap::Parser)]
#[command(name = "davit", override_usage = USAGE, after_help = JAVA_SPELLINGS)]
#[command(no_binary_name = true, args_override_self = true, disable_help_flag = true)]
pub struct Grammar {
    /// Folders and jars to load classes from, separated by ':'; DIR/* means all jars in DIR
    #[arg(long, value_name = "PATH")]
    pub class_path: Option<OsString>,
    /// The JDK to use [default: JAVA_HOME, java on the PATH, then the usual folders]
    #[arg(long, value_name = "FOLDER")]
    java_home: Option<PathBuf>,
    /// Create a folder that serves as JAVA_HOME, whose java and tools run on davit
    #[arg(long, value_name = "FOLDER")]
    make_home: Option<PathBuf>,
    /// Treat the program as a source file in this version of the language
    #[arg(long, value_name = "VERSION")]
    pub source: Option<OsString>,
    /// Allow classes that use the JDK's preview features
    #[arg(long)]
    enable_preview: bool,
    /// Whether finalizers run
    #[arg(long, value_name = "STATE", value_parser = ["enabled", "disabled"])]
    finalization: Option<String>,
    /// What using sun.misc.Unsafe's memory access does, on JDK 25
    #[arg(long, value_name = "MODE", value_parser = ["allow", "warn", "debug", "deny"])]
    pub sun_misc_unsafe_memory_access: Option<String>,
    /// Load the main class, but do not run it
    #[arg(long)]
    dry_run: bool,
    /// Print the version and exit
    #[arg(long)]
    version: bool,
    /// Print the version and continue
    #[arg(long)]
    show_version: bool,
    #[arg(long, hide = true)]
    full_version: bool,
    /// Print this help
    #[arg(long)]
    help: bool,
    /// List the -X and -XX options
    #[arg(long)]
    help_extra: bool,

    /// Only interpret
    #[arg(long = "Xint", help_heading = EXECUTION, overrides_with_all = ["compile", "mixed"])]
    interpret: bool,
    /// Compile every method before its first run
    #[arg(long = "Xcomp", help_heading = EXECUTION, overrides_with = "mixed")]
    compile: bool,
    /// Interpret, and compile what is hot (the default)
    #[arg(long = "Xmixed", help_heading = EXECUTION)]
    mixed: bool,
    /// Neither use nor keep code from other runs
    #[arg(long, help_heading = EXECUTION)]
    no_cache: bool,
    /// Show where the cache is and what it holds, and exit
    #[arg(long)]
    cache_info: bool,
    /// Empty the cache, and exit
    #[arg(long)]
    cache_clear: bool,
    /// Print the VM's counters at exit
    #[arg(long, help_heading = EXECUTION)]
    stats: bool,
    /// Let Linux perf name compiled methods
    #[arg(long, help_heading = EXECUTION)]
    perf_map: bool,

    /// Folders and jars of modules, separated by ':'
    #[arg(long, value_name = "PATH", help_heading = MODULES)]
    pub module_path: Option<OsString>,
    /// Modules that replace the JDK's upgradeable ones
    #[arg(long, value_name = "PATH", help_heading = MODULES)]
    pub upgrade_module_path: Option<OsString>,
    /// More root modules, or ALL-DEFAULT, ALL-SYSTEM or ALL-MODULE-PATH
    #[arg(long, value_name = "MODULES", help_heading = MODULES)]
    pub add_modules: Vec<OsString>,
    /// Limit the observable modules
    #[arg(long, value_name = "MODULES", help_heading = MODULES)]
    pub limit_modules: Option<OsString>,
    /// Let a module read others
    #[arg(long, value_name = "MODULE=TARGETS", help_heading = MODULES)]
    pub add_reads: Vec<OsString>,
    /// Export a package; a target may be ALL-UNNAMED
    #[arg(long, value_name = "MODULE/PACKAGE=TARGETS", help_heading = MODULES)]
    pub add_exports: Vec<OsString>,
    /// Open a package to reflection
    #[arg(long, value_name = "MODULE/PACKAGE=TARGETS", help_heading = MODULES)]
    pub add_opens: Vec<OsString>,
    /// Override or add to a module's classes
    #[arg(long, value_name = "MODULE=PATH", help_heading = MODULES)]
    pub patch_module: Vec<OsString>,
    /// Modules that may use restricted native operations
    #[arg(long, value_name = "MODULES", help_heading = MODULES)]
    pub enable_native_access: Vec<OsString>,
    /// What other modules' use of them does, on JDK 25: allow, warn or deny
    #[arg(long, value_name = "MODE", help_heading = MODULES)]
    pub illegal_native_access: Option<OsString>,
    /// List the observable modules and exit
    #[arg(long, help_heading = MODULES)]
    list_modules: bool,
    /// Describe a module and exit
    #[arg(long, value_name = "MODULE", help_heading = MODULES)]
    describe_module: Option<OsString>,
    /// Check the module path for conflicts and exit
    #[arg(long, help_heading = MODULES)]
    pub validate_modules: bool,
    /// Print how modules are resolved
    #[arg(long, help_heading = MODULES)]
    pub show_module_resolution: bool,
    #[arg(long, hide = true)]
    pub illegal_access: Option<OsString>,

    // Only `spelling` writes the rest. Where a value is a whole option of `java`, its order matters.
    #[arg(long = ":define", hide = true)]
    pub definitions: Vec<OsString>,
    #[arg(long = ":assertions", hide = true)]
    assertions: Vec<OsString>,
    #[arg(long = ":agent", hide = true)]
    agents: Vec<OsString>,
    /// The single-dash spellings of help and version print to standard error.
    #[arg(long = ":stderr", hide = true)]
    to_stderr: bool,
}

pub fn parse(mut command: clap::Command, words: Vec<OsString>) -> Result<Grammar, Exit> {
    let parsed = command
        .try_get_matches_from_mut(words)
        .and_then(|mut matches| Grammar::from_arg_matches_mut(&mut matches))
        .map_err(|error| Exit::error(error.to_string().trim_end().to_owned()))?;
    if parsed.help || parsed.help_extra {
        let message = if parsed.help { help() } else { flags::help() };
        return Err(Exit::printing(message, parsed.stream()));
    }
    Ok(parsed)
}

fn help() -> String {
    Grammar::command().render_help().to_string().trim_end().to_owned()
}

impl Grammar {
    fn stream(&self) -> Stream {
        if self.to_stderr { Stream::Stderr } else { Stream::Stdout }
    }

    /// The settings that need no translation.
    pub fn take_options(&mut self) -> Options {
        let mode = match (self.interpret, self.compile) {
            (true, _) => Mode::Interpret,
            (_, true) => Mode::Compile,
            _ => Mode::Mixed,
        };
        Options {
            mode,
            dry_run: self.dry_run,
            show_version: (self.version || self.show_version).then(|| self.stream()),
            java_home: self.java_home.take(),
            agents: std::mem::take(&mut self.agents),
            assertions: self.assertions(),
            enable_preview: self.enable_preview,
            finalization: self.finalization.as_deref() != Some("disabled"),
            cache: !self.no_cache,
            stats: self.stats,
            perf_map: self.perf_map,
            ..Options::default()
        }
    }

    fn assertions(&self) -> Assertions {
        let mut assertions = Assertions::default();
        for option in self.assertions.iter().map(|option| option.to_string_lossy()) {
            let enable = option.starts_with("-e");
            match option.split_once(':') {
                Some((_, name)) => match name.strip_suffix("...") {
                    Some(package) => assertions.packages.push((package.replace('/', "."), enable)),
                    None if name.is_empty() => assertions.user_default = enable,
                    None => assertions.classes.push((name.replace('/', "."), enable)),
                },
                None if option.ends_with("sa") || option.contains("system") => assertions.system_default = enable,
                None => assertions.user_default = enable,
            }
        }
        assertions
    }

    pub fn target(&mut self, main: Option<Main>) -> Result<Target, Exit> {
        if self.full_version {
            return Ok(Target::FullVersion(self.stream()));
        } else if self.version || self.validate_modules {
            return Ok(Target::Nothing);
        } else if self.cache_info || self.cache_clear {
            return Ok(if self.cache_clear { Target::CacheClear } else { Target::CacheInfo });
        } else if let Some(folder) = self.make_home.take() {
            return Ok(Target::MakeHome(folder));
        } else if self.list_modules {
            return Ok(Target::ListModules);
        } else if let Some(module) = self.describe_module.take() {
            return Ok(Target::DescribeModule(module));
        }
        let is_source = |name: &OsString| name.as_bytes().ends_with(b".java") && Path::new(name).exists();
        match main.ok_or_else(|| Exit::error(help()))? {
            Main::Plain(name) if self.source.is_some() || is_source(&name) => Ok(Target::Source(name)),
            Main::Plain(name) => Ok(Target::Class(name)),
            _ if self.source.is_some() => {
                Err(Exit::error("Error: --source cannot go with -jar or --module".to_owned()))
            }
            Main::Jar(file) => Ok(Target::Jar(file)),
            Main::Module(name) => Ok(Target::Module(name)),
        }
    }
}
