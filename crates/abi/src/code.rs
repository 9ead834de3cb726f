//! What the frame walker needs to know about a compiled method.

use serde::{Deserialize, Serialize};

/// rbx, r12, r13 and r14. r15 is the thread, and rbp the frame pointer.
pub const CALLEE_SAVED: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FrameInfo {
    /// rbp minus rsp, after the prologue.
    pub frame_size: u32,
    /// Where each callee-saved register is saved, relative to rbp; 0 when it is not.
    pub saved_registers: [i32; CALLEE_SAVED],
    /// Sorted by offset.
    pub sites: Vec<Site>,
    pub scopes: Vec<Scope>,
    /// Offsets from rbp of the slots that hold live references, as 64-bit addresses or 0. Sites name runs of these.
    pub roots: Vec<i32>,
    /// The accesses that make a null check by faulting. Sorted, as the next are.
    pub null_checks: Vec<Detour>,
    /// The invalidation points, and the polls that have an exit. Invalidating the code puts `PATCH` at each.
    pub patch_points: Vec<Detour>,
}

/// No instruction starts with this byte.
pub const PATCH: u8 = 0x06;

/// A thread that gets a signal at one offset goes on at another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detour {
    pub from: u32,
    pub to: u32,
}

impl Detour {
    pub fn find(sorted: &[Detour], from: u32) -> Option<u32> {
        sorted.binary_search_by_key(&from, |detour| detour.from).ok().map(|index| sorted[index].to)
    }
}

/// A place where a frame can be seen: the return address of a call, or one past the start of a trapping instruction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub offset: u32,
    /// The innermost scope.
    pub scope: u32,
    pub first_root: u32,
    pub root_count: u32,
    pub landing: Landing,
}

/// One Java frame of a site. Inlining gives a site several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scope {
    /// Index into the installed code's table of methods.
    pub method: u32,
    pub bci: u16,
    pub caller: Option<u32>,
}

/// What happens to an exception at a site.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Landing {
    /// The frame is popped: it has no handler here and holds no lock.
    Unwind,
    /// Execution goes on at this offset, with the exception in rax and no longer pending.
    Pad(u32),
    /// The stub returns as usual, and the code tests `ThreadBlock::exception`.
    Checked,
    /// The instruction may trap, which raises this exception and pops the frame.
    Trap(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    NullPointer,
    DivisionByZero,
}

impl FrameInfo {
    pub fn roots_at(&self, site: &Site) -> &[i32] {
        &self.roots[site.first_root as usize..][..site.root_count as usize]
    }
}
