//! The small internal interfaces between the JDK and its VM.

use crate::platform::platform_string;
use crate::settings::settings;
use crate::support::direct_buffer;
use crate::typed::{Native, native};
use davit_abi::layout::PREFERRED_VECTOR_SIZE;
use davit_runtime::frames::PhysicalFrame;
use davit_runtime::model::{Annotation, World};
use davit_runtime::operations::boot_layer;
use davit_runtime::services::objects::strings;
use davit_runtime::{ClassRef, Handle, KnownClass, KnownMethod, Result, Thread, vm};
use std::path::Path;

pub static ATOMIC_LONG: &[Native] = &[native("VMSupportsCS8", || true)];

/// There is no archive of HotSpot's kind. The boot layer's fields are set before their classes ask for them.
pub static CLASS_DATA_SHARING: &[Native] = &[
    native("isSharingEnabled0", || false),
    native("isDumpingArchive0", || false),
    native("isDumpingClassList0", || false),
    native("getRandomSeedForDumping", || 0i64),
    native("initializeFromArchive", |_: ClassRef| ()),
    native("defineArchivedModules", |thread: &Thread, _: Handle, _: Handle| boot_layer::define_modules(thread)),
];

pub static VM_SUPPORT: &[Native] = &[native("initAgentProperties", describe_launch)];

/// What tools that attach are told of the command line.
fn describe_launch(thread: &Thread, properties: Handle) -> Result<Handle> {
    static PROPERTIES: KnownClass = KnownClass::new("java/util/Properties");
    static SET: KnownMethod =
        KnownMethod::new(&PROPERTIES, "setProperty", "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/Object;");
    let (command, arguments) = (settings().command(), settings().arguments());
    for (name, value) in [("sun.java.command", command), ("sun.jvm.args", arguments), ("sun.jvm.flags", "".into())] {
        let (name, value) = (strings::from_rust(thread, name)?, platform_string(thread, &value)?);
        thread.call(SET.get(), &[properties.into(), name.into(), value.into()])?;
    }
    Ok(properties)
}

pub static VECTOR_SUPPORT: &[Native] = &[
    native("registerNatives", || 0),
    native("getMaxLaneCount", |lane: ClassRef| {
        if lane.is_primitive() { (PREFERRED_VECTOR_SIZE / lane.value_type().size().max(1)) as i32 } else { -1 }
    }),
];

/// Shares the VM's mapping of `lib/modules`. The class library maps any other image itself.
pub static IMAGE_BUFFER: &[Native] = &[native("getNativeMap", |thread: &Thread, path: Handle| {
    let is_own = Path::new(&strings::to_rust(path)) == vm().config.java_home.join("lib/modules");
    let image = vm().image.bytes();
    is_own.then(|| direct_buffer(thread, image.as_ptr() as usize, image.len() as i64)).transpose()
})];

pub static SCOPED_MEMORY: &[Native] =
    &[native("closeScope0", |thread: &Thread, this: Handle, scope: Handle, _: Handle| {
        await_accesses(thread, this, scope)
    })];

/// Waits for the threads that found a memory scope open just before it was closed. This always succeeds.
pub fn await_accesses(thread: &Thread, _: Handle, scope: Handle) -> bool {
    /// An access is never deeper in the stack than this.
    const DEPTH: usize = 10;
    // Compiled code may have the scope as a constant, which is no root.
    let may_use_scope =
        |frame: PhysicalFrame| matches!(frame, PhysicalFrame::Compiled(_)) || frame.live_objects().contains(&scope);
    let is_accessing = |other: &Thread| {
        other.frames().take(DEPTH).any(|frame| frame.method.is_annotated(Annotation::Scoped))
            && other.physical_frames().take(DEPTH).any(may_use_scope)
    };
    let mut suspects: Vec<&Thread> = thread.scope(|| {
        let world = World::stop(thread);
        world.note_closed_session();
        world.threads().iter().copied().filter(|&other| other != thread && is_accessing(other)).collect()
    });
    // Once a thread has been seen outside an access, its next one finds the scope closed.
    while !suspects.is_empty() {
        super::thread::yield_now(thread);
        suspects.retain(|other| thread.scope(|| thread.with_stopped(other, || is_accessing(other))));
    }
    true
}
