//! `HotSpotDiagnosticMXBean`: the flags from which libraries learn the VM's object layout and limits.

use crate::settings::settings;
use crate::support::{elements, required, string_array};
use crate::typed::{Native, native};
use davit_runtime::exceptions::UNSUPPORTED_OPERATION;
use davit_runtime::{Handle, KnownClass, Result, Thread, strings, vm};

davit_runtime::known! {
    ORIGIN = "com/sun/management/VMOption$Origin" { DEFAULT_ORIGIN: Reference = "DEFAULT" }
    FLAG = "com/sun/management/internal/Flag" {}
}
static IO_EXCEPTION: KnownClass = KnownClass::new("java/io/IOException");

/// None can be changed while the VM runs.
fn flags() -> Vec<(&'static str, String)> {
    let (config, settings) = (&vm().config, settings());
    let switches = [
        ("CompactStrings", config.compact_strings),
        ("DisableExplicitGC", settings.disable_explicit_gc),
        ("UseBiasedLocking", config.biased_locking),
        ("UseCompactObjectHeaders", true),
        ("UseCompressedClassPointers", true),
        ("UseCompressedOops", true),
        ("UseG1GC", false),
        ("UseParallelGC", false),
        ("UseSerialGC", true),
    ];
    let sizes = [
        ("InitialHeapSize", config.heap.initial_size),
        ("MaxDirectMemorySize", settings.max_direct_memory.unwrap_or(0) as usize),
        ("MaxHeapSize", config.heap.max_size),
        ("ObjectAlignmentInBytes", davit_abi::layout::OBJECT_ALIGNMENT),
        ("ThreadStackSize", config.stack_size >> 10),
    ];
    let switches = switches.into_iter().map(|(name, on)| (name, on.to_string()));
    switches.chain(sizes.map(|(name, size)| (name, size.to_string()))).collect()
}

pub static NATIVES: &[Native] = &[
    native("initialize", || ()),
    native("getInternalFlagCount", || flags().len() as i32),
    native("getAllFlagNames", |thread: &Thread| {
        string_array(thread, &flags().iter().map(|flag| flag.0).collect::<Vec<_>>())
    }),
    native("getFlags", describe),
    native("dumpHeap0", |thread: &Thread, _: Handle, _: Option<Handle>, _: bool| {
        Err::<(), _>(thread.throw(&IO_EXCEPTION, "davit cannot write heap dumps"))
    }),
];

/// Without `names`, this describes every flag. It gives how many it has found.
fn describe(thread: &Thread, names: Option<Handle>, into: Handle, count: i32) -> Result<i32> {
    const CONSTRUCTOR: &str = "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V";
    let mut flags = flags();
    if let Some(names) = names {
        let names: Vec<_> =
            elements(names).map(|it| required(thread, it).map(strings::to_rust)).collect::<Result<_>>()?;
        flags.retain(|flag| names.iter().any(|name| name == flag.0));
    }
    flags.truncate(count as usize);
    ORIGIN.initialised(thread)?;
    for (index, (name, value)) in flags.iter().enumerate() {
        let (name, value) = (strings::from_rust(thread, name)?, strings::from_rust(thread, value)?);
        let arguments = [name.into(), value.into(), false.into(), false.into(), DEFAULT_ORIGIN.get_static().into()];
        into.set_element(index, Some(thread.construct(FLAG.get(), CONSTRUCTOR, &arguments)?));
    }
    Ok(flags.len() as i32)
}

/// For a bean's setter of something that only the command line can choose.
pub fn keep_setting(thread: &Thread, current: bool, wanted: bool) -> Result<()> {
    if wanted == current {
        return Ok(());
    }
    Err(thread.throw(&UNSUPPORTED_OPERATION, "davit cannot turn logging on or off while it runs"))
}
