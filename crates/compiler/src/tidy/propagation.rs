//! Follows copies and constants forwards, so that instructions use the originals and the copies die.
//!
//! Cranelift copies r15 before each use, has no immediate for a symbol, and reloads what a register still has. A call
//! ends all that is known, since objects may move and a virtual thread may come back with another r15.

use super::line::{Effects, Flow, Line, Registers, Unknown, number, sized};
use super::{Program, forms};
use iced_x86::{Code, Mnemonic, OpKind, Register};
use rustc_hash::FxHashMap;

const REGISTERS: usize = 16;
const STACK_POINTER: usize = 4;
/// A displacement that still fits once an address has been added to it.
const NEAR: i64 = 1 << 20;
const NO_SLOT: i32 = i32::MIN;

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Unknown,
    Copy(u8),
    /// The low half of that register, with zeroes above.
    LowHalf(u8),
    /// The address for the compressed reference in that register.
    Decoded(u8),
    /// Extended by its sign.
    Number(i32),
    Symbol(u32),
    /// The address at this offset from rsp.
    Frame(i32),
}

#[derive(Clone)]
struct Facts {
    contents: [Content; REGISTERS],
    /// The offset from rsp of a word that equals the register.
    slots: [i32; REGISTERS],
    /// Those whose upper halves are zero.
    narrow: Registers,
}

const NOTHING: Facts = Facts { contents: [Content::Unknown; REGISTERS], slots: [NO_SLOT; REGISTERS], narrow: 0 };

pub fn propagate(program: &mut Program, effects: &mut Effects) {
    // By line: what the jumps to it so far agree on, and how many those are.
    let mut arriving: FxHashMap<u32, (Facts, u32)> = FxHashMap::default();
    let (mut facts, mut falls_in) = (NOTHING, true);
    for index in 0..program.lines.len() {
        let entries = program.lines[index].entries;
        if entries > 0 {
            match arriving.remove(&(index as u32)).filter(|arrived| arrived.1 == entries) {
                Some((other, _)) if falls_in => facts.keep_common(&other),
                Some((other, _)) => facts = other,
                None => facts = NOTHING,
            }
        }
        let line = &mut program.lines[index];
        if line.flow == Flow::Next && !line.is_blank() {
            if facts.rewrite(line) {
                effects.revise(line);
            }
            facts.learn(line);
        } else if matches!(line.flow, Flow::Call { .. }) {
            facts = NOTHING;
        }
        falls_in = line.falls_through();
        let line = &program.lines[index];
        if line.flow != Flow::Next || line.detour.is_some() {
            for target in program.targets(line).filter(|&target| target as usize > index) {
                let arrived = arriving.entry(target).and_modify(|(other, _)| other.keep_common(&facts));
                arrived.or_insert_with(|| (facts.clone(), 0)).1 += 1;
            }
        }
    }
}

/// The offset from rsp of the line's memory operand, if it is in the frame.
fn frame_offset(line: &Line) -> Option<i32> {
    let is_in_frame = line.instruction.memory_base() == Register::RSP && line.accesses_memory();
    debug_assert!(!is_in_frame || line.instruction.memory_index() == Register::None, "no template indexes a slot");
    is_in_frame.then(|| line.displacement() as i32)
}

/// The registers that a whole or a half is copied to and from.
fn copy_in(line: &Line) -> Option<(usize, usize)> {
    let is_copy = line.instruction.mnemonic() == Mnemonic::Mov && line.size() >= 4;
    number(line.register(0)).zip(number(line.register(1))).filter(|_| is_copy)
}

impl Facts {
    fn keep_common(&mut self, other: &Facts) {
        for register in 0..REGISTERS {
            if self.contents[register] != other.contents[register] {
                self.contents[register] = Content::Unknown;
            }
            if self.slots[register] != other.slots[register] {
                self.slots[register] = NO_SLOT;
            }
        }
        self.narrow &= other.narrow;
    }

    /// An older register that has the same bits.
    fn original(&self, register: Register) -> Option<Register> {
        match self.contents[number(register)?] {
            Content::Copy(source) => Some(sized(source.into(), register.size())),
            Content::LowHalf(source) if register.size() <= 4 => Some(sized(source.into(), register.size())),
            _ => None,
        }
    }

    /// Gives whether the line has changed.
    fn rewrite(&self, line: &mut Line) -> bool {
        let has_new_address = line.memory_operand().is_some() && self.rewrite_address(line);
        let mut has_changed = self.reuse_slot(line) || has_new_address;
        for operand in (0..line.instruction.op_count())
            .filter(|&operand| line.read_operands >> operand & 1 != 0)
            .collect::<smallvec::SmallVec<[_; 4]>>()
        {
            if let Some(original) = self.original(line.register(operand)) {
                has_changed |= forms::replace_register(line, operand, original);
            }
        }
        let constant = match number(line.register(1)).map(|register| self.contents[register]) {
            Some(Content::Number(value)) => Some((value, None)),
            Some(Content::Symbol(symbol)) if line.unknown == Unknown::Nothing => Some((0, Some(symbol))),
            _ => None,
        };
        if let Some((value, symbol)) = constant.filter(|_| line.register(0) != line.register(1)) {
            has_changed |= forms::use_immediate(line, value, symbol);
        }
        has_changed
    }

