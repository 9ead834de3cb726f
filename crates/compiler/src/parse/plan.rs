//! The order in which to parse a method, its loops, and the monitors held in each block.
//!
//! A *region* is one of the flow's blocks or, numbered after those, the search of one list of exception handlers.

use davit_abi::query::Body;
use davit_classfile::Kind;
use davit_classfile::bytecode::Instruction;
use smallvec::SmallVec;

#[derive(Clone, Default)]
pub struct Region {
    /// In reverse postorder.
    pub rank: u32,
    /// The region that looks for a handler of what is thrown here.
    pub search: Option<usize>,
    /// For a search, its rows of the exception table.
    pub rows: SmallVec<[u16; 4]>,
    pub header: Option<Header>,
    pub loop_depth: u8,
    /// How many monitors the bytecode holds on entry.
    pub locks: u16,
    successors: SmallVec<[usize; 3]>,
}

#[derive(Clone)]
pub enum Header {
    /// By slot, whether the loop stores to it.
    Natural(Vec<bool>),
    /// The loop has other entries.
    Irreducible,
}

pub struct Plan {
    pub regions: Vec<Region>,
}

impl Plan {
    /// `None` unless monitors are entered and exited in a nest, on every path.
    pub fn new(body: Body) -> Option<Plan> {
        let region = |block: &davit_classfile::flow::Block| Region {
            successors: block.successors.iter().map(|&successor| successor.into()).collect(),
            ..Region::default()
        };
        let mut plan = Plan { regions: body.flow.blocks().iter().map(region).collect() };
        if !body.code.handlers.is_empty() {
            plan.add_searches(body);
        }
        let order = plan.order();
        plan.find_loops(body, &order);
        plan.count_locks(body, &order)?;
        Some(plan)
    }

    fn add_searches(&mut self, body: Body) {
        let blocks = body.flow.blocks();
        for (index, block) in blocks.iter().enumerate() {
            let mut search = Region::default();
            for (row, handler) in body.code.handlers.iter().enumerate().filter(|(_, row)| row.covers(block.start)) {
                search.rows.push(row as u16);
                search.successors.extend(body.flow.block_at(handler.handler));
                if handler.catch_type == 0 {
                    break;
                }
            }
            if !search.rows.is_empty() {
                let same = self.regions[blocks.len()..].iter().position(|region| region.rows == search.rows);
                let found = same.map(|position| blocks.len() + position).unwrap_or_else(|| {
                    self.regions.push(search);
                    self.regions.len() - 1
                });
                self.regions[index].search = Some(found);
                self.regions[index].successors.push(found);
            }
        }
    }

    fn order(&mut self) -> Vec<usize> {
        let mut is_seen = vec![false; self.regions.len()];
        let mut order = Vec::with_capacity(self.regions.len());
        let mut stack = vec![(0, self.regions[0].successors.len())];
        is_seen[0] = true;
        while let Some((region, remaining)) = stack.last_mut() {
            if *remaining == 0 {
                order.push(*region);
                stack.pop();
                continue;
            }
            *remaining -= 1;
            let successor = self.regions[*region].successors[*remaining];
            if !std::mem::replace(&mut is_seen[successor], true) {
                stack.push((successor, self.regions[successor].successors.len()));
            }
        }
        order.reverse();
        order.iter().enumerate().for_each(|(rank, &region)| self.regions[region].rank = rank as u32);
        order
    }

