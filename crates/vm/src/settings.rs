//! From the command line's options to the settings of the VM's parts.

use crate::ergonomics::processor_count;
use crate::hooks;
use crate::jdk::Jdk;
use crate::options::{Mode, Options, Target};
use davit_flags::Flags;
use davit_runtime::base::config::{Config, Verification};
use std::time::Duration;

pub const DEFAULT_STACK_SIZE: usize = 1 << 20;

pub fn stack_size(options: &Options) -> usize {
    options.flags.positive("ThreadStackSize").map_or(DEFAULT_STACK_SIZE, |size| (size as usize) << 10)
}

fn heap(flags: &Flags) -> davit_heap::Config {
    let max = flags.number("MaxHeapSize");
    davit_heap::Config {
        eden_size: flags.positive("MaxNewSize").filter(|_| flags.is_set("MaxNewSize")).map(|size| size as usize),
        has_wide_references: !flags.is_on("UseCompressedOops"),
        pause_goal: Duration::from_millis(flags.number("MaxGCPauseMillis").min(u32::MAX.into())),
        concurrent_threads: flags.number("ConcGCThreads") as usize,
        initial_size: flags.number("InitialHeapSize").min(max) as usize,
        max_size: max as usize,
        threads: flags.number("ParallelGCThreads") as usize,
        soft_reference_millis: flags.number("SoftRefLRUPolicyMSPerMB") as u32,
        is_stressed: flags.positive("GCStressInterval").is_some(),
        verify: ["VerifyHeap", "VerifyBeforeGC", "VerifyAfterGC"].iter().any(|name| flags.is_on(name)),
    }
}

fn verification(flags: &Flags) -> Verification {
    match (flags.is_on("BytecodeVerificationLocal"), flags.is_on("BytecodeVerificationRemote")) {
        (true, _) => Verification::All,
        (false, true) => Verification::Remote,
        (false, false) => Verification::None,
    }
}

pub fn runtime(options: &Options, jdk: &Jdk) -> Config {
    let flags = &options.flags;
    let patches = (0..).map_while(|index| options.property(&format!("jdk.module.patch.{index}")));
    let patches = patches.filter_map(|patch| patch.to_str()?.split_once('='));
    let origin = davit_home::origin(&jdk.home);
    Config {
        java_home: jdk.home.clone(),
        is_own_home: origin.is_some() || davit_home::own_home().is_some_and(|home| home == jdk.home),
        origin,
        release: jdk.major,
        heap: heap(flags),
        max_metaspace: flags
            .positive("MaxMetaspaceSize")
            .filter(|&size| size <= i64::MAX as u64)
            .map(|size| size as usize),
        stack_size: stack_size(options),
        compiles_everything: options.mode == Mode::Compile,
        verification: verification(flags),
        enable_preview: options.enable_preview,
        boot_class_path: options.boot_class_path_append.clone(),
        module_patches: patches
            .map(|(module, paths)| (module.into(), std::env::split_paths(paths).collect()))
            .collect(),
        compact_strings: flags.is_on("CompactStrings"),
        links_call_sites: !has_property_under(options, &["jdk.internal.lambda.", "jdk.invoke.", "java.lang.invoke."]),
        biased_locking: flags.is_on("UseBiasedLocking"),
        hash_mode: flags.number("hashCode").min(5) as u8,
        max_stack_trace_depth: flags.number("MaxJavaStackTraceDepth") as usize,
        show_hidden_frames: flags.is_on("ShowHiddenFrames"),
        fills_stack_traces: flags.is_on("StackTraceInThrowable"),
        finalizes: options.finalization,
        collects_explicitly_in_cycles: flags.is_on("ExplicitGCInvokesConcurrent"),
        unloads_classes: flags.is_on("ClassUnloading"),
        contended_padding: if flags.is_on("EnableContended") {
            flags.number("ContendedPaddingWidth") as u32
        } else {
            0
        },
        restricts_contended: flags.is_on("RestrictContended"),
        stress_interval: flags.positive("GCStressInterval").map(|interval| interval as u32),
        on_out_of_memory: Box::new(hooks::on_out_of_memory),
    }
}

