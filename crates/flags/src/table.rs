//! The rows of `flags.txt`. It is searched as it stands, so a launch pays only for the flags that it asks about.

use crate::{Value, parse_size};
use std::cmp::Ordering;
use std::ffi::OsStr;

const TABLE: &str = include_str!("flags.txt");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Product,
    /// It can be changed while the VM runs.
    Manageable,
    Diagnostic,
    Experimental,
    /// It is only accepted.
    Obsolete,
}

#[derive(Clone, Copy, Debug)]
pub struct Flag {
    pub name: &'static str,
    /// As HotSpot spells it, such as `uintx`.
    pub value_type: &'static str,
    pub kind: Kind,
    /// Whether it has any effect in davit.
    pub is_honoured: bool,
    /// It is not, and asks for more than tuning.
    pub is_missed: bool,
    range: &'static str,
    default: &'static str,
}

impl Flag {
    fn of_row(row: &'static str) -> Flag {
        let mut columns = row.split(' ');
        let [name, value_type, kind, effect, default] = std::array::from_fn(|_| columns.next().unwrap_or_default());
        let (value_type, range) = value_type.split_once(':').unwrap_or((value_type, ""));
        let kind = match kind {
            "manageable" => Kind::Manageable,
            "diagnostic" => Kind::Diagnostic,
            "experimental" => Kind::Experimental,
            "obsolete" => Kind::Obsolete,
            _ => Kind::Product,
        };
        Flag {
            name,
            value_type,
            kind,
            is_honoured: effect == "honoured",
            is_missed: effect == "missing",
            range,
            default,
        }
    }

    /// In the order of their names.
    pub fn all() -> impl Iterator<Item = Flag> {
        TABLE.lines().filter(|row| !row.starts_with('#')).map(Flag::of_row)
    }

    pub fn find(name: &str) -> Option<Flag> {
        let mut rows = TABLE;
        loop {
            let start = rows[..rows.len() / 2].rfind('\n').map_or(0, |end| end + 1);
            let (row, later) = rows[start..].split_once('\n')?;
            let found = row.split_once(' ').map(|(name, _)| name).filter(|&name| name != "#");
            rows = match Some(name).cmp(&found) {
                Ordering::Less => &rows[..start],
                Ordering::Equal => return Some(Flag::of_row(row)),
                Ordering::Greater => later,
            };
        }
    }

    pub(crate) fn named(name: &str) -> Flag {
        Flag::find(name).unwrap_or_else(|| panic!("there is no flag {name}"))
    }

    pub fn is_switch(&self) -> bool {
        self.value_type == "bool"
    }

    /// Whether each mention of it adds a line to its value.
    pub fn accumulates(&self) -> bool {
        self.value_type == "ccstrlist"
    }

    pub fn default(&self) -> Value {
        self.parse(self.default.as_ref()).expect("the table's defaults are tested")
    }

    /// `None` for what the flag cannot hold.
    pub fn parse(&self, text: &OsStr) -> Option<Value> {
        let value = match (self.value_type, text.to_str()) {
            ("ccstr" | "ccstrlist", _) => Value::Text(text.into()),
            ("bool", text) => Value::Switch(text?.parse().ok()?),
            ("double", text) => Value::Real(text?.parse().ok()?),
            (_, text) => Value::Integer(match text?.strip_prefix('-') {
                Some(magnitude) => -i128::from(parse_size(magnitude)?),
                None => parse_size(text?)?.into(),
            }),
        };
        self.admits(&value).then_some(value)
    }

    pub fn admits(&self, value: &Value) -> bool {
        let is_in_range = |number: f64| {
            let range =
                self.range.split_once("..").and_then(|(least, most)| Some(least.parse().ok()?..=most.parse().ok()?));
            range.map_or(number.is_finite(), |range| range.contains(&number))
        };
        match (self.value_type, value) {
            ("bool", Value::Switch(_)) | ("ccstr" | "ccstrlist", Value::Text(_)) => true,
            ("double", &Value::Real(number)) => is_in_range(number),
            (integer, &Value::Integer(number)) => {
                let fits = match integer {
                    "int" => i32::try_from(number).is_ok(),
                    "uint" => u32::try_from(number).is_ok(),
                    "intx" => i64::try_from(number).is_ok(),
                    "uintx" | "uint64_t" | "size_t" => u64::try_from(number).is_ok(),
                    _ => false,
                };
                fits && is_in_range(number as f64)
            }
            _ => false,
        }
    }

    /// How it is written after `-XX:`.
    pub fn example(&self) -> String {
        if self.is_switch() { format!("(+/-){}", self.name) } else { format!("{}=<value>", self.name) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_in_order_is_found_and_admits_its_default() {
        assert!(TABLE.is_ascii() && Flag::all().is_sorted_by(|first, second| first.name < second.name));
        for flag in Flag::all() {
            assert_eq!(Flag::find(flag.name).map(|found| found.default), Some(flag.default), "{flag:?}");
            assert!(flag.parse(flag.default.as_ref()).is_some(), "{flag:?}");
        }
        assert!(["", "#", "A", "MaxHeap", "zzz", "é"].iter().all(|name| Flag::find(name).is_none()));
    }

    #[test]
    fn values_keep_to_their_types_and_ranges() {
        let parse = |name, text: &str| Flag::named(name).parse(text.as_ref());
        assert_eq!(parse("MaxHeapSize", "0X10k"), Some(Value::Integer(16 << 10)));
        assert_eq!(parse("ActiveProcessorCount", "-1"), Some(Value::Integer(-1)));
        for (name, text) in [("MaxHeapSize", "-2"), ("ParallelGCThreads", "4g"), ("MinRAMPercentage", "100.5")] {
            assert_eq!(parse(name, text), None);
        }
    }
}
