//! Removing `jsr` and `ret`, so that nothing after the verifier has to know them.
//!
//! An instruction is copied once for each arrangement of return addresses that it can run under. In a copy every
//! `ret` has one known destination, and becomes a `goto`. A `jsr` becomes `aconst_null` and a `goto`. This needs no
//! notion of where a subroutine ends, so leaving one by a jump, an exception or an outer `ret` is no special case.

mod copies;
mod emit;

use crate::budget::Budget;
use crate::bytecode::{self, Instruction, op};
use crate::{Code, Pool};

/// The major version that abolished subroutines.
const FIRST_MAJOR_WITHOUT: u16 = 51;

const TOO_LARGE: &str = "Method is too large once its subroutines are inlined";

impl<'a> Code<'a> {
    /// Equivalent code without `jsr` and `ret`. Its line numbers and local names are those of the original.
    pub fn without_subroutines(self, pool: &Pool) -> Result<Code<'a>, String> {
        if pool.major >= FIRST_MAJOR_WITHOUT || !self.has_subroutines() {
            return Ok(self);
        }
        self.inline_subroutines(pool, &mut Budget::for_bytes(self.bytes.len()))
    }

    pub(crate) fn has_subroutines(&self) -> bool {
        self.bytes.iter().any(|&byte| matches!(byte, op::JSR | op::JSR_W | op::RET))
            && bytecode::instructions(&self.bytes)
                .any(|(_, found)| matches!(found, Instruction::Jsr(_) | Instruction::Ret(_)))
    }

    pub(crate) fn inline_subroutines(&self, pool: &Pool, budget: &mut Budget) -> Result<Code<'a>, String> {
        emit::emit(self, &copies::find(self, pool, budget)?)
    }
}
