//! Calls: linking, dispatch, guesses at the receiver, and the method-handle linkers. Each pushes its result.

use super::Parser;
use super::state::{ALWAYS, Path};
use crate::ir::{Access, Args, Condition, End, Kind, Mode, Null, Op, Place, Search, Test, Value};
use davit_abi::MethodBlock;
use davit_abi::compiled::{Reason, Target, Tier};
use davit_abi::layout::{InterfaceEntry, VTABLE};
use davit_abi::query::{ClassKey, KnownField, MethodKey};
use davit_abi::stub::{Leaf, Stub};
use davit_classfile::bytecode::{BinaryOp, InvokeKind};
use davit_classfile::{MemberRef, Type, access, descriptor};
use std::mem::offset_of;

/// A receiver class needs this share of a site's calls to be worth a test.
const WORTH_A_TEST: f32 = 0.2;

/// A receiver that a dispatched call is likely to see.
struct Guess {
    class: ClassKey,
    method: MethodKey,
    /// Whether to test the vtable's entry instead of the class, which admits subclasses too.
    tests_method: bool,
    /// No class has another implementation.
    is_sole: bool,
    share: f32,
}

fn is_signature_polymorphic(member: &MemberRef) -> bool {
    const VAR_HANDLE_MODES: [&[u8]; 4] = [b"get", b"set", b"compareAnd", b"weakCompareAnd"];
    match member.class_name {
        b"java/lang/invoke/MethodHandle" => matches!(member.name, b"invoke" | b"invokeExact"),
        b"java/lang/invoke/VarHandle" => {
            VAR_HANDLE_MODES.iter().any(|mode| member.name.starts_with(mode))
                && !matches!(member.name, b"getClass" | b"getMethodHandle" | b"getMethodHandleUncached")
        }
        _ => false,
    }
}

impl Parser<'_, '_> {
    /// Without a kind, `invokedynamic`.
    pub fn invoke(&mut self, kind: Option<InvokeKind>, index: u16) -> Option<()> {
        let (pool, (method, bci)) = (self.frame().body.pool, self.site());
        let has_receiver = kind.is_some_and(|kind| kind != InvokeKind::Static);
        let slots = descriptor::parameter_slots(pool.descriptor(index)) + usize::from(has_receiver);
        let result = descriptor::return_type(pool.descriptor(index));
        let stack = &mut self.state.stack;
        let mut args: Args = stack.drain(stack.len() - slots..).filter(|&value| value != Value::NONE).collect();
        let member = kind.map(|_| pool.member(index));
        if let Some(member) = member
            && member.class_name == b"java/lang/invoke/MethodHandle"
            && self.vm.method(method).is_boot
            && self.invoke_linker(member.name, &args, result).is_some()
        {
            return Some(());
        }
        let is_ready = |parser: &mut Self, target| {
            let holder = parser.vm.method(target).holder;
            kind != Some(InvokeKind::Static) || parser.is_ready(holder)
        };
        let Some(call) = self.vm.linked_call(method, bci).filter(|call| is_ready(self, call.target)) else {
            let mut target = self.link_late()?;
            if has_receiver {
                self.check_null(args[0]);
            }
            if member.is_none_or(|member| is_signature_polymorphic(&member)) {
                let slot = self.with_constant(BinaryOp::Ushr, target, 32);
                args.push(self.load_absolute(Type::Reference, slot));
                target = self.with_constant(BinaryOp::And, target, u32::MAX.into());
            } else if matches!(kind, Some(InvokeKind::Virtual | InvokeKind::Interface)) {
                target = self.select_late(args[0], target);
            }
            self.call(target, &args, result);
            return Some(());
        };
        if has_receiver {
            self.check_null(args[0]);
        }
        args.extend(call.appendix.map(|appendix| self.graph.constant(Kind::Reference, appendix)));
        if call.is_dispatched {
            self.invoke_dispatched(call.target, call.interface, &args, result);
        } else {
            if let Some(interface) = call.interface {
                self.check_interface(args[0], interface);
            }
            self.invoke_bound(call.target, &args, result);
        }
        Some(())
    }

