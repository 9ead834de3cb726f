//! Keeps references where the collector can find them, and in registers otherwise.
//!
//! A live reference is in a Cranelift value, in its own stack slot, or in both. A safepoint first saves each one that
//! is not in its slot yet, and afterwards only the slots are good. After a call they are loaded again on demand; a
//! slow path reloads them at once, so that the fast path beside it neither stores nor loads.

use super::{Lowering, clif};
use crate::ir::{BlockId, Op, Value};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{BlockArg, InstBuilder, StackSlot, StackSlotData, StackSlotKind};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Held {
    pub value: Value,
    pub register: Option<clif::Value>,
    pub is_saved: bool,
}

/// A Cranelift block that has yet to jump to an IR block.
#[derive(Clone)]
pub struct Arrival {
    pub block: clif::Block,
    pub held: Vec<Held>,
    pub args: SmallVec<[clif::Value; 4]>,
    pub is_cold: bool,
}

/// What a block expects of those that jump to it.
#[derive(Clone)]
pub struct Entry {
    block: clif::Block,
    /// Each with whether its register is a parameter, after the IR's own.
    held: Vec<(Held, bool)>,
}

impl Lowering<'_> {
    pub fn new_slot(&mut self, size: u32) -> StackSlot {
        self.cursor.func.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size, 3))
    }

    /// References whose lives do not overlap share a slot.
    pub fn slot_of(&mut self, root: Value) -> StackSlot {
        if let Some(slot) = self.slots[root] {
            return slot;
        }
        let (first, last) = self.liveness.span(root);
        let index = self.slot_pool.iter().position(|&(_, busy_until)| busy_until < first).unwrap_or_else(|| {
            let slot = self.new_slot(8);
            self.slot_pool.push((slot, 0));
            self.slot_pool.len() - 1
        });
        self.slot_pool[index].1 = last;
        *self.slots[root].insert(self.slot_pool[index].0)
    }

    fn position_of(&self, root: Value) -> usize {
        self.held.iter().rposition(|held| held.value == root).expect("a reference that is used is live")
    }

    pub fn in_register(&mut self, root: Value) -> clif::Value {
        let position = self.position_of(root);
        let register = self.held[position].register.unwrap_or_else(|| {
            let slot = self.slot_of(root);
            *self.held[position].register.insert(self.cursor.ins().stack_load(I64, I64, slot, 0))
        });
        self.note_reference(register)
    }

    pub fn save(&mut self, root: Value) -> StackSlot {
        let (position, slot) = (self.position_of(root), self.slot_of(root));
        if let Held { register: Some(register), is_saved: false, .. } = self.held[position] {
            self.cursor.ins().stack_store(I64, register, slot, 0);
            self.held[position].is_saved = true;
        }
        slot
    }

    /// Forgets the references that no node from this position of the block on uses.
    pub fn release_dead(&mut self, position: u32) {
        let Self { held, liveness, last_uses, block, .. } = self;
        held.retain(|held| last_uses[held.value] >= position || liveness.is_live_on_exit(*block, held.value));
    }

    /// A slow path makes a new value of each reference that is in a register, and Cranelift gives each value that it
    /// spills a slot of its own. So with more references than registers, frames would grow with the square of the code.
    pub fn limit_registers(&mut self) {
        const MOST: usize = 16;
        let loaded = self.held.iter().enumerate().rev().filter(|(_, held)| held.register.is_some());
        for index in loaded.skip(MOST).map(|(index, _)| index).collect::<SmallVec<[_; 4]>>() {
            self.save(self.held[index].value);
            self.held[index].register = None;
        }
    }

    /// Saves every held reference for a safepoint, and gives their slots.
    pub fn save_all(&mut self) -> SmallVec<[StackSlot; 8]> {
        let slots = (0..self.held.len()).map(|index| self.save(self.held[index].value)).collect();
        self.held.iter_mut().for_each(|held| held.register = None);
        self.unmarked = None;
        slots
    }

    /// Ends a fast path, and fills in the slow path beside it, which may reach a safepoint. Gives their results.
    pub fn rejoin(
        &mut self,
        fast_result: Option<clif::Value>,
        slow: clif::Block,
        slow_path: impl FnOnce(&mut Self) -> Option<clif::Value>,
    ) -> Option<clif::Value> {
        let (join, mut before) = (self.new_block(false), self.held.clone());
        let fast: SmallVec<[_; 8]> =
            fast_result.into_iter().chain(before.iter().filter_map(|held| held.register)).collect();
        self.jump(join, &fast);
        self.switch_to(slow);
        let mut args = SmallVec::<[_; 8]>::from_iter(slow_path(self));
        args.extend(before.iter().filter(|held| held.register.is_some()).map(|held| self.in_register(held.value)));
        self.jump(join, &args);
        self.switch_to(join);
        let result = fast_result.map(|result| self.param_like(join, result));
        before
            .iter_mut()
            .filter_map(|held| held.register.as_mut())
            .for_each(|register| *register = self.param_like(join, *register));
        self.held = before;
        result
    }

    pub fn param_like(&mut self, block: clif::Block, value: clif::Value) -> clif::Value {
        let ty = self.cursor.func.dfg.value_type(value);
        let param = self.cursor.func.dfg.append_block_param(block, ty);
        if cfg!(debug_assertions) && self.references.contains(&value) {
            self.note_reference(param);
        }
        param
    }

    pub fn jump(&mut self, block: clif::Block, args: &[clif::Value]) {
        let args: SmallVec<[BlockArg; 8]> = args.iter().map(|&arg| arg.into()).collect();
        self.cursor.ins().jump(block, &args);
    }

    /// Starts an IR block where its arrivals meet.
    pub fn enter(&mut self, id: BlockId) {
        let mut arrivals = std::mem::take(&mut self.arrivals[id]);
        arrivals
            .iter_mut()
            .for_each(|arrival| arrival.held.retain(|held| self.liveness.is_live_on_entry(id, held.value)));
        let is_header = self.cfg.is_reentered(id);
        if arrivals.len() == 1 && !is_header {
            let arrival = arrivals.remove(0);
            self.switch_to(arrival.block);
            self.held = arrival.held;
            return self.graph[id].params.iter().zip(arrival.args).for_each(|(&param, arg)| self.define(param, arg));
        }
        let block = self.new_block(false);
        let params: SmallVec<[_; 8]> = arrivals[0].args.iter().map(|&arg| self.param_like(block, arg)).collect();
        let mut held = merged(&arrivals);
        if is_header {
            self.suit_loop(id, &mut held);
        }
        for (held, _) in held.iter_mut().filter(|(_, is_param)| *is_param) {
            let param = self.cursor.func.dfg.append_block_param(block, I64);
            held.register = Some(self.note_reference(param));
        }
        let entry = Entry { block, held };
        for arrival in arrivals {
            self.switch_to(arrival.block);
            self.held = arrival.held;
            self.conform(&entry, &arrival.args);
        }
        self.switch_to(block);
        self.held = entry.held.iter().map(|held| held.0).collect();
        self.graph[id].params.iter().zip(params).for_each(|(&param, arg)| self.define(param, arg));
        self.loop_entries[id] = is_header.then_some(entry);
    }

    /// Through a loop with safepoints, a reference stays in a register only if the loop uses it and makes no calls.
    fn suit_loop(&self, header: BlockId, held: &mut [(Held, bool)]) {
        let graph = self.graph;
        let body = self.cfg.natural_loop(header);
        let (mut has_safepoint, mut has_call) = (body.is_none(), body.is_none());
        let mut used = FxHashSet::<Value>::default();
        for &id in body.iter().flat_map(|body| &body.blocks) {
            let block = &graph[id];
            has_safepoint |= graph.has_safepoint(id);
            if !block.is_cold {
                for node in block.nodes.iter().map(|&node| &graph[node]).filter(|node| node.op != Op::KeepAlive) {
                    has_call |= node.op == Op::Call;
                    used.extend(&node.args[..node.op.exit().map_or(node.args.len(), |(_, first)| first)]);
                }
                used.extend(&block.args);
            }
        }
        for (held, is_param) in held {
            if has_call || !used.contains(&held.value) {
                (*held, *is_param) = (Held { register: None, is_saved: true, ..*held }, false);
            } else {
                *is_param |= has_safepoint || held.register.is_none();
            }
        }
    }

    /// Puts each reference where the entry expects it, and jumps there.
    pub fn conform(&mut self, entry: &Entry, args: &[clif::Value]) {
        let mut args = SmallVec::<[_; 8]>::from_slice(args);
        for &(expected, is_param) in &entry.held {
            if expected.is_saved {
                self.save(expected.value);
            }
            if is_param {
                args.push(self.in_register(expected.value));
            }
        }
        self.jump(entry.block, &args);
    }
}

/// Where each reference is after a merge, and whether it needs a parameter. Cold arrivals adapt to the others.
fn merged(arrivals: &[Arrival]) -> Vec<(Held, bool)> {
    let has_hot = arrivals.iter().any(|arrival| !arrival.is_cold);
    let merge = |first: &Held| {
        let (mut is_loaded, mut is_saved, mut differs) = (true, true, false);
        for arrival in arrivals {
            let held = arrival.held.iter().find(|held| held.value == first.value).expect("it is live on every edge");
            differs |= held.register != first.register;
            if !(arrival.is_cold && has_hot) {
                is_loaded &= held.register.is_some();
                is_saved &= held.is_saved;
            }
        }
        let register = first.register.filter(|_| is_loaded);
        (Held { value: first.value, register, is_saved: is_saved || !is_loaded }, is_loaded && differs)
    };
    arrivals[0].held.iter().map(merge).collect()
}
