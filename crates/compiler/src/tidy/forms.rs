//! The forms that an instruction can take, and the choice of the shortest.

use super::Program;
use super::line::{FLAGS, Flow, Line, Unknown, number, sized};
use davit_abi::Header;
use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

/// With an immediate of 8 bits and of 32, each for operands of 32 bits and of 64.
fn immediate_forms(mnemonic: Mnemonic) -> Option<[[Code; 2]; 2]> {
    use Code::*;
    Some(match mnemonic {
        Mnemonic::Add => [[Add_rm32_imm8, Add_rm64_imm8], [Add_rm32_imm32, Add_rm64_imm32]],
        Mnemonic::Sub => [[Sub_rm32_imm8, Sub_rm64_imm8], [Sub_rm32_imm32, Sub_rm64_imm32]],
        Mnemonic::And => [[And_rm32_imm8, And_rm64_imm8], [And_rm32_imm32, And_rm64_imm32]],
        Mnemonic::Or => [[Or_rm32_imm8, Or_rm64_imm8], [Or_rm32_imm32, Or_rm64_imm32]],
        Mnemonic::Xor => [[Xor_rm32_imm8, Xor_rm64_imm8], [Xor_rm32_imm32, Xor_rm64_imm32]],
        Mnemonic::Cmp => [[Cmp_rm32_imm8, Cmp_rm64_imm8], [Cmp_rm32_imm32, Cmp_rm64_imm32]],
        Mnemonic::Test => [[Test_rm32_imm32, Test_rm64_imm32]; 2],
        Mnemonic::Mov => [[Mov_rm32_imm32, Mov_rm64_imm32]; 2],
        _ => return None,
    })
}

/// Makes the line such an instruction, on its first operand and the value, or the symbol's address.
pub fn set_immediate_form(
    line: &mut Line,
    mnemonic: Mnemonic,
    size: usize,
    value: i32,
    symbol: Option<u32>,
) -> Option<()> {
    let forms = immediate_forms(mnemonic).filter(|_| size >= 4)?;
    let (is_short, is_wide) = (symbol.is_none() && i8::try_from(value).is_ok() && forms[0] != forms[1], size == 8);
    let instruction = &mut line.instruction;
    instruction.set_code(forms[usize::from(!is_short)][usize::from(is_wide)]);
    instruction.set_op1_kind(match (is_short, is_wide) {
        (true, false) => OpKind::Immediate8to32,
        (true, true) => OpKind::Immediate8to64,
        (false, false) => OpKind::Immediate32,
        (false, true) => OpKind::Immediate32to64,
    });
    instruction.set_immediate_i32(1, value);
    (line.original_length, line.unknown) = (None, symbol.map_or(line.unknown, Unknown::Immediate));
    Some(())
}

/// Makes the line load a value that is not negative, or the symbol's address, and leave the flags alone.
pub fn load_immediate(line: &mut Line, register: Register, value: i32, symbol: Option<u32>) {
    let register = sized(number(register).expect("it is a general register"), 4);
    line.instruction = Instruction::with2(Code::Mov_r32_imm32, register, value).expect("the operands fit");
    (line.original_length, line.unknown) = (None, symbol.map_or(Unknown::Nothing, Unknown::Immediate));
}

/// Replaces the second operand, a register that holds this. Gives whether the instruction has such a form.
pub fn use_immediate(line: &mut Line, value: i32, symbol: Option<u32>) -> bool {
    let (mnemonic, size) = (line.instruction.mnemonic(), line.size());
    if mnemonic == Mnemonic::Mov && line.register(0).is_gpr() && size >= 4 && value >= 0 {
        load_immediate(line, line.register(0), value, symbol);
        return true;
    }
    set_immediate_form(line, mnemonic, size, value, symbol).is_some()
}

