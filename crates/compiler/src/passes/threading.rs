//! Jump threading. An inlined predicate or type switch leaves a block that merges constants only to branch on them; each
//! predecessor can go straight to where its constant leads.
//!
//! The block does nothing else, so going round it loses no effect. A target behind which the parameter is still used gets
//! one of its own. That may make it such a block for the next round, as in a chain of comparisons.

use crate::fold::Unit;
use crate::ir::{Block, BlockId, Cfg, Condition, End, Graph, Op, Value};

/// In one round. Each takes a walk over the whole graph.
const MOST_HANDED_ON: usize = 32;

pub fn thread_jumps(unit: &mut Unit) -> bool {
    let cfg = Cfg::with_dominators(&unit.graph);
    let candidates =
        Vec::from_iter(cfg.order.iter().copied().filter(|&block| only_tests_param(&unit.graph, &cfg, block)));
    if candidates.is_empty() {
        return false;
    }
    let mut uses = unit.graph.value_table(0u32);
    for block in cfg.order.iter().map(|&block| &unit.graph[block]) {
        args_in(&unit.graph, block).for_each(|arg| uses[arg] += 1);
    }
    let param_is_local = |&block: &BlockId| {
        let Block { params, args, .. } = &unit.graph[block];
        uses[params[0]] as usize == args.iter().filter(|&&arg| arg == params[0]).count()
    };
    let (simple, others): (Vec<_>, Vec<_>) = candidates.into_iter().partition(param_is_local);
    let mut changed = false;
    // All of this comes first, while `cfg` is true.
    let mut handed_on = Vec::new();
    let merges_constants = |&block: &BlockId| {
        cfg.predecessors(block).iter().all(|&from| unit.graph.as_bits(unit.graph[from].args[0]).is_some())
    };
    for block in Vec::from_iter(others.into_iter().filter(merges_constants).take(MOST_HANDED_ON)) {
        handed_on.extend(hand_on_param(&mut unit.graph, &cfg, block).then_some(block));
    }
    for &block in simple.iter().chain(&handed_on) {
        changed |= thread_block(unit, &cfg, block);
    }
    changed
}

fn args_in<'g>(graph: &'g Graph, block: &'g Block) -> impl Iterator<Item = Value> + 'g {
    block.nodes.iter().flat_map(|&node| &graph[node].args).chain(&block.args).copied()
}

fn only_tests_param(graph: &Graph, cfg: &Cfg, id: BlockId) -> bool {
    let block = &graph[id];
    matches!(block.end, End::Branch(..) | End::Table(_))
        && block.nodes.is_empty()
        && block.params.len() == 1
        && cfg.predecessors(id).len() > 1
        && !cfg.is_reentered(id)
}

/// Has each target that needs the block's parameter take it as its own. Fails if it is used where targets have merged.
fn hand_on_param(graph: &mut Graph, cfg: &Cfg, block: BlockId) -> bool {
    let (param, targets) = (graph[block].params[0], graph[block].targets.clone());
    let users = cfg.order.iter().filter(|&&user| user != block && args_in(graph, &graph[user]).any(|arg| arg == param));
    let under_target = |&user: &BlockId| Some((user, *targets.iter().find(|&&target| cfg.dominates(target, user))?));
    let Some(users) = users.map(under_target).collect::<Option<Vec<_>>>() else { return false };
    for (user, target) in users {
        let own = graph[target].params.first().copied().unwrap_or_else(|| graph.add_param(target, graph[param].kind));
        let replace = |arg: &mut Value| *arg = if *arg == param { own } else { *arg };
        graph[user].nodes.clone().into_iter().for_each(|node| graph[node].args.iter_mut().for_each(replace));
        graph[user].args.iter_mut().for_each(replace);
    }
    true
}

fn thread_block(unit: &mut Unit, cfg: &Cfg, block: BlockId) -> bool {
    let (param, end, targets) =
        (unit.graph[block].params[0], unit.graph[block].end.clone(), unit.graph[block].targets.clone());
    let mut changed = targets.iter().any(|&target| !unit.graph[target].params.is_empty());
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
                go_to(&mut unit.graph, from, targets[usize::from(position)], input);
                true
            }
            _ => false,
        };
    }
    if changed {
        unit.graph[block].targets = targets.iter().map(|&target| edge_to(&mut unit.graph, target, param)).collect();
    }
    changed
}

fn thread_branch(unit: &mut Unit, from: BlockId, written: Condition, targets: &[BlockId]) -> bool {
    let (input, condition) = (unit.graph[from].args[0], unit.graph.canonical(written));
    if let Some(holds) = unit.decide(condition) {
        go_to(&mut unit.graph, from, targets[usize::from(!holds)], input);
    } else if matches!(unit.graph[input].op, Op::Test(_) | Op::Binary(_)) && condition.args != written.args {
        let edges = [0, 1].map(|index| edge_to(&mut unit.graph, targets[index], input));
        unit.graph.set_end(from, End::Branch(condition.test, condition.expected), &condition.args, &edges);
    } else {
        return false;
    }
    true
}

fn go_to(graph: &mut Graph, from: BlockId, target: BlockId, input: Value) {
    let count = graph[target].params.len();
    graph.set_end(from, End::Goto, &[input][..count], &[target]);
}

fn edge_to(graph: &mut Graph, target: BlockId, input: Value) -> BlockId {
    let edge = graph.add_block(graph[target].is_cold);
    go_to(graph, edge, target, input);
    edge
}