/// `None` when the VM only interprets.
pub fn jit(options: &Options) -> Option<davit_jit::Settings> {
    /// HotSpot's default, which other values scale davit's thresholds by.
    const COMPILE_THRESHOLD: f64 = 10_000.0;
    let (flags, is_stressed) = (&options.flags, options.flags.is_on("StressCompiler"));
    let threshold = flags.is_set("CompileThreshold").then(|| flags.number("CompileThreshold"));
    let scale = threshold.map_or(if is_stressed { 0.02 } else { 1.0 }, |count| count as f64 / COMPILE_THRESHOLD);
    (options.mode != Mode::Interpret).then(|| davit_jit::Settings {
        compiles_everything: options.mode == Mode::Compile,
        is_batch: !flags.is_on("BackgroundCompilation"),
        optimises: flags.number("TieredStopAtLevel") == 4,
        is_stressed,
        listed: flags.text("PrintCode").map(|method| method.to_string_lossy().into()),
        threshold_scale: scale * flags.real("CompileThresholdScaling"),
        prints_compilations: flags.is_on("PrintCompilation"),
        writes_perf_map: options.perf_map,
        inlines: flags.is_on("Inline"),
        enters_loops: flags.is_on("UseOnStackReplacement"),
    })
}

fn has_property_under(options: &Options, prefixes: &[&str]) -> bool {
    options.properties.iter().any(|(name, _)| prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)))
}

/// Whether nothing on the command line bears on the boot layer or the built-in class loaders.
pub fn has_default_boot_layer(options: &Options) -> bool {
    const BEARING: [&str; 4] = ["jdk.module.", "jdk.system.module.", "jdk.boot.", "java.system.class.loader"];
    const HASHES_BY_THREAD: u64 = 5;
    !has_property_under(options, &BEARING)
        && options.boot_class_path_append.is_empty()
        && options.flags.number("hashCode") >= HASHES_BY_THREAD
}

/// The main class, jar or module. The class path is left out, since it may name fresh temporary files every time.
pub fn program_name(options: &Options) -> Vec<u8> {
    match &options.target {
        // Most of what a source file's run compiles is javac.
        Target::Source(_) => b"source".into(),
        // The JDK's own launcher names the program, and then its arguments.
        Target::Host => match options.property("sun.java.command") {
            Some(command) => {
                command.as_encoded_bytes().split(|&byte| byte == b' ').take(1).flatten().copied().collect()
            }
            None => std::env::current_exe().unwrap_or_default().into_os_string().into_encoded_bytes(),
        },
        target => format!("{target:?}").into(),
    }
}

pub fn natives(
    options: &Options,
    jdk: &Jdk,
    before_exit: Box<dyn Fn() + Send + Sync>,
) -> davit_natives::settings::Settings {
    let (flags, assertions) = (&options.flags, &options.assertions);
    let packages = assertions.packages.iter().map(|(package, enabled)| (format!("{package}..."), *enabled));
    davit_natives::settings::Settings {
        flags: flags.clone().into(),
        vm_version: jdk.vm_version(),
        properties: options.properties.clone().into(),
        vm_info: match options.mode {
            Mode::Interpret => "interpreted mode",
            Mode::Compile => "compiled mode",
            Mode::Mixed => "mixed mode",
        },
        vm_arguments: options.vm_arguments.clone(),
        assertions: packages.chain(assertions.classes.iter().cloned()).collect(),
        user_assertions: assertions.user_default,
        system_assertions: assertions.system_default,
        processors: Box::new(processor_count(flags)),
        max_local_capacity: match flags.number("MaxJNILocalCapacity") {
            0 => i32::MAX,
            most => most.try_into().unwrap_or(i32::MAX),
        },
        restores_floating_point_mode: flags.is_on("RestoreMXCSROnJNICalls"),
        disable_explicit_gc: flags.is_on("DisableExplicitGC"),
        reduce_signal_usage: flags.is_on("ReduceSignalUsage"),
        attach: !flags.is_on("DisableAttachMechanism"),
        dynamic_agents: flags.is_set("EnableDynamicAgentLoading").then(|| flags.is_on("EnableDynamicAgentLoading")),
        more_natives: davit_tools::natives_of,
        without_native_prefixes: davit_tools::transformers::without_native_prefixes,
        find_in_agents: davit_tools::jvmti::find_symbol,
        tool_interface: davit_tools::jvmti::new_environment,
        counters: crate::ending::counters,
        describe_cache: || crate::archive::describe(crate::ending::counters()),
        before_exit,
        destroy: (options.target == Target::Host).then_some(crate::ending::destroy_for_host),
    }
}
