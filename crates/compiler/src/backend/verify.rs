//! Checks, in builds with debug assertions, that every reference that lives across a safepoint is a root.
//!
//! It reads the finished Cranelift function, so it does not share the lowering's idea of where safepoints are. Going
//! backwards, it finds what is still to be used. After a call that has a site, that may be no address of an object, and
//! no root slot that the site leaves out.

use super::clif;
use super::finish::Notes;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{Function, InstructionData, StackSlot};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Holder {
    Register(clif::Value),
    Slot(StackSlot),
}

type Needed = FxHashSet<Holder>;

pub struct Roots<'a> {
    pub function: &'a Function,
    pub notes: &'a Notes,
    /// The values that are addresses of objects, or inside them.
    pub references: FxHashSet<clif::Value>,
    pub slots: FxHashSet<StackSlot>,
}

impl Roots<'_> {
    pub fn verify(&self) {
        let (layout, flow) = (&self.function.layout, ControlFlowGraph::with_function(self.function));
        let mut on_entry: FxHashMap<clif::Block, Needed> = FxHashMap::default();
        let mut pending: Vec<_> = layout.blocks().collect();
        while let Some(block) = pending.pop() {
            let mut needed: Needed =
                flow.succ_iter(block).filter_map(|next| on_entry.get(&next)).flatten().copied().collect();
            layout.block_insts(block).rev().for_each(|inst| self.step_back(inst, &mut needed));
            self.function.dfg.block_params(block).iter().for_each(|&param| _ = needed.remove(&Holder::Register(param)));
            if needed.len() > on_entry.get(&block).map_or(0, Needed::len) {
                on_entry.insert(block, needed);
                pending.extend(flow.pred_iter(block).map(|from| from.block));
            }
        }
        let unset = layout.entry_block().and_then(|entry| on_entry.get(&entry));
        assert!(unset.is_none(), "{unset:?} may be used before being set\n{}", self.function);
    }

    fn step_back(&self, inst: clif::Inst, needed: &mut Needed) {
        let dfg = &self.function.dfg;
        dfg.inst_results(inst).iter().for_each(|&result| _ = needed.remove(&Holder::Register(result)));
        match dfg.insts[inst] {
            InstructionData::Load { arg, .. } => needed.extend(self.slot_at(arg)),
            InstructionData::Store { args: [_, address], .. } => {
                if let Some(slot) = self.slot_at(address) {
                    needed.remove(&slot);
                }
            }
            data if data.opcode().is_call() => {
                if let Some(site) = self.notes.last_before(self.function.srcloc(inst)).site() {
                    let roots: Needed = site.roots.iter().copied().map(Holder::Slot).collect();
                    let stale = needed.difference(&roots).next();
                    assert!(stale.is_none(), "{stale:?} is no root at {}\n{}", dfg.display_inst(inst), self.function);
                    *needed = roots;
                }
            }
            _ => {}
        }
        needed.extend(dfg.inst_values(inst).filter(|value| self.references.contains(value)).map(Holder::Register));
    }

    fn slot_at(&self, address: clif::Value) -> Option<Holder> {
        let dfg = &self.function.dfg;
        let slot = dfg.insts[dfg.value_def(address).inst()?].stack_slot()?;
        self.slots.contains(&slot).then_some(Holder::Slot(slot))
    }
}
