//! How the VM has been set up.

use std::hash::BuildHasher;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verification {
    None,
    /// Every class that the boot loader did not define.
    Remote,
    All,
}

pub struct Config {
    pub java_home: PathBuf,
    /// Whether its VM is davit.
    pub is_own_home: bool,
    /// The JDK behind it, if `--make-home` made it.
    pub origin: Option<PathBuf>,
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
    /// Whether `System.gc()` runs a concurrent cycle, and not a full collection.
    pub collects_explicitly_in_cycles: bool,
    /// The bytes on either side of fields that are `@Contended`.
    pub contended_padding: u32,
    /// Whether only the JDK's classes may use that annotation.
    pub restricts_contended: bool,
    pub stress_interval: Option<u32>,
    /// Runs before an `OutOfMemoryError` is thrown, with its message.
    pub on_out_of_memory: Box<dyn Fn(&str) + Send + Sync>,
}

impl Config {
    /// A hash of the options that shape classes and objects, and are not in the key of every cache file. There is a heap.
    pub(crate) fn class_shape(&self) -> u64 {
        let layout = (davit_abi::reference::is_wide(), self.contended_padding, self.restricts_contended);
        rustc_hash::FxBuildHasher.hash_one((layout, self.finalizes, self.verification as u8, self.enable_preview))
    }
}
