//! Removes what other passes leave behind: dead blocks and nodes, needless parameters and jumps, and aliases.
//!
//! A node lives if it has an effect or a live node uses it, and a parameter only if it is used. A parameter that gets one
//! value on every edge, or itself, is that value.

use crate::ir::{BlockId, Cfg, End, Graph, Op, Value};
use cranelift_entity::SecondaryMap;

pub fn clean(graph: &mut Graph) {
    drop_dead_handlers(graph);
    let cfg = Cfg::new(graph);
    while replace_trivial_params(graph, &cfg) {}
    let is_live = find_live(graph, &cfg);
    sweep(graph, &cfg, &is_live);
    merge_chains(graph, &cfg);
}

fn drop_dead_handlers(graph: &mut Graph) {
    for block in graph.blocks.values_mut() {
        if matches!(block.end, End::Try(thrower) if block.nodes.last() != Some(&thrower)) {
            block.end = End::Goto;
            block.targets.truncate(1);
        }
    }
}

/// Whether a block's parameters come from its predecessors' arguments.
fn takes_arguments(graph: &Graph, cfg: &Cfg, block: BlockId) -> bool {
    cfg.predecessors(block).first().is_some_and(|&from| graph[from].end == End::Goto)
}

/// Gives whether another round may find more, as it can only through a loop.
fn replace_trivial_params(graph: &mut Graph, cfg: &Cfg) -> bool {
    let (mut changed, mut has_loop) = (false, false);
    for &block in &cfg.order {
        if graph[block].params.is_empty() || !takes_arguments(graph, cfg, block) {
            continue;
        }
        has_loop |= cfg.is_reentered(block);
        for index in 0..graph[block].params.len() {
            let param = graph[block].params[index];
            if graph[param].op != Op::Param {
                continue;
            }
            let inputs = cfg.predecessors(block).iter().map(|&from| graph.resolve(graph[from].args[index]));
            let mut inputs = inputs.filter(|&input| input != param);
            if let Some(only) = inputs.next().filter(|&first| inputs.all(|input| input == first)) {
                graph.replace(param, only);
                changed = true;
            }
        }
    }
    changed && has_loop
}

fn find_live(graph: &mut Graph, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let mut is_live = graph.value_table(false);
    let mut positions = graph.value_table((BlockId::ENTRY, 0));
    let mut pending: Vec<Value> = Vec::new();
    for &id in &cfg.order {
        graph.resolve_end(id);
        let block = &graph[id];
        if takes_arguments(graph, cfg, id) {
            block.params.iter().enumerate().for_each(|(index, &param)| positions[param] = (id, index));
        } else {
            pending.extend(&block.params);
        }
        pending.extend(block.nodes.iter().filter(|&&node| !graph[node].op.is_removable()));
        match block.end {
            End::Goto => {}
            End::Try(thrower) => pending.push(thrower),
            _ => pending.extend(&block.args),
        }
    }
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut is_live[value], true) {
            continue;
        }
        if graph[value].op == Op::Param {
            let (block, index) = positions[value];
            pending.extend(cfg.predecessors(block).iter().map(|&from| graph[from].args[index]));
        } else {
            graph.resolve_args(value);
            pending.extend(&graph[value].args);
        }
    }
    is_live
}

fn sweep(graph: &mut Graph, cfg: &Cfg, is_live: &SecondaryMap<Value, bool>) {
    for &block in &cfg.order {
        graph[block].nodes.retain(|&node| is_live[node]);
        if graph[block].params.iter().all(|&param| is_live[param]) {
            continue;
        }
        let mut params = std::mem::take(&mut graph[block].params);
        for &from in cfg.predecessors(block) {
            let mut params = params.iter();
            graph[from].args.retain(|_| params.next().is_some_and(|&param| is_live[param]));
        }
        params.retain(|&param| is_live[param]);
        graph[block].params = params;
    }
    for (_, block) in graph.blocks.iter_mut().filter(|&(id, _)| !cfg.is_reachable(id)) {
        block.nodes.clear();
    }
}

fn merge_chains(graph: &mut Graph, cfg: &Cfg) {
    for &block in &cfg.order {
        while graph[block].end == End::Goto && cfg.predecessors(graph[block].targets[0]).len() == 1 {
            let next = graph[block].targets[0];
            let next = &mut graph[next];
            let (nodes, args) = (std::mem::take(&mut next.nodes), std::mem::take(&mut next.args));
            let (end, targets) =
                (std::mem::replace(&mut next.end, End::Unreachable), std::mem::take(&mut next.targets));
            let block = &mut graph[block];
            block.nodes.extend(nodes);
            (block.end, block.args, block.targets) = (end, args, targets);
        }
    }
}
