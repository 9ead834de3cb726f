//! Strip mining. A counted loop runs to a nearer limit without polling; a loop around it polls, and sets the next one.
//!
//! The inner loop ends at its header, where every value is as the next iteration needs it. There the original test decides
//! between leaving and another strip, so the same iterations run. `ranges` marks only loops whose counter cannot wrap.

use super::loop_edits::{STRIP, interpose};
use crate::analysis::counter::Counter;
use crate::analysis::loops::{LoopInfo, for_each_loop};
use crate::ir::{Args, BlockId, End, Graph, Math, Op, Value};
use davit_classfile::bytecode::BinaryOp;

struct Plan {
    before: BlockId,
    header: BlockId,
    latch: BlockId,
    counter: Counter,
    /// The poll's arguments, in terms of the header's parameters.
    state: Args,
}

pub fn mine_strips(graph: &mut Graph) {
    let mut plans = Vec::new();
    for_each_loop(graph, |info| plans.extend(plan(info)));
    plans.into_iter().for_each(|plan| mine(graph, plan));
    for node in graph.nodes.values_mut() {
        if let Op::RarePoll(exit) = node.op {
            node.op = Op::Poll(Some(exit));
        }
    }
}

fn plan(info: &LoopInfo) -> Option<Plan> {
    let (graph, header) = (&*info.graph, info.body.header());
    let &[latch] = &info.body.latches[..] else { return None };
    let poll = graph[latch].nodes.last().filter(|&&node| matches!(graph[node].op, Op::RarePoll(_)))?;
    // The header runs once more for each strip.
    let is_repeatable = graph[header].nodes.iter().all(|&node| graph[node].op.is_pure());
    let counter = info.counter().filter(|counter| is_repeatable && graph[header].targets.contains(&counter.inside))?;
    let at_header = |&value: &Value| match graph[latch].args.iter().position(|&arg| arg == value) {
        _ if info.is_invariant(value) => Some(value),
        position => Some(graph[header].params[position?]),
    };
    let state = graph[*poll].args.iter().map(at_header).collect::<Option<_>>()?;
    Some(Plan { before: info.before, header, latch, counter, state })
}

fn mine(graph: &mut Graph, Plan { before, header, latch, counter, state }: Plan) {
    let (outer, old) = (interpose(graph, before, header), graph[header].clone());
    let firsts = graph[outer].params.clone();
    let first = firsts[old.params.iter().position(|&param| param == counter.param).expect("it is the header's")];
    let kind = graph.kind(first);
    let (least, greatest) = kind.extremes();
    let (distance, nearer, last) =
        if counter.ascends { (STRIP, Math::Min, greatest) } else { (-STRIP, Math::Max, least) };
    let [furthest, distance] = [last - distance, distance].map(|bits| graph.bits(kind, bits));
    let start = graph.emit(outer, Op::Math(nearer), kind, &[first, furthest]);
    let end = graph.emit(outer, Op::Binary(BinaryOp::Add), kind, &[start, distance]);
    let end = graph.emit(outer, Op::Math(nearer), kind, &[end, counter.limit]);
    graph.set_end(outer, End::Goto, &firsts, &[header]);

    let pause = graph.add_block(true);
    let poll = graph[latch].nodes.pop().expect("the plan has found it");
    graph[poll].args = state;
    graph[pause].nodes.push(poll);
    graph.set_end(pause, End::Goto, &old.params, &[outer]);

    let (recheck, out) = (graph.add_block(old.is_cold), usize::from(old.targets[0] == counter.inside));
    let End::Branch(test, expected) = old.end else { unreachable!("a counter is tested by a branch") };
    graph.set_end(recheck, End::Branch(test, expected == (out == 0)), &old.args, &[old.targets[out], pause]);
    graph[header].targets[out] = recheck;
    graph[header].args[usize::from(old.args[0] == counter.param)] = end;
}
