//! Constant folding and algebra, and what a test teaches. The parser and the passes share these rules.

use crate::analysis::bounds::range_of;
use crate::ir::{Access, Condition, Graph, Kind, Known, Math, Mode, Null, Op, Place, Search, Test, Value};
use davit_abi::compiled::Target;
use davit_abi::layout::ARRAY_BASE;
use davit_abi::query::{ClassKey, Constant, KnownClass, Recorder};
use davit_classfile::bytecode::BinaryOp;
use davit_classfile::{Type, access};

/// A graph, with the VM that its keys belong to.
pub struct Unit<'vm> {
    pub graph: Graph,
    pub vm: Recorder<'vm>,
}

impl Graph {
    /// Sees through a test of a comparison's result.
    pub fn canonical(&self, condition: Condition) -> Condition {
        let Condition { test, args: [left, right], expected } = condition;
        if test == Test::Equal && self[left].op.is_constant() && !self[right].op.is_constant() {
            return self.canonical(Condition { args: [right, left], ..condition });
        }
        let with = |test, args, same: bool| Condition { test, args, expected: expected == same };
        let operands = |value: Value| [0, 1].map(|index| self.resolve(self[value].args[index]));
        let less = |[left, right]: [Value; 2], nan_is_less| match self.kind(left) {
            Kind::Long => with(Test::Less, [left, right], true),
            _ if nan_is_less => with(Test::FloatAtMost, [right, left], false),
            _ => with(Test::FloatLess, [left, right], true),
        };
        match (test, self[left].op, self[right].op) {
            (Test::Equal, Op::Test(inner), Op::Const(bit @ (0 | 1))) => {
                self.canonical(with(inner, operands(left), bit == 1))
            }
            (Test::Equal, Op::Select(inner), Op::Const(bits)) => {
                match [2, 3].map(|index| self.as_bits(self.resolve(self[left].args[index])).map(|arm| arm == bits)) {
                    [Some(then), Some(otherwise)] if then != otherwise => {
                        self.canonical(with(inner, operands(left), then))
                    }
                    _ => condition,
                }
            }
            (Test::Equal, Op::Compare(nan), Op::Const(0)) => {
                with(if nan == 0 { Test::Equal } else { Test::FloatEqual }, operands(left), true)
            }
            (Test::Less, Op::Compare(nan), Op::Const(0)) => less(operands(left), nan < 0),
            (Test::Less, Op::Const(0), Op::Compare(nan)) => less([operands(right)[1], operands(right)[0]], nan > 0),
            (Test::Equal, Op::Binary(BinaryOp::Xor), Op::Const(0)) => self.canonical(with(test, operands(left), true)),
            (Test::Equal, Op::MirrorOf, _) => match [left, right].map(|mirror| self.class_mirrored_by(mirror)) {
                [Some(one), Some(other)] => with(test, [one, other], true),
                _ => condition,
            },
            (Test::Instance(search, _), ..) if self[left].known.non_null => {
                with(Test::Instance(search, Null::Impossible), [left, right], true)
            }
            _ => condition,
        }
    }
}

