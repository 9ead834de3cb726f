//! Vectors of any width, as several of the IR's. The Vector API and the loop vectoriser both build their code here.
//!
//! Every operation is offered for every lane. One that has no instruction is done a lane at a time.

mod arithmetic;
mod reshaping;

pub use arithmetic::Operation;

use crate::ir::{Access, BlockId, Graph, Kind, Lane, Mode, Op, Place, VECTOR_SIZE, Value, VectorOp};
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub lane: Lane,
    /// A power of two.
    pub count: usize,
}

impl Shape {
    pub fn size(self) -> usize {
        self.lane.size() * self.count
    }

    pub fn parts(self) -> usize {
        self.size().div_ceil(VECTOR_SIZE)
    }

    pub fn with(self, lane: Lane) -> Shape {
        Shape { lane, ..self }
    }
}

/// One that is smaller than its only part has anything in the rest of it.
#[derive(Clone, Debug)]
pub struct Lanes {
    pub shape: Shape,
    pub parts: SmallVec<[Value; 4]>,
}

impl Lanes {
    /// The same bits.
    pub fn viewed_as(&self, lane: Lane) -> Lanes {
        Lanes { shape: Shape { lane, count: self.shape.size() / lane.size() }, parts: self.parts.clone() }
    }
}

pub struct Builder<'graph> {
    pub graph: &'graph mut Graph,
    pub block: BlockId,
    /// Where constants go. It is `block`, or dominates that.
    pub preamble: BlockId,
    /// Whether anything has had to be done a lane at a time.
    pub has_gone_by_lane: bool,
}

impl<'graph> Builder<'graph> {
    pub fn new(graph: &'graph mut Graph, block: BlockId, preamble: BlockId) -> Self {
        Builder { graph, block, preamble, has_gone_by_lane: false }
    }

    fn scalar(&mut self, op: Op, kind: Kind, args: &[Value]) -> Value {
        self.graph.emit(self.block, op, kind, args)
    }

    fn emit(&mut self, operation: VectorOp, lane: Lane, args: &[Value]) -> Value {
        let is_constant = args.iter().all(|&arg| self.graph[arg].op.is_constant());
        let block = if is_constant { self.preamble } else { self.block };
        self.graph.emit(block, Op::Vector(operation, lane), Kind::Vector, args)
    }

    fn by_part(&mut self, shape: Shape, mut make: impl FnMut(&mut Self, usize) -> Value) -> Lanes {
        Lanes { shape, parts: (0..shape.parts()).map(|part| make(self, part)).collect() }
    }

    /// Applies an operation to corresponding parts. The result has the first operand's shape.
    fn zip(&mut self, operation: VectorOp, lane: Lane, operands: &[&Lanes]) -> Lanes {
        self.by_part(operands[0].shape, |this, part| {
            let args: SmallVec<[_; 3]> = operands.iter().map(|operand| operand.parts[part]).collect();
            this.emit(operation, lane, &args)
        })
    }

    pub fn splat(&mut self, shape: Shape, scalar: Value) -> Lanes {
        let part = self.emit(VectorOp::Splat, shape.lane, &[scalar]);
        self.by_part(shape, |_, _| part)
    }

    /// With these bits in each lane.
    pub fn filled(&mut self, shape: Shape, bits: i64) -> Lanes {
        let scalar = self.graph.bits(shape.lane.kind(), bits);
        self.splat(shape, scalar)
    }

    /// What `filled` was given, as far as the lanes hold it.
    fn filling(&self, lanes: &Lanes) -> Option<i64> {
        let (part, lane) = (&self.graph[lanes.parts[0]], lanes.shape.lane);
        let is_splat =
            part.op == Op::Vector(VectorOp::Splat, lane) && lanes.parts.iter().all(|&other| other == lanes.parts[0]);
        let unused = 64 - 8 * lane.size();
        Some(self.graph.as_bits(*part.args.first().filter(|_| is_splat)?)? << unused >> unused)
    }

    /// Sixteen bytes, as the two longs that operations take them in.
    fn halves(&mut self, byte: impl Fn(usize) -> u8) -> [Value; 2] {
        [0, 8].map(|first| self.graph.long(i64::from_le_bytes(std::array::from_fn(|index| byte(first + index)))))
    }

