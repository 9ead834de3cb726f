//! How much is kept.

use crate::folder::CAPACITY;

pub const PROGRAM_CAPACITY: u64 = CAPACITY / 4;
/// Every program that adds to the JDK's file writes all of it.
pub const JDK_CAPACITY: u64 = 8 << 20;
/// Early versions of a method can be used early, and later ones are better.
pub const VERSIONS_KEPT: usize = 5;
/// Beyond either limit, the notes that a run has not used are dropped. Generated classes may differ in every run.
pub const NOTES_KEPT: usize = 40_000;
pub const NOTE_BYTES_KEPT: u64 = PROGRAM_CAPACITY / 4;
