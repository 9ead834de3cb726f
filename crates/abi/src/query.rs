//! The only way that the compiler sees the VM.
//!
//! A query never loads or initialises a class, and never runs Java. Classes, methods and heap constants are keys,
//! numbered in the order in which answers first mention them, and distinct keys are distinct things. So asking the
//! recorded questions again, in any process, both validates the code and rebuilds the table that relocates it.
//!
//! An answer stays true once given, unless it is revocable: the VM then invalidates the code before it becomes false.
//! `None` means "not known yet". The compiler then emits code that is right either way, as it does when a revocable
//! answer is no, so nothing is recorded.

use crate::probe::Edge;
use davit_classfile::flow::Flow;
use davit_classfile::{Code, Pool, Type, access};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

macro_rules! data {
    ($($item:item)*) => {
        $(#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)] $item)*
    };
}

data! {
    pub struct ClassKey(pub u32);
    pub struct MethodKey(pub u32);
    /// A heap constant other than a class mirror.
    pub struct ObjectKey(pub u32);
    /// A method, with the calls that it is inlined at. Only hints take one.
    pub struct ContextKey(pub u32);

    pub enum Constant {
        /// A primitive's bits, sign-extended unless it is a `char` or `float`. Null is 0.
        Bits(i64),
        Object(ObjectKey),
        Mirror(ClassKey),
    }

    pub struct ClassFacts {
        pub access: u16,
        pub depth: u32,
        pub instance_size: u32,
        /// An array's element class.
        pub element: Option<ClassKey>,
        /// The first character of the class's descriptor.
        pub letter: u8,
        pub is_finalizable: bool,
        /// Whether the collector treats instances specially, as it does subclasses of `Reference`.
        pub is_special: bool,
    }

    pub struct MethodFacts {
        pub holder: ClassKey,
        pub access: u16,
        /// `MethodBlock::index`.
        pub index: i32,
        /// In bytes; 0 without bytecode.
        pub code_size: u32,
        /// Whether the boot loader defined it.
        pub is_boot: bool,
        /// An agent has given it new bytecode, or looks at what its bytecode does.
        pub is_revised: bool,
        pub force_inline: bool,
        pub never_inline: bool,
        /// Whether `Thread.currentThread()` may change while it runs.
        pub changes_thread: bool,
        pub is_caller_sensitive: bool,
        /// It only passes a call on, so it is nobody's caller.
        pub is_intermediary: bool,
        /// A native method that `ThreadBlock::native_entry` can run.
        pub is_plain_native: bool,
        pub routine: Option<Routine>,
        /// Identifies the names, the bytecode and the constant pool.
        pub content: u128,
    }

    /// A System V function that takes a method's arguments and does its work. It neither throws nor reaches a safepoint.
    pub struct Routine {
        /// In `ThreadBlock::stubs`.
        pub index: u8,
        pub effect: Effect,
    }

    /// Unless it is pure, a routine gives a long: the method's int, or `DECLINED` if it has done nothing.
    pub enum Effect {
        /// The result depends on nothing but primitive arguments.
        Pure,
        Reads,
        Writes,
    }

    /// A class of the Vector API, whose instances keep their lanes in an array.
    pub struct VectorFacts {
        pub role: VectorRole,
        /// The descriptors of a lane, and of the array's elements.
        pub lane: u8,
        pub element: u8,
        pub count: u8,
        /// Of the field that holds the array.
        pub offset: u32,
        /// The JDK's, which decides how operations are numbered and what arguments they take.
        pub release: u16,
    }

    pub enum VectorRole {
        Vector,
        Mask,
        Shuffle,
    }

    pub struct FieldFacts {
        pub holder: ClassKey,
        /// In the instance, or for a static field in the holder's mirror.
        pub offset: u32,
        pub is_volatile: bool,
        /// A static final, or a final that not even reflection may write.
        pub is_constant: bool,
        /// `@Stable`: constant once it is not zero, and so are the elements of the arrays in it.
        pub is_stable: bool,
        /// A call site's target, which natives change, though seldom.
        pub is_target: bool,
        /// It says that a memory session is open, which another thread may change at any safepoint.
        pub is_watched: bool,
    }

    pub struct CallFacts {
        pub target: MethodKey,
        /// Whether the receiver's class selects the method to run.
        pub is_dispatched: bool,
        /// A constant that is passed after the arguments.
        pub appendix: Option<Constant>,
        /// An interface that the receiver must be checked to implement.
        pub interface: Option<ClassKey>,
    }

    /// What code has to do for the agents that look at it.
    #[derive(Default)]
    pub struct Scrutiny {
        /// Whoever stops a thread can read and replace its frames.
        pub keeps_frames: bool,
        /// Exceptions are thrown by the interpreter.
        pub shows_exceptions: bool,
        /// Only bytecode allocates inline.
        pub shows_allocations: bool,
    }

    pub enum KnownClass {
        Object,
        Class,
        /// By the element's descriptor.
        PrimitiveArray(u8),
    }

    pub enum KnownField {
        MethodHandleForm,
        LambdaFormEntry,
        MemberNameTarget,
        DowncallStub,
        ScopedValueCache,
    }
}

pub const DECLINED: i64 = i64::MIN;

impl MethodKey {
    /// The method being compiled.
    pub const ROOT: MethodKey = MethodKey(0);
}

impl ClassFacts {
    pub fn is_interface(&self) -> bool {
        self.access & access::INTERFACE != 0
    }

    pub fn as_type(&self) -> Type {
        Type::of(&[self.letter])
    }
}

impl MethodFacts {
    pub fn has(&self, access: u16) -> bool {
        self.access & access != 0
    }
}

/// How a profile names a class. Any class that answers to it will do, since code tests for it before relying on it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ClassName {
    #[serde(with = "serde_bytes")]
    pub name: Vec<u8>,
    /// Tells namesakes apart, within the compilation that was given the hint.
    pub ordinal: u32,
}

