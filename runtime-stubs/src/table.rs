//! The addresses through which compiled code reaches the stubs and the leaves.

use crate::arch::glue;
use crate::leaves;
use davit_abi::stub::{Leaf, Stub};
use davit_abi::thread::STUB_CAPACITY;
use strum::VariantArray;

/// For `ThreadBlock::stubs`.
pub fn table() -> [usize; STUB_CAPACITY] {
    let mut table = [0; STUB_CAPACITY];
    Stub::VARIANTS.iter().for_each(|&stub| table[stub.index()] = glue::address(stub));
    Leaf::VARIANTS.iter().for_each(|&leaf| table[leaf.index()] = leaves::address(leaf));
    table
}
