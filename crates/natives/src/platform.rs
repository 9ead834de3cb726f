use crate::arch::CArguments;
use crate::env::{Env, JObject};
use crate::library::Library;
use crate::outbound::call_foreign;
use crate::support::required;
use davit_runtime::services::objects::strings;
use davit_runtime::{Handle, Result, Thread};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// Decodes text from the operating system in the locale's encoding, as libjava does for file names.
pub fn platform_string(thread: &Thread, text: &OsStr) -> Result<Handle> {
    if text.is_ascii() {
        return strings::from_mutf8(thread, text.as_bytes());
    }
    let decode = Library::java().symbol(c"JNU_NewStringPlatform").expect("libjava decodes platform strings");
    let terminated = [text.as_bytes(), b"\0"].concat();
    let mut arguments = CArguments::default();
    arguments.push(Env::of(thread).bits(), false);
    arguments.push(terminated.as_ptr() as u64, false);
    // SAFETY: it takes an environment and a C string, and returns a `jstring`.
    let string = unsafe {
        call_foreign(thread, &arguments, decode, |returned| {
            JObject::from_bits(returned.integer).get(thread).map(Handle::raw)
        })
    };
    required(thread, string?).map(|string| thread.handle(string))
}
