//! The constant pool: an index into the file's bytes, decoded on demand.

use crate::reader::Reader;
use crate::{Kind, Type};

pub mod tag {
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD: u8 = 9;
    pub const METHOD: u8 = 10;
    pub const INTERFACE_METHOD: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    /// Index 0, the slot after a long or double, or an index past the end.
    Unusable,
    Utf8(&'a [u8]),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(&'a [u8]),
    String(&'a [u8]),
    Field(MemberRef<'a>),
    Method(MemberRef<'a>),
    InterfaceMethod(MemberRef<'a>),
    NameAndType(&'a [u8], &'a [u8]),
    MethodHandle {
        kind: u8,
        reference: u16,
    },
    MethodType(&'a [u8]),
    Dynamic(DynamicRef<'a>),
    InvokeDynamic(DynamicRef<'a>),
    Module,
    Package,
}

/// A symbolic reference to a field or method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemberRef<'a> {
    /// The pool index of the class.
    pub class: u16,
    pub class_name: &'a [u8],
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// A dynamically computed constant or call site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DynamicRef<'a> {
    /// An index into [`ClassFile::bootstrap_methods`](crate::ClassFile::bootstrap_methods).
    pub bootstrap: u16,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

#[derive(Clone, Debug, Default)]
pub struct Pool<'a> {
    pub(crate) bytes: &'a [u8],
    /// The low half of where each entry's tag is. Unusable slots hold 0, where the magic number matches no tag.
    pub(crate) offsets: Box<[u16]>,
    /// The high halves. It is empty if they are all 0.
    pub(crate) high_offsets: Box<[u16]>,
    /// The file's major version, which decides what attributes mean.
    pub(crate) major: u16,
}

/// Of any entry but a text.
pub fn width_after_tag(tag: u8) -> usize {
    match tag {
        tag::LONG | tag::DOUBLE => 8,
        tag::METHOD_HANDLE => 3,
        tag::CLASS | tag::STRING | tag::METHOD_TYPE | tag::MODULE | tag::PACKAGE => 2,
        _ => 4,
    }
}

impl<'a> Pool<'a> {
    /// The file's `constant_pool_count`: one more than the highest index.
    #[inline]
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() <= 1
    }

    /// All the entries, as the file has them.
    pub fn encoded(&self) -> &'a [u8] {
        const START: usize = 10;
        let Some(last) = (1..self.len() as u16).rfind(|&index| self.tag(index) != 0) else { return &[] };
        let size = match self.get(last) {
            Constant::Utf8(text) => 2 + text.len(),
            _ => width_after_tag(self.tag(last)),
        };
        &self.bytes[START..=self.offset(last) + size]
    }

    #[inline]
    fn offset(&self, index: u16) -> usize {
        let half = |halves: &[u16]| halves.get(usize::from(index)).map_or(0, |&half| usize::from(half));
        half(&self.offsets) | half(&self.high_offsets) << u16::BITS
    }

    /// An entry's tag, and a reader at its content.
    #[inline]
    pub(crate) fn entry(&self, index: u16) -> (u8, Reader<'a>) {
        match self.bytes.get(self.offset(index)..).filter(|_| usize::from(index) < self.len()) {
            Some([tag, rest @ ..]) => (*tag, Reader::new(rest)),
            _ => (0, Reader::new(&[])),
        }
    }

    #[inline]
    pub fn tag(&self, index: u16) -> u8 {
        self.entry(index).0
    }

    /// The 16-bit values that an entry starts with.
    #[inline]
    pub fn operands<const N: usize>(&self, index: u16) -> [u16; N] {
        self.entry(index).1.row().unwrap_or([0; N])
    }

    pub fn get(&self, index: u16) -> Constant<'a> {
        let (tag, mut content) = self.entry(index);
        let constant = match tag {
            tag::UTF8 => Ok(Constant::Utf8(self.utf8(index))),
            tag::INTEGER => content.array().map(i32::from_be_bytes).map(Constant::Integer),
            tag::FLOAT => content.array().map(f32::from_be_bytes).map(Constant::Float),
            tag::LONG => content.array().map(i64::from_be_bytes).map(Constant::Long),
            tag::DOUBLE => content.array().map(f64::from_be_bytes).map(Constant::Double),
            tag::CLASS => content.u16().map(|name| Constant::Class(self.utf8(name))),
            tag::STRING => content.u16().map(|text| Constant::String(self.utf8(text))),
            tag::METHOD_TYPE => content.u16().map(|descriptor| Constant::MethodType(self.utf8(descriptor))),
            tag::FIELD => Ok(Constant::Field(self.member(index))),
            tag::METHOD => Ok(Constant::Method(self.member(index))),
            tag::INTERFACE_METHOD => Ok(Constant::InterfaceMethod(self.member(index))),
            tag::NAME_AND_TYPE => content.row().map(|[name, ty]| Constant::NameAndType(self.utf8(name), self.utf8(ty))),
            tag::METHOD_HANDLE => content
                .array()
                .map(|[kind, high, low]| Constant::MethodHandle { kind, reference: u16::from_be_bytes([high, low]) }),
            tag::DYNAMIC => Ok(Constant::Dynamic(self.dynamic(index))),
            tag::INVOKE_DYNAMIC => Ok(Constant::InvokeDynamic(self.dynamic(index))),
            tag::MODULE => Ok(Constant::Module),
            tag::PACKAGE => Ok(Constant::Package),
            _ => Ok(Constant::Unusable),
        };
        constant.unwrap_or(Constant::Unusable)
    }

    /// The text of a Utf8 entry; empty for any other.
    #[inline]
    pub fn utf8(&self, index: u16) -> &'a [u8] {
        match self.entry(index) {
            (tag::UTF8, mut content) => content.u16().and_then(|length| content.take(length.into())).unwrap_or(&[]),
            _ => &[],
        }
    }

    /// The name in a Class entry; empty for any other.
    #[inline]
    pub fn class_name(&self, index: u16) -> &'a [u8] {
        match self.entry(index) {
            (tag::CLASS, mut content) => self.utf8(content.u16().unwrap_or(0)),
            _ => &[],
        }
    }

    /// The content of a Field, Method or InterfaceMethod entry.
    #[inline]
    pub fn member(&self, index: u16) -> MemberRef<'a> {
        let [class, name_and_type] = self.operands(index);
        let [name, descriptor] = self.operands(name_and_type);
        MemberRef {
            class,
            class_name: self.class_name(class),
            name: self.utf8(name),
            descriptor: self.utf8(descriptor),
        }
    }

