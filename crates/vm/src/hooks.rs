//! What flags ask for when something goes wrong: shell commands, a crash or an exit.

use davit_runtime::Thread;
use davit_runtime::base::console;
use parking_lot::Mutex;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

/// Runs the commands of `OnError` or `OnOutOfMemoryError` in turn. `%p` in them is the process id.
pub fn run_commands(flag: &str, commands: &OsStr) {
    console::out(format_args!("# -XX:{flag}=\"{}\"", commands.display()));
    for command in commands.as_bytes().split(|byte| b";\n".contains(byte)).map(<[u8]>::trim_ascii_start) {
        let command = String::from_utf8_lossy(command);
        let pieces: Vec<_> = command.split("%%").map(|it| it.replace("%p", &std::process::id().to_string())).collect();
        let command = pieces.join("%");
        if !command.is_empty() {
            // HotSpot's two messages differ in this space.
            let gap = if flag == "OnError" { " " } else { "" };
            console::out(format_args!("#   Executing /bin/sh -c \"{command}\"{gap}..."));
            if let Err(error) = Command::new("/bin/sh").args(["-c", &command]).status() {
                console::warn(format_args!("cannot run -XX:{flag}: {error}"));
            }
        }
    }
}

/// Acts on the first `OutOfMemoryError` only.
pub fn on_out_of_memory(message: &str) {
    static HAS_ACTED: Mutex<bool> = Mutex::new(false);
    // Other threads that run out meanwhile would let go of what the dump is to show.
    let mut has_acted = HAS_ACTED.try_lock().unwrap_or_else(|| Thread::current().blocking(|| HAS_ACTED.lock()));
    if std::mem::replace(&mut *has_acted, true) {
        return;
    }
    let flags = davit_natives::settings::settings().flags.read().clone();
    if flags.is_on("HeapDumpOnOutOfMemoryError") {
        console::out(format_args!("java.lang.OutOfMemoryError: {message}"));
        davit_tools::heap_dump::as_flags_ask(Thread::current(), &flags);
    }
    drop(has_acted);
    if let Some(commands) = flags.text("OnOutOfMemoryError") {
        console::out(format_args!("#\n# java.lang.OutOfMemoryError: {message}"));
        // A command such as `jstack %p` waits for the VM to stop this thread.
        Thread::current().blocking(|| run_commands("OnOutOfMemoryError", &commands));
    }
    assert!(!flags.is_on("CrashOnOutOfMemoryError"), "aborting due to java.lang.OutOfMemoryError: {message}");
    if flags.is_on("ExitOnOutOfMemoryError") {
        console::out(format_args!("Terminating due to java.lang.OutOfMemoryError: {message}"));
        davit_tools::counters::withdraw();
        // SAFETY: it ends the process.
        unsafe { libc::_exit(3) }
    }
}

/// `SelfDestructTimer`.
pub fn exit_after(minutes: f64) {
    _ = davit_runtime::base::os::spawn_native("self-destruct", 0, move || {
        std::thread::sleep(std::time::Duration::from_secs_f64(minutes * 60.0));
        console::out("VM self-destructed");
        // SAFETY: it ends the process.
        unsafe { libc::_exit(255) }
    });
}