    pub fn call(&mut self, target: Value, args: &[Value], result: &[u8]) {
        let all: Args = std::iter::once(target).chain(args.iter().copied()).collect();
        let kind = Kind::of(Type::of(result));
        let value = self.append_throwing(Op::Call, kind, &all);
        if kind.is_some() {
            self.declare(value, result);
            self.push(value);
        }
    }

    pub fn call_method(&mut self, method: MethodKey, args: &[Value], result: &[u8]) {
        let target = self.graph.address(Target::Method(method));
        self.call(target, args, result);
    }

    /// Calls exactly this method, whose receiver has been checked.
    fn invoke_bound(&mut self, method: MethodKey, args: &[Value], result: &[u8]) {
        if self.expand_intrinsic(method, args, result).is_some() {
            return;
        }
        if self.is_worth_inlining(method, args, ALWAYS) {
            self.inline(method, args, Type::of(result));
        } else {
            self.call_method(method, args, result);
        }
    }

    fn select_late(&mut self, receiver: Value, method: Value) -> Value {
        let class = self.class_of(receiver);
        let target = self.append(Op::Leaf(Leaf::Select), Some(Kind::Long), &[class, method]);
        let is_missing = Condition::new(Test::Equal, target, self.graph.long(0));
        self.check_receiver(is_missing.negated(), receiver, |parser| {
            parser.meta(method, offset_of!(MethodBlock, holder))
        });
        target
    }

    fn check_receiver(&mut self, condition: Condition, receiver: Value, interface: impl FnOnce(&mut Self) -> Value) {
        let Some(fails) = self.fork(condition, ALWAYS) else { return };
        let holds = self.suspend();
        self.resume(fails);
        let interface = interface(self);
        self.append_throwing(Op::Stub(Stub::ThrowIncompatibleReceiver), None, &[receiver, interface]);
        self.end(End::Unreachable, &[], &[]);
        self.join(Vec::from_iter(holds));
    }

    fn check_interface(&mut self, receiver: Value, interface: ClassKey) {
        let args = [receiver, self.graph.address(Target::Class(interface))];
        let test = Test::Instance(Search::Interface, Null::Impossible);
        self.check(Condition { test, args, expected: true }, Stub::ThrowIncompatibleReceiver);
    }

    /// What the receiver's class has in the method's place.
    fn table_entry(&mut self, method: MethodKey, receiver: Value) -> Value {
        let facts = self.vm.method(method);
        let (class, offset) = (self.class_of(receiver), 4 * facts.index as usize);
        if !self.vm.class(facts.holder).is_interface() {
            return self.meta(class, VTABLE + offset);
        }
        let interface = self.graph.address(Target::Class(facts.holder));
        let entry = self.emit(Op::InterfaceEntry, Kind::Long, &[class, interface]);
        if !self.known(receiver).class.is_some_and(|class| self.vm.is_subtype(class, facts.holder)) {
            let found = self.meta(entry, offset_of!(InterfaceEntry, interface));
            self.check_receiver(Condition::new(Test::Equal, found, interface), receiver, |_| interface);
        }
        let methods = self.meta(entry, offset_of!(InterfaceEntry, methods));
        self.meta(methods, offset)
    }

    /// The method that instances of exactly `class` run, if they can be this call's receiver.
    fn selected(&mut self, class: ClassKey, method: MethodKey, interface: Option<ClassKey>) -> Option<MethodKey> {
        let needed = interface.unwrap_or(self.vm.method(method).holder);
        if self.vm.is_subtype(class, needed) { self.vm.select(class, method) } else { None }
    }

