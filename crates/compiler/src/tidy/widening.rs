//! Has a loop of one block do two vectors of 128 bits, which is all that Cranelift has, in each instruction.
//!
//! Every vector instruction must have a twin, which does the same to the twins of its operands, or to the next 16 bytes of
//! memory. The first of the two then works on both halves of its registers, and the second goes. Lines before the loop join
//! what comes into it, and lines after it put each upper half back where its twin would have left it.

use super::Program;
use super::line::{Flow, Line, Unknown, set_of};
use iced_x86::{Code, Decoder, DecoderOptions, Encoder, Instruction, Mnemonic, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::RangeInclusive;

const REGISTERS: usize = 16;
const HALF: i64 = 16;
/// In lines.
const LONGEST: usize = 200;

/// What a register holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Content {
    /// What this one held when the trip began.
    Initial(usize),
    /// The result of the line with this index.
    Made(usize),
}

/// Whether its wide form treats each half as its narrow form treats the whole, and it only writes its first operand.
#[rustfmt::skip]
fn works_by_halves(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(
        mnemonic,
        Vmovdqu | Vmovups | Vmovupd | Vaddps | Vaddpd | Vsubps | Vsubpd | Vmulps | Vmulpd | Vdivps | Vdivpd | Vsqrtps | Vsqrtpd
        | Vminps | Vminpd | Vmaxps | Vmaxpd | Vcmpps | Vcmppd | Vandps | Vandpd | Vandnps | Vandnpd | Vorps | Vorpd | Vxorps
        | Vxorpd | Vcvtdq2ps | Vcvttps2dq | Vroundps | Vroundpd | Vblendvps | Vblendvpd | Vpblendvb | Vpand | Vpandn | Vpor
        | Vpxor | Vpaddb | Vpaddw | Vpaddd | Vpaddq | Vpsubb | Vpsubw | Vpsubd | Vpsubq | Vpmullw | Vpmulld | Vpmuludq | Vpabsb
        | Vpabsw | Vpabsd | Vpminsb | Vpminsw | Vpminsd | Vpmaxsb | Vpmaxsw | Vpmaxsd | Vpcmpeqb | Vpcmpeqw | Vpcmpeqd
        | Vpcmpeqq | Vpcmpgtb | Vpcmpgtw | Vpcmpgtd | Vpcmpgtq | Vpshufb | Vpshufd
    )
}

/// A shift by a register would take one distance for both halves.
fn is_shift_by_constant(line: &Line) -> bool {
    use Mnemonic::*;
    matches!(line.instruction.mnemonic(), Vpsllw | Vpslld | Vpsllq | Vpsrlw | Vpsrld | Vpsrlq | Vpsraw | Vpsrad)
        && line.instruction.try_immediate(2).is_ok()
}

fn vector_in(line: &Line, operand: u32) -> Option<usize> {
    Some(line.register(operand)).filter(|register| register.is_xmm()).map(Register::number)
}

fn copy_in(line: &Line) -> Option<(usize, usize)> {
    let is_move = matches!(line.instruction.mnemonic(), Mnemonic::Movdqa | Mnemonic::Movaps | Mnemonic::Movapd);
    vector_in(line, 0).zip(vector_in(line, 1)).filter(|_| is_move)
}

pub fn widen_loops(program: &mut Program) {
    for end in (0..program.lines.len()).rev() {
        let Flow::Branch(start) = program.lines[end].flow else { continue };
        let (start, lines) = (start as usize, &program.lines);
        let is_one_block = (1..end).contains(&start)
            && end - start <= LONGEST
            && lines[start].entries == 1
            && lines[start - 1].falls_through()
            && lines[start..end].iter().all(|line| line.flow == Flow::Next)
            && lines[start + 1..=end].iter().all(|line| line.entries == 0)
            && lines[start..=end].iter().all(|line| line.detour.is_none() && line.barrier.is_none());
        if is_one_block && let Some(plan) = Pairing::of(lines, start..=end) {
            plan.apply(program, start, end);
        }
    }
}

