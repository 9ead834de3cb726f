//! Methods of the class library that become a few instructions.
//!
//! An expansion that cannot handle every case leaves the others on `Expansion::fallbacks`, which make the plain call.

use super::Parser;
use super::state::{ALWAYS, EVEN, NEVER, Path};
use crate::ir::{Access, Atomic, Condition, Kind, Math, Mode, Null, Op, Place, Search, Test, Value};
use davit_abi::compiled::{Reason, Target, When};
use davit_abi::layout::{REFERENT, Shape};
use davit_abi::query::{ClassFacts, Constant, DECLINED, Effect, KnownField, MethodKey, Names, Routine};
use davit_abi::stub::{Leaf, Stub};
use davit_abi::{ClassBlock, ThreadBlock};
use davit_classfile::bytecode::BinaryOp;
use davit_classfile::{Type, access, descriptor};
use std::mem::offset_of;

pub struct Expansion<'a> {
    pub names: Names,
    pub args: &'a [Value],
    pub fallbacks: Vec<Path>,
}

/// Why an expansion stopped early.
pub enum Stop {
    /// Nothing has been emitted.
    NotIntrinsic,
    /// The fallbacks are all that is left.
    AlwaysFallsBack,
}

/// The result, unless the method is void.
pub type Expanded = Result<Option<Value>, Stop>;

impl Parser<'_, '_> {
    /// Whether the method is the JDK's own, so that its name says what it does.
    pub fn is_as_shipped(&mut self, method: MethodKey) -> bool {
        let facts = self.vm.method(method);
        facts.is_boot && !facts.is_revised
    }

    pub fn is_identity_hash(&mut self, method: MethodKey) -> bool {
        let names = self.vm.vm.names(method);
        names.method == b"hashCode" && names.class == b"java/lang/Object" && self.vm.method(method).is_boot
    }

    /// `None`, having done nothing, if the method is no intrinsic.
    pub fn expand_intrinsic(&mut self, method: MethodKey, args: &[Value], result: &[u8]) -> Option<()> {
        if !self.is_as_shipped(method) {
            return None;
        }
        let mut call = Expansion { names: self.vm.vm.names(method), args, fallbacks: Vec::new() };
        let allocates = matches!(call.names.method, b"clone" | b"newArray" | b"allocateInstance");
        let expanded = match call.names.class {
            _ if allocates && self.scrutiny.shows_allocations => return None,
            _ if let Some(routine) = self.vm.method(method).routine => self.call_routine(routine, &mut call),
            b"jdk/internal/vm/vector/VectorSupport" => self.expand_vector(&mut call),
            b"jdk/internal/reflect/Reflection" if call.names.method == b"getCallerClass" => self.find_caller(),
            b"java/lang/Object" | b"java/lang/System" => self.expand_basic(&mut call),
            b"java/lang/Thread" | b"java/lang/VirtualThread" => self.expand_thread(&call),
            b"java/lang/Math" | b"java/lang/StrictMath" => self.expand_math(method, &mut call),
            b"java/lang/Integer" | b"java/lang/Long" | b"java/lang/Float" | b"java/lang/Double" => {
                self.expand_bits(&call)
            }
            b"java/lang/Class" => self.expand_class(&mut call),
            b"java/lang/reflect/Array" => self.expand_array(&mut call),
            b"java/lang/ref/Reference" | b"java/lang/ref/PhantomReference" => self.expand_reference(&call),
            b"jdk/internal/misc/Unsafe" => self.expand_unsafe(&mut call),
            b"jdk/internal/util/Preconditions" => self.expand_index_check(&mut call),
            _ => self.expand_bulk(&mut call),
        };
        match expanded {
            Err(Stop::NotIntrinsic) => return None,
            Ok(Some(value)) if result != b"V" => self.push(value),
            _ => {}
        }
        if !call.fallbacks.is_empty() {
            let expanded = self.suspend();
            self.join(call.fallbacks);
            self.call_method(method, args, result);
            self.join(Vec::from_iter(expanded));
        }
        Some(())
    }

