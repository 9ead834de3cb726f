//! `jvmtiEvent` and `jvmtiPhase`.

use super::capability::Can;
use davit_runtime::model::Topic;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use strum::{FromRepr, VariantArray};

/// In their order.
#[derive(Clone, Copy, PartialEq, PartialOrd, VariantArray)]
pub enum Phase {
    OnLoad,
    Primordial,
    /// The start phase of those environments that have asked for it early, and otherwise still primordial.
    EarlyStart,
    Start,
    Live,
    Dead,
}

static PHASE: AtomicU8 = AtomicU8::new(Phase::Primordial as u8);

impl Phase {
    pub fn now() -> Phase {
        Phase::VARIANTS[usize::from(PHASE.load(SeqCst))]
    }

    pub fn begin(self) {
        PHASE.store(self as u8, SeqCst);
    }
}

#[derive(Clone, Copy, PartialEq, FromRepr, VariantArray)]
#[repr(i32)]
pub enum Kind {
    VmInit = 50,
    VmDeath = 51,
    ThreadStart = 52,
    ThreadEnd = 53,
    ClassFileLoadHook = 54,
    ClassLoad = 55,
    ClassPrepare = 56,
    VmStart = 57,
    Exception = 58,
    ExceptionCatch = 59,
    SingleStep = 60,
    FramePop = 61,
    Breakpoint = 62,
    FieldAccess = 63,
    FieldModification = 64,
    MethodEntry = 65,
    MethodExit = 66,
    NativeMethodBind = 67,
    CompiledMethodLoad = 68,
    CompiledMethodUnload = 69,
    DynamicCodeGenerated = 70,
    DataDumpRequest = 71,
    MonitorWait = 73,
    MonitorWaited = 74,
    MonitorContendedEnter = 75,
    MonitorContendedEntered = 76,
    ResourceExhausted = 80,
    GarbageCollectionStart = 81,
    GarbageCollectionFinish = 82,
    ObjectFree = 83,
    VmObjectAlloc = 84,
    SampledObjectAlloc = 86,
    VirtualThreadStart = 87,
    VirtualThreadEnd = 88,
}

impl Kind {
    /// How many places `jvmtiEventCallbacks` has.
    pub const PLACES: usize = Kind::VirtualThreadEnd.place() + 1;

    pub const fn place(self) -> usize {
        self as usize - Kind::VmInit as usize
    }

    pub const fn bit(self) -> u64 {
        1 << self.place()
    }

    pub fn capability(self) -> Option<Can> {
        use Kind::*;
        Some(match self {
            Exception | ExceptionCatch => Can::ExceptionEvents,
            SingleStep => Can::SingleStepEvents,
            FramePop => Can::FramePopEvents,
            Breakpoint => Can::BreakpointEvents,
            FieldAccess => Can::FieldAccessEvents,
            FieldModification => Can::FieldModificationEvents,
            MethodEntry => Can::MethodEntryEvents,
            MethodExit => Can::MethodExitEvents,
            NativeMethodBind => Can::NativeMethodBindEvents,
            CompiledMethodLoad | CompiledMethodUnload => Can::CompiledMethodLoadEvents,
            MonitorWait | MonitorWaited | MonitorContendedEnter | MonitorContendedEntered => Can::MonitorEvents,
            GarbageCollectionStart | GarbageCollectionFinish => Can::GarbageCollectionEvents,
            ObjectFree => Can::ObjectFreeEvents,
            VmObjectAlloc => Can::VmObjectAllocEvents,
            SampledObjectAlloc => Can::SampledObjectAllocEvents,
            VirtualThreadStart | VirtualThreadEnd => Can::SupportVirtualThreads,
            _ => return None,
        })
    }

    /// Whether it cannot be asked for of one thread.
    pub fn is_global(self) -> bool {
        use Kind::*;
        matches!(self, VmInit | VmStart | VmDeath | ThreadStart | VirtualThreadStart | DataDumpRequest)
            || matches!(self, CompiledMethodLoad | CompiledMethodUnload | DynamicCodeGenerated)
    }

    /// The first phase in which it is sent.
    pub fn earliest(self) -> Phase {
        use Kind::*;
        match self {
            ClassFileLoadHook | NativeMethodBind => Phase::Primordial,
            VmStart | ThreadStart | ThreadEnd | ClassLoad | ClassPrepare => Phase::Start,
            CompiledMethodLoad | CompiledMethodUnload | DynamicCodeGenerated => Phase::Start,
            _ => Phase::Live,
        }
    }

    /// Those of the VM's events that it comes from, unless they are heard in any case.
    pub fn topics(self) -> &'static [Topic] {
        use Kind::*;
        match self {
            ClassLoad => &[Topic::ClassLoaded],
            ClassPrepare => &[Topic::ClassPrepared],
            Exception => &[Topic::ExceptionThrown],
            ExceptionCatch => &[Topic::ExceptionCaught],
            FieldAccess | FieldModification => &[Topic::FieldUsed],
            NativeMethodBind => &[Topic::NativeBound],
            CompiledMethodLoad => &[Topic::CodeInstalled],
            CompiledMethodUnload => &[Topic::CodeFreed],
            MonitorWait => &[Topic::WaitStarted],
            MonitorWaited => &[Topic::WaitEnded],
            MonitorContendedEnter => &[Topic::MonitorContended],
            MonitorContendedEntered => &[Topic::ContentionEnded],
            ResourceExhausted => &[Topic::Exhausted],
            GarbageCollectionStart => &[Topic::PauseStarted],
            GarbageCollectionFinish => &[Topic::PauseEnded],
            ObjectFree => &[Topic::PauseEnded, Topic::CycleEnded],
            VmObjectAlloc => &[Topic::VmAllocated],
            SampledObjectAlloc => &[Topic::AllocationSampled],
            _ => &[],
        }
    }
}
