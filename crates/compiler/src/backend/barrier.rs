//! Reading and writing references in objects: compiled code's twin of `davit_abi::barrier`. No other template knows how
//! a reference is encoded, or what the collector has to be told.

use super::{Lowering, TRUSTED, clif};
use crate::ir::{Cfg, Graph, Kind, Op, Place, Test, Value};
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_entity::SecondaryMap;
use davit_abi::compiled::Target;
use davit_abi::space::{CARD_SHIFT, CARD_TABLE, DIRTY_CARD, REFERENCE_SHIFT};
use davit_classfile::Type;
use smallvec::SmallVec;

/// A base and a displacement.
pub type Location = (clif::Value, i32);

/// An access to a field can scale a compressed reference, and then need not wait for it to be decoded. Elements need the
/// address itself, so an array that is indexed more than once is decoded as it is loaded.
pub fn loads_to_leave_compressed(graph: &Graph, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let (mut is_left, mut is_indexed) = (graph.value_table(false), graph.value_table(false));
    for &value in cfg.order.iter().flat_map(|&block| &graph[block].nodes) {
        let (op, args) = (graph[value].op, &graph[value].args);
        is_left[value] = matches!(op, Op::Load(access) if access.ty == Type::Reference);
        let indexes = match op {
            Op::Load(access) | Op::Store(access) => !matches!(access.place, Place::Field(..)),
            _ => matches!(op, Op::LoadVector { .. } | Op::StoreVector | Op::MonitorEnter(_) | Op::MonitorExit),
        };
        if indexes && std::mem::replace(&mut is_indexed[args[0]], true) {
            is_left[args[0]] = false;
        }
    }
    is_left
}

impl Lowering<'_> {
    pub fn load_compressed(&mut self, (base, offset): Location) -> clif::Value {
        self.cursor.ins().uload32(TRUSTED, base, offset)
    }

    /// The arguments of a test. References are equal if they are so compressed.
    pub fn tested(&mut self, test: Test, args: &[Value]) -> SmallVec<[clif::Value; 4]> {
        let (left, right) = (args[0], args[1]);
        if let (Test::Equal, Kind::Reference) = (test, self.graph.kind(left))
            && let Some(left) = self.held_compressed(left)
            && let Some(right) = match self.graph[right].op {
                Op::Const(_) => Some(self.constant(I64, 0)),
                Op::Object(object) => {
                    let slot = self.address(Target::Slot(object));
                    Some(self.load_compressed((slot, 0)))
                }
                _ => self.held_compressed(right),
            }
        {
            return [left, right].into_iter().chain(self.args(&args[2..])).collect();
        }
        self.args(args)
    }

    pub fn store_reference(&mut self, object: Value, location: Location, stored: Value) {
        let compressed = self.compress(stored);
        self.cursor.ins().store(TRUSTED, compressed, location.0, location.1);
        if self.graph.as_bits(stored).is_none() && self.unmarked != Some(object) {
            let slot = self.displace(location);
            self.mark_card(slot);
        }
    }

    /// `exchange` makes the atomic instruction from the operands as memory holds them. Gives the old reference.
    pub fn exchange_reference(
        &mut self,
        slot: clif::Value,
        operands: &[Value],
        exchange: impl FnOnce(&mut Self, clif::Type, &[clif::Value]) -> clif::Value,
    ) -> clif::Value {
        let operands: Vec<_> = operands.iter().map(|&operand| self.compress(operand)).collect();
        let old = exchange(self, I32, &operands);
        self.mark_card(slot);
        let old = self.cursor.ins().uextend(I64, old);
        self.decode(old)
    }

    pub fn encode(&mut self, address: clif::Value) -> clif::Value {
        let compressed = self.cursor.ins().ushr_imm_u(address, i64::from(REFERENCE_SHIFT));
        self.note_reference(compressed)
    }

    pub fn decode(&mut self, compressed: clif::Value) -> clif::Value {
        self.cursor.ins().ishl_imm_u(compressed, i64::from(REFERENCE_SHIFT))
    }

    fn compress(&mut self, reference: Value) -> clif::Value {
        if let Op::Const(_) = self.graph[reference].op {
            return self.constant(I32, 0);
        }
        let compressed = self.held_compressed(reference).unwrap_or_else(|| {
            let address = self.value(reference);
            self.encode(address)
        });
        self.cursor.ins().ireduce(I32, compressed)
    }

    fn mark_card(&mut self, slot: clif::Value) {
        let card = self.cursor.ins().ushr_imm_u(slot, i64::from(CARD_SHIFT));
        // Threads that always stored would take the card's cache line from each other. Lower tiers save the blocks.
        let done = self.tests_cards.then(|| {
            let (mark, done) = (self.new_block(true), self.new_block(false));
            let state = self.cursor.ins().uload8(I32, TRUSTED, card, CARD_TABLE.start as i32);
            self.cursor.ins().brif(state, done, &[], mark, &[]);
            self.switch_to(mark);
            done
        });
        let dirty = self.constant(I8, DIRTY_CARD.into());
        self.cursor.ins().store(TRUSTED, dirty, card, CARD_TABLE.start as i32);
        if let Some(done) = done {
            self.jump(done, &[]);
            self.switch_to(done);
        }
    }
}
