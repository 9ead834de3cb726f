//! The function table: each function's number, the phases that it may be called in, and the capabilities that it needs.

use super::call::when::*;
use super::call::{Bytecoded, Call, Out, entry, needing};
use super::capability::Can;
use super::error::{Error, Status};
use super::functions::system::{ELAPSED, TOTAL_CPU};
use super::functions::{classes, events, frames, heap, members, modules, monitors, raw_monitors, system, threads};
use davit_classfile::access;
use davit_heap::Collection;
use davit_natives::builtin::system::{nano_time, read_clock};
use davit_natives::env::JObject;
use davit_natives::settings::settings;
use davit_runtime::operations::redefine::is_modifiable;
use davit_runtime::{ClassRef, FieldRef, Handle, MethodRef, vm};
use std::sync::atomic::Ordering::SeqCst;

const LENGTH: usize = 156;

struct Table([*const (); LENGTH]);

// SAFETY: the pointers are to functions.
unsafe impl Sync for Table {}

pub fn functions() -> usize {
    TABLE.0.as_ptr() as usize
}

fn give<T>(place: Out<T>, value: impl Into<T>) -> Status {
    *place = value.into();
    Ok(())
}

fn lend(call: &Call, place: Out<JObject>, class: ClassRef) -> Status {
    call.lend(place, class.mirror());
    Ok(())
}

macro_rules! table {
    ($($number:literal $name:ident $when:ident $([$($capability:ident),*])?: $function:expr;)*) => {{
        let mut table = [std::ptr::null(); LENGTH];
        $(
            table[$number - 1] = entry::<$when, { needing(&[$($(Can::$capability),*)?]) }, _, _>($function);
        )*
        Table(table)
    }};
}

