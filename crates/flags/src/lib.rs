//! The `-XX` flags. One table, `flags.txt`, serves the command line, the VM's settings, `-XX:+PrintFlagsFinal` and
//! `HotSpotDiagnosticMXBean`.

mod listing;
mod table;
mod value;

pub use table::{Flag, Kind};
pub use value::{Value, parse_size};

use std::collections::BTreeMap;
use std::ffi::OsString;

/// What has given a flag its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Default,
    CommandLine,
    Environment,
    /// The one that `-XX:Flags` names.
    File,
    /// The VM itself.
    Ergonomic,
    Management,
}

/// The value of every flag. A name that is passed as a string must be in the table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flags {
    changed: BTreeMap<&'static str, (Value, Origin)>,
}

impl Flags {
    pub fn get(&self, name: &str) -> (Value, Origin) {
        self.changed.get(name).cloned().unwrap_or_else(|| (Flag::named(name).default(), Origin::Default))
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>, origin: Origin) {
        self.changed.insert(Flag::named(name).name, (value.into(), origin));
    }

    pub fn reset(&mut self, name: &str) {
        self.changed.remove(name);
    }

    /// Records what the VM has chosen, where that is not what the flag says already.
    pub fn conclude(&mut self, name: &str, value: impl Into<Value>) {
        let value = value.into();
        if self.get(name).0 != value {
            self.set(name, value, Origin::Ergonomic);
        }
    }

    pub fn is_set(&self, name: &str) -> bool {
        debug_assert!(Flag::find(name).is_some(), "there is no flag {name}");
        self.changed.contains_key(name)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).0 == Value::Switch(true)
    }

    /// A negative one counts as 0.
    pub fn number(&self, name: &str) -> u64 {
        match self.get(name).0 {
            Value::Integer(number) => number.max(0) as u64,
            other => panic!("{name} has {other:?}, which is no integer"),
        }
    }

    /// The number that has been set, unless that asks for the default by being 0 or less.
    pub fn positive(&self, name: &str) -> Option<u64> {
        self.is_set(name).then(|| self.number(name)).filter(|&number| number != 0)
    }

    pub fn real(&self, name: &str) -> f64 {
        match self.get(name).0 {
            Value::Real(number) => number,
            other => panic!("{name} has {other:?}, which is no real number"),
        }
    }

    /// `None` when it is empty.
    pub fn text(&self, name: &str) -> Option<OsString> {
        match self.get(name).0 {
            Value::Text(text) => Some(text).filter(|text| !text.is_empty()),
            other => panic!("{name} has {other:?}, which is no text"),
        }
    }

    /// Whether listings and the bean have the flag.
    pub fn shows(&self, flag: &Flag) -> bool {
        match flag.kind {
            Kind::Product | Kind::Manageable => true,
            Kind::Diagnostic => self.is_set(flag.name) || self.is_on("UnlockDiagnosticVMOptions"),
            Kind::Experimental => self.is_set(flag.name) || self.is_on("UnlockExperimentalVMOptions"),
            Kind::Obsolete => false,
        }
    }

    pub fn shown(&self) -> impl Iterator<Item = Flag> {
        Flag::all().filter(|flag| self.shows(flag))
    }
}
