//! The `-XX` flags that davit knows: those it honours, and those it accepts with no effect.

use std::ffi::OsStr;

use super::{Mode, Options};
use Setter::{Number, Percentage, Switch, Text};

#[derive(Clone, Copy)]
pub enum Syntax {
    Switch,
    Value,
}

impl Syntax {
    pub fn example(self, name: &str) -> String {
        match self {
            Syntax::Switch => format!("(+/-){name}"),
            Syntax::Value => format!("{name}=<value>"),
        }
    }
}

pub enum Setter {
    Switch(fn(&mut Options, bool)),
    /// A number up to the given one. It may have a suffix, such as `k`.
    Number(u64, fn(&mut Options, u64)),
    Percentage(fn(&mut Options, f64)),
    Text(fn(&mut Options, &OsStr)),
}

impl Setter {
    pub fn syntax(&self) -> Syntax {
        if matches!(self, Switch(_)) { Syntax::Switch } else { Syntax::Value }
    }
}

const INT: u64 = i32::MAX as u64;
const SIZE: u64 = i64::MAX as u64;

/// For flags where 0 asks for the default.
fn positive<T: Default + PartialEq>(number: T) -> Option<T> {
    (number != T::default()).then_some(number)
}

fn stop_at_level(options: &mut Options, level: u64) {
    match level {
        0 => options.mode = Mode::Interpret,
        _ => options.tiered_stop_at_level = level as u8,
    }
}

pub const HONOURED: &[(&str, Setter)] = &[
    // Compilation.
    ("BackgroundCompilation", Switch(|o, on| o.batch = !on)),
    ("CompileThreshold", Number(INT, |o, count| o.compile_threshold = Some(count as u32))),
    ("Inline", Switch(|o, on| o.inline = on)),
    ("PrintCode", Text(|o, method| o.print_code = Some(std::ffi::OsStr::new(method).to_string_lossy().into()))),
    ("PrintCompilation", Switch(|o, on| o.print_compilation = on)),
    ("StressCompiler", Switch(|o, on| o.stress_compiler = on)),
    ("TieredStopAtLevel", Number(4, stop_at_level)),
    ("UseOnStackReplacement", Switch(|o, on| o.on_stack_replacement = on)),
    // Memory.
    ("ActiveProcessorCount", Number(INT, |o, count| o.active_processors = positive(count as u32))),
    ("ParallelGCThreads", Number(INT, |o, count| o.collector_threads = positive(count as u32))),
    ("UseSerialGC", Switch(|o, on| o.collector_threads = on.then_some(1))),
    ("CrashOnOutOfMemoryError", Switch(|o, on| o.crash_on_out_of_memory = on)),
    ("DisableExplicitGC", Switch(|o, on| o.disable_explicit_gc = on)),
    ("ExitOnOutOfMemoryError", Switch(|o, on| o.exit_on_out_of_memory = on)),
    ("HeapDumpOnOutOfMemoryError", Switch(|o, on| o.heap_dump_on_out_of_memory = on)),
    ("InitialHeapSize", Number(SIZE, |o, size| o.initial_heap = positive(size))),
    ("MaxDirectMemorySize", Number(SIZE, |o, size| o.max_direct_memory = Some(size))),
    ("MaxHeapSize", Number(SIZE, |o, size| o.max_heap = Some(size))),
    ("MaxNewSize", Number(SIZE, |o, size| o.young_size = positive(size))),
    ("MaxRAM", Number(SIZE, |o, size| o.max_ram = positive(size))),
    ("MaxRAMFraction", Number(INT, |o, parts| o.max_ram_percentage = Some(100.0 / parts.max(1) as f64))),
    ("MaxRAMPercentage", Percentage(|o, share| o.max_ram_percentage = Some(share))),
    ("OnOutOfMemoryError", Text(|o, commands| o.on_out_of_memory = Some(commands.into()))),
    ("PrintGC", Switch(|o, on| o.log_gc = on)),
    ("PrintGCDetails", Switch(|o, on| o.log_gc |= on)),
    ("ThreadStackSize", Number(INT, |o, kilobytes| o.stack_size = positive(kilobytes << 10))),
    ("UseContainerSupport", Switch(|o, on| o.container_support = on)),
    // Behaviour that programs can see.
    ("AutoBoxCacheMax", Number(INT, |o, max| o.set_property("java.lang.Integer.IntegerCache.high", max.to_string()))),
    ("CompactStrings", Switch(|o, on| o.compact_strings = on)),
    ("DisableAttachMechanism", Switch(|o, on| o.attach = !on)),
    ("EnableDynamicAgentLoading", Switch(|o, on| o.dynamic_agents = Some(on))),
    ("ErrorFile", Text(|o, path| o.error_file = Some(path.into()))),
    ("MaxJavaStackTraceDepth", Number(INT, |o, depth| o.max_stack_trace_depth = depth as u32)),
    ("ReduceSignalUsage", Switch(|o, on| o.reduce_signal_usage = on)),
    ("ShowCodeDetailsInExceptionMessages", Switch(|o, on| o.helpful_null_messages = on)),
    ("ShowHiddenFrames", Switch(|o, on| o.show_hidden_frames = on)),
    ("UseBiasedLocking", Switch(|o, on| o.biased_locking = Some(on))),
    ("hashCode", Number(INT, |o, mode| o.hash_code = mode.min(5) as u8)),
    // Read before all others, since it applies to those on either side.
    ("IgnoreUnrecognizedVMOptions", Switch(|_, _| {})),
    // For testing the collector. The first two are davit's own.
    ("GCStressInterval", Number(INT, |o, interval| o.gc_stress_interval = positive(interval as u32))),
    ("VerifyHeap", Switch(|o, on| o.verify_heap = on)),
    ("VerifyAfterGC", Switch(|o, on| o.verify_heap |= on)),
    ("VerifyBeforeGC", Switch(|o, on| o.verify_heap |= on)),
];