#[derive(Clone, Copy)]
pub struct Names {
    pub class: &'static [u8],
    pub method: &'static [u8],
    pub descriptor: &'static [u8],
}

#[derive(Clone, Copy)]
pub struct Body {
    pub code: &'static Code<'static>,
    pub pool: &'static Pool<'static>,
    pub flow: &'static Flow,
}

/// The classes that a call or a type check has seen, or the arrays that have been stored into.
#[derive(Clone, Debug, Default)]
pub struct Receivers {
    /// With their counts, the commonest first.
    pub classes: Vec<(ClassName, u32)>,
    /// How often it saw any other.
    pub others: u32,
    pub has_null: bool,
}

/// What needs no record: text that `MethodFacts::content` covers, and hints that only affect speed.
pub trait Unrecorded {
    fn names(&mut self, method: MethodKey) -> Names;
    /// For a method that has bytecode.
    fn body(&mut self, method: MethodKey) -> Body;
    /// How often a conditional branch was taken, and how often not.
    fn branch_counts(&mut self, method: MethodKey, bci: u16) -> Option<[u32; 2]>;
    /// A count for each case in the bytecode's order, and then the default's.
    fn switch_counts(&mut self, method: MethodKey, bci: u16) -> Option<Vec<u32>>;
    fn context(&mut self, call: Option<(ContextKey, u16)>, method: MethodKey) -> ContextKey;
    /// What probing code has counted for each of an instruction's edges. A count is 0 only if the edge is unlikely ever to
    /// be taken here.
    fn measured(&mut self, context: ContextKey, bci: u16, edges: &[Edge]) -> Option<Vec<u32>>;
    fn receivers(&mut self, context: ContextKey, bci: u16) -> Receivers;
    /// A subtype of `class` whose implementation of a dispatched method is the only one among them so far.
    fn sole_implementor(&mut self, class: ClassKey, method: MethodKey) -> Option<ClassName>;
    /// Whether compiled code has had to leave for the interpreter here.
    fn speculation_failed(&mut self, method: MethodKey, bci: u16) -> bool;
}

/// Whether recorded code may run in this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Validity {
    Holds,
    Fails,
    /// It depends on something that has not been linked or initialised yet.
    NotYet,
}

/// Passes questions on to the VM, and keeps the answers.
pub struct Recorder<'vm> {
    pub vm: &'vm mut dyn Queries,
    record: Vec<Fact>,
    recorded: FxHashSet<Fact>,
}

impl<'vm> Recorder<'vm> {
    pub fn new(vm: &'vm mut dyn Queries) -> Self {
        Self { vm, record: Vec::new(), recorded: FxHashSet::default() }
    }

    pub fn finish(self) -> Vec<Fact> {
        self.record
    }

    fn keep(&mut self, fact: Fact) {
        if self.recorded.insert(fact.clone()) {
            self.record.push(fact);
        }
    }
}

/// Asks a record's questions of `vm`, which knows only the root method so far.
pub fn replay(record: &[Fact], vm: &mut dyn Queries) -> Validity {
    record.iter().map(|fact| fact.check(vm)).find(|&validity| validity != Validity::Holds).unwrap_or(Validity::Holds)
}