    /// Falls back unless the condition holds.
    pub fn require(&mut self, call: &mut Expansion, condition: Condition) -> Result<(), Stop> {
        call.fallbacks.extend(self.fork(condition, ALWAYS));
        self.block.map(drop).ok_or(Stop::AlwaysFallsBack)
    }

    /// As `require`, for what is as rare as an exception. An exit leaves a loop around it easier to optimise than a call.
    pub fn expect(&mut self, call: &mut Expansion, condition: Condition) -> Result<(), Stop> {
        if !self.may_speculate() {
            return self.require(call, condition);
        }
        self.speculate(condition, Reason::Exception);
        Ok(())
    }

    fn call_routine(&mut self, routine: Routine, call: &mut Expansion) -> Expanded {
        let (args, result) = (call.args, Type::of(descriptor::return_type(call.names.descriptor)));
        let is_square = call.names.method == b"pow" && self.graph.as_bits(args[1]) == Some(2f64.to_bits() as i64);
        if is_square {
            return Ok(Some(self.binary(BinaryOp::Mul, args[0], args[0])));
        }
        if routine.effect == Effect::Pure {
            return Ok(Some(self.append(Op::Routine(routine), Kind::of(result), args)));
        }
        let (outcome, declined) =
            (self.append(Op::Routine(routine), Some(Kind::Long), args), self.graph.long(DECLINED));
        self.require(call, Condition::new(Test::Equal, outcome, declined).negated())?;
        Ok(Some(self.convert(outcome, Type::Int)))
    }

    /// `Reflection.getCallerClass`, if the caller is among the methods that are being compiled.
    fn find_caller(&mut self) -> Expanded {
        let mut frames = self.frames.iter().rev().map(|frame| self.unit.vm.method(frame.method));
        let caller = frames
            .next()
            .filter(|asking| asking.is_caller_sensitive)
            .and_then(|_| frames.find(|facts| !facts.is_intermediary));
        let mirror = Constant::Mirror(caller.ok_or(Stop::NotIntrinsic)?.holder);
        Ok(Some(self.graph.constant(Kind::Reference, mirror)))
    }

    pub fn is_zero(&mut self, value: Value) -> Condition {
        let kind = self.graph.kind(value);
        Condition::new(Test::Equal, value, self.graph.bits(kind, 0))
    }

    pub fn require_nonzero(&mut self, call: &mut Expansion, value: Value) -> Result<(), Stop> {
        let is_zero = self.is_zero(value);
        self.require(call, is_zero.negated())
    }

    pub fn expect_nonzero(&mut self, call: &mut Expansion, value: Value) -> Result<(), Stop> {
        let is_zero = self.is_zero(value);
        self.expect(call, is_zero.negated())
    }

    fn non_null(&mut self, value: Value) -> Value {
        self.graph[value].known.non_null = true;
        value
    }

    fn expand_basic(&mut self, call: &mut Expansion) -> Expanded {
        let args = call.args;
        Ok(Some(match (call.names.class, call.names.method) {
            (b"java/lang/Object", b"<init>") => {
                self.register_finalizer(args[0], When::Calling);
                return Ok(None);
            }
            (_, b"getClass") => {
                let class = self.class_of(args[0]);
                let mirror = self.emit(Op::MirrorOf, Kind::Reference, &[class]);
                self.non_null(mirror)
            }
            (b"java/lang/Object", b"hashCode") => self.append_visible(Op::IdentityHash, Some(Kind::Int), args),
            (_, b"identityHashCode") => {
                self.require_nonzero(call, args[0])?;
                self.append_visible(Op::IdentityHash, Some(Kind::Int), args)
            }
            (b"java/lang/Object", b"clone") => {
                let copy = self.append(Op::Leaf(Leaf::Clone), Some(Kind::Reference), args);
                self.require_nonzero(call, copy)?;
                copy
            }
            (_, b"arraycopy") if let Some(element) = self.shared_small_element(args[0], args[2]) => {
                return self.expand_copy(call, element);
            }
            (_, b"arraycopy") => {
                let is_done = self.append(Op::Leaf(Leaf::ArrayCopy), Some(Kind::Int), args);
                return self.require_nonzero(call, is_done).map(|()| None);
            }
            (_, b"nanoTime") => self.append(Op::Leaf(Leaf::NanoTime), Some(Kind::Long), &[]),
            (_, b"currentTimeMillis") => self.append(Op::Leaf(Leaf::CurrentTimeMillis), Some(Kind::Long), &[]),
            _ => return Err(Stop::NotIntrinsic),
        }))
    }

