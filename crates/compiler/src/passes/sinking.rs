//! Delays each allocation until its object is needed. `new` comes before its constructor's arguments are worked out;
//! moved after them, the object is not a root meanwhile, and its first stores need no card marks.
//!
//! Nothing can tell when an object was made before its first use, and an exit on the way builds an untouched one itself.
//! The new place must dominate every later use, and must not run more often than the old one.

use super::escape::describe_as_fresh;
use crate::ir::{BlockId, Cfg, End, Graph, Op, Value};
use rustc_hash::FxHashMap;

/// A node that uses an allocation, or with `None` the end of the block.
type Use = (BlockId, Option<Value>);

pub fn sink_allocations(graph: &mut Graph) {
    let has = |wanted: fn(Op) -> bool| graph.nodes.values().any(|node| wanted(node.op));
    // An allocation that fails inside a lock would have to release it. None may follow a test that a loop relies on.
    if !has(|op| op == Op::New) || graph.trusts_sessions || has(|op| matches!(op, Op::MonitorEnter(_))) {
        return;
    }
    let cfg = Cfg::with_dominators(graph);
    let mut allocations = Vec::new();
    let mut uses: FxHashMap<Value, Vec<Use>> = FxHashMap::default();
    for &id in &cfg.order {
        let block = &graph[id];
        for (user, args) in block.nodes.iter().map(|&node| (Some(node), &graph[node].args)).chain([(None, &block.args)])
        {
            args.iter()
                .filter(|&&arg| graph[arg].op == Op::New)
                .for_each(|&arg| uses.entry(arg).or_default().push((id, user)));
        }
        let is_movable = |&&node: &&Value| graph[node].op == Op::New && block.end != End::Try(node);
        allocations.extend(block.nodes.iter().filter(is_movable).map(|&node| (id, node)));
    }
    for (home, allocation) in allocations {
        if let Some(uses) = uses.get(&allocation) {
            sink(graph, &cfg, home, allocation, uses);
        }
    }
}

fn sink(graph: &mut Graph, cfg: &Cfg, home: BlockId, allocation: Value, uses: &[Use]) {
    let Some(class) = graph.as_class(graph[allocation].args[0]) else { return };
    // A frame state is for the time of the next call, which may be given the object and change it.
    let is_exit = |user: Option<Value>| {
        user.filter(|&user| !matches!(graph[user].op, Op::FrameState(_))).is_some_and(|user| {
            graph[user].op.exit().is_some_and(|(_, first)| !graph[user].args[..first].contains(&allocation))
        })
    };
    // Exits before the first real use can build a fresh object themselves. Uses are in order, so none of them can
    // come after it but by a loop.
    let Some(first_real) = uses.iter().position(|&(_, user)| !is_exit(user)) else { return };
    let (earlier, later) = uses.split_at(first_real);
    let (target, first_user) = later[0];
    // A loop with several entries may hold the target without its header being on the way there.
    let may_repeat = |&block: &BlockId| {
        cfg.is_reentered(block) && (cfg.dominates(block, target) || cfg.natural_loop(block).is_none())
    };
    let between = &cfg.order[cfg.rank(home) as usize + 1..=cfg.rank(target) as usize];
    // Another interior address may be waiting for the same leaf call, and would not survive the allocation.
    let splits_leaf_call = first_user.is_some_and(|user| graph[user].op == Op::Interior);
    if splits_leaf_call || between.iter().any(may_repeat) || later.iter().any(|used| !cfg.dominates(target, used.0)) {
        return;
    }

    earlier.iter().filter_map(|&(_, user)| user).for_each(|user| describe_as_fresh(graph, user, allocation, class));
    graph[home].nodes.retain(|&node| node != allocation);
    let nodes = &mut graph[target].nodes;
    let position = nodes.iter().position(|&node| Some(node) == first_user).unwrap_or(nodes.len());
    nodes.insert(position, allocation);
}