/// For an operand that is only read. Gives whether the instruction can take another register there.
pub fn replace_register(line: &mut Line, operand: u32, register: Register) -> bool {
    // Shifts take their distance in cl, and some forms with an immediate are for the accumulator alone.
    if line.register(operand) == Register::CL {
        return false;
    }
    if line.instruction.op_count() == 2 && operand == 0 && line.instruction.try_immediate(1).is_ok() {
        let symbol = if let Unknown::Immediate(symbol) = line.unknown { Some(symbol) } else { None };
        let (mnemonic, value) = (line.instruction.mnemonic(), line.immediate().unwrap_or(0) as i32);
        if set_immediate_form(line, mnemonic, line.size(), value, symbol).is_none() {
            return false;
        }
    }
    line.instruction.set_op_register(operand, register);
    true
}

/// This comes last, since it leaves what lines use and define as it was.
pub fn shorten(program: &mut Program, frame_size: u32) {
    for index in 0..program.lines.len() {
        let code = program.lines[index].instruction.code();
        if code == Code::Retnq {
            shorten_epilogue(&mut program.lines[..index]);
        } else if program.lines[index].flow == Flow::Next && !program.lines[index].is_blank() {
            let keeps_flags = program.live_after(index) & FLAGS != 0;
            shorten_line(&mut program.lines[index], keeps_flags, frame_size.into());
        }
    }
}

/// `leave` does what the last lines before a return do.
fn shorten_epilogue(lines: &mut [Line]) {
    let is_part = |line: &&mut Line| line.is_gone() || matches!(line.register(0), Register::RSP | Register::RBP);
    let mut later: Option<&mut Line> = None;
    for line in lines.iter_mut().rev().take_while(is_part) {
        let is_prologue = matches!(line.instruction.mnemonic(), Mnemonic::Push | Mnemonic::Sub)
            || (line.register(0), line.register(1)) == (Register::RBP, Register::RSP);
        if is_prologue || later.as_ref().is_some_and(|later| later.entries > 0) {
            break;
        }
        later.into_iter().for_each(Line::blank);
        (line.instruction, line.original_length) = (Instruction::with(Code::Leaveq), None);
        later = Some(line);
    }
}

fn shorten_line(line: &mut Line, keeps_flags: bool, frame_size: i64) {
    let (mnemonic, target) = (line.instruction.mnemonic(), number(line.register(0)));
    // An address needs a byte more for rsp than for rbp, and three more for a long displacement.
    if line.instruction.memory_base() == Register::RSP
        && line.memory_operand().is_some()
        && line.displacement() != 0
        && i8::try_from(line.displacement() - frame_size).is_ok()
    {
        line.set_address(Register::RBP, line.displacement() - frame_size);
    }
    let narrowed = match (line.instruction.code(), target, line.immediate()) {
        // A narrower `and` also clears the register's upper half.
        (_, Some(target), Some(mask))
            if mnemonic == Mnemonic::And
                && line.size() == 8
                && mask == i64::from(Header::CLASS as i32)
                && !keeps_flags =>
        {
            Instruction::with2(Code::Mov_r8_imm8, sized(target, 1), 0).ok()
        }
        (Code::Mov_r32_imm32, Some(target), Some(0)) if !keeps_flags => zero(target),
        (_, Some(target), _)
            if mnemonic == Mnemonic::Xor && line.size() == 8 && line.register(0) == line.register(1) =>
        {
            zero(target)
        }
        (_, _, Some(value)) if mnemonic != Mnemonic::Mov && mnemonic != Mnemonic::Test => {
            if let Ok(value) = i8::try_from(value)
                && matches!(line.instruction.op1_kind(), OpKind::Immediate32 | OpKind::Immediate32to64)
            {
                set_immediate_form(line, mnemonic, line.size(), value.into(), None);
            }
            None
        }
        _ => None,
    };
    if let Some(narrowed) = narrowed {
        (line.instruction, line.original_length) = (narrowed, None);
    }
}

fn zero(register: usize) -> Option<Instruction> {
    Instruction::with2(Code::Xor_r32_rm32, sized(register, 4), sized(register, 4)).ok()
}
