//! From bytes to instructions.

use super::op::*;
use super::{BinaryOp, Condition, Instruction, InvokeKind, Switch};
use crate::reader::Reader;
use crate::{Kind, Type};

/// Element types in the order of the array loads and stores.
const ELEMENTS: [Type; 8] =
    [Type::Int, Type::Long, Type::Float, Type::Double, Type::Reference, Type::Byte, Type::Char, Type::Short];
/// Element types in the order of `newarray`'s operand, which starts at 4.
const NEW_ELEMENTS: [Type; 8] =
    [Type::Boolean, Type::Char, Type::Float, Type::Double, Type::Byte, Type::Short, Type::Int, Type::Long];

/// Each instruction with its index, up to the end or the first that does not decode.
#[inline]
pub fn instructions(bytes: &[u8]) -> impl Iterator<Item = (usize, Instruction<'_>)> {
    let mut bci = 0;
    std::iter::from_fn(move || {
        let (instruction, next) = decode(bytes, bci)?;
        Some((std::mem::replace(&mut bci, next), instruction))
    })
}

/// The instruction at `bci`, and the index of the next.
///
/// `None` for an illegal opcode or operand, an instruction that is cut off, or a branch out of the code.
#[inline]
pub fn decode(bytes: &[u8], bci: usize) -> Option<(Instruction<'_>, usize)> {
    use Instruction as I;
    let mut operands = Operands { reader: Reader::new(bytes.get(bci..)?), bci, code_length: bytes.len() };
    let opcode = operands.u8()?;
    let from = |first: u8| usize::from(opcode - first);
    let instruction = match opcode {
        NOP => I::Nop,
        ACONST_NULL => I::Null,
        ICONST_M1..=ICONST_5 => I::Int(from(ICONST_M1) as i32 - 1),
        LCONST_0..=LCONST_1 => I::Long(from(LCONST_0) as i64),
        FCONST_0..=FCONST_2 => I::Float((opcode - FCONST_0).into()),
        DCONST_0..=DCONST_1 => I::Double((opcode - DCONST_0).into()),
        BIPUSH => I::Int((operands.u8()? as i8).into()),
        SIPUSH => I::Int((operands.u16()? as i16).into()),
        LDC => I::Ldc(operands.u8()?.into()),
        LDC_W | LDC2_W => I::Ldc(operands.u16()?),
        ILOAD..=ALOAD => I::Load(Kind::ALL[from(ILOAD)], operands.u8()?.into()),
        ILOAD_0..=ALOAD_3 => I::Load(Kind::ALL[from(ILOAD_0) / 4], from(ILOAD_0) as u16 % 4),
        IALOAD..=SALOAD => I::ArrayLoad(ELEMENTS[from(IALOAD)]),
        ISTORE..=ASTORE => I::Store(Kind::ALL[from(ISTORE)], operands.u8()?.into()),
        ISTORE_0..=ASTORE_3 => I::Store(Kind::ALL[from(ISTORE_0) / 4], from(ISTORE_0) as u16 % 4),
        IASTORE..=SASTORE => I::ArrayStore(ELEMENTS[from(IASTORE)]),
        POP => I::Pop,
        POP2 => I::Pop2,
        DUP => I::Dup,
        DUP_X1 => I::DupX1,
        DUP_X2 => I::DupX2,
        DUP2 => I::Dup2,
        DUP2_X1 => I::Dup2X1,
        DUP2_X2 => I::Dup2X2,
        SWAP => I::Swap,
        IADD..=DREM => {
            use BinaryOp::*;
            I::Binary(Kind::ALL[from(IADD) % 4], [Add, Sub, Mul, Div, Rem][from(IADD) / 4])
        }
        INEG..=DNEG => I::Negate(Kind::ALL[from(INEG)]),
        ISHL..=LXOR => {
            use BinaryOp::*;
            I::Binary(Kind::ALL[from(ISHL) % 2], [Shl, Shr, Ushr, And, Or, Xor][from(ISHL) / 2])
        }
        IINC => I::Increment(operands.u8()?.into(), (operands.u8()? as i8).into()),
        I2L..=D2F => {
            // Each numeric kind converts to the three others, in order.
            let (source, other) = (from(I2L) / 3, from(I2L) % 3);
            I::Convert(Kind::ALL[source], ELEMENTS[other + usize::from(other >= source)])
        }
        I2B..=I2S => I::Convert(Kind::Int, [Type::Byte, Type::Char, Type::Short][from(I2B)]),
        LCMP => I::Compare(Kind::Long, 0),
        FCMPL => I::Compare(Kind::Float, -1),
        FCMPG => I::Compare(Kind::Float, 1),
        DCMPL => I::Compare(Kind::Double, -1),
        DCMPG => I::Compare(Kind::Double, 1),
        IFEQ..=IFLE => I::If(Condition::ALL[from(IFEQ)], operands.near_target()?),
        IF_ICMPEQ..=IF_ICMPLE => I::IfCompare(Condition::ALL[from(IF_ICMPEQ)], operands.near_target()?),
        IF_ACMPEQ | IF_ACMPNE => I::IfSame(opcode == IF_ACMPEQ, operands.near_target()?),
        IFNULL | IFNONNULL => I::IfNull(opcode == IFNULL, operands.near_target()?),
        GOTO => I::Goto(operands.near_target()?),
        GOTO_W => I::Goto(operands.far_target()?),
        JSR => I::Jsr(operands.near_target()?),
        JSR_W => I::Jsr(operands.far_target()?),
        RET => I::Ret(operands.u8()?.into()),
        TABLESWITCH | LOOKUPSWITCH => I::Switch(operands.switch(opcode == TABLESWITCH)?),
        IRETURN..=ARETURN => I::Return(Some(Kind::ALL[from(IRETURN)])),
        RETURN => I::Return(None),
        GETSTATIC => I::GetStatic(operands.u16()?),
        PUTSTATIC => I::PutStatic(operands.u16()?),
        GETFIELD => I::GetField(operands.u16()?),
        PUTFIELD => I::PutField(operands.u16()?),
        INVOKEVIRTUAL => I::Invoke(InvokeKind::Virtual, operands.u16()?),
        INVOKESPECIAL => I::Invoke(InvokeKind::Special, operands.u16()?),
        INVOKESTATIC => I::Invoke(InvokeKind::Static, operands.u16()?),
        INVOKEINTERFACE => I::Invoke(InvokeKind::Interface, operands.reader.row::<2>().ok()?[0]),
        INVOKEDYNAMIC => I::InvokeDynamic(operands.reader.row::<2>().ok()?[0]),
        NEW => I::New(operands.u16()?),
        NEWARRAY => I::NewArray(*NEW_ELEMENTS.get(usize::from(operands.u8()?.wrapping_sub(4)))?),
        ANEWARRAY => I::NewReferenceArray(operands.u16()?),
        MULTIANEWARRAY => I::NewMultiArray(operands.u16()?, operands.u8()?),
        ARRAYLENGTH => I::ArrayLength,
        ATHROW => I::Throw,
        CHECKCAST => I::CheckCast(operands.u16()?),
        INSTANCEOF => I::InstanceOf(operands.u16()?),
        MONITORENTER => I::MonitorEnter,
        MONITOREXIT => I::MonitorExit,
        WIDE => match (operands.u8()?, operands.u16()?) {
            (load @ ILOAD..=ALOAD, slot) => I::Load(Kind::ALL[usize::from(load - ILOAD)], slot),
            (store @ ISTORE..=ASTORE, slot) => I::Store(Kind::ALL[usize::from(store - ISTORE)], slot),
            (IINC, slot) => I::Increment(slot, operands.u16()? as i16),
            (RET, slot) => I::Ret(slot),
            _ => return None,
        },
        _ => return None,
    };
    Some((instruction, operands.position()))
}

