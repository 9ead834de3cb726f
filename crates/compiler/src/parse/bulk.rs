//! Methods of the class library that work on whole arrays, and become calls of leaf functions.
//!
//! Each checks its ranges first. Where they are wrong, the method's own bytecode runs and throws what it throws.

use super::Parser;
use super::intrinsics::{Expanded, Expansion, Stop};
use super::state::EVEN;
use crate::ir::{Access, Condition, Kind, Math, Mode, Op, Place, Test, Value};
use davit_abi::compiled::{Target, Tier};
use davit_abi::layout::ARRAY_BASE;
use davit_abi::query::KnownClass;
use davit_abi::stub::Leaf;
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;

/// A longer copy is left to the runtime, which lets safepoints happen meanwhile.
const LONGEST_MOVE: i32 = 4 << 20;
const WORD: i32 = 8;
/// The share of compared strings that have at most two words.
const SHORT_STRINGS: f32 = 0.85;

/// Items in an array, whose own elements may be narrower than they are.
#[derive(Clone, Copy)]
struct Span {
    array: Value,
    start: Value,
    count: Value,
    item: Type,
    element: Type,
}

impl Span {
    fn of(element: Type, array: Value, start: Value, count: Value) -> Span {
        Span { array, start, count, item: element, element }
    }
}

impl Parser<'_, '_> {
    pub fn expand_bulk(&mut self, call: &mut Expansion) -> Expanded {
        if self.request.tier == Tier::Baseline {
            return Err(Stop::NotIntrinsic);
        }
        match call.names.class {
            b"java/lang/StringLatin1" | b"java/lang/StringUTF16" | b"java/lang/StringCoding" => {
                self.expand_string(call)
            }
            b"java/math/BigInteger" => self.expand_big_integer(call),
            b"jdk/internal/util/ArraysSupport" => self.expand_mismatch(call),
            _ => Err(Stop::NotIntrinsic),
        }
    }

    fn scaled(&mut self, count: Value, ty: Type) -> Value {
        let count = self.convert(count, Type::Long);
        self.with_constant(BinaryOp::Mul, count, ty.size() as i64)
    }

    fn require_inside(&mut self, call: &mut Expansion, span: Span) -> Result<(), Stop> {
        self.expect_nonzero(call, span.array)?;
        let length = self.length(span.array);
        let [start, count] = [span.start, span.count].map(|items| self.scaled(items, span.item));
        let (size, end) = (self.scaled(length, span.element), self.binary(BinaryOp::Add, start, count));
        let room = self.binary(BinaryOp::Sub, size, end);
        let signs = [start, count].into_iter().fold(room, |signs, part| self.binary(BinaryOp::Or, signs, part));
        let is_outside = Condition::new(Test::Less, signs, self.graph.long(0));
        self.expect(call, is_outside.negated())
    }

    fn address_of(&mut self, array: Value, start: Value, item: Type) -> Value {
        let offset = self.scaled(start, item);
        let offset = self.with_constant(BinaryOp::Add, offset, ARRAY_BASE as i64);
        self.interior(array, offset)
    }

    fn checked_addresses<const N: usize>(
        &mut self,
        call: &mut Expansion,
        spans: [Span; N],
    ) -> Result<[Value; N], Stop> {
        spans.iter().try_for_each(|&span| self.require_inside(call, span))?;
        Ok(spans.map(|span| self.address_of(span.array, span.start, span.item)))
    }

    /// The type of two arrays' elements, if they are known to be bytes, which no copy can tear.
    pub fn shared_small_element(&mut self, one: Value, other: Value) -> Option<Type> {
        let class = self
            .known(one)
            .class
            .filter(|&class| self.request.tier >= Tier::Optimised && Some(class) == self.known(other).class)?;
        let element = self.vm.class(class).element?;
        Some(self.vm.class(element).as_type()).filter(|&ty| ty == Type::Byte)
    }

    /// `System.arraycopy`, with its checks in sight of the passes.
    pub fn expand_copy(&mut self, call: &mut Expansion, element: Type) -> Expanded {
        let &[source, from, target, to, count] = call.args else { return Err(Stop::NotIntrinsic) };
        let spans = [Span::of(element, target, to, count), Span::of(element, source, from, count)];
        let is_short = Condition::new(Test::Below, count, self.graph.int(LONGEST_MOVE));
        self.expect(call, is_short)?;
        let [target, source] = self.checked_addresses(call, spans)?;
        let size = self.scaled(count, element);
        self.append(Op::Leaf(Leaf::Move), None, &[target, source, size]);
        Ok(None)
    }

    fn leaf(&mut self, leaf: Leaf, args: &[Value]) -> Value {
        self.append(Op::Leaf(leaf), Some(Kind::Int), args)
    }

