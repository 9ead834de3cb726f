//! Which locals hold a value of one kind on every path, whether or not they will be read. A debugger may read them all.

use super::{Block, GuardedRange, instructions_between};
use crate::bytecode::Instruction;
use crate::{Code, Kind, Type, descriptor};

/// The most slots that a method's blocks may have together. Compilers' output needs a small fraction of it.
const SLOTS_KEPT: usize = 1 << 22;

type Slots = Vec<Option<Kind>>;

/// For each block, as it is entered.
#[derive(Clone, Debug)]
pub(super) struct Assigned(Vec<Slots>);

/// Says whether the instruction is a store.
fn apply(slots: &mut Slots, instruction: &Instruction) -> bool {
    let &Instruction::Store(kind, slot) = instruction else { return false };
    let slot = usize::from(slot);
    if let Some(before) = slot.checked_sub(1).filter(|&before| slots[before].is_some_and(|kind| kind.slots() == 2)) {
        slots[before] = None;
    }
    slots[slot..slot + kind.slots()].fill(None);
    slots[slot] = Some(kind);
    true
}

impl Assigned {
    /// `None` for a method that is too large.
    pub fn analyse(
        code: &Code,
        blocks: &[Block],
        guarded: &[GuardedRange],
        descriptor: &[u8],
        is_static: bool,
    ) -> Option<Assigned> {
        if blocks.len() * (usize::from(code.max_locals) + guarded.len()) > SLOTS_KEPT {
            return None;
        }
        let types = (!is_static).then_some(Type::Reference).into_iter();
        let types = types.chain(descriptor::parameters(descriptor).map(Type::of));
        let mut first = Slots::from_iter(types.flat_map(|ty| [ty.kind(), None].into_iter().take(ty.slots())));
        first.resize(code.max_locals.into(), None);
        let mut on_entry: Vec<Option<Slots>> = vec![None; blocks.len()];
        on_entry[0] = Some(first);
        let mut pending = std::collections::BTreeSet::from([0]);
        while let Some(index) = pending.pop_first() {
            let mut slots = on_entry[index].clone()?;
            let mut reach = |next: usize, slots: &Slots| {
                let is_new = on_entry[next].is_none();
                let pairs = on_entry[next].get_or_insert_with(|| slots.clone()).iter_mut().zip(slots);
                let lost = pairs.filter(|(old, new)| old != new).filter_map(|(old, _)| old.take()).count();
                pending.extend((is_new || lost > 0).then_some(next));
            };
            let handlers = guarded.iter().filter(|range| (range.start..range.end).contains(&index));
            handlers.clone().for_each(|range| reach(range.handler, &slots));
            let mut has_stored = false;
            for (_, instruction) in blocks[index].instructions(code) {
                // The verifier holds a handler only to what there is before each instruction.
                if has_stored {
                    handlers.clone().for_each(|range| reach(range.handler, &slots));
                }
                has_stored = apply(&mut slots, &instruction);
            }
            blocks[index].successors.iter().for_each(|&next| reach(next.into(), &slots));
        }
        on_entry.into_iter().collect::<Option<_>>().map(Assigned)
    }

    pub fn before(&self, code: &Code, blocks: &[Block], block: usize, bci: u16) -> Vec<(u16, Kind)> {
        let mut slots = self.0[block].clone();
        instructions_between(code, blocks[block].start, bci).for_each(|(_, it)| _ = apply(&mut slots, &it));
        filled(&slots).collect()
    }

    pub fn on_entry(&self, block: usize) -> impl Iterator<Item = (u16, Kind)> {
        filled(&self.0[block])
    }
}

fn filled(slots: &Slots) -> impl Iterator<Item = (u16, Kind)> {
    (0..=u16::MAX).zip(slots).filter_map(|(slot, kind)| Some((slot, (*kind)?)))
}
