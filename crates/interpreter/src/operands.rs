//! Which of an instruction's five operands holds what, for each kind of instruction.
//!
//! An operand that stands for a value is the offset of a slot, unless its handler takes an immediate there.

/// Of every instruction with a result, but for calls and `instanceof`, whose results go to their homes.
pub const RESULT: usize = 0;

// Arithmetic, conversions, comparisons and `arraylength`. An operation on one value has only the first.
pub const LEFT: usize = 1;
pub const RIGHT: usize = 2;

// Copies. An instruction may make two.
pub const SOURCE: usize = 1;
pub const SECOND_RESULT: usize = 2;
pub const SECOND_SOURCE: usize = 3;

// Constants.
pub const LOW_BITS: usize = 2;
pub const HIGH_BITS: usize = 3;

// Shuffles. The order has a byte for each slot pushed, saying which popped slot it is.
pub const SLOTS_PUSHED: usize = 0;
pub const LOW_ORDER: usize = 1;
pub const HIGH_ORDER: usize = 2;

// Fields and elements.
/// What is loaded or stored.
pub const VALUE: usize = RESULT;
pub const OBJECT: usize = 1;
/// For a static field, its address.
pub const FIELD_OFFSET: usize = 2;
/// The address of the object that holds a static field.
pub const MIRROR: usize = OBJECT;
pub const ARRAY: usize = 1;
pub const INDEX: usize = 2;

// Making objects and arrays.
pub const LENGTH: usize = 1;
/// How many lengths `multianewarray` finds on the stack.
pub const DIMENSIONS: usize = 1;
pub const NEW_CLASS: usize = 2;

// `checkcast` and `instanceof`.
pub const TESTED: usize = 0;
pub const WANTED_CLASS: usize = 1;

// Jumps. A conditional one compares two values, and counts its outcomes.
pub const COMPARED: usize = 0;
pub const COMPARED_WITH: usize = 1;
pub const TARGET: usize = 2;
pub const TAKEN: usize = 3;
pub const NOT_TAKEN: usize = 4;

// The start of a loop. A jump back to it has the method too.
pub const LOOP_METHOD: usize = 0;
pub const LOOP_LOCALS: usize = 1;

// Switches.
pub const KEY: usize = 0;
pub const CASES: usize = 1;
pub const CASE_COUNT: usize = 2;

// Calls.
/// The interface that the receiver must implement, or 0.
pub const INTERFACE: usize = 0;
/// A `ConstantSlot`, for a call that has one.
pub const APPENDIX_SLOT: usize = 0;
pub const METHOD: usize = 1;
/// How many slots of arguments come before the appendix.
pub const APPENDIX_DEPTH: usize = 2;

// The profile of a call or a type check: the first two classes that it saw, and its counts.
pub const SEEN_CLASSES: [usize; 2] = [2, 3];
pub const SEEN_COUNTS: usize = 4;

/// Of `aastore`: 0, then the class of the arrays that it has seen, and `SEVERAL_ARRAYS` once there has been another.
pub const SEEN_ARRAY: usize = 3;
pub const SEVERAL_ARRAYS: u32 = 1;

// An instruction that needs a class initialised.
pub const GUARD_CLASS: usize = 3;
/// The distance from the guard's handler to the real one.
pub const GUARDED_HANDLER: usize = 4;

// A method's entry: the bytes of its locals, and of the rest of its frame.
pub const LOCALS_SIZE: usize = 0;
pub const REST_SIZE: usize = 1;
/// 1 once the method is to start in its observed piece.
pub const IS_DIVERTED: usize = 2;

// A method's end.
/// Where the caller expects the result.
pub const FIRST_LOCAL: usize = 0;
pub const RETURNED: usize = 1;
pub const EXCEPTION: usize = 0;
/// 1 in a synchronized method, and otherwise 0.
pub const OWN_LOCKS: usize = 0;

/// Of a boundary: whether it lies below frames that were rebuilt from a compiled one.
pub const IS_RESUMPTION: usize = 0;

/// Of a probe: the bits of `Attention` that it is for, and `MARKED` if its instruction has a mark.
pub const CONCERNS: usize = 0;
pub const MARKED: u32 = 1 << 8;
