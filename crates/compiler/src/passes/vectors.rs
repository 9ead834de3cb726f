//! Vectorises loops whose iterations are independent. A vector loop that does most of the iterations goes before the
//! loop, which then does the rest.
//!
//! The body is one block with no check left in it, so every access is in range. Any two arrays may be the same one, so a
//! loop that stores must use one index throughout: then no iteration touches another's element. The only value that is
//! carried round, beside the counter, is an integer sum, whose order does not matter.

use crate::analysis::counter::Counter;
use crate::analysis::loops::LoopInfo;
use crate::ir::{Args, End, Lanes, Math, Op, Place, Step, VECTOR_STRIDE, Value};
use davit_classfile::bytecode::BinaryOp;
use davit_classfile::{Kind, Type};
use rustc_hash::FxHashMap;

struct Builder<'a, 'graph> {
    info: &'a mut LoopInfo<'graph>,
    counter: Value,
    ty: Type,
    steps: Vec<Step>,
    /// Room for the first index and the count, then what the steps name.
    args: Args,
    /// The step that gives each value's lanes.
    vectors: FxHashMap<Value, usize>,
    /// What each access adds to the counter.
    offsets: Vec<Value>,
}

/// Gives whether it could.
pub fn vectorise(info: &mut LoopInfo, counter: Counter) -> bool {
    try_vectorise(info, counter).is_some()
}

fn try_vectorise(info: &mut LoopInfo, counter: Counter) -> Option<()> {
    let graph = &*info.graph;
    let &[header, body] = &info.body.blocks[..] else { return None };
    let is_simple = graph[header].nodes.is_empty() && graph[body].end == End::Goto && graph[header].params.len() <= 2;
    if !is_simple || graph.as_bits(counter.step) != Some(1) || counter.is_inclusive {
        return None;
    }
    let ty = graph[body].nodes.iter().find_map(|&node| match graph[node].op {
        Op::Load(access) | Op::Store(access) if access.ty != Type::Reference => Some(access.ty),
        _ => None,
    })?;
    let position = graph[header].params.iter().position(|&param| param == counter.param)?;
    let sum = graph[header].params.get(1 - position).map(|&param| (param, graph[body].args[1 - position]));
    let (nodes, increment) = (graph[body].nodes.clone(), graph[body].args[position]);

    let (steps, vectors, offsets) = Default::default();
    let args = Args::from_elem(counter.first, 2);
    let mut builder = Builder { info, counter: counter.param, ty, steps, args, vectors, offsets };
    for node in nodes {
        match sum {
            Some((total, next)) if node == next => builder.add_sum(node, total)?,
            // An index is no vector, so any other use of it fails.
            _ if node == increment || builder.offset_of(node).is_some() => {}
            _ => builder.add(node)?,
        }
    }
    let Builder { steps, mut args, offsets, .. } = builder;
    let has_store = steps.iter().any(|step| matches!(step, Step::Store { .. }));
    let has_sum = steps.iter().any(|step| matches!(step, Step::Sum(_)));
    if has_sum != sum.is_some() || (has_store && offsets.iter().any(|&offset| offset != offsets[0])) {
        return None;
    }

    args[1] = whole_strides(info, counter, ty);
    let (graph, before) = (&mut *info.graph, info.before);
    graph.vector_loops.push(Lanes { ty, steps });
    let node = graph.add(Op::Vector(graph.vector_loops.len() as u32 - 1, ty), ty.kind().filter(|_| has_sum), &args);
    graph[before].nodes.push(node);
    for (position, amount) in [(position, args[1])].into_iter().chain(sum.map(|_| (1 - position, node))) {
        let start = info.graph[before].args[position];
        info.graph[before].args[position] =
            info.emit(Op::Binary(BinaryOp::Add), info.graph.kind(start), &[start, amount]);
    }
    Some(())
}

