//! Removing subroutines without copying them: a return address becomes a number, and `ret` a switch on it.
//!
//! The code then seems to have paths that enter a subroutine from one call and leave it for another, on which a local
//! may be unset or of another kind. So each kind of value in a slot gets a slot of its own, which is set on entry.

use std::collections::{BTreeMap, BTreeSet};

use super::copies::InstructionCopy;
use crate::bytecode::{self, Instruction, op};
use crate::{Code, Kind, Method, Pool, Type, descriptor};

/// A slot of the original code, as one kind of instruction uses it.
type Variable = (u16, Kind);

/// What all the copies of an instruction have in common.
#[derive(Default)]
struct Merged {
    depth: u16,
    stores_address: bool,
    /// For a `ret`.
    returns_to: BTreeSet<u16>,
}

/// `None` if the result is too large, or the calls of a subroutine differ in more than their locals.
pub(super) fn share<'a>(code: &Code<'a>, pool: &Pool, method: &Method, copies: &[InstructionCopy]) -> Option<Code<'a>> {
    let merged = merge(code, pool, copies)?;
    // The first copy sets the variables, and the others follow in the code's order.
    let positions: BTreeMap<u16, usize> = merged.keys().copied().zip(1..).collect();
    let numbers = number_return_points(&merged);
    let mut slots = Slots::new(code, method);
    let mut shared = vec![InstructionCopy { next: Some(1), ..InstructionCopy::default() }];
    for (&bci, facts) in &merged {
        let (instruction, end) = bytecode::decode(&code.bytes, bci.into())?;
        let mut copy = InstructionCopy { bci, end: end as u16, context: 1, ..InstructionCopy::default() };
        copy.next = positions.get(&copy.end).copied().filter(|_| instruction.falls_through());
        instruction.for_each_target(|target| copy.targets.extend(positions.get(&target)));
        match instruction {
            Instruction::Goto(_) => copy.next = copy.targets.pop(),
            Instruction::Jsr(_) => {
                let [high, low] = numbers.get(&copy.end).unwrap_or(&0).to_be_bytes();
                (copy.next, copy.replacement) = (copy.targets.pop(), Some(vec![op::SIPUSH, high, low]));
            }
            Instruction::Ret(slot) => {
                let targets: BTreeMap<_, _> =
                    facts.returns_to.iter().map(|bci| (numbers[bci], positions[bci])).collect();
                let ((&first, &default), (&last, _)) = targets.first_key_value().zip(targets.last_key_value())?;
                let cases = (first..=last).map(|number| *targets.get(&number).unwrap_or(&default));
                copy.targets = [default].into_iter().chain(cases).collect();
                let (load, [high, low]) =
                    (access(op::ILOAD, Kind::Int, slots.of((slot, Kind::Int))?), first.to_be_bytes());
                copy.replacement = Some([&load[..], &[op::SIPUSH, high, low, op::ISUB]].concat());
            }
            Instruction::Store(_, slot) if facts.stores_address => {
                copy.replacement = Some(access(op::ISTORE, Kind::Int, slots.of((slot, Kind::Int))?));
            }
            Instruction::Load(kind, slot) | Instruction::Store(kind, slot) => {
                let for_int = if matches!(instruction, Instruction::Load(..)) { op::ILOAD } else { op::ISTORE };
                copy.replacement =
                    Some(slots.of((slot, kind))?).filter(|&to| to != slot).map(|to| access(for_int, kind, to));
            }
            Instruction::Increment(slot, step) => {
                let moved = Some(slots.of((slot, Kind::Int))?).filter(|&to| to != slot);
                copy.replacement =
                    moved.map(|to| [[op::WIDE, op::IINC], to.to_be_bytes(), step.to_be_bytes()].concat());
            }
            _ => {}
        }
        let covering = code.handlers.iter().enumerate().filter(|(_, row)| row.covers(bci));
        copy.handlers =
            covering.map(|(index, row)| Some((index, *positions.get(&row.handler)?))).collect::<Option<_>>()?;
        shared.push(copy);
    }
    shared[0].replacement = Some(slots.initialisation);
    let max_locals = slots.is_taken.len().try_into().ok()?;
    super::emit::emit(code, &shared).map(|shared| Code { max_locals, max_stack: code.max_stack.max(2), ..shared })
}

