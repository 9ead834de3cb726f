//! Checks a graph between passes, in builds with debug assertions.

use super::{BlockId, Cfg, End, Graph, Op, Value};

/// Panics, naming the node at fault, unless definitions dominate uses and edges fit their targets.
pub fn verify(graph: &Graph, after: &str) {
    if !cfg!(debug_assertions) {
        return;
    }
    let cfg = Cfg::with_dominators(graph);
    let mut homes: Vec<Option<BlockId>> = vec![None; graph.nodes.len()];
    for &id in &cfg.order {
        let block = &graph[id];
        let check_uses = |homes: &[Option<BlockId>], args: &[Value], user: &dyn std::fmt::Debug| {
            for &arg in args {
                let is_visible = homes[arg.index()].is_some_and(|home| cfg.dominates(home, id));
                let is_usable = graph[arg].kind.is_some() && (is_visible || graph[arg].op.is_constant());
                assert!(is_usable, "after {after}, {user:?} in {id:?} cannot use {arg:?} = {:?}", graph[arg]);
            }
        };
        block.params.iter().for_each(|param| homes[param.index()] = Some(id));
        for &node in &block.nodes {
            assert!(!matches!(graph[node].op, Op::Alias | Op::Param), "after {after}, {node:?} is still in {id:?}");
            check_uses(&homes, &graph[node].args, &graph[node]);
            homes[node.index()] = Some(id);
        }
        check_uses(&homes, &block.args, &block.end);
        let kinds = |values: &[Value]| values.iter().map(|&value| graph[value].kind).collect::<Vec<_>>();
        if block.end == End::Goto {
            assert_eq!(kinds(&block.args), kinds(&graph[block.targets[0]].params), "after {after}, leaving {id:?}");
        } else {
            let are_private = block.targets.iter().all(|&target| cfg.predecessors(target).len() == 1);
            assert!(are_private, "after {after}, {id:?} has a critical edge");
        }
    }
}
