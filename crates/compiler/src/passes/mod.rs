//! The optimisations. Only this file orders them, and each leaves a graph that `verify` accepts.

mod anchors;
mod clean;
mod closed_forms;
mod deferral;
mod escape;
mod extent;
mod guards;
mod hoisting;
mod invalidation;
mod locks;
mod loop_edits;
mod prologue;
mod ranges;
mod rotation;
mod selects;
mod simplify;
mod sinking;
mod strips;
mod threading;
mod unrolling;
mod vectors;

use crate::analysis::loops::for_each_loop;
use crate::bailout::Bailout;
use crate::budget;
use crate::fold::Unit;
use crate::ir::{Cfg, Graph, Op, verify};
use crate::listing::Listing;
use crate::processor::Features;
use clean::clean;
use davit_abi::compiled::Tier;

/// Removing one allocation can show that those stored in it do not escape either.
const ESCAPE_ROUNDS: usize = 3;
/// The most comparisons that a switch becomes.
const CHAIN_LENGTH: usize = 4;
/// How deep a nest of branches, or of loops, may be to go whole.
const NESTING: usize = 3;

pub fn optimise(unit: &mut Unit, tier: Tier, features: Features, listing: Option<&mut Listing>) -> Result<(), Bailout> {
    let mut passes = Pipeline { unit, listing };
    passes.run("parsing", clean);
    if has_too_many_loops(&passes.unit.graph) {
        return Err(Bailout::TooLarge);
    }
    if tier == Tier::Baseline {
        return Ok(());
    }
    passes.run_and_clean("threading", threading::thread_jumps);
    passes.simplify();
    if tier >= Tier::Optimised {
        passes.repeat("threading", CHAIN_LENGTH, threading::thread_jumps);
        passes.repeat("escape", ESCAPE_ROUNDS, escape::replace_allocations);
        passes.repeat("selects", NESTING, |unit| selects::convert_branches(&mut unit.graph));
        if passes.unit.graph.nodes.values().any(|node| matches!(node.op, Op::Poll(_) | Op::Checkpoint(_))) {
            passes.repeat("closed forms", NESTING, |unit| closed_forms::remove_loops(&mut unit.graph));
            passes.run("hoisting and ranges", empty_loops);
            passes.simplify();
            passes.repeat("closed forms", NESTING, |unit| closed_forms::remove_loops(&mut unit.graph));
            passes.run("strips", strips::mine_strips);
            passes.run("vectors and unrolling", |graph| widen_loops(graph, features));
            passes.run("rotation", rotation::rotate_loops);
            passes.simplify();
        }
        passes.run("locks", locks::coarsen_locks);
        passes.run("sinking", sinking::sink_allocations);
    }
    // Only a sample ends probing, and the stack check may be the one place to take it.
    if tier != Tier::Probing {
        passes.run("prologue", prologue::shorten_prologue);
    }
    passes.run("invalidation", invalidation::place_points);
    passes.run("guards", guards::share_and_merge);
    passes.run("cleaning", clean);
    passes.run("anchors", anchors::anchor_classes);
    passes.run("deferral", deferral::defer_to_exits);
    Ok(())
}

/// Moves values and checks out of loops. What leaves an inner loop may then leave the one around it.
fn empty_loops(graph: &mut Graph) {
    for_each_loop(graph, |info| {
        hoisting::hoist(info);
        ranges::optimise_counted(info);
    });
    loop_edits::remove_checkpoints(graph);
}

/// Has counted loops do several iterations at once, in vectors if they can.
fn widen_loops(graph: &mut Graph, features: Features) {
    let (mut detours, mut plans) = (Vec::new(), Vec::new());
    for_each_loop(graph, |info| {
        let Some(counter) = info.counter() else { return };
        match features.has_sse41.then(|| vectors::vectorise(info, counter)).flatten() {
            Some(detour) => detours.push(detour),
            None => plans.extend(unrolling::plan(info, counter)),
        }
    });
    detours.into_iter().for_each(|detour| detour.attach(graph));
    plans.into_iter().for_each(|plan| unrolling::unroll(graph, plan));
}

fn has_too_many_loops(graph: &Graph) -> bool {
    if graph.blocks.len().pow(2) <= budget::LOOP_SEARCHES {
        return false;
    }
    let cfg = Cfg::new(graph);
    cfg.order.iter().filter(|&&block| cfg.is_reentered(block)).count() * cfg.order.len() > budget::LOOP_SEARCHES
}

struct Pipeline<'a, 'vm> {
    unit: &'a mut Unit<'vm>,
    listing: Option<&'a mut Listing>,
}

impl Pipeline<'_, '_> {
    fn run(&mut self, name: &'static str, pass: impl FnOnce(&mut Graph)) {
        pass(&mut self.unit.graph);
        verify(&self.unit.graph, name);
        if let Some(listing) = &mut self.listing {
            listing.stages.push((name, self.unit.graph.to_string()));
        }
    }

    /// For a pass that says whether it changed anything, and may leave aliases and dead code if it did.
    fn run_and_clean(&mut self, name: &'static str, pass: impl FnOnce(&mut Unit) -> bool) -> bool {
        let has_changed = pass(self.unit);
        if has_changed {
            self.run(name, clean);
        }
        has_changed
    }

    /// Such a pass, with simplification, until it finds nothing.
    fn repeat(&mut self, name: &'static str, rounds: usize, pass: impl Fn(&mut Unit) -> bool) {
        for _ in 0..rounds {
            if !self.run_and_clean(name, &pass) {
                break;
            }
            self.simplify();
        }
    }

    fn simplify(&mut self) {
        simplify::simplify(self.unit);
        self.run("simplify", clean);
    }
}
