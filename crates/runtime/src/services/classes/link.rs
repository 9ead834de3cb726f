//! Linking (JVMS 5.4): verification, and the loader constraints that overriding imposes.

use super::{constraints, verification};
use crate::base::config::Verification;
use crate::model::{Class, Event, Method, MethodRef, Result, State, Thread, Topic, is_selectable, vm};
use crate::services::objects::exceptions::{LINKAGE, VERIFY};
use davit_abi::layout::NOT_DISPATCHED;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

impl Class {
    /// Threads may link a class at once; each finds the same.
    pub fn link(&'static self, thread: &Thread) -> Result<()> {
        if self.state() != State::Loaded {
            return Ok(());
        }
        thread.check_native_stack()?;
        self.superclass.iter().chain(&self.interfaces).try_for_each(|supertype| supertype.link(thread))?;
        self.check_code(thread)?;
        if !self.loader.is_boot() && !self.is_interface() {
            self.constrain_overriding(thread)?;
        }
        let mut announced = vm().tables.class_states.lock();
        let is_first = self.block.state.compare_exchange(State::Loaded as u8, State::Linked as u8, AcqRel, Acquire);
        let announces = is_first.is_ok() && vm().events.wants(Topic::ClassPrepared) && !thread.loads_quietly.get();
        announced.extend(announces.then_some((self, thread.address())));
        drop(announced);
        if announces {
            thread.report_pending();
            vm().events.post(Event::ClassPrepared(self));
            vm().tables.class_states.lock().retain(|&(class, _)| class != self);
            vm().tables.initialisation_finished.notify_all();
        }
        Ok(())
    }

    pub(crate) fn check_code(&'static self, thread: &Thread) -> Result<()> {
        if self.needs_verification() {
            verification::verify(thread, self)?;
        }
        for method in self.methods().iter().filter(|_| self.may_have_subroutines()) {
            method.prepare().map_err(|cause| thread.throw(&VERIFY, format!("{cause} in '{method}'")))?;
        }
        Ok(())
    }

    fn needs_verification(&self) -> bool {
        !self.reflection_accessor
            && match vm().config.verification {
                Verification::None => false,
                // An agent's mistake must not become the VM's.
                Verification::Remote => {
                    !self.bytes.is_from_image && (self.original.is_some() || !self.loader.is_boot())
                }
                Verification::All => true,
            }
    }

    fn constrain_overriding(&'static self, thread: &Thread) -> Result<()> {
        let require = |old: MethodRef, new: MethodRef| {
            let (old_loader, new_loader) = (old.holder().loader, new.holder().loader);
            constraints::impose(old.descriptor, old_loader, new_loader).map_err(|name| {
                let message = format!(
                    "loader constraint violation for class {self}: when selecting overriding method '{new}' the class \
                     loader {new_loader} of the selected method's type {} and the class loader {old_loader} for its \
                     super type {} have different Class objects for the type {name} used in the signature ({})",
                    new.holder(),
                    old.holder(),
                    new.holder().origins(old.holder()),
                );
                thread.throw(&LINKAGE, message)
            })
        };
        let inherited = self.superclass.map_or(&[][..], Class::vtable);
        for (&old, &new) in inherited.iter().zip(self.vtable()).filter(|(old, new)| old != new) {
            // SAFETY: vtables hold methods of their class and its superclasses.
            unsafe { require(Method::at(old), Method::at(new))? };
        }
        if self.superclass_with_same_interfaces().is_some() {
            // What it inherits has been constrained already.
            let foreign =
                || self.all_interfaces.iter().filter(|interface| !std::ptr::eq(interface.loader, self.loader));
            let has_names = |method: MethodRef| constraints::constrained_names(method.descriptor).next().is_some();
            for new in self.methods().iter().filter(|method| is_selectable(method) && has_names(method)) {
                let implemented = foreign().filter_map(|interface| interface.counterpart(new));
                implemented.filter(|old| is_selectable(old)).try_for_each(|old| require(old, new))?;
            }
            return Ok(());
        }
        let methods = self.all_interfaces.iter().flat_map(|interface| interface.methods());
        for method in methods.filter(|method| method.index() != NOT_DISPATCHED) {
            if constraints::constrained_names(method.descriptor).next().is_some() {
                require(method, self.implementation_of(method))?;
            }
        }
        Ok(())
    }
}
