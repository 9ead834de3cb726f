//! Limits on the time and memory that one compilation takes. A method that passes one stays in the tier that it has.

/// For `Graph::size`, with the parser's copies of its state.
pub const PARSED: usize = 200_000;
/// Escape analysis replaces no more objects once it has added this much to that size.
pub const ESCAPE_GROWTH: usize = 40_000;
/// Blocks times loops, since passes look through the blocks for each loop.
pub const LOOP_SEARCHES: usize = 4_000_000;
/// Blocks times references, which is the size in bits of a table of where each is live.
pub const LIVENESS_BITS: usize = 100_000_000;
/// Cranelift's instructions and values, with the roots of sites. It needs about half a kilobyte for each.
pub const LOWERED: usize = 400_000;
/// The same for `--Xcomp`, which is asked to compile everything, and so the JDK's largest tables too.
pub const LOWERED_BASELINE: usize = 1_200_000;
/// In bytes. The stack is checked once the frame has been made, so a frame must fit in the margin below its limit.
pub const FRAME: u32 = 64 << 10;
