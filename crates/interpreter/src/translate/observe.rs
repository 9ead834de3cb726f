//! Moves a method's frames to its observed piece, and keeps that piece's probes in step with the debuggers' marks.
//!
//! A method that has been diverted stays so. It is interpreted at a third of the speed, and is compiled again once it has no
//! marks.

use super::emit;
use crate::handlers::probes;
use crate::operands::{CONCERNS, IS_DIVERTED, MARKED};
use crate::translation::{Piece, Translation};
use davit_classfile::bytecode::{self, Instruction};
use davit_runtime::model::{Attention, JavaFrame};
use davit_runtime::{MethodRef, vm};

pub(super) fn make_observed(method: MethodRef) -> Piece {
    let piece = emit::observed(method);
    mark(method, &piece);
    piece
}

/// For `Engine::observe`.
pub fn observe(method: MethodRef) {
    if let Some(translation) = Translation::existing(method) {
        translation.observed().into_iter().for_each(|piece| mark(method, piece));
        divert(translation);
    }
}

pub(super) fn divert(translation: &Translation) {
    let resumptions = translation.resumptions();
    if !translation.is_diverted() {
        translation.start().set(IS_DIVERTED, 1);
        for piece in [&translation.main].into_iter().chain(resumptions.values()) {
            piece.joints.iter().for_each(|&(index, _)| piece.at(index).set_handler(probes::diverted));
        }
    }
}

fn mark(method: MethodRef, piece: &Piece) {
    let (code, debugging) = (&method.body().expect("it has been translated").code, &vm().debugging);
    let has_marks = debugging.observes(method);
    for &(index, bci) in &piece.joints {
        let (instruction, _) = bytecode::decode(&code.bytes, bci.into()).expect("it was translated");
        let concerns = match instruction {
            Instruction::Return(_) => Attention::all(),
            _ => Attention::STEPS | Attention::HALT | Attention::INTERVENTION,
        };
        let is_marked = has_marks
            && (debugging.has_breakpoint(JavaFrame { method, bci }) || debugging.watches_field(method, instruction));
        piece.at(index).set(CONCERNS, u32::from(concerns.bits()) | if is_marked { MARKED } else { 0 });
    }
}
