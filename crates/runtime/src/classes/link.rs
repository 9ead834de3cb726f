//! Linking (JVMS 5.4): verification, and the loader constraints that overriding imposes.

use super::{Class, ClassRef, MethodRef, State, constraints};
use crate::exceptions::{CLASS_FORMAT, LINKAGE, VERIFY};
use crate::{Result, Thread, Thrown, Verification, resolve, stats, vm};
use davit_abi::layout::NOT_DISPATCHED;
use davit_classfile::access;
use davit_classfile::verify::{self, Failure};
use std::sync::atomic::Ordering::{AcqRel, Acquire};

impl Class {
    /// Threads may link a class at once; each finds the same.
    pub fn link(&'static self, thread: &Thread) -> Result<()> {
        if self.state() != State::Loaded {
            return Ok(());
        }
        thread.check_native_stack()?;
        self.superclass.iter().chain(&self.interfaces).try_for_each(|supertype| supertype.link(thread))?;
        if self.needs_verification() {
            stats::CLASSES_VERIFIED.add(1);
            verify::verify_class(&self.file, &mut Hierarchy { thread, class: self }).map_err(
                |failure| match failure {
                    Failure::Verify(message) => thread.throw(&VERIFY, message),
                    Failure::Format(message) => thread.throw(&CLASS_FORMAT, message),
                    Failure::Hierarchy(thrown) => thrown,
                },
            )?;
        }
        for method in self.methods().iter().filter(|_| self.may_have_subroutines()) {
            method.prepare().map_err(|cause| thread.throw(&VERIFY, format!("{cause} in '{method}'")))?;
        }
        if !self.loader.is_boot() && !self.is_interface() {
            self.constrain_overriding(thread)?;
        }
        _ = self.block.state.compare_exchange(State::Loaded as u8, State::Linked as u8, AcqRel, Acquire);
        Ok(())
    }

    pub(super) fn may_have_subroutines(&self) -> bool {
        self.file.major < 51
    }

    fn needs_verification(&self) -> bool {
        !self.reflection_accessor
            && match vm().config.verification {
                Verification::None => false,
                // What comes from the JDK's image is as trusted as the boot loader's classes are.
                Verification::Remote => !self.loader.is_boot() && !self.is_from_image(),
                Verification::All => true,
            }
    }

    /// Whether the class file is, byte for byte, the one that the JDK has under this name in this module.
    fn is_from_image(&self) -> bool {
        let module = self.module.name.as_deref().filter(|_| self.loader.is_permanent());
        module.is_some_and(|module| vm().image.class(module, &self.name) == Some(self.file.bytes))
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
            unsafe { require(super::Method::at(old), super::Method::at(new))? };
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

struct Hierarchy<'t> {
    thread: &'t Thread,
    class: ClassRef,
}

impl Hierarchy<'_> {
    fn load(&self, name: &[u8]) -> Result<ClassRef> {
        if name == self.class.file.name { Ok(self.class) } else { self.class.loader.load(self.thread, name) }
    }
}

impl verify::Hierarchy for Hierarchy<'_> {
    type Error = Thrown;

    fn is_interface(&mut self, name: &[u8]) -> Result<bool> {
        Ok(self.load(name)?.is_interface())
    }

    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool> {
        let ancestor = self.load(ancestor)?;
        Ok(self.load(name)?.is_subtype_of(ancestor))
    }

    fn is_protected_elsewhere(
        &mut self,
        class: &[u8],
        name: &[u8],
        descriptor: &[u8],
        is_method: bool,
    ) -> Result<bool> {
        if !self.class.lineage().skip(1).any(|superclass| *superclass.name == *class) {
            return Ok(false);
        }
        let class = self.load(class)?;
        let member = if is_method {
            class.lineage().find_map(|class| class.declared_method(name, descriptor)).map(|m| (m.access, m.holder()))
        } else {
            resolve::look_up_field(class, name, descriptor).map(|field| (field.access, field.holder()))
        };
        Ok(member
            .is_some_and(|(flags, holder)| flags & access::PROTECTED != 0 && !holder.shares_package_with(self.class)))
    }
}
