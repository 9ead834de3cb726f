//! From the IR to machine code: one template of Cranelift instructions for each operation.

mod arithmetic;
mod barrier;
mod calls;
mod conditions;
mod division;
mod exits;
mod finish;
mod frame_states;
mod memory;
mod objects;
mod probes;
mod roots;
mod vectors;
mod verify;

use crate::analysis::liveness::Liveness;
use crate::bailout::Bailout;
use crate::budget;
use crate::fold::Unit;
use crate::ir::{BlockId, Cfg, End, ExitId, Graph, Kind, Op, Value};
use crate::processor::Features;
use crate::tidy::Heat;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F32, F64, I8X16, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_entity::SecondaryMap;
use davit_abi::compiled::{Compilation, Request, Target, Tier};
use roots::{Arrival, Entry, Held};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// For memory that is known to be there.
const TRUSTED: MemFlagsData = MemFlagsData::new().with_notrap();
/// Ends a block that control never leaves.
const UNREACHABLE: clif::TrapCode = clif::TrapCode::BAD_CONVERSION_TO_INTEGER;

struct Lowering<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    liveness: Liveness,
    cursor: FuncCursor<'a>,
    size_limit: usize,
    uses_biased_locking: bool,
    /// Each primitive as it was defined. One that is held may have been loaded again since.
    values: SecondaryMap<Value, Option<clif::Value>>,
    /// The loop counters that index arrays. They are carried in 64 bits, which saves extending them at each use.
    wide: FxHashSet<Value>,
    /// For the values that are held.
    slots: SecondaryMap<Value, Option<clif::StackSlot>>,
    /// The slots of primitives and of references, each with the last position at which it is in use.
    slot_pools: [Vec<(clif::StackSlot, u32)>; 2],
    /// The position of each value's last use in the blocks so far, the present one included.
    last_uses: SecondaryMap<Value, u32>,
    arrivals: SecondaryMap<BlockId, Vec<Arrival>>,
    loop_entries: SecondaryMap<BlockId, Option<Entry>>,
    block: BlockId,
    position: u32,
    held: Vec<Held>,
    /// An instance so new that stores into it need no card mark.
    unmarked: Option<Value>,
    /// The last guard that others may share an exit with, and the cold block of that, which takes the `Cause`.
    last_exit: Option<(Value, clif::Block)>,
    /// How many guards have each exit.
    exit_users: SecondaryMap<ExitId, u32>,
    frame_states: frame_states::FrameStates,
    /// The loads whose references are left compressed.
    compressed: SecondaryMap<Value, bool>,
    is_in_exit: bool,
    is_lukewarm: SecondaryMap<BlockId, bool>,
    heats: SecondaryMap<clif::Block, Heat>,
    /// Where exits put primitives, and calls of native methods their arguments.
    buffer: Option<clif::StackSlot>,
    /// The addresses of the methods that `ThreadBlock::native_entry` runs.
    natives: FxHashSet<Value>,
    signatures: FxHashMap<calls::SignatureKey, clif::SigRef>,
    symbols: FxHashMap<Target, clif::GlobalValue>,
    notes: finish::Notes,
    /// For `verify`: the addresses of objects, and inside them, that have been used.
    references: FxHashSet<clif::Value>,
}

fn clif_type(kind: Kind) -> clif::Type {
    match kind {
        Kind::Int => I32,
        Kind::Long | Kind::Reference => I64,
        Kind::Float => F32,
        Kind::Double => F64,
        Kind::Vector => I8X16,
    }
}

