//! What compiled code calls in the runtime. Both kinds of entry point are found in `ThreadBlock::stubs`.

use strum::{EnumCount, VariantArray};

/// A slow path. It takes up to three integer arguments, preserves every register, and leaves its result in
/// `ThreadBlock::result`. Its call is a `Site`, and may reach a safepoint unless that says otherwise here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount, VariantArray)]
pub enum Stub {
    /// The prologue's check failed: polls, or throws `StackOverflowError`.
    StackCheck,
    /// Takes whether the code relies on memory sessions staying open. Gives whether to take the poll's exit. Never throws.
    Poll,
    /// The code's budget has run out. Takes the bci of a loop of the root method, or -1, and polls. Gives whether to
    /// take the exit, which may lead to better code for that loop. Never throws.
    Hot,
    /// Takes a `Cause`, leaves the frame as the site's `Exit` describes, and never returns.
    Exit,
    /// Takes a cell, links the site's instruction, and gives what the cell should hold: a field's offset, with a static
    /// one's class in the upper half, a class (an array's, for `anewarray`), a primitive constant's or reference's
    /// address, or a method with the address of any appendix's slot in the upper half. A constant may use
    /// the next cell too.
    Resolve,
    /// Takes a cell and a row of the exception table, and gives the class that it catches. Never throws.
    ResolveCatch,
    /// Takes an initialised class. Stores into the instance need no barrier until the next safepoint.
    New,
    RegisterFinalizer,
    /// Takes the array's class and length.
    NewArray,
    /// Takes the class, the number of lengths and their address.
    NewMultiArray,
    /// Never throws. A virtual thread may come back from it on another carrier.
    MonitorEnter,
    /// Never throws.
    MonitorExit,
    /// Never throws.
    IdentityHash,
    /// Takes two classes. Never throws, and is no safepoint.
    IsSubtype,
    /// Takes a probe's first cell, and a class that is not in the cell of its choice. Never throws, and is no safepoint.
    CountReceiver,
    /// Takes the exception.
    Throw,
    ThrowNullPointer,
    ThrowDivisionByZero,
    /// Takes the index and the length.
    ThrowIndex,
    /// Takes the object and the class.
    ThrowClassCast,
    /// Takes the object.
    ThrowArrayStore,
    /// Takes the receiver, and the interface that it lacks.
    ThrowIncompatibleReceiver,
}

/// A System V function that neither throws nor reaches a safepoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount, VariantArray)]
pub enum Leaf {
    /// Takes the receiver's class and a method, and gives the method to run, or 0 if the class lacks the interface.
    Select,
    /// Takes two classes.
    IsSubtype,
    FloatRemainder,
    DoubleRemainder,
    NanoTime,
    CurrentTimeMillis,
    /// Takes one of `StrictMath`'s natives and up to two doubles. Gives NaN until the method has been bound.
    StrictMath,
    /// Takes the target, the source and a size in bytes.
    Move,
    /// `System.arraycopy`. Gives 0, having changed nothing, if that needs element checks or would throw.
    ArrayCopy,
    /// `Object.clone`. Gives null if that would throw or needs more than the allocation buffer.
    Clone,
    /// Takes two addresses and a size in bytes, and gives the offset of the first difference, or -1.
    Mismatch,
    /// Takes an address, a count and a byte, and gives the byte's first offset, or -1.
    FindByte,
    /// Takes two strings, each as an address and a count, and how many of them, from the first, are UTF-16. Gives
    /// where the second, which is not empty, is in the first, or -1.
    FindString,
    /// Takes an address, a size in bytes, and whether the string is UTF-16.
    HashString,
    /// Takes an address and a count, and gives how many bytes come before the first negative one.
    CountPositives,
    /// Takes the target, the source and a count, and widens bytes to chars.
    Inflate,
    /// Takes two magnitudes, each as an address and a count of big-endian ints, and the product's address.
    Multiply,
    /// Takes the addresses of two factors, the modulus and the result, their count of ints, and the negated inverse.
    MontgomeryMultiply,
}

impl Stub {
    /// In `ThreadBlock::stubs`.
    pub const fn index(self) -> usize {
        self as usize
    }
}

impl Leaf {
    /// In `ThreadBlock::stubs`.
    pub const fn index(self) -> usize {
        Stub::COUNT + self as usize
    }
}

/// Where the routines start in `ThreadBlock::stubs`.
pub const FIRST_ROUTINE: usize = Stub::COUNT + Leaf::COUNT;
