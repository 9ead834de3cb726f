//! Indexing the constant pool, and checking what its entries say about each other.

use super::names::Role;
use super::{Parser, Result, malformed, require};
use crate::pool::tag::*;
use crate::reader::Reader;
use crate::{Constant, Pool, mutf8};

const NEW_INVOKE_SPECIAL: u8 = 8;

impl<'a> Parser<'a, '_> {
    /// Returns the tag of the first entry that only a module descriptor may have. Whether that is a format error
    /// depends on the access flags, which follow.
    pub(super) fn read_pool(&mut self, reader: &mut Reader<'a>) -> Result<Option<u8>> {
        let (bytes, major) = (self.class.bytes, self.class.major);
        let count = usize::from(reader.u16()?);
        { *reader }.u8()?;
        require!(self, count >= 1, "Illegal constant pool size {count}");
        let (mut offsets, mut high_offsets) = (vec![0; count], Vec::new());
        let mut module_tag = None;
        let mut cursor = *reader;
        let mut index = 1;
        while index < count {
            let offset = bytes.len() - cursor.rest.len();
            offsets[index] = offset as u16;
            if offset > u16::MAX.into() {
                high_offsets.resize(count, 0);
                high_offsets[index] = (offset >> u16::BITS) as u16;
            }
            let tag = cursor.u8()?;
            let length = match tag {
                UTF8 => cursor.u16()?.into(),
                CLASS | STRING => 2,
                INTEGER | FLOAT | FIELD | METHOD | INTERFACE_METHOD | NAME_AND_TYPE => 4,
                LONG | DOUBLE => {
                    require!(self, index + 1 < count, "Invalid constant pool entry {index}");
                    index += 1;
                    8
                }
                METHOD_HANDLE..=INVOKE_DYNAMIC => {
                    let since = if tag == DYNAMIC { 55 } else { 51 };
                    require!(self, major >= since, "Class file version does not support constant tag {tag}");
                    [3, 2, 4, 4][usize::from(tag - METHOD_HANDLE)]
                }
                MODULE | PACKAGE if major >= 53 => {
                    module_tag.get_or_insert(tag);
                    2
                }
                _ => return Err(self.error(format_args!("Unknown constant tag {tag}"))),
            };
            let content = cursor.take(length)?;
            if self.strict && tag == UTF8 {
                require!(self, mutf8::is_valid(content, major <= 47), "Illegal UTF8 string in constant pool");
            }
            index += 1;
        }
        *reader = cursor;
        self.class.pool = Pool { bytes, offsets: offsets.into(), high_offsets: high_offsets.into(), major };
        Ok(module_tag)
    }

    pub(super) fn check_pool(&mut self) -> Result {
        let count = self.pool().len();
        self.fitness = vec![Default::default(); count];
        (1..count as u16).try_for_each(|index| self.check_references(index))?;
        (1..count as u16).try_for_each(|index| self.check_content(index))
    }

    fn check_references(&self, index: u16) -> Result {
        let expect = |index: u16, tag: u8| {
            require!(self, self.is(index, tag), "Invalid constant pool index {index}");
            Ok(())
        };
        let [first, second] = self.pool().operands(index);
        match self.pool().tag(index) {
            CLASS | STRING | METHOD_TYPE => expect(self.pool().operands::<1>(index)[0], UTF8),
            FIELD | METHOD | INTERFACE_METHOD => expect(first, CLASS).and_then(|()| expect(second, NAME_AND_TYPE)),
            NAME_AND_TYPE => expect(first, UTF8).and_then(|()| expect(second, UTF8)),
            DYNAMIC | INVOKE_DYNAMIC => expect(second, NAME_AND_TYPE),
            METHOD_HANDLE => self.check_handle_target(index),
            _ => Ok(()),
        }
    }

    fn check_handle_target(&self, index: u16) -> Result {
        let Constant::MethodHandle { kind, reference } = self.pool().get(index) else { return Ok(()) };
        let in_range = reference != 0 && usize::from(reference) < self.pool().len();
        require!(self, in_range, "Invalid constant pool index {reference}");
        let tag = self.pool().tag(reference);
        let (fits, wanted) = match kind {
            1..=4 => (tag == FIELD, "a field"),
            5 | NEW_INVOKE_SPECIAL => (tag == METHOD, "a method"),
            6 | 7 => (tag == METHOD || tag == INTERFACE_METHOD && self.class.major >= 52, "a method"),
            9 => (tag == INTERFACE_METHOD, "an interface method"),
            _ => return Err(self.error(format_args!("Bad method handle kind at constant pool index {index}"))),
        };
        if fits {
            return Ok(());
        }
        Err(malformed(format!("Invalid constant pool index {reference} in class file {} (not {wanted})", self.subject)))
    }

    fn check_content(&self, index: u16) -> Result {
        let pool = self.pool();
        let [first, second] = pool.operands(index);
        match pool.tag(index) {
            CLASS => self.check_name(pool.operands::<1>(index)[0], Role::Class),
            NAME_AND_TYPE => {
                for part in [second, first] {
                    if pool.utf8(part).is_empty() {
                        let class = self.subject;
                        return Err(malformed(format!(
                            "Illegal zero length constant pool entry at {part} in class {class}"
                        )));
                    }
                }
                if pool.utf8(second).starts_with(b"(") {
                    self.check_name(first, Role::Method)?;
                    self.check_method_descriptor(pool.utf8(first), second).map(drop)
                } else {
                    self.check_name(first, Role::Field)?;
                    self.check_field_descriptor(pool.utf8(first), second)
                }
            }
            FIELD | DYNAMIC => {
                let [name, descriptor] = pool.operands(second);
                if pool.utf8(descriptor).first().is_none_or(|&first| first == b'(') {
                    return Err(self.illegal_descriptor("Field", pool.utf8(name), descriptor));
                }
                Ok(())
            }
            tag @ (METHOD | INTERFACE_METHOD | INVOKE_DYNAMIC) => {
                let [name_index, descriptor] = pool.operands(second);
                let name = pool.utf8(name_index);
                if !pool.utf8(descriptor).starts_with(b"(") {
                    return Err(self.illegal_descriptor("Method", name, descriptor));
                }
                let is_special = tag == METHOD && name.starts_with(b"<");
                require!(self, !is_special || name == b"<init>", "Bad method name at constant pool index {name_index}");
                Ok(())
            }
            METHOD_HANDLE => {
                if let Constant::MethodHandle { kind: kind @ 5..=NEW_INVOKE_SPECIAL, reference } = pool.get(index) {
                    let [name, _] = pool.operands(pool.operands::<2>(reference)[1]);
                    let constructs = kind == NEW_INVOKE_SPECIAL;
                    let what = if constructs { "constructor" } else { "method" };
                    require!(
                        self,
                        constructs == (pool.utf8(name) == b"<init>"),
                        "Bad {what} name at constant pool index {name}"
                    );
                }
                Ok(())
            }
            METHOD_TYPE => self.check_method_descriptor(b"type", pool.operands::<1>(index)[0]).map(drop),
            _ => Ok(()),
        }
    }
}