/// Each of `isas` is tried if the last has made too large a frame.
pub fn lower(
    mut unit: Unit,
    request: Request,
    features: Features,
    context: &mut cranelift_codegen::Context,
    isas: &[OwnedTargetIsa],
    listing: Option<&mut String>,
) -> Result<Compilation, Bailout> {
    let frame_states = frame_states::attach(&mut unit.graph);
    let graph = &unit.graph;
    let locks = graph.nodes.values().any(|node| matches!(node.op, Op::MonitorEnter(_)));
    let is_native = |&target: &Value| matches!(graph[target].op, Op::Address(Target::Method(method)) if unit.vm.method(method).is_plain_native);
    let natives =
        graph.nodes.values().filter(|node| node.op == Op::Call).map(|call| call.args[0]).filter(is_native).collect();
    let cfg = Cfg::new(graph);
    let mut exit_users = SecondaryMap::new();
    let exits = cfg.order.iter().flat_map(|&block| &graph[block].nodes).filter_map(|&node| graph[node].op.exit());
    exits.for_each(|(exit, _)| exit_users[exit] += 1);
    let mut lowering = Lowering {
        graph,
        cfg: &cfg,
        liveness: Liveness::new(graph, &cfg, request.tier != Tier::Baseline).ok_or(Bailout::TooLarge)?,
        cursor: FuncCursor::new(&mut context.func),
        size_limit: if request.tier == Tier::Baseline { budget::LOWERED_BASELINE } else { budget::LOWERED },
        uses_biased_locking: locks && unit.vm.uses_biased_locking(),
        values: graph.value_table(None),
        wide: memory::loop_indexes(graph, &cfg).collect(),
        slots: graph.value_table(None),
        slot_pools: Default::default(),
        last_uses: graph.value_table(0),
        arrivals: graph.block_table(Vec::new()),
        loop_entries: graph.block_table(None),
        block: BlockId::ENTRY,
        position: 0,
        held: Vec::new(),
        unmarked: None,
        last_exit: None,
        exit_users,
        frame_states,
        compressed: if request.tier >= Tier::Optimised && !graph.has_wide_references {
            barrier::loads_to_leave_compressed(graph, &cfg)
        } else {
            SecondaryMap::new()
        },
        is_in_exit: false,
        is_lukewarm: if request.tier >= Tier::Optimised { lukewarm_blocks(graph, &cfg) } else { SecondaryMap::new() },
        heats: SecondaryMap::new(),
        buffer: None,
        natives,
        signatures: FxHashMap::default(),
        symbols: FxHashMap::default(),
        notes: finish::Notes {
            may_widen_vectors: features.has_avx2 && graph.nodes.values().any(|node| node.kind == Some(Kind::Vector)),
            ..Default::default()
        },
        references: FxHashSet::default(),
    };
    lowering.start_function();
    cfg.order.iter().try_for_each(|&block| lowering.lower_block(block))?;
    let Lowering { notes, references, slot_pools: [_, root_slots], .. } = lowering;
    if cfg!(debug_assertions) {
        let slots = root_slots.into_iter().map(|(slot, _)| slot).collect();
        verify::Roots { function: &context.func, notes: &notes, references, slots }.verify();
    }
    for isa in isas {
        let code = context.compile(&**isa, &mut Default::default());
        let code = code.map_err(|error| Bailout::Backend(format!("{:?}", error.inner)))?;
        if code.buffer.frame_layout().is_some_and(|layout| layout.frame_to_fp_offset <= budget::FRAME) {
            return Ok(finish::describe(code, notes, unit, request, listing));
        }
    }
    Err(Bailout::TooLarge)
}

/// Those that only an unlikely branch leads to.
fn lukewarm_blocks(graph: &Graph, cfg: &Cfg) -> SecondaryMap<BlockId, bool> {
    let mut is_lukewarm = graph.block_table(false);
    for &block in &cfg.order[1..] {
        let sources = cfg.predecessors(block);
        let mut earlier = sources.iter().filter(|&&from| cfg.rank(from) < cfg.rank(block));
        is_lukewarm[block] = (graph[block].is_unlikely && sources.len() == 1)
            || earlier.all(|&from| is_lukewarm[from] || graph[from].is_cold);
    }
    is_lukewarm
}

