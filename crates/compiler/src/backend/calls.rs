//! Calls of Java methods, stubs and leaves; polls; and exits.

use super::finish::{PATCH_MARK, PendingSite, Spot};
use super::{Lowering, TRUSTED, UNREACHABLE, clif, clif_type};
use crate::ir::{BlockId, End, Kind, Operand, Test, Value};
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

    /// Describes the call or trap that comes next. Instructions carry the number of the last site as their location.
    pub fn add_site(&mut self, node: Value, landing: Landing, roots: SmallVec<[StackSlot; 8]>) -> u32 {
        let site = self.notes.sites.len() as u32;
        self.notes.root_count += roots.len();
        self.notes.sites.push(Some(PendingSite { scope: self.graph[node].scope, landing, roots, exit: None }));
        self.cursor.set_srcloc(clif::SourceLoc::new(site));
        site
    }

    /// For a call that never looks at the frame.
    fn add_hidden_site(&mut self) {
        self.cursor.set_srcloc(clif::SourceLoc::new(self.notes.sites.len() as u32));
        self.notes.sites.push(None);
    }

    fn call_entry(
        &mut self,
        index: usize,
        convention: CallConv,
        args: &[clif::Value],
        result: Option<Kind>,
    ) -> clif::Inst {
        let signature = self.signature(convention, args, result);
        let entry = self.thread_field(I64, offset_of!(ThreadBlock, stubs) + 8 * index);
        self.cursor.ins().call_indirect(signature, entry, args)
    }

    pub fn stub_result(&mut self, ty: clif::Type) -> clif::Value {
        self.thread_field(ty, offset_of!(ThreadBlock, result))
    }

    /// A stub that is no safepoint.
    pub fn call_hidden_stub(&mut self, stub: Stub, args: &[clif::Value]) {
        self.add_hidden_site();
        self.call_entry(stub.index(), CallConv::PreserveAll, args, None);
    }

    /// The block that receives what the node throws.
    pub fn handler_of(&self, node: Value) -> Option<BlockId> {
        let block = &self.graph[self.block];
        (block.end == End::Try(node)).then(|| block.targets[1])
    }

    /// Calls a stub at a safepoint, with every held reference as a root.
    pub fn call_stub(&mut self, node: Value, stub: Stub, args: &[clif::Value]) {
        let handler = self.handler_of(node);
        let roots = self.save_all();
        self.add_site(node, if handler.is_some() { Landing::Checked } else { Landing::Unwind }, roots);
        self.call_entry(stub.index(), CallConv::PreserveAll, args, None);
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
    pub fn throw_in(&mut self, cold: clif::Block, node: Value, stub: Stub, args: &[clif::Value]) {
        let (held, unmarked) = (self.held.clone(), self.unmarked);
        match self.handler_of(node) {
            Some(handler) => self.held.retain(|held| self.liveness.is_live_on_entry(handler, held.value)),
            None => self.held.clear(),
        }
        self.switch_to(cold);
        self.call_stub(node, stub, args);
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
        self.release_dead(self.position + 1);
        self.rejoin(fast_result, slow, |this| {
            let args = args(this);
            this.call_stub(node, stub, &args);
            fast_result.map(|result| this.stub_result(this.cursor.func.dfg.value_type(result)))
        })
    }

    /// Goes on in a new block if the flag is set, and otherwise to `slow`.
    pub fn continue_if(&mut self, flag: clif::Value, slow: clif::Block) {
        let next = self.new_block(false);
        self.branch_on(flag, next, slow);
        self.switch_to(next);
    }

    pub fn plain_stub(&mut self, node: Value, stub: Stub) -> Option<clif::Value> {
        let args = self.args(&self.graph[node].args);
        self.release_dead(self.position + 1);
        self.call_stub(node, stub, &args);
        None
    }

    pub fn leaf(&mut self, node: Value, index: usize) -> Option<clif::Value> {
        let args = self.args(&self.graph[node].args);
        self.add_hidden_site();
        let call = self.call_entry(index, CallConv::SystemV, &args, self.graph[node].kind);
        self.cursor.func.dfg.inst_results(call).first().copied()
    }

    pub fn call(&mut self, node: Value) -> Option<clif::Value> {
        let (operands, kind) = (&self.graph[node].args, self.graph[node].kind);
        let (mut args, is_native) = (self.args(operands), self.natives.contains(&operands[0]));
        if is_native {
            let mut offset = 0;
            for (&operand, value) in operands[1..].iter().zip(args.drain(1..)) {
                // An interpreter's slot is filled whole.
                let whole = if self.graph.kind(operand) == Kind::Int { self.extended(operand) } else { value };
                self.store_in_buffer(whole, offset);
                offset += 8 * self.graph.kind(operand).slots() as u32;
            }
            let buffer = self.buffer_of(offset);
            args.push(self.cursor.ins().stack_addr(I64, buffer, 0));
        }
        self.release_dead(self.position + 1);
        let roots = self.save_all();
        self.add_site(node, Landing::Unwind, roots);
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

    fn buffer_of(&mut self, size: u32) -> StackSlot {
        let buffer = self.buffer.unwrap_or_else(|| self.new_slot(8));
        let reserved = &mut self.cursor.func.sized_stack_slots[buffer].size;
        *reserved = size.max(*reserved);
        *self.buffer.insert(buffer)
    }

    /// Gives the offset after the value.
    fn store_in_buffer(&mut self, value: clif::Value, offset: u32) -> u32 {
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

    /// Reads a word of the thread's block. If the node has an exit, invalidating the code has it read one that is not 0.
    fn patchable_word(&mut self, node: Value, offset: usize) -> clif::Value {
        let flags =
            if self.graph[node].op.exit().is_some() { TRUSTED.with_trap_code(Some(PATCH_MARK)) } else { TRUSTED };
        let thread = self.thread();
        self.cursor.ins().load(I32, flags, thread, offset as i32)
    }

    pub fn poll(&mut self, node: Value) -> Option<clif::Value> {
        let request = self.patchable_word(node, offset_of!(ThreadBlock, poll_request));
        let is_quiet = self.cursor.ins().icmp_imm_u(IntCC::Equal, request, 0);
        self.pause_unless(is_quiet, node, Stub::Poll, self.graph.trusts_sessions.into())
    }

    pub fn invalidation_point(&mut self, node: Value) {
        let args = [self.patchable_word(node, offset_of!(ThreadBlock, zero)), self.constant(I32, 0)];
        self.exit_unless(node, Test::Equal, true, &args);
    }

    pub fn count(&mut self, node: Value) -> Option<clif::Value> {
        let cell = self.address(Target::Cell(BUDGET_CELL));
        let budget = self.cursor.ins().load(I32, TRUSTED, cell, 0);
        let budget = self.cursor.ins().iadd_imm_s(budget, -1);
        self.cursor.ins().store(TRUSTED, budget, cell, 0);
        let has_more = self.cursor.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, budget, 0);
        let (graph, exit) = (self.graph, self.graph[node].op.exit());
        let may_upgrade = exit.is_some_and(|(exit, _)| graph.exits[exit].reason == Reason::Upgrade);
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
                this.exit_in(leave, node);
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

    /// Fills a cold block with the node's exit.
    pub fn exit_in(&mut self, cold: clif::Block, node: Value) {
        let held = self.held.clone();
        self.switch_to(cold);
        self.exit(node);
        self.cursor.ins().trap(UNREACHABLE);
        self.held = held;
    }

    pub fn exit(&mut self, node: Value) {
        let graph = self.graph;
        let (exit, first) = graph[node].op.exit().expect("the node has an exit");
        let (mut roots, mut size) = (SmallVec::new(), 0);
        let spots = graph[node].args[first..].iter().map(|&value| match graph.as_constant(value) {
            Some(constant) => Spot::Constant(constant),
            None if graph.kind(value) == Kind::Reference => {
                let slot = self.save(value);
                if !roots.contains(&slot) {
                    roots.push(slot);
                }
                Spot::Root(slot)
            }
            None => {
                let (register, offset) = (self.value(value), size);
                size = self.store_in_buffer(register, offset);
                Spot::Frame(self.buffer_of(size), offset)
            }
        });
        let spots: SmallVec<[Spot; 16]> = spots.collect();
        let exit = graph.exits[exit].map(|operand| match operand {
            Operand::Arg(index) => spots[index as usize],
            Operand::Piece(index, byte) => match spots[index as usize] {
                Spot::Frame(buffer, offset) => Spot::Frame(buffer, offset + u32::from(byte)),
                _ => unreachable!("a vector is neither a constant nor a root"),
            },
            Operand::Virtual(index) => Spot::Virtual(index),
        });
        let site = self.add_site(node, Landing::Checked, roots);
        self.notes.sites[site as usize].as_mut().expect("it was just added").exit = Some(exit);
        self.call_entry(Stub::Exit.index(), CallConv::PreserveAll, &[], None);
    }
}
