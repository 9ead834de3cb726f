//! Verification by type checking (JVMS 4.10.1): one pass, against the frames that the method declares.

use smallvec::SmallVec;

use super::stack_map::{DeclaredFrame, StackMap};
use super::types::Value;
use super::{Checked, Fault, FaultKind, Verifier, ensure};
use crate::bytecode;
use crate::{Code, Handler};

/// Why the current frame does not fit a declared one.
type Misfit = Option<String>;

fn refuse(misfit: Misfit, message: impl FnOnce() -> String) -> Checked {
    match misfit {
        None => Ok(()),
        reason => Err(Box::new(Fault { kind: FaultKind::Verify, message: message(), reason })),
    }
}

impl<'a> Verifier<'a, '_> {
    pub(super) fn check_types(&mut self, code: &Code<'a>) -> Checked {
        self.find_starts(code)?;
        let mut handlers = SmallVec::<[(Handler, Value); 8]>::new();
        for row in &code.handlers {
            if let Some(problem) = self.misplaced_index(row) {
                return Err(self.malformed(&problem));
            }
            handlers.push((*row, self.caught_type(row)?));
        }
        self.check_variable_ranges(code)?;
        let map = self.read_stack_map(code)?;

        let mut range_starts: SmallVec<[u16; 8]> = code.handlers.iter().map(|row| row.start).collect();
        range_starts.sort_unstable_by(|left, right| right.cmp(left));
        range_starts.dedup();
        let mut declared = map.frames.iter().peekable();
        let mut is_reached = true;
        let mut bci = 0;
        while let Some((instruction, next)) = bytecode::decode(&code.bytes, bci) {
            self.bci = bci as u16;
            if let Some(frame) = declared.next_if(|frame| frame.bci == self.bci) {
                if is_reached {
                    refuse(self.misfit(&map, frame, None)?, || "Instruction type does not match stack map".to_owned())?;
                }
                self.types.budget.spend(frame.locals.len() + frame.stack.len())?;
                self.frame.set(
                    &map.values[frame.locals.clone()],
                    &map.values[frame.stack.clone()],
                    frame.this_is_uninitialized,
                );
            } else {
                ensure!(is_reached, "Expecting a stack map frame");
            }
            self.check_constraints(&instruction, &code.bytes[bci..next], code.max_locals)?;

            if !handlers.is_empty() {
                let enters_range = range_starts.last() == Some(&self.bci) && range_starts.pop().is_some();
                if std::mem::take(&mut self.frame.has_changed) || enters_range {
                    self.check_handlers(&map, &handlers)?;
                }
            }
            let this_was_uninitialized = self.frame.this_is_uninitialized;
            self.execute(&instruction, code, bci)?;
            if self.frame.has_changed && matches!(instruction, bytecode::Instruction::Invoke(..)) {
                // A constructor that throws may have done part of its work. A handler must fit the frames before
                // and after the call, so that it can neither use the object nor initialise it again.
                let this_is_uninitialized =
                    std::mem::replace(&mut self.frame.this_is_uninitialized, this_was_uninitialized);
                self.check_handlers(&map, &handlers)?;
                self.frame.this_is_uninitialized = this_is_uninitialized;
            }

            let mut outcome = Ok(());
            instruction.for_each_target(|target| {
                if outcome.is_ok() {
                    outcome = self.check_branch(&map, target);
                }
            });
            outcome?;
            is_reached = instruction.falls_through();
            bci = next;
        }
        ensure!(!is_reached, "Control flow falls through code end");
        Ok(())
    }

    fn check_variable_ranges(&self, code: &Code<'a>) -> Checked {
        for [start, length, _, _, _] in code.rows(&self.class.pool, b"LocalVariableTable") {
            if !self.is_boundary(start.into()) {
                return Err(self.malformed(&format!("Illegal local variable table start_pc {start}")));
            } else if !self.is_boundary(usize::from(start) + usize::from(length)) {
                return Err(self.malformed(&format!("Illegal local variable table length {length}")));
            }
        }
        Ok(())
    }

    fn check_branch(&mut self, map: &StackMap, target: u16) -> Checked {
        refuse(self.misfit(map, map.frame_at(target)?, None)?, || {
            format!("Inconsistent stackmap frames at branch target {target}")
        })
    }

    fn check_handlers(&mut self, map: &StackMap, handlers: &[(Handler, Value)]) -> Checked {
        let bci = self.bci;
        self.types.budget.spend(handlers.len())?;
        for &(Handler { handler, .. }, caught) in handlers.iter().filter(|(row, _)| row.covers(bci)) {
            let misfit = self.misfit(map, map.frame_at(handler)?, Some(caught))?;
            refuse(misfit, || format!("Stack map does not match the one at exception handler {handler}"))?;
        }
        Ok(())
    }

    /// Compares the current frame with `declared`. An exception `caught` takes the place of the stack.
    fn misfit(&mut self, map: &StackMap, declared: &DeclaredFrame, caught: Option<Value>) -> Checked<Misfit> {
        let (frame, types) = (&self.frame, &mut self.types);
        types.budget.spend(32 + declared.locals.len() + declared.stack.len())?;
        let stack = caught.as_ref().map_or(&frame.stack[..], std::slice::from_ref);
        if stack.len() != declared.stack.len() {
            return Ok(Some(format!(
                "The stack has {} slots, and the stack map says {}",
                stack.len(),
                declared.stack.len()
            )));
        }
        for (place, current, wanted) in
            [("locals", &frame.locals[..], &declared.locals), ("stack", stack, &declared.stack)]
        {
            for (slot, &wanted) in map.values[wanted.clone()].iter().enumerate() {
                let found = current.get(slot).copied().unwrap_or(Value::TOP);
                if !types.is_assignable(found, wanted)? {
                    let (found, wanted) = (types.describe(found), types.describe(wanted));
                    return Ok(Some(format!(
                        "Type {found} ({place}[{slot}]) is not assignable to {wanted} (stack map)"
                    )));
                }
            }
        }
        let forgets_this = frame.this_is_uninitialized && !declared.this_is_uninitialized;
        Ok(forgets_this.then(|| "The stack map does not say that this is uninitialized".to_owned()))
    }
}
