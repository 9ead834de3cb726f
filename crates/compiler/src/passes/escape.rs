//! Scalar replacement. An object that is only read, written and locked is never allocated: its fields become SSA values,
//! and exits say how to build it should the interpreter need it.
//!
//! Its address goes nowhere, not even to a block's parameter, so every access to it is in sight, and no other thread can
//! contend for its lock. An exit takes the locks that the code did without.
//!
//! Where every way into a merge brings a new object of one class, and nothing else has any of them, the merge may as well
//! take their fields and make one object itself. They are then all replaced.

use crate::budget;
use crate::fold::Unit;
use crate::ir::{Args, BlockId, Cfg, End, ExitId, Graph, Kind, Mode, Op, Operand, Place, Value};
use davit_abi::compiled::VirtualObject;
use davit_abi::layout::ARRAY_BASE;
use davit_abi::query::ClassKey;
use davit_classfile::Type;
use rustc_hash::FxHashMap;

const MAX_ELEMENTS: i64 = 8;
/// In one round. Each takes a walk over the whole graph.
const MOST_MERGES: usize = 16;

#[derive(Clone)]
struct Candidate {
    allocation: Value,
    block: BlockId,
    class: ClassKey,
    length: Option<u32>,
    /// Offsets and types of the fields that are used.
    fields: Vec<(u32, Type)>,
    /// The blocks that use it.
    users: Vec<BlockId>,
    /// It stands for others, and no handler knows that it could fail to be allocated. So it must be replaced.
    is_merged: bool,
}

/// The object at some point.
#[derive(Clone)]
struct Contents {
    fields: Vec<Value>,
    /// As in `VirtualObject`.
    locks: Vec<u16>,
}

pub fn replace_allocations(unit: &mut Unit) -> bool {
    let cfg = Cfg::new(&unit.graph);
    let mut candidates = find_candidates(unit, &cfg);
    if candidates.is_empty() {
        return false;
    }
    merge_objects(&mut unit.graph, &cfg, &mut candidates);
    drop_escaping(&unit.graph, &cfg, &mut candidates, |_, _| false);
    let mut candidates: Vec<_> = candidates.into_values().collect();
    candidates.sort_unstable_by_key(|candidate| candidate.allocation);
    let size_before = unit.graph.size();
    for candidate in &candidates {
        if candidate.is_merged || unit.graph.size() <= size_before + budget::ESCAPE_GROWTH {
            replace(&mut unit.graph, &cfg, candidate);
        }
    }
    !candidates.is_empty()
}

fn find_candidates(unit: &mut Unit, cfg: &Cfg) -> FxHashMap<Value, Candidate> {
    let Unit { graph, vm } = unit;
    let nodes = cfg.order.iter().flat_map(|&block| graph[block].nodes.iter().map(move |&node| (block, node)));
    let candidates = nodes.filter_map(|(block, allocation)| {
        let args = &graph[allocation].args;
        let length = match graph[allocation].op {
            Op::New => None,
            Op::NewArray => Some(graph.as_bits(args[1]).filter(|length| (0..=MAX_ELEMENTS).contains(length))? as u32),
            _ => return None,
        };
        let class = graph.as_class(args[0]).filter(|&class| !vm.class(class).is_special)?;
        let (fields, users) = Default::default();
        Some((allocation, Candidate { allocation, block, class, length, fields, users, is_merged: false }))
    });
    candidates.collect()
}

/// The field that a load or store uses in its first argument.
fn field_of(graph: &Graph, node: Value, length: Option<u32>) -> Option<(u32, Type)> {
    let (Op::Load(access) | Op::Store(access)) = graph[node].op else { return None };
    match (access.place, length) {
        (Place::Field(_, offset), None) => Some((offset, access.ty)),
        (Place::Element, Some(length)) if access.mode == Mode::Plain => {
            let index = graph.as_bits(graph[node].args[1]).filter(|index| (0..length.into()).contains(index))?;
            Some(((ARRAY_BASE + index as usize * graph.size_of(access.ty)) as u32, access.ty))
        }
        _ => None,
    }
}

/// `may_pass` says whether a block may have an object as the argument at this index.
fn drop_escaping(
    graph: &Graph,
    cfg: &Cfg,
    candidates: &mut FxHashMap<Value, Candidate>,
    may_pass: impl Fn(BlockId, usize) -> bool,
) {
    for &block in &cfg.order {
        for &node in &graph[block].nodes {
            let op = graph[node].op;
            for (position, arg) in graph[node].args.iter().enumerate() {
                let Some(candidate) = candidates.get_mut(arg) else { continue };
                let is_saved = op.exit().is_some_and(|(_, first)| position >= first);
                match field_of(graph, node, candidate.length).filter(|_| position == 0) {
                    Some(field) if !candidate.fields.contains(&field) => candidate.fields.push(field),
                    None if !is_saved && !matches!(op, Op::MonitorEnter(_) | Op::MonitorExit) => {
                        candidates.remove(arg);
                        continue;
                    }
                    _ => {}
                }
                if candidate.users.last() != Some(&block) {
                    candidate.users.push(block);
                }
            }
        }
        graph[block]
            .args
            .iter()
            .enumerate()
            .filter(|&(index, _)| !may_pass(block, index))
            .for_each(|(_, arg)| _ = candidates.remove(arg));
    }
}

