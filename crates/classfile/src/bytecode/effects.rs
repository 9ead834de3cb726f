//! What each instruction does to the operand stack and to control flow.

use super::Instruction::{self, *};
use super::InvokeKind;
use crate::{Kind, Pool, Type, descriptor};

impl Instruction<'_> {
    /// Slots popped, and slots pushed.
    #[inline]
    pub fn stack_effect(&self, pool: &Pool) -> (u16, u16) {
        if let Some((popped, pushed)) = self.shuffle() {
            return (popped.into(), pushed.len() as u16);
        }
        let (popped, result) = self.operands_and_result(pool);
        (popped as u16, result.map_or(0, Kind::slots) as u16)
    }

    /// For an instruction that only rearranges the stack: how many slots it pops, and which of them (the deepest
    /// is 0) it pushes.
    #[inline]
    pub fn shuffle(&self) -> Option<(u8, &'static [u8])> {
        Some(match self {
            Pop => (1, &[]),
            Pop2 => (2, &[]),
            Dup => (1, &[0, 0]),
            DupX1 => (2, &[1, 0, 1]),
            DupX2 => (3, &[2, 0, 1, 2]),
            Dup2 => (2, &[0, 1, 0, 1]),
            Dup2X1 => (3, &[1, 2, 0, 1, 2]),
            Dup2X2 => (4, &[2, 3, 0, 1, 2, 3]),
            Swap => (2, &[1, 0]),
            _ => return None,
        })
    }

    /// For an instruction that is no [shuffle](Self::shuffle): the slots it pops, and the value it pushes.
    #[inline]
    pub fn operands_and_result(&self, pool: &Pool) -> (usize, Option<Kind>) {
        const INT: Option<Kind> = Some(Kind::Int);
        const REFERENCE: Option<Kind> = Some(Kind::Reference);
        let field = |index| Type::of(pool.descriptor(index));
        let call = |index, has_receiver: bool| {
            let mut parameters = descriptor::parameters(pool.descriptor(index));
            let slots: usize = parameters.by_ref().map(|parameter| Type::of(parameter).slots()).sum();
            (slots + usize::from(has_receiver), Type::of(parameters.return_type()).kind())
        };
        match *self {
            Pop | Pop2 | Dup | DupX1 | DupX2 | Dup2 | Dup2X1 | Dup2X2 | Swap => (0, None),
            Nop | Increment(..) | Goto(_) | Ret(_) => (0, None),
            Null | Jsr(_) | New(_) => (0, REFERENCE),
            Int(_) => (0, INT),
            Long(_) => (0, Some(Kind::Long)),
            Float(_) => (0, Some(Kind::Float)),
            Double(_) => (0, Some(Kind::Double)),
            Ldc(index) => (0, pool.loadable_kind(index)),
            Load(kind, _) => (0, Some(kind)),
            Store(kind, _) => (kind.slots(), None),
            ArrayLoad(element) => (2, element.kind()),
            ArrayStore(element) => (2 + element.slots(), None),
            Binary(kind, operation) => (kind.slots() + if operation.is_shift() { 1 } else { kind.slots() }, Some(kind)),
            Negate(kind) => (kind.slots(), Some(kind)),
            Convert(from, to) => (from.slots(), to.kind()),
            Compare(kind, _) => (2 * kind.slots(), INT),
            If(..) | IfNull(..) | Switch(_) | Throw | MonitorEnter | MonitorExit => (1, None),
            IfCompare(..) | IfSame(..) => (2, None),
            Return(kind) => (kind.map_or(0, Kind::slots), None),
            GetStatic(index) => (0, field(index).kind()),
            PutStatic(index) => (field(index).slots(), None),
            GetField(index) => (1, field(index).kind()),
            PutField(index) => (1 + field(index).slots(), None),
            Invoke(kind, index) => call(index, kind != InvokeKind::Static),
            InvokeDynamic(index) => call(index, false),
            NewArray(_) | NewReferenceArray(_) | CheckCast(_) => (1, REFERENCE),
            NewMultiArray(_, dimensions) => (dimensions.into(), REFERENCE),
            ArrayLength | InstanceOf(_) => (1, INT),
        }
    }

    /// Whether the following instruction can be the very next to run. After `jsr` it cannot.
    #[inline]
    pub fn falls_through(&self) -> bool {
        !matches!(self, Goto(_) | Jsr(_) | Ret(_) | Switch(_) | Return(_) | Throw)
    }

    /// Visits the explicit branch targets; for a switch the default first, then each case.
    #[inline]
    pub fn for_each_target(&self, mut visit: impl FnMut(u16)) {
        match *self {
            If(_, target) | IfCompare(_, target) | IfSame(_, target) | IfNull(_, target) => visit(target),
            Goto(target) | Jsr(target) => visit(target),
            Switch(switch) => {
                visit(switch.default());
                switch.cases().for_each(|(_, target)| visit(target));
            }
            _ => {}
        }
    }
}
