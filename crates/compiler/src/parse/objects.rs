//! Constants, fields, arrays, allocation and type tests.

use super::Parser;
use super::state::{ALWAYS, EVEN};
use crate::ir::{Access, Condition, Kind, Known, Mode, Null, Op, Place, Search, Test, Value};
use davit_abi::ClassBlock;
use davit_abi::compiled::{Reason, Target, Tier};
use davit_abi::layout::REFERENT;
use davit_abi::query::{ClassKey, Constant, FieldFacts, KnownClass, MethodKey, Receivers};
use davit_abi::stub::Stub;
use davit_classfile::bytecode::BinaryOp;
use davit_classfile::{Constant as Entry, Type, access};
use smallvec::{SmallVec, smallvec};
use std::mem::offset_of;

impl Parser<'_, '_> {
    pub fn load(&mut self, access: Access, args: &[Value]) -> Value {
        self.emit(Op::Load(access), Kind::of(access.ty).expect("memory holds no void"), args)
    }

    pub fn load_absolute(&mut self, ty: Type, address: Value) -> Value {
        let null = self.graph.null();
        self.load(Access { place: Place::Raw, ty, mode: Mode::Plain }, &[null, address])
    }

    /// A 32-bit member of a class block or table.
    pub fn meta(&mut self, address: Value, offset: usize) -> Value {
        self.emit(Op::Meta(Type::Int, offset as u32), Kind::Long, &[address])
    }

    pub fn meta_byte(&mut self, address: Value, offset: usize) -> Value {
        self.emit(Op::Meta(Type::Byte, offset as u32), Kind::Int, &[address])
    }

    pub fn class_of(&mut self, object: Value) -> Value {
        self.emit(Op::ClassOf, Kind::Long, &[object])
    }

    pub fn load_constant(&mut self, index: u16) -> Option<Value> {
        let (pool, (method, bci)) = (self.frame().body.pool, self.site());
        let kind = pool.loadable_kind(index).expect("verified code");
        let constant = match pool.get(index) {
            Entry::Integer(value) => Some(Constant::Bits(value.into())),
            Entry::Float(value) => Some(Constant::Bits(value.to_bits().into())),
            Entry::Long(value) => Some(Constant::Bits(value)),
            Entry::Double(value) => Some(Constant::Bits(value.to_bits() as i64)),
            _ => self.vm.linked_constant(method, bci),
        };
        if let Some(constant) = constant {
            return Some(self.graph.constant(kind.into(), constant));
        }
        let address = self.link_late()?;
        // The stub may keep the constant itself in the next cell.
        self.graph.cells += 1;
        Some(self.load_absolute(kind.into(), address))
    }

    /// Whether code here may use the class without a check. A static method runs only once its class has been
    /// initialised, or in the thread that is doing so.
    pub fn is_ready(&mut self, class: ClassKey) -> bool {
        let root = self.vm.method(MethodKey::ROOT);
        (root.holder == class && root.has(access::STATIC)) || self.vm.is_initialised(class).is_some()
    }

    /// Links the present field instruction, and checks its object if it has one.
    fn locate(&mut self, ty: Type, object: Option<Value>) -> Option<(Access, SmallVec<[Value; 3]>)> {
        let (method, bci) = self.site();
        let field = self.vm.linked_field(method, bci).filter(|field| object.is_some() || self.is_ready(field.holder));
        let Some(FieldFacts { holder, offset, is_volatile, is_constant, is_stable, is_target, is_watched }) = field
        else {
            let linked = self.link_late()?;
            let place = if let Some(object) = object {
                self.check_null(object);
                smallvec![object, linked]
            } else {
                let holder = self.with_constant(BinaryOp::Ushr, linked, 32);
                let mirror = self.emit(Op::MirrorOf, Kind::Reference, &[holder]);
                smallvec![mirror, self.with_constant(BinaryOp::And, linked, u32::MAX.into())]
            };
            return Some((Access { place: Place::Raw, ty, mode: Mode::Volatile }, place));
        };
        if let Some(object) = object {
            self.check_null(object);
        }
        let mode = match () {
            _ if is_target => Mode::Target,
            _ if is_volatile => Mode::Volatile,
            _ if is_watched => Mode::Watched,
            _ if is_stable && (ty == Type::Reference || !is_constant) => Mode::Stable,
            _ if is_constant && (object.is_some() || self.vm.is_initialised(holder).is_some()) => Mode::Constant,
            _ => Mode::Plain,
        };
        let base = object.unwrap_or_else(|| self.graph.constant(Kind::Reference, Constant::Mirror(holder)));
        Some((Access { place: Place::Field(holder, offset), ty, mode }, smallvec![base]))
    }

