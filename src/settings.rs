//! From the command line's options to the settings of the VM's parts.

use crate::jdk::Jdk;
use crate::machine;
use crate::options::{Mode, Options, Target, Verify};
use davit_heap::MAX_HEAP;
use davit_runtime::{Config, Thread, Verification, stats, threads};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Once, OnceLock};

const MB: u64 = 1 << 20;
const SMALLEST_HEAP: u64 = 2 * MB;

static PRINT_STATS: AtomicBool = AtomicBool::new(false);

pub fn stack_size(options: &Options) -> usize {
    options.stack_size.filter(|&size| size != 0).unwrap_or(MB) as usize
}

fn processors(options: &Options) -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    let detect = || *COUNT.get_or_init(|| machine::processors(options.container_support));
    options.active_processors.map_or_else(detect, |count| count as usize)
}

fn heap(options: &Options) -> Result<davit_heap::Config, String> {
    let initial = options.initial_heap.unwrap_or(0);
    let max = options.max_heap.unwrap_or_else(|| {
        let memory = options.max_ram.unwrap_or_else(|| machine::memory(options.container_support));
        // A small machine would leave too little at a quarter.
        let share = options.max_ram_percentage.map_or((memory / 4).max((memory / 2).min(128 * MB)), |percentage| {
            (memory as f64 * percentage / 100.0) as u64
        });
        share.clamp(8 * MB, MAX_HEAP as u64).max(initial)
    });
    if max > MAX_HEAP as u64 {
        return Err(format!("The heap can be at most {}g, because references have 32 bits", MAX_HEAP >> 30));
    } else if max < SMALLEST_HEAP {
        return Err("Too small maximum heap".into());
    } else if initial > max {
        return Err("Initial heap size set to a larger value than the maximum heap size".into());
    }
    Ok(davit_heap::Config {
        max_eden_size: options.young_size.unwrap_or(max) as usize,
        initial_size: initial.max(options.young_size.unwrap_or(0).saturating_mul(4)).min(max) as usize,
        max_size: max.next_multiple_of(MB) as usize,
        threads: options.collector_threads.map_or_else(|| processors(options), |count| count as usize),
        poison: options.gc_stress_interval.is_some(),
        verify: options.verify_heap,
    })
}

pub fn runtime(options: &Options, jdk: &Jdk) -> Result<Config, String> {
    let gc_log: Option<Box<dyn Write + Send>> = match &options.log_gc_file {
        Some(path) => match std::fs::File::create(path) {
            Ok(file) => Some(Box::new(file)),
            Err(error) => {
                eprintln!("davit: cannot log to {}: {error}", path.display());
                None
            }
        },
        None => options.log_gc.then(|| Box::new(std::io::stdout()) as _),
    };
    let patches = (0..).map_while(|index| options.property(&format!("jdk.module.patch.{index}")));
    let patches = patches.filter_map(|patch| patch.to_str()?.split_once('='));
    Ok(Config {
        java_home: jdk.home.clone(),
        release: jdk.major,
        heap: heap(options)?,
        stack_size: stack_size(options),
        verification: match options.verify {
            Verify::None => Verification::None,
            Verify::Remote => Verification::Remote,
            Verify::All => Verification::All,
        },
        enable_preview: options.enable_preview,
        boot_class_path: options.boot_class_path_append.clone(),
        module_patches: patches
            .map(|(module, paths)| (module.into(), std::env::split_paths(paths).collect()))
            .collect(),
        compact_strings: options.compact_strings,
        links_call_sites: !has_property_under(options, &["jdk.internal.lambda.", "jdk.invoke.", "java.lang.invoke."]),
        // A bias belongs to an OS thread, and a virtual thread's locks move between those.
        biased_locking: options.biased_locking.unwrap_or(false) && jdk.major < 21,
        hash_mode: options.hash_code,
        max_stack_trace_depth: options.max_stack_trace_depth as usize,
        show_hidden_frames: options.show_hidden_frames,
        stress_interval: options.gc_stress_interval,
        log_class_loading: options.log_class_loading,
        gc_log: gc_log.map(Into::into),
        on_out_of_memory: Box::new(out_of_memory_actions(options.clone())),
    })
}

