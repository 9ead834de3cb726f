//! The compiler: bytecode to SSA (`parse`), optimisations on that (`passes`), and a Cranelift template for each
//! operation (`backend`), whose machine code `tidy` improves. It knows the VM only through `davit_abi::query`.

#![forbid(unsafe_code)]

mod analysis;
mod backend;
mod bailout;
mod budget;
mod fold;
mod ir;
mod lanes;
mod listing;
mod parse;
mod passes;
mod processor;
mod tidy;

pub use bailout::Bailout;
pub use listing::Listing;
pub use processor::{Processor, host_isa};

use cranelift_codegen::isa::OwnedTargetIsa;
use davit_abi::compiled::{Compilation, Request, Tier};
use davit_abi::query::{Queries, Recorder};
use processor::Features;

/// Keeps Cranelift's buffers from one method to the next.
pub struct Compiler {
    /// The first allocates registers fast and badly, for code that is replaced as soon as it is hot.
    isas: [OwnedTargetIsa; 2],
    features: Features,
    context: cranelift_codegen::Context,
}

impl Default for Compiler {
    fn default() -> Self {
        Self::new(Processor::Host)
    }
}

impl Compiler {
    pub fn new(processor: Processor) -> Self {
        let isas = ["single_pass", "backtracking"].map(|register_allocator| processor.isa(register_allocator));
        let has_avx2 = isas[1].isa_flags().iter().any(|flag| flag.name == "has_avx2" && flag.as_bool() == Some(true));
        let features = Features { has_sse41: isas[1].has_round(), has_fma: isas[1].has_native_fma(), has_avx2 };
        Self { isas, features, context: cranelift_codegen::Context::new() }
    }

    /// Compiles the method that `vm` calls `MethodKey::ROOT`, which has bytecode.
    pub fn compile(
        &mut self,
        vm: &mut dyn Queries,
        request: Request,
        mut listing: Option<&mut Listing>,
    ) -> Result<Compilation, Bailout> {
        let mut vm = Recorder::new(vm);
        let mut unit = fold::Unit { graph: ir::Graph::new(vm.has_wide_references()), vm };
        parse::parse(&mut unit, request, self.features)?;
        passes::optimise(&mut unit, request.tier, self.features, listing.as_deref_mut())?;
        self.context.clear();
        let isas = &self.isas[usize::from(request.tier != Tier::Baseline)..];
        backend::lower(
            unit,
            request,
            self.features,
            &mut self.context,
            isas,
            listing.map(|listing| &mut listing.machine_code),
        )
    }
}
