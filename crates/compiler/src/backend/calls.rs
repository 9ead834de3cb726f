//! Calls of Java methods, stubs and leaves, and polls.

use super::finish::{Note, POINT_MARK, POLL_MARK, PendingSite};
use super::{Lowering, TRUSTED, UNREACHABLE, clif, clif_type};
use crate::ir::{BlockId, End, Kind, Test, Value};
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{BlockArg, ExceptionTableData, ExceptionTableItem, InstBuilder, StackSlot};
use cranelift_codegen::isa::CallConv;
use davit_abi::code::Landing;
use davit_abi::compiled::{BUDGET_CELL, Reason, Target};
use davit_abi::stub::Stub;
use davit_abi::{MethodBlock, ThreadBlock};
use smallvec::SmallVec;
use std::mem::offset_of;

pub type SignatureKey = (CallConv, SmallVec<[clif::Type; 8]>, Option<clif::Type>);

impl Lowering<'_> {
    fn signature(&mut self, convention: CallConv, args: &[clif::Value], result: Option<Kind>) -> clif::SigRef {
        let types = args.iter().map(|&arg| self.cursor.func.dfg.value_type(arg)).collect();
        *self.signatures.entry((convention, types, result.map(clif_type))).or_insert_with_key(|(_, types, result)| {
            let mut signature = clif::Signature::new(convention);
            signature.params.extend(types.iter().copied().map(clif::AbiParam::new));
            signature.returns.extend(result.map(clif::AbiParam::new));
            self.cursor.func.import_signature(signature)
        })
    }

    /// Describes the instruction that comes next.
    pub fn note(&mut self, note: Note) {
        self.notes.instructions.push(note);
        self.cursor.set_srcloc(self.notes.location(self.heats[self.current()]));
    }

    pub fn site(&mut self, node: Value, landing: Landing, roots: SmallVec<[StackSlot; 8]>) -> PendingSite {
        self.notes.root_count += roots.len();
        PendingSite { scope: self.graph[node].scope, landing, roots, exit: None }
    }

    fn note_call(&mut self, site: Option<PendingSite>, convention: CallConv, args: &[clif::Value]) {
        let integer_arguments = args.iter().filter(|&&arg| self.cursor.func.dfg.value_type(arg).is_int()).count();
        self.note(Note::Call { site, integer_arguments, preserves_registers: convention == CallConv::PreserveAll });
    }

    /// Calls a stub, a leaf or a routine. One without a site never looks at the frame.
    pub fn call_entry(
        &mut self,
        site: Option<PendingSite>,
        index: usize,
        convention: CallConv,
        args: &[clif::Value],
        result: Option<Kind>,
    ) -> clif::Inst {
        self.note_call(site, convention, args);
        let signature = self.signature(convention, args, result);
        let entry = self.thread_field(I64, offset_of!(ThreadBlock, stubs) + 8 * index);
        self.cursor.ins().call_indirect(signature, entry, args)
    }

    pub fn stub_result(&mut self, ty: clif::Type) -> clif::Value {
        self.thread_field(ty, offset_of!(ThreadBlock, result))
    }

    /// A stub that is no safepoint.
    pub fn call_hidden_stub(&mut self, stub: Stub, args: &[clif::Value]) {
        self.call_entry(None, stub.index(), CallConv::PreserveAll, args, None);
    }

    /// The block that receives what the node throws.
    pub fn handler_of(&self, node: Value) -> Option<BlockId> {
        let block = &self.graph[self.block];
        (block.end == End::Try(node)).then(|| block.targets[1])
    }

    /// Calls a stub at a safepoint, with every held reference as a root.
    pub fn call_stub(&mut self, node: Value, stub: Stub, args: &[clif::Value]) {
        let handler = self.handler_of(node);
        let (exit, roots) = (self.save_frame_state(node, 0), self.save_roots());
        let landing = if handler.is_some() { Landing::Checked } else { Landing::Unwind };
        let site = PendingSite { exit, ..self.site(node, landing, roots) };
        self.call_entry(Some(site), stub.index(), CallConv::PreserveAll, args, None);
        let Some(handler) = handler else { return };
        let exception = self.thread_field(I64, offset_of!(ThreadBlock, exception));
        let (thrown, normal) = (self.new_block(true), self.new_block(true));
        self.cursor.ins().brif(exception, thrown, &[], normal, &[]);
        self.switch_to(thrown);
        let (thread, none) = (self.thread(), self.constant(I64, 0));
        self.cursor.ins().store(TRUSTED, none, thread, offset_of!(ThreadBlock, exception) as i32);
        self.arrive(handler, thrown, &[exception]);
        self.switch_to(normal);
    }

    /// Fills a cold block with a call of a stub that throws.
    pub fn throw_in(&mut self, cold: clif::Block, node: Value, stub: Stub, args: &[Value]) {
        let (held, unmarked) = (self.held.clone(), self.unmarked);
        self.switch_to(cold);
        let args = self.args(args);
        match self.handler_of(node) {
            Some(handler) => self.held.retain(|held| self.liveness.is_live_on_entry(handler, held.value)),
            None => self.held.clear(),
        }
        self.call_stub(node, stub, &args);
        self.cursor.ins().trap(UNREACHABLE);
        (self.held, self.unmarked) = (held, unmarked);
    }

    /// Ends a fast path whose failures have gone to `slow`, which calls the stub and gives its result.
    pub fn or_call_stub(
        &mut self,
        fast_result: Option<clif::Value>,
        slow: clif::Block,
        node: Value,
        stub: Stub,
        args: impl FnOnce(&mut Self) -> SmallVec<[clif::Value; 4]>,
    ) -> Option<clif::Value> {
        self.release_operands(node);
        self.rejoin(fast_result, slow, |this| {
            let args = args(this);
            this.call_stub(node, stub, &args);
            fast_result.map(|result| this.stub_result(this.cursor.func.dfg.value_type(result)))
        })
    }

    /// Goes on in a new block, as cold as the present one, if the flag is set, and otherwise to `slow`.
    pub fn continue_if(&mut self, flag: clif::Value, slow: clif::Block) {
        let next = self.new_block(self.cursor.func.layout.is_cold(self.current()));
        self.branch_on(flag, next, slow);
        self.switch_to(next);
    }

    pub fn plain_stub(&mut self, node: Value, stub: Stub) -> Option<clif::Value> {
        let args = self.args(self.operands(node));
        self.release_operands(node);
        self.call_stub(node, stub, &args);
        None
    }

    pub fn leaf(&mut self, node: Value, index: usize) -> Option<clif::Value> {
        let args = self.args(&self.graph[node].args);
        if self.evicts(self.block, node) {
            self.release_dead(self.position + 1);
            self.evict(|_| true);
        }
        let call = self.call_entry(None, index, CallConv::SystemV, &args, self.graph[node].kind);
        self.cursor.func.dfg.inst_results(call).first().copied()
    }

    pub fn call(&mut self, node: Value) -> Option<clif::Value> {
        let (operands, kind) = (self.operands(node), self.graph[node].kind);
        let (mut args, is_native) = (self.args(operands), self.natives.contains(&operands[0]));
        let mut offset = 0;
        if is_native {
            for (&operand, value) in operands[1..].iter().zip(args.drain(1..)) {
                // An interpreter's slot is filled whole.
                let whole = if self.graph.kind(operand) == Kind::Int { self.extended(operand) } else { value };
                self.store_in_buffer(whole, offset);
                offset += 8 * self.graph.kind(operand).slots() as u32;
            }
            let buffer = self.buffer_of(offset);
            args.push(self.cursor.ins().stack_addr(I64, buffer, 0));
        }
        self.release_operands(node);
        let (exit, roots) = (self.save_frame_state(node, offset), self.save_roots());
        self.evict(|held| !held.is_root);
        let site = PendingSite { exit, ..self.site(node, Landing::Unwind, roots) };
        self.note_call(Some(site), CallConv::SystemV, &args);
        let signature = self.signature(CallConv::SystemV, &args, kind);
        let entry = match is_native {
            true => self.thread_field(I64, offset_of!(ThreadBlock, native_entry)),
            false => self.cursor.ins().load(I64, TRUSTED, args[0], offset_of!(MethodBlock, entry) as i32),
        };
        let Some(handler) = self.handler_of(node) else {
            let call = self.cursor.ins().call_indirect(signature, entry, &args);
            return self.cursor.func.dfg.inst_results(call).first().copied();
        };
        let (normal, thrown) = (self.new_block(false), self.new_block(true));
        let dfg = &mut self.cursor.func.dfg;
        let result = kind.map(|kind| dfg.append_block_param(normal, clif_type(kind)));
        let exception = dfg.append_block_param(thrown, I64);
        let returns = dfg.block_call(normal, result.map(|_| &BlockArg::TryCallRet(0)));
        let throws = ExceptionTableItem::Default(dfg.block_call(thrown, &[BlockArg::TryCallExn(0)]));
        let table = dfg.exception_tables.push(ExceptionTableData::new(signature, returns, [throws]));
        self.cursor.ins().try_call_indirect(entry, &args, table);
        self.arrive(handler, thrown, &[exception]);
        self.switch_to(normal);
        result
    }

    pub fn buffer_of(&mut self, size: u32) -> StackSlot {
        let buffer = self.buffer.unwrap_or_else(|| self.new_slot(8));
        let reserved = &mut self.cursor.func.sized_stack_slots[buffer].size;
        *reserved = size.max(*reserved);
        *self.buffer.insert(buffer)
    }

    /// Gives the offset after the value.
    pub fn store_in_buffer(&mut self, value: clif::Value, offset: u32) -> u32 {
        let end = offset + self.cursor.func.dfg.value_type(value).bytes().max(8);
        let buffer = self.buffer_of(end);
        let address = self.cursor.ins().stack_addr(I64, buffer, offset as i32);
        self.cursor.ins().store(TRUSTED, value, address, 0);
        end
    }

    pub fn resolve(&mut self, node: Value, cell: u32, row: Option<u16>) -> Option<clif::Value> {
        let (address, slow) = (self.address(Target::Cell(cell)), self.new_block(true));
        let contents = self.cursor.ins().load(I64, TRUSTED, address, 0);
        self.continue_if(contents, slow);
        self.or_call_stub(
            Some(contents),
            slow,
            node,
            if row.is_some() { Stub::ResolveCatch } else { Stub::Resolve },
            |this| {
                [this.address(Target::Cell(cell))]
                    .into_iter()
                    .chain(row.map(|row| this.constant(I32, row.into())))
                    .collect()
            },
        )
    }

    pub fn check_stack(&mut self, node: Value) -> Option<clif::Value> {
        let pointer = self.cursor.ins().get_stack_pointer(I64);
        let limit = self.thread_field(I64, offset_of!(ThreadBlock, stack_limit));
        let has_room = self.cursor.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, pointer, limit);
        let slow = self.new_block(true);
        self.continue_if(has_room, slow);
        self.or_call_stub(None, slow, node, Stub::StackCheck, |_| SmallVec::new())
    }

    /// Invalidating the code redirects the branch on a word that is read with a mark.
    fn poll_request(&mut self, mark: Option<clif::TrapCode>) -> clif::Value {
        let thread = self.thread();
        self.cursor.ins().load(I32, TRUSTED.with_trap_code(mark), thread, offset_of!(ThreadBlock, poll_request) as i32)
    }

    pub fn poll(&mut self, node: Value) -> Option<clif::Value> {
        let request = self.poll_request(self.graph[node].op.exit().map(|_| POLL_MARK));
        let is_quiet = self.cursor.ins().icmp_imm_u(IntCC::Equal, request, 0);
        self.pause_unless(is_quiet, node, Stub::Poll, self.graph.trusts_sessions.into())
    }

    /// Tidying removes the load and the branch, and keeps the way to the exit.
    pub fn invalidation_point(&mut self, node: Value) {
        let args = [self.poll_request(Some(POINT_MARK)), self.constant(I32, 0)];
        self.exit_unless(node, Test::Equal, true, &args);
    }

    pub fn count(&mut self, node: Value) -> Option<clif::Value> {
        let cell = self.address(Target::Cell(BUDGET_CELL));
        let budget = self.cursor.ins().load(I32, TRUSTED, cell, 0);
        let budget = self.cursor.ins().iadd_imm_s(budget, -1);
        self.cursor.ins().store(TRUSTED, budget, cell, 0);
        let has_more = self.cursor.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, budget, 0);
        let (graph, may_upgrade) = (self.graph, self.graph[node].reason == Reason::Upgrade);
        let bci = if may_upgrade { graph.scopes[graph[node].scope as usize].bci.into() } else { -1 };
        self.pause_unless(has_more, node, Stub::Hot, bci)
    }

    /// Unless the flag is set, calls a stub that says whether to take the node's exit, if it has one.
    fn pause_unless(&mut self, flag: clif::Value, node: Value, stub: Stub, argument: i64) -> Option<clif::Value> {
        let slow = self.new_block(true);
        self.continue_if(flag, slow);
        self.release_dead(self.position);
        self.rejoin(None, slow, |this| {
            let argument = this.constant(I32, argument);
            this.call_stub(node, stub, &[argument]);
            if this.graph[node].op.exit().is_some() {
                let (leaves, leave, stay) = (this.stub_result(I32), this.new_block(true), this.new_block(true));
                this.cursor.ins().brif(leaves, leave, &[], stay, &[]);
                this.switch_to(leave);
                this.leave(node);
                this.switch_to(stay);
            }
            None
        })
    }

    pub fn random(&mut self, node: Value) -> clif::Value {
        let cell = self.value(self.graph[node].args[0]);
        let last = self.cursor.ins().load(I32, TRUSTED, cell, 0);
        let scaled = self.cursor.ins().imul_imm_u(last, 1_664_525);
        let next = self.cursor.ins().iadd_imm_u(scaled, 1_013_904_223 + i64::from(node.as_u32()));
        self.cursor.ins().store(TRUSTED, next, cell, 0);
        next
    }
}
