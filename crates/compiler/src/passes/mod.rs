//! The optimisations, in order. Each leaves a graph that `verify` accepts.

mod clean;
mod escape;
mod locks;
mod loops;
mod ranges;
mod rotation;
mod simplify;
mod sinking;
mod threading;
mod vectors;

use crate::fold::Unit;
use crate::ir::{Op, verify};
use clean::clean;
use davit_abi::compiled::Tier;

/// Removing one allocation can show that those stored in it do not escape either.
const ESCAPE_ROUNDS: usize = 3;

pub fn optimise(unit: &mut Unit, tier: Tier) {
    clean(&mut unit.graph, "parsing");
    if tier == Tier::Baseline {
        return;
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
            loops::for_each_loop(&mut unit.graph, |hoister| {
                hoister.counter().and_then(|counter| vectors::vectorise(hoister, counter));
            });
            verify(&unit.graph, "vectorising");
            rotation::rotate_loops(&mut unit.graph);
            simplify(unit);
        }
        locks::coarsen_locks(&mut unit.graph);
        sinking::sink_allocations(&mut unit.graph);
        verify(&unit.graph, "sinking");
    }
    shorten_prologue(unit);
}

fn simplify(unit: &mut Unit) {
    simplify::simplify(unit);
    clean(&mut unit.graph, "simplifying");
}

/// A method that calls nothing cannot recurse, and its small frame fits in the margin below the stack's limit. If it
/// has no loop or allocation either, the next tier would gain little, so it need not count.
fn shorten_prologue(unit: &mut Unit) {
    const SMALL: usize = 2000;
    let crate::ir::Graph { blocks, nodes, .. } = &mut unit.graph;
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