struct Pairing {
    /// Each vector instruction but the copies: its line, and what it reads from registers.
    operations: Vec<(usize, SmallVec<[Content; 3]>)>,
    copies: Vec<(usize, Content)>,
    at_end: [Content; REGISTERS],
    is_written: [bool; REGISTERS],
    /// From each lower half to its upper half. What does not change in the loop may be both.
    twins: FxHashMap<Content, Content>,
}

impl Pairing {
    fn of(lines: &[Line], body: RangeInclusive<usize>) -> Option<Pairing> {
        let (operations, copies, is_written, twins) = Default::default();
        let mut this = Pairing { operations, copies, at_end: std::array::from_fn(Content::Initial), is_written, twins };
        for (index, line) in body.map(|index| (index, &lines[index])) {
            let operands =
                (0..line.instruction.op_count()).filter_map(|operand| Some((operand, vector_in(line, operand)?)));
            let inputs = SmallVec::from_iter(
                operands.filter(|&(operand, _)| operand > 0).map(|(_, register)| this.at_end[register]),
            );
            let content = match copy_in(line) {
                Some(_) => *this.copies.push_mut((index, inputs[0])),
                None if inputs.is_empty() && vector_in(line, 0).is_none() => continue,
                None if (works_by_halves(line.instruction.mnemonic()) || is_shift_by_constant(line))
                    && line.unknown == Unknown::Nothing =>
                {
                    this.operations.push((index, inputs));
                    (index, Content::Made(index))
                }
                None => return None,
            };
            if let Some(target) = vector_in(line, 0) {
                (this.at_end[target], this.is_written[target]) = (content.1, true);
            }
        }
        let mut unpaired = this.operations.clone();
        while !unpaired.is_empty() {
            let (lower, inputs) = unpaired.remove(0);
            let twin = unpaired
                .iter()
                .position(|(upper, others)| are_alike(lines, lower, *upper) && this.try_to_pair(&inputs, others))?;
            this.twins.insert(Content::Made(lower), Content::Made(unpaired.remove(twin).0));
        }
        (!this.operations.is_empty() && this.is_closed()).then_some(this)
    }

    /// Takes it that registers that come into the loop are twins, if nothing so far says otherwise.
    fn try_to_pair(&mut self, lower: &[Content], upper: &[Content]) -> bool {
        let mut twins = self.twins.clone();
        let fits = lower.iter().zip(upper).all(|(&lower, &upper)| match (lower, upper) {
            (Content::Initial(one), Content::Initial(other)) if !twins.contains_key(&lower) => {
                let is_taken =
                    |content: &Content| twins.contains_key(content) || twins.values().any(|known| known == content);
                let is_free = match [one, other].map(|register| self.is_written[register]) {
                    [false, false] => true,
                    [true, true] => one != other && !is_taken(&lower) && !is_taken(&upper),
                    _ => false,
                };
                is_free && twins.insert(lower, upper).is_none()
            }
            _ => twins.get(&lower) == Some(&upper),
        });
        if fits {
            self.twins = twins;
        }
        fits
    }

    /// Whether a register that holds this has it in its lower half, so that what writes it there stays.
    fn stays(&self, content: Content) -> bool {
        self.twins.contains_key(&content)
    }

    /// The register that ends a trip with this as its upper half.
    fn holder_of_upper(&self, content: Content) -> Option<usize> {
        (0..REGISTERS).find(|&register| self.twins.get(&self.at_end[register]) == Some(&content))
    }

    /// Whether twins that are carried round are twins again, and every register can be given back what it should have.
    fn is_closed(&self) -> bool {
        let is_kept_up = |(&lower, &upper): (&Content, &Content)| match (lower, upper) {
            (Content::Initial(one), Content::Initial(other)) if self.is_written[one] => {
                self.twins.get(&self.at_end[one]) == Some(&self.at_end[other])
            }
            _ => true,
        };
        let mut written =
            (0..REGISTERS).filter(|&register| self.is_written[register]).map(|register| self.at_end[register]);
        self.twins.iter().all(is_kept_up)
            && written.all(|content| self.stays(content) || self.holder_of_upper(content).is_some())
    }

