//! The report of a fatal error: a Rust panic, or a fault in native or generated code.
//!
//! The process is in an unknown state by then. So the report is written piece by piece, from the safest to the least
//! safe, and a second fault or an alarm ends the process with what has been written.

use crate::arch::SignalContext;
use crate::options::{Options, Stream, Target};
use crate::{chaining, hooks};
use davit_heap::memory::LIMITS;
use davit_runtime::base::host::ABORT_HOOK;
use davit_runtime::base::{os, stats};
use davit_runtime::frames::code;
use davit_runtime::{Thread, Vm};
use std::ffi::{OsString, c_int, c_void};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

const FAULTS: [(c_int, &str); 5] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGABRT, "SIGABRT"),
];
/// What a shell reports for a process that aborted, as HotSpot does.
const EXIT_STATUS: c_int = 134;
const DEADLINE_SECONDS: u32 = 20;
const MOST_FRAMES: usize = 200;

struct Context {
    path: PathBuf,
    /// Where the report goes in place of a file.
    stream: Option<Stream>,
    is_silent: bool,
    is_embedded: bool,
    commands: Option<OsString>,
    options: String,
}

static CONTEXT: OnceLock<Context> = OnceLock::new();
/// The id of the thread that is writing the report.
static REPORTER: AtomicI32 = AtomicI32::new(0);

/// Compiled code relies on these handlers, so this comes before any runs.
pub fn install(options: &Options) {
    let path = options.flags.text("ErrorFile").unwrap_or("davit_err_pid%p.log".into());
    let path = path.to_string_lossy().replace("%p", &std::process::id().to_string()).into();
    // A property's value may be a secret, and options may come from the environment.
    let words = options.vm_arguments.iter().map(|word| word.to_string_lossy());
    let words: Vec<_> = words
        .map(|word| {
            word.split_once('=')
                .filter(|_| !is_plain_flag(&word))
                .map_or(word.to_string(), |(name, _)| format!("{name}=..."))
        })
        .collect();
    let streams = [("ErrorFileToStdout", Stream::Stdout), ("ErrorFileToStderr", Stream::Stderr)];
    CONTEXT.get_or_init(|| Context {
        path,
        stream: streams.into_iter().find_map(|(flag, stream)| options.flags.is_on(flag).then_some(stream)),
        is_silent: options.flags.is_on("SuppressFatalErrorMessage"),
        is_embedded: options.target == Target::Host,
        commands: options.flags.text("OnError"),
        options: words.join(" "),
    });
    chaining::install(FAULTS.iter().map(|fault| fault.0), on_fault);
    // A host that is written in Rust has a hook of its own.
    std::panic::set_hook(Box::new(|panic| report(|| format!("davit {panic}").replace('\n', " "), None)));
}

fn is_plain_flag(word: &str) -> bool {
    word.starts_with("-XX:")
        && word.rsplit('=').next().is_some_and(|value| value.starts_with(|c: char| c.is_ascii_digit()))
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, registers: *mut c_void) {
    // SAFETY: the kernel passes both.
    let (address, context) = unsafe { ((*info).si_addr(), &mut *registers.cast::<SignalContext>()) };
    // SAFETY: the signal is being handled.
    if unsafe { context.redirect_trap(signal, address as usize) } {
        return;
    }
    // A thread's first look at a library's thread-locals allocates, so this one is kept from most of a host's faults.
    let recovery = || Thread::try_current().map_or(0, |thread| thread.fault_recovery.load(SeqCst));
    if signal == libc::SIGBUS && recovery() != 0 {
        context.resume_at(recovery());
        return;
    }
    let pc = context.pc();
    // SAFETY: they are this handler's arguments.
    if code::find(pc).is_none() && REPORTER.load(SeqCst) == 0 && unsafe { chaining::pass_on(signal, info, registers) } {
        return;
    }
    if CONTEXT.get().is_some_and(|it| it.is_embedded) && os::is_foreign() && Thread::try_current().is_none() {
        return chaining::die_of(signal);
    }
    let name = FAULTS.iter().find(|fault| fault.0 == signal).map_or("A signal", |fault| fault.1);
    report(|| format!("{name} at pc {pc:#x}, address {address:p}{}", LIMITS.note()), Some(context));
}

extern "C" fn give_up(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
    finish()
}

