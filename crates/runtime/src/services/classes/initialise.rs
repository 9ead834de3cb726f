//! Class initialisation (JVMS 5.5).

use super::accounting::or_collect;
use crate::base::metadata::Array;
use crate::model::{Class, ClassRef, Event, Handle, Result, State, Thread, Thrown, Value, vm};
use crate::services::objects::exceptions::{ERROR, EXCEPTION_IN_INITIALIZER, NO_CLASS_DEF_FOUND};
use crate::services::objects::{known, strings};
use davit_abi::layout::NOT_DISPATCHED;
use davit_classfile::{Constant, access};
use smallvec::SmallVec;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// This many fit in the margin below the stack's limit.
const UNCHECKED_SUPERTYPES: u32 = 32;

impl Class {
    /// Returns once the class is initialised, or at once when this thread is the one initialising it.
    #[inline]
    pub fn initialise(&'static self, thread: &Thread) -> Result<()> {
        self.initialise_at(thread, 0)
    }

    /// `depth` subtypes are waiting for it.
    #[inline]
    fn initialise_at(&'static self, thread: &Thread, depth: u32) -> Result<()> {
        if self.is_usable_by(thread) { Ok(()) } else { thread.scope(|| self.initialise_slowly(thread, depth)) }
    }

    #[inline]
    pub fn is_usable_by(&self, thread: &Thread) -> bool {
        self.is_initialised() || self.initialiser.load(Relaxed) == thread.address()
    }

    #[cold]
    fn initialise_slowly(&'static self, thread: &Thread, depth: u32) -> Result<()> {
        // An overflow in a supertype would fail its subtype for good, so only a deep hierarchy checks again.
        if depth.is_multiple_of(UNCHECKED_SUPERTYPES) {
            thread.check_native_stack()?;
        }
        self.link(thread)?;
        if !self.has(access::ABSTRACT | access::INTERFACE) {
            let mut needing_tables = self.superclass_with_same_interfaces().into_iter().chain([self]);
            needing_tables.try_for_each(|class| class.fill_interface_tables(thread))?;
        }
        // A debugger that hears of the class sets its breakpoints before any of its code runs.
        let is_announced = |all: &[(ClassRef, usize)]| all.iter().any(|&(it, by)| it == self && by != thread.address());
        loop {
            let states = vm().tables.class_states.lock();
            match self.state() {
                State::Linked if is_announced(&states) => drop(states),
                State::Initialised => return Ok(()),
                State::Initialising => drop(states),
                State::Failed => {
                    drop(states);
                    let cause = self.failure.get().and_then(|slot| slot.get(thread));
                    let message = format!("Could not initialize class {self}");
                    return Err(thread.throw_with_cause(&NO_CLASS_DEF_FOUND, Some(&message), cause));
                }
                State::Linked | State::Loaded => {
                    self.initialiser.store(thread.address(), Relaxed);
                    self.block.state.store(State::Initialising as u8, Release);
                    break;
                }
            }
            thread.blocking(|| {
                vm().tables.initialisation_finished.wait_while(&mut vm().tables.class_states.lock(), |all| {
                    self.state() == State::Initialising || self.state() == State::Linked && is_announced(all)
                })
            });
        }
        self.admit_instances(thread);
        let outcome = self.run_initialisers(thread, depth + 1).map_err(|thrown| self.fail(thread, thrown));
        let _states = vm().tables.class_states.lock();
        self.initialiser.store(0, Relaxed);
        self.block.state.store(if outcome.is_ok() { State::Initialised } else { State::Failed } as u8, Release);
        vm().tables.initialisation_finished.notify_all();
        outcome
    }

    /// Must come before a linked class has any instance, as it does when the class is initialised. It may stop the world.
    pub(crate) fn admit_instances(&'static self, thread: &Thread) {
        if let Some(policy) = vm().policy.filter(|_| !self.has(access::ABSTRACT | access::INTERFACE)) {
            policy.admit_instances(thread, self);
        }
    }

