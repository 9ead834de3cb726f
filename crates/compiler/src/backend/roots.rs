//! Keeps references where the collector can find them, and in registers otherwise.
//!
//! A live reference is in a Cranelift value, in its own stack slot, or in both. A safepoint first saves each one that
//! is not in its slot yet, and afterwards only the slots are good. After a call they are loaded again on demand; a
//! slow path reloads them at once, so that the fast path beside it neither stores nor loads.
//!
//! A primitive that lasts is held in the same way, but only calls save it. Cranelift's allocator cannot tell a cold call
//! from a hot one, and stores a value anew each time that it has loaded it.

use super::{Lowering, clif, clif_type};
use crate::ir::{BlockId, Kind, Op, Value};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{BlockArg, InstBuilder, StackSlot, StackSlotData, StackSlotKind};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Held {
    pub value: Value,
    pub register: Option<clif::Value>,
    pub is_saved: bool,
    pub is_root: bool,
    /// The register has the reference as memory does, with zeroes above. A slot never does.
    pub is_compressed: bool,
}

/// A Cranelift block that has yet to jump to an IR block.
#[derive(Clone)]
pub struct Arrival {
    pub block: clif::Block,
    pub held: Vec<Held>,
    pub args: SmallVec<[clif::Value; 4]>,
    pub is_cold: bool,
    pub last_exit: Option<(Value, clif::Block)>,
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

    /// Values whose lives do not overlap share a slot.
    fn slot_of(&mut self, value: Value) -> StackSlot {
        if let Some(slot) = self.slots[value] {
            return slot;
        }
        let ((first, last), pool) = (self.liveness.span(value), usize::from(self.graph.kind(value) == Kind::Reference));
        let index = self.slot_pools[pool].iter().position(|&(_, busy_until)| busy_until < first).unwrap_or_else(|| {
            let slot = self.new_slot(8);
            self.slot_pools[pool].push((slot, 0));
            self.slot_pools[pool].len() - 1
        });
        self.slot_pools[pool][index].1 = last;
        *self.slots[value].insert(self.slot_pools[pool][index].0)
    }

    fn position_of(&self, value: Value) -> usize {
        self.held.iter().rposition(|held| held.value == value).expect("a value that is used is live")
    }

    fn held_type(&self, value: Value) -> clif::Type {
        if self.wide.contains(&value) { I64 } else { clif_type(self.graph.kind(value)) }
    }

    /// A reference comes as an address. One that is held compressed is decoded anew, which tidying folds into an access.
    pub fn in_register(&mut self, value: Value) -> clif::Value {
        let position = self.position_of(value);
        let register = self.held[position].register.unwrap_or_else(|| {
            let (slot, ty) = (self.slot_of(value), self.held_type(value));
            self.held[position].is_compressed = false;
            *self.held[position].register.insert(self.cursor.ins().stack_load(I64, ty, slot, 0))
        });
        let register = if self.held[position].is_compressed { self.decode(register) } else { register };
        if self.held[position].is_root { self.note_reference(register) } else { register }
    }

    /// The register that has this reference compressed, if there is one.
    pub fn held_compressed(&self, value: Value) -> Option<clif::Value> {
        self.held.iter().rfind(|held| held.value == value).filter(|held| held.is_compressed)?.register
    }

    /// In the form that `wanted` has it in.
    fn held_as(&mut self, wanted: &Held) -> clif::Value {
        match self.held_compressed(wanted.value) {
            Some(register) if wanted.is_compressed => register,
            _ => {
                let register = self.in_register(wanted.value);
                if wanted.is_compressed { self.encode(register) } else { register }
            }
        }
    }

    /// A template may look through a node to an argument that is dead otherwise, and whose slot another value has by now.
    pub fn is_held(&self, value: Value) -> bool {
        self.liveness.bit(value).is_some()
            && (self.last_uses[value] >= self.position || self.liveness.is_live_on_exit(self.block, value))
            && self.held.iter().any(|held| held.value == value)
    }

    pub fn primitive(&mut self, value: Value) -> clif::Value {
        if self.is_held(value) {
            self.in_register(value)
        } else {
            self.values[value].expect("a definition comes before its uses")
        }
    }

    pub fn save(&mut self, value: Value) -> StackSlot {
        let (position, slot) = (self.position_of(value), self.slot_of(value));
        if !self.held[position].is_saved {
            let register = self.in_register(value);
            self.cursor.ins().stack_store(I64, register, slot, 0);
            self.held[position].is_saved = true;
        }
        slot
    }

    /// Forgets the values that no node from this position of the block on uses.
    pub fn release_dead(&mut self, position: u32) {
        let Self { held, liveness, last_uses, block, .. } = self;
        held.retain(|held| last_uses[held.value] >= position || liveness.is_live_on_exit(*block, held.value));
    }

    /// A slow path makes a new value of each reference that is in a register, and Cranelift gives each value that it
    /// spills a slot of its own. So with more references than registers, frames would grow with the square of the code.
    pub fn limit_registers(&mut self) {
        const MOST: usize = 16;
        let loaded = self.held.iter().enumerate().rev().filter(|(_, held)| held.is_root && held.register.is_some());
        for index in loaded.skip(MOST).map(|(index, _)| index).collect::<SmallVec<[_; 4]>>() {
            self.save(self.held[index].value);
            self.held[index].register = None;
        }
    }