fn merge_objects(graph: &mut Graph, cfg: &Cfg, candidates: &mut FxHashMap<Value, Candidate>) {
    let mut remaining = MOST_MERGES;
    for &merge in cfg.order.iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
        for index in 0..graph[merge].params.len() {
            let is_new = |&from: &BlockId| candidates.contains_key(&graph[from].args[index]);
            if remaining > 0 && cfg.predecessors(merge).iter().all(is_new) {
                remaining -= 1;
                let merged = merge_at(graph, cfg, candidates, merge, index);
                candidates.extend(merged.map(|merged| (merged.allocation, merged)));
            }
        }
    }
}

/// Turns a parameter that only gets new objects into an allocation, if none of them would then escape.
fn merge_at(
    graph: &mut Graph,
    cfg: &Cfg,
    candidates: &FxHashMap<Value, Candidate>,
    merge: BlockId,
    index: usize,
) -> Option<Candidate> {
    let (param, sources) = (graph[merge].params[index], cfg.predecessors(merge));
    let inputs = Vec::from_iter(sources.iter().map(|&from| candidates[&graph[from].args[index]].clone()));
    let merged = Candidate { allocation: param, block: merge, is_merged: true, ..inputs[0].clone() };
    let mut group =
        FxHashMap::from_iter(inputs.iter().chain([&merged]).map(|object| (object.allocation, object.clone())));
    drop_escaping(graph, cfg, &mut group, |from, position| position == index && sources.contains(&from));
    // Each reaches the merge at most once after it is made, and is not used again from there on.
    let is_handed_over = |(input, &from): (&Candidate, &BlockId)| {
        let mut way_back = std::iter::successors(Some(from), |&block| {
            Some(*<&[_; 1]>::try_from(cfg.predecessors(block)).ok()?.first()?)
        });
        (input.class, input.length) == (merged.class, merged.length)
            && way_back.any(|block| block == input.block)
            && (input.block == merge || !live_blocks(cfg, &group[&input.allocation]).contains(&merge))
    };
    let is_locked =
        |&node: &Value| matches!(graph[node].op, Op::MonitorEnter(_)) && group.contains_key(&graph[node].args[0]);
    let mut nodes = cfg.order.iter().flat_map(|&block| &graph[block].nodes);
    if group.len() <= inputs.len() || !inputs.iter().zip(sources).all(is_handed_over) || nodes.clone().any(is_locked) {
        return None;
    }
    let mut accesses: Vec<(u32, Value)> = Vec::new();
    for &node in
        nodes.by_ref().filter(|&&node| graph[node].args.first().is_some_and(|object| group.contains_key(object)))
    {
        let field =
            field_of(graph, node, merged.length).filter(|field| accesses.iter().all(|known| known.0 != field.0));
        accesses.extend(field.map(|(offset, _)| (offset, node)));
    }
    let allocation = graph.nodes.push(graph[inputs[0].allocation].clone());
    let mut start = vec![allocation];
    for (_, example) in accesses {
        let (Op::Load(access) | Op::Store(access)) = graph[example].op else { unreachable!("it has a field") };
        let (kind, element) = (Kind::of(access.ty)?, merged.length.map(|_| graph[example].args[1]));
        let operands = |object| Vec::from_iter([object].into_iter().chain(element));
        for (input, &from) in inputs.iter().zip(sources) {
            let value = graph.emit(from, Op::Load(access), kind, &operands(input.allocation));
            graph[from].args.push(value);
        }
        let value = graph.add_param(merge, Some(kind));
        start.push(graph.add(Op::Store(access), None, &[operands(allocation), vec![value]].concat()));
    }
    graph[merge].nodes.splice(..0, start);
    let null = graph.null();
    sources.iter().for_each(|&from| graph[from].args[index] = null);
    for &user in &group[&param].users {
        for node in graph[user].nodes.clone() {
            graph[node].args.iter_mut().filter(|arg| **arg == param).for_each(|arg| *arg = allocation);
        }
    }
    Some(Candidate { allocation, ..merged })
}

