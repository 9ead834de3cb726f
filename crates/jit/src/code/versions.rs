//! The code that each method has.

use super::installed::Installed;
use crate::measurements::Measurements;
use davit_abi::compiled::Tier;
use davit_runtime::model::{World, all_classes};
use davit_runtime::{Method, MethodRef};
use parking_lot::{Mutex, MutexGuard};
use std::sync::Arc;
use std::time::Duration;

/// One way into a method: its start, or a loop.
#[derive(Default)]
pub struct Version {
    pub code: Option<Installed>,
    pub is_requested: bool,
    /// Compiling it has failed.
    pub is_hopeless: bool,
}

#[derive(Default)]
pub struct Versions {
    pub start: Version,
    pub loops: Vec<(u16, Version)>,
    /// How often a loop without code has used up a budget since code for one was last requested.
    pub loop_misses: u32,
    /// How often failed speculation has had code replaced.
    pub recompilations: u32,
    /// How often a new class has had its code invalidated.
    pub revocations: u32,
    /// How long samples say that it has run since it last began or ended probing.
    pub sampled: Duration,
    /// How often it has been probed.
    pub probings: u32,
    pub measured: Option<Arc<Measurements>>,
    /// The instructions at which speculation has failed, in any code that they are part of.
    pub failures: Vec<u16>,
    /// While the method is not hot yet and only cached code is looked for: the budget that it has been given so far.
    pub early_budget: Option<i32>,
}

impl Versions {
    /// For a method with bytecode.
    pub fn of(method: &Method) -> MutexGuard<'_, Versions> {
        let state = method
            .body()
            .expect("the method has bytecode")
            .compilation
            .get_or_init(|| Box::new(Mutex::new(Versions::default())));
        state.downcast_ref::<Mutex<Versions>>().expect("only this module fills the slot").lock()
    }

    /// Those that have any.
    pub fn methods(_: &World) -> impl Iterator<Item = MethodRef> {
        // SAFETY: the world is stopped.
        let methods = unsafe { all_classes() }.into_iter().flat_map(|class| class.methods());
        methods.filter(|method| method.body_if_prepared().is_some_and(|body| body.compilation.get().is_some()))
    }

    /// Keeps what the method's code has measured so far, if that is probing.
    pub fn harvest(&mut self) {
        if let Some(code) = self.start.code.as_ref().filter(|code| code.request().tier == Tier::Probing) {
            self.measured = Some(Arc::new(Measurements::of(code.code(), &code.probes)));
        }
    }

    pub fn is_probing(&self) -> bool {
        self.start.code.as_ref().is_some_and(|code| code.request().tier == Tier::Probing)
    }

    pub fn entering_at(&mut self, loop_bci: Option<u16>) -> &mut Version {
        let Some(bci) = loop_bci else { return &mut self.start };
        let position = self.loops.iter().position(|known| known.0 == bci).unwrap_or_else(|| {
            self.loops.push((bci, Version::default()));
            self.loops.len() - 1
        });
        &mut self.loops[position].1
    }
}
