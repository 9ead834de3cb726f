//! Removing `jsr` and `ret`, so that nothing after the verifier has to know them.
//!
//! An instruction is copied once for each arrangement of return addresses that it can run under. In a copy every
//! `ret` has one known destination, and becomes a `goto`. A `jsr` becomes `aconst_null` and a `goto`. This needs no
//! notion of where a subroutine ends, so leaving one by a jump, an exception or an outer `ret` is no special case.
//!
//! The verifier follows those copies. When they are too many for one method, `share` keeps each instruction once.

mod copies;
mod emit;
mod share;

pub(crate) use copies::{InstructionCopy, find as find_copies, leaders};

use crate::budget::Budget;
use crate::bytecode::{self, Instruction, op};
use crate::{Code, Method, Pool};

/// The major version that abolished subroutines.
const FIRST_MAJOR_WITHOUT: u16 = 51;

const TOO_LARGE: &str = "Method is too large once its subroutines are removed";

impl<'a> Code<'a> {
    /// Equivalent code without `jsr` and `ret`. Its line numbers and local names are those of the original.
    pub fn without_subroutines(self, pool: &Pool, method: &Method) -> Result<Code<'a>, String> {
        if pool.major >= FIRST_MAJOR_WITHOUT || !self.has_subroutines() {
            return Ok(self);
        }
        let copies = copies::find(&self, pool, &mut Budget::for_bytes(pool.bytes.len()))?;
        let shared = || share::share(&self, pool, method, &copies);
        emit::emit(&self, &copies).or_else(shared).ok_or_else(|| TOO_LARGE.to_owned())
    }

    pub(crate) fn has_subroutines(&self) -> bool {
        self.bytes.iter().any(|&byte| matches!(byte, op::JSR | op::JSR_W | op::RET))
            && bytecode::instructions(&self.bytes)
                .any(|(_, found)| matches!(found, Instruction::Jsr(_) | Instruction::Ret(_)))
    }
}
