//! Keeps a class loaded while code holds only its address.
//!
//! A class is unloaded when nothing reaches its mirror, and an address is no root. Numbering and hoisting can leave the
//! address that was read from an object in use after the object itself has died, so the object is kept until then.

use crate::ir::{BlockId, Cfg, End, Graph, Op, Test, Value};

pub fn anchor_classes(graph: &mut Graph) {
    for block in Cfg::new(graph).order {
        let nodes = std::mem::take(&mut graph[block].nodes);
        // The addresses that have been read since the block's start or its last safepoint.
        let mut fresh = Vec::new();
        for node in nodes {
            let op = graph[node].op;
            // Comparing an address reads nothing there, and a call passes its receiver on.
            if !matches!(op, Op::Call | Op::Check { test: Test::Equal, .. } | Op::Select(Test::Equal)) {
                let own = op.exit().map_or(graph[node].args.len(), |(_, first)| first);
                (0..own).for_each(|index| anchor(graph, block, graph[node].args[index], &fresh));
            }
            graph[block].nodes.push(node);
            if matches!(op, Op::ClassOf | Op::Mirrored) {
                fresh.push(node);
            } else if op.is_safepoint() {
                fresh.clear();
            }
        }
        if let End::Branch(Test::Instance(..), _) = graph[block].end {
            anchor(graph, block, graph[block].args[1], &fresh);
        }
    }
}

fn anchor(graph: &mut Graph, block: BlockId, mut address: Value, fresh: &[Value]) {
    while matches!(graph[address].op, Op::Meta(davit_classfile::Type::Int, _) | Op::InterfaceEntry) {
        address = graph[address].args[0];
    }
    if matches!(graph[address].op, Op::ClassOf | Op::Mirrored) && !fresh.contains(&address) {
        let object = graph[address].args[0];
        let node = graph.add(Op::KeepAlive, None, &[object]);
        graph[block].nodes.push(node);
    }
}
