//! Shared libraries.

use davit_runtime::base::arch::floating_point::enter_java_mode;
use davit_runtime::{Thread, vm};
use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStringExt;
use std::ptr::NonNull;
use std::sync::OnceLock;

/// What `dlopen` returned.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Library(NonNull<c_void>);

// SAFETY: any thread may use a library's handle.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

static LIBJAVA: OnceLock<Library> = OnceLock::new();

impl Library {
    /// Runs the library's initialisers, so the thread should not be running.
    pub fn open(path: &CStr) -> Result<Library, String> {
        // SAFETY: loading native code is what the program asked for. After a failure `dlerror` gives a string.
        unsafe {
            let handle = NonNull::new(libc::dlopen(path.as_ptr(), libc::RTLD_LAZY));
            // A library that was built with -ffast-math changes the mode as it loads.
            enter_java_mode();
            handle.map(Library).ok_or_else(|| CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())
        }
    }

    pub fn symbol(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle came from `dlopen`.
        NonNull::new(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) }).map(|symbol| symbol.as_ptr() as usize)
    }

    /// # Safety
    /// Nothing of the library is used again.
    pub unsafe fn close(self) {
        // SAFETY: the caller's promise.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }

    pub fn java() -> Library {
        *LIBJAVA.get().expect("libjava has been loaded")
    }
}

/// Loads the library with the native methods of `java.base`'s core.
pub fn load_libjava(thread: &Thread) -> Result<(), String> {
    let path = vm().config.java_home.join("lib/libjava.so").into_os_string().into_vec();
    let path = CString::new(path).map_err(|error| error.to_string())?;
    let library = thread.blocking(|| Library::open(&path))?;
    LIBJAVA.get_or_init(|| library);
    Ok(())
}
