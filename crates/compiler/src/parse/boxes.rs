//! Keeps the Vector API's objects unboxed, as their lanes, until something needs an object.
//!
//! Such an object never changes, and its identity means nothing, so it may be allocated late, or more than once. Exits
//! build their own. A slot stays unboxed over a merge, or round a loop, if it has the same class on every path.

use super::Parser;
use super::exits::position_in;
use super::state::{Path, State};
use crate::ir::{Access, Args, BlockId, Condition, Kind, Known, Lane, Mode, Op, Operand, Place, Test, Value};
use crate::lanes::{Builder, Lanes, Shape};
use davit_abi::compiled::{Reason, Target, VirtualObject};
use davit_abi::layout::ARRAY_BASE;
use davit_abi::query::{ClassKey, KnownClass, MethodKey, VectorFacts, VectorRole};
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Species {
    pub class: ClassKey,
    pub facts: VectorFacts,
    array_class: ClassKey,
}

impl Species {
    /// A mask's lanes are integers, and so are a shuffle's.
    pub fn shape(self) -> Shape {
        let lane = lane_of(self.facts.lane);
        Shape {
            lane: if self.facts.role == VectorRole::Vector { lane } else { lane.bits() },
            count: self.facts.count.into(),
        }
    }

    /// In memory.
    fn stored_shape(self) -> Shape {
        self.shape().with(lane_of(self.facts.element))
    }

    fn field(self) -> Access {
        Access { place: Place::Field(self.class, self.facts.offset), ty: Type::Reference, mode: Mode::Constant }
    }
}

fn lane_of(letter: u8) -> Lane {
    Lane::of(Type::of(&[letter])).expect("lanes are primitives")
}

/// What one attempt at parsing has found out too late.
#[derive(Default)]
pub struct Lessons {
    /// By method, header and slot: what a loop puts in a local that was an ordinary reference on the way in.
    carried: FxHashMap<(MethodKey, u16, usize), Species>,
    /// Something has needed an object between two instructions, where no handler could be given an error.
    allocates_at_once: bool,
}

pub struct Boxes {
    unboxed: FxHashMap<Value, (Species, Lanes)>,
    lessons: Lessons,
    has_learnt: bool,
}

impl Boxes {
    pub fn new(lessons: Lessons) -> Boxes {
        Boxes { unboxed: FxHashMap::default(), lessons, has_learnt: false }
    }

    /// `None` if the attempt stands.
    pub fn into_lessons(self) -> Option<Lessons> {
        self.has_learnt.then_some(self.lessons)
    }

    fn allocate_at_once(&mut self) {
        (self.lessons.allocates_at_once, self.has_learnt) = (true, true);
    }

    fn species(&self, value: Value) -> Option<Species> {
        self.unboxed.get(&value).map(|&(species, _)| species)
    }

    /// Has an exit build the value, if it is unboxed. `described` are those that it builds already.
    pub fn describe(
        &self,
        value: Value,
        saved: &mut Args,
        objects: &mut Vec<VirtualObject<Operand>>,
        described: &mut Vec<Value>,
    ) -> Option<Operand> {
        let (species, lanes) = self.unboxed.get(&value)?;
        let index = described.iter().position(|&known| known == value).unwrap_or_else(|| {
            let (held, stored) = (lanes.shape, species.stored_shape());
            // The low byte of a wider lane is right for a mask, and for a shuffle.
            let (letter, stride, step) = if held == stored && species.facts.role == VectorRole::Vector {
                (b'J', 8, 8)
            } else {
                (species.facts.element, held.lane.size(), stored.lane.size())
            };
            let piece = |index: usize| {
                let (part, byte) = (index * stride / crate::ir::VECTOR_SIZE, index * stride % crate::ir::VECTOR_SIZE);
                (
                    (ARRAY_BASE + index * step) as u32,
                    letter,
                    Operand::Piece(position_in(saved, lanes.parts[part]), byte as u8),
                )
            };
            let (length, fields) = (Some(held.count as u32), (0..held.size() / stride).map(piece).collect());
            let payload = (species.facts.offset, b'L', Operand::Virtual(objects.len() as u32));
            objects.push(VirtualObject { class: species.array_class, length, locks: Vec::new(), fields });
            objects.push(VirtualObject {
                class: species.class,
                length: None,
                locks: Vec::new(),
                fields: vec![payload],
            });
            described.push(value);
            described.len() - 1
        });
        Some(Operand::Virtual(2 * index as u32 + 1))
    }
}

impl State {
    pub fn object_for(&self, unboxed: Value) -> Option<Value> {
        self.allocated.iter().find(|pair| pair.0 == unboxed).map(|pair| pair.1)
    }

