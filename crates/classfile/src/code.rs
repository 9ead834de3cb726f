//! A method's `Code` attribute.

use std::borrow::Cow;

use crate::Pool;
use crate::reader::{Attributes, Reader, Truncated};

#[derive(Clone, Debug, Default)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytes: Cow<'a, [u8]>,
    pub handlers: Box<[Handler]>,
    pub(crate) attributes: Attributes<'a>,
    /// After subroutines were removed, the index in the file's code of each byte. Otherwise empty.
    pub(crate) origins: Box<[u16]>,
}

/// A row of the exception table. It covers `start..end`, and `catch_type` 0 catches everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: u16,
    pub end: u16,
    pub handler: u16,
    pub catch_type: u16,
}

/// A local variable of the source. Its range is in the class file's own code.
#[derive(Clone, Copy, Debug)]
pub struct Variable<'a> {
    pub start: u16,
    pub length: u16,
    pub slot: u16,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub signature: Option<&'a [u8]>,
}

impl Handler {
    #[inline]
    pub fn covers(&self, bci: u16) -> bool {
        (self.start..self.end).contains(&bci)
    }
}

impl<'a> Code<'a> {
    /// Code that comes from no file, and so has no debug tables.
    pub fn new(max_stack: u16, max_locals: u16, bytes: impl Into<Cow<'a, [u8]>>, handlers: Vec<Handler>) -> Self {
        Code { max_stack, max_locals, bytes: bytes.into(), handlers: handlers.into(), ..Code::default() }
    }

    pub(crate) fn read(body: &'a [u8]) -> Result<Self, Truncated> {
        let mut reader = Reader::new(body);
        let [max_stack, max_locals] = reader.row()?;
        let length = reader.u32()?;
        let bytes = reader.take(length as usize)?;
        if length > u16::MAX.into() {
            return Err(Truncated);
        }
        let handlers =
            reader.table()?.map(|[start, end, handler, catch_type]| Handler { start, end, handler, catch_type });
        let _attribute_count = reader.u16()?;
        Ok(Code { attributes: Attributes(reader.rest), ..Code::new(max_stack, max_locals, bytes, handlers.collect()) })
    }

    /// Where the instruction at `bci` is in the class file's own code.
    pub fn original_bci(&self, bci: u16) -> u16 {
        self.origins.get(usize::from(bci)).copied().unwrap_or(bci)
    }

    pub fn line_number(&self, pool: &Pool<'a>, bci: u16) -> Option<u16> {
        let bci = self.original_bci(bci);
        let mut nearest: Option<[u16; 2]> = None;
        for [start, line] in self.rows(pool, b"LineNumberTable") {
            if start == bci {
                return Some(line);
            }
            if start < bci && nearest.is_none_or(|[best, _]| start >= best) {
                nearest = Some([start, line]);
            }
        }
        nearest.map(|[_, line]| line)
    }

    /// The source name of the variable in `slot` at `bci`, if the method has debug information.
    pub fn local_name(&self, pool: &Pool<'a>, slot: u16, bci: u16) -> Option<&'a [u8]> {
        let bci = self.original_bci(bci);
        self.rows(pool, b"LocalVariableTable")
            .find(|&[start, length, _, _, index]| index == slot && bci >= start && bci - start < length)
            .map(|[_, _, name, _, _]| pool.utf8(name))
    }

    /// Where each line starts in the class file's own code, and its number.
    pub fn lines(&self, pool: &Pool<'a>) -> Vec<[u16; 2]> {
        self.rows(pool, b"LineNumberTable").collect()
    }

    /// `None` unless the method has debug information.
    pub fn variables(&self, pool: &Pool<'a>) -> Option<Vec<Variable<'a>>> {
        self.attributes.find(pool, b"LocalVariableTable")?;
        let variable = |[start, length, name, descriptor, slot]: [u16; 5]| {
            let mut generic = self.rows::<5>(pool, b"LocalVariableTypeTable");
            let signature = generic.find(|row| [row[0], row[4]] == [start, slot]).map(|row| pool.utf8(row[3]));
            Variable { start, length, slot, name: pool.utf8(name), descriptor: pool.utf8(descriptor), signature }
        };
        Some(self.rows(pool, b"LocalVariableTable").map(variable).collect())
    }

    /// The rows of a table that may be spread over several attributes.
    pub(crate) fn rows<const N: usize>(&self, pool: &Pool<'a>, name: &[u8]) -> impl Iterator<Item = [u16; N]> {
        self.attributes.named(pool, name).filter_map(|body| Reader::new(body).table().ok()).flatten()
    }
}
