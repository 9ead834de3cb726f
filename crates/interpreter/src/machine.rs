//! The interpreter's registers, and how handlers pass control.
//!
//! `Ip` and `Fp` are the unsafe core, and never leave this crate. Their accessors are sound because the translator makes operands only from
//! verified bytecode: every offset lies in the frame, and every slot holds the type that its reader expects.

use davit_abi::ObjRef;
use davit_abi::space::INSTRUCTION_SHIFT;
use davit_runtime::frames::{Frame, INSTRUCTION_SIZE};
use davit_runtime::model::Activity;
use davit_runtime::{Class, ClassRef, Method, MethodRef, Thread};
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

/// A register that most handlers neither read nor set.
pub type Spare = MaybeUninit<usize>;
pub const UNUSED: Spare = MaybeUninit::uninit();

/// A handler must end in a call that the optimiser can make a jump, so it keeps no stack address in use: whatever needs
/// one goes in a function of its own. An entry instruction gets its caller's frame, and the addresses of the arguments
/// and the method in the spare registers.
pub type Handler = extern "C" fn(Ip, Fp, &Thread, Spare, Spare) -> Errand;

/// What a chain of handlers asks of the driver: to call a compiled method with arguments or, without one, to return.
#[repr(C)]
pub struct Errand {
    pub method: usize,
    pub arguments_or_result: u64,
}

#[repr(C)]
pub struct Instruction {
    handler: AtomicPtr<()>,
    /// The module `operands` says which is which.
    pub operands: [AtomicU32; 5],
    /// The operand stack's depth, in slots, below the instruction's operands.
    pub depth: u16,
    pub bci: u16,
}

const _: () = assert!(size_of::<Instruction>() == INSTRUCTION_SIZE);

impl Instruction {
    pub const fn new(handler: Handler, bci: u16) -> Instruction {
        Instruction {
            handler: AtomicPtr::new(handler as *mut ()),
            operands: [const { AtomicU32::new(0) }; 5],
            depth: 0,
            bci,
        }
    }

    pub const fn with(mut self, operand: usize, value: u32) -> Instruction {
        self.operands[operand] = AtomicU32::new(value);
        self
    }

    #[inline(always)]
    pub fn handler(&self) -> Handler {
        // SAFETY: only handlers are stored there.
        unsafe { std::mem::transmute::<*mut (), Handler>(self.handler.load(Acquire)) }
    }

    /// Threads that see the new handler also see the operands that were set before.
    pub fn set_handler(&self, handler: Handler) {
        self.handler.store(handler as *mut (), Release);
    }

    /// For an instruction that no other thread can see.
    pub fn shift_handler(&self, distance: usize) {
        self.handler.store(self.handler.load(Relaxed).wrapping_byte_add(distance), Relaxed);
    }

    /// As `set_handler`, unless it has the `lasting` one.
    pub fn set_handler_unless(&self, lasting: Handler, handler: Handler) {
        _ = self.handler.fetch_update(Release, Relaxed, |old| (old != lasting as *mut ()).then_some(handler as _));
    }

    #[inline(always)]
    pub fn get(&self, operand: usize) -> u32 {
        self.operands[operand].load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, operand: usize, value: u32) {
        self.operands[operand].store(value, Relaxed);
    }

    /// Racing threads may lose a count.
    #[inline(always)]
    pub fn count(&self, operand: usize) {
        self.set(operand, self.get(operand).wrapping_add(1));
    }

    #[inline(always)]
    pub fn class(&self, operand: usize) -> ClassRef {
        // SAFETY: linking stored a class there, which the method's class keeps loaded.
        unsafe { Class::at(self.get(operand)) }
    }

    #[inline(always)]
    pub fn method(&self, operand: usize) -> MethodRef {
        // SAFETY: as for `class`.
        unsafe { Method::at(self.get(operand)) }
    }

    /// The offset of the instruction's first operand on the operand stack.
    #[inline(always)]
    pub fn home(&self) -> u32 {
        stack_offset(self.depth.into())
    }
}

#[inline(always)]
pub const fn stack_offset(depth: usize) -> u32 {
    (size_of::<Frame>() + 8 * depth) as u32
}

/// An instruction's address, or a switch table's, as an operand holds it.
pub fn compress(address: usize) -> u32 {
    (address >> INSTRUCTION_SHIFT) as u32
}

