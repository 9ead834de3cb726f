//! What a flag holds.

use std::ffi::OsString;
use std::fmt::{Display, Formatter, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Switch(bool),
    /// Wide enough for the signed and the unsigned types.
    Integer(i128),
    Real(f64),
    Text(OsString),
}

impl From<bool> for Value {
    fn from(is_on: bool) -> Value {
        Value::Switch(is_on)
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Value {
        Value::Integer(number.into())
    }
}

impl Display for Value {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Value::Switch(is_on) => write!(out, "{is_on}"),
            Value::Integer(number) => write!(out, "{number}"),
            Value::Real(number) => write!(out, "{number:.6}"),
            Value::Text(text) => write!(out, "{}", text.display()),
        }
    }
}

/// A number of bytes, with an optional binary suffix.
pub fn parse_size(text: &str) -> Option<u64> {
    let power = "kmgt".find(text.chars().last()?.to_ascii_lowercase()).map_or(0, |index| index + 1);
    let digits = &text[..text.len() - power.min(1)];
    let number = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    number.ok().filter(|_| !digits.starts_with('+'))?.checked_mul(1 << (10 * power))
}