/// How many iterations the vector loop does. The counter indexes an array, so that fits an int.
fn whole_strides(info: &mut LoopInfo, counter: Counter, ty: Type) -> Value {
    let end = info.emit(Op::Math(Math::Max), Kind::Int, &[counter.first, counter.limit]);
    let count = info.emit(Op::Binary(BinaryOp::Sub), Kind::Int, &[end, counter.first]);
    let mask = info.graph.int(-((VECTOR_STRIDE / ty.size()) as i32));
    info.emit(Op::Binary(BinaryOp::And), Kind::Int, &[count, mask])
}

impl Builder<'_, '_> {
    fn offset_of(&mut self, index: Value) -> Option<Value> {
        self.info.offset_from(index, self.counter).filter(|found| found.0 == BinaryOp::Add).map(|found| found.1)
    }

    fn argument(&mut self, value: Value) -> Option<usize> {
        if !self.info.is_invariant(value) {
            return None;
        }
        self.args.push(value);
        Some(self.args.len() - 1)
    }

    fn push(&mut self, value: Value, step: Step) -> usize {
        self.steps.push(step);
        self.vectors.insert(value, self.steps.len() - 1);
        self.steps.len() - 1
    }

    fn vector(&mut self, value: Value) -> Option<usize> {
        self.vectors.get(&value).copied().or_else(|| {
            let argument = self.argument(value)?;
            Some(self.push(value, Step::Splat(argument)))
        })
    }

    fn element(&mut self, args: &[Value]) -> Option<(usize, usize)> {
        let offset = self.offset_of(args[1])?;
        self.offsets.push(offset);
        Some((self.argument(args[0])?, self.argument(offset)?))
    }

    /// Floating-point sums depend on their order.
    fn add_sum(&mut self, node: Value, total: Value) -> Option<()> {
        let data = &self.info.graph[node];
        let is_integer = matches!(self.ty, Type::Int | Type::Long) && data.kind == self.ty.kind();
        if data.op != Op::Binary(BinaryOp::Add) || !is_integer {
            return None;
        }
        let term = data.args[1 - data.args.iter().position(|&arg| arg == total)?];
        let term = self.vector(term)?;
        self.steps.push(Step::Sum(term));
        Some(())
    }

    /// Narrow lanes hold only the low bits, so they allow only operations whose low bits need no others.
    fn add(&mut self, node: Value) -> Option<()> {
        use BinaryOp::*;
        let data = self.info.graph[node].clone();
        let (ty, args) = (self.ty, &data.args);
        let (is_float, is_narrow) = (matches!(ty, Type::Float | Type::Double), ty.size() < 4);
        let step = match data.op {
            Op::Load(access) | Op::Store(access) if access.place != Place::Element || access.ty != ty => return None,
            Op::Load(_) => Step::Load(self.element(args)?),
            Op::Store(_) => Step::Store { element: self.element(args)?, value: self.vector(args[2])? },
            _ if data.kind != ty.kind() => return None,
            Op::Convert(to) if is_narrow && to.size() >= ty.size() && self.info.graph.kind(args[0]) == Kind::Int => {
                let same = self.vector(args[0])?;
                self.vectors.insert(node, same);
                return Some(());
            }
            Op::Binary(operation @ (Shl | Shr | Ushr)) if !is_narrow => {
                Step::Shift(operation, self.vector(args[0])?, self.argument(args[1])?)
            }
            Op::Binary(Div) if !is_float => return None,
            Op::Binary(Mul) if ty == Type::Byte => return None,
            Op::Binary(operation @ (Add | Sub | Mul | Div | And | Or | Xor)) => {
                Step::Binary(operation, self.vector(args[0])?, self.vector(args[1])?)
            }
            Op::Math(math @ (Math::Negate | Math::Abs | Math::Sqrt | Math::Min | Math::Max)) if !is_narrow => {
                Step::Math(math, self.vector(args[0])?, self.vector(args[args.len() - 1])?)
            }
            _ => return None,
        };
        self.push(node, step);
        Some(())
    }
}
