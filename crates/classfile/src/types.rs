//! Types as the heap stores them, and as the operand stack sees them.

/// The type of a field, array element or result, with all reference types folded into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(u8)]
pub enum Type {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Float,
    Long,
    Double,
    Reference,
    Void,
}

impl Type {
    /// The type that a field descriptor, or `V`, names.
    #[inline]
    pub const fn of(descriptor: &[u8]) -> Type {
        match descriptor.first() {
            Some(b'Z') => Type::Boolean,
            Some(b'B') => Type::Byte,
            Some(b'C') => Type::Char,
            Some(b'S') => Type::Short,
            Some(b'I') => Type::Int,
            Some(b'F') => Type::Float,
            Some(b'J') => Type::Long,
            Some(b'D') => Type::Double,
            Some(b'L' | b'[') => Type::Reference,
            _ => Type::Void,
        }
    }

    /// The first character of the type's descriptor.
    pub const fn letter(self) -> u8 {
        b"ZBCSIFJDLV"[self as usize]
    }

    /// The Java keyword; `object` for references.
    pub const fn name(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "float", "long", "double", "object", "void"][self as usize]
    }

    /// Slots taken among the locals or on the operand stack.
    #[inline]
    pub const fn slots(self) -> usize {
        match self {
            Type::Long | Type::Double => 2,
            Type::Void => 0,
            _ => 1,
        }
    }

    /// Bytes taken in the heap, where a reference takes this many.
    #[inline]
    pub const fn size_with(self, reference_size: usize) -> usize {
        if matches!(self, Type::Reference) { reference_size } else { self.size() }
    }

    /// Bytes that a primitive takes in the heap.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Type::Void | Type::Reference => 0,
            Type::Boolean | Type::Byte => 1,
            Type::Char | Type::Short => 2,
            Type::Int | Type::Float => 4,
            Type::Long | Type::Double => 8,
        }
    }

    #[inline]
    pub const fn kind(self) -> Option<Kind> {
        match self {
            Type::Boolean | Type::Byte | Type::Char | Type::Short | Type::Int => Some(Kind::Int),
            Type::Float => Some(Kind::Float),
            Type::Long => Some(Kind::Long),
            Type::Double => Some(Kind::Double),
            Type::Reference => Some(Kind::Reference),
            Type::Void => None,
        }
    }
}

/// The type of a value in a local or on the operand stack, in the order of the typed opcodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(u8)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    Reference,
}

impl Kind {
    pub const ALL: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];

    #[inline]
    pub const fn slots(self) -> usize {
        match self {
            Kind::Long | Kind::Double => 2,
            _ => 1,
        }
    }
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Type {
        [Type::Int, Type::Long, Type::Float, Type::Double, Type::Reference][kind as usize]
    }
}
