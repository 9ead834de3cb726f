//! A chain of `instanceof` tests of which only the last has ever passed becomes that one test, with the first one's exit.

use crate::ir::{Failure, Graph, Null, Op, Search, Test, Value};

pub fn merge_type_checks(graph: &mut Graph) {
    let Graph { blocks, nodes, .. } = graph;
    let exact = |op: Op| match op {
        Op::Check { test: Test::Instance(Search::Exact, null), expected, failure: failure @ Failure::Exit(_) } => {
            Some((null, expected, failure))
        }
        _ => None,
    };
    for block in blocks.values_mut() {
        let mut kept: Vec<Value> = Vec::with_capacity(block.nodes.len());
        for mut node in std::mem::take(&mut block.nodes) {
            while let Some((Null::Fails | Null::Impossible, true, _)) = exact(nodes[node].op)
                && let Some(&earlier) = kept.last()
                && let Some((_, false, failure)) = exact(nodes[earlier].op)
                && nodes[earlier].args[0] == nodes[node].args[0]
                && let [Op::Address(refused), Op::Address(wanted)] =
                    [earlier, node].map(|it| nodes[nodes[it].args[1]].op)
                && refused != wanted
            {
                nodes[earlier].op =
                    Op::Check { test: Test::Instance(Search::Exact, Null::Fails), expected: true, failure };
                nodes[earlier].args[1] = nodes[node].args[1];
                node = earlier;
                kept.pop();
            }
            kept.push(node);
        }
        block.nodes = kept;
    }
}