    /// The operand stack is numbered on from the locals.
    fn slot(&mut self, index: usize) -> &mut Value {
        let count = self.locals.len();
        if index < count { &mut self.locals[index] } else { &mut self.stack[index - count] }
    }
}

impl Parser<'_, '_> {
    pub fn builder(&mut self) -> Builder<'_> {
        let block = self.current();
        Builder::new(&mut self.graph, block, block)
    }

    /// For a constant `Class`.
    pub fn species(&mut self, mirror: Value) -> Option<Species> {
        let Op::Mirror(class) = self.graph[mirror].op else { return None };
        let facts = self.vm.vector_class(class)?;
        self.vm.is_initialised(class)?;
        Some(Species { class, facts, array_class: self.vm.known_class(KnownClass::PrimitiveArray(facts.element)) })
    }

    fn without_object(&mut self, species: Species, lanes: Lanes) -> Value {
        debug_assert_eq!(lanes.shape, species.shape());
        let value = self.graph.add(Op::Unboxed, Some(Kind::Reference), &[]);
        self.graph[value].known = Known::instance(species.class, true);
        self.boxes.unboxed.insert(value, (species, lanes));
        value
    }

    /// What stands for an object with these lanes.
    pub fn holding(&mut self, species: Species, lanes: Lanes) -> Value {
        if self.boxes.lessons.allocates_at_once {
            self.allocate_box(species, &lanes)
        } else {
            self.without_object(species, lanes)
        }
    }

    /// Of an instance of exactly that class.
    pub fn lanes_in(&mut self, value: Value, species: Species) -> Lanes {
        match self.boxes.unboxed.get(&value) {
            Some((own, lanes)) if own.class == species.class => lanes.clone(),
            _ => {
                let place = [self.load(species.field(), &[value]), self.graph.long(ARRAY_BASE as i64)];
                self.load_lanes(species, place, Mode::Constant)
            }
        }
    }

    /// From memory that is laid out as the species' arrays are.
    pub fn load_lanes(&mut self, species: Species, place: [Value; 2], mode: Mode) -> Lanes {
        let mut builder = self.builder();
        let mut stored = builder.load(species.stored_shape(), place, mode);
        if species.facts.role == VectorRole::Mask {
            let zero = builder.filled(stored.shape, 0);
            stored = builder.compare(Test::Equal, false, [&stored, &zero]);
        }
        builder.resize(&stored, species.shape().lane, true)
    }

    pub fn store_lanes(&mut self, species: Species, place: [Value; 2], lanes: &Lanes) {
        let mut builder = self.builder();
        let mut stored = builder.resize(lanes, species.stored_shape().lane, true);
        if species.facts.role == VectorRole::Mask {
            stored = builder.with_constant(BinaryOp::And, &stored, 1);
        }
        builder.store(place, &stored);
    }

    fn allocate_box(&mut self, species: Species, lanes: &Lanes) -> Value {
        let Shape { lane, count } = species.stored_shape();
        let class = self.graph.address(Target::Class(species.array_class));
        let args = [class, self.graph.int(count as i32), self.graph.int(lane.size().ilog2() as i32)];
        let place = [self.allocate_array(Op::NewArray, &args), self.graph.long(ARRAY_BASE as i64)];
        self.store_lanes(species, place, lanes);
        let object = self.allocate(species.class);
        self.append(Op::Store(species.field()), None, &[object, place[0]]);
        object
    }

    /// The value itself, unless it is unboxed.
    pub fn allocated(&mut self, value: Value) -> Value {
        if self.graph[value].op != Op::Unboxed {
            return value;
        }
        self.state.object_for(value).unwrap_or_else(|| {
            let (species, lanes) = self.boxes.unboxed[&value].clone();
            let object = self.allocate_box(species, &lanes);
            self.state.allocated.push((value, object));
            object
        })
    }

    /// Allocates what a slot has, between two instructions.
    fn box_slot(&mut self, slot: usize) {
        let value = *self.state.slot(slot);
        if self.boxes.species(value).is_none() {
            return;
        }
        let is_simple = self.frames.iter().all(|frame| frame.monitor.is_none() && frame.body.code.handlers.is_empty());
        *self.state.slot(slot) = if is_simple || self.state.object_for(value).is_some() {
            self.allocated(value)
        } else {
            self.boxes.allocate_at_once();
            self.graph.null()
        };
    }

    fn unbox_slot(&mut self, slot: usize, species: Species) {
        let value = *self.state.slot(slot);
        if self.boxes.species(value).is_none_or(|own| own.class != species.class) {
            let lanes = self.lanes_in(value, species);
            *self.state.slot(slot) = self.without_object(species, lanes);
        }
    }

    pub fn is_surely(&mut self, value: Value, species: Species) -> bool {
        let known = self.known(value);
        known.non_null && known.exact_class() == Some(species.class)
    }

    /// Gives whether the value is of the species from here on.
    pub fn speculate_on_species(&mut self, value: Value, species: Species) -> bool {
        if self.is_surely(value, species) {
            return true;
        }
        if !self.may_speculate() || self.known(value).is_exact || self.graph[value].op.is_constant() {
            return false;
        }
        let is_null = self.is_null(value);
        self.speculate(is_null.negated(), Reason::UnexpectedClass);
        let (actual, expected) = (self.class_of(value), self.graph.address(Target::Class(species.class)));
        self.speculate(Condition::new(Test::Equal, actual, expected), Reason::UnexpectedClass);
        true
    }

    fn on_path<R>(&mut self, path: Path, work: impl FnOnce(&mut Self) -> R) -> (Path, R) {
        self.resume(path);
        let result = work(self);
        (self.suspend().expect("the path goes on"), result)
    }

    /// Leaves each slot that differs unboxed on every path, with one class, or on none.
    pub fn agree_on_boxes(&mut self, mut paths: Vec<Path>) -> Vec<Path> {
        let slots =
            if self.boxes.unboxed.is_empty() { 0 } else { paths[0].state.locals.len() + paths[0].state.stack.len() };
        for slot in 0..slots {
            let values: Vec<_> = paths.iter_mut().map(|path| *path.state.slot(slot)).collect();
            let Some(species) = values.iter().find_map(|&value| self.boxes.species(value)) else { continue };
            if values.contains(&Value::NONE) || values.iter().all(|&value| value == values[0]) {
                continue;
            }
            let ask = |(path, value)| self.on_path(path, |this| this.is_surely(value, species));
            let (asked, answers): (Vec<_>, Vec<_>) = paths.into_iter().zip(values).map(ask).unzip();
            let settle = |this: &mut Self| {
                if answers.contains(&false) { this.box_slot(slot) } else { this.unbox_slot(slot, species) }
            };
            paths = asked.into_iter().map(|path| self.on_path(path, settle).0).collect();
        }
        paths
    }

    fn box_stack(&mut self) {
        let first = self.state.locals.len();
        (first..first + self.state.stack.len()).for_each(|slot| self.box_slot(slot));
    }

    /// For the locals that the loop at the present instruction changes.
    pub fn settle_boxes_before_loop(&mut self, slots: &[usize], may_stay_unboxed: bool) {
        let (method, bci) = self.site();
        self.box_stack();
        for &slot in slots {
            let lesson = self.boxes.lessons.carried.get(&(method, bci, slot)).copied();
            match lesson.filter(|_| !self.boxes.lessons.allocates_at_once) {
                _ if !may_stay_unboxed => self.box_slot(slot),
                Some(species) if self.speculate_on_species(self.state.locals[slot], species) => {
                    self.unbox_slot(slot, species)
                }
                _ => {}
            }
        }
    }

    /// On the way back to the header, which is the present instruction and has these values in these locals.
    pub fn settle_boxes_after_loop(&mut self, slots: &[(usize, Value)], is_bytecode: bool) {
        let (method, bci) = self.site();
        self.box_stack();
        for &(slot, at_header) in slots {
            let value = self.state.locals[slot];
            match (self.boxes.species(at_header), self.boxes.species(value)) {
                (Some(species), _) if self.speculate_on_species(value, species) => self.unbox_slot(slot, species),
                (Some(_), _) => {
                    self.boxes.allocate_at_once();
                    self.state.locals[slot] = at_header;
                }
                (None, Some(species))
                    if is_bytecode && !self.boxes.lessons.carried.contains_key(&(method, bci, slot)) =>
                {
                    self.boxes.lessons.carried.insert((method, bci, slot), species);
                    (self.boxes.has_learnt, self.state.locals[slot]) = (true, at_header);
                }
                (None, _) => self.box_slot(slot),
            }
        }
    }

    /// Adds the value, or its lanes, to the arguments of a block's jump.
    pub fn pass(&mut self, from: BlockId, value: Value) {
        let parts = self.boxes.unboxed.get(&value).map_or(std::slice::from_ref(&value), |(_, lanes)| &lanes.parts);
        self.unit.graph[from].args.extend_from_slice(parts);
    }

    /// Gives a block parameters for what `pass` adds for such a value.
    pub fn receive(&mut self, block: BlockId, like: Value) -> Value {
        let Some(species) = self.boxes.species(like) else {
            let kind = self.graph[like].kind;
            return self.graph.add_param(block, kind);
        };
        let shape = species.shape();
        let parts = (0..shape.parts()).map(|_| self.graph.add_param(block, Some(Kind::Vector))).collect();
        self.without_object(species, Lanes { shape, parts })
    }
}