    pub fn get_field(&mut self, index: u16, is_static: bool) -> Option<Value> {
        let descriptor = self.frame().body.pool.descriptor(index);
        let object = (!is_static).then(|| self.pop());
        let (access, args) = self.locate(Type::of(descriptor), object)?;
        if matches!(access.place, Place::Field(_, offset) if offset as usize == REFERENT)
            && self.frame().body.pool.member(index).name == b"referent"
        {
            // The collector may clear it, which only a raw load allows for.
            return Some(self.known_field(args[0], REFERENT as u32, access.ty));
        }
        // A wrapper has no other field.
        let contents = object.and_then(|object| self.unboxed.get(&object).copied());
        if let Some(value) = contents.filter(|&value| self.graph[value].kind == Kind::of(access.ty)) {
            return Some(value);
        }
        let initial = match access.place {
            Place::Field(_, offset) => self.initial_values.get(&(args[0], offset)).copied(),
            _ => None,
        };
        if let Some((value, true)) = initial {
            return Some(value);
        }
        if access.mode == Mode::Target {
            return Some(self.load_target(access, args[0]));
        }
        let value = self.load(access, &args);
        if !self.graph[value].op.is_constant() {
            self.declare(value, descriptor);
            if let Some(class) = initial.and_then(|(initial, _)| self.likely_class(initial)) {
                self.likely_classes.insert(value, class);
            }
        }
        Some(value)
    }

    /// Every site shares the instruction that reads this, so one site's change is not held against the others.
    fn load_target(&mut self, access: Access, site: Value) -> Value {
        let target = self.load(Access { mode: Mode::Volatile, ..access }, &[site]);
        let (Op::Object(site), Place::Field(holder, offset), true) =
            (self.graph[site].op, access.place, self.request.speculates)
        else {
            return target;
        };
        let class = self.vm.class_of(site);
        let present =
            self.vm.is_subtype(class, holder).then(|| self.vm.read(Constant::Object(site), offset, b'L', true));
        present.flatten().map_or(target, |present| {
            let present = self.graph.constant(Kind::Reference, present);
            self.speculate(Condition::new(Test::Equal, target, present), Reason::NewTarget);
            present
        })
    }

    pub fn likely_class(&mut self, object: Value) -> Option<ClassKey> {
        self.known(object).exact_class().or_else(|| self.likely_classes.get(&object).copied())
    }

    pub fn put_field(&mut self, index: u16, is_static: bool) -> Option<()> {
        let ty = Type::of(self.frame().body.pool.descriptor(index));
        let value = self.pop();
        let object = (!is_static).then(|| self.pop());
        let (access, mut args) = self.locate(ty, object)?;
        let value = if ty == Type::Boolean { self.narrow(value, ty) } else { value };
        if let (Place::Field(_, offset), Op::New, Type::Reference) = (access.place, self.graph[args[0]].op, ty) {
            // A store in the allocation's own block comes before every load that is parsed later.
            let is_sure = access.mode == Mode::Constant && self.graph[self.current()].nodes.contains(&args[0]);
            self.initial_values.insert((args[0], offset), (value, is_sure));
        }
        args.push(value);
        self.append(Op::Store(access), None, &args);
        Some(())
    }

    pub fn length(&mut self, array: Value) -> Value {
        self.check_null(array);
        self.emit(Op::Length, Kind::Int, &[array])
    }

