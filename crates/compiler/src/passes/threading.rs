//! Jump threading. An inlined predicate or type switch leaves a block that merges constants only to branch on them; each predecessor can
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
    matches!(block.end, End::Branch(..) | End::Table(_))
        && block.nodes.is_empty()
        && block.params.len() == 1
        && cfg.predecessors(id).len() > 1
        && !cfg.is_reentered(id)
}

fn thread_block(unit: &mut Unit, cfg: &Cfg, block: BlockId, param: Value) -> bool {
    let (end, targets) = (unit.graph[block].end.clone(), unit.graph[block].targets.clone());
    let mut changed = false;
    for &from in cfg.predecessors(block) {
        let input = unit.graph[from].args[0];
        let arg = |index: usize| Some(unit.graph[block].args[index]).filter(|&arg| arg != param).unwrap_or(input);
        changed |= match end {
            End::Branch(test, expected) => {
                let condition = Condition { test, args: [arg(0), arg(1)], expected };
                thread_branch(unit, from, condition, &targets)
            }
            End::Table(ref table) if let Some(index) = unit.graph.as_bits(arg(0)) => {
                let position = table.get(index as usize).copied().unwrap_or(0);
                unit.graph.set_end(from, End::Goto, &[], &[targets[usize::from(position)]]);
                true
            }
            _ => false,
        };
    }
    if changed {
        unit.graph[block].targets = targets.iter().map(|&target| edge_to(&mut unit.graph, target)).collect();
    }
    changed
}

fn thread_branch(unit: &mut Unit, from: BlockId, written: Condition, targets: &[BlockId]) -> bool {
    let (input, condition) = (unit.graph[from].args[0], unit.graph.canonical(written));
    if let Some(holds) = unit.decide(condition) {
        unit.graph.set_end(from, End::Goto, &[], &[targets[usize::from(!holds)]]);
    } else if matches!(unit.graph[input].op, Op::Test(_) | Op::Binary(_)) && condition.args != written.args {
        let edges = [0, 1].map(|index| edge_to(&mut unit.graph, targets[index]));
        unit.graph.set_end(from, End::Branch(condition.test, condition.expected), &condition.args, &edges);
    } else {
        return false;
    }
    true
}

fn edge_to(graph: &mut Graph, target: BlockId) -> BlockId {
    let edge = graph.add_block(graph[target].is_cold);
    graph.set_end(edge, End::Goto, &[], &[target]);
    edge
}
