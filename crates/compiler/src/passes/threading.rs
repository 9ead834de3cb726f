//! Jump threading. An inlined predicate leaves a block that merges constants only to branch on them; each predecessor can
//! go straight to where its constant leads.
//!
//! The block does nothing else, and nothing else uses its parameter, so going round it loses no value and no effect.

use crate::fold::Unit;
use crate::ir::{BlockId, Cfg, Condition, End, Graph, Op, Value};

pub fn thread_jumps(unit: &mut Unit) -> bool {
    let cfg = Cfg::new(&unit.graph);
    let mut candidates = cfg.order.iter().filter(|&&block| only_tests_param(&unit.graph, &cfg, block)).peekable();
    if candidates.peek().is_none() {
        return false;
    }
    let candidates: Vec<_> = candidates.copied().collect();
    let mut uses = unit.graph.value_table(0u32);
    for block in cfg.order.iter().map(|&block| &unit.graph[block]) {
        let args = block.nodes.iter().flat_map(|&node| &unit.graph[node].args).chain(&block.args);
        args.for_each(|&arg| uses[arg] += 1);
    }
    let mut changed = false;
    for block in candidates {
        let param = unit.graph[block].params[0];
        let local_uses = unit.graph[block].args.iter().filter(|&&arg| arg == param).count();
        if uses[param] as usize == local_uses {
            changed |= thread_block(unit, &cfg, block, param);
        }
    }
    changed
}

fn only_tests_param(graph: &Graph, cfg: &Cfg, id: BlockId) -> bool {
    let block = &graph[id];
    matches!(block.end, End::Branch(..))
        && block.nodes.is_empty()
        && block.params.len() == 1
        && cfg.predecessors(id).len() > 1
        && !cfg.is_reentered(id)
}

fn thread_block(unit: &mut Unit, cfg: &Cfg, block: BlockId, param: Value) -> bool {
    let End::Branch(test, expected) = unit.graph[block].end else { return false };
    let targets = unit.graph[block].targets.clone();
    let mut changed = false;
    for &from in cfg.predecessors(block) {
        let input = unit.graph[from].args[0];
        let args = [0, 1].map(|index| unit.graph[block].args[index]).map(|arg| if arg == param { input } else { arg });
        let condition = unit.graph.canonical(Condition { test, args, expected });
        if let Some(holds) = unit.decide(condition) {
            unit.graph.set_end(from, End::Goto, &[], &[targets[usize::from(!holds)]]);
        } else if matches!(unit.graph[input].op, Op::Test(_) | Op::Binary(_)) && condition.args != args {
            let edges = [0, 1].map(|index| edge_to(&mut unit.graph, targets[index]));
            unit.graph.set_end(from, End::Branch(condition.test, condition.expected), &condition.args, &edges);
        } else {
            continue;
        }
        changed = true;
    }
    if changed {
        unit.graph[block].targets = targets.iter().map(|&target| edge_to(&mut unit.graph, target)).collect();
    }
    changed
}

fn edge_to(graph: &mut Graph, target: BlockId) -> BlockId {
    let edge = graph.add_block(graph[target].is_cold);
    graph.set_end(edge, End::Goto, &[], &[target]);
    edge
}
