//! The fast paths of allocation, locking and the identity hash. The runtime's own versions are their slow paths.

use super::{Lowering, TRUSTED, clif};
use crate::ir::{Op, Value};
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use davit_abi::layout::{ARRAY_BASE, ARRAY_LENGTH, OBJECT_ALIGNMENT, array_size};
use davit_abi::stub::Stub;
use davit_abi::thread::NESTED_LOCK;
use davit_abi::{ClassBlock, Header, ThreadBlock};
use smallvec::smallvec;
use std::mem::offset_of;

const BUFFER_TOP: i32 = offset_of!(ThreadBlock, buffer_top) as i32;
const LOCK_TOP: i32 = offset_of!(ThreadBlock, lock_top) as i32;

impl Lowering<'_> {
    /// A negative length gives a size that no buffer has room for.
    fn array_size(&mut self, length: Value, shift: Value) -> clif::Value {
        if let (Some(length), Some(shift)) = (self.graph.as_bits(length), self.graph.as_bits(shift)) {
            return self.constant(I64, array_size(length as u32 as usize, shift as u8) as i64);
        }
        let (length, shift) = (self.value(length), self.value(shift));
        let length = self.cursor.ins().uextend(I64, length);
        let bytes = self.cursor.ins().ishl(length, shift);
        let padded = self.cursor.ins().iadd_imm_u(bytes, (ARRAY_BASE + OBJECT_ALIGNMENT - 1) as i64);
        self.cursor.ins().band_imm_s(padded, -(OBJECT_ALIGNMENT as i64))
    }

    pub fn allocate(&mut self, node: Value) -> Option<clif::Value> {
        let (args, is_array) = (&self.graph[node].args, self.graph[node].op == Op::NewArray);
        let size = if is_array { self.array_size(args[1], args[2]) } else { self.value(args[1]) };
        let (thread, slow) = (self.thread(), self.new_block(true));
        let object = self.cursor.ins().load(I64, TRUSTED, thread, BUFFER_TOP);
        let top = self.cursor.ins().iadd(object, size);
        let end = self.cursor.ins().load(I64, TRUSTED, thread, offset_of!(ThreadBlock, buffer_end) as i32);
        let fits = self.cursor.ins().icmp(IntCC::UnsignedLessThanOrEqual, top, end);
        self.continue_if(fits, slow);
        self.cursor.ins().store(TRUSTED, top, thread, BUFFER_TOP);
        let class = self.value(args[0]);
        self.cursor.ins().store(TRUSTED, class, object, 0);
        if is_array {
            let length = self.value(args[1]);
            self.cursor.ins().store(TRUSTED, length, object, ARRAY_LENGTH as i32);
        }
        let (stub, count) = if is_array { (Stub::NewArray, 2) } else { (Stub::New, 1) };
        let object = self.or_call_stub(Some(object), slow, node, stub, |this| this.args(&args[..count]));
        self.unmarked = (!is_array).then_some(node);
        object
    }

    pub fn allocate_multi_array(&mut self, node: Value) -> Option<clif::Value> {
        let args = self.args(&self.graph[node].args);
        let lengths = self.new_slot(4 * args[1..].len() as u32);
        for (&length, offset) in args[1..].iter().zip((0..).step_by(4)) {
            self.cursor.ins().stack_store(I64, length, lengths, offset);
        }
        let args = [args[0], self.constant(I32, args[1..].len() as i64), self.cursor.ins().stack_addr(I64, lengths, 0)];
        self.release_dead(self.position + 1);
        self.call_stub(node, Stub::NewMultiArray, &args);
        Some(self.stub_result(I64))
    }

    pub fn identity_hash(&mut self, node: Value) -> Option<clif::Value> {
        let (object, slow) = (self.value(self.graph[node].args[0]), self.new_block(true));
        let upper = self.cursor.ins().load(I32, TRUSTED, object, Header::HASH_OFFSET as i32);
        let is_hash = self.cursor.ins().icmp_imm_s(IntCC::SignedGreaterThan, upper, 0);
        self.continue_if(is_hash, slow);
        self.or_call_stub(Some(upper), slow, node, Stub::IdentityHash, |_| smallvec![object])
    }

    /// Goes on if `header` is replaced by `new`.
    fn swap_header(&mut self, object: clif::Value, header: clif::Value, new: clif::Value, slow: clif::Block) {
        let found = self.cursor.ins().atomic_cas(TRUSTED, object, header, new);
        let is_swapped = self.cursor.ins().icmp(IntCC::Equal, found, header);
        self.continue_if(is_swapped, slow);
    }

    fn continue_if_clear(&mut self, word: clif::Value, bits: u64, otherwise: clif::Block) {
        let set = self.cursor.ins().band_imm_s(word, bits as i64);
        let is_clear = self.cursor.ins().icmp_imm_u(IntCC::Equal, set, 0);
        self.continue_if(is_clear, otherwise);
    }

    pub fn monitor_enter(&mut self, node: Value) -> Option<clif::Value> {
        let (object, slow) = (self.value(self.graph[node].args[0]), self.new_block(true));
        let (held, nested, push) = (self.new_block(true), self.new_block(false), self.new_block(false));
        let top = self.thread_field(I64, LOCK_TOP as usize);
        let end = self.thread_field(I64, offset_of!(ThreadBlock, lock_end));
        let has_room = self.cursor.ins().icmp(IntCC::NotEqual, top, end);
        self.continue_if(has_room, slow);
        let header = match self.uses_biased_locking {
            true => self.try_bias(object, nested, slow),
            false => self.cursor.ins().load(I64, TRUSTED, object, 0),
        };
        self.continue_if_clear(header, Header::LOCKED | Header::BIASED, held);
        let locked = self.cursor.ins().bor_imm_u(header, Header::LOCKED as i64);
        self.swap_header(object, header, locked, slow);
        self.jump(push, &[object]);

        // This thread may hold it already. A zero lies below the oldest entry.
        let (search, older) = (self.new_block(true), self.new_block(true));
        self.switch_to(held);
        self.jump(search, &[top]);
        self.switch_to(search);
        let above = self.param_like(search, top);
        let entry = self.cursor.ins().load(I64, TRUSTED, above, -8);
        let entry = self.cursor.ins().band_imm_s(entry, !NESTED_LOCK as i64);
        let is_recursive = self.cursor.ins().icmp(IntCC::Equal, entry, object);
        self.cursor.ins().brif(is_recursive, nested, &[], older, &[]);
        self.switch_to(older);
        let below = self.cursor.ins().iadd_imm_s(above, -8);
        self.cursor.ins().brif(entry, search, &[below.into()], slow, &[]);

        self.switch_to(nested);
        let marked = self.cursor.ins().iadd_imm_u(object, NESTED_LOCK as i64);
        self.jump(push, &[marked]);

        self.switch_to(push);
        let entry = self.cursor.func.dfg.append_block_param(push, I64);
        self.cursor.ins().store(TRUSTED, entry, top, 0);
        self.move_lock_top(top, 8);
        self.or_call_stub(None, slow, node, Stub::MonitorEnter, |_| smallvec![object])
    }

    /// To `biased` if the object is, or can be made, biased to this thread. Otherwise this goes on, and gives its header.
    fn try_bias(&mut self, object: clif::Value, biased: clif::Block, slow: clif::Block) -> clif::Value {
        let (other, thin) = (self.new_block(true), self.new_block(true));
        let upper = self.cursor.ins().load(I32, TRUSTED, object, Header::HASH_OFFSET as i32);
        let bias = self.thread_field(I32, offset_of!(ThreadBlock, bias));
        let is_ours = self.cursor.ins().icmp(IntCC::Equal, upper, bias);
        self.branch_on(is_ours, biased, other);
        self.switch_to(other);
        let header = self.cursor.ins().load(I64, TRUSTED, object, 0);
        self.continue_if_clear(header, u64::MAX << 32 | Header::LOCKED | Header::INFLATED, thin);
        let class = self.class_of(object);
        let is_biasable = self.cursor.ins().uload8(I32, TRUSTED, class, offset_of!(ClassBlock, biasable) as i32);
        self.continue_if(is_biasable, thin);
        let thread = self.thread();
        let bias = self.cursor.ins().uload32(TRUSTED, thread, offset_of!(ThreadBlock, bias) as i32);
        let owner = self.cursor.ins().ishl_imm_u(bias, 32);
        let new = self.cursor.ins().bor(header, owner);
        self.swap_header(object, header, new, slow);
        self.jump(biased, &[]);
        self.switch_to(thin);
        header
    }

    fn move_lock_top(&mut self, top: clif::Value, by: i64) {
        let (thread, moved) = (self.thread(), self.cursor.ins().iadd_imm_s(top, by));
        self.cursor.ins().store(TRUSTED, moved, thread, LOCK_TOP);
    }

    pub fn monitor_exit(&mut self, node: Value) -> Option<clif::Value> {
        let (object, slow) = (self.value(self.graph[node].args[0]), self.new_block(true));
        let (thin, nested, pop) = (
            self.new_block(self.uses_biased_locking),
            self.new_block(!self.uses_biased_locking),
            self.new_block(false),
        );
        let top = self.thread_field(I64, LOCK_TOP as usize);
        let is_newest = |this: &mut Self, mark: usize| {
            let newest = this.cursor.ins().load(I64, TRUSTED, top, -8);
            let entry = if mark == 0 { object } else { this.cursor.ins().iadd_imm_u(object, mark as i64) };
            this.cursor.ins().icmp(IntCC::Equal, newest, entry)
        };
        let ways = [(0, thin), (NESTED_LOCK, nested)];
        let [usual, other] = [false, true].map(|is_other| ways[usize::from(is_other != self.uses_biased_locking)]);
        let (is_usual, unusual) = (is_newest(self, usual.0), self.new_block(true));
        self.branch_on(is_usual, usual.1, unusual);
        self.switch_to(unusual);
        let is_other = is_newest(self, other.0);
        self.branch_on(is_other, other.1, slow);
        self.switch_to(nested);
        self.jump(pop, &[]);

        self.switch_to(thin);
        let header = self.cursor.ins().load(I64, TRUSTED, object, 0);
        self.continue_if_clear(header, Header::INFLATED, slow);
        let unlocked = self.cursor.ins().band_imm_s(header, !Header::LOCKED as i64);
        self.swap_header(object, header, unlocked, slow);
        self.jump(pop, &[]);

        self.switch_to(pop);
        self.move_lock_top(top, -8);
        self.or_call_stub(None, slow, node, Stub::MonitorExit, |_| smallvec![object])
    }
}
