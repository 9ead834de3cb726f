//! Which copies of each instruction are needed, and how they lead to each other.

use std::collections::HashMap;

use smallvec::SmallVec;

use crate::budget::Budget;
use crate::bytecode::{self, Instruction};
use crate::{Code, Pool};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Place {
    Local(u16),
    /// Counted from the top.
    Stack(usize),
}

/// Where return addresses are held, sorted by place.
type Addresses = SmallVec<[(Place, u16); 2]>;

/// A copy of one instruction, or of a run of them that neither branch nor move an address. Other copies are named by
/// their index.
#[derive(Default)]
pub(crate) struct InstructionCopy {
    pub bci: u16,
    /// The index after its last instruction.
    pub end: u16,
    /// It stores a return address in a local.
    pub stores_address: bool,
    /// What to write in place of the instructions, apart from their jumps.
    pub replacement: Option<Vec<u8>>,
    /// The same for copies that run under the same return addresses.
    pub context: usize,
    /// Where control goes when no branch is taken. For `goto`, `jsr` and `ret`, their destination.
    pub next: Option<usize>,
    /// A conditional branch's target, or a switch's default and cases.
    pub targets: Vec<usize>,
    /// The rows of the exception table that apply, each with its handler.
    pub handlers: Vec<(usize, usize)>,
}

/// For each byte of the code, and its end: whether control can arrive by a jump, or the handlers may change.
pub(crate) fn leaders(code: &Code) -> Vec<bool> {
    let mut leaders = vec![false; code.bytes.len() + 1];
    let mut mark = |bci: u16| _ = leaders.get_mut(usize::from(bci)).map(|is_leader| *is_leader = true);
    bytecode::instructions(&code.bytes).for_each(|(_, instruction)| instruction.for_each_target(&mut mark));
    code.handlers.iter().flat_map(|row| [row.start, row.end, row.handler]).for_each(mark);
    leaders
}

/// The first copy is the method's entry.
pub(crate) fn find(code: &Code, pool: &Pool, budget: &mut Budget) -> Result<Vec<InstructionCopy>, String> {
    let (needed, leaders) = (NeededLocals::analyse(code, budget)?, leaders(code));
    let mut finder = Finder {
        needed,
        budget,
        contexts: HashMap::new(),
        known: HashMap::new(),
        copies: Vec::new(),
        held: Vec::new(),
    };
    finder.copy_of(0, &Addresses::new())?;
    let mut index = 0;
    while let Some(held) = finder.held.get_mut(index) {
        let before = std::mem::take(held);
        let bci = finder.copies[index].bci;
        let (instruction, mut next) =
            bytecode::decode(&code.bytes, bci.into()).ok_or("Falling off the end of the code")?;
        let mut after = execute(&before, &instruction, pool);
        let on_stack = |place| before.iter().any(|held| held.0 == place);
        finder.copies[index].stores_address =
            matches!(instruction, Instruction::Store(..)) && on_stack(Place::Stack(0));
        let is_plain = |instruction: &Instruction| {
            let mut goes_straight_on = instruction.falls_through();
            instruction.for_each_target(|_| goes_straight_on = false);
            goes_straight_on && execute(&before, instruction, pool) == before
        };
        if before.iter().all(|(place, _)| matches!(place, Place::Local(_))) && is_plain(&instruction) {
            while let Some((_, end)) =
                bytecode::decode(&code.bytes, next).filter(|it| !leaders[next] && is_plain(&it.0))
            {
                finder.budget.spend(8 + before.len())?;
                next = end;
            }
        }
        finder.copies[index].end = next as u16;
        let destination = match instruction {
            Instruction::Goto(target) => Some(target),
            Instruction::Jsr(target) => {
                after.push((Place::Stack(0), next as u16));
                Some(target)
            }
            Instruction::Ret(slot) => {
                let held = before.iter().find(|(place, _)| *place == Place::Local(slot));
                let &(_, address) = held.ok_or_else(|| format!("Register {slot} does not contain return address"))?;
                // A call returns only once.
                after.retain(|(_, other)| *other != address);
                Some(address)
            }
            _ => {
                let mut targets = Vec::new();
                instruction.for_each_target(|target| targets.push(target));
                let targets = targets.into_iter().map(|target| finder.copy_of(target, &after));
                finder.copies[index].targets = targets.collect::<Result<_, _>>()?;
                instruction.falls_through().then_some(next as u16)
            }
        };
        finder.copies[index].next = destination.map(|bci| finder.copy_of(bci, &after)).transpose()?;

        finder.budget.spend(code.handlers.len())?;
        let in_locals = before.into_iter().filter(|(place, _)| matches!(place, Place::Local(_))).collect();
        for (row, handler) in code.handlers.iter().enumerate().filter(|(_, handler)| handler.covers(bci)) {
            let handler = finder.copy_of(handler.handler, &in_locals)?;
            finder.copies[index].handlers.push((row, handler));
        }
        index += 1;
    }
    Ok(finder.copies)
}

