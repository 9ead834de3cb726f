//! From Cranelift's bytes to lines.

use super::line::{Detour, Effects, FLAGS, Flow, Line, Registers, Unknown, set_of};
use super::{Annotations, Call, Program, forms};
use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction, Register};

const ARGUMENTS: [Register; 6] =
    [Register::RDI, Register::RSI, Register::RDX, Register::RCX, Register::R8, Register::R9];
const SCRATCH: [Register; 3] = [Register::RAX, Register::R10, Register::R11];
/// What a caller finds after a return, besides the reserved registers.
const RETURNED: [Register; 5] = [Register::RAX, Register::RBX, Register::R12, Register::R13, Register::R14];
const TABLE_ENTRY: usize = 4;

fn union(registers: &[Register]) -> Registers {
    registers.iter().fold(0, |set, &register| set | set_of(register))
}

pub fn decode(annotations: &Annotations, effects: &mut Effects) -> Program {
    let code = annotations.code;
    let mut decoder = Decoder::new(64, code, DecoderOptions::NONE);
    let (mut symbols, mut calls) = (annotations.symbols.iter().peekable(), annotations.calls.iter());
    let (mut lines, mut tables) = (Vec::<Line>::with_capacity(code.len() / 4), Vec::new());
    let (mut barriers, mut pool_start) = (annotations.barriers.iter().peekable(), code.len());
    loop {
        // Zeroes align the pool.
        let rest = &code[decoder.position()..pool_start];
        if lines.last().is_some_and(|last| !last.falls_through()) && rest.iter().all(|&byte| byte == 0) {
            break;
        }
        let mut line = Line::new(decoder.decode());
        let (instruction, end) = (line.instruction, decoder.position());
        assert!(!instruction.is_invalid(), "no instruction starts at {}", line.origin);
        if let Some(&(_, symbol)) = symbols.next_if(|symbol| (symbol.0 as usize) < end) {
            assert_eq!(instruction.code(), Code::Lea_r64_m, "Cranelift takes a near symbol's address so");
            forms::load_immediate(&mut line, instruction.op0_register(), 0, Some(symbol));
        } else if instruction.is_ip_rel_memory_operand() {
            let offset = instruction.ip_rel_memory_address() as usize;
            line.unknown = Unknown::Data(offset as u32);
            if !is_table_address(&instruction, code) {
                pool_start = pool_start.min(offset);
            }
        }
        line.barrier = barriers.next_if(|barrier| (barrier.0 as usize) < end).map(|barrier| barrier.1);
        effects.describe(&mut line);
        line.flow = match instruction.flow_control() {
            FlowControl::Next => Flow::Next,
            FlowControl::UnconditionalBranch => Flow::Jump(instruction.near_branch64() as u32),
            FlowControl::ConditionalBranch => Flow::Branch(instruction.near_branch64() as u32),
            FlowControl::IndirectCall => describe_call(&mut line, calls.next().expect("each call has a site"), end),
            FlowControl::IndirectBranch => {
                let (first, size) = (tables.len() as u32, TABLE_ENTRY * (annotations.table_length)(line.origin));
                let entries = code[end..end + size].as_chunks::<TABLE_ENTRY>().0.iter();
                tables.extend(entries.map(|&entry| (end as u32).wrapping_add(u32::from_le_bytes(entry))));
                decoder.set_position(end + size).expect("the table is in the code");
                decoder.set_ip((end + size) as u64);
                Flow::Table { first, end: tables.len() as u32 }
            }
            FlowControl::Return => {
                line.uses |= union(&RETURNED);
                Flow::Stop
            }
            FlowControl::Exception => Flow::Stop,
            other => unreachable!("Cranelift makes no {other:?}"),
        };
        lines.push(line);
    }
    let mut program = Program { lines, tables, pool: pool_start as u32..code.len() as u32 };
    resolve_targets(&mut program, code.len());
    annotations.invalidations.iter().for_each(|&(offset, is_poll)| mark_invalidation(&mut program, offset, is_poll));
    program
}

/// A table's address is taken four instructions before the table, the last of which jumps through a register.
fn is_table_address(instruction: &Instruction, code: &[u8]) -> bool {
    let following = Decoder::new(64, &code[instruction.next_ip() as usize..], DecoderOptions::NONE);
    instruction.code() == Code::Lea_r64_m
        && following.into_iter().nth(2).is_some_and(|jump| {
            jump.code() == Code::Jmp_rm64
                && instruction.next_ip() + jump.next_ip() == instruction.ip_rel_memory_address()
        })
}

fn describe_call(line: &mut Line, call: &Call, end: usize) -> Flow {
    assert_eq!(call.return_offset as usize, end);
    let arguments = union(&ARGUMENTS[..ARGUMENTS.len().min(call.integer_arguments)]);
    line.uses |= arguments;
    line.defines |= FLAGS | if call.preserves_registers { 0 } else { union(&ARGUMENTS) | union(&SCRATCH) };
    Flow::Call { pad: call.pad, arguments, is_exit: call.is_exit }
}

/// Replaces offsets by the indexes of lines.
fn resolve_targets(program: &mut Program, size: usize) {
    let mut indexes = vec![u32::MAX; size];
    program.lines.iter().zip(0..).for_each(|(line, index)| indexes[line.origin as usize] = index);
    program.retarget(&indexes);
}

/// Has patching send the thread where the branch would if the word that is loaded were not zero. An invalidation point
/// then needs no branch.
fn mark_invalidation(program: &mut Program, offset: u32, is_poll: bool) {
    let load = program.lines.partition_point(|line| line.origin < offset);
    let (index, line) =
        (0..).zip(&mut program.lines).skip(load).find(|(_, line)| line.flow != Flow::Next).expect("it is used");
    let (Flow::Branch(taken), code) = (line.flow, line.instruction.code()) else { unreachable!("a branch follows") };
    let is_taken_when_quiet = code == Code::Je_rel32_64;
    assert!(is_taken_when_quiet || code == Code::Jne_rel32_64);
    line.detour = Some(Detour { target: if is_taken_when_quiet { index + 1 } else { taken }, is_patched: true });
    if !is_poll {
        line.blank();
        if is_taken_when_quiet {
            line.instruction.set_code(Code::Jmp_rel32_64);
            line.flow = Flow::Jump(taken);
        }
    }
}
