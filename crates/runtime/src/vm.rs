//! The one VM of this process, and what the layers above plug into it.

use crate::classes::{BootPath, Image};
use crate::threads::code::CompiledMethod;
use crate::threads::{JavaFrame, World};
use crate::{ClassRef, Handle, MethodRef, Result, Thread, Value};
use davit_abi::MethodBlock;
use davit_abi::compiled::Reason;
use davit_abi::thread::STUB_CAPACITY;
use davit_archive::Archive;
use davit_heap::Heap;
use std::fmt::Arguments;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verification {
    None,
    /// Every class that the boot loader did not define.
    Remote,
    All,
}

/// What a line of the log is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogTopic {
    Collections,
    ClassLoading,
}

pub struct Config {
    pub java_home: PathBuf,
    /// The JDK's feature release, such as 17.
    pub release: u16,
    pub heap: davit_heap::Config,
    pub max_metaspace: Option<usize>,
    pub stack_size: usize,
    pub compiles_everything: bool,
    pub verification: Verification,
    pub enable_preview: bool,
    pub boot_class_path: Vec<PathBuf>,
    /// From `--patch-module`: a module's name, and the places that override its classes.
    pub module_patches: Vec<(String, Vec<PathBuf>)>,
    pub compact_strings: bool,
    /// Whether the VM may link the call sites that it knows without their bootstrap methods.
    pub links_call_sites: bool,
    pub biased_locking: bool,
    pub hash_mode: u8,
    pub max_stack_trace_depth: usize,
    pub show_hidden_frames: bool,
    pub fills_stack_traces: bool,
    pub finalizes: bool,
    pub unloads_classes: bool,
    /// The bytes on either side of fields that are `@Contended`.
    pub contended_padding: u32,
    /// Whether only the JDK's classes may use that annotation.
    pub restricts_contended: bool,
    pub stress_interval: Option<u32>,
    pub log_class_loading: bool,
    pub log_collections: bool,
    pub log: Box<dyn Fn(LogTopic, Arguments) + Send + Sync>,
    /// Runs before an `OutOfMemoryError` is thrown, with its message.
    pub on_out_of_memory: Box<dyn Fn(&str) + Send + Sync>,
}

/// How Java code is run.
pub struct Engine {
    /// Runs a method with checked arguments, and returns its result's bits.
    pub run: fn(&Thread, MethodRef, &[Value]) -> Result<u64>,
    /// `MethodBlock::entry` of a method that is not compiled.
    pub interpreter_entry: usize,
    /// `Method::start` of a method that has never run.
    pub first_instruction: usize,
    /// `Method::start` of a method whose class has been redefined.
    pub revised_instruction: usize,
    /// Glue that takes a `Box<Vec<DeoptimisedFrame>>`, oldest first, in place of the compiled frame that they were.
    pub resumption: usize,
    /// Runs a `Continuation`, which may be a virtual thread's, until it ends or is suspended.
    pub enter_continuation: fn(&Thread, Handle, is_virtual: bool) -> Result<()>,
    /// Links a native method, and sets its `native` call.
    pub bind_native: fn(&Thread, MethodRef) -> Result<()>,
    pub stubs: [usize; STUB_CAPACITY],
}

/// Decides what is compiled, and when. Calls that get a thread may block and collect.
pub trait TierPolicy: Send + Sync {
    /// A method with bytecode is about to run for the first time. This sets its `budget`.
    fn first_call(&self, thread: &Thread, method: MethodRef);
    /// The budget ran out at a call. This sets a new one.
    fn hot_method(&self, thread: &Thread, method: MethodRef);
    /// The budget ran out on a jump back to `bci`. This sets a new one, and may give code that takes the frame over.
    fn hot_loop(&self, thread: &Thread, method: MethodRef, bci: u16) -> Option<&'static MethodBlock>;
    /// Compiled code's budget has run out. Sets a new one, and gives whether `loop_entry` has better code for the root
    /// method's loop.
    fn budget_spent(&self, thread: &Thread, code: &CompiledMethod, loop_bci: Option<u16>) -> bool;
    fn loop_entry(&self, method: MethodRef, bci: u16) -> Option<&'static MethodBlock>;
    /// The code has met something that it was not compiled for. Gives whether further times are of interest.
    fn set_back(&self, thread: &Thread, code: &CompiledMethod, at: JavaFrame, reason: Reason) -> bool;
    /// Drops the code that may hold one of these methods. Its frames leave at their next poll or invalidation point.
    fn invalidate(&self, world: &World, is_stale: &dyn Fn(MethodRef) -> bool);
}

#[derive(Clone, Copy)]
pub enum Event<'a> {
    ClassDefined(ClassRef),
    ClassLinked(ClassRef),
    /// With the world stopped: they are about to be freed.
    ClassesUnloaded(&'a [ClassRef]),
    /// It has bytecode, and is about to run for the first time.
    MethodStarted(MethodRef),
    /// The interpreter has linked the instruction at this bci.
    InstructionLinked(MethodRef, u16),
}

pub trait Listener: Send + Sync {
    /// Must neither collect nor throw.
    fn hear(&self, event: Event);
}

pub struct Events(pub Vec<&'static dyn Listener>);

impl Events {
    pub fn post(&self, event: Event) {
        self.0.iter().for_each(|listener| listener.hear(event));
    }
}

pub struct Vm {
    pub config: Config,
    pub engine: Engine,
    /// `None` when the VM only interprets.
    pub policy: Option<&'static dyn TierPolicy>,
    pub events: Events,
    /// Set before the first class is loaded, if anything is kept between runs.
    pub archive: OnceLock<Archive>,
    pub heap: Heap,
    pub image: Image,
    pub boot_path: BootPath,
    pub started: Instant,
}

static VM: OnceLock<Vm> = OnceLock::new();

#[inline]
pub fn vm() -> &'static Vm {
    VM.get().expect("the VM has been created")
}

impl Vm {
    /// Reserves the address space and opens the JDK. `classes::bootstrap` comes next, on an attached thread.
    pub fn create(
        config: Config,
        engine: Engine,
        policy: Option<&'static dyn TierPolicy>,
        events: Events,
    ) -> std::result::Result<&'static Vm, String> {
        let reserving = |error| format!("Could not reserve the address space for the heap: {error}");
        let heap = Heap::new(config.heap).map_err(reserving)?;
        davit_heap::memory::reserve(davit_abi::space::METADATA).map_err(reserving)?;
        let image = Image::open(&config.java_home.join("lib/modules"))?;
        let boot_path = BootPath::new(&config);
        let created = Vm {
            config,
            engine,
            policy,
            events,
            archive: OnceLock::new(),
            heap,
            image,
            boot_path,
            started: Instant::now(),
        };
        VM.set(created).map_err(|_| "A process can hold one VM only".to_string())?;
        Ok(vm())
    }

    pub fn get() -> Option<&'static Vm> {
        VM.get()
    }
}