    fn expand_string(&mut self, call: &mut Expansion) -> Expanded {
        let chars_in = |descriptor: &[u8], array, start, count| Span {
            item: Type::Char,
            ..Span::of(Type::of(descriptor), array, start, count)
        };
        let descriptor = call.names.descriptor;
        let is_latin1 = call.names.class == b"java/lang/StringLatin1";
        Ok(Some(match (call.names.method, call.args) {
            (b"equals", &[one, other]) => self.expand_equals(call, one, other)?,
            (name @ (b"hasNegatives" | b"countPositives"), &[array, start, count]) => {
                let [bytes] = self.checked_addresses(call, [Span::of(Type::Byte, array, start, count)])?;
                let positives = self.leaf(Leaf::CountPositives, &[bytes, count]);
                if name == b"hasNegatives" {
                    self.truth(Condition::new(Test::Less, positives, count))
                } else {
                    positives
                }
            }
            (b"indexOfChar", &[array, character, start, end]) if is_latin1 => {
                let count = self.binary(BinaryOp::Sub, end, start);
                let [bytes] = self.checked_addresses(call, [Span::of(Type::Byte, array, start, count)])?;
                let offset = self.leaf(Leaf::FindByte, &[bytes, count, character]);
                self.index_from(start, offset)
            }
            (name @ (b"indexOf" | b"indexOfUnsafe" | b"indexOfLatin1Unsafe"), &[text, end, part, length, start])
                if is_latin1 == (name == b"indexOf") =>
            {
                let wide = i32::from(!is_latin1) + i32::from(name == b"indexOfUnsafe");
                let (count, zero) = (self.binary(BinaryOp::Sub, end, start), self.graph.int(0));
                let spans = [(text, start, count, wide > 0), (part, zero, length, wide > 1)].map(
                    |(array, start, count, is_wide)| Span {
                        array,
                        start,
                        count,
                        item: if is_wide { Type::Char } else { Type::Byte },
                        element: Type::Byte,
                    },
                );
                self.require_nonzero(call, length)?;
                let [text, part] = self.checked_addresses(call, spans)?;
                let wide = self.graph.int(wide);
                let offset = self.leaf(Leaf::FindString, &[text, count, part, length, wide]);
                self.index_from(start, offset)
            }
            (b"hashCode", &[array]) if descriptor == b"([B)I" => {
                self.expect_nonzero(call, array)?;
                let (size, zero) = (self.length(array), self.graph.int(0));
                let args = [self.address_of(array, zero, Type::Byte), size, self.graph.int((!is_latin1).into())];
                self.leaf(Leaf::HashString, &args)
            }
            (b"inflate", &[source, from, target, to, count]) if is_latin1 => {
                let spans = [chars_in(&descriptor[5..], target, to, count), Span::of(Type::Byte, source, from, count)];
                let [target, source] = self.checked_addresses(call, spans)?;
                self.append(Op::Leaf(Leaf::Inflate), None, &[target, source, count]);
                return Ok(None);
            }
            (name @ (b"getChar" | b"putChar"), &[array, index, ref value @ ..])
                if descriptor.starts_with(b"([BI") && !is_latin1 =>
            {
                self.expect_nonzero(call, array)?;
                let length = self.length(array);
                let chars = self.with_constant(BinaryOp::Shr, length, 1);
                self.expect(call, Condition::new(Test::Below, index, chars))?;
                let offset = self.scaled(index, Type::Char);
                let offset = self.with_constant(BinaryOp::Add, offset, ARRAY_BASE as i64);
                let access = Access { place: Place::Bytes, ty: Type::Char, mode: Mode::Plain };
                if name == b"putChar" {
                    self.append(Op::Store(access), None, &[array, offset, value[0]]);
                    return Ok(None);
                }
                self.load(access, &[array, offset])
            }
            _ => return Err(Stop::NotIntrinsic),
        }))
    }

    /// For a search that began at `start`, and gave -1 if it failed.
    fn index_from(&mut self, start: Value, offset: Value) -> Value {
        let args = [offset, self.graph.int(0), offset, self.binary(BinaryOp::Add, offset, start)];
        self.emit(Op::Select(Test::Less), Kind::Int, &args)
    }

    fn expand_equals(&mut self, call: &mut Expansion, one: Value, other: Value) -> Result<Value, Stop> {
        self.expect_nonzero(call, one)?;
        self.expect_nonzero(call, other)?;
        let (length, other_length, zero) = (self.length(one), self.length(other), self.graph.int(0));
        self.push(zero);
        let differs = self.fork(Condition::new(Test::Equal, length, other_length), EVEN);
        let mut paths = Vec::from_iter(differs);
        if self.block.is_some() && self.request.tier >= Tier::Optimised {
            let (last, two_words) = (self.with_constant(BinaryOp::Sub, length, 1), self.graph.int(2 * WORD));
            let longer = self.fork(Condition::new(Test::Below, last, two_words), SHORT_STRINGS);
            if self.block.is_some() {
                self.pop();
                let is_same = self.compare_words([one, other], length);
                self.push(is_same);
            }
            paths.extend(self.suspend());
            longer.into_iter().for_each(|path| self.resume(path));
        }
        if self.block.is_some() {
            self.pop();
            let size = self.scaled(length, Type::Byte);
            let args = [self.address_of(one, zero, Type::Byte), self.address_of(other, zero, Type::Byte), size];
            let offset = self.append(Op::Leaf(Leaf::Mismatch), Some(Kind::Long), &args);
            let is_same = Condition::new(Test::Less, offset, self.graph.long(0));
            let is_same = self.truth(is_same);
            self.push(is_same);
        }
        self.join(paths);
        Ok(self.pop())
    }

