//! Keeps only the invalidation points that a frame can need.
//!
//! Code is invalidated only while its thread is at a safepoint. The thread cannot tell that a class has been redefined
//! until it has also synchronised with another, so until then it may as well have been earlier. A point is needed only
//! where both may have happened since the last point or poll. The parser sees only the second, because passes remove
//! and move safepoints.
//!
//! A race can hand a thread an instance of a new class without that. So a check that an object is foreseen becomes a point
//! wherever there may have been a safepoint.

use crate::ir::{BlockId, Cfg, End, Graph, Op, Safepoint, Test};
use cranelift_entity::SecondaryMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Knowledge {
    IsValid,
    MayBeInvalid,
    MayHaveBeenTold,
}

impl Knowledge {
    fn after(self, op: Op) -> Knowledge {
        let paused = if op.is_safepoint() { self.max(Knowledge::MayBeInvalid) } else { self };
        match op {
            Op::InvalidationPoint(_) if self < Knowledge::MayHaveBeenTold => self,
            Op::Check { test: Test::Foreseen, .. } => Knowledge::IsValid,
            _ if op.leaves_invalid_code() => Knowledge::IsValid,
            _ if op.acquires() && paused > Knowledge::IsValid => Knowledge::MayHaveBeenTold,
            _ => paused,
        }
    }
}

pub fn place_points(graph: &mut Graph) {
    let is_point = |op: Op| matches!(op, Op::InvalidationPoint(_) | Op::Check { test: Test::Foreseen, .. });
    if !graph.nodes.values().any(|node| is_point(node.op)) {
        return;
    }
    let (order, on_entry) = (Cfg::new(graph).order, knowledge_on_entry(graph));
    let Graph { blocks, nodes, .. } = graph;
    for block in order {
        let mut knowledge = on_entry[block];
        blocks[block].nodes.retain(|&node| {
            let (node, before) = (&mut nodes[node], knowledge);
            knowledge = before.after(node.op);
            match (node.op, node.op.exit()) {
                (Op::InvalidationPoint(_), _) => before == Knowledge::MayHaveBeenTold,
                (Op::Check { test: Test::Foreseen, .. }, Some((exit, first))) => {
                    node.op = Op::InvalidationPoint(exit);
                    node.args.drain(..first);
                    before > Knowledge::IsValid
                }
                _ => true,
            }
        });
    }
}

fn knowledge_on_entry(graph: &Graph) -> SecondaryMap<BlockId, Knowledge> {
    let mut on_entry = graph.block_table(Knowledge::IsValid);
    let mut pending = Cfg::new(graph).order;
    pending.reverse();
    while let Some(id) = pending.pop() {
        let block = &graph[id];
        let at_end = block.nodes.iter().fold(on_entry[id], |known, &node| known.after(graph[node].op));
        for (position, &target) in block.targets.iter().enumerate() {
            let makes_exception = position == 1
                && matches!(block.end, End::Try(thrower) if graph[thrower].op.safepoint() == Safepoint::WhenThrowing);
            let arriving = if makes_exception { at_end.max(Knowledge::MayBeInvalid) } else { at_end };
            if arriving > on_entry[target] {
                on_entry[target] = arriving;
                pending.push(target);
            }
        }
    }
    on_entry
}
