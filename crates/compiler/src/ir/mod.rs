//! The compiler's SSA form.
//!
//! Blocks take parameters, and only `End::Goto` passes arguments. Every other kind of end leads to blocks that have
//! no other predecessor, so there are no critical edges.

mod cfg;
#[cfg(test)]
pub mod evaluate;
mod kind;
mod listing;
mod op;
mod table;
mod verify;

pub use cfg::{Cfg, Loop};
pub use kind::{Kind, Lane, VECTOR_SIZE};
pub use op::*;
pub use table::{Clobber, Safepoint};
pub use verify::verify;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use davit_abi::code::Scope;
use davit_abi::compiled::{Exit, Reason, Target};
use davit_abi::query::{ClassKey, Constant};
use davit_classfile::Type;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(u32);
entity_impl!(BlockId, "b");

impl Value {
    /// In a dead slot, or the second of two.
    pub const NONE: Value = Value(u32::MAX);
}

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);
}

pub type Args = SmallVec<[Value; 4]>;

/// What is known of a value. Passes sharpen it while they are in code that a test guards.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Known {
    /// It is null, or an instance of this.
    pub class: Option<ClassKey>,
    pub is_exact: bool,
    pub non_null: bool,
    pub non_negative: bool,
    /// It is 0 or 1.
    pub is_bit: bool,
    /// A constant array whose nonzero elements are constant.
    pub is_stable: bool,
    /// See `Test::Foreseen`.
    pub is_foreseen: bool,
}

impl Known {
    pub const NON_NULL: Known = Known {
        class: None,
        is_exact: false,
        non_null: true,
        non_negative: false,
        is_bit: false,
        is_stable: false,
        is_foreseen: false,
    };

    pub fn instance(class: ClassKey, is_exact: bool) -> Known {
        Known { class: Some(class), is_exact, ..Known::NON_NULL }
    }

    pub fn exact_class(self) -> Option<ClassKey> {
        self.class.filter(|_| self.is_exact)
    }

    /// What holds of a value that may be either.
    pub fn either(self, other: Known) -> Known {
        let class = self.class.filter(|_| self.class == other.class);
        Known {
            class,
            is_exact: class.is_some() && self.is_exact && other.is_exact,
            non_null: self.non_null && other.non_null,
            non_negative: self.non_negative && other.non_negative,
            is_bit: self.is_bit && other.is_bit,
            is_stable: false,
            is_foreseen: self.is_foreseen && other.is_foreseen,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub kind: Option<Kind>,
    pub args: Args,
    /// An index into `Graph::scopes`, for a node that can be seen in a stack trace.
    pub scope: u32,
    /// Why it takes its exit, if it has one.
    pub reason: Reason,
    pub known: Known,
    /// Only exits need it, so it is in no block, and each of them works it out.
    pub is_deferred: bool,
}

/// A test of two values, or its opposite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Condition {
    pub test: Test,
    pub args: [Value; 2],
    pub expected: bool,
}

impl Condition {
    pub fn new(test: Test, left: Value, right: Value) -> Self {
        Self { test, args: [left, right], expected: true }
    }