    /// Leaves each of the chosen values in its slot alone, and gives the slots of the references among them.
    pub fn evict(&mut self, is_chosen: impl Fn(&Held) -> bool) -> SmallVec<[StackSlot; 8]> {
        let mut roots = SmallVec::new();
        for index in 0..self.held.len() {
            if is_chosen(&self.held[index]) {
                let slot = self.save(self.held[index].value);
                self.held[index].register = None;
                roots.extend(self.held[index].is_root.then_some(slot));
            }
        }
        roots
    }

    /// Saves every held reference for a safepoint, and gives their slots.
    pub fn save_roots(&mut self) -> SmallVec<[StackSlot; 8]> {
        self.unmarked = None;
        self.evict(|held| held.is_root)
    }

    /// Ends a fast path, and fills in the slow path beside it, which may reach a safepoint. Gives their results.
    pub fn rejoin(
        &mut self,
        fast_result: Option<clif::Value>,
        slow: clif::Block,
        slow_path: impl FnOnce(&mut Self) -> Option<clif::Value>,
    ) -> Option<clif::Value> {
        let (join, mut before) = (self.new_block(false), self.held.clone());
        let fast: SmallVec<[_; 8]> = fast_result
            .into_iter()
            .chain(before.iter().filter(|held| held.is_root).filter_map(|held| held.register))
            .collect();
        self.jump(join, &fast);
        self.switch_to(slow);
        let mut args = SmallVec::<[_; 8]>::from_iter(slow_path(self));
        args.extend(
            before.iter().filter(|held| held.is_root && held.register.is_some()).map(|held| self.held_as(held)),
        );
        self.jump(join, &args);
        self.switch_to(join);
        let result = fast_result.map(|result| self.param_like(join, result));
        before
            .iter_mut()
            .filter(|held| held.is_root)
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
        self.last_exit = arrivals[0]
            .last_exit
            .filter(|_| !is_header && arrivals.iter().all(|arrival| arrival.last_exit == arrivals[0].last_exit));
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
            let ty = self.held_type(held.value);
            let param = self.cursor.func.dfg.append_block_param(block, ty);
            held.register = Some(if held.is_root { self.note_reference(param) } else { param });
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

    /// Through a loop, a value stays in a register only if the loop uses it and makes no calls.
    fn suit_loop(&self, header: BlockId, held: &mut [(Held, bool)]) {
        let graph = self.graph;
        const FEW: usize = 8;
        let body = self.cfg.natural_loop(header);
        let (mut has_safepoint, mut has_call) = (body.is_none(), body.is_none());
        let mut may_evict = body.is_none();
        let mut used = FxHashSet::<Value>::default();
        for &id in body.iter().flat_map(|body| &body.blocks) {
            let block = &graph[id];
            has_safepoint |= graph.has_safepoint(id);
            may_evict |= block.nodes.iter().any(|&node| self.evicts(id, node));
            if !block.is_cold {
                for node in block.nodes.iter().map(|&node| &graph[node]).filter(|node| node.op != Op::KeepAlive) {
                    has_call |= node.op == Op::Call;
                    used.extend(&node.args[..node.op.exit().map_or(node.args.len(), |(_, first)| first)]);
                }
                used.extend(&block.args);
            }
        }
        let is_crowded = held.len() + used.len() / 4 > FEW;
        for (held, is_param) in held {
            let keeps_its_register = !held.is_root && !is_crowded && held.register.is_some();
            if has_call || !(used.contains(&held.value) || keeps_its_register) {
                (*held, *is_param) = (Held { register: None, is_saved: true, ..*held }, false);
            } else {
                *is_param |=
                    may_evict || (has_safepoint && held.is_root) || held.register.is_none() || held.is_compressed;
                held.is_compressed = false;
            }
        }
    }

    /// Whether the node leaves every value in its slot. Around a leaf that is hot, Cranelift does better.
    pub fn evicts(&self, block: BlockId, node: Value) -> bool {
        match self.graph[node].op {
            Op::Leaf(_) | Op::Routine(_) => self.graph[block].is_cold,
            op => op == Op::Call,
        }
    }

    /// Puts each value where the entry expects it, and jumps there.
    pub fn conform(&mut self, entry: &Entry, args: &[clif::Value]) {
        let mut args = SmallVec::<[_; 8]>::from_slice(args);
        for &(expected, is_param) in &entry.held {
            if expected.is_saved {
                self.save(expected.value);
            }
            if is_param {
                args.push(self.held_as(&expected));
            }
        }
        self.jump(entry.block, &args);
    }
}

/// Where each value is after a merge, and whether it needs a parameter. Cold arrivals adapt to the others.
fn merged(arrivals: &[Arrival]) -> Vec<(Held, bool)> {
    let has_hot = arrivals.iter().any(|arrival| !arrival.is_cold);
    let merge = |first: &Held| {
        let (mut is_loaded, mut is_saved, mut is_compressed, mut differs) = (true, true, true, false);
        for arrival in arrivals {
            let held = arrival.held.iter().find(|held| held.value == first.value).expect("it is live on every edge");
            differs |= held.register != first.register;
            if !(arrival.is_cold && has_hot) {
                is_loaded &= held.register.is_some();
                is_saved &= held.is_saved;
                is_compressed &= held.is_compressed;
            }
        }
        let register = first.register.filter(|_| is_loaded);
        let is_compressed = if differs { is_compressed } else { first.is_compressed };
        (Held { register, is_saved: is_saved || !is_loaded, is_compressed, ..*first }, is_loaded && differs)
    };
    arrivals[0].held.iter().map(merge).collect()
}
