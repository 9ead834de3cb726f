//! Verification types, and when one may stand for another.

use std::rc::Rc;

use foldhash::{HashMap, HashMapExt};

use super::{Checked, FaultKind, Oracle, Question, ensure, fault};
use crate::budget::Budget;
use crate::parse::Text;
use crate::{ClassFile, Kind, Type, descriptor};

/// The type of one slot: array dimensions in the top byte, and below it a constant of this type, the index of a
/// `new` instruction, or an index into [`Types::entries`]. Equal types have equal bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Value(u32);

const DIMENSION: u32 = 1 << 24;
const FIRST_PRIMITIVE: u32 = 0x10;
const FIRST_NEW: u32 = 0x1_0000;
const FIRST_ENTRY: u32 = 0x2_0000;

/// The classes that the rules mention, which are the first entries.
const KNOWN_CLASSES: [&str; 8] = [
    "java/lang/Object",
    "java/lang/Throwable",
    "java/lang/Cloneable",
    "java/io/Serializable",
    "java/lang/String",
    "java/lang/Class",
    "java/lang/invoke/MethodType",
    "java/lang/invoke/MethodHandle",
];

impl Value {
    /// Unusable. Also the second local of a long or double.
    pub const TOP: Value = Value(0);
    /// The second stack slot of a long or double.
    pub const HALF: Value = Value(1);
    pub const NULL: Value = Value(2);
    pub const UNINITIALIZED_THIS: Value = Value(3);
    pub const RETURN_ADDRESS: Value = Value(4);
    pub const INT: Value = Value::primitive(Type::Int);
    pub const FLOAT: Value = Value::primitive(Type::Float);
    pub const LONG: Value = Value::primitive(Type::Long);
    pub const DOUBLE: Value = Value::primitive(Type::Double);
    pub const OBJECT: Value = Value(FIRST_ENTRY);
    pub const THROWABLE: Value = Value(FIRST_ENTRY + 1);
    const CLONEABLE: Value = Value(FIRST_ENTRY + 2);
    const SERIALIZABLE: Value = Value(FIRST_ENTRY + 3);
    pub const STRING: Value = Value(FIRST_ENTRY + 4);
    pub const CLASS: Value = Value(FIRST_ENTRY + 5);
    pub const METHOD_TYPE: Value = Value(FIRST_ENTRY + 6);
    pub const METHOD_HANDLE: Value = Value(FIRST_ENTRY + 7);

    /// Those narrower than int occur only as array elements.
    pub const fn primitive(element: Type) -> Value {
        Value(FIRST_PRIMITIVE + element as u32)
    }

    /// For references, `Object`.
    #[inline]
    pub fn of(kind: Kind) -> Value {
        [Value::INT, Value::LONG, Value::FLOAT, Value::DOUBLE, Value::OBJECT][kind as usize]
    }

    /// The result of the `new` at `bci`, until its constructor is called.
    pub fn uninitialized(bci: u16) -> Value {
        Value(FIRST_NEW + u32::from(bci))
    }

    pub fn new_site(self) -> Option<u16> {
        self.0.checked_sub(FIRST_NEW)?.try_into().ok()
    }

    #[inline]
    pub fn is_wide(self) -> bool {
        self == Value::LONG || self == Value::DOUBLE
    }

    /// An initialised object or array, or null.
    #[inline]
    pub fn is_object(self) -> bool {
        self.0 >= FIRST_ENTRY || self == Value::NULL
    }

    /// An object, initialised or not.
    #[inline]
    pub fn is_reference(self) -> bool {
        self.0 >= FIRST_NEW || self == Value::NULL || self == Value::UNINITIALIZED_THIS
    }

    pub fn dimensions(self) -> u8 {
        (self.0 / DIMENSION) as u8
    }

    /// `None` beyond 255 dimensions.
    pub fn array(self) -> Option<Value> {
        self.0.checked_add(DIMENSION).map(Value)
    }

    #[inline]
    pub fn component(self) -> Option<Value> {
        self.0.checked_sub(DIMENSION).map(Value)
    }
}

enum Entry<'a> {
    Class(&'a [u8]),
    /// Any one of these classes and arrays, which are sorted. Inference joins paths this way, where finding a
    /// common superclass would have to load them all.
    Union(Rc<[Value]>),
}

/// A method descriptor's types. The parameters are a range of [`Types::parameters`].
#[derive(Clone, Copy)]
pub(super) struct Signature {
    pub first: u32,
    pub end: u32,
    pub slots: u32,
    pub result: Option<Value>,
}