    fn apply(self, program: &mut Program, start: usize, end: usize) {
        let (narrow, wide) =
            (|register: usize| Register::XMM0 + register as u32, |register: usize| Register::YMM0 + register as u32);
        let made = |instruction: Result<Instruction, _>| Line::added(instruction.expect("the operands fit"));
        for &(index, content) in &self.copies {
            let (line, (to, from)) = (&program.lines[index], copy_in(&program.lines[index]).expect("it is a copy"));
            let copy = Line {
                entries: line.entries,
                ..made(Instruction::with2(Code::VEX_Vmovaps_ymm_ymmm256, wide(to), wide(from)))
            };
            if self.stays(content) { program.lines[index] = copy } else { program.lines[index].blank() }
        }
        for &(index, _) in &self.operations {
            if self.stays(Content::Made(index)) {
                widen(&mut program.lines[index])
            } else {
                program.lines[index].blank()
            }
        }
        let joins = (0..REGISTERS).filter_map(|lower| match self.twins.get(&Content::Initial(lower))? {
            &Content::Initial(upper) => Some(made(Instruction::with4(
                Code::VEX_Vinsertf128_ymm_ymm_xmmm128_imm8,
                wide(lower),
                wide(lower),
                narrow(upper),
                1,
            ))),
            Content::Made(_) => unreachable!("twins are of one sort"),
        });
        let lost = (0..REGISTERS).filter(|&register| self.is_written[register] && !self.stays(self.at_end[register]));
        let splits = lost.map(|register| {
            let holder = self.holder_of_upper(self.at_end[register]).expect("the pairing is closed");
            made(Instruction::with3(Code::VEX_Vextractf128_xmmm128_ymm_imm8, narrow(register), wide(holder), 1))
        });
        // Narrow instructions without VEX are slow while an upper half is in use.
        program.insert(end + 1, splits.chain([Line::added(Instruction::with(Code::VEX_Vzeroupper))]).collect());
        program.insert(start, joins.collect());
    }
}

/// Whether the later line does the same as the earlier, to the next 16 bytes if to memory, and could be done with it.
fn are_alike(lines: &[Line], lower: usize, upper: usize) -> bool {
    let (one, other) = (&lines[lower], &lines[upper]);
    let immediate = |line: &Line| line.instruction.try_immediate(line.instruction.op_count() - 1).ok();
    if one.instruction.code() != other.instruction.code()
        || immediate(one) != immediate(other)
        || one.memory_operand() != other.memory_operand()
    {
        return false;
    }
    let address = |line: &Line| {
        (line.instruction.memory_base(), line.instruction.memory_index(), line.instruction.memory_index_scale())
    };
    let (base, index, _) = address(one);
    let is_in_the_way = |line: &Line| {
        line.defines & (set_of(base) | set_of(index)) != 0
            || line.writes_memory()
            || (one.writes_memory() && line.accesses_memory())
    };
    !one.accesses_memory()
        || (address(one) == address(other)
            && one.displacement() + HALF == other.displacement()
            && !lines[lower + 1..upper].iter().any(is_in_the_way))
}

/// A bit of the VEX prefix gives the width.
fn widen(line: &mut Line) {
    let mut encoder = Encoder::new(64);
    encoder.encode(&line.instruction, 0).expect("it has been decoded");
    let mut bytes = encoder.take_buffer();
    let last_of_prefix = if bytes[0] == 0xc5 { 1 } else { 2 };
    bytes[last_of_prefix] |= 1 << 2;
    (line.instruction, line.original_length) = (Decoder::new(64, &bytes, DecoderOptions::NONE).decode(), None);
}
