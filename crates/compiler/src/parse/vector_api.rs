//! `VectorSupport`, through which the Vector API does everything. Each method takes its classes as constants, and ends
//! with the Java code that runs where it is not expanded.
//!
//! Since JDK 18 most also take a mask, or null, after their operands, and its class after their own.

use super::Parser;
use super::boxes::Species;
use super::intrinsics::{Expanded, Expansion, Stop};
use crate::ir::{Condition, IntegerOp, Kind, Lane, Math, Mode, Op, Test, Value};
use crate::lanes::{Lanes, Operation};
use davit_abi::compiled::{Target, Tier};
use davit_abi::query::VectorRole;
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;

const ROTATE_RIGHT: i64 = 25;

/// By the JDK's numbers.
fn operation(code: i64, lane: Lane) -> Option<Operation> {
    use BinaryOp::*;
    Some(match code {
        0..=3 => Operation::Math([Math::Abs, Math::Negate, Math::Sqrt, Math::BitCount][code as usize]),
        4..=7 => Operation::Binary([Add, Sub, Mul, Div][code as usize - 4]),
        8 | 9 => Operation::Math([Math::Min, Math::Max][code as usize - 8]),
        10..=12 => Operation::Binary([And, Or, Xor][code as usize - 10]),
        13 => Operation::Math(Math::Fma),
        14..=16 => Operation::Binary([Shl, Shr, Ushr][code as usize - 14]),
        24 | ROTATE_RIGHT => Operation::Math(Math::RotateLeft),
        32 => Operation::Math(Math::ReverseBytes),
        119..=122 if lane.size() < 4 => {
            Operation::Integer(IntegerOp::Saturating { subtracts: code % 2 == 0, is_signed: code < 121 })
        }
        123 | 124 => Operation::Integer([IntegerOp::UnsignedMin, IntegerOp::UnsignedMax][code as usize - 123]),
        _ => return None,
    })
}

/// The test, what it must give, and whether its operands change places.
fn comparison(code: i64, is_float: bool) -> Option<(Test, bool, bool)> {
    const UNSIGNED: i64 = 16;
    let less = if code & UNSIGNED == 0 { Test::Less } else { Test::Below };
    Some(match (code & !UNSIGNED, is_float) {
        (order @ (0 | 4), _) => (if is_float { Test::FloatEqual } else { Test::Equal }, order == 0, false),
        (order @ (1 | 3), _) => (if is_float { Test::FloatLess } else { less }, true, order == 1),
        (order @ (5 | 7), true) => (Test::FloatAtMost, true, order == 7),
        (order @ (5 | 7), false) => (less, false, order == 5),
        _ => return None,
    })
}

fn known<T>(value: Option<T>) -> Result<T, Stop> {
    value.ok_or(Stop::NotIntrinsic)
}

/// An argument, and the class that it should have.
type Operand = (Value, Species);