/// Each reachable instruction, by its index.
fn merge(code: &Code, pool: &Pool, copies: &[InstructionCopy]) -> Option<BTreeMap<u16, Merged>> {
    let mut merged: BTreeMap<u16, Merged> = BTreeMap::new();
    // Each copy comes after one that leads to it.
    let mut depths = vec![0u16; copies.len()];
    for (index, copy) in copies.iter().enumerate() {
        let (mut bci, mut depth) = (copy.bci, depths[index]);
        while bci < copy.end {
            let (instruction, end) = bytecode::decode(&code.bytes, bci.into())?;
            let stores_address = copy.stores_address;
            let facts = merged.entry(bci).or_insert(Merged { depth, stores_address, ..Merged::default() });
            let is_switch = matches!(instruction, Instruction::Jsr(_) | Instruction::Ret(_));
            if facts.depth != depth || facts.stores_address != stores_address || (is_switch && depth > 0) {
                return None;
            }
            if matches!(instruction, Instruction::Ret(_)) {
                facts.returns_to.insert(copies[copy.next?].bci);
            }
            let (popped, pushed) = instruction.stack_effect(pool);
            (bci, depth) = (end as u16, depth.checked_sub(popped)?.checked_add(pushed)?);
        }
        copy.next.iter().chain(&copy.targets).for_each(|&following| depths[following] = depth);
        copy.handlers.iter().for_each(|&(_, handler)| depths[handler] = 1);
    }
    Some(merged)
}

/// Those of one `ret` get adjacent numbers, which keeps its table short.
fn number_return_points(merged: &BTreeMap<u16, Merged>) -> BTreeMap<u16, u16> {
    let mut numbers = BTreeMap::new();
    for &bci in merged.values().flat_map(|facts| &facts.returns_to) {
        let next = numbers.len() as u16;
        numbers.entry(bci).or_insert(next);
    }
    numbers
}

/// A load or store, given the opcode for an int.
fn access(for_int: u8, kind: Kind, slot: u16) -> Vec<u8> {
    match slot.to_be_bytes() {
        [0, low] => vec![for_int + kind as u8, low],
        [high, low] => vec![op::WIDE, for_int + kind as u8, high, low],
    }
}

/// Where each variable lives. The first to ask for its own slot keeps it.
struct Slots {
    assigned: BTreeMap<Variable, u16>,
    is_taken: Vec<bool>,
    /// Code that sets each variable but the parameters to zero.
    initialisation: Vec<u8>,
}

impl Slots {
    fn new(code: &Code, method: &Method) -> Slots {
        let is_taken = vec![false; code.max_locals.into()];
        let mut slots = Slots { assigned: BTreeMap::new(), is_taken, initialisation: Vec::new() };
        let receiver = (!method.is_static()).then_some(Kind::Reference);
        let parameters = descriptor::parameters(method.descriptor).filter_map(|parameter| Type::of(parameter).kind());
        let mut next = 0;
        for kind in receiver.into_iter().chain(parameters) {
            slots.of((next, kind));
            next += kind.slots() as u16;
        }
        slots.initialisation.clear();
        slots
    }

    fn of(&mut self, variable @ (slot, kind): Variable) -> Option<u16> {
        if let Some(&assigned) = self.assigned.get(&variable) {
            return Some(assigned);
        }
        let own = self.is_taken.get_mut(usize::from(slot)..usize::from(slot) + kind.slots());
        let assigned = if let Some(own) = own.filter(|own| !own.contains(&true)) {
            own.fill(true);
            slot
        } else {
            self.is_taken.extend(&[true; 2][..kind.slots()]);
            (self.is_taken.len() - kind.slots()).try_into().ok()?
        };
        let zero = [op::ICONST_0, op::LCONST_0, op::FCONST_0, op::DCONST_0, op::ACONST_NULL][kind as usize];
        self.initialisation.extend([zero].into_iter().chain(access(op::ISTORE, kind, assigned)));
        self.assigned.insert(variable, assigned);
        Some(assigned)
    }
}
