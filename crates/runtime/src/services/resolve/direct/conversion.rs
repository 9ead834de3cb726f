//! The conversions between a functional interface's types and those of the method that implements it.
//!
//! Each gives `None` for a pair of types that it does not convert.

use crate::model::ClassRef;
use crate::services::objects::boxing::{wrapped_by, wrapper_of};
use crate::services::objects::known;
use davit_classfile::assemble::Assembler;
use davit_classfile::bytecode::op;
use davit_classfile::{Kind, Type};

pub fn cast(out: &mut Assembler, from: ClassRef, to: ClassRef) {
    if from != to && to != known::OBJECT.get() {
        out.with_class(op::CHECKCAST, &to.name);
    }
}

/// Widens, boxes or unboxes, as passing an argument does.
pub fn pass(out: &mut Assembler, from: ClassRef, to: ClassRef) -> Option<()> {
    match (from.value_type(), to.value_type()) {
        (Type::Reference, Type::Reference) => from.is_subtype_of(to).then(|| cast(out, from, to)),
        (Type::Reference, wanted) => {
            let held = wrapped_by(from)?;
            let (name, descriptor) = ([held.name(), "Value"].concat(), [b'(', b')', held.letter()]);
            out.call(op::INVOKEVIRTUAL, &from.name, name.as_bytes(), &descriptor);
            widen(out, held, wanted)
        }
        (given, Type::Reference) => wrapper_of(given)?.is_subtype_of(to).then(|| wrap(out, given)),
        (given, wanted) => widen(out, given, wanted),
    }
}

/// Boxes a primitive value, and leaves any other.
pub fn wrap(out: &mut Assembler, given: Type) {
    if let Some(wrapper) = wrapper_of(given) {
        let descriptor = [&[b'(', given.letter(), b')'][..], &wrapper.descriptor()].concat();
        out.call(op::INVOKESTATIC, &wrapper.name, b"valueOf", &descriptor);
    }
}

/// JLS 5.1.2.
fn widen(out: &mut Assembler, from: Type, to: Type) -> Option<()> {
    const ASCENDING: [Type; 6] = [Type::Byte, Type::Short, Type::Int, Type::Long, Type::Float, Type::Double];
    let rank = |wanted: Type| ASCENDING.iter().position(|&number| number == wanted);
    if from != to && rank(if from == Type::Char { Type::Short } else { from })? >= rank(to)? {
        return None;
    }
    let opcode = match (from.kind()?, to.kind()?) {
        (Kind::Int, Kind::Long) => op::I2L,
        (Kind::Int, Kind::Float) => op::I2F,
        (Kind::Int, Kind::Double) => op::I2D,
        (Kind::Long, Kind::Float) => op::L2F,
        (Kind::Long, Kind::Double) => op::L2D,
        (Kind::Float, Kind::Double) => op::F2D,
        _ => return Some(()),
    };
    out.op(opcode);
    Some(())
}
