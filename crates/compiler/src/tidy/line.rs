//! One instruction, with what it reads and writes and where it leads.

use davit_abi::space::REFERENCE_SHIFT;
use iced_x86::{
    Code, Instruction, InstructionInfoFactory, InstructionInfoOptions, Mnemonic, OpAccess, OpKind, Register,
};

/// A set of general registers, by their numbers, and the flags.
pub type Registers = u32;

pub const FLAGS: Registers = 1 << 16;
/// The stack pointer, the frame pointer and the thread.
pub const RESERVED: Registers = bit(Register::RSP) | bit(Register::RBP) | bit(Register::R15);

const fn bit(register: Register) -> Registers {
    1 << (register as u32 - Register::RAX as u32)
}

/// Of a general register of any size.
pub fn number(register: Register) -> Option<usize> {
    register.is_gpr().then(|| register.full_register() as usize - Register::RAX as usize)
}

pub fn set_of(register: Register) -> Registers {
    number(register).map_or(0, |number| 1 << number)
}

/// The register with this number and this size in bytes.
pub fn sized(number: usize, size: usize) -> Register {
    let first = match size {
        // Four registers for second bytes lie between.
        1 if number >= 4 => Register::AH,
        1 => Register::AL,
        2 => Register::AX,
        4 => Register::EAX,
        _ => Register::RAX,
    };
    first + number as u32
}

#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Next,
    Jump(u32),
    Branch(u32),
    Call {
        pad: Option<u32>,
        arguments: Registers,
        is_exit: bool,
    },
    /// A range of `Program::tables`.
    Table {
        first: u32,
        end: u32,
    },
    Stop,
}

/// Where a signal at the line sends the thread.
#[derive(Clone, Copy, PartialEq)]
pub struct Detour {
    pub target: u32,
    /// Invalidating the code causes the signal. Otherwise an access through null does.
    pub is_patched: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Barrier {
    Remember,
    Settle,
}

/// What an operand is relative to, which is not known yet.
#[derive(Clone, Copy, PartialEq)]
pub enum Unknown {
    Nothing,
    /// The address of the symbol with this number is added to the immediate.
    Immediate(u32),
    Displacement(u32),
    /// The memory operand lies at this offset of Cranelift's code, in its pool or its jump table.
    Data(u32),
}

#[derive(Clone)]
pub struct Line {
    pub instruction: Instruction,
    /// Its offset in Cranelift's code, and its length there for as long as it is unchanged.
    pub origin: u32,
    pub original_length: Option<u8>,
    pub flow: Flow,
    pub detour: Option<Detour>,
    /// It loads a header to a register that nothing reads, and is to become this.
    pub barrier: Option<Barrier>,
    pub unknown: Unknown,
    pub uses: Registers,
    pub defines: Registers,
    /// What is needed just before it.
    pub live: Registers,
    /// A bit for each operand that is only read.
    pub read_operands: u8,
    /// It does nothing but define registers.
    pub is_pure: bool,
    /// How many jumps, tables, pads and detours lead to it.
    pub entries: u32,
}

impl Line {
    pub fn new(instruction: Instruction) -> Line {
        Line {
            instruction,
            origin: instruction.ip32(),
            original_length: Some(instruction.len() as u8),
            flow: Flow::Next,
            detour: None,
            barrier: None,
            unknown: Unknown::Nothing,
            uses: 0,
            defines: 0,
            live: 0,
            read_operands: 0,
            is_pure: false,
            entries: 0,
        }
    }

    /// One that Cranelift has not made. It takes everything to be needed.
    pub fn added(instruction: Instruction) -> Line {
        Line { origin: u32::MAX, original_length: None, live: Registers::MAX, ..Line::new(instruction) }
    }

    /// It keeps its label and its detour.
    pub fn blank(&mut self) {
        self.instruction = Instruction::default();
        (self.flow, self.unknown, self.original_length, self.barrier) = (Flow::Next, Unknown::Nothing, None, None);
        (self.uses, self.defines, self.read_operands, self.is_pure) = (0, 0, 0, false);
    }

    pub fn is_blank(&self) -> bool {
        self.instruction.code() == Code::INVALID
    }

    pub fn is_gone(&self) -> bool {
        self.is_blank() && self.detour.is_none()
    }

    pub fn falls_through(&self) -> bool {
        matches!(self.flow, Flow::Next | Flow::Branch(_) | Flow::Call { .. })
    }

    /// `Register::None` if the operand is something else.
    pub fn register(&self, operand: u32) -> Register {
        let is_register =
            operand < self.instruction.op_count() && self.instruction.op_kind(operand) == OpKind::Register;
        if is_register { self.instruction.op_register(operand) } else { Register::None }
    }

