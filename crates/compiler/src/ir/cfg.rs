//! Order, dominators and loops of the reachable blocks.

use super::{BlockId, Graph};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use std::ops::Range;

const UNREACHABLE: u32 = u32::MAX;
const NO_BLOCK: BlockId = BlockId(u32::MAX);

pub struct Cfg {
    /// Reverse postorder, with each block's first target as early as it can be.
    pub order: Vec<BlockId>,
    ranks: SecondaryMap<BlockId, u32>,
    predecessors: SecondaryMap<BlockId, SmallVec<[BlockId; 2]>>,
    dominators: SecondaryMap<BlockId, BlockId>,
    /// The numbers of the blocks that each dominates, its own first, in a preorder of the dominator tree.
    dominated: SecondaryMap<BlockId, Range<u32>>,
}

/// A natural loop.
pub struct Loop {
    /// In order, so the header is first.
    pub blocks: Vec<BlockId>,
    /// The blocks that go back to the header.
    pub latches: SmallVec<[BlockId; 2]>,
}

impl Loop {
    pub fn header(&self) -> BlockId {
        self.blocks[0]
    }

    pub fn contains(&self, cfg: &Cfg, block: BlockId) -> bool {
        self.blocks.binary_search_by_key(&cfg.rank(block), |&member| cfg.rank(member)).is_ok()
    }
}

impl Cfg {
    /// Order and predecessors only.
    pub fn new(graph: &Graph) -> Cfg {
        let mut ranks = graph.block_table(UNREACHABLE);
        let mut order = Vec::with_capacity(graph.blocks.len());
        let mut stack = vec![(BlockId::ENTRY, graph[BlockId::ENTRY].targets.len())];
        ranks[BlockId::ENTRY] = 0;
        while let Some((block, remaining)) = stack.last_mut() {
            if *remaining == 0 {
                order.push(*block);
                stack.pop();
                continue;
            }
            *remaining -= 1;
            let target = graph[*block].targets[*remaining];
            if std::mem::replace(&mut ranks[target], 0) == UNREACHABLE {
                stack.push((target, graph[target].targets.len()));
            }
        }
        order.reverse();
        let mut predecessors = graph.block_table(SmallVec::new());
        for (rank, &block) in order.iter().enumerate() {
            ranks[block] = rank as u32;
            graph[block].targets.iter().for_each(|&target| predecessors[target].push(block));
        }
        Cfg {
            order,
            ranks,
            predecessors,
            dominators: SecondaryMap::with_default(NO_BLOCK),
            dominated: SecondaryMap::new(),
        }
    }

    pub fn with_dominators(graph: &Graph) -> Cfg {
        let mut cfg = Cfg::new(graph);
        cfg.dominators = graph.block_table(NO_BLOCK);
        cfg.dominators[BlockId::ENTRY] = BlockId::ENTRY;
        let has_cycles = cfg.order.iter().any(|&block| cfg.is_reentered(block));
        while cfg.refine_dominators() && has_cycles {}
        cfg.number_dominator_tree(graph);
        cfg
    }

    fn number_dominator_tree(&mut self, graph: &Graph) {
        let mut sizes = graph.block_table(1);
        for &block in self.order[1..].iter().rev() {
            sizes[self.dominator(block)] += sizes[block];
        }
        // Each range grows as the block's children take their places.
        self.dominated = graph.block_table(0..0);
        self.dominated[BlockId::ENTRY] = 0..1;
        for &block in &self.order[1..] {
            let parent = &mut self.dominated[self.dominators[block]];
            let first = parent.end;
            parent.end += sizes[block];
            self.dominated[block] = first..first + 1;
        }
    }

    fn refine_dominators(&mut self) -> bool {
        let mut changed = false;
        for index in 1..self.order.len() {
            let block = self.order[index];
            let reached = self.predecessors(block).iter().copied().filter(|&from| self.dominator(from) != NO_BLOCK);
            let common = reached.reduce(|mut one, mut other| {
                while one != other {
                    let later = if self.rank(one) > self.rank(other) { &mut one } else { &mut other };
                    *later = self.dominator(*later);
                }
                one
            });
            let common = common.expect("an earlier block leads here");
            changed |= std::mem::replace(&mut self.dominators[block], common) != common;
        }
        changed
    }

    pub fn rank(&self, block: BlockId) -> u32 {
        self.ranks[block]
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.rank(block) != UNREACHABLE
    }

    /// In order.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block]
    }

    /// Whether an edge comes here from this block or a later one.
    pub fn is_reentered(&self, block: BlockId) -> bool {
        self.predecessors(block).last().is_some_and(|&last| self.rank(last) >= self.rank(block))
    }

    pub fn dominator(&self, block: BlockId) -> BlockId {
        self.dominators[block]
    }

    /// The block, and then its dominators up to the entry.
    pub fn dominators_from(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(block), |&block| (block != BlockId::ENTRY).then(|| self.dominator(block)))
    }

    /// For reachable blocks.
    pub fn dominates(&self, above: BlockId, block: BlockId) -> bool {
        assert!(self.dominator(BlockId::ENTRY) != NO_BLOCK, "dominators were not asked for");
        self.dominated[above].contains(&self.dominated[block].start)
    }

    /// The loop that starts at `header`, unless there is none or it has other entries.
    pub fn natural_loop(&self, header: BlockId) -> Option<Loop> {
        let first = self.rank(header);
        let latches: SmallVec<_> =
            self.predecessors(header).iter().copied().filter(|&b| self.rank(b) >= first).collect();
        if latches.is_empty() {
            return None;
        }
        let mut is_member = vec![false; self.order.len() - first as usize];
        is_member[0] = true;
        let mut pending = latches.to_vec();
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut is_member[self.rank(block).checked_sub(first)? as usize], true) {
                pending.extend(self.predecessors(block));
            }
        }
        let members = self.order[first as usize..].iter().zip(is_member);
        Some(Loop { blocks: members.filter_map(|(&block, is_member)| is_member.then_some(block)).collect(), latches })
    }
}
