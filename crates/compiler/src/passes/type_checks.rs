//! In a chain of `instanceof` tests of which only the last has ever passed, that one goes first.
//!
//! Each exit takes the outcome of the tests before it for granted, so the whole chain stays for when it fails.

use crate::ir::{BlockId, End, Graph, Null, Op, Search, Test, Value};
use std::ops::Range;

const SHORTEST_CHAIN: usize = 3;

pub fn shorten_type_checks(graph: &mut Graph) {
    for block in Vec::from_iter(graph.blocks.keys()) {
        while let Some(chain) = last_chain(graph, block).filter(|_| !graph[block].is_cold) {
            let operands = [0, 1].map(|index| graph[graph[block].nodes[chain.end - 1]].args[index]);
            let (rest, others) = (graph.add_block(false), graph.add_block(true));
            graph[rest].nodes = graph[block].nodes.split_off(chain.end);
            graph[others].nodes = graph[block].nodes.split_off(chain.start);
            let (end, args, targets) =
                (graph[block].end.clone(), graph[block].args.clone(), graph[block].targets.clone());
            graph.set_end(rest, end, &args, &targets);
            graph.set_end(others, End::Unreachable, &[], &[]);
            let test = Test::Instance(Search::Exact, Null::Fails);
            graph.set_end(block, End::Branch(test, true), &operands, &[rest, others]);
        }
    }
}

/// Checks that an object is not of some exact classes, and then that it is of another.
fn last_chain(graph: &Graph, block: BlockId) -> Option<Range<usize>> {
    let nodes = &graph[block].nodes;
    let check = |node: Value, wanted: bool| match (graph[node].op, &graph[node].args[..]) {
        (Op::Check { test: Test::Instance(Search::Exact, null), expected, .. }, &[object, class, ..])
            if expected == wanted && null != Null::Passes && graph[node].op.exit().is_some() =>
        {
            matches!(graph[class].op, Op::Address(_)).then_some((object, graph[class].op))
        }
        _ => None,
    };
    (0..nodes.len()).rev().find_map(|last| {
        let (object, class) = check(nodes[last], true)?;
        let is_implied =
            |&&node: &&Value| check(node, false).is_some_and(|other| other.0 == object && other.1 != class);
        let length = 1 + nodes[..last].iter().rev().take_while(is_implied).count();
        (length >= SHORTEST_CHAIN).then(|| last + 1 - length..last + 1)
    })
}
