//! Drops the stack check, and the count, from the start of methods that do not need them.
//!
//! A method that calls nothing cannot recurse, and its small frame fits in the margin below the stack's limit. If it
//! has no loop or allocation either, the next tier would gain little, so it need not count.

use crate::ir::{BlockId, Graph, Op};

/// In nodes.
const SMALL: usize = 2000;

pub fn shorten_prologue(graph: &mut Graph) {
    let Graph { blocks, nodes, .. } = graph;
    let ops = blocks.values().flat_map(|block| &block.nodes).map(|&node| nodes[node].op);
    if nodes.len() < SMALL && ops.clone().all(|op| op != Op::Call) {
        let may_improve = ops.filter(|op| matches!(op, Op::Count(_) | Op::New | Op::NewArray)).count() > 1;
        blocks[BlockId::ENTRY].nodes.retain(|&node| match nodes[node].op {
            Op::StackCheck => false,
            Op::Count(None) => may_improve,
            _ => true,
        });
    }
}