    fn run_initialisers(&'static self, thread: &Thread, depth: u32) -> Result<()> {
        for field in self.fields().iter().filter(|field| field.is_static()) {
            let value = match field.constant_value(self.pool()).map(|index| self.pool().get(index)) {
                Some(Constant::Integer(value)) => Value::Int(value),
                Some(Constant::Long(value)) => Value::Long(value),
                Some(Constant::Float(value)) => Value::Float(value),
                Some(Constant::Double(value)) => Value::Double(value),
                Some(Constant::String(text)) => strings::intern_mutf8(thread, text)?.into(),
                _ => continue,
            };
            self.mirror().set_field(field, value);
        }
        if !self.is_interface() {
            self.superclass.map_or(Ok(()), |superclass| superclass.initialise_at(thread, depth))?;
            initialise_interfaces(thread, self, &mut Vec::new())?;
        }
        vm().events.post(Event::ClassInitialising(self));
        self.declared_method(b"<clinit>", b"()V").map_or(Ok(()), |method| thread.call(method, &[]).map(drop))
    }

    /// Remembers why, and wraps what is not an `Error`.
    fn fail(&'static self, thread: &Thread, thrown: Thrown) -> Thrown {
        let exception = thread.take_exception(thrown);
        match describe_failure(thread, exception).and_then(|cause| self.new_constant(thread, Some(cause))) {
            Ok(slot) => drop(self.failure.set(slot)),
            Err(thrown) => drop(thread.take_exception(thrown)),
        }
        if exception.is_instance_of(ERROR.get()) {
            return thread.throw_object(exception);
        }
        let wrapper = thread.construct(EXCEPTION_IN_INITIALIZER.get(), "(Ljava/lang/Throwable;)V", &[exception.into()]);
        wrapper.map_or_else(|thrown| thrown, |wrapper| thread.throw_object(wrapper))
    }
}

/// Initialises the superinterfaces that have default methods, each after its own.
fn initialise_interfaces(thread: &Thread, class: ClassRef, visited: &mut Vec<ClassRef>) -> Result<()> {
    if visited.len() as u32 >= UNCHECKED_SUPERTYPES {
        thread.check_native_stack()?;
    }
    for &interface in &class.interfaces {
        if !visited.contains(&interface) {
            visited.push(interface);
            initialise_interfaces(thread, interface, visited)?;
            if !interface.is_initialised() && interface.has_default_methods() {
                interface.initialise_at(thread, 1)?;
            }
        }
    }
    Ok(())
}

/// A stand-in for the exception with its stack trace, which holds none of its data.
fn describe_failure(thread: &Thread, exception: Handle) -> Result<Handle> {
    let detail = exception.get(&known::THROWABLE_MESSAGE).map(|text| format!(": {}", strings::to_rust(text)));
    let message =
        format!("Exception {}{} [in thread \"{}\"]", exception.class(), detail.unwrap_or_default(), thread.name());
    let error = thread.new_exception(&EXCEPTION_IN_INITIALIZER, Some(&message))?;
    error.set(&known::THROWABLE_BACKTRACE, exception.get(&known::THROWABLE_BACKTRACE));
    error.set(&known::THROWABLE_DEPTH, exception.get(&known::THROWABLE_DEPTH));
    Ok(error)
}

impl Class {
    /// Records every interface method's implementation, before the class has instances.
    pub(crate) fn fill_interface_tables(&'static self, thread: &Thread) -> Result<()> {
        if self.interface_tables.methods.get().is_some() {
            return Ok(());
        }
        let entries = || self.interface_tables.entries.iter();
        // Such a superclass has the same table, but for what this class declares.
        let inherited =
            self.superclass_with_same_interfaces().and_then(|superclass| superclass.interface_tables.methods.get());
        let mut addresses = Vec::with_capacity(inherited.map_or(0, |table| table.len()));
        let mut starts = SmallVec::<[u32; 16]>::new();
        for interface in entries().filter_map(|entry| self.linked_class(entry.interface)) {
            starts.push(addresses.len() as u32);
            for method in interface.methods().iter().filter(|method| method.index() != NOT_DISPATCHED) {
                let same = inherited.filter(|_| self.counterpart(method).is_none()).map(|table| table[addresses.len()]);
                addresses.push(same.unwrap_or_else(|| self.implementation_of(method).address()));
            }
        }
        let table = or_collect(thread, || Array::try_from_fn(addresses.len(), |index| addresses[index]))?;
        self.interface_tables.methods.get_or_init(|| {
            for (entry, start) in entries().filter(|entry| entry.interface != 0).zip(starts) {
                entry.methods.store(table.address() + 4 * start, Release);
            }
            table
        });
        Ok(())
    }
}
