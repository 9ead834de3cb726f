//! Placing the probes that count edges and receivers, and reading what earlier ones have counted.

use super::Parser;
use crate::ir::{Op, Value};
use davit_abi::compiled::{Target, Tier};
use davit_abi::probe::{Edge, Probe, RECEIVER_CELLS};

impl Parser<'_, '_> {
    /// Counts the present path, if there is one, as this edge of the present instruction.
    pub fn count_edge(&mut self, edge: Edge) {
        if self.request.tier == Tier::Probing && self.block.is_some() {
            self.place_probe(Some(edge), Op::CountEdge, 1, None);
        }
    }

    pub fn count_receiver(&mut self, receiver: Value) {
        if self.request.tier == Tier::Probing {
            let class = self.class_of(receiver);
            self.place_probe(None, Op::CountReceiver, RECEIVER_CELLS + 1, Some(class));
        }
    }

    /// It spends nothing of the inlining budget, so that the code that follows from it has the same contexts.
    fn place_probe(&mut self, edge: Option<Edge>, op: Op, cells: u32, class: Option<Value>) {
        let (scope, cell) = (self.scope(), self.graph.cells);
        self.graph.probes.push(Probe { scope, edge, cell });
        self.graph.cells += cells;
        let args = Vec::from_iter([self.graph.address(Target::Cell(cell))].into_iter().chain(class));
        self.append(op, None, &args);
        self.placed_nodes -= 1;
    }

    pub fn measured(&mut self, edges: &[Edge]) -> Option<Vec<u32>> {
        let (context, bci) = (self.frame().context, self.frame().bci);
        if self.request.tier >= Tier::Optimised { self.vm.vm.measured(context, bci, edges) } else { None }
    }
}