    /// The index alone of a member reference's class.
    #[inline]
    pub fn member_class(&self, index: u16) -> u16 {
        self.operands::<1>(index)[0]
    }

    /// The content of a Dynamic or InvokeDynamic entry.
    pub fn dynamic(&self, index: u16) -> DynamicRef<'a> {
        let [bootstrap, name_and_type] = self.operands(index);
        let [name, descriptor] = self.operands(name_and_type);
        DynamicRef { bootstrap, name: self.utf8(name), descriptor: self.utf8(descriptor) }
    }

    /// The descriptor alone of a member reference or a dynamic entry.
    #[inline]
    pub fn descriptor(&self, index: u16) -> &'a [u8] {
        self.utf8(self.descriptor_index(index))
    }

    /// The name alone of a member reference or a dynamic entry.
    #[inline]
    pub fn name(&self, index: u16) -> &'a [u8] {
        self.utf8(self.name_and_type(index)[0])
    }

    #[inline]
    pub(crate) fn descriptor_index(&self, index: u16) -> u16 {
        self.name_and_type(index)[1]
    }

    #[inline]
    fn name_and_type(&self, index: u16) -> [u16; 2] {
        self.operands(self.operands::<2>(index)[1])
    }

    /// What `ldc` pushes for this entry, or `None` if it is not loadable.
    #[inline]
    pub fn loadable_kind(&self, index: u16) -> Option<Kind> {
        match self.tag(index) {
            tag::INTEGER => Some(Kind::Int),
            tag::FLOAT => Some(Kind::Float),
            tag::LONG => Some(Kind::Long),
            tag::DOUBLE => Some(Kind::Double),
            tag::CLASS | tag::STRING | tag::METHOD_HANDLE | tag::METHOD_TYPE => Some(Kind::Reference),
            tag::DYNAMIC => Type::of(self.descriptor(index)).kind(),
            _ => None,
        }
    }
}