struct Operands<'a> {
    reader: Reader<'a>,
    bci: usize,
    code_length: usize,
}

impl<'a> Operands<'a> {
    #[inline]
    fn position(&self) -> usize {
        self.code_length - self.reader.rest.len()
    }

    #[inline]
    fn u8(&mut self) -> Option<u8> {
        self.reader.u8().ok()
    }

    #[inline]
    fn u16(&mut self) -> Option<u16> {
        self.reader.u16().ok()
    }

    fn i32(&mut self) -> Option<i32> {
        self.reader.array().ok().map(i32::from_be_bytes)
    }

    #[inline]
    fn target(&self, offset: i32) -> Option<u16> {
        let target = self.bci.checked_add_signed(offset as isize).filter(|&target| target < self.code_length)?;
        target.try_into().ok()
    }

    #[inline]
    fn near_target(&mut self) -> Option<u16> {
        let offset = self.u16()? as i16;
        self.target(offset.into())
    }

    fn far_target(&mut self) -> Option<u16> {
        let offset = self.i32()?;
        self.target(offset)
    }

    fn switch(&mut self, is_table: bool) -> Option<Switch<'a>> {
        self.reader.take(self.position().wrapping_neg() % 4).ok()?;
        let default = self.far_target()?;
        let (low, words) = if is_table {
            let (low, high) = (self.i32()?, self.i32()?);
            (Some(low), usize::try_from(high.checked_sub(low)?).ok()? + 1)
        } else {
            (None, usize::try_from(self.i32()?).ok()? * 2)
        };
        let (words, _) = self.reader.take(words * 4).ok()?.as_chunks();
        let switch = Switch { words, low, bci: self.bci.try_into().ok()?, default };
        switch.offsets().all(|(_, offset)| self.target(offset).is_some()).then_some(switch)
    }
}