    pub fn negated(self) -> Self {
        Self { expected: !self.expected, ..self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum End {
    Goto,
    /// To the first target, which is the likelier, if the test of the two arguments gives this.
    Branch(Test, bool),
    /// The argument indexes this list of targets' positions. Beyond it, the first target.
    Table(Box<[u16]>),
    /// The block's last node may throw: to the second target, whose parameter is the exception.
    Try(Value),
    Return,
    Unreachable,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub params: Vec<Value>,
    pub nodes: Vec<Value>,
    pub end: End,
    /// The end's.
    pub args: Args,
    pub targets: SmallVec<[BlockId; 2]>,
    pub is_cold: bool,
    /// A branch goes here neither seldom nor mostly, and so may be hard to predict.
    pub is_toss_up: bool,
    /// A branch seldom goes here, though not for being in a loop.
    pub is_unlikely: bool,
}

/// Where an exit finds a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    /// Counted from the first argument that belongs to the exit.
    Arg(u32),
    /// Of a vector argument, from this byte on.
    Piece(u32, u8),
    Virtual(u32),
}

#[derive(Default)]
pub struct Graph {
    pub nodes: PrimaryMap<Value, Node>,
    pub blocks: PrimaryMap<BlockId, Block>,
    pub scopes: Vec<Scope>,
    pub exits: PrimaryMap<ExitId, Exit<Operand>>,
    /// Whether a loop relies on a test, made before it, that a memory session is open.
    pub trusts_sessions: bool,
    pub has_wide_references: bool,
    /// The headers of loops that the profile shows to go round many times.
    pub long_loops: Vec<BlockId>,
    /// The same for few times.
    pub short_loops: Vec<BlockId>,
    pub cells: u32,
    pub probes: Vec<davit_abi::probe::Probe>,
    pub result: Option<Kind>,
    constants: FxHashMap<(Op, Kind), Value>,
    /// How many values all the exits name.
    exit_operands: usize,
}

impl Graph {
    pub fn new(has_wide_references: bool) -> Graph {
        Graph { has_wide_references, ..Graph::default() }
    }

    /// In bytes, in the heap.
    pub fn size_of(&self, ty: Type) -> usize {
        ty.size_with(if self.has_wide_references { 8 } else { 4 })
    }

    /// What `budget` limits. Exits count, because each lists every live value.
    pub fn size(&self) -> usize {
        self.nodes.len() + self.blocks.len() + self.exit_operands / 2
    }

    /// A side table with room for every node.
    pub fn value_table<T: Clone>(&self, initial: T) -> SecondaryMap<Value, T> {
        table(self.nodes.len(), initial)
    }

    pub fn block_table<T: Clone>(&self, initial: T) -> SecondaryMap<BlockId, T> {
        table(self.blocks.len(), initial)
    }

    pub fn add_exit(&mut self, exit: Exit<Operand>) -> ExitId {
        self.exit_operands += exit.sources().count() + 8 * exit.objects.len();
        self.exits.push(exit)
    }

    /// Whether objects may move in the block, on the way to any of its targets.
    pub fn has_safepoint(&self, id: BlockId) -> bool {
        self[id].nodes.iter().any(|&node| match self[node].op.safepoint() {
            Safepoint::Never => false,
            Safepoint::WhenThrowing => self[id].end == End::Try(node),
            Safepoint::Always => true,
        })
    }

    /// Makes a node that is in no block yet.
    pub fn add(&mut self, op: Op, kind: Option<Kind>, args: &[Value]) -> Value {
        let (args, known) = (Args::from_slice(args), Known::default());
        self.nodes.push(Node { op, kind, args, scope: 0, reason: Reason::Lazy, known, is_deferred: false })
    }

    /// Makes a node at the end of a block.
    pub fn emit(&mut self, block: BlockId, op: Op, kind: Kind, args: &[Value]) -> Value {
        let node = self.add(op, Some(kind), args);
        self[block].nodes.push(node);
        node
    }

    pub fn add_block(&mut self, is_cold: bool) -> BlockId {
        let (params, nodes, args, targets, is_toss_up, is_unlikely) = Default::default();
        self.blocks.push(Block {
            params,
            nodes,
            end: End::Unreachable,
            args,
            targets,
            is_cold,
            is_toss_up,
            is_unlikely,
        })
    }

    pub fn add_param(&mut self, block: BlockId, kind: Option<Kind>) -> Value {
        let param = self.add(Op::Param, kind, &[]);
        self[block].params.push(param);
        param
    }

    pub fn set_end(&mut self, block: BlockId, end: End, args: &[Value], targets: &[BlockId]) {
        let block = &mut self[block];
        (block.end, block.args, block.targets) = (end, Args::from_slice(args), SmallVec::from_slice(targets));
    }

    fn intern(&mut self, op: Op, kind: Kind) -> Value {
        if let Some(&value) = self.constants.get(&(op, kind)) {
            return value;
        }
        let value = self.add(op, Some(kind), &[]);
        self[value].known.non_null = matches!(op, Op::Object(_) | Op::Mirror(_));
        self.constants.insert((op, kind), value);
        value
    }

    pub fn bits(&mut self, kind: Kind, bits: i64) -> Value {
        self.intern(Op::Const(if matches!(kind, Kind::Int | Kind::Float) { (bits as i32).into() } else { bits }), kind)
    }

    pub fn int(&mut self, value: i32) -> Value {
        self.bits(Kind::Int, value.into())
    }

    pub fn long(&mut self, value: i64) -> Value {
        self.bits(Kind::Long, value)
    }

    pub fn null(&mut self) -> Value {
        self.bits(Kind::Reference, 0)
    }

    pub fn address(&mut self, target: Target) -> Value {
        self.intern(Op::Address(target), Kind::Long)
    }

    pub fn constant(&mut self, kind: Kind, constant: Constant) -> Value {
        match constant {
            Constant::Bits(bits) => self.bits(kind, bits),
            Constant::Object(object) => self.intern(Op::Object(object), kind),
            Constant::Mirror(class) => {
                // For `class_mirrored_by`.
                self.address(Target::Class(class));
                self.intern(Op::Mirror(class), kind)
            }
        }
    }

    pub fn as_bits(&self, value: Value) -> Option<i64> {
        if let Op::Const(bits) = self[value].op { Some(bits) } else { None }
    }

    pub fn as_class(&self, value: Value) -> Option<ClassKey> {
        if let Op::Address(Target::Class(class)) = self[value].op { Some(class) } else { None }
    }

    /// The class's address, if the graph has that already.
    pub fn class_mirrored_by(&self, mirror: Value) -> Option<Value> {
        match self[mirror].op {
            Op::MirrorOf => Some(self.resolve(self[mirror].args[0])),
            Op::Mirror(class) => self.constants.get(&(Op::Address(Target::Class(class)), Kind::Long)).copied(),
            _ => None,
        }
    }

    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        match self[value].op {
            Op::Const(bits) => Some(Constant::Bits(bits)),
            Op::Object(object) => Some(Constant::Object(object)),
            Op::Mirror(class) => Some(Constant::Mirror(class)),
            _ => None,
        }
    }

    pub fn kind(&self, value: Value) -> Kind {
        self[value].kind.expect("a node without a result is no argument")
    }

    /// The object that a node checks for null, if that is what it does.
    pub fn null_checked(&self, node: Value) -> Option<Value> {
        let Node { op: Op::Check { test: Test::Equal, expected: false, .. }, args, .. } = &self[node] else {
            return None;
        };
        (self.kind(args[0]) == Kind::Reference && self.as_bits(args[1]) == Some(0)).then_some(args[0])
    }

    /// Its uses see the replacement once their arguments have been resolved.
    pub fn replace(&mut self, value: Value, with: Value) {
        (self[value].op, self[value].args) = (Op::Alias, smallvec![with]);
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while matches!(self[value].op, Op::Alias) {
            value = self[value].args[0];
        }
        value
    }

    pub fn resolve_args(&mut self, node: Value) {
        for index in 0..self[node].args.len() {
            self[node].args[index] = self.resolve(self[node].args[index]);
        }
    }

    pub fn resolve_end(&mut self, block: BlockId) {
        for index in 0..self[block].args.len() {
            self[block].args[index] = self.resolve(self[block].args[index]);
        }
    }
}

fn table<K: cranelift_entity::EntityRef, T: Clone>(size: usize, initial: T) -> SecondaryMap<K, T> {
    let mut table = SecondaryMap::with_default(initial);
    table.resize(size);
    table
}

macro_rules! indexed_by {
    ($index:ty, $field:ident: $output:ty) => {
        impl Index<$index> for Graph {
            type Output = $output;

            fn index(&self, index: $index) -> &$output {
                &self.$field[index]
            }
        }

        impl IndexMut<$index> for Graph {
            fn index_mut(&mut self, index: $index) -> &mut $output {
                &mut self.$field[index]
            }
        }
    };
}

indexed_by!(Value, nodes: Node);
indexed_by!(BlockId, blocks: Block);