    fn rewrite_address(&self, line: &mut Line) -> bool {
        let (base, index) = (line.instruction.memory_base(), line.instruction.memory_index());
        let new_index = self.original(index).filter(|&index| index != Register::RSP);
        if let Some(index) = new_index {
            line.instruction.set_memory_index(index);
        }
        match (self.original(base), number(base).map(|base| self.contents[base])) {
            (Some(base), _) if base != Register::RSP => line.set_address(base, line.displacement()),
            (_, Some(Content::Symbol(symbol)))
                if line.unknown == Unknown::Nothing && (0..NEAR).contains(&line.displacement()) =>
            {
                line.set_address(Register::None, line.displacement());
                line.unknown = Unknown::Displacement(symbol);
            }
            (_, Some(Content::Decoded(source))) if index == Register::None => {
                line.scale_address(sized(source.into(), 8))
            }
            (_, Some(Content::Frame(offset))) if index == Register::None && line.displacement().abs() < NEAR => {
                line.set_address(Register::RSP, line.displacement() + i64::from(offset));
            }
            _ => return new_index.is_some(),
        }
        true
    }

    /// Copies a register in place of loading its slot.
    fn reuse_slot(&self, line: &mut Line) -> bool {
        let offset = frame_offset(line).filter(|_| line.instruction.code() == Code::Mov_r64_rm64);
        let Some(holder) = offset.and_then(|offset| self.holder(offset, line.register(0))) else { return false };
        line.instruction.set_op1_kind(OpKind::Register);
        line.instruction.set_op1_register(sized(holder, 8));
        line.set_address(Register::None, 0);
        true
    }

    fn holder(&self, offset: i32, preferred: Register) -> Option<usize> {
        number(preferred).into_iter().chain(0..REGISTERS).find(|&register| self.slots[register] == offset)
    }

    /// Blanks the line if it changes nothing.
    fn learn(&mut self, line: &mut Line) {
        let (code, target) = (line.instruction.code(), number(line.register(0)));
        if let Some(offset) = frame_offset(line).filter(|_| line.writes_memory()) {
            let stored = number(line.register(1)).filter(|_| code == Code::Mov_rm64_r64);
            if stored.is_some_and(|stored| self.slots[stored] == offset) {
                return line.blank();
            }
            self.forget_slots(offset, line.instruction.memory_size().size() as i32);
            if let Some(stored) = stored {
                self.slots[stored] = offset;
            }
        }
        if let Some((to, from)) = copy_in(line) {
            return self.learn_copy(line, to, from);
        }
        let decoded = match target.map(|target| self.contents[target]) {
            Some(Content::Copy(source)) if line.is_decoding() && usize::from(source) != STACK_POINTER => Some(source),
            _ => None,
        };
        let defined = line.defines & ((1 << REGISTERS) - 1);
        (0..REGISTERS).filter(|register| defined >> register & 1 != 0).for_each(|register| self.forget(register));
        let Some(target) = target.filter(|target| defined >> target & 1 != 0 && line.size() >= 4) else { return };
        let mnemonic = line.instruction.mnemonic();
        // These may leave their first operand as it was.
        let may_keep = matches!(mnemonic, Mnemonic::Bsf | Mnemonic::Bsr | Mnemonic::Cmpxchg);
        let is_narrow = (line.size() == 4 && !may_keep) || mnemonic == Mnemonic::Movzx;
        self.narrow |= u32::from(is_narrow) << target;
        match (mnemonic, line.unknown, line.immediate()) {
            (Mnemonic::Mov, Unknown::Immediate(symbol), _) => self.contents[target] = Content::Symbol(symbol),
            (Mnemonic::Mov, _, Some(value @ 0..=0x7fff_ffff)) => self.set_natural(target, value as i32),
            (Mnemonic::Mov, _, Some(value @ -0x8000_0000..0)) if !is_narrow => {
                self.contents[target] = Content::Number(value as i32)
            }
            _ if let Some(source) = decoded => self.contents[target] = Content::Decoded(source),
            (Mnemonic::Xor, ..) if line.register(0) == line.register(1) => self.set_natural(target, 0),
            _ if code == Code::Lea_r64_m
                && (line.instruction.memory_base(), line.instruction.memory_index())
                    == (Register::RSP, Register::None) =>
            {
                // Should the address be lost from sight, a store through it would be too.
                self.forget_slots(line.displacement() as i32, 16);
                self.contents[target] = Content::Frame(line.displacement() as i32);
            }
            _ if code == Code::Mov_r64_rm64 => self.slots[target] = frame_offset(line).unwrap_or(NO_SLOT),
            _ => {}
        }
    }

    fn forget_slots(&mut self, offset: i32, size: i32) {
        let overlapping = offset - 7..offset + size;
        self.slots.iter_mut().filter(|slot| overlapping.contains(slot)).for_each(|slot| *slot = NO_SLOT);
    }

    fn set_natural(&mut self, register: usize, value: i32) {
        self.contents[register] = Content::Number(value);
        self.narrow |= 1 << register;
    }

    fn learn_copy(&mut self, line: &mut Line, to: usize, from: usize) {
        let is_narrow = self.narrow >> from & 1 != 0;
        let is_whole = line.size() == 8 || is_narrow;
        let content = if is_whole { Content::Copy(from as u8) } else { Content::LowHalf(from as u8) };
        if self.contents[to] == content || (is_whole && to == from) {
            return line.blank();
        }
        self.forget(to);
        self.narrow |= u32::from(is_narrow || line.size() == 4) << to;
        if to != from && to != STACK_POINTER {
            self.contents[to] = content;
            self.slots[to] = if is_whole { self.slots[from] } else { NO_SLOT };
        }
    }

    fn forget(&mut self, register: usize) {
        let depends = |content: &&mut Content| matches!(**content, Content::Copy(source) | Content::LowHalf(source) | Content::Decoded(source) if usize::from(source) == register);
        self.contents.iter_mut().filter(depends).for_each(|content| *content = Content::Unknown);
        (self.contents[register], self.slots[register]) = (Content::Unknown, NO_SLOT);
        self.narrow &= !(1 << register);
        if register == STACK_POINTER {
            *self = NOTHING;
        }
    }
}
