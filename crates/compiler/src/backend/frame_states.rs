//! Describes a frame to debuggers during a call or a stub.
//!
//! Before lowering, each `FrameState` hands its values to the operation that it is for. They then live through that, and
//! its site says where they lie.

use super::Lowering;
use super::finish::Spot;
use crate::ir::{ExitId, Graph, Op, Value};
use davit_abi::compiled::Exit;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// For each such operation: its exit, and the index of the first argument that belongs to that.
pub type FrameStates = FxHashMap<Value, (ExitId, usize)>;

pub fn attach(graph: &mut Graph) -> FrameStates {
    let (Graph { blocks, nodes, .. }, mut states) = (graph, FrameStates::default());
    for block in blocks.values_mut() {
        let mut pending = None;
        block.nodes.retain(|&node| {
            if let Op::FrameState(exit) = nodes[node].op {
                pending = Some((exit, nodes[node].args.clone()));
                return false;
            }
            if let Some((exit, values)) = pending.take_if(|_| nodes[node].op.has_frame_state()) {
                states.insert(node, (exit, nodes[node].args.len()));
                nodes[node].args.extend(values);
            }
            true
        });
    }
    states
}

impl<'a> Lowering<'a> {
    /// A node's own arguments, without those of an exit.
    pub fn operands(&self, node: Value) -> &'a [Value] {
        let (args, exit) = (&self.graph[node].args, self.graph[node].op.exit());
        &args[..exit.or_else(|| self.frame_states.get(&node).copied()).map_or(args.len(), |(_, first)| first)]
    }

    /// Forgets the values that are needed neither after the node, nor for its frame state.
    pub fn release_operands(&mut self, node: Value) {
        self.release_dead(self.position + u32::from(!self.frame_states.contains_key(&node)));
    }

    /// Puts the values in the frame, where they stay until the node's call has ended. It takes no more than the buffer from
    /// `offset` on. The references among them are held, and so become the site's roots.
    pub fn save_frame_state(&mut self, node: Value, offset: u32) -> Option<Exit<Spot>> {
        let (exit, first) = *self.frame_states.get(&node)?;
        Some(self.save_exit(exit, &self.graph[node].args[first..], offset, &mut SmallVec::new()))
    }
}
