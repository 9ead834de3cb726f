//! The optimisations, in order. Each leaves a graph that `verify` accepts.

mod anchors;
mod clean;
mod escape;
mod invalidation;
mod locks;
mod loops;
mod ranges;
mod rotation;
mod simplify;
mod sinking;
mod strips;
mod threading;
mod unrolling;
mod vectors;

use crate::fold::Unit;
use crate::ir::{Cfg, Graph, Op, verify};
use crate::{Bailout, budget};
use clean::clean;
use davit_abi::compiled::Tier;

/// Removing one allocation can show that those stored in it do not escape either.
const ESCAPE_ROUNDS: usize = 3;

pub fn optimise(unit: &mut Unit, tier: Tier) -> Result<(), Bailout> {
    clean(&mut unit.graph, "parsing");
    if has_too_many_loops(&unit.graph) {
        return Err(Bailout::TooLarge);
    }
    if tier == Tier::Baseline {
        return Ok(());
    }
    if threading::thread_jumps(unit) {
        clean(&mut unit.graph, "threading");
    }
    simplify(unit);
    if tier == Tier::Optimised {
        for _ in 0..ESCAPE_ROUNDS {
            if !escape::replace_allocations(unit) {
                break;
            }
            clean(&mut unit.graph, "escape analysis");
            simplify(unit);
        }
        if loops::optimise_loops(&mut unit.graph) {
            verify(&unit.graph, "loops");
            simplify(unit);
            strips::mine_strips(&mut unit.graph);
            verify(&unit.graph, "strip mining");
            widen_loops(&mut unit.graph);
            verify(&unit.graph, "vectorising and unrolling");
            rotation::rotate_loops(&mut unit.graph);
            simplify(unit);
        }
        locks::coarsen_locks(&mut unit.graph);
        sinking::sink_allocations(&mut unit.graph);
        verify(&unit.graph, "sinking");
    }
    shorten_prologue(unit);
    if invalidation::remove_needless_points(&mut unit.graph) {
        clean(&mut unit.graph, "removing invalidation points");
    }
    anchors::anchor_classes(&mut unit.graph);
    verify(&unit.graph, "anchoring");
    Ok(())
}

fn has_too_many_loops(graph: &Graph) -> bool {
    if graph.blocks.len().pow(2) <= budget::LOOP_SEARCHES {
        return false;
    }
    let cfg = Cfg::new(graph);
    cfg.order.iter().filter(|&&block| cfg.is_reentered(block)).count() * cfg.order.len() > budget::LOOP_SEARCHES
}

/// Has counted loops do several iterations at once, in vectors if they can.
fn widen_loops(graph: &mut Graph) {
    let mut plans = Vec::new();
    loops::for_each_loop(graph, |hoister| {
        let scalar = hoister.counter().filter(|&counter| vectors::vectorise(hoister, counter).is_none());
        plans.extend(scalar.and_then(|counter| unrolling::plan(hoister, counter)));
    });
    plans.into_iter().for_each(|plan| unrolling::unroll(graph, plan));
}

fn simplify(unit: &mut Unit) {
    simplify::simplify(unit);
    clean(&mut unit.graph, "simplifying");
}

/// A method that calls nothing cannot recurse, and its small frame fits in the margin below the stack's limit. If it
/// has no loop or allocation either, the next tier would gain little, so it need not count.
fn shorten_prologue(unit: &mut Unit) {
    const SMALL: usize = 2000;
    let Graph { blocks, nodes, .. } = &mut unit.graph;
    let ops = blocks.iter().flat_map(|block| &block.nodes).map(|node| nodes[node.index()].op);
    if nodes.len() < SMALL && ops.clone().all(|op| op != Op::Call) {
        let may_improve = ops.filter(|op| matches!(op, Op::Count(_) | Op::New | Op::NewArray)).count() > 1;
        blocks[0].nodes.retain(|node| match nodes[node.index()].op {
            Op::StackCheck => false,
            Op::Count(None) => may_improve,
            _ => true,
        });
    }
}