    fn find_loops(&mut self, body: Body, order: &[usize]) {
        let goes_back = |region: &Region| region.successors.iter().any(|&next| self.regions[next].rank <= region.rank);
        if !self.regions.iter().any(goes_back) {
            return;
        }
        let mut predecessors = vec![SmallVec::<[usize; 2]>::new(); self.regions.len()];
        for &region in order {
            self.regions[region].successors.iter().for_each(|&next| predecessors[next].push(region));
        }
        let mut member_of = vec![usize::MAX; self.regions.len()];
        for &header in order {
            let first = self.regions[header].rank;
            let mut pending: Vec<_> = predecessors[header].to_vec();
            pending.retain(|&from| self.regions[from].rank >= first);
            if pending.is_empty() {
                continue;
            }
            let (mut stored, mut is_natural) = (vec![false; body.code.max_locals.into()], true);
            while let Some(region) = pending.pop() {
                if self.regions[region].rank < first {
                    is_natural = false;
                } else if std::mem::replace(&mut member_of[region], header) != header {
                    self.regions[region].loop_depth = self.regions[region].loop_depth.saturating_add(1);
                    for (_, instruction) in
                        body.flow.blocks().get(region).iter().flat_map(|b| b.instructions(body.code))
                    {
                        if let Instruction::Store(_, slot) | Instruction::Increment(slot, _) = instruction {
                            stored[usize::from(slot)] = true;
                        }
                    }
                    if region != header {
                        pending.extend(&predecessors[region]);
                    }
                }
            }
            self.regions[header].header = Some(if is_natural { Header::Natural(stored) } else { Header::Irreducible });
        }
    }

    /// Each monitor must be in a local that is not overwritten until it is exited from there.
    fn count_locks(&mut self, body: Body, order: &[usize]) -> Option<()> {
        use Instruction::*;
        use davit_classfile::bytecode::op::{MONITORENTER, MONITOREXIT};
        if !body.code.bytes.iter().any(|&byte| byte == MONITORENTER || byte == MONITOREXIT) {
            return Some(());
        }
        let mut on_entry: Vec<Option<SmallVec<[u16; 2]>>> = vec![None; self.regions.len()];
        on_entry[0] = Some(SmallVec::new());
        let mut pending = order[..1].to_vec();
        while let Some(index) = pending.pop() {
            let mut held = on_entry[index].clone()?;
            self.regions[index].locks = held.len() as u16;
            let region = &self.regions[index];
            let catches_all = |search: &Region| {
                search.rows.last().is_some_and(|&row| body.code.handlers[usize::from(row)].catch_type == 0)
            };
            let mut reach = |next: usize, held: &SmallVec<[u16; 2]>| {
                if on_entry[next].is_none() {
                    pending.push(next);
                }
                on_entry[next].get_or_insert_with(|| held.clone()) == held
            };
            let mut previous = [Nop, Nop];
            for (_, instruction) in body.flow.blocks().get(index).iter().flat_map(|block| block.instructions(body.code))
            {
                let may_throw = !matches!(instruction, Load(..) | Store(..) | Goto(_) | MonitorExit | Return(_) | Nop)
                    && !matches!(instruction, Null | Int(_) | Long(_) | Float(_) | Double(_) | Increment(..))
                    && !matches!(instruction, If(..) | IfCompare(..) | IfSame(..) | IfNull(..) | Switch(_))
                    && instruction.shuffle().is_none();
                if may_throw {
                    let handlers_agree = region.search.is_none_or(|search| reach(search, &held));
                    let is_released =
                        held.is_empty() || region.search.is_some_and(|search| catches_all(&self.regions[search]));
                    if !handlers_agree || !is_released {
                        return None;
                    }
                }
                match (previous, instruction) {
                    ([Dup, Store(_, slot)] | [_, Load(Kind::Reference, slot)], MonitorEnter) => held.push(slot),
                    ([_, Load(Kind::Reference, slot)], MonitorExit) if held.last() == Some(&slot) => _ = held.pop(),
                    (_, MonitorEnter | MonitorExit) => return None,
                    (_, Store(kind, slot)) if (0..kind.slots() as u16).any(|n| held.contains(&(slot + n))) => {
                        return None;
                    }
                    (_, Return(_)) if !held.is_empty() => return None,
                    _ => {}
                }
                previous = [previous[1], instruction];
            }
            for &next in region.successors.iter().filter(|&&next| Some(next) != region.search) {
                if !reach(next, &held) {
                    return None;
                }
            }
        }
        Some(())
    }
}
