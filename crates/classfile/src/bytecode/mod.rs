//! Instructions in a normal form: wide and short forms are folded, and branch targets are absolute.

mod decode;
mod effects;
pub mod op;

pub use decode::{decode, instructions};

use crate::{Kind, Type};

/// A lone `u16` is a constant-pool index, or for branches the target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction<'a> {
    Nop,
    Null,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Ldc(u16),
    Load(Kind, u16),
    Store(Kind, u16),
    Increment(u16, i16),
    /// `Byte` also means boolean.
    ArrayLoad(Type),
    /// `Byte` also means boolean.
    ArrayStore(Type),
    Pop,
    Pop2,
    Dup,
    DupX1,
    DupX2,
    Dup2,
    Dup2X1,
    Dup2X2,
    Swap,
    Binary(Kind, BinaryOp),
    Negate(Kind),
    Convert(Kind, Type),
    /// The number is the result when an operand is NaN; 0 for longs.
    Compare(Kind, i8),
    /// Compares an int with zero.
    If(Condition, u16),
    IfCompare(Condition, u16),
    /// `true` for `if_acmpeq`.
    IfSame(bool, u16),
    /// `true` for `ifnull`.
    IfNull(bool, u16),
    Goto(u16),
    Jsr(u16),
    /// The operand is a local.
    Ret(u16),
    Switch(Switch<'a>),
    Return(Option<Kind>),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke(InvokeKind, u16),
    InvokeDynamic(u16),
    New(u16),
    NewArray(Type),
    /// The index names the element class.
    NewReferenceArray(u16),
    /// The index names the array class, and the number counts the lengths on the stack.
    NewMultiArray(u16, u8),
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

impl BinaryOp {
    /// A shift's right operand is an int, whatever the left one is.
    pub fn is_shift(self) -> bool {
        matches!(self, BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

impl Condition {
    /// In opcode order, where each stands beside its opposite.
    pub const ALL: [Condition; 6] = [Self::Eq, Self::Ne, Self::Lt, Self::Ge, Self::Gt, Self::Le];

    pub fn negated(self) -> Condition {
        Self::ALL[self as usize ^ 1]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
}

/// A `tableswitch` or `lookupswitch`. Decoding has checked that every target is inside the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch<'a> {
    /// Offsets for a table; otherwise keys and offsets in turn.
    words: &'a [[u8; 4]],
    /// The first key of a table.
    low: Option<i32>,
    bci: u16,
    default: u16,
}

impl<'a> Switch<'a> {
    pub fn default(&self) -> u16 {
        self.default
    }

    /// Whether this is a `tableswitch`, whose keys are consecutive.
    pub fn is_table(&self) -> bool {
        self.low.is_some()
    }

    /// Keys and targets. In verified code the keys ascend.
    pub fn cases(&self) -> impl ExactSizeIterator<Item = (i32, u16)> + Clone + use<'a> {
        let bci = self.bci;
        self.offsets().map(move |(key, offset)| (key, bci.wrapping_add(offset as u16)))
    }

    fn offsets(&self) -> impl ExactSizeIterator<Item = (i32, i32)> + Clone + use<'a> {
        let low = self.low;
        self.words.chunks_exact(if low.is_some() { 1 } else { 2 }).enumerate().map(move |(index, case)| match low {
            Some(low) => (low + index as i32, i32::from_be_bytes(case[0])),
            None => (i32::from_be_bytes(case[0]), i32::from_be_bytes(case[1])),
        })
    }
}