macro_rules! queries {
    (
        always { $($(#[$doc:meta])* $fact:ident: fn $name:ident($($arg:ident: $ty:ty),*) -> $answer:ty;)* }
        once known { $($(#[$doc2:meta])* $fact2:ident: fn $name2:ident($($arg2:ident: $ty2:ty),*) -> $answer2:ty;)* }
        revocable { $($(#[$doc3:meta])* $fact3:ident: fn $name3:ident($($arg3:ident: $ty3:ty),*);)* }
    ) => {
        pub trait Queries: Unrecorded {
            $($(#[$doc])* fn $name(&mut self, $($arg: $ty),*) -> $answer;)*
            $($(#[$doc2])* fn $name2(&mut self, $($arg2: $ty2),*) -> Option<$answer2>;)*
            $($(#[$doc3])* fn $name3(&mut self, $($arg3: $ty3),*) -> bool;)*
        }

        /// A question's arguments, then its answer.
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Fact {
            $($fact($($ty,)* $answer),)*
            $($fact2($($ty2,)* $answer2),)*
            $($fact3($($ty3,)*),)*
        }

        impl Recorder<'_> {
            $(pub fn $name(&mut self, $($arg: $ty),*) -> $answer {
                let answer = self.vm.$name($($arg),*);
                self.keep(Fact::$fact($($arg,)* answer));
                answer
            })*
            $(pub fn $name2(&mut self, $($arg2: $ty2),*) -> Option<$answer2> {
                let answer = self.vm.$name2($(Clone::clone(&$arg2)),*)?;
                self.keep(Fact::$fact2($($arg2,)* answer));
                Some(answer)
            })*
            $(pub fn $name3(&mut self, $($arg3: $ty3),*) -> bool {
                let holds = self.vm.$name3($($arg3),*);
                if holds {
                    self.keep(Fact::$fact3($($arg3,)*));
                }
                holds
            })*
        }

        impl Fact {
            fn check(&self, vm: &mut dyn Queries) -> Validity {
                let same = match self.clone() {
                    $(Fact::$fact($($arg,)* answer) => Some(vm.$name($($arg),*) == answer),)*
                    $(Fact::$fact2($($arg2,)* answer) => vm.$name2($($arg2),*).map(|now| now == answer),)*
                    $(Fact::$fact3($($arg3,)*) => Some(vm.$name3($($arg3),*)),)*
                };
                same.map_or(Validity::NotYet, |same| if same { Validity::Holds } else { Validity::Fails })
            }
        }
    };
}

queries! {
    always {
        Method: fn method(method: MethodKey) -> MethodFacts;
        Class: fn class(class: ClassKey) -> ClassFacts;
        Known: fn known_class(which: KnownClass) -> ClassKey;
        Subtype: fn is_subtype(class: ClassKey, of: ClassKey) -> bool;
        ClassOf: fn class_of(object: ObjectKey) -> ClassKey;
        /// Of an array.
        Length: fn length(array: ObjectKey) -> i32;
        BiasedLocking: fn uses_biased_locking() -> bool;
        WideReferences: fn has_wide_references() -> bool;
        /// A change invalidates all code.
        Scrutiny: fn scrutiny() -> Scrutiny;
    }
    once known {
        /// Answers `true` or not at all.
        Initialised: fn is_initialised(class: ClassKey) -> bool;
        Named: fn class_named(name: ClassName) -> ClassKey;
        ArrayOf: fn array_of(element: ClassKey) -> ClassKey;
        Offset: fn known_offset(field: KnownField) -> u32;
        Vector: fn vector_class(class: ClassKey) -> VectorFacts;
        /// The class that the instruction names, or for `anewarray` makes.
        LinkedClass: fn linked_class(method: MethodKey, bci: u16) -> ClassKey;
        /// The class that a row of the exception table catches.
        CatchClass: fn catch_class(method: MethodKey, row: u16) -> ClassKey;
        LinkedField: fn linked_field(method: MethodKey, bci: u16) -> FieldFacts;
        LinkedCall: fn linked_call(method: MethodKey, bci: u16) -> CallFacts;
        /// The class that an `invokevirtual` names, which the verifier has checked its receiver against.
        NamedReceiver: fn named_receiver(method: MethodKey, bci: u16) -> ClassKey;
        LinkedConstant: fn linked_constant(method: MethodKey, bci: u16) -> Constant;
        /// What a dispatched call runs on an instance of exactly `class`.
        Select: fn select(class: ClassKey, method: MethodKey) -> MethodKey;
        /// A field or element that the caller knows to be constant, or stable if `unless_zero`, or that its code
        /// compares with the answer.
        Read: fn read(object: Constant, offset: u32, letter: u8, unless_zero: bool) -> Constant;
        /// The method that a `MemberName` names.
        MemberTarget: fn member_target(member: ObjectKey) -> MethodKey;
        /// The method that `invokeBasic` on a `MethodHandle` may run.
        HandleTarget: fn handle_target(handle: ObjectKey) -> MethodKey;
    }
    revocable {
        /// Whether a dispatched call runs `target` on every instance of `class`.
        SoleTarget: fn is_sole_target(class: ClassKey, method: MethodKey, target: MethodKey);
    }
}