/// What the flags ask for at the first `OutOfMemoryError`.
fn out_of_memory_actions(options: Options) -> impl Fn(&str) + Send + Sync {
    let first = Once::new();
    move |message| {
        first.call_once(|| {
            if options.heap_dump_on_out_of_memory {
                eprintln!("davit: -XX:+HeapDumpOnOutOfMemoryError is set, but davit cannot write heap dumps");
            }
            if let Some(commands) = &options.on_out_of_memory {
                let commands = commands.to_string_lossy().replace("%p", &std::process::id().to_string());
                println!("#\n# java.lang.OutOfMemoryError: {message}\n#   Executing /bin/sh -c \"{commands}\"...");
                if let Err(error) = std::process::Command::new("/bin/sh").args(["-c", &commands]).status() {
                    eprintln!("davit: cannot run -XX:OnOutOfMemoryError: {error}");
                }
            }
            assert!(!options.crash_on_out_of_memory, "aborting due to java.lang.OutOfMemoryError: {message}");
            if options.exit_on_out_of_memory {
                println!("Terminating due to java.lang.OutOfMemoryError: {message}");
                // SAFETY: it ends the process.
                unsafe { libc::_exit(3) }
            }
        });
    }
}

/// `None` when the VM only interprets.
pub fn jit(options: &Options) -> Option<davit_jit::Settings> {
    /// HotSpot's default, which other values scale davit's thresholds by.
    const COMPILE_THRESHOLD: f64 = 10_000.0;
    (options.mode != Mode::Interpret).then(|| davit_jit::Settings {
        compiles_everything: options.mode == Mode::Compile,
        is_batch: options.batch,
        optimises: options.tiered_stop_at_level == 4,
        is_stressed: options.stress_compiler,
        listed: options.print_code.clone(),
        threshold_scale: options
            .compile_threshold
            .map_or(if options.stress_compiler { 0.02 } else { 1.0 }, |count| f64::from(count) / COMPILE_THRESHOLD),
        prints_compilations: options.print_compilation,
        writes_perf_map: options.perf_map,
        cached_program: options.cache.then(|| program_name(options)),
        may_run_ahead: options.mode == Mode::Mixed
            && processors(options) > 1
            && options.verify != Verify::All
            && !options.log_class_loading
            && options.agents.is_empty()
            && options.boot_class_path_append.is_empty()
            && options.property("jdk.module.patch.0").is_none()
            && options.gc_stress_interval.is_none(),
    })
}

fn has_property_under(options: &Options, prefixes: &[&str]) -> bool {
    options.properties.iter().any(|(name, _)| prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)))
}

/// Whether nothing on the command line bears on the boot layer or the built-in class loaders.
pub fn has_default_boot_layer(options: &Options) -> bool {
    const BEARING: [&str; 4] = ["jdk.module.", "jdk.system.module.", "jdk.boot.", "java.system.class.loader"];
    const HASHES_BY_THREAD: u8 = 5;
    !has_property_under(options, &BEARING)
        && options.boot_class_path_append.is_empty()
        && options.hash_code == HASHES_BY_THREAD
}

/// The main class, jar or module. The class path is left out, since it may name fresh temporary files every time.
fn program_name(options: &Options) -> Vec<u8> {
    match &options.target {
        // Most of what a source file's run compiles is javac.
        Target::Source(_) => b"source".into(),
        target => format!("{target:?}").into(),
    }
}

pub fn natives(options: &Options) -> davit_natives::Settings {
    PRINT_STATS.store(options.stats, Relaxed);
    let assertions = &options.assertions;
    let packages = assertions.packages.iter().map(|(package, enabled)| (format!("{package}..."), *enabled));
    davit_natives::Settings {
        properties: options.properties.clone(),
        vm_info: match options.mode {
            Mode::Interpret => "interpreted mode",
            Mode::Compile => "compiled mode",
            Mode::Mixed => "mixed mode",
        },
        vm_arguments: options.vm_arguments.clone(),
        assertions: packages.chain(assertions.classes.iter().cloned()).collect(),
        user_assertions: assertions.user_default,
        system_assertions: assertions.system_default,
        max_direct_memory: options.max_direct_memory,
        processors: processors(options),
        disable_explicit_gc: options.disable_explicit_gc,
        helpful_null_messages: options.helpful_null_messages,
        reduce_signal_usage: options.reduce_signal_usage,
        attach: options.attach,
        dynamic_agents: options.dynamic_agents,
        before_exit,
    }
}

/// Writes the cache, and prints `--stats` as lines of a label, a colon and a number. The current thread is running.
pub fn before_exit() {
    davit_jit::finish();
    davit_natives::detach_listener();
    if PRINT_STATS.swap(false, Relaxed) {
        let mut counters = vec![("interpreted invocations", threads::interpreted_calls(Thread::current()))];
        let compiler = davit_jit::counters();
        counters.extend(stats::all());
        counters.extend(compiler.iter().map(|(label, count)| (label.as_str(), *count)));
        let lines: String = counters.iter().map(|(label, count)| format!("{label}: {count}\n")).collect();
        _ = std::io::stderr().write_all(lines.as_bytes());
    }
}
