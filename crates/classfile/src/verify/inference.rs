//! Verification by type inference (JVMS 4.10.2), for class files without stack maps.
//!
//! A subroutine is followed once for each call of it. So a local that it leaves alone keeps each caller's type, with no
//! further rule.

use std::collections::{BTreeMap, BTreeSet};

use super::calls::CallGraph;
use super::frame::Frame;
use super::types::Value;
use super::{Checked, FaultKind, Verifier, ensure, fault};
use crate::Code;
use crate::bytecode::{self, Instruction};
use crate::subroutines::{self, InstructionCopy};

/// The frames where paths join, and which of them have changed since they were last followed. A place is a
/// bytecode index or, in a method with subroutines, the number of a copy.
#[derive(Default)]
struct Joins {
    frames: BTreeMap<usize, Frame>,
    pending: BTreeSet<usize>,
}

impl<'a> Verifier<'a, '_> {
    pub(super) fn infer_types(&mut self, original: &Code<'a>) -> Checked {
        self.check_all_constraints(original)?;
        if !original.has_subroutines() {
            return self.infer(original, &[]);
        }
        self.check_no_recursion(original)?;
        let copies = subroutines::find_copies(original, &self.class.pool, &mut self.types.budget);
        self.infer(original, &copies.map_err(|message| fault(FaultKind::Verify, message))?)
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
        let graph = CallGraph::new(code, &mut self.types.budget)?;
        let reachable = graph.reachable_without(None, &mut self.types.budget)?;
        for (&subroutine, sites) in &graph.calls {
            let outside = graph.reachable_without(Some(subroutine), &mut self.types.budget)?;
            for &(bci, block) in sites {
                self.bci = bci;
                ensure!(outside[block] || !reachable[block], "Recursive call to jsr entry");
            }
        }
        Ok(())
    }

    /// There are `copies` if the code has subroutines.
    fn infer(&mut self, code: &Code, copies: &[InstructionCopy]) -> Checked {
        let is_join = subroutines::leaders(code);
        let caught: Vec<Value> = code.handlers.iter().map(|row| self.caught_type(row)).collect::<Checked<_>>()?;

        let mut joins = Joins::default();
        self.flow_to(&mut joins, 0)?;
        while let Some(start) = joins.pending.pop_first() {
            let (known, copy) = (&joins.frames[&start], copies.get(start));
            self.frame.set(&known.locals, &known.stack, known.this_is_uninitialized);
            let mut bci = copy.map_or(start, |copy| copy.bci.into());
            loop {
                ensure!(bci < code.bytes.len(), "Falling off the end of the code");
                let Some((instruction, next)) = bytecode::decode(&code.bytes, bci) else { break };
                self.types.budget.spend(16)?;
                self.bci = bci as u16;
                if std::mem::take(&mut self.frame.has_changed) {
                    self.flow_to_handlers(&mut joins, code, &caught, copy)?;
                }
                match instruction {
                    Instruction::Jsr(_) => self.frame.push(Value::RETURN_ADDRESS)?,
                    // Finding the copies has checked its address.
                    Instruction::Ret(_) => {}
                    _ => self.execute(&instruction, code, bci)?,
                }
                if self.frame.has_changed && matches!(instruction, Instruction::Invoke(..)) {
                    // Joining the frames before and after a constructor leaves a handler no use of the object.
                    self.flow_to_handlers(&mut joins, code, &caught, copy)?;
                }
                let is_last =
                    copy.map_or(!instruction.falls_through() || is_join[next], |copy| next == copy.end.into());
                let mut targets = smallvec::SmallVec::<[usize; 2]>::new();
                match copy {
                    Some(copy) => targets.extend(copy.targets.iter().copied().chain(copy.next).filter(|_| is_last)),
                    None => {
                        instruction.for_each_target(|target| targets.push(target.into()));
                        targets.extend((instruction.falls_through() && is_last).then_some(next));
                    }
                }
                targets.into_iter().try_for_each(|target| self.flow_to(&mut joins, target))?;
                if is_last {
                    break;
                }
                bci = next;
            }
        }
        Ok(())
    }

    fn flow_to_handlers(
        &mut self,
        joins: &mut Joins,
        code: &Code,
        caught: &[Value],
        copy: Option<&InstructionCopy>,
    ) -> Checked {
        self.types.budget.spend(copy.map_or(caught.len(), |copy| copy.handlers.len()))?;
        let (stack, bci) = (std::mem::take(&mut self.frame.stack), self.bci);
        let rows = code.handlers.iter().enumerate().take_while(|_| copy.is_none());
        let covering = rows.filter(|(_, row)| row.covers(bci)).map(|(index, row)| (index, row.handler.into()));
        for (row, handler) in covering.chain(copy.into_iter().flat_map(|copy| copy.handlers.iter().copied())) {
            self.frame.stack.clear();
            self.frame.push(caught[row])?;
            self.flow_to(joins, handler)?;
        }
        self.frame.stack = stack;
        Ok(())
    }

    /// Joins the current frame into the one at `target`.
    fn flow_to(&mut self, joins: &mut Joins, target: usize) -> Checked {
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
