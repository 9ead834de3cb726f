//! `jvmtiCapabilities`.

use strum::VariantArray;

/// In the order of their bits.
#[derive(Clone, Copy, PartialEq, VariantArray)]
pub enum Can {
    TagObjects,
    FieldModificationEvents,
    FieldAccessEvents,
    GetBytecodes,
    GetSyntheticAttribute,
    GetOwnedMonitorInfo,
    GetCurrentContendedMonitor,
    GetMonitorInfo,
    PopFrame,
    RedefineClasses,
    SignalThread,
    GetSourceFileName,
    GetLineNumbers,
    GetSourceDebugExtension,
    AccessLocalVariables,
    MaintainOriginalMethodOrder,
    SingleStepEvents,
    ExceptionEvents,
    FramePopEvents,
    BreakpointEvents,
    Suspend,
    RedefineAnyClass,
    GetCurrentThreadCpuTime,
    GetThreadCpuTime,
    MethodEntryEvents,
    MethodExitEvents,
    AllClassHookEvents,
    CompiledMethodLoadEvents,
    MonitorEvents,
    VmObjectAllocEvents,
    NativeMethodBindEvents,
    GarbageCollectionEvents,
    ObjectFreeEvents,
    ForceEarlyReturn,
    GetOwnedMonitorStackDepthInfo,
    GetConstantPool,
    SetNativeMethodPrefix,
    RetransformClasses,
    RetransformAnyClass,
    HeapExhaustionEvents,
    ThreadExhaustionEvents,
    EarlyVmStart,
    EarlyClassHookEvents,
    SampledObjectAllocEvents,
    SupportVirtualThreads,
}

impl Can {
    pub const fn bit(self) -> u64 {
        1 << self as u32
    }

    pub fn all_of(capabilities: &[Can]) -> u64 {
        capabilities.iter().fold(0, |bits, capability| bits | capability.bit())
    }
}

/// These need frames that can be read and taken over, which only an agent that is loaded at the start can ask for.
pub const DEBUGGING: &[Can] = &[
    Can::FieldModificationEvents,
    Can::FieldAccessEvents,
    Can::PopFrame,
    Can::AccessLocalVariables,
    Can::SingleStepEvents,
    Can::ExceptionEvents,
    Can::FramePopEvents,
    Can::BreakpointEvents,
    Can::MethodEntryEvents,
    Can::MethodExitEvents,
    Can::ForceEarlyReturn,
];

/// Later these would mean nothing.
pub const EARLY: &[Can] = &[Can::EarlyVmStart, Can::EarlyClassHookEvents];
