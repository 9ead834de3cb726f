//! A home's `bin/java`, `bin/javac` and so on: loads the home's `libjvm.so`, and leaves the rest to that.
//!
//! A home outlives the davit that made it, so the library's name and its entry never change.

#![no_std]
#![no_main]

use core::ffi::{c_char, c_int, c_void};

const NOW_AND_GLOBAL: c_int = 0x102;

#[link(name = "c")]
#[link(name = "dl")]
unsafe extern "C" {
    fn dlopen(path: *const c_char, mode: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<extern "C" fn() -> c_int>;
    fn dlerror() -> *const c_char;
    fn dprintf(descriptor: c_int, format: *const c_char, ...) -> c_int;
    safe fn abort() -> !;
}

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    let message = c"Error: davit is gone (%s). Delete this JDK home, and run davit --make-home again.\n";
    // SAFETY: the strings are terminated, the entry has that type, and after a failure `dlerror` gives a string.
    unsafe {
        let library = dlopen(c"$ORIGIN/../lib/server/libjvm.so".as_ptr(), NOW_AND_GLOBAL);
        match if library.is_null() { None } else { dlsym(library, c"davit_home_main".as_ptr()) } {
            Some(entry) => return entry(),
            None => dprintf(2, message.as_ptr(), dlerror()),
        };
    }
    1
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}