    /// Whether two arrays of 1 to 16 bytes are equal, by their first and last words, which may overlap. A shorter array is
    /// padded to a word, with anything.
    fn compare_words(&mut self, arrays: [Value; 2], length: Value) -> Value {
        let word = self.graph.int(WORD);
        let padded = self.math(Math::Max, &[length, word]);
        let end = self.convert(padded, Type::Long);
        let offsets = [
            self.graph.long(ARRAY_BASE as i64),
            self.with_constant(BinaryOp::Add, end, ARRAY_BASE as i64 - i64::from(WORD)),
        ];
        let [first, last] = offsets.map(|offset| {
            let access = Access { place: Place::Bytes, ty: Type::Long, mode: Mode::Plain };
            let [one, other] = arrays.map(|array| self.load(access, &[array, offset]));
            self.binary(BinaryOp::Xor, one, other)
        });
        let (differences, padding) =
            (self.binary(BinaryOp::Or, first, last), self.binary(BinaryOp::Sub, padded, length));
        let padding_bits = self.with_constant(BinaryOp::Shl, padding, 3);
        let differences = self.binary(BinaryOp::Shl, differences, padding_bits);
        let is_same = Condition::new(Test::Equal, differences, self.graph.long(0));
        self.truth(is_same)
    }

    /// The caller has checked the ranges, and takes -1 to mean that no elements are left to compare.
    fn expand_mismatch(&mut self, call: &Expansion) -> Expanded {
        let (b"vectorizedMismatch", &[one, from, other, to, count, shift]) = (call.names.method, call.args) else {
            return Err(Stop::NotIntrinsic);
        };
        let count = self.convert(count, Type::Long);
        let size = self.binary(BinaryOp::Shl, count, shift);
        let args = [self.interior(one, from), self.interior(other, to), size];
        let offset = self.append(Op::Leaf(Leaf::Mismatch), Some(Kind::Long), &args);
        let index = self.binary(BinaryOp::Shr, offset, shift);
        Ok(Some(self.convert(index, Type::Int)))
    }

    fn expand_big_integer(&mut self, call: &mut Expansion) -> Expanded {
        let (x, x_length, y, y_length, product) = match (call.names.method, call.args) {
            (b"implMultiplyToLen", &[x, x_length, y, y_length, product]) => (x, x_length, y, y_length, product),
            (b"implSquareToLen", &[x, length, product, _]) => (x, length, x, length, product),
            (b"implMontgomeryMultiply", &[a, b, modulus, length, inverse, result]) => {
                return self.expand_montgomery(call, [a, b, modulus, result], length, inverse);
            }
            (b"implMontgomerySquare", &[a, modulus, length, inverse, result]) => {
                return self.expand_montgomery(call, [a, a, modulus, result], length, inverse);
            }
            _ => return Err(Stop::NotIntrinsic),
        };
        let (zero, length) = (self.graph.int(0), self.binary(BinaryOp::Add, x_length, y_length));
        let product = self.or_new_ints(product, length);
        let spans = [(x, x_length), (y, y_length), (product, length)]
            .map(|(ints, count)| Span::of(Type::Int, ints, zero, count));
        let [x, y, target] = self.checked_addresses(call, spans)?;
        self.append(Op::Leaf(Leaf::Multiply), None, &[x, x_length, y, y_length, target]);
        Ok(Some(product))
    }

    fn or_new_ints(&mut self, array: Value, length: Value) -> Value {
        let is_null = self.is_null(array);
        self.push(array);
        let given = self.fork(is_null, EVEN);
        if self.block.is_some() {
            self.pop();
            let class = self.vm.known_class(KnownClass::PrimitiveArray(b'I'));
            let args = [self.graph.address(Target::Class(class)), length, self.graph.int(2)];
            let array = self.allocate_array(Op::NewArray, &args);
            self.push(array);
        }
        self.join(Vec::from_iter(given));
        self.pop()
    }

    fn expand_montgomery(
        &mut self,
        call: &mut Expansion,
        arrays: [Value; 4],
        length: Value,
        inverse: Value,
    ) -> Expanded {
        let zero = self.graph.int(0);
        let [a, b, modulus, result] =
            self.checked_addresses(call, arrays.map(|ints| Span::of(Type::Int, ints, zero, length)))?;
        self.append(Op::Leaf(Leaf::MontgomeryMultiply), None, &[a, b, modulus, result, length, inverse]);
        Ok(Some(arrays[3]))
    }
}
