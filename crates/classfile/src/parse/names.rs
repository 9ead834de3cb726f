//! The grammar of names and descriptors (JVMS 4.2 and 4.3).

use super::{ParseError, Parser, Result, Text, malformed, require};
use crate::{Type, descriptor, mutf8};

const MAX_DIMENSIONS: usize = 255;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Class,
    Field,
    Method,
    FieldDescriptor,
    MethodDescriptor,
}

/// The roles that a Utf8 entry has been found fit for.
#[derive(Clone, Copy, Default)]
pub(super) struct Fitness {
    roles: u8,
    /// As a method descriptor, its parameters' slots, up to `u16::MAX`.
    slots: u16,
}

impl Parser<'_, '_> {
    /// Runs `check` on an entry's text, unless the entry has passed in this role before.
    #[inline]
    fn once(&self, index: u16, role: Role, check: impl FnOnce(&[u8]) -> Result<u16>) -> Result<u16> {
        let cell = &self.fitness[usize::from(index)];
        let Fitness { roles, slots } = cell.get();
        if roles & 1 << role as u8 == 0 {
            cell.set(Fitness { roles: roles | 1 << role as u8, slots: slots.max(check(self.pool().utf8(index))?) });
        }
        Ok(cell.get().slots)
    }

    pub(super) fn check_name(&self, index: u16, role: Role) -> Result {
        let check = |name: &[u8]| {
            let (what, is_legal) = match role {
                Role::Class if name.starts_with(b"[") => ("class", self.field_type_length(name)? == Some(name.len())),
                Role::Class => ("class", self.is_name(name, role)),
                Role::Method => ("method", name == b"<init>" || name == b"<clinit>" || self.is_name(name, role)),
                _ => ("field", self.is_name(name, role)),
            };
            let place = if role == Role::Class { "class file" } else { "class" };
            if !is_legal {
                return Err(malformed(format!("Illegal {what} name \"{}\" in {place} {}", Text(name), self.subject)));
            }
            Ok(0)
        };
        self.once(index, role, check).map(drop)
    }

    pub(super) fn check_field_descriptor(&self, name: &[u8], index: u16) -> Result {
        let check = |text: &[u8]| match self.field_type_length(text)? {
            Some(length) if length == text.len() => Ok(0),
            _ => Err(self.illegal_descriptor("Field", name, index)),
        };
        self.once(index, Role::FieldDescriptor, check).map(drop)
    }

    /// Returns the slots that the parameters take.
    pub(super) fn check_method_descriptor(&self, name: &[u8], index: u16) -> Result<u16> {
        let illegal = || self.illegal_descriptor("Method", name, index);
        let slots = self.once(index, Role::MethodDescriptor, |text| {
            let mut rest = text.strip_prefix(b"(").ok_or_else(illegal)?;
            let mut slots = 0u16;
            while let Some(length) = self.field_type_length(rest)? {
                slots = slots.saturating_add(Type::of(rest).slots() as u16);
                rest = &rest[length..];
            }
            let result = rest.strip_prefix(b")").ok_or_else(illegal)?;
            if result == b"V" || self.field_type_length(result)? == Some(result.len()) {
                Ok(slots)
            } else {
                Err(illegal())
            }
        })?;
        if name.starts_with(b"<") {
            let text = self.pool().utf8(index);
            if !text.ends_with(b")V") || name == b"<clinit>" && self.class.major >= 51 && text != b"()V" {
                return Err(illegal());
            }
        }
        Ok(slots)
    }

    #[cold]
    pub(super) fn illegal_descriptor(&self, what: &str, name: &[u8], index: u16) -> Box<ParseError> {
        let (name, text) = (Text(name), Text(self.pool().utf8(index)));
        malformed(format!("{what} \"{name}\" in class {} has illegal signature \"{text}\"", self.subject))
    }

    /// The length of the field descriptor that `text` starts with, if it starts with one.
    fn field_type_length(&self, text: &[u8]) -> Result<Option<usize>> {
        let dimensions = descriptor::dimensions(text);
        require!(self, dimensions <= MAX_DIMENSIONS, "Array type descriptor has more than {MAX_DIMENSIONS} dimensions");
        match &text[dimensions..] {
            [b'Z' | b'B' | b'C' | b'S' | b'I' | b'F' | b'J' | b'D', ..] => Ok(Some(dimensions + 1)),
            [b'L', rest @ ..] => {
                let Some(length) = rest.iter().position(|&byte| byte == b';') else { return Ok(None) };
                let is_legal = self.is_name(&rest[..length], Role::Class);
                require!(
                    self,
                    is_legal || self.class.major < 49,
                    "Class name is empty or contains illegal character in descriptor"
                );
                Ok(is_legal.then_some(dimensions + length + 2))
            }
            _ => Ok(None),
        }
    }

    fn is_name(&self, name: &[u8], role: Role) -> bool {
        if !self.strict {
            return !name.is_empty();
        }
        if self.class.major < 49 {
            return is_identifier(name, role == Role::Class);
        }
        // Folding without an early exit lets these loops use vector instructions.
        let has = |forbidden: fn(u8) -> bool| name.iter().fold(false, |found, &byte| found | forbidden(byte));
        let is_qualified_wrongly = match role {
            Role::Class => {
                let doubled =
                    name.iter().zip(name.iter().skip(1)).fold(false, |found, pair| found | (pair == (&b'/', &b'/')));
                doubled || name.starts_with(b"/") || name.ends_with(b"/")
            }
            Role::Method => has(|byte| matches!(byte, b'/' | b'<' | b'>')),
            _ => has(|byte| byte == b'/'),
        };
        !name.is_empty() && !is_qualified_wrongly && !has(|byte| matches!(byte, b'.' | b';' | b'['))
    }
}

/// Before Java 5, names had to be Java identifiers. Beyond ASCII, only spaces and controls are refused here.
fn is_identifier(name: &[u8], allow_slashes: bool) -> bool {
    let is_part = |unit: u16| match char::from_u32(unit.into()) {
        Some('/') => allow_slashes,
        Some(ascii @ '\x01'..='\x7f') => ascii.is_ascii_alphanumeric() || matches!(ascii, '_' | '$'),
        other => !other.is_some_and(char::is_whitespace),
    };
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && !name.windows(2).any(|pair| pair == b"//")
        && mutf8::units(name).all(is_part)
}