pub(super) struct Types<'a, 'o> {
    class: &'a ClassFile<'a>,
    oracle: Oracle<'o>,
    pub budget: Budget,
    /// The class being verified.
    pub this: Value,
    pub parameters: Vec<Value>,
    entries: Vec<Entry<'a>>,
    classes: HashMap<&'a [u8], Value>,
    unions: HashMap<Rc<[Value]>, Value>,
    /// By pool index, the type that a Class entry or a field descriptor names; `TOP` until it is needed.
    named: Vec<Value>,
    /// By the pool index of the descriptor.
    signatures: HashMap<u16, Signature>,
    assignable: HashMap<(Value, Value), bool>,
    /// By the pool index of the member.
    protected: HashMap<u16, bool>,
}

impl<'a, 'o> Types<'a, 'o> {
    pub fn new(class: &'a ClassFile<'a>, oracle: Oracle<'o>, budget: Budget) -> Checked<Self> {
        let expected = KNOWN_CLASSES.len() + class.pool.len() / 8;
        let mut types = Types {
            class,
            oracle,
            budget,
            this: Value::TOP,
            parameters: Vec::with_capacity(expected),
            entries: Vec::with_capacity(expected),
            classes: HashMap::with_capacity(expected),
            unions: HashMap::new(),
            named: vec![Value::TOP; class.pool.len()],
            signatures: HashMap::with_capacity(expected),
            assignable: HashMap::new(),
            protected: HashMap::new(),
        };
        for name in KNOWN_CLASSES {
            types.of_class(name.as_bytes())?;
        }
        types.this = types.of_class(class.name)?;
        Ok(types)
    }

    fn add(&mut self, entry: Entry<'a>) -> Checked<Value> {
        self.budget.spend(128)?;
        let value = FIRST_ENTRY + self.entries.len() as u32;
        ensure!(value < DIMENSION, "Class names too many types");
        self.entries.push(entry);
        Ok(Value(value))
    }

    fn of_class(&mut self, name: &'a [u8]) -> Checked<Value> {
        self.budget.spend(name.len())?;
        if let Some(&known) = self.classes.get(name) {
            return Ok(known);
        }
        let value = self.add(Entry::Class(name))?;
        self.classes.insert(name, value);
        Ok(value)
    }

    pub fn of_descriptor(&mut self, text: &'a [u8]) -> Checked<Value> {
        let dimensions = descriptor::dimensions(text);
        let element = match Type::of(&text[dimensions..]) {
            Type::Reference => self.of_class(descriptor::class_name(&text[dimensions..]))?,
            primitive if dimensions > 0 => Value::primitive(primitive),
            primitive => primitive.kind().map_or(Value::TOP, Value::of),
        };
        Ok(Value(element.0 + u32::from(dimensions as u8) * DIMENSION))
    }

    pub fn of_result(&mut self, text: &'a [u8]) -> Checked<Option<Value>> {
        (text != b"V").then(|| self.of_descriptor(text)).transpose()
    }

    #[inline]
    fn named(&mut self, index: u16, find: impl FnOnce(&mut Self) -> Checked<Value>) -> Checked<Value> {
        match self.named.get(usize::from(index)) {
            Some(&Value::TOP) => {
                let value = find(self)?;
                self.named[usize::from(index)] = value;
                Ok(value)
            }
            known => Ok(known.copied().unwrap_or_default()),
        }
    }

    /// The type that a Class entry names.
    #[inline]
    pub fn of_class_entry(&mut self, index: u16) -> Checked<Value> {
        self.named(index, |types| match types.class.pool.class_name(index) {
            array @ [b'[', ..] => types.of_descriptor(array),
            name => types.of_class(name),
        })
    }

    /// The type of the value that a Field or Dynamic entry stands for.
    #[inline]
    pub fn of_field_entry(&mut self, index: u16) -> Checked<Value> {
        let text = self.class.pool.descriptor_index(index);
        self.named(text, |types| types.of_descriptor(types.class.pool.utf8(text)))
    }

    /// The signature of a method or call-site entry.
    pub fn of_method_entry(&mut self, index: u16) -> Checked<Signature> {
        let index = self.class.pool.descriptor_index(index);
        if let Some(&known) = self.signatures.get(&index) {
            return Ok(known);
        }
        let (first, mut slots) = (self.parameters.len() as u32, 0);
        let mut parameters = descriptor::parameters(self.class.pool.utf8(index));
        for parameter in &mut parameters {
            let value = self.of_descriptor(parameter)?;
            self.parameters.push(value);
            slots += 1 + u32::from(value.is_wide());
        }
        let result = self.of_result(parameters.return_type())?;
        let signature = Signature { first, end: self.parameters.len() as u32, slots, result };
        self.signatures.insert(index, signature);
        Ok(signature)
    }

