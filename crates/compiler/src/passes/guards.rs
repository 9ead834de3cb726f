//! Has guards share their exits, and merges those that then can be.
//!
//! Where nothing has had an effect since an earlier guard, a later one may take that one's exit, and the interpreter does
//! the work in between again. This saves the exit's code, and the values that only it needed. And since an exit assumes
//! nothing of why it was taken, a guard may demand more than it has to.

use crate::ir::{BlockId, Cfg, End, Graph, Kind, Null, Op, Place, Search, Test, Value};

/// How many nodes apart two checks may be to merge.
const REACH: usize = 12;

pub fn share_and_merge(graph: &mut Graph) {
    let cfg = Cfg::new(graph);
    let mut at_end = graph.block_table(None);
    for &block in &cfg.order {
        let arriving = cfg.predecessors(block).iter().map(|&from| at_end[from]);
        let agreed = arriving.reduce(|one, other| one.filter(|_| one == other)).flatten();
        at_end[block] = share(graph, block, agreed);
        merge(graph, block);
    }
}

/// `first` is the earliest guard since the last effect. Gives the same for the block's end.
fn share(graph: &mut Graph, block: BlockId, mut first: Option<Value>) -> Option<Value> {
    for index in 0..graph[block].nodes.len() {
        let node = graph[block].nodes[index];
        match (graph[node].op, first) {
            (op, Some(earlier)) if op.is_guard() => take_exit_of(graph, node, earlier),
            (op, None) if op.is_guard() => first = Some(node),
            (Op::Check { .. }, _) if graph[block].end != End::Try(node) => {}
            // Counting twice does no harm.
            (Op::CountEdge | Op::CountReceiver, _) => {}
            (op, _) if op.is_removable() && !op.is_safepoint() => {}
            _ => first = None,
        }
    }
    first
}

fn take_exit_of(graph: &mut Graph, guard: Value, earlier: Value) {
    let [(_, own), (exit, first)] = [guard, earlier].map(|node| graph[node].op.exit().expect("a guard has an exit"));
    let state = graph[earlier].args[first..].to_vec();
    graph[guard].op.set_exit(exit);
    graph[guard].args.truncate(own);
    graph[guard].args.extend(state);
}

/// What a check demands.
#[derive(Clone, Copy, PartialEq)]
enum Demand {
    NotNegative(Value),
    /// Of an index, and a limit that is not negative.
    Less(Value, Value),
    InRange(Value, Value),
    /// Of an object, and a class's address.
    Exactly(Value, Value),
    NotExactly(Value, Value),
}

fn demand(graph: &Graph, node: Value) -> Option<Demand> {
    let (Op::Check { test, expected, .. }, &[left, right, ..]) = (graph[node].op, &graph[node].args[..]) else {
        return None;
    };
    let is_int = graph.kind(left) == Kind::Int;
    Some(match (test, expected) {
        (Test::Less, false) if is_int && graph.as_bits(right) == Some(0) => Demand::NotNegative(left),
        (Test::Less, true) if is_int && graph.bounds(right).0 >= 0 => Demand::Less(left, right),
        (Test::Below, true) if is_int && graph.bounds(right).0 >= 0 => Demand::InRange(left, right),
        (Test::Instance(Search::Exact, Null::Fails | Null::Impossible), _) if graph.as_class(right).is_some() => {
            if expected {
                Demand::Exactly(left, right)
            } else {
                Demand::NotExactly(left, right)
            }
        }
        _ => return None,
    })
}

fn merge(graph: &mut Graph, block: BlockId) {
    let mut nodes = std::mem::take(&mut graph[block].nodes);
    for later in (0..nodes.len()).rev() {
        if graph[block].end != End::Try(nodes[later])
            && let Some(needless) = merge_with_earlier(graph, &nodes[..=later])
        {
            nodes.remove(needless);
        }
    }
    graph[block].nodes = nodes;
}

/// For the last of the nodes. Gives the index of a check that another now makes.
fn merge_with_earlier(graph: &mut Graph, nodes: &[Value]) -> Option<usize> {
    let (&last, before) = nodes.split_last()?;
    let (wanted, exit) = (demand(graph, last)?, graph[last].op.exit());
    // Whether an earlier check could wait until the last: nothing in between relies on it, and the exit is the same.
    let (mut may_wait, mut is_adjacent) = (true, true);
    for (index, &earlier) in before.iter().enumerate().rev().take(REACH) {
        let shares_exit = graph[earlier].op.exit() == exit && graph[earlier].args.get(2..) == graph[last].args.get(2..);
        match (demand(graph, earlier).filter(|_| graph[earlier].op.is_guard()), wanted) {
            (Some(Demand::Less(value, limit)), _)
                if wanted == Demand::InRange(value, limit) || wanted == Demand::NotNegative(value) =>
            {
                demand_in_range(graph, earlier);
                return Some(before.len());
            }
            (Some(Demand::NotNegative(value)), Demand::Less(same, _) | Demand::InRange(same, _))
                if value == same && shares_exit && may_wait =>
            {
                demand_in_range(graph, last);
                return Some(index);
            }
            (Some(Demand::NotExactly(object, one)), Demand::Exactly(same, other))
                if object == same && one != other && shares_exit && is_adjacent =>
            {
                return Some(index);
            }
            _ => {}
        }
        is_adjacent = false;
        may_wait &= match graph[earlier].op {
            Op::Load(access) => matches!(access.place, Place::Field(..)) && graph[earlier].op.is_removable(),
            op => op == Op::Length || (graph.null_checked(earlier).is_some() && shares_exit),
        };
    }
    None
}

fn demand_in_range(graph: &mut Graph, check: Value) {
    if let Op::Check { test, .. } = &mut graph[check].op {
        *test = Test::Below;
    }
}
