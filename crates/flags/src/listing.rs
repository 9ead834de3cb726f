//! The flags as text, in the columns that scripts read from HotSpot's.

use crate::{Flag, Flags, Origin, Value};
use std::fmt::Write;

impl Flags {
    /// For `-XX:+PrintFlagsFinal`.
    pub fn table(&self) -> String {
        let mut text = "[Global flags]".to_owned();
        for flag in self.shown() {
            let (value, origin) = self.get(flag.name);
            let origin = match origin {
                Origin::Default => "default",
                Origin::CommandLine => "command line",
                Origin::Environment => "environment",
                Origin::File => "config file",
                Origin::Ergonomic => "ergonomic",
                Origin::Management => "management",
            };
            let (name, value) = (flag.name, value.to_string());
            let kind = format!("{{{:?}}}", flag.kind).to_lowercase();
            let (mut start, mut lines) = (format!("{:>9} {name:<40} =", flag.value_type), value.split('\n').peekable());
            while let Some(line) = lines.next() {
                _ = match lines.peek() {
                    Some(_) => write!(text, "\n{start} {line}"),
                    None => write!(text, "\n{start} {line:<30} {kind:>20} {{{origin}}}"),
                };
                start = format!("{:9} {name:<39} +=", "");
            }
        }
        text
    }

    /// Those that have been set to ask for something that davit does not do.
    pub fn missed(&self) -> impl Iterator<Item = Flag> {
        let asking = self.changed.iter().filter(|(_, (value, _))| *value != Value::Switch(false));
        asking
            .filter_map(|(name, (value, _))| Flag::find(name).filter(|flag| flag.is_missed && flag.default() != *value))
    }

    /// For `-XX:+PrintCommandLineFlags`: those that the user or the VM has set.
    pub fn command_line(&self) -> String {
        let options = self.changed.iter().map(|(name, (value, _))| match value {
            Value::Switch(is_on) => format!("-XX:{}{name} ", if *is_on { '+' } else { '-' }),
            _ => value.to_string().split('\n').map(|line| format!("-XX:{name}={line} ")).collect(),
        });
        options.collect()
    }
}
