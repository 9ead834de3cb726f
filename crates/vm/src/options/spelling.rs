//! Gathering options from all their sources, and rewriting `java`'s spellings as `--name=value`.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use davit_flags::Origin;

use super::{Environment, Exit, hints, words};

pub const LAUNCHER_VARIABLE: &str = "JDK_JAVA_OPTIONS";

/// The word that ends the options.
pub enum Main {
    /// A class or a source file.
    Plain(OsString),
    Jar(OsString),
    Module(OsString),
}

pub enum Given {
    ToLauncher(Vec<OsString>),
    /// By a host. They name no program, and no argument file.
    ToVm(Vec<OsString>),
}

#[derive(Default)]
pub struct CommandLine {
    /// For clap, with the weakest first.
    pub options: Vec<OsString>,
    /// A complaint about each unknown option. A flag anywhere on the line can excuse them.
    pub unrecognised: Vec<String>,
    pub ignores_unrecognised: bool,
    /// The `-X` and `-XX` options and their like, with the weakest first.
    pub vm_options: Vec<(OsString, Origin)>,
    pub vm_arguments: Vec<OsString>,
    pub main: Option<Main>,
    pub arguments: Vec<OsString>,
}

pub fn normalise(
    grammar: &clap::Command,
    given: Given,
    environment: Environment,
    notices: &mut Vec<String>,
) -> Result<CommandLine, Exit> {
    let mut read_variable = |name: &str, prefix: &str| {
        let Some(text) = environment(name) else { return Ok(Vec::new()) };
        notices.push(format!("{prefix}Picked up {name}: {}", text.display()));
        words::of_variable(text.as_bytes())
            .ok_or_else(|| Exit::error(format!("Error: Unmatched quote in environment variable {name}")))
    };
    let (launcher_options, arguments, vm_options) = match given {
        Given::ToLauncher(arguments) => (read_variable(LAUNCHER_VARIABLE, "NOTE: ")?, arguments, Vec::new()),
        Given::ToVm(options) => (Vec::new(), Vec::new(), options),
    };
    let (first, last) = (read_variable("JAVA_TOOL_OPTIONS", "")?, read_variable("_JAVA_OPTIONS", "")?);

    let mut speller =
        Speller { grammar, line: CommandLine::default(), expands_files: true, origin: Origin::Environment };
    speller.read_vm_options(first)?;
    speller.origin = Origin::CommandLine;
    speller.read_vm_options(vm_options)?;
    speller.read_launcher_variable(launcher_options)?;
    let mut words = Words::new(arguments);
    while speller.line.main.is_none()
        && let Some(word) = words.next(speller.expands_files)?
    {
        speller.line.main = speller.read(word, &mut words)?;
    }
    speller.line.arguments = words.from_file.into_iter().chain(words.given).collect();
    speller.origin = Origin::Environment;
    speller.read_vm_options(last)?;
    Ok(speller.line)
}

/// Words, with `@file` expanded only as far as they are read, since the program's own arguments are left alone.
struct Words {
    from_file: VecDeque<OsString>,
    given: std::vec::IntoIter<OsString>,
}

impl Words {
    fn new(words: Vec<OsString>) -> Words {
        Words { from_file: VecDeque::new(), given: words.into_iter() }
    }

    fn next(&mut self, expands_files: bool) -> Result<Option<OsString>, Exit> {
        while self.from_file.is_empty() {
            let Some(word) = self.given.next() else { break };
            // The kernel passes all the options on a script's first line as one word.
            if word.as_bytes().starts_with(b"--source") && word.as_bytes().contains(&b' ') {
                let unmatched = || Exit::error(format!("Error: Unmatched quote in {}", word.display()));
                self.from_file = words::of_variable(word.as_bytes()).ok_or_else(unmatched)?.into();
                continue;
            }
            match word.as_bytes().strip_prefix(b"@").filter(|rest| expands_files && !rest.is_empty()) {
                None => return Ok(Some(word)),
                Some(escaped @ [b'@', ..]) => return Ok(Some(OsStr::from_bytes(escaped).to_owned())),
                Some(file) => self.from_file = read_file(OsStr::from_bytes(file))?.into(),
            }
        }
        Ok(self.from_file.pop_front())
    }
}