#[inline(always)]
pub fn expand(operand: u32) -> usize {
    (operand as usize) << INSTRUCTION_SHIFT
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Ip(*const Instruction);

// SAFETY: all threads share instructions.
unsafe impl Send for Ip {}
// SAFETY: likewise.
unsafe impl Sync for Ip {}

impl std::ops::Deref for Ip {
    type Target = Instruction;

    #[inline(always)]
    fn deref(&self) -> &Instruction {
        // SAFETY: see the module.
        unsafe { &*self.0 }
    }
}

impl Ip {
    /// # Safety
    /// An instruction lies at `address` for as long as the result is used.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Ip {
        Ip(address as *const Instruction)
    }

    pub fn of(instruction: &'static Instruction) -> Ip {
        Ip(instruction)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub fn offset(self, instructions: isize) -> Ip {
        Ip(self.0.wrapping_offset(instructions))
    }

    #[inline(always)]
    pub fn target(self, operand: usize) -> Ip {
        Ip(expand(self.get(operand)) as _)
    }

    #[inline(always)]
    pub fn run(self, fp: Fp, thread: &Thread) -> Errand {
        self.handler()(self, fp, thread, UNUSED, UNUSED)
    }

    #[inline(always)]
    pub fn next(self, fp: Fp, thread: &Thread) -> Errand {
        self.offset(1).run(fp, thread)
    }
}

/// What a slot can hold. Every write fills the whole slot, so that a move need not wait for a narrower store.
pub trait SlotValue: Copy {
    fn to_slot(self) -> u64;
}

macro_rules! slot_values {
    ($($rust:ty: |$value:ident| $bits:expr;)*) => {$(
        impl SlotValue for $rust {
            #[inline(always)]
            fn to_slot(self) -> u64 {
                let $value = self;
                $bits
            }
        }
    )*};
}

slot_values! {
    i32: |value| (value as u32).into();
    i64: |value| value as u64;
    u64: |value| value;
    f32: |value| value.to_bits().into();
    f64: |value| value.to_bits();
    Option<ObjRef>: |value| value.map_or(0, ObjRef::address) as u64;
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Fp(*mut Frame);

// SAFETY: this lets the work of a scope borrow it, on the same thread. A frame holds no handles.
unsafe impl Sync for Fp {}

impl std::ops::Deref for Fp {
    type Target = Frame;

    #[inline(always)]
    fn deref(&self) -> &Frame {
        // SAFETY: see the module.
        unsafe { &*self.0 }
    }
}

impl Fp {
    /// # Safety
    /// `address` is in the current thread's interpreter stack. Unless a frame lies there, only the slots above it are used.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Fp {
        Fp(address as *mut Frame)
    }

    /// The frame that the thread last published.
    #[inline(always)]
    pub fn of(thread: &Thread) -> Fp {
        Fp(thread.frame.get() as _)
    }

    /// Makes a frame at `address`, above this one. Its stack has room, by a check or by its reserve.
    #[inline(always)]
    pub fn push(self, address: usize, method: u32) -> Fp {
        let frame = address as *mut Frame;
        // SAFETY: just said.
        unsafe { ((*frame).method, (*frame).link) = (method, (address - self.0 as usize) as u32) };
        Fp(frame)
    }

    #[inline(always)]
    pub fn caller(self) -> Fp {
        Fp(self.0.wrapping_byte_sub(self.link as usize))
    }

    /// The instruction that the frame last noted.
    #[inline(always)]
    pub fn ip(self) -> Ip {
        Ip(self.current_instruction() as _)
    }

    pub fn running_method(self) -> MethodRef {
        self.method().expect("the frame is no boundary")
    }

    /// Offsets are signed: locals lie below the frame.
    #[inline(always)]
    pub fn slot(self, offset: u32) -> *mut u64 {
        self.0.wrapping_byte_offset(offset as i32 as isize).cast()
    }

    #[inline(always)]
    pub fn get<T: SlotValue>(self, offset: u32) -> T {
        // SAFETY: see the module.
        unsafe { self.slot(offset).cast::<T>().read() }
    }

    #[inline(always)]
    pub fn object(self, offset: u32) -> Option<ObjRef> {
        self.get(offset)
    }

    #[inline(always)]
    pub fn set(self, offset: u32, value: impl SlotValue) {
        // SAFETY: see the module.
        unsafe { self.slot(offset).write(value.to_slot()) }
    }

    #[inline(always)]
    pub fn set_saved(self, saved: usize) {
        // SAFETY: see the module.
        unsafe { (*self.0).saved = saved }
    }

    #[inline(always)]
    pub fn note(self, ip: Ip, activity: Activity) {
        let offset = if activity == Activity::Calling { INSTRUCTION_SIZE } else { activity as usize };
        // SAFETY: see the module.
        unsafe { (*self.0).instruction = ip.address() + offset }
    }

    /// Lets the frame walker see this frame as the newest, which must come before anything that may collect or throw.
    #[inline(always)]
    pub fn publish(self, ip: Ip, activity: Activity, thread: &Thread) {
        self.note(ip, activity);
        thread.frame.set(self.0 as usize);
    }

    /// Goes on after this frame's call.
    #[inline(always)]
    pub fn resume(self, thread: &Thread) -> Errand {
        Ip(self.instruction as _).run(self, thread)
    }
}

#[inline(always)]
pub fn given(spare: Spare) -> usize {
    // SAFETY: a handler asks only for what those that jump to it pass.
    unsafe { spare.assume_init() }
}

/// Defines a handler. The body sees the registers under the names given. Handlers have a section to themselves, where
/// a test checks that each passes control by a jump.
macro_rules! handler {
    ($(#[$attribute:meta])* $name:ident $([$($generics:tt)*])? ($ip:tt, $fp:tt, $thread:tt) $body:block) => {
        handler!($(#[$attribute])* $name $([$($generics)*])? ($ip, $fp, $thread, _, _) $body);
    };
    ($(#[$attribute:meta])* $name:ident $([$($generics:tt)*])? ($ip:tt, $fp:tt, $thread:tt, $x:tt, $y:tt) $body:block) => {
        $(#[$attribute])*
        #[unsafe(link_section = "davit_handlers")]
        pub extern "C" fn $name $(<$($generics)*>)? (
            $ip: $crate::machine::Ip,
            $fp: $crate::machine::Fp,
            $thread: &davit_runtime::Thread,
            $x: $crate::machine::Spare,
            $y: $crate::machine::Spare,
        ) -> $crate::machine::Errand $body
    };
}

/// Passes control to a handler that takes nothing in the spare registers.
macro_rules! jump {
    ($handler:expr, $ip:expr, $fp:expr, $thread:expr) => {
        $handler($ip, $fp, $thread, $crate::machine::UNUSED, $crate::machine::UNUSED)
    };
}

pub(crate) use {handler, jump};
