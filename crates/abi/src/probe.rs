//! What probing code counts, apart for each inlined copy of a method.

use serde::{Deserialize, Serialize};

/// A way that an instruction can go, or be reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Edge {
    /// From a branch or a switch, to this bci.
    To(u16),
    /// To a loop's header, from outside.
    IntoLoop,
    /// To a loop's header, from anywhere.
    Trip,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    /// An index into `FrameInfo::scopes`.
    pub scope: u32,
    /// An edge's count is in the low half of its cell. Without one, this is the first cell of a call's receivers.
    pub edge: Option<Edge>,
    pub cell: u32,
}

/// How many cells hold a call's receivers, each a class in its low half and a count in the other. The cell after them
/// counts all others, in its high half.
pub const RECEIVER_CELLS: u32 = 8;
/// Multiplied by a class's address, this has the index of the class's first choice of cell in its top bits.
pub const RECEIVER_HASH: u32 = 0x9E37_79B1;
pub const RECEIVER_SHIFT: u32 = u32::BITS - RECEIVER_CELLS.ilog2();
