//! The parser, with the format checks of JVMS 4.8.
//!
//! Checks run in file order and word their errors as HotSpot does, since programs and people search for those
//! messages. A trusted file is only walked.

mod class_attributes;
mod constants;
mod members;
mod modifiers;
mod names;

use std::cell::Cell;
use std::fmt;

use crate::pool::tag;
use crate::reader::{Reader, Truncated};
use crate::{ClassFile, Pool, access, mutf8};

const MAGIC: u32 = 0xcafe_babe;
const OLDEST_MAJOR: u16 = 45;
/// From this version on, the minor version is 0 or marks the use of preview features.
const FIRST_MAJOR_WITH_PREVIEWS: u16 = 56;
const PREVIEW_MINOR: u16 = u16::MAX;
const OBJECT: &[u8] = b"java/lang/Object";

#[derive(Clone, Copy, Debug)]
pub struct ParseOptions<'n> {
    /// The name that the class is expected to have, for messages. The caller compares it with the actual one.
    pub name: Option<&'n [u8]>,
    /// Skips the costly checks, as for the JDK's own classes.
    pub trusted: bool,
    pub max_major: u16,
    pub enable_preview: bool,
}

/// Which Java error to raise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseErrorKind {
    Format,
    UnsupportedVersion,
    NoClassDef,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub kind: ParseErrorKind,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for ParseError {}

/// Boxed, to keep results small on the path without errors.
type Result<T = ()> = std::result::Result<T, Box<ParseError>>;

#[cold]
fn malformed(message: String) -> Box<ParseError> {
    Box::new(ParseError { kind: ParseErrorKind::Format, message })
}

impl From<Truncated> for Box<ParseError> {
    #[cold]
    fn from(_: Truncated) -> Self {
        malformed("Truncated class file".to_owned())
    }
}

/// Modified UTF-8 in a message.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a>(pub &'a [u8]);

impl fmt::Display for Text<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&mutf8::to_string(self.0))
    }
}

/// Unless the condition holds, fails with the message and "in class file X".
macro_rules! require {
    ($parser:expr, $condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($parser.error(format_args!($($message)+)));
        }
    };
}
use require;

struct Parser<'a, 'n> {
    class: ClassFile<'a>,
    /// The class's name in messages: the expected one until the file has given its own.
    subject: Text<'n>,
    checked: bool,
    /// Whether the checks include those that running the class does not depend on.
    strict: bool,
    /// For each Utf8 entry, what it has been found fit for, so that a long one is scanned only once.
    fitness: Vec<Cell<names::Fitness>>,
}