    fn expand_thread(&mut self, call: &Expansion) -> Expanded {
        let op = match call.names.method {
            b"currentThread" if !self.vm.method(MethodKey::ROOT).changes_thread => Op::CurrentThread,
            b"currentThread" => Op::ThreadRoot(offset_of!(ThreadBlock, current) as u32),
            b"currentCarrierThread" => Op::ThreadRoot(offset_of!(ThreadBlock, object) as u32),
            b"setCurrentThread" => {
                self.append(Op::SetCurrentThread, None, &call.args[1..]);
                return Ok(None);
            }
            b"scopedValueCache" | b"setScopedValueCache" => {
                let offset = self.vm.known_offset(KnownField::ScopedValueCache).ok_or(Stop::NotIntrinsic)?;
                let carrier = self.emit(Op::ThreadRoot(offset_of!(ThreadBlock, object) as u32), Kind::Reference, &[]);
                let &[cache] = call.args else { return Ok(Some(self.known_field(carrier, offset, Type::Reference))) };
                self.set_known_reference(carrier, offset, cache);
                return Ok(None);
            }
            b"onSpinWait" => {
                self.append(Op::Fence { is_full: false }, None, &[]);
                return Ok(None);
            }
            // The VM learns all that these say as it enters and leaves a continuation.
            name if name.starts_with(b"notifyJvmti") => return Ok(None),
            _ => return Err(Stop::NotIntrinsic),
        };
        let thread = self.emit(op, Kind::Reference, &[]);
        Ok(Some(self.non_null(thread)))
    }

    pub fn register_finalizer(&mut self, object: Value, when: When) {
        let flag = match self.known(object).exact_class() {
            Some(class) => {
                let is_finalizable = self.vm.class(class).is_finalizable;
                self.graph.int(is_finalizable.into())
            }
            None => {
                let class = self.class_of(object);
                self.meta_byte(class, offset_of!(ClassBlock, finalizable))
            }
        };
        let is_plain = self.is_zero(flag);
        let plain = self.fork(is_plain.negated(), NEVER);
        if self.block.is_some() {
            self.describe_frame(when, None);
            self.append_throwing(Op::Stub(Stub::RegisterFinalizer), None, &[object]);
        }
        self.join(Vec::from_iter(plain));
    }

    pub fn math(&mut self, math: Math, args: &[Value]) -> Value {
        self.emit(Op::Math(math), self.graph.kind(args[0]), args)
    }

    fn expand_math(&mut self, method: MethodKey, call: &mut Expansion) -> Expanded {
        let math = match call.names.method {
            b"abs" => Math::Abs,
            b"min" => Math::Min,
            b"max" => Math::Max,
            b"sqrt" => Math::Sqrt,
            b"multiplyHigh" => Math::MultiplyHigh,
            b"floor" if self.features.has_sse41 => Math::Floor,
            b"ceil" if self.features.has_sse41 => Math::Ceil,
            b"rint" if self.features.has_sse41 => Math::Rint,
            b"fma" if self.features.has_fma => Math::Fma,
            _ if self.vm.method(method).has(access::NATIVE) && matches!(call.names.descriptor, b"(D)D" | b"(DD)D") => {
                let args = [self.graph.address(Target::Method(method)), call.args[0], call.args[call.args.len() - 1]];
                let result = self.append(Op::Leaf(Leaf::StrictMath), Some(Kind::Double), &args);
                return self.require(call, Condition::new(Test::FloatEqual, result, result)).map(|()| Some(result));
            }
            _ => return Err(Stop::NotIntrinsic),
        };
        Ok(Some(self.math(math, call.args)))
    }

