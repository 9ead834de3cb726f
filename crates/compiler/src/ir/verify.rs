//! Checks a graph between passes, in builds with debug assertions. `backend::verify` checks its roots.

use super::table::{Gives, Purity, Rest, Safepoint, Sort};
use super::{BlockId, Cfg, End, Graph, Kind, Op, Operand, Value};
use cranelift_entity::SecondaryMap;

/// Panics, naming the node at fault, unless definitions dominate uses, every node fits its row of the table, and edges
/// fit their targets.
pub fn verify(graph: &Graph, after: &str) {
    if !cfg!(debug_assertions) {
        return;
    }
    let cfg = Cfg::with_dominators(graph);
    let mut verifier = Verifier { graph, cfg: &cfg, homes: graph.value_table(None), interiors: Vec::new() };
    for &block in &cfg.order {
        if let Err(problem) = verifier.block(block) {
            panic!("after {after}, in {block}: {problem}\n{graph}");
        }
    }
}

type Verdict = Result<(), String>;

fn ensure(holds: bool, problem: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(problem()) }
}

struct Verifier<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    /// The first block that has each value.
    homes: SecondaryMap<Value, Option<BlockId>>,
    /// The addresses inside objects that have been made since the block's start or its last safepoint.
    interiors: Vec<Value>,
}

impl Verifier<'_> {
    fn block(&mut self, id: BlockId) -> Verdict {
        let block = &self.graph[id];
        self.interiors.clear();
        block.params.iter().for_each(|&param| self.homes[param] = Some(id));
        for &node in &block.nodes {
            self.node(id, node).map_err(|problem| format!("{node} = {:?} {problem}", self.graph[node].op))?;
            // A handler does not have the result of the node that threw.
            self.homes[node] = Some(if block.end == End::Try(node) { block.targets[0] } else { id });
        }
        self.end(id).map_err(|problem| format!("{:?} {problem}", block.end))
    }

    fn node(&mut self, block: BlockId, value: Value) -> Verdict {
        let node = &self.graph[value];
        let row = node.op.row();
        ensure(row.purity != Purity::Floating, || "belongs in no block".into())?;
        self.uses(block, &node.args)?;
        self.operands(row.leading, row.rest, &node.args, node.kind)?;
        let result_fits = match (row.gives, node.kind) {
            (Gives::Either, _) | (Gives::Nothing, None) => true,
            (Gives::One(sort), Some(kind)) => admits(sort, kind, None, None),
            (Gives::Nothing, Some(_)) | (Gives::One(_), None) => false,
        };
        ensure(result_fits, || format!("gives {:?}", node.kind))?;
        if let Some((exit, first)) = node.op.exit() {
            let exit = &self.graph.exits[exit];
            let is_there = |operand| match operand {
                Operand::Arg(index) | Operand::Piece(index, _) => first + (index as usize) < node.args.len(),
                Operand::Virtual(index) => (index as usize) < exit.objects.len(),
            };
            ensure(exit.sources().all(is_there), || "lacks a value that its exit needs".into())?;
        }
        if node.op == Op::Interior {
            self.interiors.push(value);
        } else if row.safepoint == Safepoint::Always {
            self.interiors.clear();
        }
        Ok(())
    }

    fn uses(&self, block: BlockId, args: &[Value]) -> Verdict {
        args.iter().try_for_each(|&arg| {
            let node = &self.graph[arg];
            let is_visible = match node.op {
                Op::Interior => self.interiors.contains(&arg),
                op if op.is_constant() => true,
                _ if node.is_deferred => self.uses(block, &node.args).is_ok(),
                _ => self.homes[arg].is_some_and(|home| self.cfg.dominates(home, block)),
            };
            ensure(is_visible && node.kind.is_some(), || format!("cannot use {arg} = {:?}", node.op))
        })
    }

    fn operands(&self, leading: &[Sort], rest: Rest, args: &[Value], result: Option<Kind>) -> Verdict {
        let (count_fits, later) = match rest {
            Rest::Exactly(count, sort) => (args.len() == leading.len() + count, sort),
            Rest::AnyNumber(sort) => (args.len() >= leading.len(), sort),
        };
        ensure(count_fits, || format!("has {} operands", args.len()))?;
        let first = args.first().map(|&arg| self.graph.kind(arg));
        args.iter().zip(leading.iter().copied().chain(std::iter::repeat(later))).try_for_each(|(&arg, sort)| {
            let kind = self.graph.kind(arg);
            ensure(admits(sort, kind, first, result), || format!("needs {sort:?}, but {arg} is {kind:?}"))
        })
    }

    fn end(&self, id: BlockId) -> Verdict {
        let (graph, block) = (self.graph, &self.graph[id]);
        self.uses(id, &block.args)?;
        let sorts = |values: &[Value]| values.iter().map(|&value| Sort::Is(graph.kind(value))).collect::<Vec<_>>();
        let expected = match block.end {
            End::Goto => sorts(&graph[block.targets[0]].params),
            End::Branch(test, _) => test.operands().to_vec(),
            End::Table(_) => vec![Sort::Is(Kind::Int)],
            End::Return => graph.result.map(Sort::Is).into_iter().collect(),
            End::Try(_) | End::Unreachable => Vec::new(),
        };
        self.operands(&expected, Rest::Exactly(0, Sort::Any), &block.args, None)?;
        if let End::Try(thrower) = block.end {
            ensure(block.nodes.last() == Some(&thrower), || "does not follow its node".into())?;
            ensure(graph[thrower].op.safepoint() != Safepoint::Never, || "is for a node that cannot throw".into())?;
            let takes_exception = sorts(&graph[block.targets[1]].params) == [Sort::Is(Kind::Reference)];
            ensure(takes_exception, || "has a handler that takes no exception".into())?;
        }
        let are_private = block.targets.iter().all(|&target| self.cfg.predecessors(target).len() == 1);
        ensure(block.end == End::Goto || are_private, || "has a critical edge".into())
    }
}

