//! The static constraints (JVMS 4.9.1): what must hold of each instruction whatever the types, reachable or not.

use super::types::Value;
use super::{Checked, Fault, FaultKind, Verifier, ensure, fault};
use crate::bytecode::{self, Instruction, InvokeKind, op};
use crate::pool::tag;
use crate::{Code, Handler, Kind, descriptor};

impl<'a> Verifier<'a, '_> {
    /// Finds where instructions start, and so checks that they all decode.
    pub(super) fn find_starts(&mut self, code: &Code) -> Checked {
        self.starts.clear();
        self.starts.resize(code.bytes.len() + 1, false);
        let mut bci = 0;
        while bci < code.bytes.len() {
            (self.starts[bci], self.bci) = (true, bci as u16);
            bci = bytecode::decode(&code.bytes, bci).ok_or_else(|| undecodable(&code.bytes, bci))?.1;
        }
        (self.starts[bci], self.bci) = (true, 0);
        Ok(())
    }

    /// Whether an instruction starts at `bci`, or the code ends there.
    pub(super) fn is_boundary(&self, bci: usize) -> bool {
        self.starts.get(bci) == Some(&true)
    }

    /// The first of a handler's three indices that is inside an instruction.
    pub(super) fn misplaced_index(&self, row: &Handler) -> Option<String> {
        let indices = [("start_pc", row.start), ("end_pc", row.end), ("handler_pc", row.handler)];
        let (name, bci) = indices.into_iter().find(|&(_, bci)| !self.is_boundary(bci.into()))?;
        Some(format!("Illegal exception table {name} {bci}"))
    }

    /// The type that a handler receives.
    pub(super) fn caught_type(&mut self, row: &Handler) -> Checked<Value> {
        self.types.budget.spend(usize::from(row.end.saturating_sub(row.start)))?;
        let caught = if row.catch_type == 0 { Value::THROWABLE } else { self.types.of_class_entry(row.catch_type)? };
        let is_throwable = self.types.is_assignable(caught, Value::THROWABLE)?;
        ensure!(is_throwable, "Catch type is not a subclass of Throwable in exception handler {}", row.handler);
        Ok(caught)
    }

    /// `bytes` is the instruction's own encoding.
    #[inline]
    pub(super) fn check_constraints(&mut self, instruction: &Instruction, bytes: &[u8], max_locals: u16) -> Checked {
        let fits = |slot: u16, kind: Kind| {
            ensure!(usize::from(slot) + kind.slots() <= max_locals.into(), "Local variable table overflow");
            Ok(())
        };
        let (pool, major) = (&self.class.pool, self.class.major);
        match *instruction {
            Instruction::Load(kind, slot) | Instruction::Store(kind, slot) => fits(slot, kind)?,
            Instruction::Increment(slot, _) | Instruction::Ret(slot) => fits(slot, Kind::Int)?,
            Instruction::Ldc(index) => {
                let has_size =
                    pool.loadable_kind(index).is_some_and(|kind| (kind.slots() == 2) == (bytes[0] == op::LDC2_W));
                self.check_entry(index, has_size && (major >= 49 || pool.tag(index) != tag::CLASS))?;
            }
            Instruction::Switch(switch) => {
                let padding = &bytes[1..4 - usize::from(self.bci) % 4];
                ensure!(
                    major >= 51 || padding.iter().all(|&byte| byte == 0),
                    "Nonzero padding byte in lookupswitch or tableswitch"
                );
                ensure!(
                    switch.cases().is_sorted_by(|(left, _), (right, _)| left < right),
                    "Bad lookupswitch instruction"
                );
            }
            Instruction::GetStatic(index)
            | Instruction::PutStatic(index)
            | Instruction::GetField(index)
            | Instruction::PutField(index) => {
                self.check_entry(index, pool.tag(index) == tag::FIELD)?;
                let owner = self.types.of_class_entry(pool.operands::<1>(index)[0])?;
                ensure!(
                    owner.dimensions() == 0,
                    "Expecting reference to class in class {} at constant pool index {index}",
                    descriptor::external_name(self.class.name)
                );
            }
            Instruction::Invoke(kind, index) => self.check_call(kind, index, bytes)?,
            Instruction::InvokeDynamic(index) => {
                self.check_entry(index, pool.tag(index) == tag::INVOKE_DYNAMIC)?;
                ensure!(bytes[3..] == [0, 0], "Third and fourth operand bytes of invokedynamic must be zero");
                ensure!(!pool.name(index).starts_with(b"<"), "Illegal call to internal method");
            }
            Instruction::New(index) => ensure!(self.class_operand(index)?.dimensions() == 0, "Illegal new instruction"),
            Instruction::NewReferenceArray(index) => {
                ensure!(
                    self.class_operand(index)?.array().is_some(),
                    "Illegal anewarray instruction, array has more than 255 dimensions"
                );
            }
            Instruction::NewMultiArray(index, count) => {
                let dimensions = self.class_operand(index)?.dimensions();
                ensure!(dimensions > 0, "Illegal constant pool index {index} in multianewarray instruction");
                ensure!((1..=dimensions).contains(&count), "Illegal dimension in multianewarray instruction: {count}");
            }
            Instruction::CheckCast(index) | Instruction::InstanceOf(index) => _ = self.class_operand(index)?,
            _ => {}
        }
        Ok(())
    }

    fn check_call(&mut self, kind: InvokeKind, index: u16, bytes: &[u8]) -> Checked {
        let pool = &self.class.pool;
        let has_legal_tag = match (pool.tag(index), kind) {
            (tag::METHOD, _) => kind != InvokeKind::Interface,
            (tag::INTERFACE_METHOD, InvokeKind::Special | InvokeKind::Static) => self.class.major >= 52,
            (tag::INTERFACE_METHOD, _) => kind == InvokeKind::Interface,
            _ => false,
        };
        self.check_entry(index, has_legal_tag)?;
        if kind == InvokeKind::Interface {
            let slots = self.types.of_method_entry(index)?.slots + 1;
            ensure!(u32::from(bytes[3]) == slots, "Inconsistent args count operand in invokeinterface");
            ensure!(bytes[4] == 0, "Fourth operand byte of invokeinterface must be zero");
        }
        let name = pool.name(index);
        ensure!(
            !name.starts_with(b"<") || kind == InvokeKind::Special && name == b"<init>",
            "Illegal call to internal method"
        );
        Ok(())
    }

    fn class_operand(&mut self, index: u16) -> Checked<Value> {
        self.check_entry(index, self.class.pool.tag(index) == tag::CLASS)?;
        self.types.of_class_entry(index)
    }

    #[inline]
    fn check_entry(&self, index: u16, is_suitable: bool) -> Checked {
        let in_range = index != 0 && usize::from(index) < self.class.pool.len();
        let problem = if in_range { "type at constant pool entry" } else { "constant pool index" };
        ensure!(is_suitable, "Illegal {problem} {index} in class {}", descriptor::external_name(self.class.name));
        Ok(())
    }
}

#[cold]
fn undecodable(code: &[u8], bci: usize) -> Box<Fault> {
    let missing_frame =
        |offset: i32| format!("Expecting a stackmap frame at branch target {}", bci as i64 + i64::from(offset));
    let message = match code[bci..] {
        [op::IFEQ..=op::JSR | op::IFNULL | op::IFNONNULL, high, low, ..] => {
            missing_frame(i16::from_be_bytes([high, low]).into())
        }
        [op::GOTO_W | op::JSR_W, a, b, c, d, ..] => missing_frame(i32::from_be_bytes([a, b, c, d])),
        [op::NEWARRAY, _, ..] => "Illegal newarray instruction".to_owned(),
        _ => "Bad instruction".to_owned(),
    };
    fault(FaultKind::Verify, message)
}
