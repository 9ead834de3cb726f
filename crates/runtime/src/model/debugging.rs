//! What debuggers have asked of the code that runs, and of single threads.

use super::{Global, JavaFrame, MethodRef, Thread, Value, World, vm};
use davit_abi::query::Scrutiny;
use davit_classfile::bytecode::{self, Instruction};
use parking_lot::{Mutex, RwLock};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The places at which the interpreter is to tell of what it does. No method that has one runs compiled.
#[derive(Clone, Default, PartialEq)]
pub struct Marks {
    /// Each is the address of an original method, and an index in the class file's code.
    pub breakpoints: BTreeSet<(u32, u16)>,
    /// A field's name and descriptor, and whether its writes count or its reads. Namesakes are marked too.
    pub fields: BTreeSet<(Vec<u8>, Vec<u8>, bool)>,
}

#[derive(Default)]
pub struct Debugging {
    keeps_frames: AtomicBool,
    scrutiny: Mutex<Scrutiny>,
    marks: RwLock<Marks>,
    changes: AtomicU64,
}

impl Debugging {
    /// It must come before any method runs.
    pub fn keep_frames(&self) {
        self.keeps_frames.store(true, Relaxed);
    }

    /// See `Scrutiny`. Every local then counts as live for as long as it holds a value.
    #[inline]
    pub fn keeps_frames(&self) -> bool {
        self.keeps_frames.load(Relaxed)
    }

    pub fn scrutiny(&self) -> Scrutiny {
        Scrutiny { keeps_frames: self.keeps_frames(), ..*self.scrutiny.lock() }
    }

    /// The caller invalidates all code, unless no method has run yet.
    pub fn set_scrutiny(&self, scrutiny: Scrutiny) {
        *self.scrutiny.lock() = scrutiny;
        self.changes.fetch_add(1, Relaxed);
    }

    /// The caller invalidates the code of the methods that gain a mark, and has the interpreter look at them again.
    pub fn set_marks(&self, _: &World, marks: Marks) {
        *self.marks.write() = marks;
        self.changes.fetch_add(1, Relaxed);
    }

    /// For the methods of a class that is gone, or has been given other code.
    pub fn drop_breakpoints(&self, is_stale: impl Fn(u32) -> bool) {
        self.marks.write().breakpoints.retain(|&(method, _)| !is_stale(method));
    }

    /// Code is out of date if this has changed while it was being made.
    pub fn changes(&self) -> u64 {
        self.changes.load(Relaxed)
    }

    pub fn has_breakpoint(&self, JavaFrame { method, bci }: JavaFrame) -> bool {
        let place = method.body().map(|body| (method.original().address(), body.code.original_bci(bci)));
        place.is_some_and(|place| self.marks.read().breakpoints.contains(&place)) && !method.is_obsolete()
    }

    pub fn watches_field(&self, method: MethodRef, instruction: Instruction) -> bool {
        let (field, is_write) = match instruction {
            Instruction::GetField(index) | Instruction::GetStatic(index) => (method.pool().member(index), false),
            Instruction::PutField(index) | Instruction::PutStatic(index) => (method.pool().member(index), true),
            _ => return false,
        };
        self.marks.read().fields.iter().any(|it| (&*it.0, &*it.1, it.2) == (field.name, field.descriptor, is_write))
    }

    /// Whether the method has a mark.
    #[inline]
    pub fn observes(&self, method: MethodRef) -> bool {
        self.changes() != 0 && self.has_mark(method)
    }

    #[cold]
    fn has_mark(&self, method: MethodRef) -> bool {
        let (marks, address) = (self.marks.read(), method.original().address());
        let has_breakpoint = marks.breakpoints.range((address, 0)..=(address, u16::MAX)).next().is_some();
        let has_watches = !marks.fields.is_empty();
        drop(marks);
        let code = has_watches.then(|| method.code(method.pool())).flatten();
        let mut instructions = code.iter().flat_map(|code| bytecode::instructions(&code.bytes));
        has_breakpoint || instructions.any(|(_, instruction)| self.watches_field(method, instruction))
    }
}

bitflags::bitflags! {
    /// Why the interpreter must look up from one thread's work.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Attention: u8 {
        /// It tells of each method's start and end, and so calls no compiled code.
        const CALLS = 1;
        /// It tells of each instruction too.
        const STEPS = 2;
        /// It tells of the ends of the frames that have been taken over.
        const RETURNS = 4;
        /// It is to suspend itself, as soon as its frames can be read.
        const HALT = 8;
        /// It has an `Intervention`.
        const INTERVENTION = 16;
    }
}

/// A `Value` that may outlast its scope.
pub enum KeptValue {
    Bits(u64),
    Object(Global),
}

impl KeptValue {
    pub fn new(value: Value) -> KeptValue {
        match value {
            Value::Reference(Some(object)) => KeptValue::Object(Global::new(object)),
            other => KeptValue::Bits(other.bits()),
        }
    }

    /// As a slot holds it, until the next safepoint.
    pub fn bits(&self) -> u64 {
        let thread = Thread::current();
        match self {
            KeptValue::Bits(bits) => *bits,
            KeptValue::Object(object) => thread.scope(|| Value::from(object.get(thread)).bits()),
        }
    }
}

/// What a thread is to do in place of its next instruction. A `depth` counts its frames from the oldest.
pub enum Intervention {
    Return {
        depth: usize,
        result: KeptValue,
    },
    /// Ends the frame, and has its caller go back to the call at `call`.
    Pop {
        depth: usize,
        call: u16,
    },
    /// What a `Pop` leaves for the caller to do.
    Repeat {
        call: u16,
        arguments: Vec<KeptValue>,
    },
}

/// Other threads call these while this one is stopped.
impl Thread {
    #[inline(always)]
    pub fn attention(&self) -> Attention {
        Attention::from_bits_retain(self.attention.load(Relaxed))
    }

    #[inline(always)]
    pub fn is_traced(&self) -> bool {
        self.attention().contains(Attention::CALLS)
    }

    /// Changes only the bits `among`.
    pub fn attend(&self, among: Attention, wanted: Attention) {
        self.attention.store(((self.attention() - among) | wanted).bits(), Relaxed);
        if wanted.contains(Attention::HALT) {
            self.arm();
        }
    }

    pub fn intervene(&self, intervention: Intervention) {
        debug_assert!(vm().debugging.keeps_frames());
        self.intervention.set(Some(intervention));
        self.attend(Attention::INTERVENTION, Attention::INTERVENTION);
    }

    pub fn take_intervention(&self) -> Option<Intervention> {
        self.attend(Attention::INTERVENTION, Attention::empty());
        self.intervention.take()
    }
}

impl Thread {
    /// Whether the frames that it starts must look up before each instruction.
    #[inline(always)]
    pub fn must_interpret(&self) -> bool {
        self.attention().intersects(!Attention::RETURNS)
    }
}
