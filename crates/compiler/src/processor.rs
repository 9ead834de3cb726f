//! The processor that code is made for, as Cranelift's settings.

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use std::arch::is_x86_feature_detected;

#[derive(Clone, Copy)]
pub enum Processor {
    Host,
    /// With no extension past SSE4.1, so that the code is the same wherever it is made.
    Oldest,
}

/// Instructions without which Cranelift would call a library, or that tidying adds.
#[derive(Clone, Copy)]
pub(crate) struct Features {
    /// For rounding, and for vectors.
    pub has_sse41: bool,
    pub has_fma: bool,
    pub has_avx2: bool,
}

/// This processor, with r15 reserved for the thread.
pub fn host_isa() -> OwnedTargetIsa {
    Processor::Host.isa("backtracking")
}

impl Processor {
    pub(crate) fn isa(self, register_allocator: &str) -> OwnedTargetIsa {
        let mut shared = settings::builder();
        let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
        // The passes have done what Cranelift's own optimiser would, and that one may keep an interior pointer across
        // a safepoint.
        for (name, value) in [("opt_level", "none"), ("enable_pinned_reg", "true"), ("enable_verifier", verifies)] {
            shared.set(name, value).expect("Cranelift has this setting");
        }
        shared.set("regalloc_algorithm", register_allocator).expect("Cranelift has this setting");
        let mut target = isa::lookup(target_lexicon::HOST).expect("Cranelift supports this processor");
        for (name, is_present) in [
            ("has_sse3", is_x86_feature_detected!("sse3")),
            ("has_ssse3", is_x86_feature_detected!("ssse3")),
            ("has_sse41", is_x86_feature_detected!("sse4.1")),
            ("has_sse42", is_x86_feature_detected!("sse4.2")),
            ("has_popcnt", is_x86_feature_detected!("popcnt")),
            ("has_avx", is_x86_feature_detected!("avx")),
            ("has_avx2", is_x86_feature_detected!("avx2")),
            ("has_fma", is_x86_feature_detected!("fma")),
            ("has_bmi1", is_x86_feature_detected!("bmi1")),
            ("has_bmi2", is_x86_feature_detected!("bmi2")),
            ("has_lzcnt", is_x86_feature_detected!("lzcnt")),
        ] {
            let is_used = match self {
                Processor::Host => is_present,
                Processor::Oldest => matches!(name, "has_sse3" | "has_ssse3" | "has_sse41"),
            };
            target.set(name, if is_used { "true" } else { "false" }).expect("Cranelift has this setting");
        }
        target.finish(settings::Flags::new(shared)).expect("the settings agree with each other")
    }
}
