//! Makes each barrier a test of the header, with a slow path after the method's other code.
//!
//! This comes last. The slow path changes no register that is needed, and is no safepoint, so it has no site.

use super::Program;
use super::line::{Barrier, Flow, Line, Unknown};
use davit_abi::{Header, ThreadBlock};
use iced_x86::{Code, Instruction, MemoryOperand, OpKind, Register};
use std::mem::offset_of;

pub fn expand(program: &mut Program) {
    let mut end = 0;
    let places = Vec::from_iter(program.lines.iter().map(|line| {
        let place = end;
        end += 1 + u32::from(line.barrier.is_some());
        place
    }));
    program.retarget(&places);
    let (mut lines, mut slow_paths) = (Vec::with_capacity(2 * end as usize), Vec::new());
    for line in program.lines.drain(..) {
        let Some(barrier) = line.barrier else {
            lines.push(line);
            continue;
        };
        debug_assert!(matches!(line.instruction.code(), Code::Movzx_r32_rm8 | Code::Movzx_r64_rm8));
        let (bit, glue) = match barrier {
            Barrier::Remember => (Header::WATCHED, offset_of!(ThreadBlock, remember)),
            Barrier::Settle => (Header::SUSPECT, offset_of!(ThreadBlock, settle)),
        };
        lines.push(test(&line, bit as u8));
        lines.push(jump(Code::Jne_rel32_64, Flow::Branch(end + slow_paths.len() as u32)));
        push_address(&line, &mut slow_paths);
        let glue = MemoryOperand::with_base_displ(Register::R15, glue as i64);
        slow_paths.push(Line::added(Instruction::with1(Code::Call_rm64, glue).expect("the operand fits")));
        slow_paths.push(jump(Code::Jmp_rel32_64, Flow::Jump(lines.len() as u32)));
    }
    lines.append(&mut slow_paths);
    program.lines = lines;
}

fn test(load: &Line, bit: u8) -> Line {
    let mut test = Line { original_length: None, ..load.clone() };
    test.instruction.set_code(Code::Test_rm8_imm8);
    test.instruction.set_op0_kind(OpKind::Memory);
    test.instruction.set_op1_kind(OpKind::Immediate8);
    test.instruction.set_immediate8(bit);
    test
}

fn jump(code: Code, flow: Flow) -> Line {
    Line { flow, ..Line::added(Instruction::with_branch(code, 0).expect("it is a jump")) }
}

fn push_address(load: &Line, lines: &mut Vec<Line>) {
    let mut register = load.instruction.memory_base();
    if load.instruction.memory_index() != Register::None || load.displacement() != 0 || load.unknown != Unknown::Nothing
    {
        register = load.register(0).full_register();
        let mut address = Line { unknown: load.unknown, ..Line::added(load.instruction) };
        address.instruction.set_code(Code::Lea_r64_m);
        address.instruction.set_op0_register(register);
        lines.push(address);
    }
    lines.push(Line::added(Instruction::with1(Code::Push_r64, register).expect("the operand fits")));
}
