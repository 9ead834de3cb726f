//! The `jio_*` forms of `printf`.

use crate::arch::{VaList, variadic};
use davit_runtime::base::console;
use libc::{FILE, c_char, c_int};
use parking_lot::RwLock;

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, list: &mut VaList) -> c_int;
    fn vfprintf(file: *mut FILE, format: *const c_char, list: &mut VaList) -> c_int;
    #[link_name = "jio_fprintf"]
    fn print(file: *mut FILE, format: *const c_char, ...) -> c_int;
    static stdout: *mut FILE;
    static stderr: *mut FILE;
}

type Print = unsafe extern "C" fn(*mut FILE, *const c_char, &mut VaList) -> c_int;

static HOSTS_PRINT: RwLock<Option<Print>> = RwLock::new(None);

/// Sends all that the VM prints to a host's hook.
///
/// # Safety
/// `hook` is 0, or a function like `vfprintf`.
pub unsafe fn print_through(hook: usize) {
    fn to_hook(is_error: bool, text: &str) {
        // SAFETY: the arguments are those of the format.
        unsafe { print(if is_error { stderr } else { stdout }, c"%.*s".as_ptr(), text.len() as c_int, text.as_ptr()) };
    }
    // SAFETY: the caller's promise.
    *HOSTS_PRINT.write() = unsafe { std::mem::transmute::<usize, Option<Print>>(hook) };
    *console::SINK.write() = (hook != 0).then_some(to_hook);
}

/// Unlike `vsnprintf`, this fails when the text does not fit.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: isize,
    format: *const c_char,
    list: &mut VaList,
) -> c_int {
    if size <= 0 {
        return -1;
    }
    // SAFETY: the caller's arguments are those of `vsnprintf`.
    let length = unsafe { vsnprintf(buffer, size as usize, format, list) };
    if length as isize >= size { -1 } else { length }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut FILE, format: *const c_char, list: &mut VaList) -> c_int {
    let print = HOSTS_PRINT.read().unwrap_or(vfprintf);
    // SAFETY: the caller's arguments are those of `vfprintf`.
    unsafe { print(file, format, list) }
}

variadic!(#[unsafe(no_mangle)] fn jio_snprintf(3, ...) => jio_vsnprintf);
variadic!(#[unsafe(no_mangle)] fn jio_fprintf(2, ...) => jio_vfprintf);