fn read_file(path: &OsStr) -> Result<Vec<OsString>, Exit> {
    let text = std::fs::read(path).map_err(|_| Exit::error(format!("Error: could not open `{}'", path.display())))?;
    Ok(words::of_file(&text))
}

struct Speller<'g> {
    grammar: &'g clap::Command,
    line: CommandLine,
    expands_files: bool,
    /// Of the words that are being read.
    origin: Origin,
}

impl Speller<'_> {
    /// Reads words that can only be options.
    fn read_vm_options(&mut self, words: Vec<OsString>) -> Result<(), Exit> {
        let mut words = Words { from_file: words.into(), given: Vec::new().into_iter() };
        while let Some(word) = words.next(false)? {
            if self.read(word.clone(), &mut words)?.is_some() {
                self.line.unrecognised.push(format!("Unrecognized option: {}", word.display()));
            }
        }
        Ok(())
    }

    fn read_launcher_variable(&mut self, words: Vec<OsString>) -> Result<(), Exit> {
        let refuse =
            |problem: &str| Err(Exit::error(format!("Error: {problem} in environment variable {LAUNCHER_VARIABLE}")));
        let mut words = Words::new(words);
        while let Some(word) = words.next(self.expands_files)? {
            let text = word.to_string_lossy().into_owned();
            let ends_launch = matches!(
                text.split('=').next().unwrap_or_default(),
                "-jar"
                    | "-m"
                    | "--module"
                    | "--dry-run"
                    | "-h"
                    | "-?"
                    | "-help"
                    | "--help"
                    | "-X"
                    | "--help-extra"
                    | "-version"
                    | "--version"
                    | "-fullversion"
                    | "--full-version"
            );
            if ends_launch {
                return refuse(&format!("Option {text} is not allowed"));
            } else if self.read(word, &mut words)?.is_some() {
                return refuse("Cannot specify main class");
            }
        }
        Ok(())
    }

    /// Reads one option with its value, or the word that names the program.
    fn read(&mut self, word: OsString, rest: &mut Words) -> Result<Option<Main>, Exit> {
        let bytes = word.as_bytes();
        if !bytes.starts_with(b"-") {
            return Ok(Some(Main::Plain(word)));
        }
        let (name, attached) = match split_once(&word, b'=') {
            (name, value) if bytes.starts_with(b"--") => (name, value),
            _ => (word.as_os_str(), None),
        };
        let name = name.to_string_lossy();
        let expands_files = self.expands_files;
        let mut value = |wanted: &str| match attached {
            Some(value) => Ok(value.to_owned()),
            None => rest.next(expands_files)?.ok_or_else(|| Exit::error(format!("Error: {name} requires {wanted}"))),
        };
        let long = match &*name {
            "-jar" => return self.read_jar(rest).map(Some),
            "-m" | "--module" => return value("module name").map(|module| Some(Main::Module(module))),
            "-disable-@files" | "--disable-@files" => {
                self.expands_files = false;
                return Ok(None);
            }
            "-server" | "-client" | "-d64" => return Ok(None),
            "-cp" | "-classpath" => "class-path",
            "-p" => "module-path",
            "-d" => "describe-module",
            "-Xint" | "-Xcomp" | "-Xmixed" => &name[1..],
            "-h" | "-?" | "-help" => self.on_stderr("help"),
            "-X" => self.on_stderr("help-extra"),
            "-version" => self.on_stderr("version"),
            "-fullversion" => self.on_stderr("full-version"),
            "-showversion" => self.on_stderr("show-version"),
            _ => match name.strip_prefix("--") {
                Some(long) => long,
                None => return self.read_single_dash(&word).map(|()| None),
            },
        };
        let known = self.long_options().find(|&(known, _)| known == long);
        match known {
            Some((_, true)) => {
                let value = value(if long == "class-path" { "class path specification" } else { "a value" })?;
                self.push(long, &value);
            }
            Some((_, false)) if attached.is_none() => self.line.options.push(format!("--{long}").into()),
            _ => {
                let hint = hints::closest(long, self.long_options().map(|(known, _)| known));
                let hint = hint.map(|known| format!("\nDid you mean '--{known}'?")).unwrap_or_default();
                self.line.unrecognised.push(format!("Unrecognized option: {}{hint}", word.display()));
                return Ok(None);
            }
        }
        match long {
            "Xint" | "Xcomp" | "Xmixed" => self.line.vm_arguments.push(format!("-{long}").into()),
            "class-path" | "java-home" | "source" | "version" | "show-version" | "dry-run" => {}
            _ => self.line.vm_arguments.extend(self.line.options.last().cloned()),
        }
        Ok(None)
    }

    /// As with `java`, options may stand between `-jar` and its file.
    fn read_jar(&mut self, rest: &mut Words) -> Result<Main, Exit> {
        while let Some(word) = rest.next(self.expands_files)? {
            if word != "-jar"
                && let Some(Main::Plain(file)) = self.read(word, rest)?
            {
                return Ok(Main::Jar(file));
            }
        }
        Err(Exit::error("Error: -jar requires jar file specification".to_owned()))
    }

    fn read_single_dash(&mut self, word: &OsStr) -> Result<(), Exit> {
        let after = |prefix: &str| word.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes);
        if let Some(path) = after("-Djava.class.path=") {
            self.push("class-path", path);
            return Ok(());
        } else if let Some(file) = after("-XX:VMOptionsFile=") {
            let words = read_file(file)?;
            if words.iter().any(|word| word.as_bytes().starts_with(b"-XX:VMOptionsFile=")) {
                return Err(Exit::cannot_create_vm("A VM options file may not refer to a VM options file.".to_owned()));
            }
            return self.read_vm_options(words);
        } else if let Some(file) = after("-XX:Flags=") {
            // Its flags have no prefix, and are the weakest of all.
            let flags = read_file(file)?;
            let options = flags.iter().map(|flag| ([OsStr::new("-XX:"), flag].into_iter().collect(), Origin::File));
            self.line.vm_options.splice(..0, options);
            self.line.vm_arguments.splice(..0, flags);
            self.line.vm_arguments.push(word.to_owned());
            return Ok(());
        }
        match (after("-D"), split_once(word, b':').0.to_str().unwrap_or_default()) {
            (Some(definition), _) => self.push(":define", definition),
            (_, "-ea" | "-da" | "-enableassertions" | "-disableassertions") => self.push(":assertions", word),
            (_, "-esa" | "-dsa" | "-enablesystemassertions" | "-disablesystemassertions") => {
                self.push(":assertions", word)
            }
            (_, "-javaagent" | "-agentlib" | "-agentpath") => self.push(":agent", word),
            (_, name) if name.starts_with("-Xrun") => self.push(":agent", word),
            _ => self.line.vm_options.push((word.to_owned(), self.origin)),
        }
        self.line.vm_arguments.push(word.to_owned());
        Ok(())
    }

    /// The options that users can write, and whether each takes a value.
    fn long_options(&self) -> impl Iterator<Item = (&str, bool)> {
        let all = self
            .grammar
            .get_arguments()
            .filter_map(|option| Some((option.get_long()?, option.get_action().takes_values())));
        all.filter(|(long, _)| !long.starts_with(':'))
    }

    fn on_stderr(&mut self, long: &'static str) -> &'static str {
        self.line.options.push("--:stderr".into());
        long
    }

    fn push(&mut self, long: &str, value: &OsStr) {
        let mut option = OsString::from(format!("--{long}="));
        option.push(value);
        self.line.options.push(option);
    }
}

/// What comes before the first `separator`, and after it if there is one.
pub fn split_once(word: &OsStr, separator: u8) -> (&OsStr, Option<&OsStr>) {
    let mut parts = word.as_bytes().splitn(2, |&byte| byte == separator).map(OsStr::from_bytes);
    (parts.next().unwrap_or_default(), parts.next())
}
