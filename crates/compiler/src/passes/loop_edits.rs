//! Changes that several passes make at a loop's entry.

use crate::analysis::loops::LoopInfo;
use crate::ir::{Args, BlockId, Condition, Failure, Graph, Kind, Op, Value};

/// How far a counter may move between two polls.
pub const STRIP: i64 = 1 << 14;

impl LoopInfo<'_> {
    /// Makes a node before the loop.
    pub fn emit(&mut self, op: Op, kind: Kind, args: &[Value]) -> Value {
        self.graph.emit(self.before, op, kind, args)
    }

    /// Checks the condition before the loop, which has a checkpoint. If it fails, the interpreter runs the loop.
    pub fn require(&mut self, condition: Condition) {
        let checkpoint = self.graph[self.checkpoint.expect("the caller has looked")].clone();
        let (exit, _) = checkpoint.op.exit().expect("a checkpoint has an exit");
        let args: Args = condition.args.into_iter().chain(checkpoint.args).collect();
        let op = Op::Check { test: condition.test, expected: condition.expected, failure: Failure::Exit(exit) };
        let node = self.graph.add(op, None, &args);
        (self.graph[node].scope, self.graph[node].reason) = (checkpoint.scope, checkpoint.reason);
        self.graph[self.before].nodes.push(node);
    }
}

/// No check can move out of a loop after this.
pub fn remove_checkpoints(graph: &mut Graph) {
    let Graph { blocks, nodes, .. } = graph;
    blocks.values_mut().for_each(|block| block.nodes.retain(|&node| !matches!(nodes[node].op, Op::Checkpoint(_))));
}

/// Puts a block with the header's parameters between `before` and the header. It has no end yet.
pub fn interpose(graph: &mut Graph, before: BlockId, header: BlockId) -> BlockId {
    let block = graph.add_block(graph[header].is_cold);
    for param in graph[header].params.clone() {
        let copy = graph.add_param(block, graph[param].kind);
        graph[copy].known = graph[param].known;
    }
    graph[before].targets[0] = block;
    block
}
