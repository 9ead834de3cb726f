//! Changes of the lanes' type, number or order.

use super::{Builder, Lanes, Shape};
use crate::ir::{IntegerOp, Lane, Op, VECTOR_SIZE, Value, VectorOp};
use davit_classfile::bytecode::BinaryOp;

impl Builder<'_> {
    /// `pick` gives, for each byte of the result, an index into the bytes of both parts.
    fn shuffle(&mut self, [low, high]: [Value; 2], pick: impl Fn(usize) -> usize) -> Value {
        let [first, second] = self.halves(|byte| pick(byte) as u8);
        self.emit(VectorOp::Shuffle, Lane::Byte, &[low, high, first, second])
    }

    /// With the part's first bytes dropped.
    pub(super) fn moved_down(&mut self, part: Value, bytes: usize) -> Value {
        self.shuffle([part, part], |byte| (byte + bytes) % VECTOR_SIZE)
    }

    pub(super) fn reverse_bytes(&mut self, lanes: &Lanes) -> Lanes {
        let last = lanes.shape.lane.size() - 1;
        self.by_part(lanes.shape, |this, part| this.shuffle([lanes.parts[part]; 2], |byte| byte ^ last))
    }

    /// The two parts that make one of a vector of half the size.
    fn pair(lanes: &Lanes, part: usize) -> [Value; 2] {
        [lanes.parts[2 * part], lanes.parts[(2 * part + 1).min(lanes.parts.len() - 1)]]
    }

    /// Extends or truncates integers.
    pub fn resize(&mut self, lanes: &Lanes, to: Lane, is_signed: bool) -> Lanes {
        let (from, size) = (lanes.shape.lane, lanes.shape.lane.size());
        let step = match to.size().cmp(&size) {
            std::cmp::Ordering::Equal => return lanes.clone(),
            std::cmp::Ordering::Greater => self.by_part(lanes.shape.with(Lane::integer(2 * size)), |this, part| {
                this.emit(VectorOp::Widen { is_high: part % 2 == 1, is_signed }, from, &[lanes.parts[part / 2]])
            }),
            std::cmp::Ordering::Less => self.by_part(lanes.shape.with(Lane::integer(size / 2)), |this, part| {
                this.shuffle(Self::pair(lanes, part), |byte| byte / (size / 2) * size + byte % (size / 2))
            }),
        };
        self.resize(&step, to, is_signed)
    }

    pub fn resize_mask(&mut self, mask: &Lanes, to: Lane) -> Lanes {
        let from = mask.shape.lane;
        if to.size() >= from.size() {
            return self.resize(mask, to.bits(), true);
        }
        // Both halves of a mask's lane are alike, so ints serve for longs.
        let packed = if from == Lane::Long { Lane::Int } else { from };
        let half = self.by_part(mask.shape.with(Lane::integer(from.size() / 2)), |this, part| {
            this.emit(VectorOp::NarrowMasks, packed, &Self::pair(mask, part))
        });
        self.resize_mask(&half, to)
    }

    /// As Java's casts do.
    pub fn convert(&mut self, lanes: &Lanes, to: Lane) -> Lanes {
        use Lane::*;
        let (from, shape) = (lanes.shape.lane, lanes.shape.with(to));
        let operation = VectorOp::Convert(to);
        match (from, to) {
            _ if from == to || !(from.is_float() || to.is_float()) => self.resize(lanes, to, true),
            (Byte | Short, _) | (_, Byte | Short) => {
                let ints = self.convert(lanes, Int);
                self.convert(&ints, to)
            }
            (Int, Float) | (Float, Int) => Lanes { shape, ..self.zip(operation, from, &[lanes]) },
            (Int | Float, Double) => self.by_part(shape, |this, part| {
                let source = lanes.parts[part / 2];
                let low = if part % 2 == 0 { source } else { this.moved_down(source, VECTOR_SIZE / 2) };
                this.emit(operation, from, &[low])
            }),
            (Double, Int | Float) => self.by_part(shape, |this, part| {
                let halves = Self::pair(lanes, part).map(|source| this.emit(operation, from, &[source]));
                this.shuffle(halves, |byte| byte / 8 * VECTOR_SIZE + byte % 8)
            }),
            _ => self.by_lane(shape, |this, index| {
                let scalar = this.extract(lanes, index);
                this.scalar(Op::Convert(to.as_type()), to.kind(), &[scalar])
            }),
        }
    }

    /// Drops lanes from the end, or adds zeroes there.
    pub fn with_count(&mut self, lanes: &Lanes, count: usize) -> Lanes {
        let (old, shape) = (lanes.shape, Shape { count, ..lanes.shape });
        if count <= old.count {
            return Lanes { shape, parts: lanes.parts[..shape.parts()].into() };
        }
        let zero = self.filled(Shape { lane: Lane::Byte, count: VECTOR_SIZE }, 0).parts[0];
        self.by_part(shape, |this, part| match lanes.parts.get(part) {
            Some(&short) if old.size() < VECTOR_SIZE => this
                .shuffle([short, zero], |byte| if byte < old.size() { byte } else { VECTOR_SIZE + byte - old.size() }),
            Some(&whole) => whole,
            None => zero,
        })
    }

    /// `indexes` are integers of the lanes' size, of which only the bits that number a lane count.
    pub fn rearrange(&mut self, lanes: &Lanes, indexes: &Lanes) -> Lanes {
        let (shape, size) = (lanes.shape, lanes.shape.lane.size());
        let indexes = self.with_constant(BinaryOp::And, indexes, shape.count as i64 - 1);
        let mut picks = indexes.viewed_as(Lane::Byte);
        if size > 1 {
            let firsts = self.shift_by(BinaryOp::Shl, &indexes, size.ilog2().into());
            let spread = self
                .by_part(picks.shape, |this, part| this.shuffle([firsts.parts[part]; 2], |byte| byte / size * size));
            let within = self.constant(picks.shape, |byte| (byte % size) as i64);
            picks = self.binary(BinaryOp::Add, &spread, &within);
        }
        if shape.parts() == 1 {
            return self.zip(VectorOp::Swizzle, Lane::Byte, &[lanes, &picks]);
        }
        let mut result = self.filled(picks.shape, 0);
        for (part, &source) in lanes.parts.iter().enumerate() {
            // Sets the top bit of each index that is not in this part.
            let local = self.with_constant(BinaryOp::Sub, &picks, (part * VECTOR_SIZE) as i64);
            let bias = self.filled(picks.shape, 0x80 - VECTOR_SIZE as i64);
            let add = VectorOp::Integer(IntegerOp::Saturating { subtracts: false, is_signed: false });
            let local = self.zip(add, Lane::Byte, &[&local, &bias]);
            let taken = self
                .by_part(picks.shape, |this, to| this.emit(VectorOp::Swizzle, Lane::Byte, &[source, local.parts[to]]));
            result = if part == 0 { taken } else { self.binary(BinaryOp::Or, &result, &taken) };
        }
        result.viewed_as(shape.lane)
    }
}
