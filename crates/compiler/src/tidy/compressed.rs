//! Leaves a reference compressed where it only serves to reach a few fields, and has their addresses scale it.
//!
//! The register then differs from what Cranelift put there, so every line up to its last use must be in sight: no other
//! way may lead in among them, nor out to where the register is needed.

use super::Program;
use super::line::{FLAGS, Flow, Line, set_of};
use iced_x86::{Mnemonic, Register};
use smallvec::SmallVec;

/// Each scaled address is longer, and the shift is only one instruction.
const MOST_ACCESSES: usize = 3;
const FURTHEST: usize = 24;

pub fn skip_decoding(program: &mut Program) {
    for shift in 0..program.lines.len() {
        let Some(accesses) = accesses_after(program, shift) else { continue };
        let object = program.lines[shift].register(0);
        program.lines[shift].blank();
        accesses.into_iter().for_each(|access| program.lines[access].scale_address(object));
    }
}

fn accesses_after(program: &Program, shift: usize) -> Option<SmallVec<[usize; MOST_ACCESSES]>> {
    let (lines, object) = (&program.lines, program.lines[shift].register(0));
    if !lines[shift].is_decoding() || program.live_after(shift) & FLAGS != 0 {
        return None;
    }
    let (is_needed_at, mut accesses) = (|index: usize| lines[index].live & set_of(object) != 0, SmallVec::new());
    let mut index = shift;
    for _ in 0..FURTHEST {
        index = program.successor(index)?;
        let line = &lines[index];
        let is_access = line.uses & set_of(object) != 0;
        if is_access && (!uses_only_as_base(line, object) || accesses.len() == MOST_ACCESSES) {
            return None;
        }
        accesses.extend(is_access.then_some(index));
        if !matches!(line.flow, Flow::Next | Flow::Branch(_))
            || program.targets(line).any(|target| is_needed_at(target as usize))
        {
            return None;
        }
        if line.defines & set_of(object) != 0 || !is_needed_at(index + 1) {
            return Some(accesses);
        }
    }
    None
}

fn uses_only_as_base(line: &Line, object: Register) -> bool {
    use Mnemonic::*;
    let is_operand = |operand| set_of(line.register(operand)) == set_of(object);
    let is_loaded_over = matches!(line.instruction.mnemonic(), Mov | Movzx | Movsx | Movsxd | Lea) && line.size() >= 4;
    // These have no operand that does not show.
    matches!(
        line.instruction.mnemonic(),
        Mov | Movzx | Movsx | Movsxd | Lea | Cmp | Add | Sub | And | Or | Xor | Vmovss | Vmovsd
    ) && (line.instruction.memory_base(), line.instruction.memory_index()) == (object, Register::None)
        && !(u32::from(is_loaded_over)..line.instruction.op_count()).any(is_operand)
}