/// The blocks on the way from the allocation to its uses, in order.
fn live_blocks(cfg: &Cfg, candidate: &Candidate) -> Vec<BlockId> {
    let mut ranks = std::collections::BTreeSet::from([cfg.rank(candidate.block)]);
    let mut pending = candidate.users.clone();
    while let Some(block) = pending.pop() {
        if ranks.insert(cfg.rank(block)) {
            pending.extend(cfg.predecessors(block));
        }
    }
    ranks.into_iter().map(|rank| cfg.order[rank as usize]).collect()
}

fn replace(graph: &mut Graph, cfg: &Cfg, candidate: &Candidate) {
    let kinds: Vec<_> = candidate.fields.iter().filter_map(|field| Kind::of(field.1)).collect();
    let blocks = live_blocks(cfg, candidate);
    let is_merge = |block: BlockId| block != candidate.block && cfg.predecessors(block).len() > 1;
    let mut at_end: FxHashMap<BlockId, Contents> = FxHashMap::default();
    let mut rewritten = None;
    for &block in &blocks {
        let mut contents = match block == candidate.block {
            true => Contents { fields: kinds.iter().map(|&kind| graph.bits(kind, 0)).collect(), locks: Vec::new() },
            false => at_end[&cfg.predecessors(block)[0]].clone(),
        };
        if is_merge(block) {
            contents.fields = kinds.iter().map(|&kind| graph.add_param(block, Some(kind))).collect();
        }
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        nodes.retain(|&node| {
            node != candidate.allocation && rewrite(graph, candidate, node, &mut contents, &mut rewritten)
        });
        graph[block].nodes = nodes;
        at_end.insert(block, contents);
    }
    for &from in blocks.iter().filter(|&&block| is_merge(block)).flat_map(|&block| cfg.predecessors(block)) {
        debug_assert_eq!(graph[from].end, End::Goto);
        graph[from].args.extend_from_slice(&at_end[&from].fields);
    }
}

/// Gives whether the node stays. `rewritten` is the last exit to be replaced, and its replacement.
fn rewrite(
    graph: &mut Graph,
    candidate: &Candidate,
    node: Value,
    contents: &mut Contents,
    rewritten: &mut Option<(ExitId, ExitId)>,
) -> bool {
    if !graph[node].args.contains(&candidate.allocation) {
        return true;
    }
    if let Some((exit, first)) = graph[node].op.exit() {
        let new = match *rewritten {
            Some((old, new)) if old == exit => new,
            _ => virtualise(graph, candidate, exit, &Args::from_slice(&graph[node].args[first..]), &contents.locks),
        };
        *rewritten = Some((exit, new));
        let unused = graph.int(0);
        graph[node].op.set_exit(new);
        graph[node].args.iter_mut().filter(|arg| **arg == candidate.allocation).for_each(|arg| *arg = unused);
        graph[node].args.extend_from_slice(&contents.fields);
        return true;
    }
    let Some(field) = field_of(graph, node, candidate.length) else {
        match graph[node].op {
            Op::MonitorEnter(position) => contents.locks.push(position),
            _ => _ = contents.locks.pop(),
        }
        return false;
    };
    let value =
        &mut contents.fields[candidate.fields.iter().position(|&known| known == field).expect("every use was seen")];
    if matches!(graph[node].op, Op::Store(_)) {
        *value = graph[node].args[graph[node].args.len() - 1];
        return false;
    }
    let is_narrow = matches!(field.1, Type::Byte | Type::Char | Type::Short);
    (graph[node].op, graph[node].args) =
        (if is_narrow { Op::Convert(field.1) } else { Op::Alias }, Args::from_slice(&[*value]));
    is_narrow
}

/// Has a node's exit, if it holds the object, build one that nothing has been done to.
pub fn describe_as_fresh(graph: &mut Graph, node: Value, allocation: Value, class: ClassKey) {
    let (fields, users) = Default::default();
    let candidate =
        Candidate { allocation, block: BlockId::ENTRY, class, length: None, fields, users, is_merged: false };
    rewrite(graph, &candidate, node, &mut Contents { fields: Vec::new(), locks: Vec::new() }, &mut None);
}

/// A copy of the exit that builds the object from arguments that follow `args`.
fn virtualise(graph: &mut Graph, candidate: &Candidate, exit: ExitId, args: &[Value], locks: &[u16]) -> ExitId {
    let old = &graph.exits[exit];
    let object = Operand::Virtual(old.objects.len() as u32);
    let mut new = old.map(|operand| match operand {
        Operand::Arg(index) if args[index as usize] == candidate.allocation => object,
        _ => operand,
    });
    let fields = candidate.fields.iter().zip(args.len() as u32..);
    let fields = fields.map(|(&(offset, ty), index)| (offset, ty.letter(), Operand::Arg(index))).collect();
    new.objects.push(VirtualObject { class: candidate.class, length: candidate.length, locks: locks.to_vec(), fields });
    graph.add_exit(new)
}
