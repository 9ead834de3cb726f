//! The `jio_*` forms of `printf`.

use crate::arch::{VaList, variadic};
use libc::{FILE, c_char, c_int};

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, list: &mut VaList) -> c_int;
    fn vfprintf(file: *mut FILE, format: *const c_char, list: &mut VaList) -> c_int;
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
    // SAFETY: the caller's arguments are those of `vfprintf`.
    unsafe { vfprintf(file, format, list) }
}

variadic!(#[unsafe(no_mangle)] fn jio_snprintf(3, ...) => jio_vsnprintf);
variadic!(#[unsafe(no_mangle)] fn jio_fprintf(2, ...) => jio_vfprintf);
