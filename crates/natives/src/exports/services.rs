//! The `JVM_*` functions that the JDK's libraries call for work of their own.

use crate::builtin::system;
use crate::env::{Env, JObject, Text};
use crate::jni;
use crate::library::Library;
use crate::settings::settings;
use davit_runtime::Thread;
use davit_runtime::model::Loader;
use davit_runtime::services::objects::exceptions::UNSATISFIED_LINK;
use davit_runtime::services::objects::strings;
use libc::c_char;
use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    (settings().processors)() as i32
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NanoTime() -> i64 {
    system::nano_time()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_CurrentTimeMillis() -> i64 {
    system::current_time_millis()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetTemporaryDirectory(env: Env) -> JObject {
    env.object(|thread| strings::from_rust(thread, "/tmp"))
}

/// RMI asks how long ago the whole heap was last collected.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> i64 {
    system::millis_since_explicit_collection()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsUseContainerSupport() -> bool {
    settings().flags.read().is_on("UseContainerSupport")
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsContainerized() -> bool {
    ["/.dockerenv", "/run/.containerenv"].iter().any(|marker| Path::new(marker).exists())
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> bool {
    false
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> bool {
    jni::is_supported_version(version)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_LoadLibrary(path: Text, throw_on_failure: u8) -> Option<Library> {
    // Their native methods are all built in, and one of them would bring in the C++ library.
    let file = Path::new(OsStr::from_bytes(path.get()?.to_bytes()));
    let is_replaced = ["libjimage.so", "libinstrument.so"].iter().any(|name| file.ends_with(name))
        && file.with_file_name("modules").is_file();
    let failure = match Library::open(if is_replaced { c"libc.so.6" } else { path.get()? }) {
        Ok(library) => return Some(library),
        Err(failure) => failure,
    };
    if throw_on_failure != 0 {
        let message = format!("{}: {failure}", path.get()?.to_string_lossy());
        Env::of(Thread::current()).value::<()>(|thread| Err(thread.throw(&UNSATISFIED_LINK, message)));
    }
    None
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(library: Library) {
    // SAFETY: the library's class loader has gone.
    unsafe { library.close() }
}

/// Without a library, this searches the whole process.
#[unsafe(no_mangle)]
extern "C" fn JVM_FindLibraryEntry(library: Option<Library>, name: Text) -> usize {
    let Some(name) = name.get() else { return 0 };
    // SAFETY: the name is a C string.
    let anywhere = || unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) } as usize;
    library.map_or_else(anywhere, |library| library.symbol(name).unwrap_or(0))
}

/// Paths need no conversion on Linux.
#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_: Box<RawMutex>) {}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(monitor: &RawMutex) -> i32 {
    monitor.lock();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorExit(monitor: &RawMutex) {
    // SAFETY: the caller has entered it.
    unsafe { monitor.unlock() }
}

/// The JDK's own launcher finds its helper with this. A class that is missing is no exception.
#[unsafe(no_mangle)]
extern "C" fn JVM_FindClassFromBootLoader(env: Env, name: Text) -> JObject {
    env.object(|thread| Ok(Loader::boot().find(thread, name.bytes())?.map(|class| class.mirror())))
}
