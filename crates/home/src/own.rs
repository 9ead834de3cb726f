//! Where this copy of davit was loaded from.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs, io};

/// The start of the dynamic linker's `link_map`.
#[repr(C)]
struct Loaded {
    _base: usize,
    name: *const c_char,
}

/// The path that a host gave, with its links unresolved. `None` when davit is the program.
static LIBRARY: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    const LINK_MAP: i32 = 2;
    let mut loaded: *mut c_void = std::ptr::null_mut();
    // SAFETY: zero is an empty `Dl_info`. The address is in this library, whose entry stays and has a name.
    let name = unsafe {
        libc::dladdr1(own_file as *const c_void, &mut std::mem::zeroed(), &mut loaded, LINK_MAP);
        CStr::from_ptr(loaded.cast::<Loaded>().as_ref()?.name)
    };
    std::path::absolute(OsStr::from_bytes(name.to_bytes())).ok()
});

pub fn own_file() -> io::Result<PathBuf> {
    LIBRARY.as_deref().map_or_else(env::current_exe, Path::canonicalize)
}

/// The home whose `libjvm.so` was loaded. A host may have named a link to that, and that may be a link to davit.
pub fn own_home() -> Option<PathBuf> {
    const MOST_LINKS: usize = 40;
    let target = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(LIBRARY.clone(), target).take(MOST_LINKS).find_map(|file| {
        let home = file.parent()?.canonicalize().ok()?.ancestors().nth(2)?.to_owned();
        (home.join("lib/modules").symlink_metadata().is_ok()).then_some(home)
    })
}
