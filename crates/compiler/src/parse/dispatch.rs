//! Calls whose receiver selects the method: by the class hierarchy, by a guess that is tested, or through a table.

use super::Parser;
use super::state::{ALWAYS, Path};
use crate::ir::{Condition, End, Kind, Null, Op, Search, Test, Value};
use davit_abi::MethodBlock;
use davit_abi::compiled::{Reason, Target, Tier};
use davit_abi::layout::{InterfaceEntry, VTABLE};
use davit_abi::query::{ClassKey, MethodKey};
use davit_abi::stub::{Leaf, Stub};
use davit_classfile::access;
use std::mem::offset_of;

/// A receiver class needs this share of a site's calls to be worth a test.
const WORTH_A_TEST: f32 = 0.15;
/// With more than this, the rare ones are left to the table.
const MOST_CERTAIN_GUESSES: usize = 3;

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

impl Parser<'_, '_> {
    pub fn select_late(&mut self, receiver: Value, method: Value) -> Value {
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

    pub fn check_interface(&mut self, receiver: Value, interface: ClassKey) {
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

    pub fn invoke_dispatched(&mut self, method: MethodKey, interface: Option<ClassKey>, args: &[Value], result: &[u8]) {
        let (receiver, known) = (args[0], self.known(args[0]));
        if let Some(selected) = known.class.and_then(|class| self.selected(class, method, interface))
            && (known.is_exact || self.vm.method(selected).has(access::FINAL))
        {
            return self.invoke_bound(selected, args, result);
        }
        if let Some(target) = self.sole_target(method, interface, known.class) {
            let is_foreseen = Condition::new(Test::Foreseen, receiver, self.graph.null());
            self.before_null_check(|parser| parser.speculate(is_foreseen, Reason::Lazy));
            return self.invoke_bound(target, args, result);
        }
        let (guesses, is_complete) = self.guess(method, interface, args);
        if !is_complete || guesses.len() > 1 || guesses[0].tests_method {
            self.count_receiver(receiver);
        }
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

    /// The method that every class so far would run for this call. The code then assumes that this stays so.
    fn sole_target(
        &mut self,
        method: MethodKey,
        interface: Option<ClassKey>,
        known: Option<ClassKey>,
    ) -> Option<MethodKey> {
        if self.request.tier < Tier::Optimised || !self.request.speculates {
            return None;
        }
        let (holder, (caller, bci)) = (self.vm.method(method).holder, self.site());
        // The verifier does not check that a receiver has an interface.
        let named = if interface.is_none() { self.vm.named_receiver(caller, bci) } else { None };
        let class =
            [Some(holder), named, known].into_iter().flatten().fold(None, |narrowest: Option<ClassKey>, class| {
                let facts = self.vm.class(class);
                let is_narrower = !facts.is_interface()
                    && facts.element.is_none()
                    && self.vm.is_subtype(class, narrowest.or(interface).unwrap_or(holder));
                if is_narrower { Some(class) } else { narrowest }
            })?;
        let inherited = self
            .vm
            .select(class, method)
            .filter(|&own| !self.vm.method(own).has(access::ABSTRACT) && self.vm.is_sole_target(class, method, own));
        inherited.or_else(|| {
            let implementor = self.vm.vm.sole_implementor(class, method)?;
            let implementor = self.vm.class_named(implementor)?;
            self.selected(implementor, method, interface).filter(|&other| self.vm.is_sole_target(class, method, other))
        })
    }

    /// The receivers worth a test, and whether no other has been seen.
    fn guess(&mut self, method: MethodKey, interface: Option<ClassKey>, args: &[Value]) -> (Vec<Guess>, bool) {
        let holder = self.vm.method(method).holder;
        let has_vtable_entry = interface.is_none() && !self.vm.class(holder).is_interface();
        let (classes, mut is_complete) = self.likely_receivers(args[0]);
        let sole = self.vm.vm.sole_implementor(holder, method).filter(|_| self.request.tier != Tier::Baseline);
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
                match guesses.iter_mut().find(|same| same.method == selected && has_vtable_entry) {
                    Some(same) => (same.tests_method, same.share) = (true, same.share + share),
                    None => guesses.push(Guess { class, method: selected, tests_method: false, is_sole: false, share }),
                }
            }
        }
        guesses.sort_by(|one, other| other.share.total_cmp(&one.share));
        let count = guesses.len();
        is_complete &= count <= MOST_CERTAIN_GUESSES;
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
        let (context, bci) = (self.frame().context, self.frame().bci);
        let profile = self.vm.vm.receivers(context, bci);
        let total = profile.classes.iter().map(|seen| seen.1 as f32).sum::<f32>() + profile.others as f32;
        let count = profile.classes.len();
        let named = |(name, calls)| Some((self.vm.class_named(name)?, calls as f32 / total));
        let classes: Vec<_> = profile.classes.into_iter().filter_map(named).collect();
        let is_complete = profile.others == 0 && classes.len() == count && count > 0;
        (classes, is_complete)
    }
}