    pub fn memory_operand(&self) -> Option<u32> {
        (0..self.instruction.op_count()).find(|&operand| self.instruction.op_kind(operand) == OpKind::Memory)
    }

    pub fn accesses_memory(&self) -> bool {
        self.memory_operand().is_some() && self.instruction.mnemonic() != Mnemonic::Lea
    }

    pub fn writes_memory(&self) -> bool {
        self.accesses_memory() && self.memory_operand().is_some_and(|operand| self.read_operands >> operand & 1 == 0)
    }

    /// Whether it reads memory, if at all, only where there always is some.
    pub fn cannot_fault(&self) -> bool {
        let is_fixed = set_of(self.instruction.memory_base()) & RESERVED != 0
            || matches!(self.unknown, Unknown::Displacement(_) | Unknown::Data(_));
        !self.accesses_memory() || (is_fixed && self.instruction.memory_index() == Register::None)
    }

    pub fn displacement(&self) -> i64 {
        self.instruction.memory_displacement64() as i64
    }

    /// Gives its memory operand this base and displacement, in the shortest form.
    pub fn set_address(&mut self, base: Register, displacement: i64) {
        self.instruction.set_memory_base(base);
        self.instruction.set_memory_displacement64(displacement as u64);
        self.instruction.set_memory_displ_size(if base == Register::None { 8 } else { u32::from(displacement != 0) });
        self.original_length = None;
    }

    pub fn is_decoding(&self) -> bool {
        self.instruction.code() == Code::Shl_rm64_imm8
            && self.immediate() == Some(REFERENCE_SHIFT.into())
            && !self.accesses_memory()
    }

    /// Replaces its memory operand's base by the compressed reference in this register.
    pub fn scale_address(&mut self, compressed: Register) {
        self.set_address(Register::None, self.displacement());
        self.instruction.set_memory_index(compressed);
        self.instruction.set_memory_index_scale(1 << REFERENCE_SHIFT);
    }

    /// The second operand, if it is an immediate that is known.
    pub fn immediate(&self) -> Option<i64> {
        let bits = self.instruction.try_immediate(1).ok().filter(|_| self.instruction.op_count() == 2)?;
        let bits = if self.instruction.op1_kind() == OpKind::Immediate32 { (bits as i32).into() } else { bits as i64 };
        (!matches!(self.unknown, Unknown::Immediate(_))).then_some(bits)
    }

    /// In bytes, of its first operand.
    pub fn size(&self) -> usize {
        match self.instruction.op0_kind() {
            OpKind::Register => self.instruction.op0_register().size(),
            _ => self.instruction.memory_size().size(),
        }
    }
}

/// Works out what instructions read and write.
pub struct Effects(InstructionInfoFactory);

impl Default for Effects {
    fn default() -> Self {
        Effects(InstructionInfoFactory::new())
    }
}

impl Effects {
    /// For a line that has been changed.
    pub fn revise(&mut self, line: &mut Line) {
        line.original_length = None;
        self.describe(line);
    }

    /// Of a call, this covers only how it finds its target.
    pub fn describe(&mut self, line: &mut Line) {
        use Mnemonic::*;
        let instruction = &line.instruction;
        let info = self.0.info_options(instruction, InstructionInfoOptions::NO_MEMORY_USAGE);
        let (mut uses, mut defines) = (0, 0);
        // Cranelift gives a `setcc` a register of its own, and takes nothing for granted of the rest of it.
        let keeps_upper_bits = instruction.op_count() != 1;
        for used in info.used_registers() {
            let (set, access) = (set_of(used.register()), used.access());
            let is_replaced = access == OpAccess::Write && (used.register().size() >= 4 || !keeps_upper_bits);
            uses |= if is_replaced { 0 } else { set };
            defines |= if matches!(access, OpAccess::Read | OpAccess::CondRead) { 0 } else { set };
        }
        line.uses = uses | if instruction.rflags_read() == 0 { 0 } else { FLAGS };
        line.defines = defines | if instruction.rflags_modified() == 0 && line.barrier.is_none() { 0 } else { FLAGS };
        let is_read = |operand| u8::from(info.op_access(operand) == OpAccess::Read) << operand;
        line.read_operands = (0..instruction.op_count()).map(is_read).sum();
        let is_plain = matches!(instruction.mnemonic(), Mov | Movzx | Movsxd | Lea | Xor | And | Shl | Test | Cmp);
        line.is_pure = is_plain
            && line.barrier.is_none()
            && line.defines != 0
            && line.defines & RESERVED == 0
            && !line.writes_memory()
            && line.cannot_fault();
    }
}
