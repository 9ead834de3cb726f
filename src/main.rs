//! The `davit` command.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod allocator;
mod cache;
mod home;
mod launch;

use davit_runtime::base::console;
use davit_runtime::base::os::{native_stack_for, spawn_native};
use davit_vm::options::{self, Mode, Options, Target};
use davit_vm::{BootError, fatal, jdk};
use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

fn main() -> ExitCode {
    allocator::Allocator::tune();
    let options = match options::parse(std::env::args_os()) {
        Ok(options) => options,
        Err(exit) => return exit.report().into(),
    };
    console::IS_OUT_DIVERTED.store(options.flags.is_on("DisplayVMOutputToStderr"), Relaxed);
    console::SHOWS_WARNINGS.store(options.flags.is_on("PrintWarnings"), Relaxed);
    run(options).unwrap_or_else(|message| {
        console::error(message);
        ExitCode::FAILURE
    })
}

/// The error is a whole message for the user.
fn run(options: Options) -> Result<ExitCode, String> {
    let jdk = || jdk::find(options.java_home.as_deref());
    match &options.target {
        _ if options.flags.is_on("PrintFlagsInitial") => console::out(davit_flags::Flags::default().table()),
        Target::MakeHome(folder) => {
            let home = home::make(folder, &jdk()?)?;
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
    Ok(ExitCode::SUCCESS)
}

/// A launch ends the process, so this returns only from a failure to boot.
fn start_vm(mut options: Options) -> Result<ExitCode, String> {
    launch::check_jar(&options.target)?;
    fatal::install(&options);
    std::panic::set_hook(Box::new(fatal::report_panic));
    // The first thread's stack has no size of the VM's choosing, so Java runs on another.
    let stack_size = native_stack_for(davit_vm::stack_size(&options), options.mode == Mode::Compile);
    let started = spawn_native("main", stack_size, move || match davit_vm::create(&mut options) {
        Ok(thread) => launch::run(thread, &options),
        Err(BootError(message)) => message,
    });
    let main = started.map_err(|error| format!("Error: Could not start the main thread: {error}"))?;
    main.join().unwrap_or_default().map_or(Ok(ExitCode::FAILURE), Err)
}
