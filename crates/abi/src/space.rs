//! The fixed address space.
//!
//! Everything but the heap proper and the interpreter's instructions lies below 2 GB, so that its addresses are 32-bit
//! immediates and within reach of rip-relative code.

use std::ops::Range;

const MB: usize = 1 << 20;

/// Where the card for address 0 would be. The cards of `NARROW_HEAP` end where `CODE` starts, and those of `WIDE_HEAP`
/// lie in `NARROW_HEAP`. Only those that the heap needs are mapped.
pub const CARD_TABLE: usize = 128 * MB;
/// Machine code, as it is executed.
pub const CODE: Range<usize> = 256 * MB..768 * MB;
/// Class blocks, methods, dispatch tables and the data cells of compiled code.
pub const METADATA: Range<usize> = 768 * MB..1536 * MB;
/// Objects that never move: class mirrors with their static fields, and tables of constants.
pub const PINNED: Range<usize> = 1536 * MB..2048 * MB;
/// Objects that move, as far as narrow references reach.
pub const NARROW_HEAP: Range<usize> = 2048 * MB..(1 << (32 + REFERENCE_SHIFT));
/// The interpreter's instructions, mapped as they are needed. Shifted right, their addresses have 32 bits too.
pub const INSTRUCTIONS: Range<usize> = NARROW_HEAP.end..(1 << (32 + INSTRUCTION_SHIFT));
/// Objects that move, when references are wide.
pub const WIDE_HEAP: Range<usize> = (512 << 30)..(7 << 40);

pub const INSTRUCTION_SHIFT: u32 = 5;
pub const REFERENCE_SHIFT: u32 = 3;
pub const CARD_SHIFT: u32 = 9;
pub const DIRTY_CARD: u8 = 1;
/// An access at this offset from null, or beyond, is not sure to fault.
pub const NULL_PAGE_LIMIT: usize = CARD_TABLE / 2;
