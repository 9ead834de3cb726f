//! Legal combinations of access flags. Each check returns the flags that have a meaning, and drops the rest.

use super::{ParseError, ParseErrorKind, Parser, Result, Text, malformed};
use crate::access::*;

const VISIBILITY: u16 = PUBLIC | PRIVATE | PROTECTED;
const CLASS_FLAGS: u16 = PUBLIC | FINAL | SUPER | INTERFACE | ABSTRACT | SYNTHETIC | ANNOTATION | ENUM;
const INNER_CLASS_FLAGS: u16 = CLASS_FLAGS | VISIBILITY | STATIC;
const FIELD_FLAGS: u16 = VISIBILITY | STATIC | FINAL | VOLATILE | TRANSIENT | SYNTHETIC | ENUM;
const METHOD_FLAGS: u16 =
    VISIBILITY | STATIC | FINAL | SYNCHRONIZED | BRIDGE | VARARGS | NATIVE | ABSTRACT | STRICT | SYNTHETIC;

impl Parser<'_, '_> {
    /// `flags` if the file's version is at least `major`, otherwise none.
    fn since(&self, major: u16, flags: u16) -> u16 {
        if self.class.major >= major { flags } else { 0 }
    }

    pub(super) fn class_modifiers(&self, flags: u16, is_inner: bool) -> Result<u16> {
        if flags & self.since(53, MODULE) != 0 {
            let message = format!("{} is not a class because access_flag ACC_MODULE is set", self.subject);
            return Err(Box::new(ParseError { kind: ParseErrorKind::NoClassDef, message }));
        }
        let mut flags = flags & if is_inner { INNER_CLASS_FLAGS } else { CLASS_FLAGS };
        let is_interface = flags & INTERFACE != 0;
        if is_interface && self.class.major < 50 {
            // Old compilers left this out.
            flags |= ABSTRACT;
        }
        let is_legal = if is_interface {
            flags & (ABSTRACT | FINAL | self.since(49, SUPER | ENUM)) == ABSTRACT
        } else {
            flags & (ABSTRACT | FINAL) != ABSTRACT | FINAL && flags & self.since(49, ANNOTATION) == 0
        };
        if self.strict && !is_legal {
            return Err(malformed(format!("Illegal class modifiers in class {}: 0x{flags:X}", self.subject)));
        }
        Ok(flags)
    }

    #[inline]
    pub(super) fn field_modifiers(&self, flags: u16) -> Result<u16> {
        const CONSTANT: u16 = PUBLIC | STATIC | FINAL;
        let flags = flags & FIELD_FLAGS;
        let is_legal = || match self.is_interface() {
            true => flags & (CONSTANT | VISIBILITY | VOLATILE | TRANSIENT | self.since(49, ENUM)) == CONSTANT,
            false => (flags & VISIBILITY).count_ones() <= 1 && flags & (FINAL | VOLATILE) != FINAL | VOLATILE,
        };
        if self.strict && !is_legal() {
            return Err(malformed(format!("Illegal field modifiers in class {}: 0x{flags:X}", self.subject)));
        }
        Ok(flags)
    }

    #[inline]
    pub(super) fn method_modifiers(&self, flags: u16, name: &[u8]) -> Result<u16> {
        if name == b"<clinit>" {
            return match self.class.major {
                ..51 => Ok(STATIC),
                _ if flags & STATIC != 0 => Ok(flags & (STATIC | self.strict_arithmetic())),
                _ => Err(self.error(format_args!("Method <clinit> is not static"))),
            };
        }
        if self.strict && !self.are_method_modifiers_legal(flags, name == b"<init>") {
            let (name, class) = (Text(name), self.subject);
            return Err(malformed(format!("Method {name} in class {class} has illegal modifiers: 0x{flags:X}")));
        }
        Ok(flags & METHOD_FLAGS)
    }

    /// Since Java 17 all arithmetic is strict, and the flag means nothing.
    fn strict_arithmetic(&self) -> u16 {
        STRICT & !self.since(61, STRICT)
    }

    fn are_method_modifiers_legal(&self, flags: u16, is_constructor: bool) -> bool {
        let lacks = |forbidden: u16| flags & forbidden == 0;
        let fits_abstract =
            lacks(FINAL | NATIVE | PRIVATE | STATIC | self.since(49, SYNCHRONIZED | self.strict_arithmetic()));
        if !self.is_interface() {
            let fits_constructor = lacks(STATIC | FINAL | SYNCHRONIZED | NATIVE | ABSTRACT | self.since(49, BRIDGE));
            (flags & VISIBILITY).count_ones() <= 1
                && (!is_constructor || fits_constructor)
                && (lacks(ABSTRACT) || fits_abstract)
        } else if self.class.major >= 52 {
            matches!(flags & VISIBILITY, PUBLIC | PRIVATE)
                && lacks(NATIVE | FINAL | SYNCHRONIZED)
                && (lacks(ABSTRACT) || fits_abstract)
        } else {
            flags & (PUBLIC | ABSTRACT) == PUBLIC | ABSTRACT
                && lacks(STATIC | FINAL | NATIVE | self.since(49, PRIVATE | PROTECTED | SYNCHRONIZED | STRICT))
        }
    }
}