    fn pop_element(&mut self) -> [Value; 2] {
        let (array, index) = self.pop_two();
        let length = self.length(array);
        self.check(Condition::new(Test::Below, index, length), Stub::ThrowIndex);
        [array, index]
    }

    pub fn load_element(&mut self, ty: Type) -> Value {
        let args = self.pop_element();
        let value = self.load(Access { place: Place::Element, ty, mode: Mode::Plain }, &args);
        if ty == Type::Reference
            && !self.graph[value].op.is_constant()
            && let Some(element) = self.known(args[0]).class.and_then(|array| self.vm.class(array).element)
        {
            self.graph[value].known = Known { non_null: false, ..self.receiver_of(element) };
        }
        value
    }

    pub fn store_element(&mut self, ty: Type) {
        let mut value = self.pop();
        let [array, index] = self.pop_element();
        let access = Access { place: Place::Element, ty, mode: Mode::Plain };
        let came_from_there = self.graph[value].op == Op::Load(access) && self.graph[value].args[0] == array;
        if ty == Type::Reference && !came_from_there {
            self.check_store(array, value);
        } else if ty == Type::Byte && !self.is_bit(value) {
            let booleans = self.vm.known_class(KnownClass::PrimitiveArray(b'Z'));
            let booleans = self.graph.address(Target::Class(booleans));
            let args = [self.class_of(array), booleans, self.graph.int(1), self.graph.int(-1)];
            let mask = self.emit(Op::Select(Test::Equal), Kind::Int, &args);
            value = self.binary(BinaryOp::And, value, mask);
        }
        self.append(Op::Store(access), None, &[array, index, value]);
    }

    fn check_store(&mut self, array: Value, value: Value) {
        if !self.known(array).is_exact
            && self.graph.as_bits(value).is_none()
            && let Some(class) = self.seen_objects().and_then(|seen| self.only_class(seen))
        {
            self.speculate_on_class(array, class);
        }
        let (search, element) = match self.known(array).exact_class().and_then(|class| self.vm.class(class).element) {
            Some(element) => (self.search_for(element), self.graph.address(Target::Class(element))),
            None => {
                let class = self.class_of(array);
                (Search::General, self.meta(class, offset_of!(ClassBlock, element)))
            }
        };
        self.check(Condition::new(Test::Instance(search, Null::Passes), value, element), Stub::ThrowArrayStore);
    }

    pub fn allocate(&mut self, class: ClassKey) -> Value {
        let size = self.vm.class(class).instance_size;
        let args = [self.graph.address(Target::Class(class)), self.graph.long(size.into())];
        let object = self.append_throwing(Op::New, Some(Kind::Reference), &args);
        self.graph[object].known = Known::instance(class, true);
        object
    }

    fn linked_class(&mut self) -> Option<ClassKey> {
        let (method, bci) = self.site();
        self.vm.linked_class(method, bci)
    }

    pub fn new_instance(&mut self) -> Option<Value> {
        if let Some(class) = self.linked_class().filter(|&class| self.is_ready(class)) {
            return Some(self.allocate(class));
        }
        let class = self.link_late()?;
        let size = self.meta(class, offset_of!(ClassBlock, instance_size));
        let object = self.append_throwing(Op::New, Some(Kind::Reference), &[class, size]);
        self.graph[object].known = Known::NON_NULL;
        Some(object)
    }

    pub fn allocate_array(&mut self, op: Op, args: &[Value]) -> Value {
        let array = self.append_throwing(op, Some(Kind::Reference), args);
        self.graph[array].known =
            self.graph.as_class(args[0]).map_or(Known::NON_NULL, |class| Known::instance(class, true));
        array
    }

    fn new_array(&mut self, class: Value, element: Type) -> Value {
        let shift = self.graph.size_of(element).ilog2();
        let args = [class, self.pop(), self.graph.int(shift as i32)];
        self.allocate_array(Op::NewArray, &args)
    }