impl Parser<'_, '_> {
    pub fn expand_vector(&mut self, call: &mut Expansion) -> Expanded {
        let args = call.args;
        if call.names.method == b"maybeRebox" {
            return Ok(Some(args[0]));
        }
        if self.request.tier == Tier::Baseline || !self.features.has_sse41 || args.len() < 5 {
            return Err(Stop::NotIntrinsic);
        }
        let has_code = self.graph.kind(args[0]) == Kind::Int;
        let code = if has_code { known(self.graph.as_bits(args[0]))? } else { 0 };
        let own = if call.names.method == b"shuffleIota" { args[1] } else { args[usize::from(has_code)] };
        let species = known(self.species(own))?;
        let (shape, has_masks) = (species.shape(), species.facts.release > 17);
        // After the operation's number, the classes and the length.
        let operands = &args[if has_masks { 5 } else { 4 }..];
        let (species, lanes) = match call.names.method {
            b"broadcastCoerced" => (species, self.broadcast(species, args[3], 0)),
            b"fromBitsCoerced" => (species, self.broadcast(species, args[3], known(self.graph.as_bits(args[4]))?)),
            b"unaryOp" => (species, self.lanewise(call, code, species, operands, 1)?),
            b"binaryOp" => (species, self.lanewise(call, code, species, operands, 2)?),
            b"ternaryOp" => (species, self.lanewise(call, code, species, operands, 3)?),
            b"broadcastInt" => (species, self.shift_lanes(call, code, species, operands)?),
            b"reductionCoerced" => return self.reduce(call, code, species, operands).map(Some),
            b"compare" => self.compare_lanes(call, code, species)?,
            b"blend" => {
                let mask = known(self.species(args[1]))?;
                let [clear, set, mask] = self.unbox(call, [(args[4], species), (args[5], species), (args[6], mask)])?;
                (species, self.builder().blend(&mask, &set, &clear))
            }
            name @ (b"test" | b"maskReductionCoerced") => {
                return self.query_mask(call, name == b"test", code, species).map(Some);
            }
            b"extract" => return self.extract(call, species).map(Some),
            b"insert" => {
                let index = known(self.lane_index(args[4], species))?;
                let ([lanes], scalar) =
                    (self.unbox(call, [(args[3], species)])?, self.lane_from_bits(args[5], shape.lane));
                (species, self.builder().insert(lanes, index, scalar))
            }
            b"load" | b"store" if species.facts.role == VectorRole::Shuffle => return Err(Stop::NotIntrinsic),
            b"load" => (species, self.load_lanes(species, [args[3], args[4]], Mode::Plain)),
            b"store" => {
                let [lanes] = self.unbox(call, [(self.next_reference(&args[5..])[0], species)])?;
                self.store_lanes(species, [args[3], args[4]], &lanes);
                return Ok(None);
            }
            b"loadMasked" => (species, self.load_masked(call, species)?),
            b"loadWithMap" => (species, self.gather(call, species, &args[usize::from(has_masks)..])?),
            b"convert" => self.convert_lanes(call, code, species)?,
            b"shuffleToVector" => {
                let shuffle = known(self.species(args[2]))?;
                let [indexes] = self.unbox(call, [(args[3], shuffle)])?;
                (species, self.builder().convert(&indexes, shape.lane))
            }
            b"shuffleIota" => (species, self.shuffle_in_steps(species, [args[4], args[5]], args[6])?),
            b"rearrangeOp" => {
                let shuffle = known(self.species(args[1]))?;
                (species, self.rearrange(call, [(operands[0], species), (operands[1], shuffle)], args[2], operands[2])?)
            }
            b"selectFromOp" => {
                (species, self.rearrange(call, [(args[5], species), (args[4], species)], args[1], args[6])?)
            }
            b"indexVector" => {
                let [lanes] = self.unbox(call, [(args[3], species)])?;
                let step =
                    if shape.lane.kind() == Kind::Int { args[4] } else { self.convert(args[4], shape.lane.as_type()) };
                let mut builder = self.builder();
                let (indexes, step) = (builder.indexes(shape), builder.splat(shape, step));
                let scaled = builder.binary(BinaryOp::Mul, &indexes, &step);
                (species, builder.binary(BinaryOp::Add, &lanes, &scaled))
            }
            b"indexPartiallyInUpperRange" => {
                let count = self.binary(BinaryOp::Sub, args[4], args[3]);
                let count = self.lane_from_bits(count, shape.lane);
                let mut builder = self.builder();
                let (indexes, count) = (builder.indexes(shape), builder.splat(shape, count));
                (species, builder.compare(Test::Less, true, [&indexes, &count]))
            }
            _ => return Err(Stop::NotIntrinsic),
        };
        Ok(Some(self.holding(species, lanes)))
    }

