//! Applying `-X` and `-XX` options.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

use super::flag_table::{HONOURED, NO_EFFECT, Setter, Syntax};
use super::spelling::split_once;
use super::{Exit, Options, Verify};

const SMALLEST_HEAP: u64 = 2 << 20;
const SMALLEST_STACK: u64 = 136 << 10;
const LARGEST_STACK: u64 = 1 << 30;

const EXTRA_HELP: &str = "\
  -Xbatch                   Wait for compilations
  -Xbootclasspath/a:<path>  Append to the boot class path
  -Xlog:gc[:<file>]         Log collections; -Xlog:class+load logs class loading; other tags log nothing
  -Xmn<size>                Size of the young generation
  -Xrs                      Leave SIGINT, SIGTERM, SIGHUP and SIGQUIT alone
  -Xshare:off               Same as --no-cache
  -XshowSettings[:<topic>]  Print settings and continue
  -Xverify:none|remote|all  Verify no classes, all but the boot loader's (the default), or all";

enum Refusal {
    /// `-XX:+IgnoreUnrecognizedVMOptions` excuses this.
    Unrecognised(String),
    Invalid(String),
}

/// `unrecognised` holds the complaints about other kinds of option.
pub fn apply(
    words: &[OsString],
    unrecognised: &[String],
    options: &mut Options,
    notices: &mut Vec<String>,
) -> Result<(), Exit> {
    let leniency = words.iter().rfind(|word| word.as_bytes().ends_with(b"IgnoreUnrecognizedVMOptions"));
    let is_lenient = leniency.is_some_and(|word| word.as_bytes().starts_with(b"-XX:+"));
    if let Some(complaint) = unrecognised.first().filter(|_| !is_lenient) {
        return Err(Exit::cannot_create_vm(complaint.clone()));
    }
    for word in words {
        let outcome = match word.as_bytes().strip_prefix(b"-XX:") {
            Some(flag) => apply_flag(OsStr::from_bytes(flag), options),
            None => apply_extra(word, options),
        };
        match outcome {
            Err(Refusal::Unrecognised(_)) if is_lenient => {}
            Err(Refusal::Unrecognised(problem) | Refusal::Invalid(problem)) => {
                return Err(Exit::cannot_create_vm(problem));
            }
            Ok(()) => {}
        }
    }
    if options.verify == Verify::None {
        notices.push("davit: warning: without verification, a wrong class file can crash the VM".to_owned());
    }
    check_sizes(options).map_err(|problem| Exit::cannot_create_vm(problem.to_owned()))
}

fn check_sizes(options: &Options) -> Result<(), &'static str> {
    match (options.initial_heap, options.max_heap, options.stack_size) {
        (_, Some(..SMALLEST_HEAP), _) => Err("Too small maximum heap"),
        (Some(initial), Some(max), _) if initial > max => {
            Err("Initial heap size set to a larger value than the maximum heap size")
        }
        (_, _, Some(..SMALLEST_STACK)) => {
            Err("The Java thread stack size specified is too small. Specify at least 136k")
        }
        (_, _, Some(size)) if size > LARGEST_STACK => {
            Err("The Java thread stack size specified is too large. Specify at most 1g")
        }
        _ => Ok(()),
    }
}

/// A number of bytes, with an optional binary suffix.
fn parse_size(text: &str) -> Option<u64> {
    let power = "kmgt".find(text.chars().last()?.to_ascii_lowercase()).map_or(0, |index| index + 1);
    let digits = &text[..text.len() - power.min(1)];
    let number = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    number.ok().filter(|_| !digits.starts_with('+'))?.checked_mul(1 << (10 * power))
}

fn apply_extra(word: &OsStr, options: &mut Options) -> Result<(), Refusal> {
    let text = word.to_string_lossy();
    let sizes = [
        ("mx", "maximum heap", &mut options.max_heap),
        ("ms", "initial heap", &mut options.initial_heap),
        ("mn", "initial young generation", &mut options.young_size),
        ("ss", "thread stack", &mut options.stack_size),
    ];
    for (letters, what, setting) in sizes {
        // The spelling without an X dates from Java 1.1, and scripts still use it.
        let ancient = text[1..].strip_prefix(letters).filter(|size| size.starts_with(|c: char| c.is_ascii_digit()));
        if let Some(size) = text.strip_prefix("-X").and_then(|rest| rest.strip_prefix(letters)).or(ancient) {
            let size = parse_size(size).filter(|&size| size != 0 || letters != "mx");
            let size = size.ok_or_else(|| Refusal::Invalid(format!("Invalid {what} size: {text}")))?;
            *setting = (size != 0).then_some(size);
            return Ok(());
        }
    }
    let (name, value) = split_once(word, b':');
    let raw_value = value.unwrap_or_default();
    match (name.to_str().unwrap_or_default(), &*raw_value.to_string_lossy()) {
        ("-Xbatch", "") => options.batch = true,
        ("-Xrs", "") => options.reduce_signal_usage = true,
        ("-Xdiag", "") => options.set_property("sun.java.launcher.diag", "true"),
        ("-Xbootclasspath/a", _) => options.boot_class_path_append.extend(std::env::split_paths(raw_value)),
        ("-Xverify", "" | "all") | ("-verify" | "-Xfuture", "") => options.verify = Verify::All,
        ("-Xverify", "remote") | ("-verifyremote", "") => options.verify = Verify::Remote,
        ("-Xverify", "none") | ("-noverify", "") => options.verify = Verify::None,
        ("-Xverify", _) => return Err(Refusal::Unrecognised(format!("Unrecognized verification option: {text}"))),
        ("-Xshare", "off") => options.cache = false,
        ("-XshowSettings", _) => options.show_settings = Some(text.into_owned()),
        ("-verbose", "" | "class") => options.log_class_loading = true,
        ("-verbose", "gc") | ("-verbosegc", "") => options.log_gc = true,
        ("-Xloggc", _) => (options.log_gc, options.log_gc_file) = (true, Some(raw_value.into())),
        ("-Xlog", selection) => apply_log(selection, options),
        ("-Xshare", "on" | "auto") | ("-verbose", "jni" | "module") | ("-Xcheck", "jni") | ("-splash", _) => {}
        ("-Xdebug" | "-Xnoagent" | "-Xnoclassgc", "") => {}
        _ => return Err(Refusal::Unrecognised(format!("Unrecognized option: {text}"))),
    }
    Ok(())
}

