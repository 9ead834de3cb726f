//! The fixed address space.
//!
//! Everything but the heap proper and the interpreter's instructions lies below 2 GB, so that its addresses are 32-bit immediates and within reach of
//! rip-relative code. References are 32-bit, zero-based and shifted by 3, so the heap ends at 32 GB.

use std::ops::Range;

const MB: usize = 1 << 20;

/// One byte for each card of the first 32 GB.
pub const CARD_TABLE: Range<usize> = 128 * MB..192 * MB;
/// Machine code, as it is executed.
pub const CODE: Range<usize> = 256 * MB..768 * MB;
/// Class blocks, methods, dispatch tables and the data cells of compiled code.
pub const METADATA: Range<usize> = 768 * MB..1536 * MB;
/// Objects that never move: class mirrors with their static fields, and tables of constants.
pub const PINNED: Range<usize> = 1536 * MB..2048 * MB;
/// Objects that move.
pub const HEAP: Range<usize> = 2048 * MB..(1 << (32 + REFERENCE_SHIFT));
/// The interpreter's instructions, mapped as they are needed. Shifted right, their addresses have 32 bits too.
pub const INSTRUCTIONS: Range<usize> = HEAP.end..(1 << (32 + INSTRUCTION_SHIFT));

pub const INSTRUCTION_SHIFT: u32 = 5;
pub const REFERENCE_SHIFT: u32 = 3;
pub const CARD_SHIFT: u32 = 9;
/// After storing a reference at `slot`, write this to `CARD_TABLE.start + (slot >> CARD_SHIFT)`. The address is that
/// of the field or element, not of the object.
pub const DIRTY_CARD: u8 = 1;
/// An access at this offset from null, or beyond, is not sure to fault.
pub const NULL_PAGE_LIMIT: usize = CARD_TABLE.start / 2;