    /// Skips the flag that later releases have there.
    fn next_reference<'a>(&self, args: &'a [Value]) -> &'a [Value] {
        &args[usize::from(self.graph.kind(args[0]) == Kind::Int)..]
    }

    fn unbox<const N: usize>(&mut self, call: &mut Expansion, operands: [Operand; N]) -> Result<[Lanes; N], Stop> {
        for (value, species) in operands {
            if !self.speculate_on_species(value, species) {
                self.require_nonzero(call, value)?;
                let (actual, expected) = (self.class_of(value), self.graph.address(Target::Class(species.class)));
                self.require(call, Condition::new(Test::Equal, actual, expected))?;
            }
        }
        Ok(operands.map(|(value, species)| self.lanes_in(value, species)))
    }

    /// Has to come before anything is emitted.
    fn mask_operand(&mut self, species: Species, class: Value, mask: Option<&Value>) -> Result<Option<Operand>, Stop> {
        let mask = mask.filter(|&&mask| species.facts.release > 17 && self.graph.as_bits(mask).is_none());
        mask.map(|&mask| Ok((mask, known(self.species(class))?))).transpose()
    }

    /// Gives `otherwise` in the lanes that a mask leaves out.
    fn masked(
        &mut self,
        call: &mut Expansion,
        mask: Option<Operand>,
        lanes: Lanes,
        otherwise: &Lanes,
    ) -> Result<Lanes, Stop> {
        let Some(mask) = mask else { return Ok(lanes) };
        let [mask] = self.unbox(call, [mask])?;
        Ok(self.builder().blend(&mask, &lanes, otherwise))
    }

    fn lane_from_bits(&mut self, long: Value, lane: Lane) -> Value {
        let bits = if lane.size() < 8 { self.convert(long, Type::Int) } else { long };
        if lane.is_float() { self.emit(Op::Math(Math::Reinterpret), lane.kind(), &[bits]) } else { bits }
    }

    fn lane_to_bits(&mut self, scalar: Value, lane: Lane) -> Value {
        let bits = if lane.is_float() {
            self.emit(Op::Math(Math::Reinterpret), lane.bits().kind(), &[scalar])
        } else {
            scalar
        };
        if lane.size() < 8 { self.convert(bits, Type::Long) } else { bits }
    }

    fn lane_index(&self, index: Value, species: Species) -> Option<usize> {
        usize::try_from(self.graph.as_bits(index)?).ok().filter(|&index| index < species.shape().count)
    }

    /// Outside mode 0, each bit is for a lane of a mask. Inside it, a mask is given all ones or none.
    fn broadcast(&mut self, species: Species, bits: Value, mode: i64) -> Lanes {
        let shape = species.shape();
        if mode != 0 {
            return self.builder().mask_from_bits(shape, bits);
        }
        let scalar = self.lane_from_bits(bits, shape.lane);
        self.builder().splat(shape, scalar)
    }

    fn lanewise(
        &mut self,
        call: &mut Expansion,
        code: i64,
        species: Species,
        args: &[Value],
        count: usize,
    ) -> Result<Lanes, Stop> {
        let operation = known(operation(code, species.shape().lane).filter(|_| code != 13 || self.features.has_fma))?;
        let mask = self.mask_operand(species, call.args[2], args.get(count))?;
        let mut operands = Vec::new();
        for &arg in &args[..count] {
            operands.extend(self.unbox(call, [(arg, species)])?);
        }
        if code == ROTATE_RIGHT {
            operands[1] = self.builder().apply(Operation::Math(Math::Negate), &[&operands[1]]);
        }
        let result = self.builder().apply(operation, &operands.iter().collect::<Vec<_>>());
        self.masked(call, mask, result, &operands[0])
    }

    fn shift_lanes(
        &mut self,
        call: &mut Expansion,
        code: i64,
        species: Species,
        args: &[Value],
    ) -> Result<Lanes, Stop> {
        let operation = known(operation(code, species.shape().lane))?;
        let mask = self.mask_operand(species, call.args[2], args.get(2))?;
        let [lanes] = self.unbox(call, [(args[0], species)])?;
        let distance =
            if code == ROTATE_RIGHT { self.emit(Op::Math(Math::Negate), Kind::Int, &args[1..2]) } else { args[1] };
        let result = match operation {
            Operation::Binary(shift) => self.builder().shift(shift, &lanes, distance),
            _ => self.builder().rotate_all(&lanes, distance),
        };
        self.masked(call, mask, result, &lanes)
    }

    fn reduce(&mut self, call: &mut Expansion, code: i64, species: Species, args: &[Value]) -> Result<Value, Stop> {
        let shape = species.shape();
        let operation = known(operation(code, shape.lane))?;
        let identity = known(operation.identity(shape.lane))?;
        let mask = self.mask_operand(species, call.args[2], args.get(1))?;
        let ([lanes], identities) = (self.unbox(call, [(args[0], species)])?, self.builder().filled(shape, identity));
        let lanes = self.masked(call, mask, lanes, &identities)?;
        let total = self.builder().reduce(operation, &lanes);
        Ok(self.lane_to_bits(total, shape.lane))
    }

    fn compare_lanes(&mut self, call: &mut Expansion, code: i64, species: Species) -> Result<(Species, Lanes), Stop> {
        let args = call.args;
        let (test, expected, swaps) = known(comparison(code, species.shape().lane.is_float()))?;
        let (result, mask) = (known(self.species(args[2]))?, self.mask_operand(species, args[2], args.get(7))?);
        let [left, right] = self.unbox(call, [(args[5], species), (args[6], species)])?;
        let mut lanes = self.builder().compare(test, expected, if swaps { [&right, &left] } else { [&left, &right] });
        if let Some(mask) = mask {
            let [mask] = self.unbox(call, [mask])?;
            lanes = self.builder().binary(BinaryOp::And, &lanes, &mask);
        }
        Ok((result, lanes))
    }

    fn query_mask(&mut self, call: &mut Expansion, is_test: bool, code: i64, species: Species) -> Result<Value, Stop> {
        const ALL: i64 = 2;
        const ANY: i64 = 4;
        let query = code - if species.facts.release > 17 { 20 } else { 19 };
        known(if is_test { [ALL, ANY].contains(&code) } else { (0..4).contains(&query) }.then_some(()))?;
        let ([mask], count) = (self.unbox(call, [(call.args[4], species)])?, species.shape().count as i64);
        let bits = self.builder().mask_bits(&mask);
        if is_test {
            let wanted = self.graph.long(if code == ALL { (u64::MAX >> (64 - count)) as i64 } else { 0 });
            return Ok(self.truth(Condition { test: Test::Equal, args: [bits, wanted], expected: code == ALL }));
        }
        let answer = match query {
            0 => self.math(Math::BitCount, &[bits]),
            1 => {
                let args = [self.math(Math::TrailingZeros, &[bits]), self.graph.long(count)];
                self.math(Math::Min, &args)
            }
            2 => {
                let (top, zeros) = (self.graph.long(63), self.math(Math::LeadingZeros, &[bits]));
                self.binary(BinaryOp::Sub, top, zeros)
            }
            _ => bits,
        };
        Ok(if call.names.descriptor.ends_with(b"I") { self.convert(answer, Type::Int) } else { answer })
    }

    fn extract(&mut self, call: &mut Expansion, species: Species) -> Result<Value, Stop> {
        let (is_mask, index) = (species.facts.role == VectorRole::Mask, call.args[4]);
        let constant = if is_mask { 0 } else { known(self.lane_index(index, species))? };
        let [lanes] = self.unbox(call, [(call.args[3], species)])?;
        if is_mask {
            let bits = self.builder().mask_bits(&lanes);
            let shifted = self.binary(BinaryOp::Ushr, bits, index);
            return Ok(self.with_constant(BinaryOp::And, shifted, 1));
        }
        let scalar = self.builder().extract(&lanes, constant);
        Ok(self.lane_to_bits(scalar, lanes.shape.lane))
    }

    /// Only where every lane is in range, and so may be read.
    fn load_masked(&mut self, call: &mut Expansion, species: Species) -> Result<Lanes, Stop> {
        let (args, rest) = (call.args, self.next_reference(&call.args[6..]));
        let class = known(self.species(args[1]).filter(|_| self.graph.as_bits(rest[1]) == Some(1)))?;
        let [mask] = self.unbox(call, [(rest[0], class)])?;
        let lanes = self.load_lanes(species, [args[4], args[5]], Mode::Plain);
        Ok(self.builder().binary(BinaryOp::And, &lanes.viewed_as(mask.shape.lane), &mask).viewed_as(lanes.shape.lane))
    }

    /// `args` leaves out one of the leading classes of later releases.
    fn gather(&mut self, call: &mut Expansion, species: Species, args: &[Value]) -> Result<Lanes, Stop> {
        let shape = species.shape();
        let is_plain = shape.lane.size() >= 4 && self.mask_operand(species, call.args[1], args.get(7))?.is_none();
        let class = known(self.species(args[3]).filter(|class| is_plain && class.shape().count >= shape.count))?;
        let [indexes] = self.unbox(call, [(args[6], class)])?;
        Ok(self.builder().gather(shape, [args[4], args[5]], &indexes))
    }

    fn convert_lanes(&mut self, call: &mut Expansion, code: i64, from: Species) -> Result<(Species, Lanes), Stop> {
        const CAST: i64 = 17;
        let to = known(self.species(call.args[4]))?;
        let (is_mask, shape) = (to.facts.role == VectorRole::Mask, to.shape());
        let reinterprets = code == if from.facts.release > 17 { 19 } else { 18 };
        let is_narrowed = to.facts.role == VectorRole::Shuffle && from.facts.release < 25;
        known((is_mask == (from.facts.role == VectorRole::Mask) && !is_narrowed).then_some(()))?;
        let [lanes] = self.unbox(call, [(call.args[7], from)])?;
        let mut builder = self.builder();
        if reinterprets && !is_mask {
            return Ok((to, builder.with_count(&lanes.viewed_as(Lane::Byte), shape.size()).viewed_as(shape.lane)));
        }
        let kept = builder.with_count(&lanes, lanes.shape.count.min(shape.count));
        let converted = match code {
            _ if is_mask => builder.resize_mask(&kept, shape.lane),
            CAST => builder.convert(&kept, shape.lane),
            _ => builder.resize(&kept, shape.lane, false),
        };
        Ok((to, builder.with_count(&converted, shape.count)))
    }

    /// Unless they wrap, indexes that are out of range become negative.
    fn shuffle_in_steps(&mut self, species: Species, line: [Value; 2], wraps: Value) -> Result<Lanes, Stop> {
        let (wraps, shape) = (known(self.graph.as_bits(wraps))? != 0, species.shape().with(Lane::Int));
        let mut builder = self.builder();
        let ([start, step], indexes) = (line.map(|int| builder.splat(shape, int)), builder.indexes(shape));
        let scaled = builder.binary(BinaryOp::Mul, &indexes, &step);
        let indexes = builder.binary(BinaryOp::Add, &scaled, &start);
        let mut wrapped = builder.with_constant(BinaryOp::And, &indexes, shape.count as i64 - 1);
        if !wraps {
            let is_inside = builder.compare(Test::Equal, true, [&wrapped, &indexes]);
            let negative = builder.with_constant(BinaryOp::Sub, &wrapped, shape.count as i64);
            wrapped = builder.blend(&is_inside, &wrapped, &negative);
        }
        Ok(builder.resize(&wrapped, species.shape().lane, true))
    }

    fn rearrange(
        &mut self,
        call: &mut Expansion,
        operands: [Operand; 2],
        mask_class: Value,
        mask: Value,
    ) -> Result<Lanes, Stop> {
        let mask = self.mask_operand(operands[0].1, mask_class, Some(&mask))?;
        let [lanes, indexes] = self.unbox(call, operands)?;
        let mut builder = self.builder();
        let indexes = builder.convert(&indexes, lanes.shape.lane.bits());
        let (result, zero) = (builder.rearrange(&lanes, &indexes), builder.filled(lanes.shape, 0));
        self.masked(call, mask, result, &zero)
    }
}