    fn invoke_dispatched(&mut self, method: MethodKey, interface: Option<ClassKey>, args: &[Value], result: &[u8]) {
        let (receiver, known) = (args[0], self.known(args[0]));
        if let Some(selected) = known.class.and_then(|class| self.selected(class, method, interface))
            && (known.is_exact || self.vm.method(selected).has(access::FINAL))
        {
            return self.invoke_bound(selected, args, result);
        }
        let (guesses, is_complete) = self.guess(method, interface, args);
        // Inlining one guess overwrites this, and the next may need it for an exit.
        let stack_before = self.stack_before.clone();
        let mut finished: Vec<Path> = Vec::new();
        let mut remaining = ALWAYS;
        for (index, guess) in guesses.iter().enumerate() {
            let (actual, expected) = match guess.tests_method {
                true => (self.table_entry(method, receiver), Target::Method(guess.method)),
                false => (self.class_of(receiver), Target::Class(guess.class)),
            };
            let condition = Condition::new(Test::Equal, actual, self.graph.address(expected));
            // Whatever has failed here before, it was not this guess, or the method would have another implementation.
            let is_certain = guess.is_sole && self.request.speculates;
            let others = if is_complete && index == guesses.len() - 1 && (is_certain || self.may_speculate()) {
                self.speculate(condition, Reason::UnexpectedClass);
                None
            } else {
                self.fork(condition, (guess.share / remaining).min(ALWAYS))
            };
            if self.block.is_some() {
                self.invoke_bound(guess.method, args, result);
                finished.extend(self.suspend());
            }
            let Some(others) = others else { return self.join(finished) };
            self.resume(others);
            self.stack_before.clone_from(&stack_before);
            remaining = (remaining - guess.share).max(f32::EPSILON);
        }
        let holder = self.vm.method(method).holder;
        if let Some(other) = interface.filter(|&interface| interface != holder) {
            self.check_interface(receiver, other);
        }
        let target = self.table_entry(method, receiver);
        self.call(target, args, result);
        self.join(finished);
    }

    /// The receivers worth a test, and whether no other has been seen.
    fn guess(&mut self, method: MethodKey, interface: Option<ClassKey>, args: &[Value]) -> (Vec<Guess>, bool) {
        let holder = self.vm.method(method).holder;
        let has_vtable_entry = interface.is_none() && !self.vm.class(holder).is_interface();
        let (classes, mut is_complete) = self.likely_receivers(args[0]);
        let sole = self.vm.vm.sole_implementor(method).filter(|_| self.request.tier != Tier::Baseline);
        let mut guesses: Vec<Guess> = Vec::new();
        if let Some(name) = sole
            && (classes.is_empty() || (has_vtable_entry && (classes.len() > 1 || !is_complete)))
            && let Some(class) = self.vm.class_named(name)
            && let Some(selected) = self.selected(class, method, interface)
        {
            guesses.push(Guess {
                class,
                method: selected,
                tests_method: has_vtable_entry,
                is_sole: true,
                share: ALWAYS,
            });
            is_complete = has_vtable_entry;
        } else {
            for (class, share) in classes {
                let Some(selected) = self.selected(class, method, interface) else {
                    is_complete = false;
                    continue;
                };
                match guesses.first_mut().filter(|first| first.method == selected && has_vtable_entry) {
                    Some(first) => (first.tests_method, first.share) = (true, first.share + share),
                    None => guesses.push(Guess { class, method: selected, tests_method: false, is_sole: false, share }),
                }
            }
        }
        let count = guesses.len();
        let saves_a_search = is_complete && !has_vtable_entry && count == 1;
        guesses.retain(|guess| {
            (guess.share >= WORTH_A_TEST || is_complete)
                && (saves_a_search
                    || self.is_identity_hash(guess.method)
                    || self.is_worth_inlining(guess.method, args, guess.share))
        });
        is_complete &= guesses.len() == count;
        if self.is_identity_hash(method) && !is_complete && guesses.iter().all(|guess| guess.method != method) {
            guesses.push(Guess {
                class: holder,
                method,
                tests_method: has_vtable_entry,
                is_sole: false,
                share: WORTH_A_TEST,
            });
        }
        (guesses, is_complete)
    }

