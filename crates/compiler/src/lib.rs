//! The compiler: bytecode to SSA (`parse`), optimisations on that (`passes`), and a Cranelift template for each
//! operation (`lower`). It knows the VM only through `davit_abi::query`.

#![forbid(unsafe_code)]

mod budget;
mod fold;
mod ir;
mod lower;
mod parse;
mod passes;

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use davit_abi::compiled::{CompiledMethod, Request, Tier};
use davit_abi::query::{Queries, Recorder};
use std::arch::is_x86_feature_detected;

/// Why a method stays interpreted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bailout {
    UnbalancedMonitors,
    /// It passes one of the limits in `budget`.
    TooLarge,
    /// Cranelift's message.
    Backend(String),
}

/// Instructions without which Cranelift would call a library.
#[derive(Clone, Copy)]
struct Features {
    has_rounding: bool,
    has_fma: bool,
}

/// This processor, with r15 reserved for the thread.
pub fn host_isa() -> OwnedTargetIsa {
    isa_with("backtracking")
}

fn isa_with(register_allocator: &str) -> OwnedTargetIsa {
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
        target.set(name, if is_present { "true" } else { "false" }).expect("Cranelift has this setting");
    }
    target.finish(settings::Flags::new(shared)).expect("the settings agree with each other")
}

/// Keeps Cranelift's buffers from one method to the next.
pub struct Compiler {
    /// The first allocates registers fast and badly, for code that is replaced as soon as it is hot.
    isas: [OwnedTargetIsa; 2],
    features: Features,
    context: cranelift_codegen::Context,
}

impl Default for Compiler {
    fn default() -> Self {
        let isa = host_isa();
        let features = Features { has_rounding: isa.has_round(), has_fma: isa.has_native_fma() };
        Self { isas: [isa_with("single_pass"), isa], features, context: cranelift_codegen::Context::new() }
    }
}

impl Compiler {
    /// Compiles the method that `vm` calls `MethodRef::ROOT`, which has bytecode. `listing` receives the final IR and
    /// the machine code, as text.
    pub fn compile(
        &mut self,
        vm: &mut dyn Queries,
        request: Request,
        listing: Option<&mut String>,
    ) -> Result<CompiledMethod, Bailout> {
        let mut unit = fold::Unit { graph: ir::Graph::default(), vm: Recorder::new(vm) };
        parse::parse(&mut unit, request, self.features)?;
        passes::optimise(&mut unit, request.tier)?;
        self.context.clear();
        self.context.set_disasm(listing.is_some());
        let ir = listing.is_some().then(|| unit.graph.to_string());
        let isas = &self.isas[usize::from(request.tier != Tier::Baseline)..];
        let compiled = lower::lower(unit, request, &mut self.context, isas);
        if let Some(listing) = listing {
            listing.extend(ir.into_iter().chain(self.context.compiled_code().and_then(|code| code.vcode.clone())));
        }
        compiled
    }
}
