//! The stubs of the foreign function API. The JDK has decided where each argument and result goes; these put them there.
//!
//! None is ever freed: downcalls of one shape share a stub, and an upcall's is used again.

mod arch;
mod downcall;
mod module;
mod upcall;

pub use downcall::Downcall;
pub use upcall::{Registers, UpcallHandler, upcall_stub};

pub const INTEGER_REGISTERS: usize = 6;
pub const VECTOR_REGISTERS: usize = 8;

/// A place in System V's convention, or a value that the stub itself uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// By its position among the argument registers, or among those for results.
    Integer(usize),
    Vector(usize),
    /// By the number of its eight-byte word.
    Stack(usize),
    /// How many vector registers a variadic function is given.
    VectorCount,
    Function,
    /// Where a result that takes several registers is kept, each in `size_in_buffer` bytes.
    ResultBuffer,
    /// Where to keep `errno`.
    CallState,
}

impl Place {
    /// From the fields of a `VMStorage`.
    pub fn decode(kind: u8, index: usize, is_result: bool) -> Option<Place> {
        const RAX: usize = 0;
        // By their encodings: rax and rdx; then rdi, rsi, rdx, rcx, r8 and r9.
        let integers: &[usize] = if is_result { &[RAX, 2] } else { &[7, 6, 2, 1, 8, 9] };
        match kind {
            0 if index == RAX && !is_result => Some(Place::VectorCount),
            0 => integers.iter().position(|&register| register == index).map(Place::Integer),
            1 => (index < if is_result { 2 } else { VECTOR_REGISTERS }).then_some(Place::Vector(index)),
            3 => index.is_multiple_of(8).then_some(Place::Stack(index / 8)),
            4 => [Place::Function, Place::ResultBuffer, Place::CallState].get(index).copied(),
            _ => None,
        }
    }

    pub fn size_in_buffer(self) -> usize {
        if matches!(self, Place::Vector(_)) { 16 } else { 8 }
    }

    /// For a result: its position in rax, rdx, xmm0 and xmm1.
    pub fn result_index(self) -> usize {
        match self {
            Place::Integer(index) => index,
            Place::Vector(index) => 2 + index,
            other => panic!("no result goes to {other:?}"),
        }
    }
}
