//! Vectorises counted loops. A vector loop that does most of the iterations goes before the loop, which then does the rest.
//!
//! The body is one block with no check left in it, so every access is in range. All go through consecutive elements, in one
//! direction, and the vector loop makes them in the same order, each for a group of iterations. It is skipped if, by their addresses,
//! that would swap a store with another access to the same bytes. What is carried round either moves in a line or is
//! a reduction, whose order does not matter.

mod reductions;
mod values;

use super::extent::Extent;
use crate::analysis::counter::Counter;
use crate::analysis::loops::LoopInfo;
use crate::ir::{Access, Args, BlockId, Condition, End, Graph, Kind, Lane, Mode, Op, Place, Test, VECTOR_SIZE, Value};
use crate::lanes::{Builder, Lanes, Shape};
use davit_abi::layout::ARRAY_BASE;
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;
use rustc_hash::FxHashMap;

/// In nodes. Up to this, a trip does twice as much, since the loop's own instructions would take a large share.
const SHORT_BODY: usize = 12;
/// Each pair may need a test before the loop.
const MOST_ACCESSES: usize = 8;

/// A vector loop that nothing leads to yet.
pub struct Detour {
    before: BlockId,
    start: BlockId,
    args: Args,
}

impl Detour {
    pub fn attach(self, graph: &mut Graph) {
        graph.set_end(self.before, End::Goto, &self.args, &[self.start]);
    }
}

/// A load or a store.
struct Stream {
    node: Value,
    access: Access,
    lane: Lane,
    base: Value,
    /// The index or offset, and the offset in bytes that it starts at.
    position: Value,
    start: Value,
    descends: bool,
}

struct Vectoriser<'a, 'graph> {
    info: &'a mut LoopInfo<'graph>,
    /// How many iterations a trip of the vector loop does.
    count: usize,
    /// The accesses go down through memory, so the last lane is for the first iteration.
    descends: bool,
    body: BlockId,
    /// How many it has done.
    done: Value,
    /// For each scalar, as much of it as fits such a lane.
    made: FxHashMap<(Value, Lane), Lanes>,
    has_gone_by_lane: bool,
}

/// A parameter of the vector loop.
struct Carried {
    first: Value,
    next: Value,
}

pub fn vectorise(info: &mut LoopInfo, counter: Counter) -> Option<Detour> {
    let graph = &*info.graph;
    let &[header, body] = &info.body.blocks[..] else { return None };
    let is_plain = |&node: &Value| match graph[node].op {
        Op::Load(_) | Op::Store(_) | Op::KeepAlive => true,
        op => op.is_pure(),
    };
    let is_simple = graph[header].nodes.is_empty() && graph[body].end == End::Goto;
    if !is_simple || !graph[body].nodes.iter().all(is_plain) {
        return None;
    }
    let (nodes, params) = (graph[body].nodes.clone(), graph[header].params.clone());
    let mut extent = Extent::of(info, counter)?;
    let accesses: Vec<_> =
        nodes.iter().filter(|&&node| matches!(info.graph[node].op, Op::Load(_) | Op::Store(_))).collect();
    let streams: Vec<_> = accesses.into_iter().map(|&node| stream(info, &mut extent, node)).collect::<Option<_>>()?;
    let sizes = || streams.iter().map(|stream| stream.lane.size());
    let (narrowest, widest) = (sizes().min()?, sizes().max().filter(|_| streams.len() <= MOST_ACCESSES)?);
    let descends = Some(streams[0].descends).filter(|&all| streams.iter().all(|stream| stream.descends == all))?;
    let parts = if nodes.len() <= SHORT_BODY && widest >= 4 { 4 } else { 2 };
    let count = (VECTOR_SIZE / narrowest).max(parts * VECTOR_SIZE / widest);
    for (index, earlier) in streams.iter().enumerate() {
        streams[index + 1..].iter().try_for_each(|later| keep_order(info, &mut extent, [earlier, later], count))?;
    }
    let total = whole_groups(info, &extent, count);

    let [start, body, end] = [(); 3].map(|()| info.graph.add_block(info.graph[header].is_cold));
    let done = info.graph.add_param(start, Some(Kind::Long));
    let mut this =
        Vectoriser { info, count, descends, body, done, made: FxHashMap::default(), has_gone_by_lane: false };
    let zero = this.info.graph.long(0);
    let mut carried = vec![Carried { first: zero, next: this.advanced(done, count as i64) }];
    let mut totals = Vec::new();
    for &param in &params {
        let is_line = this.info.line(param).is_some();
        totals.push(if is_line { None } else { Some(this.start_reduction(param, start)?) });
    }
    let offsets = this.make_accesses(&streams, start)?;
    let mut finals = Args::new();
    for (&param, total_so_far) in params.iter().zip(totals) {
        finals.push(match total_so_far {
            Some((operation, lanes)) => this.finish_reduction(param, operation, &lanes, &mut carried, end)?,
            None => this.line_at(param, total, this.info.before)?,
        });
    }
    carried.extend(offsets);
    let (graph, before) = (&mut *this.info.graph, this.info.before);
    graph.set_end(start, End::Branch(Test::Below, true), &[done, total], &[body, end]);
    graph.set_end(body, End::Goto, &carried.iter().map(|value| value.next).collect::<Args>(), &[start]);
    graph.set_end(end, End::Goto, &finals, &[header]);
    (!this.has_gone_by_lane).then(|| Detour { before, start, args: carried.iter().map(|value| value.first).collect() })
}