impl<'a> ClassFile<'a> {
    pub fn parse(bytes: &'a [u8], options: &ParseOptions) -> std::result::Result<ClassFile<'a>, ParseError> {
        Parser::new(bytes, options).parse(options)
    }

    /// Excuses what HotSpot does in a class that it will not verify, as far as the VM can run it: illegal names and
    /// modifiers, repeated members, and faults in debug tables.
    pub fn parse_leniently(bytes: &'a [u8], options: &ParseOptions) -> std::result::Result<ClassFile<'a>, ParseError> {
        Parser { strict: false, ..Parser::new(bytes, options) }.parse(options)
    }

    /// For a file that `parse` refuses: its name and the interfaces before any faulty one, if it is sound that far.
    pub fn parse_header(bytes: &'a [u8], options: &ParseOptions) -> Option<ClassFile<'a>> {
        let (mut parser, reader) = (Parser::new(bytes, options), &mut Reader::new(bytes));
        parser.read_header(reader, options).ok()?;
        _ = parser.read_interfaces(reader);
        Some(ClassFile { super_name: None, ..parser.class })
    }
}

impl<'a: 'n, 'n> Parser<'a, 'n> {
    fn new(bytes: &'a [u8], options: &ParseOptions<'n>) -> Self {
        Parser {
            class: ClassFile { bytes, ..ClassFile::default() },
            subject: Text(options.name.unwrap_or(b"<Unknown>")),
            checked: !options.trusted,
            strict: !options.trusted,
            fitness: Vec::new(),
        }
    }

    fn parse(mut self, options: &ParseOptions) -> std::result::Result<ClassFile<'a>, ParseError> {
        let reader = &mut Reader::new(self.class.bytes);
        self.read_header(reader, options).and_then(|()| self.read_rest(reader)).map_err(|error| *error)?;
        Ok(self.class)
    }

    fn read_header(&mut self, reader: &mut Reader<'a>, options: &ParseOptions) -> Result {
        let (magic, [minor, major]) = (reader.u32()?, reader.row()?);
        require!(self, magic == MAGIC, "Incompatible magic value {magic}");
        require!(self, u32::try_from(self.class.bytes.len()).is_ok(), "More than 4 GB");
        (self.class.major, self.class.minor) = (major, minor);
        self.check_version(options)?;
        let module_tag = self.read_pool(reader)?;
        if self.checked && module_tag.is_none() {
            self.check_pool()?;
        }

        let [flags, this_class, super_class, _] = { *reader }.row()?;
        reader.row::<3>()?;
        self.class.access = self.class_modifiers(flags, false)?;
        if let Some(tag) = module_tag {
            return Err(self.error(format_args!("Unknown constant tag {tag}")));
        }
        self.set_names(this_class, super_class)
    }

    fn read_rest(&mut self, reader: &mut Reader<'a>) -> Result {
        self.read_interfaces(reader)?;
        self.read_fields(reader)?;
        self.read_methods(reader)?;
        self.read_class_attributes(reader)?;
        if !reader.rest.is_empty() {
            return Err(malformed(format!("Extra bytes at the end of class file {}", self.subject)));
        }
        let extends_object = self.class.super_name.is_none_or(|name| name == OBJECT);
        require!(self, extends_object || !self.is_interface(), "Interfaces must have java.lang.Object as superclass");
        Ok(())
    }

    fn check_version(&self, options: &ParseOptions) -> Result {
        let (name, major, minor, newest) = (self.subject, self.class.major, self.class.minor, options.max_major);
        let version = format_args!("(class file version {major}.{minor})");
        let message = if major < OLDEST_MAJOR {
            format!("{name} {version} was compiled with an invalid major version")
        } else if major > newest {
            format!(
                "{name} has been compiled by a more recent version of the Java Runtime {version}, \
                 this version of the Java Runtime only recognizes class file versions up to {newest}.0"
            )
        } else if major < FIRST_MAJOR_WITH_PREVIEWS || minor == 0 {
            return Ok(());
        } else if minor != PREVIEW_MINOR {
            format!("{name} {version} was compiled with an invalid non-zero minor version")
        } else if major != newest {
            format!(
                "{name} {version} was compiled with preview features that are unsupported. This version of the \
                 Java Runtime only recognizes preview features for class file version {newest}.{PREVIEW_MINOR}"
            )
        } else if !options.enable_preview {
            format!("Preview features are not enabled for {name} {version}. Try running with '--enable-preview'")
        } else {
            return Ok(());
        };
        Err(Box::new(ParseError { kind: ParseErrorKind::UnsupportedVersion, message }))
    }

    fn set_names(&mut self, this_class: u16, super_class: u16) -> Result {
        require!(self, self.is(this_class, tag::CLASS), "Invalid this class index {this_class} in constant pool");
        let name = self.pool().class_name(this_class);
        require!(self, !name.starts_with(b"["), "Bad class name");
        (self.class.this_class, self.class.name, self.subject) = (this_class, name, Text(name));

        if super_class != 0 || name != OBJECT {
            require!(self, self.is(super_class, tag::CLASS), "Invalid superclass index {super_class}");
            let super_name = self.pool().class_name(super_class);
            require!(self, !super_name.starts_with(b"["), "Bad superclass name");
            (self.class.super_class, self.class.super_name) = (super_class, Some(super_name));
        }
        Ok(())
    }

    fn read_interfaces(&mut self, reader: &mut Reader<'a>) -> Result {
        for _ in 0..reader.u16()? {
            let index = reader.u16()?;
            require!(self, self.is(index, tag::CLASS), "Interface name has bad constant pool index {index}");
            require!(self, !self.pool().class_name(index).starts_with(b"["), "Bad interface name");
            self.class.interfaces.push(index);
        }
        let names = self.class.interfaces.iter().map(|&index| self.pool().class_name(index));
        match self.first_repeated(names) {
            Some(name) => Err(self.error(format_args!("Duplicate interface name \"{}\"", Text(name)))),
            None => Ok(()),
        }
    }
}

impl<'a> Parser<'a, '_> {
    #[inline]
    fn pool(&self) -> &Pool<'a> {
        &self.class.pool
    }

    #[inline]
    fn is(&self, index: u16, tag: u8) -> bool {
        self.pool().tag(index) == tag
    }

    fn is_interface(&self) -> bool {
        self.class.access & access::INTERFACE != 0
    }

    #[cold]
    fn error(&self, message: fmt::Arguments) -> Box<ParseError> {
        malformed(format!("{message} in class file {}", self.subject))
    }

    /// The file chooses the keys, so they are sorted, where hashing them could be made quadratic.
    fn first_repeated<T: Ord + Copy>(&self, items: impl ExactSizeIterator<Item = T>) -> Option<T> {
        if !self.strict || items.len() < 2 {
            return None;
        }
        let mut items: Vec<_> = items.zip(0u32..).collect();
        items.sort_unstable();
        let repeats = items.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| pair[1]);
        repeats.min_by_key(|&(_, position)| position).map(|(item, _)| item)
    }
}

/// The attributes met so far in one table, of those that may not repeat.
#[derive(Default)]
struct Seen<'a>(smallvec::SmallVec<[&'a [u8]; 8]>);

impl<'a> Seen<'a> {
    fn first(&mut self, name: &'a [u8]) -> bool {
        let is_first = !self.has(name);
        if is_first {
            self.0.push(name);
        }
        is_first
    }

    fn has(&self, name: &[u8]) -> bool {
        self.0.contains(&name)
    }
}

/// The annotation attributes that classes, members and record components can all have.
fn is_annotation_attribute(name: &[u8]) -> bool {
    matches!(
        name,
        b"RuntimeVisibleAnnotations"
            | b"RuntimeInvisibleAnnotations"
            | b"RuntimeVisibleTypeAnnotations"
            | b"RuntimeInvisibleTypeAnnotations"
    )
}
