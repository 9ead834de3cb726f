//! The `davit` command.

mod allocator;
mod boot;
mod cache;
mod fatal;
mod home;
mod jdk;
mod launch;
mod machine;
mod options;
mod settings;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

fn main() -> ExitCode {
    allocator::Allocator::tune();
    let options = match options::parse(std::env::args_os()) {
        Ok(options) => options,
        Err(exit) => return exit.report().into(),
    };
    if let options::Target::MakeHome(folder) = &options.target {
        let made = jdk::find(options.java_home.as_deref()).and_then(|jdk| home::make(folder, &jdk));
        let made = made.inspect_err(|message| eprintln!("{message}"));
        let made = made.inspect(|home| println!("Set JAVA_HOME to {} to run Java programs on davit.", home.display()));
        return if made.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    if let options::Target::CacheInfo | options::Target::CacheClear = options.target {
        return cache::manage(options.target == options::Target::CacheClear);
    }
    if let Err(message) = launch::check_jar(&options.target) {
        eprintln!("{message}");
        return ExitCode::FAILURE;
    }
    fatal::install(&options);
    // The first thread's stack has no size of the VM's choosing, so Java runs on another.
    let started =
        davit_runtime::threads::spawn_native(settings::stack_size(&options), move || match boot::start(&options) {
            Ok(thread) => launch::run(thread, &options),
            Err(message) => eprintln!("{message}"),
        });
    match started {
        // A launch ends the process, so the thread returns only from a failure to boot.
        Ok(thread) => drop(thread.join()),
        Err(error) => eprintln!("Error: Could not start the main thread: {error}"),
    }
    ExitCode::FAILURE
}
