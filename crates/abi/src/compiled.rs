//! What the compiler produces: machine code that names no address, and all that is needed to install it.

use crate::code::FrameInfo;
use crate::probe::Probe;
use crate::query::{ClassKey, Constant, Fact, MethodKey, ObjectKey};
use serde::{Deserialize, Serialize};
use strum::{EnumCount, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Tier {
    /// Compiles fastest: inlines next to nothing, and counts.
    Baseline,
    /// Inlines small methods, and counts.
    Quick,
    Optimised,
    /// Optimised code that measures its branches and receivers for a while.
    Probing,
    /// Optimised by what that has measured.
    Refined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub tier: Tier,
    /// Whether the code may leave for the interpreter.
    pub speculates: bool,
    /// Whether it calls `Stub::Hot` whenever `BUDGET_CELL`, which calls and loops count down, goes below zero.
    pub counts: bool,
    /// Whether speculating code also leaves at arbitrary places and times, to test that.
    pub is_stressed: bool,
    /// The loop at which to enter. After its block, such code takes the address of the interpreter's locals.
    pub osr_bci: Option<u16>,
}

pub const BUDGET_CELL: u32 = 0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compilation {
    pub request: Request,
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Its scopes name methods by key.
    pub frame: FrameInfo,
    /// Sorted by offset.
    pub exits: Vec<Exit>,
    /// How many 64-bit data cells it needs. They start as zero.
    pub cells: u32,
    pub probes: Vec<Probe>,
    pub record: Vec<Fact>,
}

/// The target's address is added to the 32 bits at `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u32,
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    Class(ClassKey),
    Mirror(ClassKey),
    Method(MethodKey),
    /// A pinned slot that holds the reference.
    Slot(ObjectKey),
    Cell(u32),
}

/// Why compiled code gives up its frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumCount, VariantArray)]
pub enum Reason {
    /// The instruction had not been linked, or its class initialised.
    Unlinked,
    UntakenBranch,
    UnexpectedClass,
    /// An instruction throws that never had.
    Exception,
    /// A check that was moved out of the loop fails.
    LoopPredicate,
    /// A call site has been given another target.
    NewTarget,
    /// Better code is ready to take over this loop.
    Upgrade,
    /// The code has been invalidated, or its thread has to throw.
    Lazy,
    /// A debugger wants to see an exception thrown, or has taken the frame over.
    Debugger,
    Stress,
}

/// The argument of `Stub::Exit`. Checks share exits, so it says which has failed.
#[derive(Clone, Copy)]
pub struct Cause {
    pub reason: Reason,
    /// An index into `FrameInfo::scopes`.
    pub scope: u32,
}

impl Cause {
    pub fn bits(self) -> u32 {
        self.scope * Reason::COUNT as u32 + self.reason as u32
    }

    pub fn from_bits(bits: u32) -> Cause {
        Cause { reason: Reason::VARIANTS[bits as usize % Reason::COUNT], scope: bits / Reason::COUNT as u32 }
    }
}

/// When a frame is as an exit describes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum When {
    /// It calls `Stub::Exit`.
    #[default]
    Leaving,
    /// During another stub and after it, if that does not throw.
    AfterStub,
    /// During a call, in which its innermost frame is just as the others are in theirs.
    Calling,
}

/// The Java frames that a compiled frame stands for at a site. `S` says where a value is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exit<S = Source> {
    /// Of the return address.
    pub offset: u32,
    pub when: When,
    /// Outermost first. The last runs its instruction afresh; the others are inside a call, whose arguments they have
    /// popped.
    pub frames: Vec<ExitFrame<S>>,
    /// Objects whose allocation was removed.
    pub objects: Vec<VirtualObject<S>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExitFrame<S = Source> {
    pub method: MethodKey,
    pub bci: u16,
    /// How many entries of the lock stack are this frame's.
    pub locks: u16,
    pub stack_depth: u16,
    /// The live slots. The operand stack is numbered on from the locals.
    pub slots: Vec<(u32, S)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VirtualObject<S = Source> {
    pub class: ClassKey,
    /// For an array.
    pub length: Option<u32>,
    /// Where among all the frames' locks it belongs, in ascending order. The code has not taken these.
    pub locks: Vec<u16>,
    /// Offset, descriptor letter and value.
    pub fields: Vec<(u32, u8, S)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Constant(Constant),
    /// A primitive, at this offset from rbp.
    Frame(i32),
    /// A reference, at this offset from rbp.
    Root(i32),
    /// An index into `Exit::objects`.
    Virtual(u32),
}

impl<S: Copy> Exit<S> {
    pub fn sources(&self) -> impl Iterator<Item = S> {
        let slots = self.frames.iter().flat_map(|frame| &frame.slots).map(|slot| slot.1);
        slots.chain(self.objects.iter().flat_map(|object| &object.fields).map(|field| field.2))
    }

    pub fn map<T>(&self, mut convert: impl FnMut(S) -> T) -> Exit<T> {
        let frames = self.frames.iter().map(|frame| ExitFrame {
            method: frame.method,
            bci: frame.bci,
            locks: frame.locks,
            stack_depth: frame.stack_depth,
            slots: frame.slots.iter().map(|&(slot, source)| (slot, convert(source))).collect(),
        });
        let frames = frames.collect();
        let objects = self.objects.iter().map(|object| VirtualObject {
            class: object.class,
            length: object.length,
            locks: object.locks.clone(),
            fields: object.fields.iter().map(|&(offset, letter, source)| (offset, letter, convert(source))).collect(),
        });
        Exit { offset: self.offset, when: self.when, frames, objects: objects.collect() }
    }
}
