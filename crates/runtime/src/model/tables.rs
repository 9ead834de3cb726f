//! All that the runtime keeps for the whole VM and changes as it runs.
//!
//! Only what belongs to the process is in statics: the arenas and the index of code, which own fixed addresses, the
//! counters, the console's switches and the sequence of module ids. The `Known` statics and the hints hold nothing that
//! cannot be looked up again.

use super::{
    ClassRef, Global, Loader, LoaderKind, LoaderRef, MethodRef, Module, Monitors, Registry, Standing, StringTable,
    Transformers, Weak,
};
use crate::base::history::History;
use crate::base::roots::Slab;
use davit_classfile::Type;
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;
use smart_default::SmartDefault;
use std::collections::{BTreeMap, VecDeque};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

/// For each name, groups of loaders that must agree on it.
type Constraints = FxHashMap<Box<[u8]>, Vec<Vec<LoaderRef>>>;
type NameAndDescriptor = (&'static [u8], Vec<u8>);

#[derive(Default)]
pub(crate) struct Unlinked {
    pub classes: Vec<ClassRef>,
    #[expect(clippy::vec_box, reason = "classes point into the boxes")]
    pub loaders: Vec<Box<Loader>>,
    /// Of the classes that have been freed since the C library last gave memory back.
    pub freed_weight: usize,
}

#[derive(SmartDefault)]
pub struct Tables {
    // Classes.
    /// In the order of their serial numbers.
    pub(crate) classes: Mutex<Vec<ClassRef>>,
    pub(crate) classes_made: AtomicU32,
    /// Classes and loaders that have been found dead, and not yet freed.
    pub(crate) unlinked: Mutex<Unlinked>,
    pub(crate) primitives: [OnceLock<ClassRef>; Type::Void as usize + 1],
    /// Guards every class's changes of state from `Linked` on. It lists the classes that are being announced as prepared,
    /// each with the address of the thread that does so.
    pub(crate) class_states: Mutex<Vec<(ClassRef, usize)>>,
    pub(crate) initialisation_finished: Condvar,
    /// The address of `java.lang.Class`'s class; 0 while its supertypes are loading.
    pub(crate) class_of_mirrors: AtomicU32,
    /// The size of a `java.lang.Class` without static fields.
    pub(crate) mirror_start: OnceLock<u32>,
    /// Roughly, the bytes of metadata made since classes were last unloaded, and those that were kept.
    pub(crate) metadata_growth: AtomicUsize,
    pub(crate) metadata_kept: AtomicUsize,
    pub(crate) metaspace_used: AtomicUsize,
    pub(crate) transformers: OnceLock<Transformers>,
    /// The forms of `invokeBasic` and the `linkTo` methods.
    pub(crate) polymorphic_methods: Mutex<BTreeMap<NameAndDescriptor, MethodRef>>,
    pub(crate) lambda_count: AtomicU32,

    // Loaders and modules.
    #[default(Loader::new(LoaderKind::Boot, None, None, "'bootstrap'".into()))]
    pub(crate) boot_loader: Loader,
    #[expect(clippy::vec_box, reason = "classes point into the boxes")]
    pub(crate) loaders: Mutex<Vec<Box<Loader>>>,
    /// Guards the lists of what loaders keep alive.
    pub(crate) loader_dependencies: Mutex<()>,
    /// Also held while a class is entered in a loader's table.
    pub(crate) constraints: Mutex<Constraints>,
    /// It holds every class that is loaded before the JDK defines it.
    #[default(Module::new(Some(b"java.base")))]
    pub(crate) java_base: Module,
    /// Restored with the boot layer, but not yet defined.
    pub(crate) undefined_modules: Mutex<Vec<(Global, Standing)>>,

    // Objects.
    pub(crate) strong_roots: Mutex<Slab>,
    pub(crate) weak_roots: Mutex<Slab>,
    pub(crate) strings: Mutex<StringTable>,
    pub(crate) spare_errors: OnceLock<Vec<Global>>,
    /// Signalled when the heap has references for Java to enqueue.
    pub(crate) pending_references: (Mutex<()>, Condvar),
    pub(crate) monitors: Monitors,
    /// The mean distance between sampled allocations, in bytes.
    #[default((512 << 10).into())]
    pub sampling_interval: AtomicU64,
    #[default(1.into())]
    pub(crate) hash_sequence: AtomicU64,

    // Threads.
    pub(crate) threads: Mutex<Registry>,
    /// How many keep the VM alive.
    pub(crate) user_threads: (Mutex<usize>, Condvar),
    /// The virtual threads that should try their monitors again.
    pub(crate) to_unblock: (Mutex<VecDeque<Global>>, Condvar),
    /// Those that have been suspended, and how far the search for dead ones has come.
    pub(crate) continuations: Mutex<(Vec<Weak>, usize)>,
    /// Whether the thread that runs the collector's cycles has been started. It is signalled after a pause in a cycle.
    pub(crate) conductor: (Mutex<bool>, Condvar),
    /// The address of the thread that runs the exit handlers, or 0.
    pub(crate) exiting: AtomicUsize,
    pub history: Mutex<History>,
    /// Off at first, because it reads the clock at every change of a thread's status.
    pub times_contention: AtomicBool,
}
