//! Reading and writing references in objects: compiled code's twin of `davit_abi::barrier`. No other template knows how
//! a reference is encoded, or what the collector has to be told.

use super::{Lowering, TRUSTED, clif};
use crate::ir::{Op, Value};
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData};
use davit_abi::space::{CARD_SHIFT, CARD_TABLE, DIRTY_CARD, REFERENCE_SHIFT};

/// A base and a displacement.
pub type Location = (clif::Value, i32);

impl Lowering<'_> {
    pub fn load_reference(&mut self, flags: MemFlagsData, (base, offset): Location) -> clif::Value {
        let compressed = self.cursor.ins().uload32(flags, base, offset);
        self.decompress(compressed)
    }

    pub fn store_reference(&mut self, flags: MemFlagsData, object: Value, location: Location, stored: Value) {
        let compressed = self.compress(stored);
        self.cursor.ins().store(flags, compressed, location.0, location.1);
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
        self.decompress(old)
    }

    fn decompress(&mut self, compressed: clif::Value) -> clif::Value {
        self.cursor.ins().ishl_imm_u(compressed, i64::from(REFERENCE_SHIFT))
    }

    fn compress(&mut self, reference: Value) -> clif::Value {
        if let Op::Const(_) = self.graph[reference].op {
            return self.constant(I32, 0);
        }
        let address = self.value(reference);
        let compressed = self.cursor.ins().ushr_imm_u(address, i64::from(REFERENCE_SHIFT));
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
