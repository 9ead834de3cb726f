//! Creates the VM and starts the class library, in the order that the JDK's own code requires.

use crate::ending::Ending;
use crate::options::{JAVA_AGENT, Options, is_java_agent};
use crate::{archive, ergonomics, fatal, hooks, jdk, machine, settings};
use davit_jit::Jit;
use davit_runtime::base::console;
use davit_runtime::model::{Engine, TierPolicy};
use davit_runtime::operations::boot_layer;
use davit_runtime::operations::create::Failure;
use davit_runtime::services::classes::define::bootstrap;
use davit_runtime::services::objects::exceptions::*;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{Handle, KnownClass, KnownMethod, Result, Thread, Thrown, Vm};
use davit_tools::{commands, jvmti};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

davit_runtime::known! {
    UNSAFE_CONSTANTS = "jdk/internal/misc/UnsafeConstants" {
        ADDRESS_SIZE: i32 = "ADDRESS_SIZE0",
        PAGE_SIZE: i32 = "PAGE_SIZE",
        UNALIGNED_ACCESS: u8 = "UNALIGNED_ACCESS",
    }
    STRING = "java/lang/String" { COMPACT_STRINGS: u8 = "COMPACT_STRINGS" }
    REFLECTED_METHOD = "java/lang/reflect/Method" {}
}

static INIT_PHASE_1: KnownMethod = KnownMethod::new(&known::SYSTEM, "initPhase1", "()V");
static INIT_PHASE_2: KnownMethod = KnownMethod::new(&known::SYSTEM, "initPhase2", "(ZZ)I");
static INIT_PHASE_3: KnownMethod = KnownMethod::new(&known::SYSTEM, "initPhase3", "()V");

const FAILURE: &str = "Error occurred during initialization of VM";

#[derive(Default)]
pub struct BootError {
    /// A whole one for the user, unless the class library has printed one.
    pub message: Option<String>,
    pub lacks_memory: bool,
}

impl From<String> for BootError {
    fn from(cause: String) -> BootError {
        BootError { message: Some(format!("{FAILURE}\n{cause}")), lacks_memory: false }
    }
}

impl From<Failure> for BootError {
    fn from(failure: Failure) -> BootError {
        match failure {
            Failure::Jdk(cause) => cause.into(),
            Failure::Memory(cause) => BootError { lacks_memory: true, ..cause.into() },
        }
    }
}

/// Makes the current thread Java's main thread. A process can do this once.
pub fn create(options: &mut Options) -> std::result::Result<&'static Thread, BootError> {
    let jdk = jdk::find(options.java_home.as_deref())
        .map_err(|message| BootError { message: Some(message), lacks_memory: false })?;
    ergonomics::conclude(options, jdk.major)?;
    prepare_process(options);
    let engine = Engine {
        run: davit_interpreter::run,
        interpreter_entry: davit_interpreter::interpreter_entry(),
        native_entry: davit_interpreter::native_entry(),
        remember: davit_runtime_stubs::arch::barrier::remember as *const () as usize,
        settle: davit_runtime_stubs::arch::barrier::settle as *const () as usize,
        first_instruction: davit_interpreter::first_instruction(),
        revised_instruction: davit_interpreter::revised_instruction(),
        resumption: davit_interpreter::resume_entry(),
        enter_continuation: davit_interpreter::enter_continuation,
        observe: davit_interpreter::observe,
        rebind: davit_interpreter::rebind,
        bind_native: davit_natives::bind_native,
        stubs: davit_runtime_stubs::table(),
    };
    let jit = settings::jit(options).map(Jit::create);
    Vm::create(settings::runtime(options, &jdk), engine, jit.map(|jit| jit as &dyn TierPolicy))?;
    options.flags.conclude("UseCompressedOops", !davit_abi::reference::is_wide());
    let options = &*options;
    fatal::install(options);
    davit_tools::signals::survive_failed_writes();
    if options.log != Default::default() {
        // A log that cannot be written is no reason to stop the program.
        davit_tools::log::configure(|log| log.clone_from(&options.log)).into_iter().for_each(console::warn);
    }
    jit.into_iter().for_each(Jit::listen);
    let ending = Ending { prints_stats: options.stats.into() };
    davit_natives::configure(settings::natives(options, &jdk, Box::new(move || ending.run())));
    options.agents.iter().filter(|agent| !is_java_agent(agent)).try_for_each(|agent| jvmti::load_at_start(agent))?;
    if let Some(jit) = jit.filter(|_| options.cache) {
        archive::open(jit, &settings::program_name(options));
    }
    let thread =
        Thread::attach().map_err(|error| Failure::Memory(format!("{error}{}", davit_heap::memory::LIMITS.note())))?;
    // The first classes of the image are being read meanwhile.
    davit_natives::load_libjava(thread)?;
    bootstrap(thread).map_err(|thrown| describe(thread, thrown))?;
    if !thread.scope(|| start_library(thread, options).map_err(|thrown| describe(thread, thrown)))? {
        // The module system has said why.
        return Err(BootError::default());
    }
    if options.flags.is_on("StartAttachListener") && davit_natives::settings::settings().attach {
        davit_tools::attach::start_listener();
    }
    jvmti::announce_init(thread);
    start_agents(thread, options)?;
    thread.scope(|| start_services(thread, options).map_err(|thrown| describe(thread, thrown)))?;
    Ok(thread)
}

