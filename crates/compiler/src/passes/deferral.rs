//! Leaves a comparison's result, or other cheap arithmetic, for the exits to work out if nothing else needs it.
//!
//! Its arguments are there wherever it was. They join the exit's values, which keeps them live.

use crate::ir::{Cfg, Graph, Op, Test, Value};
use davit_classfile::bytecode::BinaryOp;

/// Whether an exit can work it out without much code, and without many more values having to be kept.
fn is_cheap(graph: &Graph, node: Value) -> bool {
    let varying = graph[node].args.iter().filter(|&&arg| !graph[arg].op.is_constant()).count();
    match graph[node].op {
        Op::Test(Test::Instance(..)) => graph[graph[node].args[1]].op.is_constant(),
        Op::Test(_) | Op::Compare(_) => true,
        Op::Select(_) => varying <= 2,
        Op::Binary(BinaryOp::Div | BinaryOp::Rem) => false,
        Op::Binary(_) | Op::Convert(_) => varying == 1,
        _ => false,
    }
}

pub fn defer_to_exits(graph: &mut Graph) {
    /// How many deferred nodes may depend on each other.
    const DEEPEST: u8 = 2;
    const NEEDED: u8 = u8::MAX;
    let order = Cfg::new(graph).order;
    // How many deferred nodes lie between each value and an exit.
    let mut depths = graph.value_table(0u8);
    let mut has_deferred = false;
    for &block in order.iter().rev() {
        graph[block].args.iter().for_each(|&arg| depths[arg] = NEEDED);
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        for &node in nodes.iter().rev() {
            let is_deferred = depths[node] < DEEPEST && is_cheap(graph, node);
            let depth = if is_deferred { depths[node] + 1 } else { NEEDED };
            let exit = graph[node].op.exit().filter(|_| !matches!(graph[node].op, Op::FrameState(_)));
            let own = exit.map_or(graph[node].args.len(), |(_, first)| first);
            graph[node].args[..own].iter().for_each(|&arg| depths[arg] = depths[arg].max(depth));
            graph[node].is_deferred = is_deferred;
            has_deferred |= is_deferred;
        }
        nodes.retain(|&node| !graph[node].is_deferred);
        graph[block].nodes = nodes;
    }
    for &block in order.iter().filter(|_| has_deferred) {
        for index in 0..graph[block].nodes.len() {
            let node = graph[block].nodes[index];
            if let Some((_, first)) = graph[node].op.exit() {
                let mut arguments = Vec::new();
                graph[node].args[first..].iter().for_each(|&arg| gather_arguments(graph, arg, &mut arguments));
                graph[node].args.extend(arguments);
            }
        }
    }
}

fn gather_arguments(graph: &Graph, value: Value, arguments: &mut Vec<Value>) {
    for &arg in graph[value].args.iter().filter(|_| graph[value].is_deferred) {
        if !graph[arg].is_deferred && !graph[arg].op.is_constant() {
            arguments.push(arg);
        }
        gather_arguments(graph, arg, arguments);
    }
}
