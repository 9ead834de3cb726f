//! Where each reference is live, and each primitive that may be worth keeping in the frame.

use crate::budget;
use crate::ir::{BlockId, Cfg, Graph, Kind, Op, Value};
use cranelift_entity::{EntityRef, SecondaryMap};

const NOT_TRACKED: u32 = u32::MAX;

/// Positions number each block's start, nodes and end, in the order of the blocks.
pub struct Liveness {
    /// Each value's bit in the sets.
    bits: SecondaryMap<Value, u32>,
    words: usize,
    on_entry: Vec<u64>,
    on_exit: Vec<u64>,
    /// By bit: the first and last positions at which it is live.
    spans: Vec<(u32, u32)>,
}

/// Those that are used after a call, or in a loop that they come from outside of. Without calls and loops there are none.
fn lasting_values(graph: &Graph, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    // Each call and each loop's header starts a period. Blocks are in order, so this may only find too many.
    let (mut period, mut born, mut lasts) = (0u32, graph.value_table(0), graph.value_table(false));
    for &id in &cfg.order {
        let block = &graph[id];
        period += u32::from(cfg.is_reentered(id));
        block.params.iter().for_each(|&param| born[param] = period);
        for &node in &block.nodes {
            graph[node].args.iter().for_each(|&arg| lasts[arg] |= born[arg] != period);
            period += u32::from(matches!(graph[node].op, Op::Call | Op::Leaf(_) | Op::Routine(_)));
            born[node] = period;
        }
        block.args.iter().for_each(|&arg| lasts[arg] |= born[arg] != period);
    }
    lasts
}

impl Liveness {
    /// `None` past the budget.
    pub fn new(graph: &Graph, cfg: &Cfg, tracks_primitives: bool) -> Option<Liveness> {
        let lasts = if tracks_primitives { lasting_values(graph, cfg) } else { SecondaryMap::new() };
        let mut bits = graph.value_table(NOT_TRACKED);
        let mut spans = Vec::new();
        let mut homes = Vec::new();
        let mut ends = graph.block_table(0);
        let mut position = 0;
        for &id in &cfg.order {
            let positions = std::iter::repeat_n(position, graph[id].params.len()).chain(position + 1..);
            for (&value, position) in graph[id].params.iter().chain(&graph[id].nodes).zip(positions) {
                if graph[value].kind == Some(Kind::Reference)
                    || (lasts[value] && graph[value].kind != Some(Kind::Vector))
                {
                    bits[value] = spans.len() as u32;
                    spans.push((position, position));
                    homes.push(id);
                }
            }
            position += graph[id].nodes.len() as u32 + 2;
            ends[id] = position - 1;
        }
        if spans.len() * graph.blocks.len() > budget::LIVENESS_BITS {
            return None;
        }
        let words = spans.len().div_ceil(64);
        let empty = vec![0; words * graph.blocks.len()];
        let mut liveness = Liveness { bits, words, on_entry: empty.clone(), on_exit: empty, spans };
        let mut pending = Vec::new();
        for &id in &cfg.order {
            let (block, end) = (&graph[id], ends[id]);
            let uses = block
                .nodes
                .iter()
                .map(|&node| &graph[node].args)
                .chain([&block.args])
                .zip(end - block.nodes.len() as u32..);
            for (arg, position) in uses.flat_map(|(args, position)| args.iter().map(move |&arg| (arg, position))) {
                let Some(bit) = liveness.bit(arg) else { continue };
                let (word, mask) = (bit / 64, 1 << (bit % 64));
                let last = &mut liveness.spans[bit].1;
                *last = position.max(*last);
                pending.push(id);
                while let Some(block) = pending.pop() {
                    let set = &mut liveness.on_entry[block.index() * words + word];
                    if block != homes[bit] && *set & mask == 0 {
                        *set |= mask;
                        for &from in cfg.predecessors(block) {
                            liveness.on_exit[from.index() * words + word] |= mask;
                            *last = ends[from].max(*last);
                            pending.push(from);
                        }
                    }
                }
            }
        }
        Some(liveness)
    }

    /// A dense number for a value that is tracked.
    pub fn bit(&self, value: Value) -> Option<usize> {
        Some(self.bits[value]).filter(|&bit| bit != NOT_TRACKED).map(|bit| bit as usize)
    }

    fn has(&self, sets: &[u64], block: BlockId, value: Value) -> bool {
        self.bit(value).is_some_and(|bit| sets[block.index() * self.words + bit / 64] >> (bit % 64) & 1 != 0)
    }

    /// A block's own parameters are not.
    pub fn is_live_on_entry(&self, block: BlockId, value: Value) -> bool {
        self.has(&self.on_entry, block, value)
    }

    pub fn is_live_on_exit(&self, block: BlockId, value: Value) -> bool {
        self.has(&self.on_exit, block, value)
    }

    pub fn span(&self, root: Value) -> (u32, u32) {
        self.spans[self.bits[root] as usize]
    }
}