impl Lowering<'_> {
    fn start_function(&mut self) {
        let (graph, block) = (self.graph, self.new_block(false));
        let types = graph[BlockId::ENTRY].params.iter().map(|&param| clif_type(graph.kind(param)));
        let signature = &mut self.cursor.func.signature;
        signature.call_conv = CallConv::SystemV;
        signature.params.extend(types.clone().map(clif::AbiParam::new));
        signature.returns.extend(graph.result.map(clif_type).map(clif::AbiParam::new));
        let args = types.map(|ty| self.cursor.func.dfg.append_block_param(block, ty)).collect();
        self.arrivals[BlockId::ENTRY].push(Arrival { block, held: Vec::new(), args, is_cold: false, last_exit: None });
    }

    /// It is cold anyway in a cold IR block.
    fn new_block(&mut self, is_cold: bool) -> clif::Block {
        self.block_for(self.block, is_cold || self.is_in_exit)
    }

    fn block_for(&mut self, owner: BlockId, is_cold: bool) -> clif::Block {
        let block = self.cursor.func.dfg.make_block();
        self.cursor.func.layout.append_block(block);
        if is_cold || (self.graph[owner].is_cold && owner != BlockId::ENTRY) {
            self.cursor.func.layout.set_cold(block);
            self.heats[block] = Heat::Cold;
        } else if self.is_lukewarm[owner] {
            (self.heats[block], self.notes.has_lukewarm_code) = (Heat::Lukewarm, true);
        }
        block
    }

    fn switch_to(&mut self, block: clif::Block) {
        self.cursor.goto_bottom(block);
        self.cursor.set_srcloc(self.notes.location(self.heats[block]));
    }

    fn current(&self) -> clif::Block {
        self.cursor.current_block().expect("the cursor is in a block")
    }

    fn note_reference(&mut self, address: clif::Value) -> clif::Value {
        if cfg!(debug_assertions) {
            self.references.insert(address);
        }
        address
    }

    fn define(&mut self, value: Value, register: clif::Value) {
        let is_root = self.graph[value].kind == Some(Kind::Reference);
        if is_root {
            self.note_reference(register);
        } else {
            self.values[value] = Some(register);
        }
        if self.liveness.bit(value).is_some() {
            self.held.push(Held {
                value,
                register: Some(register),
                is_saved: false,
                is_root,
                is_compressed: self.compressed[value],
            });
        }
    }

    fn constant(&mut self, ty: clif::Type, bits: i64) -> clif::Value {
        match ty {
            F32 => self.cursor.ins().f32const(Ieee32::with_bits(bits as u32)),
            F64 => self.cursor.ins().f64const(Ieee64::with_bits(bits as u64)),
            I64 => self.cursor.ins().iconst(I64, bits),
            _ => self.cursor.ins().iconst(ty, bits & ((1 << ty.bits()) - 1)),
        }
    }

    fn address(&mut self, target: Target) -> clif::Value {
        let symbol = *self.symbols.entry(target).or_insert_with(|| {
            let name = clif::ExternalName::user(clif::UserExternalNameRef::from_u32(self.notes.targets.len() as u32));
            self.cursor
                .func
                .declare_imported_user_function(clif::UserExternalName::new(0, self.notes.targets.len() as u32));
            self.notes.targets.push(target);
            self.cursor.func.create_global_value(clif::GlobalValueData::Symbol {
                name,
                offset: 0.into(),
                colocated: true,
                tls: false,
            })
        });
        self.cursor.ins().symbol_value(I64, symbol)
    }

    fn value(&mut self, value: Value) -> clif::Value {
        let kind = self.graph.kind(value);
        match self.graph[value].op {
            Op::Const(bits) => self.constant(clif_type(kind), bits),
            Op::Address(target) => self.address(target),
            Op::Mirror(class) => self.address(Target::Mirror(class)),
            Op::Object(object) => {
                let slot = self.address(Target::Slot(object));
                let compressed = self.load_compressed((slot, 0));
                let address = self.decode(compressed);
                self.note_reference(address)
            }
            _ if self.graph[value].is_deferred => self.lower_node(value).expect("it has a result"),
            _ if kind == Kind::Reference => self.in_register(value),
            _ if self.wide.contains(&value) => {
                let wide = self.primitive(value);
                self.cursor.ins().ireduce(I32, wide)
            }
            _ => self.primitive(value),
        }
    }

    fn args(&mut self, args: &[Value]) -> SmallVec<[clif::Value; 4]> {
        args.iter().map(|&arg| self.value(arg)).collect()
    }

    fn thread(&mut self) -> clif::Value {
        self.cursor.ins().get_pinned_reg(I64)
    }

    fn thread_field(&mut self, ty: clif::Type, offset: usize) -> clif::Value {
        let thread = self.thread();
        self.cursor.ins().load(ty, TRUSTED, thread, offset as i32)
    }

    fn check_budget(&self) -> Result<(), Bailout> {
        let dfg = &self.cursor.func.dfg;
        let size = dfg.num_insts() + dfg.num_values() + self.notes.root_count / 8;
        if size > self.size_limit { Err(Bailout::TooLarge) } else { Ok(()) }
    }

    fn lower_block(&mut self, id: BlockId) -> Result<(), Bailout> {
        let (graph, block) = (self.graph, &self.graph[id]);
        (self.block, self.unmarked) = (id, None);
        self.enter(id);
        let uses = block.nodes.iter().map(|&node| &graph[node].args).chain([&block.args]);
        for (args, position) in uses.zip(self.position + 1..) {
            args.iter().for_each(|&arg| self.last_uses[arg] = position);
        }
        for &node in &block.nodes {
            self.position += 1;
            if let Some(result) = self.lower_node(node) {
                self.define(node, result);
            }
            self.check_budget()?;
        }
        self.position += 1;
        self.lower_end(id);
        self.check_budget()
    }

    fn lower_node(&mut self, value: Value) -> Option<clif::Value> {
        let node = &self.graph[value];
        if node.op.is_safepoint() || self.handler_of(value).is_some() {
            self.last_exit = None;
        }
        if node.op.is_safepoint() {
            self.release_dead(self.position);
            self.limit_registers();
            // A template's slow path and join could not use what its fast path had loaded.
            for &operand in self.operands(value) {
                if self.graph[operand].kind != Some(Kind::Reference) && self.is_held(operand) {
                    self.in_register(operand);
                }
            }
        }
        match node.op {
            Op::Binary(_) | Op::Math(_) | Op::Convert(_) | Op::Compare(_) => Some(self.arithmetic(value)),
            Op::Test(test) => Some(self.test_value(test, &node.args)),
            Op::Select(test) => Some(self.select(test, &node.args)),
            Op::Check { test, expected, failure } => {
                self.check(value, test, expected, failure);
                None
            }
            Op::ClassOf | Op::Length | Op::Meta(..) | Op::InterfaceEntry | Op::Mirrored | Op::MirrorOf => {
                Some(self.metadata(value))
            }
            Op::CurrentThread | Op::ThreadRoot(_) | Op::Incoming { .. } | Op::Interior => Some(self.raw_value(value)),
            Op::SetCurrentThread => {
                let (object, thread) = (self.value(node.args[0]), self.thread());
                self.cursor.ins().store(
                    TRUSTED,
                    object,
                    thread,
                    std::mem::offset_of!(davit_abi::ThreadBlock, current) as i32,
                );
                None
            }
            Op::Load(access) => Some(self.load(access, &node.args, self.compressed[value])),
            Op::Store(access) => {
                self.store(access, &node.args);
                None
            }
            Op::Atomic(atomic, ty) => Some(self.atomic(atomic, ty, &node.args)),
            Op::Fence { is_full } => {
                self.fence(is_full);
                None
            }
            Op::Vector(operation, lane) => Some(self.vector(operation, lane, &node.args)),
            Op::LoadVector { .. } => Some(self.load_vector(&node.args)),
            Op::StoreVector => {
                self.store_vector(&node.args);
                None
            }
            Op::New | Op::NewArray => self.allocate(value),
            Op::NewMultiArray => self.allocate_multi_array(value),
            Op::MonitorEnter(_) => self.monitor_enter(value),
            Op::MonitorExit => self.monitor_exit(value),
            Op::IdentityHash => self.identity_hash(value),
            Op::Call => self.call(value),
            Op::Stub(stub) => self.plain_stub(value, stub),
            Op::Leaf(leaf) => self.leaf(value, leaf.index()),
            Op::Routine(routine) => self.leaf(value, routine.index.into()),
            Op::Resolve { cell, row } => self.resolve(value, cell, row),
            Op::StackCheck => self.check_stack(value),
            Op::Poll(_) => self.poll(value),
            Op::InvalidationPoint(_) => {
                self.invalidation_point(value);
                None
            }
            Op::Random => Some(self.random(value)),
            Op::CountEdge | Op::CountReceiver => {
                self.probe(value);
                None
            }
            Op::Count(_) => self.count(value),
            Op::Exit(_) => {
                self.leave(value);
                let unreachable = self.new_block(true);
                self.switch_to(unreachable);
                None
            }
            Op::KeepAlive | Op::Checkpoint(_) => None,
            Op::Const(_)
            | Op::Object(_)
            | Op::Mirror(_)
            | Op::Address(_)
            | Op::Param
            | Op::Alias
            | Op::Unboxed
            | Op::FrameState(_)
            | Op::RarePoll(_) => {
                unreachable!("{:?} is in no block", node.op)
            }
        }
    }

    /// Leaves the present Cranelift block open, for `enter` to finish or go on with.
    fn arrive(&mut self, target: BlockId, block: clif::Block, args: &[clif::Value]) {
        let is_cold = self.cursor.func.layout.is_cold(block);
        self.arrivals[target].push(Arrival {
            block,
            held: self.held.clone(),
            args: args.into(),
            is_cold,
            last_exit: self.last_exit,
        });
    }

    fn branch_targets(&mut self, targets: &[BlockId]) -> SmallVec<[clif::Block; 2]> {
        targets.iter().map(|&target| self.block_for(target, false)).collect()
    }

    fn lower_end(&mut self, id: BlockId) {
        let block = &self.graph[id];
        let mut args = match block.end {
            End::Branch(test, _) => self.tested(test, &block.args),
            _ => self.args(&block.args),
        };
        if block.end == End::Goto {
            for (index, param) in self.graph[block.targets[0]].params.iter().enumerate() {
                if self.wide.contains(param) {
                    args[index] = self.extended(block.args[index]);
                } else if self.graph.kind(*param) == Kind::Vector {
                    args[index] = self.as_vector(args[index], I8X16);
                }
            }
        }
        match block.end {
            End::Goto | End::Try(_) => match self.loop_entries[block.targets[0]].take() {
                Some(entry) => {
                    self.conform(&entry, &args);
                    self.loop_entries[block.targets[0]] = Some(entry);
                }
                None => self.arrive(block.targets[0], self.current(), &args),
            },
            End::Branch(test, expected) => {
                let blocks = self.branch_targets(&block.targets);
                self.branch(test, expected, &args, blocks[0], blocks[1]);
                block.targets.iter().zip(blocks).for_each(|(&target, block)| self.arrive(target, block, &[]));
            }
            End::Table(ref table) => {
                let blocks = self.branch_targets(&block.targets);
                let dfg = &mut self.cursor.func.dfg;
                let calls: Vec<_> =
                    [0].iter().chain(table).map(|&n| dfg.block_call(blocks[usize::from(n)], &[])).collect();
                let table = self.cursor.func.create_jump_table(clif::JumpTableData::new(calls[0], &calls[1..]));
                self.note(finish::Note::Table(calls.len()));
                self.cursor.ins().br_table(args[0], table);
                block.targets.iter().zip(blocks).for_each(|(&target, block)| self.arrive(target, block, &[]));
            }
            End::Return => _ = self.cursor.ins().return_(&args),
            End::Unreachable => _ = self.cursor.ins().trap(UNREACHABLE),
        }
    }
}
