//! Verification by type inference (JVMS 4.10.2), for class files without stack maps.
//!
//! Subroutines are inlined first. What is verified is then exactly what will run, and a local that a subroutine
//! leaves alone keeps each caller's type with no further rule.

use std::collections::{BTreeMap, BTreeSet};

use super::frame::Frame;
use super::types::Value;
use super::{Checked, FaultKind, Verifier, ensure, fault};
use crate::Code;
use crate::bytecode::{self, Instruction, op};

/// The frames where paths join, and which of them have changed since they were last followed.
#[derive(Default)]
struct Joins {
    frames: BTreeMap<u16, Frame>,
    pending: BTreeSet<u16>,
}

impl<'a> Verifier<'a, '_> {
    pub(super) fn infer_types(&mut self, original: &Code<'a>) -> Checked {
        self.check_all_constraints(original)?;
        if !original.has_subroutines() {
            return self.infer(original, original);
        }
        self.check_no_recursion(original)?;
        let inlined = original.inline_subroutines(&self.class.pool, &mut self.types.budget);
        self.infer(&inlined.map_err(|message| fault(FaultKind::Verify, message))?, original)
    }

    fn check_all_constraints(&mut self, code: &Code) -> Checked {
        self.find_starts(code)?;
        let mut bci = 0;
        while let Some((instruction, next)) = bytecode::decode(&code.bytes, bci) {
            self.bci = bci as u16;
            self.check_constraints(&instruction, &code.bytes[bci..next], code.max_locals)?;
            let mut is_aligned = true;
            instruction.for_each_target(|target| is_aligned &= self.is_boundary(target.into()));
            ensure!(is_aligned, "Illegal target of jump or branch");
            bci = next;
        }
        self.bci = 0;
        for row in &code.handlers {
            self.misplaced_index(row).map_or(Ok(()), |problem| Err(fault(FaultKind::Verify, problem)))?;
            self.caught_type(row)?;
        }
        Ok(())
    }

    /// A call is recursive if it can be reached, but only by entering its own subroutine.
    fn check_no_recursion(&mut self, code: &Code) -> Checked {
        let mut calls: BTreeMap<u16, Vec<usize>> = BTreeMap::new();
        for (bci, instruction) in bytecode::instructions(&code.bytes) {
            if let Instruction::Jsr(subroutine) = instruction {
                calls.entry(subroutine).or_default().push(bci);
            }
        }
        let reachable = self.reachable_without(code, None)?;
        for (&subroutine, sites) in &calls {
            let outside = self.reachable_without(code, Some(subroutine))?;
            for &site in sites {
                self.bci = site as u16;
                ensure!(outside[site] || !reachable[site], "Recursive call to jsr entry");
            }
        }
        Ok(())
    }

    /// Which instructions can be reached if calls to `skipped` return at once.
    fn reachable_without(&mut self, code: &Code, skipped: Option<u16>) -> Checked<Vec<bool>> {
        self.types.budget.spend(code.bytes.len() * (16 + code.handlers.len()))?;
        let mut reached = vec![false; code.bytes.len() + 1];
        let mut pending = vec![0];
        while let Some(bci) = pending.pop() {
            if !std::mem::replace(&mut reached[usize::from(bci)], true)
                && let Some((instruction, next)) = bytecode::decode(&code.bytes, bci.into())
            {
                if !matches!(instruction, Instruction::Jsr(subroutine) if Some(subroutine) == skipped) {
                    instruction.for_each_target(|target| pending.push(target));
                }
                pending.extend(
                    (instruction.falls_through() || matches!(instruction, Instruction::Jsr(_))).then_some(next as u16),
                );
                let handlers = code.handlers.iter().filter(|row| row.covers(bci)).map(|row| row.handler);
                pending.extend(handlers.filter(|&handler| !reached[usize::from(handler)]));
            }
        }
        Ok(reached)
    }

    /// `code` is `original` without subroutines.
    fn infer(&mut self, code: &Code, original: &Code) -> Checked {
        let mut is_join = vec![false; code.bytes.len() + 1];
        for (_, instruction) in bytecode::instructions(&code.bytes) {
            instruction.for_each_target(|target| is_join[usize::from(target)] = true);
        }
        for row in &code.handlers {
            is_join[usize::from(row.start)] = true;
            is_join[usize::from(row.handler)] = true;
        }
        let caught: Vec<Value> = code.handlers.iter().map(|row| self.caught_type(row)).collect::<Checked<_>>()?;

        let mut joins = Joins::default();
        self.flow_to(&mut joins, 0)?;
        while let Some(start) = joins.pending.pop_first() {
            let known = &joins.frames[&start];
            self.frame.set(&known.locals, &known.stack, known.this_is_uninitialized);
            let mut bci = usize::from(start);
            loop {
                ensure!(bci < code.bytes.len(), "Falling off the end of the code");
                let Some((instruction, next)) = bytecode::decode(&code.bytes, bci) else { break };
                self.types.budget.spend(16)?;
                self.bci = code.original_bci(bci as u16);
                if std::mem::take(&mut self.frame.has_changed) {
                    self.flow_to_handlers(&mut joins, code, &caught, bci as u16)?;
                }
                match instruction {
                    Instruction::Null if matches!(original.bytes[usize::from(self.bci)], op::JSR | op::JSR_W) => {
                        self.frame.push(Value::RETURN_ADDRESS)?;
                    }
                    _ => self.execute(&instruction, code, bci)?,
                }
                if self.frame.has_changed && matches!(instruction, Instruction::Invoke(..)) {
                    // Joining the frames before and after a constructor leaves a handler no use of the object.
                    self.flow_to_handlers(&mut joins, code, &caught, bci as u16)?;
                }
                let mut targets = smallvec::SmallVec::<[u16; 2]>::new();
                instruction.for_each_target(|target| targets.push(target));
                targets.extend((instruction.falls_through() && is_join[next]).then_some(next as u16));
                targets.into_iter().try_for_each(|target| self.flow_to(&mut joins, target))?;
                if !instruction.falls_through() || is_join[next] {
                    break;
                }
                bci = next;
            }
        }
        Ok(())
    }

    fn flow_to_handlers(&mut self, joins: &mut Joins, code: &Code, caught: &[Value], bci: u16) -> Checked {
        self.types.budget.spend(caught.len())?;
        let stack = std::mem::take(&mut self.frame.stack);
        for (row, &exception) in code.handlers.iter().zip(caught).filter(|(row, _)| row.covers(bci)) {
            self.frame.stack.clear();
            self.frame.push(exception)?;
            self.flow_to(joins, row.handler)?;
        }
        self.frame.stack = stack;
        Ok(())
    }

    /// Joins the current frame into the one at `target`.
    fn flow_to(&mut self, joins: &mut Joins, target: u16) -> Checked {
        let (frame, types) = (&self.frame, &mut self.types);
        let Some(known) = joins.frames.get_mut(&target) else {
            types.budget.spend(256 + 16 * (frame.locals.len() + frame.stack.len()))?;
            joins.frames.insert(target, frame.clone());
            joins.pending.insert(target);
            return Ok(());
        };
        types.budget.spend(64 + 2 * (known.locals.len() + known.stack.len()))?;
        ensure!(
            known.stack.len() == frame.stack.len(),
            "Inconsistent stack height {} != {}",
            frame.stack.len(),
            known.stack.len()
        );
        let mut has_changed = frame.this_is_uninitialized && !known.this_is_uninitialized;
        known.this_is_uninitialized |= frame.this_is_uninitialized;
        for (ours, theirs) in [(&mut known.locals, &frame.locals), (&mut known.stack, &frame.stack)] {
            for (slot, value) in ours.iter_mut().enumerate() {
                let arriving = theirs.get(slot).copied().unwrap_or(Value::TOP);
                if *value != arriving {
                    let joined = types.join(*value, arriving)?;
                    has_changed |= std::mem::replace(value, joined) != joined;
                }
            }
        }
        ensure!(!known.stack.contains(&Value::TOP), "Mismatched stack types");
        if has_changed {
            joins.pending.insert(target);
        }
        Ok(())
    }
}