fn execute(before: &Addresses, instruction: &Instruction, pool: &Pool) -> Addresses {
    let (popped, pushed) = instruction.stack_effect(pool);
    let (popped, pushed) = (usize::from(popped), usize::from(pushed));
    let mut after = Addresses::new();
    for &(place, address) in before {
        match (place, *instruction) {
            (Place::Local(held), Instruction::Store(_, slot)) if usize::from(held.wrapping_sub(slot)) < popped => {}
            (Place::Local(_), _) => after.push((place, address)),
            (Place::Stack(depth), _) if depth >= popped => after.push((Place::Stack(depth - popped + pushed), address)),
            (Place::Stack(_), Instruction::Store(_, slot)) => after.push((Place::Local(slot), address)),
            (Place::Stack(depth), _) => {
                let sources = instruction.shuffle().map_or(&[][..], |(_, sources)| sources).iter().rev().enumerate();
                let kept = sources.filter(|&(_, &source)| usize::from(source) == popped - 1 - depth);
                after.extend(kept.map(|(depth, _)| (Place::Stack(depth), address)));
            }
        }
    }
    after
}

struct Finder<'b> {
    needed: NeededLocals,
    budget: &'b mut Budget,
    contexts: HashMap<Addresses, usize>,
    known: HashMap<(usize, u16), usize>,
    copies: Vec<InstructionCopy>,
    /// The addresses of each copy, until it is visited.
    held: Vec<Addresses>,
}

impl Finder<'_> {
    fn copy_of(&mut self, bci: u16, addresses: &Addresses) -> Result<usize, String> {
        self.budget.spend(128 + 64 * addresses.len())?;
        let mut addresses = addresses.clone();
        addresses.retain(|(place, _)| !matches!(*place, Place::Local(slot) if !self.needed.is_needed(slot, bci)));
        addresses.sort_unstable();
        let fresh_context = self.contexts.len();
        let context = *self.contexts.entry(addresses.clone()).or_insert(fresh_context);
        let index = *self.known.entry((context, bci)).or_insert(self.copies.len());
        if index == self.copies.len() {
            self.copies.push(InstructionCopy { bci, context, ..InstructionCopy::default() });
            self.held.push(addresses);
        }
        Ok(index)
    }
}

/// The locals that a `ret` may yet read. Forgetting addresses in the others lets code after an abandoned
/// subroutine be shared. Erring towards "needed" only costs copies.
struct NeededLocals {
    /// The operands of `ret`, sorted. The first 64 have a bit, and any more are always needed.
    slots: Vec<u16>,
    before: Vec<u64>,
}

impl NeededLocals {
    fn analyse(code: &Code, budget: &mut Budget) -> Result<NeededLocals, String> {
        let listing: Vec<_> = bytecode::instructions(&code.bytes).collect();
        let operand =
            |(_, found): &(usize, Instruction)| if let Instruction::Ret(slot) = found { Some(*slot) } else { None };
        let mut slots: Vec<u16> = listing.iter().filter_map(operand).collect();
        slots.sort_unstable();
        slots.dedup();
        let bit = |slot| slots.binary_search(&slot).ok().and_then(|index| 1u64.checked_shl(index as u32)).unwrap_or(0);

        let mut before = vec![0; code.bytes.len() + 1];
        let mut at_return_points = 0;
        loop {
            budget.spend(16 * before.len())?;
            let previous = (before.clone(), at_return_points);
            let mut following = 0;
            for &(bci, instruction) in listing.iter().rev() {
                let mut needed = if instruction.falls_through() { following } else { 0 };
                instruction.for_each_target(|target| needed |= before[usize::from(target)]);
                match instruction {
                    Instruction::Jsr(_) => at_return_points |= following,
                    Instruction::Ret(slot) => needed = at_return_points | bit(slot),
                    Instruction::Store(_, slot) => needed &= !bit(slot),
                    _ => {}
                }
                before[bci] |= needed;
                following = before[bci];
            }
            for row in &code.handlers {
                let needed = before.get(usize::from(row.handler)).copied().unwrap_or(0);
                let covered = before.get_mut(row.start.into()..row.end.into()).unwrap_or_default();
                budget.spend(covered.len())?;
                covered.iter_mut().for_each(|bits| *bits |= needed);
            }
            if previous.0 == before && previous.1 == at_return_points {
                return Ok(NeededLocals { slots, before });
            }
        }
    }

    fn is_needed(&self, slot: u16, bci: u16) -> bool {
        let bits = self.before.get(usize::from(bci)).copied().unwrap_or(0);
        self.slots.binary_search(&slot).is_ok_and(|index| index >= 64 || bits >> index & 1 != 0)
    }
}
