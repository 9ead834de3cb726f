//! The counting that probing code does. Threads race, which loses a few counts.

use super::{Lowering, TRUSTED, clif};
use crate::ir::Value;
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use davit_abi::probe::{RECEIVER_HASH, RECEIVER_SHIFT};
use davit_abi::stub::Stub;

impl Lowering<'_> {
    pub fn probe(&mut self, node: Value) {
        let operands = &self.graph[node].args;
        let cells = self.value(operands[0]);
        let Some(&class) = operands.get(1) else { return self.increment(cells, 0) };
        let class = self.value(class);
        let class = self.cursor.ins().ireduce(I32, class);
        let hash = self.cursor.ins().imul_imm_u(class, i64::from(RECEIVER_HASH));
        let index = self.cursor.ins().ushr_imm_u(hash, i64::from(RECEIVER_SHIFT));
        let index = self.cursor.ins().uextend(I64, index);
        let offset = self.cursor.ins().ishl_imm_u(index, 3);
        let cell = self.cursor.ins().iadd(offset, cells);
        let found = self.cursor.ins().load(I32, TRUSTED, cell, 0);
        let is_there = self.cursor.ins().icmp(IntCC::Equal, found, class);
        let (elsewhere, done) = (self.new_block(true), self.new_block(false));
        self.continue_if(is_there, elsewhere);
        self.increment(cell, 4);
        self.jump(done, &[]);
        self.switch_to(elsewhere);
        let args = self.args(operands);
        self.call_hidden_stub(Stub::CountReceiver, &args);
        self.jump(done, &[]);
        self.switch_to(done);
    }

    fn increment(&mut self, address: clif::Value, offset: i32) {
        let count = self.cursor.ins().load(I32, TRUSTED, address, offset);
        let count = self.cursor.ins().iadd_imm_u(count, 1);
        self.cursor.ins().store(TRUSTED, count, address, offset);
    }
}
