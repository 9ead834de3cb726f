//! Moves a loop's test from its top to its bottom, with a copy before the loop, which saves a jump each time round.
//!
//! The header holds nothing but the test, so each edge into it can make the test itself, on the values that it passes.
//! The loop's exit then has two predecessors, and takes the header's parameters as its own.

use crate::ir::{Args, BlockId, Cfg, End, Graph, Loop, Value};

pub fn rotate_loops(graph: &mut Graph) {
    let mut cfg = Cfg::with_dominators(graph);
    let headers: Vec<_> = cfg.order.iter().copied().filter(|&block| cfg.is_reentered(block)).collect();
    for header in headers {
        let is_innermost = |body: &Loop| !body.blocks[1..].iter().any(|&block| cfg.is_reentered(block));
        if cfg.natural_loop(header).filter(is_innermost).is_some_and(|body| rotate(graph, &cfg, &body)) {
            cfg = Cfg::with_dominators(graph);
        }
    }
}

/// Gives whether it could.
fn rotate(graph: &mut Graph, cfg: &Cfg, body: &Loop) -> bool {
    let header = body.header();
    let old = graph[header].clone();
    if !matches!(old.end, End::Branch(..)) || !old.nodes.is_empty() || cfg.predecessors(header).len() != 2 {
        return false;
    }
    let stays = [0, 1].map(|position| body.contains(cfg, old.targets[position]));
    let (inside, after) = (old.targets[usize::from(!stays[0])], old.targets[usize::from(stays[0])]);
    let uses_param = |block: &&BlockId| {
        let args = graph[**block].nodes.iter().flat_map(|&node| &graph[node].args).chain(&graph[**block].args);
        **block != header && args.into_iter().any(|arg| old.params.contains(arg))
    };
    let users = cfg.order[cfg.rank(header) as usize..].iter().filter(uses_param);
    let later: Vec<_> = users.copied().filter(|&block| !cfg.dominates(inside, block)).collect();
    if stays[0] == stays[1] || later.iter().any(|&block| !cfg.dominates(after, block)) {
        return false;
    }

    let finals: Vec<_> = old.params.iter().map(|&param| graph.add_param(after, graph[param].kind)).collect();
    let substitute = |args: &mut Args, values: &[Value]| {
        args.iter_mut()
            .for_each(|arg| *arg = old.params.iter().position(|param| param == arg).map_or(*arg, |n| values[n]));
    };
    for block in later {
        substitute(&mut graph[block].args, &finals);
        let Graph { blocks, nodes, .. } = graph;
        blocks[block].nodes.iter().for_each(|&node| substitute(&mut nodes[node].args, &finals));
    }
    for &from in cfg.predecessors(header) {
        let (values, mut tested) = (graph[from].args.clone(), old.args.clone());
        substitute(&mut tested, &values);
        let edges = stays.map(|stays| {
            let edge = graph.add_block(graph[from].is_cold);
            graph.set_end(edge, End::Goto, &values, &[if stays { header } else { after }]);
            edge
        });
        graph.set_end(from, old.end.clone(), &tested, &edges);
    }
    graph.set_end(header, End::Goto, &[], &[inside]);
    true
}
