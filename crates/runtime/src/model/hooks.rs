//! What the layers above the runtime plug into it.

use super::{Body, ClassRef, CompiledMethod, Handle, JavaFrame, LoaderRef, MethodRef, Result, Thread, World};
use davit_abi::MethodBlock;
use davit_abi::compiled::Reason;
use davit_abi::thread::STUB_CAPACITY;

/// How Java code is run.
pub struct Engine {
    /// Runs a method with checked arguments, which are as its first slots hold them, and returns its result's bits.
    pub run: fn(&Thread, MethodRef, &[u64]) -> Result<u64>,
    /// `MethodBlock::entry` of a method that is not compiled.
    pub interpreter_entry: usize,
    /// For `ThreadBlock`.
    pub native_entry: usize,
    pub remember: usize,
    pub settle: usize,
    /// `Method::start` of a method that has never run.
    pub first_instruction: usize,
    /// `Method::start` of a method whose class has been redefined.
    pub revised_instruction: usize,
    /// Glue that takes a `Box<Vec<DeoptimisedFrame>>`, oldest first, in place of the compiled frame that they were.
    pub resumption: usize,
    /// Runs a `Continuation`, which may be a virtual thread's, until it ends or is suspended.
    pub enter_continuation: fn(&Thread, Handle, is_virtual: bool) -> Result<()>,
    /// Has the interpreter look up before each instruction of the method from now on, in the frames that it has too.
    pub observe: fn(MethodRef),
    /// Gives a class image's translation the addresses that this process has, before anything uses its class.
    pub rebind: fn(&Body),
    /// Links a native method, and sets its `native` call.
    pub bind_native: fn(&Thread, MethodRef) -> Result<()>,
    pub stubs: [usize; STUB_CAPACITY],
}

/// Decides what is compiled, and when. Calls that get a thread may block and collect.
pub trait TierPolicy: Send + Sync {
    /// A method with bytecode is about to run for the first time. This sets its `budget`.
    fn first_call(&self, thread: &Thread, method: MethodRef);
    /// The budget ran out at a call. This sets a new one.
    fn hot_method(&self, thread: &Thread, method: MethodRef);
    /// The budget ran out on a jump back to `bci`. This sets a new one, and may give code that takes the frame over.
    fn hot_loop(&self, thread: &Thread, method: MethodRef, bci: u16) -> Option<&'static MethodBlock>;
    /// Compiled code's budget has run out. Sets a new one, and gives whether `loop_entry` has better code for the root
    /// method's loop.
    fn budget_spent(&self, thread: &Thread, code: &CompiledMethod, loop_bci: Option<u16>) -> bool;
    fn loop_entry(&self, method: MethodRef, bci: u16) -> Option<&'static MethodBlock>;
    /// The code has met something that it was not compiled for. Gives whether further times are of interest.
    fn set_back(&self, thread: &Thread, code: &CompiledMethod, at: JavaFrame, reason: Reason) -> bool;
    /// The thread has been asked where it is, and is in this code.
    fn sampled(&self, thread: &Thread, code: &CompiledMethod);
    /// The class is about to have its first instance. This drops the code that takes it to have none.
    fn admit_instances(&self, thread: &Thread, class: ClassRef);
    /// Drops the code that may hold one of these methods. Its frames leave at their next poll or invalidation point.
    fn invalidate(&self, world: &World, is_stale: &dyn Fn(MethodRef) -> bool);
    fn effort(&self) -> Effort;
    /// Visits the code that calls and loops can enter.
    fn for_each_code(&self, world: &World, visit: &mut dyn FnMut(&CompiledMethod));
}

/// What the compiler has done so far.
#[derive(Default)]
pub struct Effort {
    pub compilations: u64,
    pub failures: u64,
    pub time: std::time::Duration,
}

/// A class file that is about to be used.
pub struct Subject<'a> {
    pub loader: LoaderRef,
    pub name: Option<&'a [u8]>,
    pub redefined: Option<ClassRef>,
    pub protection_domain: Option<Handle>,
}

/// Runs the transformers that can run again, or else the others. Gives the file if they have changed it.
pub type Transformers = fn(&Thread, &Subject, bytes: &[u8], can_run_again: bool) -> Option<Vec<u8>>;