fn stream(info: &mut LoopInfo, extent: &mut Extent, node: Value) -> Option<Stream> {
    let (Op::Load(access) | Op::Store(access), &[base, position, ..]) =
        (info.graph[node].op, &info.graph[node].args[..])
    else {
        return None;
    };
    let (lane, line) = (Lane::of(access.ty)?, info.line(position)?);
    let start = match access.place {
        _ if access.mode != Mode::Plain || !info.is_invariant(base) => return None,
        Place::Element if line.slope.abs() == 1 => {
            let index = info.initially(position);
            let index = info.widen(index);
            let distance = info.with_constant(BinaryOp::Mul, index, lane.size() as i64);
            info.with_constant(BinaryOp::Add, distance, ARRAY_BASE as i64)
        }
        Place::Bytes if line.slope.unsigned_abs() == lane.size() as u64 => extent.ends(info, position, &line)[0],
        _ => return None,
    };
    Some(Stream { node, access, lane, base, position, start, descends: line.slope < 0 })
}

/// Demands that the later access does not meet, within a group, what the earlier one meets in a later iteration.
fn keep_order(info: &mut LoopInfo, extent: &mut Extent, pair: [&Stream; 2], count: usize) -> Option<()> {
    let [earlier, later] = pair;
    let conflicts =
        |one: &Stream, other: &Stream| info.graph[one.node].op.clobber().reaches(other.access.place, other.access.ty);
    let are_elements = earlier.access.place == Place::Element && later.access.place == Place::Element;
    let is_one_place = earlier.position == later.position && (are_elements || earlier.base == later.base);
    if !conflicts(earlier, later) && !conflicts(later, earlier) {
        return Some(());
    }
    if earlier.lane.size() != later.lane.size() {
        return None;
    }
    if !is_one_place {
        let [from, to] = pair.map(|stream| info.emit(Op::Interior, Kind::Long, &[stream.base, stream.start]));
        let distance =
            if later.descends { info.long(BinaryOp::Sub, from, to) } else { info.long(BinaryOp::Sub, to, from) };
        let args =
            [info.with_constant(BinaryOp::Add, distance, -1), info.graph.long((count * later.lane.size() - 1) as i64)];
        extent.demand(info, Condition { test: Test::Below, args, expected: false });
    }
    Some(())
}

/// How many iterations the vector loop does.
fn whole_groups(info: &mut LoopInfo, extent: &Extent, count: usize) -> Value {
    let trips = extent.trips(info);
    let whole = info.with_constant(BinaryOp::And, trips, -(count as i64));
    extent.condition(info).map_or(whole, |fits| {
        let zero = info.graph.long(0);
        let [then, otherwise] = if fits.expected { [whole, zero] } else { [zero, whole] };
        info.emit(Op::Select(fits.test), Kind::Long, &[fits.args[0], fits.args[1], then, otherwise])
    })
}

impl Vectoriser<'_, '_> {
    fn build<R>(&mut self, block: BlockId, work: impl FnOnce(&mut Builder) -> R) -> R {
        let mut builder = Builder::new(self.info.graph, block, self.info.before);
        let result = work(&mut builder);
        self.has_gone_by_lane |= builder.has_gone_by_lane;
        result
    }

    fn shape(&self, lane: Lane) -> Shape {
        Shape { lane, count: self.count }
    }

    fn advanced(&mut self, long: Value, by: i64) -> Value {
        let by = self.info.graph.long(by);
        self.info.graph.emit(self.body, Op::Binary(BinaryOp::Add), Kind::Long, &[long, by])
    }

    /// What a parameter that moves in a line is after this many iterations.
    fn line_at(&mut self, param: Value, iterations: Value, block: BlockId) -> Option<Value> {
        let (slope, first) = (self.info.line(param)?.slope, self.info.entering(param)?);
        let (kind, graph) = (self.info.graph.kind(param), &mut *self.info.graph);
        let iterations =
            if kind == Kind::Int { graph.emit(block, Op::Convert(Type::Int), kind, &[iterations]) } else { iterations };
        let slope = graph.bits(kind, slope);
        let rise = graph.emit(block, Op::Binary(BinaryOp::Mul), kind, &[iterations, slope]);
        Some(graph.emit(block, Op::Binary(BinaryOp::Add), kind, &[first, rise]))
    }

    /// Gives the offsets that they add to `start`'s parameters.
    fn make_accesses(&mut self, streams: &[Stream], start: BlockId) -> Option<Vec<Carried>> {
        let mut offsets: Vec<(&Stream, Value)> = Vec::new();
        for stream in streams {
            let is_alike = |(other, _): &&(&Stream, Value)| {
                (other.position, other.lane.size()) == (stream.position, stream.lane.size())
            };
            let offset = offsets.iter().find(is_alike).map(|&(_, offset)| offset).unwrap_or_else(|| {
                let offset = self.info.graph.add_param(start, Some(Kind::Long));
                offsets.push((stream, offset));
                offset
            });
            let (place, shape) = ([stream.base, offset], self.shape(stream.lane));
            if let Some(&stored) = self.info.graph[stream.node].args.get(2) {
                let lanes = self.lanes(stored, stream.lane)?;
                self.build(self.body, |builder| builder.store(place, &lanes));
            } else {
                let lanes = self.build(self.body, |builder| builder.load(shape, place, Mode::Plain));
                self.made.insert((stream.node, stream.lane), lanes);
            }
        }
        let carry = |(stream, offset): (&Stream, Value)| {
            let (size, whole) = (stream.lane.size() as i64, self.shape(stream.lane).size() as i64);
            let (lowest, stride) = if self.descends { (size - whole, -whole) } else { (0, whole) };
            Carried {
                first: self.info.with_constant(BinaryOp::Add, stream.start, lowest),
                next: self.advanced(offset, stride),
            }
        };
        Some(offsets.into_iter().map(carry).collect())
    }
}
