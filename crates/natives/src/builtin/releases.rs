//! The native methods that JDK 21 and 25 add or change. A method's name and parameters choose among the forms.

use super::{continuation, foreign, internal, invoke, object, stack_walk, thread, trace};
use crate::typed::{Native, native};
use davit_runtime::model::JavaFrame;
use davit_runtime::services::objects::{backtrace, strings};
use davit_runtime::services::threads::continuation::Frozen;
use davit_runtime::{ClassRef, Handle, MethodRef, Result, Thread, vm};
use std::sync::LazyLock;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

davit_runtime::known! {
    THREAD = "java/lang/Thread" { SCOPED_VALUE_CACHE: Reference = "vmscopedvalues" }
    STACK_FRAME_INFO = "java/lang/StackFrameInfo" { FRAME_NAME: Reference = "name", FRAME_TYPE: Reference = "type" }
}

type Nullable = Option<Handle>;

pub fn natives_of(class: &[u8]) -> &'static [Native] {
    match class {
        b"java/lang/Class" | b"java/lang/Object" | b"java/lang/ref/Finalizer" => OBJECTS,
        b"java/lang/Thread" => THREADS,
        b"java/lang/VirtualThread" => continuation::VIRTUAL,
        b"jdk/internal/vm/Continuation" => continuation::CONTINUATION,
        b"jdk/internal/foreign/abi/NativeEntryPoint"
        | b"jdk/internal/foreign/abi/UpcallLinker"
        | b"jdk/internal/foreign/abi/UpcallStubs" => foreign::NATIVES,
        b"java/lang/StackFrameInfo"
        | b"java/lang/StackStreamFactory$AbstractStackWalker"
        | b"java/lang/StackTraceElement" => STACKS,
        b"jdk/internal/misc/CDS"
        | b"jdk/internal/misc/PreviewFeatures"
        | b"jdk/internal/misc/ScopedMemoryAccess"
        | b"jdk/internal/vm/ContinuationSupport"
        | b"jdk/internal/vm/ForeignLinkerSupport"
        | b"jdk/internal/vm/vector/VectorSupport" => INTERNAL,
        b"jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor"
        | b"jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" => invoke::ACCESSOR,
        _ => &[],
    }
}

static OBJECTS: &[Native] = &[
    native("wait0", object::wait),
    native("getClassAccessFlagsRaw0", |class: ClassRef| i32::from(class.access)),
    native("getClassFileVersion0", |class: ClassRef| match class.innermost() {
        primitive if primitive.is_primitive() => i32::from(vm().config.release) + 44,
        declared => i32::from(declared.file.minor) << 16 | i32::from(declared.file.major),
    }),
    native("isFinalizationEnabled", || vm().config.finalizes),
    // It serves only Flight Recorder's statistics.
    native("reportComplete", |_: Nullable| ()),
];

static THREADS: &[Native] = &[
    native("currentCarrierThread", Thread::java_thread),
    native("setCurrentThread", |thread: &Thread, _: Handle, current: Handle| thread.current.set(Some(current.raw()))),
    native("yield0", thread::yield_now),
    native("sleep0", sleep_nanos),
    native("sleepNanos0", sleep_nanos),
    native("getStackTrace0", continuation::any_stack_trace),
    native("getNextThreadIdOffset", || {
        // The main thread has a fixed ID, just below the first of these.
        static NEXT_ID: LazyLock<AtomicI64> = LazyLock::new(|| if vm().config.release < 25 { 2 } else { 4 }.into());
        NEXT_ID.as_ptr() as i64
    }),
    native("ensureMaterializedForStackWalk", |_: Nullable| ()),
    native("findScopedValueBindings", scoped_value_bindings),
    native("scopedValueCache", |thread: &Thread| thread.java_thread()?.get(&SCOPED_VALUE_CACHE)),
    native("setScopedValueCache", |thread: &Thread, cache: Nullable| {
        thread.java_thread().into_iter().for_each(|object| object.set(&SCOPED_VALUE_CACHE, cache));
    }),
];

fn sleep_nanos(thread: &Thread, nanos: i64) -> Result<()> {
    thread::sleep(thread, Duration::from_nanos(object::timeout(thread, nanos)?))
}

/// What the newest `runWith` was given. Such a method is never inlined.
fn scoped_value_bindings(thread: &Thread) -> Nullable {
    let binds = |method: MethodRef| method.name == b"runWith" && method.holder().name.starts_with(b"java/lang/");
    let objects = thread.own_physical_frames().find(|frame| frame.method().is_some_and(binds))?.live_objects();
    objects.into_iter().find(|object| &*object.class().name == b"java/lang/ScopedValue$Snapshot")
}

static STACKS: &[Native] = &[
    native("initStackTraceElements", |thread: &Thread, elements: Handle, backtrace: Nullable, _depth: i32| {
        trace::fill_elements(thread, elements, backtrace::frames_in(backtrace))
    }),
    native("callStackWalk", walk::<i64>),
    native("callStackWalk", walk::<i32>),
    native("fetchStackFrames", fetch_frames),
    native("setContinuation", |_: Handle, anchor: i64, _buffer: Nullable, continuation: Handle| {
        stack_walk::go_on_with(anchor, frames_of(continuation).filter(|frame| !frame.method.is_hidden()).collect());
    }),
    native("expandStackFrameInfo", |thread: &Thread, info: Handle| {
        let method = stack_walk::frame_of(info).method;
        info.set(&FRAME_NAME, Some(strings::intern_mutf8(thread, method.name)?));
        if info.get(&FRAME_TYPE).is_none() {
            info.set(&FRAME_TYPE, Some(strings::from_mutf8(thread, method.descriptor)?));
        }
        Ok(())
    }),
];

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn walk<Mode: Into<i64>>(
    thread: &Thread,
    walker: Handle,
    mode: Mode,
    skip: i32,
    _scope: Nullable,
    continuation: Nullable,
    count: i32,
    start: i32,
    buffer: Handle,
) -> Result<davit_runtime::Value> {
    match continuation {
        Some(continuation) => {
            stack_walk::walk_over(thread, walker, mode.into(), [skip, count, start], buffer, frames_of(continuation))
        }
        None => stack_walk::walk(thread, walker, mode.into(), skip, count, start, buffer),
    }
}

fn frames_of(continuation: Handle) -> impl Iterator<Item = JavaFrame> {
    Frozen::of(continuation).into_iter().flat_map(|frozen| frozen.frames())
}

/// JDK 25 wants the number of frames, where earlier releases want the index after them.
#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn fetch_frames(
    thread: &Thread,
    _walker: Handle,
    _mode: i32,
    anchor: i64,
    _previous_count: i32,
    buffer_size: i32,
    start: i32,
    buffer: Handle,
) -> Result<i32> {
    stack_walk::fill_batch(thread, anchor, buffer_size - start, start, buffer).map(|end| end - start)
}

static INTERNAL: &[Native] = &[
    // Continuations, and the foreign linker.
    native("isSupported0", || true),
    native("isPreviewEnabled", || vm().config.enable_preview),
    native("getCDSConfigStatus", || 0),
    native("needsClassInitBarrier0", |class: ClassRef| !class.is_initialised()),
    native("closeScope0", internal::await_accesses),
    // The Vector API expects these of its preferred size. They choose among library functions that are never called.
    native("getCPUFeatures", |thread: &Thread| strings::from_rust(thread, "avx, avx2")),
];
