//! Makes one instruction of two neighbours, where the register between them is needed no further.

use super::line::{Effects, FLAGS, Flow, Line, RESERVED, Unknown, number, set_of, sized};
use super::{Program, forms};
use iced_x86::{Code, Mnemonic, OpKind, Register};

pub fn fuse(program: &mut Program, effects: &mut Effects) {
    for first in (0..program.lines.len()).rev() {
        let (line, between) = (&program.lines[first], set_of(program.lines[first].register(0)));
        if line.flow != Flow::Next || line.defines & between & !RESERVED == 0 || line.size() < 4 {
            continue;
        }
        let Some(second) = program.successor(first) else { continue };
        let user = &program.lines[second];
        if user.uses & between == 0 || !user.falls_through() {
            continue;
        }
        let is_last_use = program.live_after(second) & between == 0 || is_overwritten(user, between);
        if !is_last_use {
            continue;
        }
        if user.detour.is_some() {
            continue;
        } else if let Some(fused) = call_through_memory(line, user) {
            program.lines[first].blank();
            program.lines[second] = fused;
        } else if let Some(fused) =
            compare_in_memory(line, user, is_equality(program, second)).or_else(|| load_in_place(line, user))
        {
            program.lines[second].blank();
            program.lines[first] = fused;
            effects.revise(&mut program.lines[first]);
        }
    }
}

/// Whether the line replaces the register, having used it for nothing but an address.
fn is_overwritten(line: &Line, register: u32) -> bool {
    let is_load = matches!(line.instruction.mnemonic(), Mnemonic::Mov | Mnemonic::Movzx | Mnemonic::Movsx);
    match line.flow {
        Flow::Call { .. } => line.defines & register != 0,
        _ => is_load && set_of(line.register(0)) == register && line.size() >= 4,
    }
}

/// Whether only a branch on equality reads the flags of this line.
fn is_equality(program: &Program, index: usize) -> bool {
    program.successor(index).is_some_and(|next| {
        matches!(program.lines[next].instruction.mnemonic(), Mnemonic::Je | Mnemonic::Jne)
            && program.live_after(next) & FLAGS == 0
    })
}

fn is_load(line: &Line) -> bool {
    matches!(line.instruction.code(), Code::Mov_r32_rm32 | Code::Mov_r64_rm64) && line.accesses_memory()
}

fn call_through_memory(load: &Line, call: &Line) -> Option<Line> {
    let Flow::Call { arguments, .. } = call.flow else { return None };
    let is_target = is_load(load) && call.register(0) == load.register(0) && arguments & load.defines == 0;
    (is_target && load.detour.is_none()).then(|| {
        let mut instruction = load.instruction;
        instruction.set_code(Code::Call_rm64);
        instruction.set_op0_kind(OpKind::Memory);
        Line { instruction, original_length: None, unknown: load.unknown, uses: arguments | load.uses, ..call.clone() }
    })
}

fn compare_in_memory(load: &Line, comparison: &Line, is_equality: bool) -> Option<Line> {
    let (loaded, mnemonic) = (load.register(0), comparison.instruction.mnemonic());
    let is_loaded = |operand| set_of(comparison.register(operand)) == set_of(loaded);
    let is_zero_test = mnemonic == Mnemonic::Test && is_loaded(0) && is_loaded(1);
    let mut fused = load.clone();
    fused.instruction.set_op0_kind(OpKind::Memory);
    if matches!(load.instruction.code(), Code::Movzx_r32_rm8 | Code::Movzx_r64_rm8) && load.accesses_memory() {
        fused.instruction.set_code(Code::Cmp_rm8_imm8);
        fused.instruction.set_op1_kind(OpKind::Immediate8);
        fused.instruction.set_immediate8(0);
        return (is_zero_test && is_equality).then_some(fused);
    }
    if !is_load(load) || comparison.size() != load.size() || comparison.accesses_memory() {
        return None;
    }
    let is_wide = load.size() == 8;
    match (mnemonic, is_loaded(0), is_loaded(1)) {
        _ if is_zero_test => forms::set_immediate_form(&mut fused, Mnemonic::Cmp, load.size(), 0, None)?,
        (Mnemonic::Cmp, true, false) if comparison.register(1) == Register::None => {
            let symbol = match (comparison.unknown, load.unknown) {
                (Unknown::Immediate(symbol), Unknown::Nothing) => Some(symbol),
                (Unknown::Nothing, Unknown::Nothing | Unknown::Displacement(_)) => None,
                _ => return None,
            };
            let value = comparison.immediate().unwrap_or(0) as i32;
            forms::set_immediate_form(&mut fused, Mnemonic::Cmp, load.size(), value, symbol)?;
        }
        (Mnemonic::Cmp, true, false) => {
            fused.instruction.set_code(if is_wide { Code::Cmp_rm64_r64 } else { Code::Cmp_rm32_r32 });
            fused.instruction.set_op1_kind(OpKind::Register);
            fused.instruction.set_op1_register(comparison.register(1));
        }
        (Mnemonic::Cmp, false, true) => {
            fused.instruction = load.instruction;
            fused.instruction.set_code(if is_wide { Code::Cmp_r64_rm64 } else { Code::Cmp_r32_rm32 });
            fused.instruction.set_op0_register(comparison.register(0));
        }
        _ => return None,
    }
    Some(fused)
}

/// Has an instruction that only writes its register write the one that this is then copied to.
fn load_in_place(load: &Line, copy: &Line) -> Option<Line> {
    let only_writes = matches!(
        load.instruction.mnemonic(),
        Mnemonic::Mov | Mnemonic::Movzx | Mnemonic::Movsx | Mnemonic::Movsxd | Mnemonic::Lea
    );
    let is_copy = copy.instruction.mnemonic() == Mnemonic::Mov
        && copy.size() >= load.size()
        && set_of(copy.register(1)) == set_of(load.register(0));
    let target = number(copy.register(0)).filter(|_| only_writes && is_copy && copy.defines & RESERVED == 0)?;
    let mut fused = load.clone();
    fused.instruction.set_op0_register(sized(target, load.size()));
    Some(fused)
}
