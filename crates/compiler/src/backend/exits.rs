//! Leaving for the interpreter.

use super::finish::{PendingSite, Spot};
use super::{Lowering, UNREACHABLE, clif};
use crate::ir::{ExitId, Kind, Operand, Test, Value};
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::isa::CallConv;
use davit_abi::code::Landing;
use davit_abi::compiled::{Cause, Exit};
use davit_abi::query::Constant;
use davit_abi::stub::Stub;
use smallvec::SmallVec;

impl Lowering<'_> {
    /// Takes the node's exit unless the test gives `expected`.
    pub fn exit_unless(&mut self, node: Value, test: Test, expected: bool, args: &[clif::Value]) {
        let (passes, cold) = (self.new_block(false), self.new_block(true));
        self.branch(test, expected, args, passes, cold);
        self.switch_to(cold);
        self.leave(node);
        self.switch_to(passes);
    }

    /// Ends the present block with the node's exit. Guards that leave alike share the code for it.
    pub fn leave(&mut self, node: Value) {
        let graph = self.graph;
        let way_out = |node: Value| graph[node].op.exit().map(|(exit, first)| (exit, &graph[node].args[first..]));
        let existing = self.last_exit.filter(|&(other, _)| way_out(other) == way_out(node)).map(|(_, cold)| cold);
        let is_shared = graph[node].op.is_guard() && way_out(node).is_some_and(|(exit, _)| self.exit_users[exit] > 1);
        let mut cause = None;
        if is_shared {
            let (shared, own_cause) = (existing.unwrap_or_else(|| self.new_block(true)), self.cause(node));
            self.jump(shared, &[own_cause]);
            if existing.is_some() {
                return;
            }
            self.switch_to(shared);
            (cause, self.last_exit) = (Some(self.param_like(shared, own_cause)), Some((node, shared)));
        }
        let held = self.held.clone();
        self.is_in_exit = true;
        self.exit(node, cause);
        (self.held, self.is_in_exit) = (held, false);
    }

    fn cause(&mut self, node: Value) -> clif::Value {
        let cause = Cause { reason: self.graph[node].reason, scope: self.graph[node].scope };
        self.constant(I32, cause.bits().into())
    }

    fn exit(&mut self, node: Value, cause: Option<clif::Value>) {
        let (graph, mut roots) = (self.graph, SmallVec::new());
        let (exit, first) = graph[node].op.exit().expect("the node has an exit");
        let exit = self.save_exit(exit, &graph[node].args[first..], 0, &mut roots);
        let cause = cause.unwrap_or_else(|| self.cause(node));
        self.notes.root_count += roots.len();
        let site = PendingSite { scope: graph[node].scope, landing: Landing::Checked, roots, exit: Some(exit) };
        self.call_entry(Some(site), Stub::Exit.index(), CallConv::PreserveAll, &[cause], None);
        self.cursor.ins().trap(UNREACHABLE);
    }

    /// Puts an exit's values in the frame. Those that have no slot go in the buffer, of which `size` bytes are in use.
    pub fn save_exit(
        &mut self,
        exit: ExitId,
        values: &[Value],
        mut size: u32,
        roots: &mut SmallVec<[clif::StackSlot; 8]>,
    ) -> Exit<Spot> {
        let graph = self.graph;
        let mut is_named = vec![false; values.len()];
        for operand in graph.exits[exit].sources() {
            if let Operand::Arg(index) | Operand::Piece(index, _) = operand {
                is_named[index as usize] = true;
            }
        }
        let spots = values.iter().zip(is_named).map(|(&value, is_named)| match graph.as_constant(value) {
            _ if !is_named => Spot::Constant(Constant::Bits(0)),
            Some(constant) => Spot::Constant(constant),
            None if graph.kind(value) == Kind::Reference => {
                let slot = self.save(value);
                if !roots.contains(&slot) {
                    roots.push(slot);
                }
                Spot::Root(slot)
            }
            None if self.is_held(value) => Spot::Frame(self.save(value), 0),
            None => {
                let (register, offset) = (self.value(value), size);
                size = self.store_in_buffer(register, offset);
                Spot::Frame(self.buffer_of(size), offset)
            }
        });
        let spots: SmallVec<[Spot; 16]> = spots.collect();
        graph.exits[exit].map(|operand| match operand {
            Operand::Arg(index) => spots[index as usize],
            Operand::Piece(index, byte) => match spots[index as usize] {
                Spot::Frame(buffer, offset) => Spot::Frame(buffer, offset + u32::from(byte)),
                _ => unreachable!("a vector is neither a constant nor a root"),
            },
            Operand::Virtual(index) => Spot::Virtual(index),
        })
    }
}
