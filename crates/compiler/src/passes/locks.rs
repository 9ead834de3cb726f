//! Lock coarsening: a monitor that is left and at once entered again is simply kept.
//!
//! No other thread is promised a turn in between, and the memory model lets accesses move into a locked region. Nothing in
//! between may throw, leave or reach a safepoint, so nothing sees that the lock is still held.

use crate::ir::{Graph, Op};

pub fn coarsen_locks(graph: &mut Graph) {
    let Graph { blocks, nodes, .. } = graph;
    for block in blocks.values_mut() {
        let mut index = 0;
        while let Some(exit) = block.nodes.get(index).map(|&node| &nodes[node]) {
            let is_quiet = |op: Op| op.is_pure() || matches!(op, Op::Load(_) | Op::Store(_));
            let rest = if exit.op == Op::MonitorExit { &block.nodes[index + 1..] } else { &[] };
            let next = rest.iter().map(|&node| &nodes[node]).enumerate().find(|(_, node)| !is_quiet(node.op));
            match next {
                Some((distance, enter)) if matches!(enter.op, Op::MonitorEnter(_)) && enter.args == exit.args => {
                    block.nodes.remove(index + 1 + distance);
                    block.nodes.remove(index);
                    index = index.saturating_sub(1);
                }
                _ => index += 1,
            }
        }
    }
}