    pub fn new_primitive_array(&mut self, element: Type) -> Value {
        let class = self.vm.known_class(KnownClass::PrimitiveArray(element.letter()));
        let class = self.graph.address(Target::Class(class));
        self.new_array(class, element)
    }

    fn address_or_link(&mut self, class: Option<ClassKey>) -> Option<Value> {
        class.map(|class| self.graph.address(Target::Class(class))).or_else(|| self.link_late())
    }

    pub fn new_reference_array(&mut self) -> Option<Value> {
        let class = self.linked_class();
        let class = self.address_or_link(class)?;
        Some(self.new_array(class, Type::Reference))
    }

    pub fn new_multi_array(&mut self, dimensions: u8) -> Option<Value> {
        let class = self.linked_class();
        let mut args = vec![self.address_or_link(class)?];
        args.extend(self.state.stack.drain(self.state.stack.len() - usize::from(dimensions)..));
        Some(self.allocate_array(Op::NewMultiArray, &args))
    }

    /// `checkcast` or `instanceof`.
    pub fn test_type(&mut self, is_cast: bool) {
        let object = self.pop();
        if let Some(class) = self.linked_class() {
            self.guess_tested(object, class);
            let (search, class) = (self.search_for(class), self.graph.address(Target::Class(class)));
            return self.push_type_test(is_cast, search, object, class);
        }
        // Null passes without the class being resolved.
        let is_null = self.is_null(object);
        let others = self.fork(is_null, if self.request.speculates { ALWAYS } else { EVEN });
        if self.block.is_some() {
            let result = if is_cast { object } else { self.graph.int(0) };
            self.push(result);
        }
        let nulls = self.suspend();
        self.join(Vec::from_iter(others));
        if let Some(class) = self.block.and_then(|_| self.link_late()) {
            self.push_type_test(is_cast, Search::General, object, class);
        }
        self.join(Vec::from_iter(nulls));
    }

    /// What the present instruction has seen, if that is enough to go by and it may be gone by.
    fn seen_objects(&mut self) -> Option<Receivers> {
        if self.request.tier < Tier::Optimised || !self.may_speculate() {
            return None;
        }
        let (context, bci) = (self.frame().context, self.frame().bci);
        Some(self.vm.vm.receivers(context, bci)).filter(|seen| seen.others > 0 || !seen.classes.is_empty())
    }

    fn only_class(&mut self, seen: Receivers) -> Option<ClassKey> {
        let [(name, _)] = <[_; 1]>::try_from(seen.classes).ok().filter(|_| seen.others == 0)?;
        self.vm.class_named(name)
    }

    fn speculate_on_class(&mut self, object: Value, class: ClassKey) {
        let (actual, expected) = (self.class_of(object), self.graph.address(Target::Class(class)));
        self.speculate(Condition::new(Test::Equal, actual, expected), Reason::UnexpectedClass);
    }

    /// Makes a type test cheaper, by what it has seen. A class that is known exactly serves later calls too.
    fn guess_tested(&mut self, object: Value, wanted: ClassKey) {
        let known = self.known(object);
        if self.graph[object].op.is_constant()
            || known.is_exact
            || known.class.is_some_and(|class| self.vm.is_subtype(class, wanted))
        {
            return;
        }
        let Some(seen) = self.seen_objects().filter(|seen| !seen.has_null || known.non_null) else { return };
        let is_null = self.is_null(object);
        self.speculate(is_null.negated(), Reason::UnexpectedClass);
        let is_cheap = matches!(self.search_for(wanted), Search::Exact | Search::Display(_));
        if let Some(class) = self.only_class(seen).filter(|&class| class == wanted || !is_cheap) {
            self.speculate_on_class(object, class);
        }
    }

    fn push_type_test(&mut self, is_cast: bool, search: Search, object: Value, class: Value) {
        let null = if is_cast { Null::Passes } else { Null::Fails };
        let condition = Condition::new(Test::Instance(search, null), object, class);
        if is_cast {
            self.check(condition, Stub::ThrowClassCast);
        }
        let result = if is_cast { object } else { self.truth(condition) };
        self.push(result);
    }
}