impl Unit<'_> {
    pub fn known(&mut self, value: Value) -> Known {
        let known = self.graph[value].known;
        let class = match self.graph[value].op {
            Op::Object(object) => self.vm.class_of(object),
            Op::Mirror(_) => self.vm.known_class(KnownClass::Class),
            _ => return known,
        };
        Known { class: Some(class), is_exact: true, ..known }
    }

    pub fn search_for(&mut self, class: ClassKey) -> Search {
        let facts = self.vm.class(class);
        match facts.element {
            Some(element) => match self.search_for(element) {
                Search::Exact => Search::Exact,
                Search::Display(0) => Search::ReferenceArray,
                _ => Search::Array,
            },
            None if facts.as_type() != Type::Reference || facts.access & access::FINAL != 0 => Search::Exact,
            None if facts.is_interface() => Search::Interface,
            None if (facts.depth as usize) < davit_abi::layout::DISPLAY_SIZE => Search::Display(facts.depth as u8),
            None => Search::General,
        }
    }

    /// Whether the condition holds, if what is known of its arguments settles that.
    pub fn decide(&mut self, condition: Condition) -> Option<bool> {
        let [left, right] = condition.args;
        let graph = &self.graph;
        let is_int = graph.kind(left) == Kind::Int;
        let outcome = match condition.test {
            Test::Equal if left == right => true,
            Test::Equal if graph[left].op.is_constant() && graph[right].op.is_constant() => false,
            Test::Equal if graph[left].known.non_null && graph.as_bits(right) == Some(0) => false,
            Test::Equal if graph[left].op == Op::New && matches!(graph[right].op, Op::New | Op::Object(_)) => false,
            Test::Less | Test::Below if left == right => false,
            Test::Equal | Test::Less | Test::Below if is_int => graph.compare_ints(condition.test, left, right)?,
            Test::Less => match [left, right].map(|long| graph.integer_bounds(long)) {
                [(_, high), (least, _)] if high < least => true,
                [(low, _), (_, most)] if low >= most => false,
                _ => return None,
            },
            Test::Instance(_, null) => self.decide_instance(left, right, null)?,
            Test::Foreseen => {
                let known = self.known(left);
                // A test can make a class exact before it has any instance.
                let has_instances = known.exact_class().is_some_and(|class| self.vm.is_initialised(class).is_some());
                return (known.is_foreseen || has_instances).then_some(condition.expected);
            }
            _ => return None,
        };
        Some(outcome == condition.expected)
    }

    fn decide_instance(&mut self, object: Value, class: Value, null: Null) -> Option<bool> {
        if self.graph.as_bits(object).is_some() {
            return Some(null == Null::Passes);
        }
        let (class, known) = (self.graph.as_class(class)?, self.known(object));
        let is_subtype = class == self.vm.known_class(KnownClass::Object) || self.vm.is_subtype(known.class?, class);
        let null_agrees = null == Null::Impossible || (null == Null::Passes) == is_subtype;
        (null_agrees && (is_subtype || known.is_exact)).then_some(is_subtype)
    }

    /// What is known of a value, all told, where the condition holds.
    pub fn learn(&mut self, condition: Condition) -> Option<(Value, Known)> {
        let Condition { test, args: [left, right], expected } = condition;
        let (op, known) = (self.graph[left].op, self.graph[left].known);
        let is_zero = self.graph.as_bits(right) == Some(0);
        let (value, learnt) = match (test, expected) {
            (Test::Equal, false) if is_zero && self.graph.kind(left) == Kind::Reference => {
                (left, Known { non_null: true, ..known })
            }
            (Test::Equal, true) if op == Op::ClassOf => {
                (self.graph.resolve(self.graph[left].args[0]), Known::instance(self.graph.as_class(right)?, true))
            }
            (Test::Foreseen, true) => (left, Known { is_foreseen: true, ..known }),
            (Test::Less, false) if is_zero => (left, Known { non_negative: true, ..known }),
            (Test::Below, true) if self.graph.kind(left) == Kind::Int && self.graph.bounds(right).0 >= 0 => {
                (left, Known { non_negative: true, ..known })
            }
            (Test::Instance(search, null), true) => {
                let mut learnt = Known { non_null: known.non_null || null != Null::Passes, ..known };
                if let Some(class) = self.graph.as_class(right)
                    && !known.is_exact
                    && !known.class.is_some_and(|old| self.vm.is_subtype(old, class))
                {
                    (learnt.class, learnt.is_exact) = (Some(class), search == Search::Exact);
                }
                (left, learnt)
            }
            _ => return None,
        };
        (!self.graph[value].op.is_constant()).then_some((value, learnt))
    }

    /// An existing value that equals the node's. Otherwise the node may have been rewritten to a simpler form.
    pub fn fold(&mut self, node: Value) -> Option<Value> {
        let first = *self.graph[node].args.first()?;
        let source = self.graph[first].op;
        match self.graph[node].op {
            Op::Binary(operation) => self.fold_binary(node, operation),
            Op::Convert(to) => self.fold_conversion(first, to),
            Op::Compare(0) => {
                let order = self.graph.as_bits(first)?.cmp(&self.graph.as_bits(self.graph[node].args[1])?);
                Some(self.graph.int(order as i32))
            }
            Op::Math(math) => self.fold_math(node, math),
            Op::Test(test) => {
                let holds = self.decide_node(node, test)?;
                Some(self.graph.int(holds.into()))
            }
            Op::Select(test) => self.fold_select(node, test),
            Op::ClassOf => {
                let class = self.known(first).exact_class()?;
                Some(self.graph.address(Target::Class(class)))
            }
            Op::Length => match source {
                Op::NewArray => Some(self.graph.resolve(self.graph[first].args[1])),
                Op::Object(array) => Some(self.graph.int(self.vm.length(array))),
                _ => None,
            },
            Op::Mirrored => match source {
                Op::Mirror(class) => Some(self.graph.address(Target::Class(class))),
                Op::MirrorOf => Some(self.graph.resolve(self.graph[first].args[0])),
                _ => None,
            },
            Op::MirrorOf => Some(self.graph.constant(Kind::Reference, Constant::Mirror(self.graph.as_class(first)?))),
            Op::Load(access) => self.fold_load(node, access),
            _ => None,
        }
    }

    fn decide_node(&mut self, node: Value, test: Test) -> Option<bool> {
        let args = &self.graph[node].args;
        self.decide(self.graph.canonical(Condition::new(test, args[0], args[1])))
    }

    fn fold_select(&mut self, node: Value, test: Test) -> Option<Value> {
        let [left, right, then, otherwise] = [0, 1, 2, 3].map(|index| self.graph[node].args[index]);
        if let Some(holds) = self.decide_node(node, test) {
            return Some(if holds { then } else { otherwise });
        }
        let is_bit = |value, bit| self.graph.kind(value) == Kind::Int && self.graph.as_bits(value) == Some(bit);
        self.graph[node].op = match test {
            Test::Less if [then, otherwise] == [left, right] => Op::Math(Math::Min),
            Test::Less if [then, otherwise] == [right, left] => Op::Math(Math::Max),
            _ if is_bit(then, 1) && is_bit(otherwise, 0) => Op::Test(test),
            _ => return (then == otherwise).then_some(then),
        };
        self.graph[node].args.truncate(2);
        None
    }

    fn fold_binary(&mut self, node: Value, operation: BinaryOp) -> Option<Value> {
        use BinaryOp::*;
        let graph = &mut self.graph;
        let kind = graph.kind(node);
        if !kind.is_integer() {
            return None;
        }
        if matches!(operation, Add | Mul | And | Or | Xor) && graph[graph[node].args[0]].op.is_constant() {
            graph[node].args.swap(0, 1);
        }
        let (left, right) = (graph[node].args[0], graph[node].args[1]);
        if left == right && matches!(operation, Sub | Xor) {
            return Some(graph.bits(kind, 0));
        }
        let Some(constant) = graph.as_bits(right) else { return self.cancel_terms(node, operation) };
        let distance = constant & if kind == Kind::Int { 31 } else { 63 };
        if let Some(bits) = graph.as_bits(left) {
            let unsigned = if kind == Kind::Int { bits as u32 as u64 } else { bits as u64 };
            let result = match operation {
                Div | Rem if constant == 0 => return None,
                Add => bits.wrapping_add(constant),
                Sub => bits.wrapping_sub(constant),
                Mul => bits.wrapping_mul(constant),
                Div => bits.wrapping_div(constant),
                Rem => bits.wrapping_rem(constant),
                Shl => bits << distance,
                Shr => bits >> distance,
                Ushr => (unsigned >> distance) as i64,
                And => bits & constant,
                Or => bits | constant,
                Xor => bits ^ constant,
            };
            return Some(graph.bits(kind, result));
        }
        let (operation, args) = match (operation, constant) {
            (Add | Sub | Or | Xor, 0) | (Mul | Div, 1) | (And, -1) => return Some(left),
            (Shl | Shr | Ushr, _) if distance == 0 => return Some(left),
            (Mul | And, 0) => return Some(right),
            (And, 1..) if kind == Kind::Int && constant & (constant + 1) == 0 => {
                let (low, high) = graph.bounds(left);
                return (low >= 0 && high <= constant).then_some(left);
            }
            (Sub, _) => (Add, [left, graph.bits(kind, constant.wrapping_neg())]),
            (Mul, 2..) if constant.count_ones() == 1 => (Shl, [left, graph.int(constant.trailing_zeros() as i32)]),
            (Add, _) if graph[left].op == Op::Binary(Add) => {
                let sum = graph.as_bits(graph.resolve(graph[left].args[1]))?.wrapping_add(constant);
                (Add, [graph.resolve(graph[left].args[0]), graph.bits(kind, sum)])
            }
            _ => return None,
        };
        graph[node].op = Op::Binary(operation);
        graph[node].args.copy_from_slice(&args);
        self.fold_binary(node, operation)
    }

    /// `x + (y - x + c)` and `x - (x + c)`, which the checks before a loop are full of.
    fn cancel_terms(&mut self, node: Value, operation: BinaryOp) -> Option<Value> {
        let graph = &mut self.graph;
        let operands = |value: Value, of| {
            (graph[value].op == Op::Binary(of)).then(|| [0, 1].map(|index| graph.resolve(graph[value].args[index])))
        };
        let (kind, [left, right]) = (graph.kind(node), operands(node, operation)?);
        let split = operands(right, BinaryOp::Add).and_then(|[base, offset]| Some((base, graph.as_bits(offset)?)));
        let (base, offset) = split.unwrap_or((right, 0));
        match (operation, operands(base, BinaryOp::Sub)) {
            (BinaryOp::Sub, _) if base == left => Some(graph.bits(kind, offset.wrapping_neg())),
            (BinaryOp::Add, Some([total, taken])) if taken == left => {
                let args = [total, graph.bits(kind, offset)];
                graph[node].args.copy_from_slice(&args);
                self.fold_binary(node, operation)
            }
            _ => None,
        }
    }

    fn fold_conversion(&mut self, value: Value, to: Type) -> Option<Value> {
        let graph = &mut self.graph;
        let (from, kind) = (graph.kind(value), Kind::of(to)?);
        if let (Some(bits), Kind::Int | Kind::Long) = (graph.as_bits(value), from) {
            let converted = match to {
                Type::Byte => (bits as i8).into(),
                Type::Char => (bits as u16).into(),
                Type::Short => (bits as i16).into(),
                Type::Float => (bits as f32).to_bits().into(),
                Type::Double => (bits as f64).to_bits() as i64,
                _ => bits,
            };
            return Some(graph.bits(kind, converted));
        }
        if from == Kind::Int && kind == Kind::Int {
            let ((low, high), (least, most)) = (graph.bounds(value), range_of(to));
            return (low >= least && high <= most).then_some(value);
        }
        if graph[value].op != Op::Convert(Type::Long) {
            return None;
        }
        let widened = graph.resolve(graph[value].args[0]);
        (to == Type::Int && graph.kind(widened) == Kind::Int).then_some(widened)
    }

    fn fold_math(&mut self, node: Value, math: Math) -> Option<Value> {
        let graph = &mut self.graph;
        let (kind, bits) = (graph.kind(node), graph.as_bits(graph[node].args[0])?);
        let result = match (math, kind) {
            (Math::Reinterpret, _) => bits,
            (Math::Negate, Kind::Int | Kind::Long) => bits.wrapping_neg(),
            (Math::Min, Kind::Int | Kind::Long) => bits.min(graph.as_bits(graph[node].args[1])?),
            (Math::Max, Kind::Int | Kind::Long) => bits.max(graph.as_bits(graph[node].args[1])?),
            (Math::LeadingZeros, Kind::Int) => (bits as i32).leading_zeros().into(),
            _ => return None,
        };
        Some(graph.bits(kind, result))
    }

    fn fold_load(&mut self, node: Value, access: Access) -> Option<Value> {
        let base = self.graph[node].args[0];
        let object = self.graph.as_constant(base).filter(|object| !matches!(object, Constant::Bits(_)))?;
        let (offset, is_stable, has_stable_elements) = match (access.place, access.mode, object) {
            (Place::Field(holder, offset), Mode::Constant | Mode::Stable, _) => {
                // In code that a failing cast makes dead, the object may be of any class.
                let class = self.known(base).class?;
                if object != Constant::Mirror(holder) && !self.vm.is_subtype(class, holder) {
                    return None;
                }
                (offset, access.mode == Mode::Stable, access.mode == Mode::Stable)
            }
            (Place::Element, _, Constant::Object(array)) if self.graph[base].known.is_stable => {
                let index = self.graph.as_bits(self.graph[node].args[1])?;
                let class = self.vm.class_of(array);
                let element = self.vm.class(class).element?;
                let element = self.vm.class(element);
                if element.as_type() != access.ty || !(0..self.vm.length(array).into()).contains(&index) {
                    return None;
                }
                let offset = u32::try_from(ARRAY_BASE + index as usize * self.graph.size_of(access.ty)).ok()?;
                (offset, true, element.element.is_some())
            }
            _ => return None,
        };
        let constant = self.vm.read(object, offset, access.ty.letter(), is_stable)?;
        let value = self.graph.constant(Kind::of(access.ty)?, constant);
        self.graph[value].known.is_stable |= has_stable_elements && matches!(constant, Constant::Object(_));
        Some(value)
    }
}