/// `-Xlog:selectors:output:...`. Whatever is not understood logs nothing, and is no error.
fn apply_log(specification: &str, options: &mut Options) {
    let mut parts = specification.split(':');
    let (selectors, output) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    for selector in selectors.split(',') {
        let (tags, level) = selector.split_once('=').unwrap_or((selector, "info"));
        let is_on = matches!(level, "info" | "debug" | "trace");
        match tags.trim_end_matches('*') {
            "disable" => (options.log_gc, options.log_class_loading) = (false, false),
            "class+load" => options.log_class_loading = is_on,
            "gc" => {
                options.log_gc = is_on;
                options.log_gc_file = match output {
                    "" | "stdout" => None,
                    "stderr" => Some("/dev/stderr".into()),
                    file => Some(file.trim_start_matches("file=").trim_matches('"').into()),
                };
            }
            _ => {}
        }
    }
}

/// Every flag's name and syntax, with its setter if it is honoured.
fn all_flags() -> impl Iterator<Item = (&'static str, Syntax, Option<&'static Setter>)> {
    let honoured = HONOURED.iter().map(|(name, setter)| (*name, setter.syntax(), Some(setter)));
    honoured.chain(
        NO_EFFECT
            .iter()
            .flat_map(|&(syntax, names)| names.split_ascii_whitespace().map(move |name| (name, syntax, None))),
    )
}

/// `flag` is what follows `-XX:`.
fn apply_flag(flag: &OsStr, options: &mut Options) -> Result<(), Refusal> {
    let text = flag.to_string_lossy();
    let sign = text.starts_with(['+', '-']).then(|| text.starts_with('+'));
    let unsigned = &text[usize::from(sign.is_some())..];
    let (name, value) = unsigned.split_once('=').map_or((unsigned, None), |(name, value)| (name, Some(value)));
    let Some((_, syntax, setter)) = all_flags().find(|&(known, ..)| known == name) else {
        let hint = closest(name, all_flags().map(|(known, ..)| known))
            .and_then(|best| all_flags().find(|flag| flag.0 == best));
        let hint =
            hint.map(|(name, syntax, _)| format!("\nDid you mean '{}'?", syntax.example(name))).unwrap_or_default();
        return Err(Refusal::Unrecognised(format!("Unrecognized VM option '{unsigned}'{hint}")));
    };
    let improper = || Refusal::Invalid(format!("Improperly specified VM option '{unsigned}'"));
    match (syntax, sign, value) {
        (Syntax::Switch, Some(is_on), None) => {
            if let Some(Setter::Switch(set)) = setter {
                set(options, is_on);
            }
        }
        (Syntax::Switch, None, _) => {
            return Err(Refusal::Unrecognised(format!("Missing +/- setting for VM option '{unsigned}'")));
        }
        (Syntax::Value, Some(_), _) => {
            return Err(Refusal::Unrecognised(format!("Unexpected +/- setting in VM option '{unsigned}'")));
        }
        (Syntax::Value, None, Some(value)) => match setter {
            // HotSpot's way of asking for the default.
            Some(Setter::Number(..)) if value == "-1" => {}
            Some(Setter::Number(max, set)) => {
                set(options, parse_size(value).filter(|number| number <= max).ok_or_else(improper)?)
            }
            Some(Setter::Percentage(set)) => {
                set(options, value.parse().ok().filter(|share| (0.0..=100.0).contains(share)).ok_or_else(improper)?);
            }
            Some(Setter::Text(set)) => set(options, split_once(flag, b'=').1.unwrap_or_default()),
            Some(Setter::Switch(_)) | None => {}
        },
        _ => return Err(improper()),
    }
    Ok(())
}

/// The candidate that `name` is most likely a misspelling of.
pub fn closest<'c>(name: &str, candidates: impl Iterator<Item = &'c str>) -> Option<&'c str> {
    let name = name.to_ascii_lowercase();
    let scored = candidates.map(|known| (strsim::damerau_levenshtein(&name, &known.to_ascii_lowercase()), known));
    scored.min().filter(|&(distance, _)| distance <= name.len().div_ceil(4)).map(|(_, known)| known)
}

/// The text of `--help-extra`.
pub fn help() -> String {
    let mut text = format!("Extra options:\n  {EXTRA_HELP}");
    for (heading, is_honoured) in [("Honoured", true), ("Accepted with no effect", false)] {
        let mut flags: Vec<_> = all_flags().filter(|(_, _, setter)| setter.is_some() == is_honoured).collect();
        flags.sort_by_key(|&(name, ..)| name);
        _ = write!(text, "\n\n{heading}:");
        for (name, syntax, _) in flags {
            _ = write!(text, "\n  -XX:{}", syntax.example(name));
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_flag_is_listed_twice() {
        let mut seen = std::collections::HashSet::new();
        super::all_flags().for_each(|(name, ..)| assert!(seen.insert(name), "{name}"));
    }
}