fn admits(sort: Sort, kind: Kind, first: Option<Kind>, result: Option<Kind>) -> bool {
    match sort {
        Sort::Is(only) => kind == only,
        Sort::Integer => matches!(kind, Kind::Int | Kind::Long),
        Sort::Real => matches!(kind, Kind::Float | Kind::Double),
        Sort::Number => !matches!(kind, Kind::Reference | Kind::Vector),
        Sort::Exact => matches!(kind, Kind::Int | Kind::Long | Kind::Reference),
        Sort::First => Some(kind) == first,
        Sort::Result => Some(kind) == result,
        Sort::Any => true,
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;
    use crate::ir::BlockId;
    use davit_classfile::bytecode::BinaryOp;

    fn graph_with_object() -> (Graph, Value) {
        let mut graph = Graph::default();
        graph.add_block(false);
        let object = graph.add_param(BlockId::ENTRY, Some(Kind::Reference));
        (graph, object)
    }

    #[test]
    #[should_panic(expected = "needs Result, but v0 is Reference")]
    fn a_reference_is_no_number() {
        let (mut graph, object) = graph_with_object();
        let one = graph.long(1);
        graph.emit(BlockId::ENTRY, Op::Binary(BinaryOp::Add), Kind::Long, &[object, one]);
        verify(&graph, "a test");
    }

    #[test]
    #[should_panic(expected = "cannot use v2 = Interior")]
    fn an_interior_address_ends_at_a_safepoint() {
        let (mut graph, object) = graph_with_object();
        let offset = graph.long(16);
        let address = graph.emit(BlockId::ENTRY, Op::Interior, Kind::Long, &[object, offset]);
        graph.emit(BlockId::ENTRY, Op::IdentityHash, Kind::Int, &[object]);
        graph.emit(BlockId::ENTRY, Op::Leaf(davit_abi::stub::Leaf::Mismatch), Kind::Long, &[address, address, offset]);
        verify(&graph, "a test");
    }

    #[test]
    #[should_panic(expected = "cannot use v2 = Call")]
    fn a_handler_lacks_the_result_of_what_threw() {
        let (mut graph, _) = graph_with_object();
        let method = graph.long(0);
        let result = graph.emit(BlockId::ENTRY, Op::Call, Kind::Reference, &[method]);
        let targets = [graph.add_block(false), graph.add_block(true)];
        graph.add_param(targets[1], Some(Kind::Reference));
        graph.set_end(BlockId::ENTRY, End::Try(result), &[], &targets);
        graph.emit(targets[1], Op::Length, Kind::Int, &[result]);
        verify(&graph, "a test");
    }
}