/// These tune or inspect parts of HotSpot that davit does not have, or builds differently.
pub const NO_EFFECT: &[(Syntax, &str)] = &[(Syntax::Switch, SWITCHES), (Syntax::Value, VALUES)];

const SWITCHES: &str = "
    AggressiveHeap AllowRedefinitionToAddDeleteMethods AlwaysActAsServerClassMachine AlwaysPreTouch
    AutoCreateSharedArchive CheckJNICalls ClassUnloading ClassUnloadingWithConcurrentMark CompactFields
    CreateCoredumpOnCrash DebugNonSafepoints DisplayVMOutput DisplayVMOutputToStderr
    DisplayVMOutputToStdout DoEscapeAnalysis EliminateAllocations EliminateLocks EnableContended
    ErrorFileToStderr ErrorFileToStdout ExplicitGCInvokesConcurrent FlightRecorder
    G1UseAdaptiveIHOP LogVMOutput ManagementServer MaxFDLimit NeverActAsServerClassMachine OmitStackTraceInFastThrow
    OptimizeStringConcat ParallelRefProcEnabled PerfDisableSharedMem PreserveFramePointer PrintClassHistogram
    PrintCodeCache PrintCommandLineFlags PrintConcurrentLocks PrintFlagsFinal PrintInlining PrintNMTStatistics
    PrintStringTableStatistics PrintVMOptions PrintWarnings ResizePLAB ResizeTLAB RestrictContended ScavengeBeforeFullGC
    SegmentedCodeCache ShowMessageBoxOnError ShrinkHeapInSteps StartAttachListener TieredCompilation
    TrustFinalNonStaticFields UnlockDiagnosticVMOptions UnlockExperimentalVMOptions UseAES UseAESIntrinsics
    UseAdaptiveSizePolicy UseCodeCacheFlushing UseCompactObjectHeaders UseCompressedClassPointers UseCompressedOops
    UseCondCardMark UseCountedLoopSafepoints UseDynamicNumberOfCompilerThreads UseDynamicNumberOfGCThreads UseEpsilonGC
    UseFMA UseFastJNIAccessors UseG1GC UseGCOverheadLimit UseInlineCaches UseLargePages UseLoopPredicate UseNUMA
    UseNUMAInterleaving UseParallelGC UsePerfData UseSharedSpaces UseShenandoahGC UseSignalChaining
    UseStringDeduplication UseSuperWord UseTLAB UseThreadPriorities UseTransparentHugePages UseTypeProfile UseZGC
    VerifyMethodHandles ZGenerational ZUncommit
";

const VALUES: &str = "
    AOTCache AOTMode AdaptiveSizePolicyWeight AllocatePrefetchStyle ArchiveClassesAtExit BiasedLockingStartupDelay
    CICompilerCount CompileCommand CompileCommandFile CompileOnly CompileThresholdScaling CompilerThreadStackSize
    CompressedClassSpaceSize ConcGCThreads ContendedPaddingWidth FlightRecorderOptions FreqInlineSize
    G1ConcRefinementThreads G1HeapRegionSize G1HeapWastePercent G1MaxNewSizePercent G1MixedGCCountTarget
    G1MixedGCLiveThresholdPercent G1NewSizePercent G1PeriodicGCInterval G1RSetUpdatingPauseTimePercent G1ReservePercent
    GCHeapFreeLimit GCLockerRetryAllocationCount GCPauseIntervalMillis GCTimeLimit GCTimeRatio
    GuaranteedSafepointInterval HeapDumpPath InitialCodeCacheSize InitialRAMFraction InitialRAMPercentage
    InitialTenuringThreshold InitiatingHeapOccupancyPercent InlineSmallCode LargePageSizeInBytes LogFile
    LoopStripMiningIter LoopUnrollLimit MaxGCPauseMillis MaxHeapFreeRatio MaxInlineLevel MaxInlineSize
    MaxMetaspaceFreeRatio MaxMetaspaceSize MaxNodeLimit MaxTenuringThreshold MaxTrivialSize MetaspaceSize
    MinHeapFreeRatio MinHeapSize MinMetaspaceFreeRatio MinRAMFraction MinRAMPercentage NativeMemoryTracking NewRatio
    NewSize NodeLimitFudgeFactor NonNMethodCodeHeapSize NonProfiledCodeHeapSize ObjectAlignmentInBytes OldSize OnError
    PerBytecodeRecompilationCutoff PerMethodRecompilationCutoff PretenureSizeThreshold ProfiledCodeHeapSize
    ReservedCodeCacheSize ScavengeRootsInCode SharedArchiveFile SharedClassListFile ShenandoahGCHeuristics
    ShenandoahGCMode SoftMaxHeapSize SoftRefLRUPolicyMSPerMB StackShadowPages StartFlightRecording
    StringDeduplicationAgeThreshold StringTableSize SurvivorRatio TLABSize TargetSurvivorRatio ThreadPriorityPolicy
    Tier3CompileThreshold Tier3InvocationThreshold Tier4CompileThreshold Tier4InvocationThreshold TrimNativeHeapInterval
    TypeProfileLevel TypeProfileWidth UseAVX UseSSE VMThreadStackSize ZCollectionInterval ZUncommitDelay
";