static TABLE: Table = table! {
    2 SetEventNotificationMode ON_LOAD_OR_LIVE: events::set_mode;
    3 GetAllModules LIVE: modules::all;
    4 GetAllThreads LIVE: threads::all;
    5 SuspendThread LIVE [Suspend]: threads::set_suspended::<true>;
    6 ResumeThread LIVE [Suspend]: threads::set_suspended::<false>;
    7 StopThread LIVE [SignalThread]: threads::stop;
    8 InterruptThread LIVE [SignalThread]: threads::interrupt;
    9 GetThreadInfo LIVE: threads::info;
    10 GetOwnedMonitorInfo LIVE [GetOwnedMonitorInfo]: monitors::owned_by;
    11 GetCurrentContendedMonitor LIVE [GetCurrentContendedMonitor]: monitors::contended;
    12 RunAgentThread LIVE: threads::run_agent;
    13 GetTopThreadGroups LIVE: threads::top_groups;
    14 GetThreadGroupInfo LIVE: threads::group_info;
    15 GetThreadGroupChildren LIVE: threads::group_children;
    16 GetFrameCount LIVE: frames::count;
    17 GetThreadState LIVE: threads::state;
    18 GetCurrentThread STARTED: threads::current;
    19 GetFrameLocation LIVE: frames::locate;
    20 NotifyFramePop LIVE [FramePopEvents]: frames::notify_pop;
    21 GetLocalObject LIVE [AccessLocalVariables]: frames::local_object;
    22 GetLocalInt LIVE [AccessLocalVariables]: frames::local::<b'I', u32>;
    23 GetLocalLong LIVE [AccessLocalVariables]: frames::local::<b'J', u64>;
    24 GetLocalFloat LIVE [AccessLocalVariables]: frames::local::<b'F', u32>;
    25 GetLocalDouble LIVE [AccessLocalVariables]: frames::local::<b'D', u64>;
    26 SetLocalObject LIVE [AccessLocalVariables]: frames::set_local::<Option<Handle>>;
    27 SetLocalInt LIVE [AccessLocalVariables]: frames::set_local::<i32>;
    28 SetLocalLong LIVE [AccessLocalVariables]: frames::set_local::<i64>;
    29 SetLocalFloat LIVE [AccessLocalVariables]: frames::set_local::<f32>;
    30 SetLocalDouble LIVE [AccessLocalVariables]: frames::set_local::<f64>;
    31 CreateRawMonitor ALWAYS: raw_monitors::create;
    32 DestroyRawMonitor ALWAYS: raw_monitors::destroy;
    33 RawMonitorEnter ALWAYS: raw_monitors::enter;
    34 RawMonitorExit ALWAYS: raw_monitors::exit;
    35 RawMonitorWait ALWAYS: raw_monitors::wait;
    36 RawMonitorNotify ALWAYS: raw_monitors::notify::<false>;
    37 RawMonitorNotifyAll ALWAYS: raw_monitors::notify::<true>;
    38 SetBreakpoint LIVE [BreakpointEvents]: members::set_breakpoint::<true>;
    39 ClearBreakpoint LIVE [BreakpointEvents]: members::set_breakpoint::<false>;
    40 GetNamedModule LIVE: modules::named;
    41 SetFieldAccessWatch LIVE [FieldAccessEvents]: members::set_watch::<true, false>;
    42 ClearFieldAccessWatch LIVE [FieldAccessEvents]: members::set_watch::<false, false>;
    43 SetFieldModificationWatch LIVE [FieldModificationEvents]: members::set_watch::<true, true>;
    44 ClearFieldModificationWatch LIVE [FieldModificationEvents]: members::set_watch::<false, true>;
    45 IsModifiableClass STARTED: |_: &Call, class: ClassRef, it: Out<bool>| give(it, is_modifiable(class));
    46 Allocate ALWAYS: system::allocate;
    47 Deallocate ALWAYS: system::deallocate;
    48 GetClassSignature STARTED: classes::signature;
    49 GetClassStatus STARTED: classes::status;
    50 GetSourceFileName STARTED [GetSourceFileName]: classes::source_file;
    51 GetClassModifiers STARTED: classes::modifiers;
    52 GetClassMethods STARTED: classes::methods;
    53 GetClassFields STARTED: classes::fields;
    54 GetImplementedInterfaces STARTED: classes::interfaces;
    55 IsInterface STARTED: |_: &Call, class: ClassRef, it: Out<bool>| give(it, class.is_interface());
    56 IsArrayClass STARTED: |_: &Call, class: ClassRef, it: Out<bool>| give(it, class.is_array());
    57 GetClassLoader STARTED: classes::loader;
    58 GetObjectHashCode STARTED: |call: &Call, object: Handle, it: Out<i32>| give(it, call.thread().identity_hash(object));
    59 GetObjectMonitorUsage LIVE [GetMonitorInfo]: monitors::usage;
    60 GetFieldName STARTED: members::field_name;
    61 GetFieldDeclaringClass STARTED: |call: &Call, _: ClassRef, field: FieldRef, it| lend(call, it, field.holder());
    62 GetFieldModifiers STARTED: |_: &Call, _: ClassRef, field: FieldRef, it: Out<i32>| give(it, field.access);
    63 IsFieldSynthetic STARTED [GetSyntheticAttribute]: |_: &Call, _: ClassRef, field: FieldRef, it: Out<bool>| {
        give(it, field.is_synthetic(field.holder().pool()))
    };
    64 GetMethodName STARTED: members::method_name;
    65 GetMethodDeclaringClass STARTED: |call: &Call, method: MethodRef, it| lend(call, it, method.holder());
    66 GetMethodModifiers STARTED: |_: &Call, method: MethodRef, it: Out<i32>| give(it, method.access);
    67 ClearAllFramePops LIVE [FramePopEvents]: frames::clear_pops;
    68 GetMaxLocals STARTED: members::max_locals;
    69 GetArgumentsSize STARTED: |_: &Call, method: Bytecoded, it: Out<i32>| give(it, method.0.argument_slots);
    70 GetLineNumberTable STARTED [GetLineNumbers]: members::lines;
    71 GetMethodLocation STARTED: members::extent;
    72 GetLocalVariableTable LIVE [AccessLocalVariables]: members::variables;
    73 SetNativeMethodPrefix ALWAYS [SetNativeMethodPrefix]: members::set_native_prefix;
    74 SetNativeMethodPrefixes ALWAYS [SetNativeMethodPrefix]: members::set_native_prefixes;
    75 GetBytecodes STARTED [GetBytecodes]: members::bytecodes;
    76 IsMethodNative STARTED: |_: &Call, method: MethodRef, it: Out<bool>| give(it, method.has(access::NATIVE));
    77 IsMethodSynthetic STARTED [GetSyntheticAttribute]: |_: &Call, method: MethodRef, it: Out<bool>| {
        give(it, method.is_synthetic(method.pool()))
    };
    78 GetLoadedClasses LIVE: classes::loaded;
    79 GetClassLoaderClasses LIVE: classes::initiated;
    80 PopFrame LIVE [PopFrame]: frames::pop;
    81 ForceEarlyReturnObject LIVE [ForceEarlyReturn]: frames::force_return::<Option<Handle>>;
    82 ForceEarlyReturnInt LIVE [ForceEarlyReturn]: frames::force_return::<i32>;
    83 ForceEarlyReturnLong LIVE [ForceEarlyReturn]: frames::force_return::<i64>;
    84 ForceEarlyReturnFloat LIVE [ForceEarlyReturn]: frames::force_return::<f32>;
    85 ForceEarlyReturnDouble LIVE [ForceEarlyReturn]: frames::force_return::<f64>;
    86 ForceEarlyReturnVoid LIVE [ForceEarlyReturn]: frames::force_void_return;
    87 RedefineClasses LIVE [RedefineClasses]: classes::redefine;
    88 GetVersionNumber ALWAYS: |_: &Call, it: Out<i32>| give(it, 0x3000_0000 | i32::from(vm().config.release) << 16);
    89 GetCapabilities ALWAYS: events::capabilities;
    90 GetSourceDebugExtension STARTED [GetSourceDebugExtension]: classes::debug_extension;
    91 IsMethodObsolete STARTED: |_: &Call, method: MethodRef, it: Out<bool>| give(it, method.is_obsolete());
    92 SuspendThreadList LIVE [Suspend]: threads::set_each_suspended::<true>;
    93 ResumeThreadList LIVE [Suspend]: threads::set_each_suspended::<false>;
    94 AddModuleReads LIVE: modules::add_reads;
    95 AddModuleExports LIVE: modules::add_access::<false>;
    96 AddModuleOpens LIVE: modules::add_access::<true>;
    97 AddModuleUses LIVE: modules::add_uses;
    98 AddModuleProvides LIVE: modules::add_provides;
    99 IsModifiableModule LIVE: |_: &Call, _: modules::JavaModule, it: Out<bool>| give(it, true);
    100 GetAllStackTraces LIVE: frames::trace_all;
    101 GetThreadListStackTraces LIVE: frames::trace_listed;
    102 GetThreadLocalStorage STARTED: threads::storage;
    103 SetThreadLocalStorage STARTED: threads::set_storage;
    104 GetStackTrace LIVE: frames::trace;
    106 GetTag STARTED [TagObjects]: |call: &Call, object: Handle, it: Out<i64>| {
        give(it, call.environment.tags.lock().get(object.raw()))
    };
    107 SetTag STARTED [TagObjects]: |call: &Call, object: Handle, tag: i64| {
        call.environment.tags.lock().set(object.raw(), tag);
        Ok(())
    };
    108 ForceGarbageCollection LIVE: |call: &Call| {
        call.thread().collect(Collection::Full, "JvmtiEnv ForceGarbageCollection");
        Ok(())
    };
    109 IterateOverObjectsReachableFromObject LIVE [TagObjects]: heap::iterate_from_object;
    110 IterateOverReachableObjects LIVE [TagObjects]: heap::iterate_from_roots;
    111 IterateOverHeap LIVE [TagObjects]: heap::iterate_over_heap;
    112 IterateOverInstancesOfClass LIVE [TagObjects]: heap::iterate_over_instances;
    114 GetObjectsWithTags LIVE [TagObjects]: heap::tagged;
    115 FollowReferences LIVE [TagObjects]: heap::follow;
    116 IterateThroughHeap LIVE [TagObjects]: heap::iterate;
    118 SuspendAllVirtualThreads LIVE [Suspend, SupportVirtualThreads]: threads::set_virtual_suspended::<true>;
    119 ResumeAllVirtualThreads LIVE [Suspend, SupportVirtualThreads]: threads::set_virtual_suspended::<false>;
    120 SetJNIFunctionTable STARTED: system::set_jni_functions;
    121 GetJNIFunctionTable STARTED: system::jni_functions;
    122 SetEventCallbacks ON_LOAD_OR_LIVE: events::set_callbacks;
    123 GenerateEvents LIVE: events::generate;
    124 GetExtensionFunctions ON_LOAD_OR_LIVE: system::extensions;
    125 GetExtensionEvents ON_LOAD_OR_LIVE: system::extensions;
    126 SetExtensionEventCallback ON_LOAD_OR_LIVE: |_: &Call| Err(Error::IllegalArgument);
    127 DisposeEnvironment ALWAYS: events::dispose;
    128 GetErrorName ALWAYS: system::error_name;
    // A location is an index in the bytecode.
    129 GetJLocationFormat ALWAYS: |_: &Call, it: Out<i32>| give(it, 1);
    130 GetSystemProperties ON_LOAD_OR_LIVE: system::properties;
    131 GetSystemProperty ON_LOAD_OR_LIVE: system::property;
    132 SetSystemProperty ON_LOAD: system::set_property;
    133 GetPhase ALWAYS: system::phase;
    134 GetCurrentThreadCpuTimerInfo ALWAYS [GetCurrentThreadCpuTime]: system::timer_info::<TOTAL_CPU>;
    135 GetCurrentThreadCpuTime ALWAYS [GetCurrentThreadCpuTime]: |_: &Call, it: Out<i64>| {
        give(it, read_clock(libc::CLOCK_THREAD_CPUTIME_ID).ok_or(Error::Internal)?)
    };
    136 GetThreadCpuTimerInfo LIVE [GetThreadCpuTime]: system::timer_info::<TOTAL_CPU>;
    137 GetThreadCpuTime LIVE [GetThreadCpuTime]: threads::used_time;
    138 GetTimerInfo ALWAYS: system::timer_info::<ELAPSED>;
    139 GetTime ALWAYS: |_: &Call, it: Out<i64>| give(it, nano_time());
    140 GetPotentialCapabilities ON_LOAD_OR_LIVE: events::potential_capabilities;
    142 AddCapabilities ON_LOAD_OR_LIVE: events::add_capabilities;
    143 RelinquishCapabilities ON_LOAD_OR_LIVE: events::relinquish_capabilities;
    144 GetAvailableProcessors ALWAYS: |_: &Call, it: Out<i32>| give(it, (settings().processors)() as i32);
    145 GetClassVersionNumbers STARTED: classes::version;
    146 GetConstantPool STARTED [GetConstantPool]: classes::constant_pool;
    147 GetEnvironmentLocalStorage ALWAYS: |call: &Call, it: Out<usize>| give(it, call.environment.storage.load(SeqCst));
    148 SetEnvironmentLocalStorage ALWAYS: |call: &Call, data: usize| {
        call.environment.storage.store(data, SeqCst);
        Ok(())
    };
    149 AddToBootstrapClassLoaderSearch ON_LOAD_OR_LIVE: system::add_to_boot_path;
    150 SetVerboseFlag ALWAYS: system::set_verbose;
    151 AddToSystemClassLoaderSearch ON_LOAD_OR_LIVE: system::add_to_class_path;
    152 RetransformClasses LIVE [RetransformClasses]: classes::retransform;
    153 GetOwnedMonitorStackDepthInfo LIVE [GetOwnedMonitorStackDepthInfo]: monitors::owned_with_depths;
    154 GetObjectSize STARTED: |_: &Call, object: Handle, it: Out<i64>| give(it, object.raw().size() as i64);
    155 GetLocalInstance LIVE [AccessLocalVariables]: frames::local_instance;
    156 SetHeapSamplingInterval ON_LOAD_OR_LIVE [SampledObjectAllocEvents]: events::set_sampling_interval;
};
