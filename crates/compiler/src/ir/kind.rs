//! What a value is.

use davit_classfile::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    Reference,
    /// 128 bits, which each operation divides into lanes of its own choice.
    Vector,
}

impl Kind {
    pub fn of(ty: Type) -> Option<Kind> {
        ty.kind().map(Kind::from)
    }

    /// In a Java frame.
    pub fn slots(self) -> usize {
        if matches!(self, Kind::Long | Kind::Double) { 2 } else { 1 }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Kind::Int | Kind::Long)
    }

    /// The least and the greatest of an integer kind.
    pub fn extremes(self) -> (i64, i64) {
        if self == Kind::Int { (i32::MIN.into(), i32::MAX.into()) } else { (i64::MIN, i64::MAX) }
    }
}

impl From<davit_classfile::Kind> for Kind {
    fn from(kind: davit_classfile::Kind) -> Kind {
        [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference][kind as usize]
    }
}

/// The type of a vector's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
}

pub const VECTOR_SIZE: usize = 16;

impl Lane {
    pub fn of(ty: Type) -> Option<Lane> {
        Some(match ty {
            Type::Boolean | Type::Byte => Lane::Byte,
            Type::Char | Type::Short => Lane::Short,
            Type::Int => Lane::Int,
            Type::Long => Lane::Long,
            Type::Float => Lane::Float,
            Type::Double => Lane::Double,
            Type::Reference | Type::Void => return None,
        })
    }

    /// The one that holds all of a number.
    pub fn holding(kind: Kind) -> Option<Lane> {
        [Lane::Int, Lane::Long, Lane::Float, Lane::Double].into_iter().find(|lane| lane.kind() == kind)
    }

    pub fn integer(size: usize) -> Lane {
        [Lane::Byte, Lane::Short, Lane::Int, Lane::Long][size.ilog2() as usize]
    }

    pub fn as_type(self) -> Type {
        [Type::Byte, Type::Short, Type::Int, Type::Long, Type::Float, Type::Double][self as usize]
    }

    /// Of one element.
    pub fn kind(self) -> Kind {
        [Kind::Int, Kind::Int, Kind::Int, Kind::Long, Kind::Float, Kind::Double][self as usize]
    }

    pub fn size(self) -> usize {
        self.as_type().size()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Lane::Float | Lane::Double)
    }

    /// The integer of the same size.
    pub fn bits(self) -> Lane {
        Lane::integer(self.size())
    }

    pub fn per_vector(self) -> usize {
        VECTOR_SIZE / self.size()
    }

    /// The least and the greatest of an integer lane.
    pub fn extremes(self) -> (i64, i64) {
        let unused = 64 - 8 * self.size();
        (i64::MIN >> unused, i64::MAX >> unused)
    }
}