    fn expand_bits(&mut self, call: &Expansion) -> Expanded {
        let args = call.args;
        let mut count = |math| {
            let count = self.math(math, args);
            self.convert(count, Type::Int)
        };
        Ok(Some(match call.names.method {
            b"numberOfLeadingZeros" => count(Math::LeadingZeros),
            b"numberOfTrailingZeros" => count(Math::TrailingZeros),
            b"bitCount" => count(Math::BitCount),
            b"reverseBytes" => self.math(Math::ReverseBytes, args),
            b"rotateLeft" => self.math(Math::RotateLeft, args),
            b"rotateRight" => {
                let distance = self.math(Math::Negate, &args[1..]);
                self.math(Math::RotateLeft, &[args[0], distance])
            }
            b"floatToRawIntBits" => self.emit(Op::Math(Math::Reinterpret), Kind::Int, args),
            b"intBitsToFloat" => self.emit(Op::Math(Math::Reinterpret), Kind::Float, args),
            b"doubleToRawLongBits" => self.emit(Op::Math(Math::Reinterpret), Kind::Long, args),
            b"longBitsToDouble" => self.emit(Op::Math(Math::Reinterpret), Kind::Double, args),
            _ => return Err(Stop::NotIntrinsic),
        }))
    }

    fn mirrored(&mut self, mirror: Value) -> Value {
        self.emit(Op::Mirrored, Kind::Long, &[mirror])
    }

    fn constant_class(&mut self, mirror: Value) -> Option<ClassFacts> {
        let Op::Mirror(class) = self.graph[mirror].op else { return None };
        Some(self.vm.class(class))
    }

    fn is_instance(&mut self, mirror: Value, object: Value, null: Null) -> Condition {
        let class = self.mirrored(mirror);
        let search = self.graph.as_class(class).map_or(Search::General, |class| self.search_for(class));
        Condition::new(Test::Instance(search, null), object, class)
    }

    fn is_array(&mut self, class: Value) -> Condition {
        let shape = self.meta_byte(class, offset_of!(ClassBlock, shape));
        Condition::new(Test::Less, shape, self.graph.int(Shape::References as i32)).negated()
    }

    fn superclass(&mut self, mirror: Value) -> Value {
        let (class, null) = (self.mirrored(mirror), self.graph.null());
        let superclass = self.meta(class, offset_of!(ClassBlock, superclass));
        let is_root = self.is_zero(superclass);
        self.push(null);
        let roots = self.fork(is_root.negated(), EVEN);
        self.pop();
        let found = self.emit(Op::MirrorOf, Kind::Reference, &[superclass]);
        self.push(found);
        self.join(Vec::from_iter(roots));
        self.pop()
    }

    fn expand_class(&mut self, call: &mut Expansion) -> Expanded {
        let args = call.args;
        let constant = args.first().and_then(|&mirror| self.constant_class(mirror));
        let condition = match (call.names.method, constant) {
            (b"isInstance", _) => self.is_instance(args[0], args[1], Null::Fails),
            (b"cast", _) => {
                let passes = self.is_instance(args[0], args[1], Null::Passes);
                return self.require(call, passes).map(|()| Some(args[1]));
            }
            (b"isArray", Some(class)) => return Ok(Some(self.graph.int(class.element.is_some().into()))),
            (b"isInterface", Some(class)) => return Ok(Some(self.graph.int(class.is_interface().into()))),
            (b"isPrimitive", Some(class)) => {
                return Ok(Some(self.graph.int((class.as_type() != Type::Reference).into())));
            }
            (b"isArray", None) => {
                let class = self.mirrored(args[0]);
                self.is_array(class)
            }
            (name @ (b"isInterface" | b"isPrimitive"), None) => {
                let offsets = [offset_of!(ClassBlock, is_interface), offset_of!(ClassBlock, is_primitive)];
                let class = self.mirrored(args[0]);
                return Ok(Some(self.meta_byte(class, offsets[usize::from(name == b"isPrimitive")])));
            }
            (b"getSuperclass", _) => return Ok(Some(self.superclass(args[0]))),
            (b"isAssignableFrom", _) => {
                self.require_nonzero(call, args[1])?;
                let classes = [self.mirrored(args[1]), self.mirrored(args[0])];
                let [Some(class), Some(of)] = classes.map(|class| self.graph.as_class(class)) else {
                    return Ok(Some(self.append(Op::Leaf(Leaf::IsSubtype), Some(Kind::Int), &classes)));
                };
                let is_subtype = self.vm.is_subtype(class, of);
                return Ok(Some(self.graph.int(is_subtype.into())));
            }
            _ => return Err(Stop::NotIntrinsic),
        };
        Ok(Some(self.truth(condition)))
    }

