//! Totals that a loop gathers with one operation. Each lane keeps a total of its own.

use super::{Carried, Vectoriser};
use crate::ir::{Block, BlockId, Graph, Kind, Lane, Op, Value};
use crate::lanes::{Lanes, Operation};
use davit_classfile::bytecode::BinaryOp;

/// The operation by which the body takes `param` to `next`, if nothing else sees the total on its way.
fn operation_of(graph: &Graph, param: Value, next: Value, body: &Block) -> Option<Operation> {
    let (mut totals, mut only) = (vec![param], None);
    for &node in &body.nodes {
        let uses: Vec<_> = graph[node].args.iter().map(|arg| totals.contains(arg)).collect();
        let operation = match (graph[node].op, &uses[..]) {
            _ if !uses.contains(&true) => continue,
            (Op::Select(_), [false, false, true, true]) => None,
            (Op::Binary(BinaryOp::Sub), [true, false]) => Some(Operation::Binary(BinaryOp::Add)),
            (Op::Binary(operation), [true, false] | [false, true]) => Some(Operation::Binary(operation)),
            (Op::Math(math), [true, false] | [false, true]) => Some(Operation::Math(math)),
            _ => return None,
        };
        if operation.is_some_and(|operation| *only.get_or_insert(operation) != operation) {
            return None;
        }
        totals.push(node);
    }
    only.filter(|_| body.args.iter().filter(|arg| totals.contains(arg)).eq([&next]))
}

impl Vectoriser<'_, '_> {
    /// Gives `start` parameters for the lanes' totals.
    pub fn start_reduction(&mut self, param: Value, start: BlockId) -> Option<(Operation, Lanes)> {
        let lane = Lane::holding(self.info.graph.kind(param))?;
        let operation =
            operation_of(self.info.graph, param, self.info.next(param)?, &self.info.graph[self.info.body.latches[0]])?;
        // Floating-point sums and products depend on their order.
        operation.identity(lane).filter(|_| !lane.is_float() || matches!(operation, Operation::Math(_)))?;
        let shape = self.shape(lane);
        let parts = (0..shape.parts()).map(|_| self.info.graph.add_param(start, Some(Kind::Vector))).collect();
        self.made.insert((param, lane), Lanes { shape, parts });
        Some((operation, self.made[&(param, lane)].clone()))
    }

    /// Gives the total, made in `end`.
    pub fn finish_reduction(
        &mut self,
        param: Value,
        operation: Operation,
        totals: &Lanes,
        carried: &mut Vec<Carried>,
        end: BlockId,
    ) -> Option<Value> {
        let (shape, entering) = (totals.shape, self.info.entering(param)?);
        let (next, identity) = (self.lanes(self.info.next(param)?, shape.lane)?, operation.identity(shape.lane)?);
        let first = self.build(self.info.before, |builder| {
            let identities = builder.filled(shape, identity);
            builder.insert(identities, 0, entering)
        });
        carried.extend(first.parts.iter().zip(next.parts).map(|(&first, next)| Carried { first, next }));
        Some(self.build(end, |builder| builder.reduce(operation, totals)))
    }
}
