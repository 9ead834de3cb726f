//! Connects the compiler to the runtime: what to compile and when (`policy`, `queue`), the answers to the compiler's
//! questions (`session`), and making its output runnable (`install`).

mod arena;
pub mod cache;
mod hierarchy;
mod install;
mod policy;
mod queue;
mod report;
mod session;
mod versions;

pub use report::counters;

use davit_runtime::TierPolicy;
use std::hash::{Hash, Hasher};

#[derive(Clone, Debug)]
pub struct Settings {
    /// Compile each method before its first run, and never go back to the interpreter.
    pub compiles_everything: bool,
    /// A thread that asks for a compilation does it, instead of running on.
    pub is_batch: bool,
    /// Whether hot code goes on to the optimising tier.
    pub optimises: bool,
    /// Multiplies the counts at which code moves up a tier.
    pub threshold_scale: f64,
    pub prints_compilations: bool,
    /// Print the IR and machine code of the methods whose `class::name` ends with this.
    pub listed: Option<String>,
    /// Have speculating code leave for the interpreter now and then, for no reason.
    pub is_stressed: bool,
    /// Names compiled code for Linux perf.
    pub writes_perf_map: bool,
    /// What tells this program from others in the cache; `None` switches the cache off.
    pub cached_program: Option<Vec<u8>>,
    /// Whether there is a core to `run_ahead` on, and nothing that would show it.
    pub may_run_ahead: bool,
}

impl Settings {
    fn hash_what_shapes_code(&self, hasher: &mut impl Hasher) {
        (self.compiles_everything, self.optimises, self.is_stressed, self.threshold_scale.to_bits()).hash(hasher);
    }
}

/// Has another thread load the JDK's classes, and prepare their methods, in the order in which earlier runs needed them.
/// The first classes must have been loaded.
pub fn run_ahead() {
    policy::created().and_then(policy::Jit::cache).inspect(|cache| cache.run_ahead());
}

/// This run has stored the boot layer, which has objects of these classes.
pub fn expect_boot_layer(restored: &[davit_runtime::ClassRef]) {
    policy::created().and_then(policy::Jit::cache).inspect(|cache| cache.itinerary.forget_module_system(restored));
}

/// The boot modules have been defined.
pub fn finish_boot() {
    cache::itinerary::BOOTED.get_or_init(|| ());
}

/// Writes what this run has added to the cache. The process is about to end.
pub fn finish() {
    policy::created().and_then(policy::Jit::cache).inspect(|cache| cache.close());
}

/// The policy for this process's VM. It starts no thread and maps no memory until something is hot.
pub fn create(settings: Settings) -> &'static dyn TierPolicy {
    let jit = policy::Jit::create(settings);
    davit_runtime_stubs::compiled::set_recompiler(jit);
    jit
}