/// Does what flags ask for before there is a VM.
fn prepare_process(Options { flags, vm_arguments, .. }: &Options) {
    if flags.is_on("PrintVMOptions") {
        let given = vm_arguments.iter().filter_map(|word| word.to_str()?.strip_prefix("-XX:"));
        given.for_each(|flag| console::out(format_args!("VM option '{flag}'")));
    }
    if flags.is_on("PrintCommandLineFlags") {
        console::out(flags.command_line());
    }
    if flags.is_on("PrintFlagsFinal") {
        console::out(flags.table());
    }
    if flags.is_on("MaxFDLimit") {
        machine::raise_open_file_limit();
    }
    if flags.real("SelfDestructTimer") > 0.0 {
        hooks::exit_after(flags.real("SelfDestructTimer"));
    }
}

fn start_agents(thread: &Thread, options: &Options) -> std::result::Result<(), String> {
    options.agents.iter().filter(|agent| is_java_agent(agent)).try_for_each(|agent| {
        let load = || davit_tools::agents::load_agent(thread, OsStr::from_bytes(&agent.as_bytes()[JAVA_AGENT.len()..]));
        thread.scope(|| load().map_err(|thrown| format!("{} failed: {}", agent.display(), describe(thread, thrown))))
    })
}

fn start_services(thread: &Thread, options: &Options) -> Result<()> {
    let lines = |flag| options.flags.text(flag).unwrap_or_default().to_string_lossy().into_owned();
    lines("FlightRecorderOptions").lines().try_for_each(|line| commands::configure_recorder(thread, line))?;
    lines("StartFlightRecording").lines().try_for_each(|line| commands::start_recording(thread, line))?;
    if options.starts_management() { commands::start_management(thread) } else { Ok(()) }
}

/// Says whether the module system has started.
fn start_library(thread: &Thread, options: &Options) -> Result<bool> {
    let initialise = |classes: &[&KnownClass]| classes.iter().try_for_each(|class| class.initialised(thread).map(drop));
    initialise(&[&known::OBJECT, &STRING])?;
    COMPACT_STRINGS.set_static(davit_runtime::vm().config.compact_strings.into());
    initialise(&[&known::SYSTEM, &known::CLASS, &OUT_OF_MEMORY, &STACK_OVERFLOW])?;
    thread.make_spare_errors()?;

    let system = thread.construct(known::THREAD_GROUP_CLASS.get(), "()V", &[])?;
    let name = strings::from_rust(thread, "main")?;
    let arguments = [system.into(), name.into()];
    let group = thread.construct(
        known::THREAD_GROUP_CLASS.get(),
        "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
        &arguments,
    )?;
    davit_natives::attachment::become_java_thread(thread, Some(group), Some(name), false)?;

    initialise(&[&known::MODULE, &UNSAFE_CONSTANTS])?;
    ADDRESS_SIZE.set_static(size_of::<usize>() as i32);
    PAGE_SIZE.set_static(davit_heap::memory::PAGE as i32);
    UNALIGNED_ACCESS.set_static(1);
    initialise(&[&REFLECTED_METHOD, &known::FINALIZER])?;
    thread.call(INIT_PHASE_1.get(), &[])?;
    davit_tools::signals::start_signal_dispatcher(thread, archive::start_saving)?;
    if davit_runtime::services::release::reflects_through_method_handles() {
        initialise(&[&known::METHOD_HANDLE, &known::MEMBER_NAME, &known::METHOD_HANDLE_NATIVES])?;
    }
    jvmti::announce_start(thread, true);
    if !thread.scope(|| start_modules(thread, options))? {
        return Ok(false);
    }
    // Identity hashes are then the same whether or not the boot layer came from the cache.
    thread.restart_hashes();
    jvmti::announce_start(thread, false);
    thread.call(INIT_PHASE_3.get(), &[]).map(|_| true)
}

fn start_modules(thread: &Thread, options: &Options) -> Result<bool> {
    let is_default = settings::has_default_boot_layer(options);
    let is_restored = is_default && thread.scope(|| boot_layer::restore(thread))?;
    // The arguments ask for errors on standard output, without a stack trace.
    let has_started = thread.call(INIT_PHASE_2.get(), &[false.into(), false.into()])?.int() == 0;
    if has_started && is_default && !is_restored {
        boot_layer::keep(thread)?;
    }
    Ok(has_started)
}

/// An exception and its causes, without running Java, which may not work yet.
fn describe(thread: &Thread, thrown: Thrown) -> String {
    let cause = |&exception: &Handle| exception.get(&known::THROWABLE_CAUSE).filter(|&cause| cause != exception);
    let chain = std::iter::successors(Some(thread.take_exception(thrown)), cause).take(16).map(|exception| {
        let message = exception.get(&known::THROWABLE_MESSAGE).map(|text| format!(": {}", strings::to_rust(text)));
        let frames = davit_runtime::services::objects::backtrace::frames(exception);
        let trace: String = frames.iter().map(|frame| format!("\n\tat {frame}")).collect();
        format!("{}{}{trace}", exception.class(), message.unwrap_or_default())
    });
    chain.collect::<Vec<_>>().join("\nCaused by: ")
}