    /// `bits` gives those of the lane with each index.
    pub fn constant(&mut self, shape: Shape, bits: impl Fn(usize) -> i64) -> Lanes {
        let size = shape.lane.size();
        self.by_part(shape, |this, part| {
            let halves = this.halves(|byte| bits((part * VECTOR_SIZE + byte) / size).to_le_bytes()[byte % size]);
            this.emit(VectorOp::Constant, shape.lane, &halves)
        })
    }

    /// Each lane's own index.
    pub fn indexes(&mut self, shape: Shape) -> Lanes {
        self.constant(shape, |index| match shape.lane {
            Lane::Float => (index as f32).to_bits().into(),
            Lane::Double => (index as f64).to_bits() as i64,
            _ => index as i64,
        })
    }

    pub fn extract(&mut self, lanes: &Lanes, index: usize) -> Value {
        let lane = lanes.shape.lane;
        let op = Op::Vector(VectorOp::Extract((index % lane.per_vector()) as u8), lane);
        self.scalar(op, lane.kind(), &[lanes.parts[index / lane.per_vector()]])
    }

    pub fn insert(&mut self, mut lanes: Lanes, index: usize, scalar: Value) -> Lanes {
        let lane = lanes.shape.lane;
        let part = &mut lanes.parts[index / lane.per_vector()];
        *part = self.emit(VectorOp::Insert((index % lane.per_vector()) as u8), lane, &[*part, scalar]);
        lanes
    }

    fn by_lane(&mut self, shape: Shape, mut make: impl FnMut(&mut Self, usize) -> Value) -> Lanes {
        self.has_gone_by_lane = true;
        (0..shape.count).fold(self.filled(shape, 0), |lanes, index| {
            let scalar = make(self, index);
            self.insert(lanes, index, scalar)
        })
    }

    fn further(&mut self, offset: Value, bytes: usize) -> Value {
        let bytes = self.graph.long(bytes as i64);
        self.scalar(Op::Binary(BinaryOp::Add), Kind::Long, &[offset, bytes])
    }

    /// The place is as `Place::Bytes` takes it.
    pub fn load(&mut self, shape: Shape, [base, offset]: [Value; 2], mode: Mode) -> Lanes {
        self.by_part(shape, |this, part| {
            if shape.size() < VECTOR_SIZE {
                let whole = Lane::integer(shape.size());
                let access = Access { place: Place::Bytes, ty: whole.as_type(), mode };
                let bits = this.scalar(Op::Load(access), whole.kind(), &[base, offset]);
                return this.emit(VectorOp::Splat, whole, &[bits]);
            }
            let offset = this.further(offset, part * VECTOR_SIZE);
            this.scalar(Op::LoadVector { is_constant: mode == Mode::Constant }, Kind::Vector, &[base, offset])
        })
    }

    /// Takes each lane from as many elements past the place as `indexes`, which are ints, say.
    pub fn gather(&mut self, shape: Shape, [base, offset]: [Value; 2], indexes: &Lanes) -> Lanes {
        let access = Access { place: Place::Bytes, ty: shape.lane.as_type(), mode: Mode::Plain };
        let shift = self.graph.int(shape.lane.size().ilog2() as i32);
        self.by_lane(shape, |this, lane| {
            let index = this.extract(indexes, lane);
            let index = this.scalar(Op::Convert(Type::Long), Kind::Long, &[index]);
            let distance = this.scalar(Op::Binary(BinaryOp::Shl), Kind::Long, &[index, shift]);
            let offset = this.scalar(Op::Binary(BinaryOp::Add), Kind::Long, &[distance, offset]);
            this.scalar(Op::Load(access), shape.lane.kind(), &[base, offset])
        })
    }

    pub fn store(&mut self, [base, offset]: [Value; 2], lanes: &Lanes) {
        for (index, &part) in lanes.parts.iter().enumerate() {
            let (op, value) = if lanes.shape.size() < VECTOR_SIZE {
                let whole = Lane::integer(lanes.shape.size());
                let access = Access { place: Place::Bytes, ty: whole.as_type(), mode: Mode::Plain };
                (Op::Store(access), self.extract(&lanes.viewed_as(whole), 0))
            } else {
                (Op::StoreVector, part)
            };
            let offset = self.further(offset, index * VECTOR_SIZE);
            let store = self.graph.add(op, None, &[base, offset, value]);
            self.graph[self.block].nodes.push(store);
        }
    }
}
