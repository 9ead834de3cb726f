//! The operations. Addresses of classes and methods are `Long` values; only `Reference` values are roots.

use super::Lane;
use davit_abi::compiled::Target;
use davit_abi::query::{ClassKey, ObjectKey, Routine};
use davit_abi::stub::{Leaf, Stub};
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;

/// An index into `Graph::exits`. The node that holds one ends its arguments with the values of the exit's frames.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ExitId(u32);
cranelift_entity::entity_impl!(ExitId, "exit");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a primitive, or null. Constants are in no block, and are made anew at each use.
    Const(i64),
    Object(ObjectKey),
    Mirror(ClassKey),
    Address(Target),
    /// A block's parameter.
    Param,
    /// A node that has been replaced by its argument.
    Alias,
    /// An object of the Vector API that has not been allocated. Only the parser has these, and no node uses one.
    Unboxed,

    /// An integer's divisor has been checked.
    Binary(BinaryOp),
    Math(Math),
    Convert(Type),
    /// The number is the result for NaN.
    Compare(i8),
    /// 1 if it holds of the two arguments, else 0.
    Test(Test),
    /// The third argument if it holds of the first two, else the fourth.
    Select(Test),
    Vector(VectorOp, Lane),
    ClassOf,
    Length,
    /// Reads metadata that does not change, at this offset from an address. `Int` is widened to an address.
    Meta(Type, u32),
    /// The only entry of a class's interface table that could be for this interface.
    InterfaceEntry,
    /// The class that a mirror stands for.
    Mirrored,
    MirrorOf,
    /// Where it cannot change.
    CurrentThread,

    /// Reads a reference at this offset in the `ThreadBlock`, afresh.
    ThreadRoot(u32),
    SetCurrentThread,
    Load(Access),
    /// The value comes after the place's arguments.
    Store(Access),
    Atomic(Atomic, Type),
    /// Each takes what `Place::Bytes` does.
    LoadVector {
        is_constant: bool,
    },
    StoreVector,
    Fence {
        is_full: bool,
    },
    /// An address inside an object, for the leaf call that follows at once.
    Interior,
    /// Reads a slot of the interpreter's frame, or with `is_lock` the nth newest entry of the lock stack.
    Incoming {
        index: u16,
        is_lock: bool,
    },

    /// Fails unless the test of the first two arguments gives `expected`.
    Check {
        test: Test,
        expected: bool,
        failure: Failure,
    },
    Exit(ExitId),
    /// Where a loop's checks could be moved to, and how to leave from there. It generates no code.
    Checkpoint(ExitId),
    /// Takes its exit once the code has been invalidated, which patches it. It is no safepoint.
    InvalidationPoint(ExitId),
    /// What a debugger sees of the frame during the next operation that `has_frame_state`, and can make it go on with.
    FrameState(ExitId),
    /// Takes the class and the size.
    New,
    /// Takes the class, the length and the element's shift.
    NewArray,
    /// Takes the class and the lengths.
    NewMultiArray,
    /// Takes the method, then its arguments.
    Call,
    Stub(Stub),
    Leaf(Leaf),
    Routine(Routine),
    /// The contents of a data cell, which a stub fills. With a row of the exception table, the class that it catches.
    Resolve {
        cell: u32,
        row: Option<u16>,
    },
    /// With how many locks the compilation's frames hold before it.
    MonitorEnter(u16),
    MonitorExit,
    IdentityHash,
    KeepAlive,
    /// Takes a cell, and gives the next of a sequence of pseudo-random ints that it keeps there.
    Random,
    /// Adds one to the cell that it takes.
    CountEdge,
    /// Takes a probe's first cell, and a class.
    CountReceiver,
    StackCheck,
    Poll(Option<ExitId>),
    /// A poll that a counted loop needs only once in many iterations. Strip mining moves it.
    RarePoll(ExitId),
    /// Spends from the budget, which also polls now and then.
    Count(Option<ExitId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Math {
    Negate,
    Abs,
    Min,
    Max,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    Fma,
    MultiplyHigh,
    RotateLeft,
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
    /// Between an integer and a floating-point number of the same size.
    Reinterpret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Equal,
    Less,
    /// Unsigned.
    Below,
    FloatEqual,
    FloatLess,
    FloatAtMost,
    /// Of an object and a class.
    Instance(Search, Null),
    /// Of an object and null: it has existed at a time when the code was valid, so its class breaks no assumption. Only
    /// a check with an exit makes this test, and becomes an invalidation point if it is needed at all.
    Foreseen,
}

/// How to find a class among another's supertypes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Search {
    /// It has no subtypes.
    Exact,
    Display(u8),
    Interface,
    /// It is `Object[]`.
    ReferenceArray,
    /// It is another array class that has subtypes.
    Array,
    /// Nothing is known of it.
    General,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Null {
    Passes,
    Fails,
    Impossible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Failure {
    /// The stub takes the test's arguments.
    Throw(Stub),
    Exit(ExitId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub place: Place,
    pub ty: Type,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Takes the object. The class is the field's holder.
    Field(ClassKey, u32),
    /// Takes the array and a checked index.
    Element,
    /// Takes an object or null, and an offset. It may be anywhere.
    Raw,
    /// The same, in an array of primitives or outside the heap.
    Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Plain,
    Volatile,
    Constant,
    /// Constant once it is not zero.
    Stable,
    /// A call site's target.
    Target,
    /// Another thread may change it while this one is at a safepoint, and rely on that being seen.
    Watched,
}

/// Each takes a raw place and its operands, and gives the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    CompareAndExchange,
    Add,
    Swap,
}

impl Op {
    /// Whether a frame leaves here if its code has been invalidated.
    pub fn leaves_invalid_code(self) -> bool {
        matches!(self, Op::InvalidationPoint(_) | Op::Poll(Some(_)) | Op::Count(Some(_)))
    }

    /// Its exit, and the index of the first argument that belongs to it.
    pub fn exit(self) -> Option<(ExitId, usize)> {
        match self {
            Op::Check { failure: Failure::Exit(exit), .. } => Some((exit, 2)),
            Op::Exit(exit) | Op::Checkpoint(exit) | Op::InvalidationPoint(exit) | Op::RarePoll(exit) => Some((exit, 0)),
            Op::FrameState(exit) => Some((exit, 0)),
            Op::Count(exit) | Op::Poll(exit) => Some((exit?, 0)),
            _ => None,
        }
    }

    /// Whether it may take any time, so that a debugger cannot wait for the frame to get further.
    pub fn has_frame_state(self) -> bool {
        matches!(
            self,
            Op::Call | Op::MonitorEnter(_) | Op::Resolve { row: None, .. } | Op::Stub(Stub::RegisterFinalizer)
        )
    }

    /// Whether it only tests, and may leave for the interpreter.
    pub fn is_guard(self) -> bool {
        matches!(self, Op::Check { failure: Failure::Exit(_), .. } | Op::Exit(_) | Op::InvalidationPoint(_))
    }

    pub fn set_exit(&mut self, new: ExitId) {
        if let Op::Check { failure: Failure::Exit(exit), .. }
        | Op::Exit(exit)
        | Op::Checkpoint(exit)
        | Op::InvalidationPoint(exit)
        | Op::FrameState(exit)
        | Op::RarePoll(exit)
        | Op::Poll(Some(exit))
        | Op::Count(Some(exit)) = self
        {
            *exit = new;
        }
    }
}

/// The lane that goes with one is that of its vector operands, if it has any. A mask has all of a lane's bits set, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VectorOp {
    Splat,
    /// Takes two constant longs, the low one first.
    Constant,
    /// A shift takes one int for all lanes.
    Binary(BinaryOp),
    Math(Math),
    Integer(IntegerOp),
    /// Gives a mask.
    Compare(Test),
    /// Takes a mask, what to give where it is set, and what elsewhere.
    Blend,
    /// Takes bytes, and an index into them for each byte of the result. One with its top bit set gives 0.
    Swizzle,
    /// Picks bytes from two vectors, by the indexes in the two constant longs that follow.
    Shuffle,
    /// Half of the lanes, at twice the size.
    Widen {
        is_high: bool,
        is_signed: bool,
    },
    /// The lanes of two masks, at half the size.
    NarrowMasks,
    /// As many of the low lanes as fit.
    Convert(Lane),
    /// A narrow lane is extended by its sign.
    Extract(u8),
    Insert(u8),
    /// An int with the top bit of each lane.
    HighBits,
}

/// What only vectors have an instruction for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntegerOp {
    UnsignedMin,
    UnsignedMax,
    /// Of bytes or shorts.
    Saturating {
        subtracts: bool,
        is_signed: bool,
    },
}
