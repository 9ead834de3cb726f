//! Unrolls small counted loops that run long. The unrolled loop goes before the loop, which then does the rest.
//!
//! It goes round only while the counter of its last copy is below the limit, so the tests that it leaves out would all
//! have passed. Its own limit is clamped, so that lowering it cannot wrap.

use super::loop_edits::interpose;
use crate::analysis::counter::Counter;
use crate::analysis::loops::LoopInfo;
use crate::ir::{Args, BlockId, End, Graph, Math, Op, Test, Value};
use davit_classfile::bytecode::BinaryOp;
use rustc_hash::FxHashMap;

/// How many nodes an unrolled body may have.
const BUDGET: usize = 64;
const LARGEST_STEP: i64 = 1024;

pub struct Plan {
    before: BlockId,
    header: BlockId,
    body: BlockId,
    counter: Counter,
    copies: usize,
    /// How far the counter has moved in the last copy.
    reach: i64,
}

pub fn plan(info: &LoopInfo, counter: Counter) -> Option<Plan> {
    let graph = &*info.graph;
    let &[header, body] = &info.body.blocks[..] else { return None };
    let step = Some(counter.step).filter(|step| (1..=LARGEST_STEP).contains(step))?;
    let copies = [4, 2].into_iter().find(|copies| copies * graph[body].nodes.len() <= BUDGET)?;
    let is_costly =
        |op: Op| op.is_safepoint() || matches!(op, Op::Leaf(_) | Op::Routine(_) | Op::Atomic(..) | Op::Random);
    let is_plain = graph[body].end == End::Goto && !graph[body].nodes.iter().any(|&node| is_costly(graph[node].op));
    (is_plain && graph[header].nodes.is_empty() && !counter.is_inclusive && graph.long_loops.contains(&header))
        .then_some(Plan { before: info.before, header, body, counter, copies, reach: (copies as i64 - 1) * step })
}

pub fn unroll(graph: &mut Graph, Plan { before, header, body, counter, copies, reach }: Plan) {
    let kind = graph.kind(counter.param);
    let [least, reach] = [kind.extremes().0 + reach, reach].map(|bits| graph.bits(kind, bits));
    let limit = graph.emit(before, Op::Math(Math::Max), kind, &[counter.limit, least]);
    let limit = graph.emit(before, Op::Binary(BinaryOp::Sub), kind, &[limit, reach]);
    let start = interpose(graph, before, header);
    let [unrolled, rest] = [(); 2].map(|()| graph.add_block(graph[header].is_cold));
    let mut carried = graph[start].params.clone();
    let position = graph[header].params.iter().position(|&param| param == counter.param).expect("it is the header's");
    graph.set_end(start, End::Branch(Test::Less, true), &[carried[position], limit], &[unrolled, rest]);
    graph.set_end(rest, End::Goto, &carried, &[header]);
    for _ in 0..copies {
        let mut copy_of: FxHashMap<Value, Value> = graph[header].params.iter().copied().zip(carried).collect();
        let translate = |copy_of: &FxHashMap<Value, Value>, args: &Args| -> Args {
            args.iter().map(|arg| *copy_of.get(arg).unwrap_or(arg)).collect()
        };
        for node in graph[body].nodes.clone() {
            let copy = graph.add(Op::Param, None, &[]);
            graph[copy] = crate::ir::Node { args: translate(&copy_of, &graph[node].args), ..graph[node] };
            graph[unrolled].nodes.push(copy);
            copy_of.insert(node, copy);
        }
        carried = translate(&copy_of, &graph[body].args).to_vec();
    }
    graph.set_end(unrolled, End::Goto, &carried, &[start]);
}
