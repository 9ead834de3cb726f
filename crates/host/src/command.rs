//! The `davit` command, and a home's `java` and tools.

use crate::{allocator, cache, launch};
use davit_heap::memory::LIMITS;
use davit_runtime::base::os::{native_stack_for, spawn_native};
use davit_runtime::base::{console, standby};
use davit_vm::jdk;
use davit_vm::options::{self, Mode, Options, Target, tools};
use std::env;
use std::ffi::{OsStr, OsString, c_int};

/// Gives the exit status, unless a VM ends the process.
#[inline(never)]
pub fn run() -> c_int {
    run_with(env::args_os().skip(1).collect())
}

/// The entry of a home's programs, which differ in their names only.
#[unsafe(no_mangle)]
extern "C" fn davit_home_main() -> c_int {
    let program = env::current_exe().unwrap_or_default();
    let tool = tools::names().find(|tool| program.ends_with(tool));
    let option = if tool.is_some() { "-J--java-home=" } else { "--java-home=" };
    let home = davit_home::own_home().map(|home| OsString::from_iter([OsStr::new(option), home.as_ref()]));
    run_with(
        tool.map(|tool| format!("--tool={tool}").into())
            .into_iter()
            .chain(home)
            .chain(env::args_os().skip(1))
            .collect(),
    )
}

fn run_with(arguments: Vec<OsString>) -> c_int {
    allocator::Allocator::tune();
    occupy_standard_streams();
    match options::parse(arguments) {
        Ok(options) => obey(options).unwrap_or_else(|message| {
            console::error(message);
            1
        }),
        Err(exit) => exit.report().into(),
    }
}

/// If one is closed, the next file to be opened would get what is meant for it.
fn occupy_standard_streams() {
    let mut streams = [0, 1, 2].map(|fd| libc::pollfd { fd, events: 0, revents: 0 });
    // SAFETY: the count is the array's.
    unsafe { libc::poll(streams.as_mut_ptr(), streams.len() as _, 0) };
    for _ in streams.iter().filter(|stream| stream.revents & libc::POLLNVAL != 0) {
        // SAFETY: the path is terminated. The kernel gives the lowest free descriptor.
        unsafe { libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) };
    }
}

/// The error is a whole message for the user.
fn obey(options: Options) -> Result<c_int, String> {
    let jdk = || jdk::find(options.java_home.as_deref());
    match &options.target {
        _ if options.flags.is_on("PrintFlagsInitial") => console::out(davit_flags::Flags::default().table()),
        Target::MakeHome(folder) => {
            let home = davit_home::make(folder, &jdk()?.home, &Vec::from_iter(tools::names()))?;
            console::out(format_args!("Set JAVA_HOME to {} to run Java programs on davit.", home.display()));
        }
        Target::CacheInfo | Target::CacheClear => cache::manage(options.target == Target::CacheClear)?,
        Target::FullVersion(options::Stream::Stdout) => console::out(format_args!("openjdk {}", jdk()?.full_version)),
        Target::FullVersion(_) => console::error(format_args!("openjdk full version \"{}\"", jdk()?.full_version)),
        Target::InternalVersion => {
            let (name, jdk) = (davit_natives::settings::VM_NAME, jdk()?);
            console::out(format_args!("{name} ({}) for linux-amd64 JRE ({})", jdk.vm_version(), jdk.full_version));
        }
        _ => return start_vm(options),
    }
    Ok(0)
}

/// A launch ends the process, so this returns only from a failure to boot.
fn start_vm(mut options: Options) -> Result<c_int, String> {
    launch::check_jar(&options.target)?;
    // The first thread's stack has no size of the VM's choosing, so Java runs on another.
    let stack_size = native_stack_for(davit_vm::stack_size(&options), options.mode == Mode::Compile);
    // An agent would see the threads start late.
    let start_services = options.agents.is_empty().then(standby::promise);
    let started = spawn_native("main", stack_size, move || match davit_vm::create(&mut options) {
        Ok(thread) => launch::run(thread, &options),
        Err(error) => error.message,
    });
    let main = started.map_err(|error| format!("Error: Could not start the main thread: {error}{}", LIMITS.note()))?;
    load_locale();
    start_services.into_iter().for_each(|start| start());
    main.join().unwrap_or_default().map_or(Ok(1), Err)
}

/// The class library soon asks for the locale and the time zone. The C library keeps their files once it has read them, and
/// this thread has nothing else to do.
fn load_locale() {
    unsafe extern "C" {
        safe fn tzset();
    }
    // SAFETY: the name is terminated, and the locale is never freed.
    unsafe { libc::newlocale(libc::LC_ALL_MASK, c"".as_ptr(), std::ptr::null_mut()) };
    tzset();
}
