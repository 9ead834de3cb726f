//! Loops with one entry, and what varies in them.

use crate::ir::{BlockId, Cfg, Graph, Loop, Op, Value};
use rustc_hash::FxHashSet;

/// A loop, with its graph.
pub struct LoopInfo<'a> {
    pub graph: &'a mut Graph,
    pub cfg: &'a Cfg,
    pub body: &'a Loop,
    /// The only block outside the loop that leads to it.
    pub before: BlockId,
    pub checkpoint: Option<Value>,
    /// The values that the loop defines.
    pub variants: FxHashSet<Value>,
}

/// Visits each loop that has one entry, inner ones first. A visit may move nodes, but not change edges.
pub fn for_each_loop(graph: &mut Graph, mut visit: impl FnMut(&mut LoopInfo)) {
    let cfg = Cfg::with_dominators(graph);
    for body in cfg.order.iter().rev().filter_map(|&block| cfg.natural_loop(block)) {
        let &[before, ref latches @ ..] = cfg.predecessors(body.header()) else { continue };
        if latches.len() != body.latches.len() {
            continue;
        }
        let checkpoint =
            graph[before].nodes.last().copied().filter(|&node| matches!(graph[node].op, Op::Checkpoint(_)));
        let blocks = body.blocks.iter().map(|&block| &graph[block]);
        let variants = blocks.flat_map(|block| block.params.iter().chain(&block.nodes)).copied().collect();
        visit(&mut LoopInfo { graph, cfg: &cfg, body: &body, before, checkpoint, variants });
    }
}

impl LoopInfo<'_> {
    pub fn nodes(&self) -> impl Iterator<Item = (BlockId, Value)> {
        self.body.blocks.iter().flat_map(|&block| self.graph[block].nodes.iter().map(move |&node| (block, node)))
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        !self.variants.contains(&value)
    }

    /// A guide to what is worth doing, and no proof: it ignores iterations that end on a cold path.
    pub fn runs_every_time(&self, block: BlockId) -> bool {
        self.body.latches.iter().all(|&latch| self.graph[latch].is_cold || self.cfg.dominates(block, latch))
    }
}