/// Runs `-XX:OnError`'s commands, however far the report has got, and ends the process.
fn finish() -> ! {
    static IS_FINISHING: AtomicBool = AtomicBool::new(false);
    let commands = CONTEXT.get().and_then(|context| context.commands.as_ref());
    if let Some(commands) = commands.filter(|_| !IS_FINISHING.swap(true, SeqCst)) {
        // SAFETY: it has no preconditions. A debugger, or a dump of the core, may take any time.
        unsafe { libc::alarm(0) };
        // A command such as `jstack %p` waits for the VM to stop this thread.
        if let Some(thread) = Thread::try_current().filter(|thread| thread.is_running()) {
            thread.become_safe();
        }
        hooks::run_commands("OnError", commands);
    }
    end_process()
}

fn end_process() -> ! {
    ABORT_HOOK.call(0);
    // SAFETY: it ends the process.
    unsafe { libc::_exit(EXIT_STATUS) }
}

/// `cause` may fail in turn, since it allocates.
fn report(cause: impl FnOnce() -> String, registers: Option<&SignalContext>) -> ! {
    // SAFETY: none of these calls has a precondition.
    unsafe {
        match REPORTER.compare_exchange(0, libc::gettid(), SeqCst, SeqCst) {
            Ok(_) => {}
            Err(reporter) if reporter == libc::gettid() => finish(),
            Err(_) => loop {
                libc::pause();
            },
        }
        chaining::handle(libc::SIGALRM, give_up);
        libc::alarm(DEADLINE_SECONDS);
    }
    let context = CONTEXT.get().expect("`install` has set it");
    if context.is_silent {
        end_process()
    }
    let (cause, mut console) = (&cause(), std::io::stderr());
    _ = writeln!(console, "#\n# A fatal error has occurred in davit: {cause}");
    _ = match context.stream.ok_or_else(|| File::create(&context.path)) {
        Ok(Stream::Stdout) => write_report(&mut std::io::stdout(), cause, &context.options, registers),
        Ok(Stream::Stderr) => write_report(&mut console, cause, &context.options, registers),
        Err(Ok(mut file)) => {
            let path = std::path::absolute(&context.path).unwrap_or_default();
            _ = writeln!(console, "# The report is in {}\n#", path.display());
            write_report(&mut file, cause, &context.options, registers)
        }
        Err(Err(error)) => {
            _ = writeln!(console, "# {} cannot be written ({error}), so the report follows\n#", context.path.display());
            write_report(&mut console, cause, &context.options, registers)
        }
    };
    finish()
}

fn write_report(
    out: &mut dyn Write,
    cause: &str,
    options: &str,
    registers: Option<&SignalContext>,
) -> std::io::Result<()> {
    writeln!(out, "davit {}\n\nCause: {cause}\n\nOptions: {options}", env!("CARGO_PKG_VERSION"))?;
    if let Some(vm) = Vm::get() {
        writeln!(out, "JDK: {}\nUptime: {:.3?}", vm.config.java_home.display(), vm.started.elapsed())?;
        let usage =
            vm.heap.try_usage().map(|usage| format!("{} KB used of {} KB", usage.used >> 10, usage.capacity >> 10));
        let usage = usage.unwrap_or("being collected".into());
        let (minor, full) = (stats::MINOR_COLLECTIONS.get(), stats::FULL_COLLECTIONS.get());
        writeln!(
            out,
            "\nHeap: {usage}, at most {} KB; {minor} minor and {full} full collections",
            vm.heap.max_size() >> 10
        )?;
    }
    let pc = registers.map_or(0, SignalContext::pc);
    let compiled = code::find(pc);
    if let Some(code) = compiled {
        writeln!(out, "\nCompiled method: {}, at offset {:#x}", code.methods[0], pc - code.addresses.start)?;
    }
    writeln!(out, "\nNative frames:\n{}", std::backtrace::Backtrace::force_capture())?;
    let Some(thread) = Thread::try_current() else { return writeln!(out, "Thread: not a Java thread") };
    writeln!(out, "Thread: \"{}\"\n\nJava frames:", thread.name())?;
    if compiled.is_some() {
        // The method that faulted has no site there, but its callers have.
        thread.exit_frame.set(registers.map_or(0, SignalContext::frame_pointer));
    }
    thread.frames().take(MOST_FRAMES).try_for_each(|frame| writeln!(out, "\tat {frame}"))
}