    /// Classes with their shares of the calls, and whether that is all of them.
    fn likely_receivers(&mut self, receiver: Value) -> (Vec<(ClassKey, f32)>, bool) {
        if self.request.tier == Tier::Baseline {
            return (Vec::new(), false);
        }
        if let Some(class) = self.likely_class(receiver) {
            return (vec![(class, ALWAYS)], true);
        }
        let (caller, bci) = self.site();
        let profile = self.vm.vm.receivers(caller, bci);
        let total = profile.classes.iter().map(|seen| seen.1 as f32).sum::<f32>() + profile.others as f32;
        let count = profile.classes.len();
        let named = |(name, calls)| Some((self.vm.class_named(name)?, calls as f32 / total));
        let classes: Vec<_> = profile.classes.into_iter().filter_map(named).collect();
        let is_complete = profile.others == 0 && classes.len() == count && count > 0;
        (classes, is_complete)
    }

    /// A field that the VM knows by name.
    pub fn known_field(&mut self, object: Value, offset: u32, ty: Type) -> Value {
        let offset = self.graph.long(offset.into());
        self.load(Access { place: Place::Raw, ty, mode: Mode::Plain }, &[object, offset])
    }

    /// `invokeBasic` and the `linkTo` family. `None`, having done nothing, for any other method.
    fn invoke_linker(&mut self, name: &[u8], args: &[Value], result: &[u8]) -> Option<()> {
        let is_dispatched = match name {
            b"invokeBasic" | b"linkToStatic" | b"linkToSpecial" => false,
            b"linkToVirtual" | b"linkToInterface" => true,
            b"linkToNative" => return self.invoke_foreign(args, result),
            _ => return None,
        };
        let target_offset = self.vm.known_offset(KnownField::MemberNameTarget)?;
        let (member, args) = if name == b"invokeBasic" {
            let offsets = [
                self.vm.known_offset(KnownField::MethodHandleForm)?,
                self.vm.known_offset(KnownField::LambdaFormEntry)?,
            ];
            if let Op::Object(handle) = self.graph[args[0]].op
                && let Some(method) = self.vm.handle_target(handle)
            {
                self.invoke_bound(method, args, result);
                return Some(());
            }
            self.check_null(args[0]);
            (
                offsets.into_iter().fold(args[0], |object, offset| self.known_field(object, offset, Type::Reference)),
                args,
            )
        } else {
            let (&member, args) = args.split_last()?;
            if name != b"linkToStatic" {
                self.check_null(args[0]);
            }
            (member, args)
        };
        if let Op::Object(member) = self.graph[member].op
            && let Some(method) = self.vm.member_target(member)
        {
            let facts = self.vm.method(method);
            if is_dispatched && facts.index >= 0 {
                self.invoke_dispatched(method, None, args, result);
            } else {
                self.invoke_bound(method, args, result);
            }
            return Some(());
        }
        let target = self.known_field(member, target_offset, Type::Int);
        let target = self.convert(target, Type::Long);
        let target = if is_dispatched { self.select_late(args[0], target) } else { target };
        self.call(target, args, result);
        Some(())
    }

    /// The last argument is a `NativeEntryPoint`, whose stub is a method.
    fn invoke_foreign(&mut self, args: &[Value], result: &[u8]) -> Option<()> {
        let ((&entry_point, args), offset) = (args.split_last()?, self.vm.known_offset(KnownField::DowncallStub)?);
        let stub = self.known_field(entry_point, offset, Type::Long);
        self.call(stub, args, result);
        Some(())
    }

    /// Notes that a callee's receiver is an instance of the callee's class.
    pub fn know_receiver(&mut self, receiver: Value, holder: ClassKey) {
        let known = self.known(receiver);
        if !self.graph[receiver].op.is_constant() && !known.class.is_some_and(|class| self.vm.is_subtype(class, holder))
        {
            let known = self.receiver_of(holder);
            self.know(receiver, known);
        }
    }
}