    fn expand_array(&mut self, call: &mut Expansion) -> Expanded {
        let args = call.args;
        match call.names.method {
            b"getLength" => {
                self.require_nonzero(call, args[0])?;
                let class = self.class_of(args[0]);
                let is_array = self.is_array(class);
                self.require(call, is_array)?;
                Ok(Some(self.length(args[0])))
            }
            b"newArray" => {
                self.require_nonzero(call, args[0])?;
                let element = self.mirrored(args[0]);
                let known =
                    self.graph.as_class(element).and_then(|element| Some((element, self.vm.array_of(element)?)));
                let (class, shift) = if let Some((element, class)) = known {
                    let ty = self.vm.class(element).as_type();
                    let shift = self.graph.size_of(ty).ilog2();
                    (self.graph.address(Target::Class(class)), self.graph.int(shift as i32))
                } else {
                    let class = self.meta(element, offset_of!(ClassBlock, array));
                    self.require_nonzero(call, class)?;
                    (class, self.meta_byte(class, offset_of!(ClassBlock, element_shift)))
                };
                let array = self.allocate_array(Op::NewArray, &[class, args[1], shift]);
                if known.is_none() {
                    // Nothing else keeps the class loaded while the allocation collects.
                    self.append(Op::KeepAlive, None, &args[..1]);
                }
                Ok(Some(array))
            }
            _ => Err(Stop::NotIntrinsic),
        }
    }

    fn expand_reference(&mut self, call: &Expansion) -> Expanded {
        match call.names.method {
            b"reachabilityFence" => {
                self.append(Op::KeepAlive, None, call.args);
                Ok(None)
            }
            name @ (b"get" | b"refersTo0") if name != b"get" || call.names.class == b"java/lang/ref/Reference" => {
                // The collector clears it, so each read must be a new one.
                let referent = self.known_field(call.args[0], REFERENT as u32, Type::Reference);
                let compared = call.args.get(1).map(|&other| self.truth(Condition::new(Test::Equal, referent, other)));
                Ok(compared.or(Some(referent)))
            }
            b"clear0" => {
                let null = self.graph.null();
                self.set_known_reference(call.args[0], REFERENT as u32, null);
                Ok(None)
            }
            _ => Err(Stop::NotIntrinsic),
        }
    }

    fn expand_index_check(&mut self, call: &mut Expansion) -> Expanded {
        let (b"checkIndex", &[index, length, _]) = (call.names.method, call.args) else {
            return Err(Stop::NotIntrinsic);
        };
        let kind = self.graph.kind(length);
        let is_negative = Condition::new(Test::Less, length, self.graph.bits(kind, 0));
        self.expect(call, is_negative.negated())?;
        self.expect(call, Condition::new(Test::Below, index, length))?;
        Ok(Some(index))
    }

