//! Turns a branch that may be hard to predict into conditional moves, where its two ways do little and meet at once.
//!
//! Both ways then always run, so they may hold only arithmetic that cannot fail. References are left alone, because
//! hoisting takes an invariant one that the loop does not test to be safe to read from.

use crate::ir::{Args, BlockId, Cfg, End, Graph, Kind, Math, Op, Test, Value};
use davit_classfile::bytecode::BinaryOp;

/// How many nodes the two ways and the moves may have together.
const BUDGET: usize = 8;

/// Gives whether there were any.
pub fn convert_branches(graph: &mut Graph) -> bool {
    let cfg = Cfg::new(graph);
    cfg.order.iter().filter(|&&block| convert(graph, &cfg, block).is_some()).count() > 0
}

fn is_cheap(graph: &Graph, node: Value) -> bool {
    match graph[node].op {
        Op::Binary(operation) => !matches!(operation, BinaryOp::Div | BinaryOp::Rem),
        Op::Math(math) => math != Math::Sqrt,
        Op::Test(test) | Op::Select(test) => !matches!(test, Test::Instance(..)),
        op => matches!(op, Op::Convert(_) | Op::Compare(_)),
    }
}

fn convert(graph: &mut Graph, cfg: &Cfg, block: BlockId) -> Option<()> {
    let End::Branch(test, expected) = graph[block].end else { return None };
    let [then, otherwise] = [!expected, expected].map(|position| graph[block].targets[usize::from(position)]);
    let is_short_way = |&way: &BlockId| {
        let data = &graph[way];
        (data.is_toss_up || (data.nodes.is_empty() && !data.is_cold))
            && cfg.predecessors(way).len() == 1
            && data.end == End::Goto
            && data.nodes.iter().all(|&node| is_cheap(graph, node))
    };
    if matches!(test, Test::Instance(..)) || ![then, otherwise].iter().all(is_short_way) {
        return None;
    }
    let (then, otherwise) = (graph[then].clone(), graph[otherwise].clone());
    let pairs = || then.args.iter().copied().zip(otherwise.args.iter().copied());
    let differing = || pairs().filter(|(one, other)| one != other);
    let is_predictable = !(then.is_toss_up && otherwise.is_toss_up);
    let is_flag = |(one, other): (Value, Value)| {
        [one, other].iter().all(|&value| graph.kind(value) == Kind::Int && graph.as_bits(value).is_some())
    };
    if then.targets != otherwise.targets
        || (is_predictable
            && !(differing().count() == 1
                && differing().all(is_flag)
                && cfg.predecessors(then.targets[0]).len() == 2
                && tests_first(graph, then.targets[0])))
        || then.nodes.len() + otherwise.nodes.len() + differing().count() > BUDGET
        || differing().any(|(value, _)| matches!(graph.kind(value), Kind::Reference | Kind::Vector))
    {
        return None;
    }
    graph[block].nodes.extend(then.nodes.iter().chain(&otherwise.nodes));
    let [left, right] = [0, 1].map(|index| graph[block].args[index]);
    let choose = |(one, other): (Value, Value)| match one == other {
        true => one,
        false => graph.emit(block, Op::Select(test), graph.kind(one), &[left, right, one, other]),
    };
    let args: Args = pairs().map(choose).collect();
    graph.set_end(block, End::Goto, &args, &then.targets);
    Some(())
}

/// Whether the block starts by checking one of its parameters. The check can then test what the branch did.
fn tests_first(graph: &Graph, block: BlockId) -> bool {
    let first = graph[block].nodes.first().map(|&node| &graph[node]);
    first.is_some_and(|node| matches!(node.op, Op::Check { .. }) && graph[block].params.contains(&node.args[0]))
}