    fn entry(&self, value: Value) -> Option<&Entry<'a>> {
        self.entries.get(value.0.checked_sub(FIRST_ENTRY)? as usize)
    }

    /// The members of a union.
    #[inline]
    pub fn alternatives(&mut self, value: Value) -> Checked<Option<Rc<[Value]>>> {
        let Some(Entry::Union(members)) = self.entry(value) else { return Ok(None) };
        let members = members.clone();
        self.budget.spend(16 * members.len())?;
        Ok(Some(members))
    }

    /// The type of a slot that is `left` on one path and `right` on another.
    pub fn join(&mut self, left: Value, right: Value) -> Checked<Value> {
        match (left, right) {
            _ if left == right => return Ok(left),
            _ if !left.is_object() || !right.is_object() => return Ok(Value::TOP),
            (Value::NULL, other) | (other, Value::NULL) => return Ok(other),
            (Value::OBJECT, _) | (_, Value::OBJECT) => return Ok(Value::OBJECT),
            _ => self.budget.spend(128)?,
        }
        let mut members = Vec::new();
        for side in [left, right] {
            members.extend(self.alternatives(side)?.as_deref().unwrap_or(&[side]));
        }
        members.sort();
        members.dedup();
        if let Some(&known) = self.unions.get(members.as_slice()) {
            return Ok(known);
        }
        let members: Rc<[Value]> = members.into();
        let union = self.add(Entry::Union(members.clone()))?;
        self.unions.insert(members, union);
        Ok(union)
    }

    #[inline]
    pub fn is_assignable(&mut self, from: Value, to: Value) -> Checked<bool> {
        if from == to || to == Value::TOP {
            Ok(true)
        } else if !from.is_object() || to.0 < FIRST_ENTRY {
            Ok(false)
        } else if from == Value::NULL || to == Value::OBJECT {
            Ok(true)
        } else {
            self.is_subtype(from, to)
        }
    }

    /// Both are distinct classes or arrays, and `to` is not `Object`.
    fn is_subtype(&mut self, from: Value, to: Value) -> Checked<bool> {
        self.budget.spend(16)?;
        if let Some(&known) = self.assignable.get(&(from, to)) {
            return Ok(known);
        }
        self.budget.spend(1024)?;
        let answer = match (self.alternatives(from)?, from.component(), to.component()) {
            (Some(members), ..) => {
                members.iter().try_fold(true, |all, &member| Checked::Ok(all && self.is_assignable(member, to)?))?
            }
            (_, Some(from), Some(to)) => self.is_assignable(from, to)?,
            (_, Some(_), None) => to == Value::CLONEABLE || to == Value::SERIALIZABLE,
            (_, None, Some(_)) => false,
            // Any object may stand for an interface: calls check the receiver at run time.
            (_, None, None) => {
                let (from, to) = (self.name(from), self.name(to));
                self.ask(Question::Interface(to))? || self.ask(Question::Subclass(from, to))?
            }
        };
        self.assignable.insert((from, to), answer);
        Ok(answer)
    }

    pub fn is_protected_elsewhere(&mut self, member: u16, is_method: bool) -> Checked<bool> {
        if let Some(&known) = self.protected.get(&member) {
            return Ok(known);
        }
        let reference = self.class.pool.member(member);
        let is_array = reference.class_name.starts_with(b"[");
        let answer = !is_array && self.ask(Question::ProtectedElsewhere(reference, is_method))?;
        self.protected.insert(member, answer);
        Ok(answer)
    }

    fn ask(&mut self, question: Question) -> Checked<bool> {
        (self.oracle)(question).ok_or_else(|| fault(FaultKind::Hierarchy, String::new()))
    }

    /// The name of a class; empty for other types.
    fn name(&self, value: Value) -> &'a [u8] {
        if let Some(Entry::Class(name)) = self.entry(value) { name } else { b"" }
    }

    pub fn describe(&self, value: Value) -> String {
        let element = Value(value.0 % DIMENSION);
        let brackets = "[".repeat(value.dimensions().into());
        let plain = match value {
            Value::TOP => "top",
            Value::HALF => "the second half of a long or double",
            Value::NULL => "null",
            Value::UNINITIALIZED_THIS => "uninitializedThis",
            Value::RETURN_ADDRESS => "returnAddress",
            Value::INT => "integer",
            Value::FLOAT => "float",
            Value::LONG => "long",
            Value::DOUBLE => "double",
            _ => "",
        };
        match (self.entry(element), value.new_site()) {
            _ if !plain.is_empty() => plain.to_owned(),
            (_, Some(bci)) => format!("uninitialized {bci}"),
            (Some(Entry::Union(members)), _) => {
                members.iter().map(|&member| self.describe(member)).collect::<Vec<_>>().join(" or ")
            }
            (Some(Entry::Class(name)), _) if brackets.is_empty() => format!("'{}'", Text(name)),
            (Some(Entry::Class(name)), _) => format!("'{brackets}L{};'", Text(name)),
            (None, _) => {
                let letter = "ZBCSIFJD".chars().nth(element.0.wrapping_sub(FIRST_PRIMITIVE) as usize);
                format!("'{brackets}{}'", letter.unwrap_or('V'))
            }
        }
    }
}
