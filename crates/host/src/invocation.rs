//! The functions by which a host creates the VM and finds it. `JavaVM`'s own are in `natives`.

use davit_natives::env::Env;
use davit_natives::exports::print_through;
use davit_natives::java_vm;
use davit_runtime::base::host::{ABORT_HOOK, EXIT_HOOK};
use davit_runtime::base::os::native_stack_for;
use davit_runtime::base::{console, host};
use davit_runtime::{Thread, Vm};
use davit_vm::options::{self, Options};
use davit_vm::{BootError, DEFAULT_STACK_SIZE};
use jni_sys::{JNI_EEXIST, JNI_EINVAL, JNI_ENOMEM, JNI_ERR, JNI_EVERSION, JNI_OK, JNI_VERSION_1_1};
use jni_sys::{JavaVMInitArgs, JavaVMOption};
use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

type GetCreated = extern "C" fn(Option<&mut usize>, i32, Option<&mut i32>) -> i32;

/// The arguments of JNI 1.1, as far as the JDK's own launcher reads them.
#[repr(C)]
struct FirstArguments {
    _version: i32,
    _properties: usize,
    _others: [i32; 2],
    java_stack_size: i32,
}

fn takes_options(version: i32) -> bool {
    version != JNI_VERSION_1_1 && davit_natives::is_known_version(version)
}

/// # Safety
/// The arguments are those of the version that they start with.
#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_GetDefaultJavaVMInitArgs(arguments: *mut i32) -> i32 {
    // SAFETY: the caller's promise.
    let version = unsafe { *arguments };
    if version == JNI_VERSION_1_1 {
        // The launcher makes its main thread's stack this large.
        let size = native_stack_for(2 * DEFAULT_STACK_SIZE, false);
        // SAFETY: likewise.
        unsafe { (*arguments.cast::<FirstArguments>()).java_stack_size = size as i32 };
    }
    if takes_options(version) { JNI_OK } else { JNI_EVERSION }
}

/// The VM of another library. Code that runs under the `davit` command gets a second copy if it opens a home's.
fn other_vm() -> Option<usize> {
    // SAFETY: the name is terminated, and a function of that name has this type.
    let first: Option<GetCreated> =
        unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"JNI_GetCreatedJavaVMs".as_ptr())) };
    let (mut vm, mut count) = (0, 0);
    first.filter(|&first| first as usize != JNI_GetCreatedJavaVMs as GetCreated as usize)?(
        Some(&mut vm),
        1,
        Some(&mut count),
    );
    (count > 0).then_some(vm)
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetCreatedJavaVMs(vms: Option<&mut usize>, capacity: i32, count: Option<&mut i32>) -> i32 {
    let found = if Vm::get().is_some() { (!host::IS_VM_GONE.load(SeqCst)).then(java_vm) } else { other_vm() };
    vms.filter(|_| capacity > 0).into_iter().zip(found).for_each(|(place, vm)| *place = vm);
    count.into_iter().for_each(|count| *count = found.is_some().into());
    JNI_OK
}

/// A host may try again after a failure that came before there was a heap.
///
/// # Safety
/// The arguments are as the specification describes them.
#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_CreateJavaVM(vm: &mut usize, env: &mut u64, arguments: *const JavaVMInitArgs) -> i32 {
    static IS_CREATING: AtomicBool = AtomicBool::new(false);
    if IS_CREATING.swap(true, SeqCst) {
        return JNI_EEXIST;
    }
    let outcome = match Vm::get() {
        Some(_) if host::IS_VM_GONE.load(SeqCst) => Err(JNI_ERR),
        // SAFETY: the caller's promise.
        None if other_vm().is_none() => unsafe { read_options(arguments) }.and_then(create),
        _ => Err(JNI_EEXIST),
    };
    IS_CREATING.store(false, SeqCst);
    outcome.map_or_else(std::convert::identity, |thread| {
        (*vm, *env) = (java_vm(), Env::of(thread).bits());
        JNI_OK
    })
}

/// # Safety
/// As for `JNI_CreateJavaVM`.
unsafe fn read_options(arguments: *const JavaVMInitArgs) -> Result<Options, i32> {
    // SAFETY: the caller's promise. Hosts may put any number in the flag's byte.
    let (version, count, first, is_lenient) = unsafe {
        let arguments = Some(arguments).filter(|it| !it.is_null()).ok_or(JNI_EINVAL)?;
        let is_lenient = *(&raw const (*arguments).ignoreUnrecognized).cast::<u8>() != 0;
        ((*arguments).version, (*arguments).nOptions, (*arguments).options, is_lenient)
    };
    if !takes_options(version) {
        return Err(JNI_EVERSION);
    }
    let mut words: Vec<OsString> = Vec::new();
    let [mut print, mut exit, mut abort] = [0; 3];
    for index in 0..usize::try_from(count).map_err(|_| JNI_EINVAL)? {
        // SAFETY: likewise.
        let JavaVMOption { optionString: word, extraInfo: hook } =
            *unsafe { first.add(index).as_ref() }.ok_or(JNI_EINVAL)?;
        // SAFETY: likewise.
        match (!word.is_null()).then(|| unsafe { CStr::from_ptr(word) }).ok_or(JNI_EINVAL)?.to_bytes() {
            b"vfprintf" => print = hook as usize,
            b"exit" => exit = hook as usize,
            b"abort" => abort = hook as usize,
            word => words.push(OsStr::from_bytes(word).into()),
        }
    }
    // SAFETY: the specification gives each hook's type.
    unsafe {
        print_through(print);
        EXIT_HOOK.set(exit);
        ABORT_HOOK.set(abort);
    }
    options::parse_for_host(words, is_lenient).map_err(|problem| {
        console::error(&problem);
        if problem.starts_with("Unrecognized option") { JNI_ERR } else { JNI_EINVAL }
    })
}

fn create(mut options: Options) -> Result<&'static Thread, i32> {
    options.java_home = options.java_home.or_else(davit_home::own_home);
    match davit_vm::create(&mut options) {
        Ok(thread) => {
            davit_vm::tidy_up_at_exit();
            thread.become_safe();
            Ok(thread)
        }
        Err(BootError { message, lacks_memory }) => {
            message.into_iter().for_each(console::error);
            davit_vm::abandon();
            Err(if lacks_memory { JNI_ENOMEM } else { JNI_ERR })
        }
    }
}
