//! The address space. The VM may share its process with a host, so each part takes whatever room it finds in its range.
//!
//! Everything but the heap proper and the interpreter's instructions lies below 2 GB, so that its addresses are 32-bit
//! immediates and within reach of rip-relative code.

use std::ops::Range;

const MB: usize = 1 << 20;

/// Machine code, metadata, and objects that never move. It is filled from the bottom, since `MAP_32BIT` gives other
/// libraries addresses from `SHARED_START` on.
pub const LOW: Range<usize> = 64 * MB..2048 * MB;
pub const SHARED_START: usize = 1024 * MB;
/// The class image in use lies in one half of this, and its successor is built in the other.
pub const CLASS_IMAGES: Range<usize> = LOW.end - 256 * MB..LOW.end;
/// The most that objects which never move take: class mirrors with their static fields, and tables of constants.
pub const PINNED_CAPACITY: usize = 512 * MB;
/// Objects that move, as far as narrow references reach.
pub const NARROW_HEAP: Range<usize> = LOW.end..(1 << (32 + REFERENCE_SHIFT));
/// The interpreter's instructions, but for those of a class image. Shifted right, their addresses have 32 bits too.
pub const INSTRUCTIONS: Range<usize> = NARROW_HEAP.end..(1 << (32 + INSTRUCTION_SHIFT));
/// Objects that move, when references are wide.
pub const WIDE_HEAP: Range<usize> = (512 << 30)..(7 << 40);

pub const INSTRUCTION_SHIFT: u32 = 5;
pub const REFERENCE_SHIFT: u32 = 3;
pub const CARD_SHIFT: u32 = 9;
pub const DIRTY_CARD: u8 = 1;
/// An access at this offset from null, or beyond, is not sure to fault.
pub const NULL_PAGE_LIMIT: usize = 4096;