    fn expand_unsafe(&mut self, call: &mut Expansion) -> Expanded {
        let args = call.args.get(1..).unwrap_or_default();
        match call.names.method {
            name @ (b"fullFence" | b"loadFence" | b"storeFence" | b"storeStoreFence") => {
                self.append(Op::Fence { is_full: name == b"fullFence" }, None, &[]);
                Ok(None)
            }
            b"allocateInstance" => {
                let Op::Mirror(class) = self.graph[args[0]].op else { return Err(Stop::NotIntrinsic) };
                let facts = self.vm.class(class);
                let is_plain = facts.access & access::ABSTRACT == 0 && facts.letter == b'L' && !facts.is_special;
                if !is_plain || self.vm.is_initialised(class).is_none() {
                    return Err(Stop::NotIntrinsic);
                }
                Ok(Some(self.allocate(class)))
            }
            b"copyMemory0" => {
                let (target, source) = (self.interior(args[2], args[3]), self.interior(args[0], args[1]));
                self.append(Op::Leaf(Leaf::Move), None, &[target, source, args[4]]);
                Ok(None)
            }
            _ if call.names.descriptor.starts_with(b"(Ljava/lang/Object;J") => self.expand_raw_access(call, args),
            _ => Err(Stop::NotIntrinsic),
        }
    }

    /// An accessor's name is a verb, a type and an ordering.
    fn expand_raw_access(&mut self, call: &mut Expansion, args: &[Value]) -> Expanded {
        use Type::*;
        const VERBS: [&str; 7] =
            ["getAndAdd", "getAndSet", "compareAndSet", "weakCompareAndSet", "compareAndExchange", "get", "put"];
        #[rustfmt::skip]
        const TYPES: [(&str, Type); 9] = [
            ("Boolean", Boolean), ("Byte", Byte), ("Char", Char), ("Short", Short), ("Int", Int), ("Long", Long),
            ("Float", Float), ("Double", Double), ("Reference", Reference),
        ];
        let parts = VERBS.iter().find_map(|&verb| {
            let rest = call.names.method.strip_prefix(verb.as_bytes())?;
            TYPES.iter().find_map(|&(word, ty)| Some((verb, ty, rest.strip_prefix(word.as_bytes())?)))
        });
        let (verb, ty, ordering) = parts.ok_or(Stop::NotIntrinsic)?;
        if ty == Reference {
            // The barriers read the object's header.
            self.expect_nonzero(call, args[0])?;
        }
        let is_plain = matches!(ordering, b"" | b"Unaligned");
        let place =
            if is_plain && ty != Reference && self.holds_only_bytes(args[0]) { Place::Bytes } else { Place::Raw };
        let access = |is_volatile| Access { place, ty, mode: if is_volatile { Mode::Volatile } else { Mode::Plain } };
        let atomic = match (verb, args.len()) {
            ("get", 2) if ty == Boolean => {
                let byte = self.load(access(!is_plain), args);
                let is_false = self.is_zero(byte);
                return Ok(Some(self.truth(is_false.negated())));
            }
            ("get", 2) => return Ok(Some(self.load(access(!is_plain), args))),
            ("put", 3) => {
                self.append(Op::Store(access(ordering == b"Volatile")), None, args);
                return Ok(None);
            }
            _ if !matches!(ty, Int | Long | Reference) => return Err(Stop::NotIntrinsic),
            ("getAndAdd", 3) => Atomic::Add,
            ("getAndSet", 3) => Atomic::Swap,
            ("compareAndSet" | "weakCompareAndSet" | "compareAndExchange", 4) => Atomic::CompareAndExchange,
            _ => return Err(Stop::NotIntrinsic),
        };
        let old = self.append(Op::Atomic(atomic, ty), Kind::of(ty), args);
        Ok(Some(if verb.ends_with("ompareAndSet") {
            self.truth(Condition::new(Test::Equal, old, args[2]))
        } else {
            old
        }))
    }

    /// Whether the base of an `Unsafe` access is null or an array of primitives.
    fn holds_only_bytes(&mut self, base: Value) -> bool {
        let element = self.known(base).class.and_then(|class| self.vm.class(class).element);
        let caller = self.frame().method;
        self.graph.as_bits(base).is_some()
            || element.is_some_and(|element| self.vm.class(element).as_type() != Type::Reference)
            || (self.vm.vm.names(caller).class == b"jdk/internal/misc/ScopedMemoryAccess" && self.is_as_shipped(caller))
    }

    pub fn interior(&mut self, object: Value, offset: Value) -> Value {
        self.append(Op::Interior, Some(Kind::Long), &[object, offset])
    }
}
