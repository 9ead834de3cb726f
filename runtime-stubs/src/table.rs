//! The addresses through which compiled code reaches the stubs, the leaves and the routines.

use crate::arch::glue;
use crate::{leaves, routines};
use davit_abi::stub::{FIRST_ROUTINE, Leaf, Stub};
use davit_abi::thread::STUB_CAPACITY;
use strum::VariantArray;

/// For `ThreadBlock::stubs`.
pub fn table() -> [usize; STUB_CAPACITY] {
    let mut table = [0; STUB_CAPACITY];
    Stub::VARIANTS.iter().for_each(|&stub| table[stub.index()] = glue::address(stub));
    Leaf::VARIANTS.iter().for_each(|&leaf| table[leaf.index()] = leaves::address(leaf));
    routines::all().zip(FIRST_ROUTINE..).for_each(|(routine, index)| table[index] = routine.entry as usize);
    table
}
