//! What resolution is sure to give, where that can be told without loading or throwing. The entry is then resolved.

use super::members::{look_up_field, look_up_method};
use super::polymorphic::polymorphic_intrinsic;
use crate::base::prebuilt;
use crate::model::{Class, ClassRef, Field, FieldRef, Method, MethodRef, may_access_class};
use crate::services::classes::constraints::constrained_names;
use davit_classfile::{access, tag};

impl Class {
    pub fn predict_class(&'static self, index: u16) -> Option<ClassRef> {
        self.resolved_class(index).or_else(|| {
            let name = self.pool().class_name(index);
            let class = if name == self.file.name { self.subject() } else { self.loader.find_loaded(name)? };
            may_access_class(self, class).then(|| self.settle(index, class.address()))?;
            self.resolved_class(index)
        })
    }

    /// Whether a class's entry is sure to resolve to a class of the image in use.
    #[inline]
    pub fn resolves_into_image(&'static self, index: u16) -> bool {
        let address = self.peek_class(index).or_else(|| self.predict_class(index).map(Class::address));
        address.is_some_and(|address| prebuilt::contains(address as usize))
    }

    pub fn predict_field(&'static self, index: u16) -> Option<FieldRef> {
        self.resolved_field(index).or_else(|| {
            let class = self.predict_class(self.pool().member_class(index))?;
            self.hinted_field(index, class).or_else(|| {
                self.accept_field(index, look_up_field(class, self.pool().name(index), self.pool().descriptor(index))?)
            })
        })
    }

    pub fn predict_method(&'static self, index: u16) -> Option<MethodRef> {
        self.resolved_method(index).or_else(|| {
            let class = self.predict_class(self.pool().member_class(index))?;
            self.hinted_method(index, class).or_else(|| {
                let (name, descriptor) = (self.pool().name(index), self.pool().descriptor(index));
                let method = look_up_method(class, name, descriptor)?;
                let is_right_kind = class.is_interface() == (self.pool().tag(index) == tag::INTERFACE_METHOD);
                let flags = if class.is_array() && name == b"clone" { access::PUBLIC } else { method.access };
                (is_right_kind && self.is_sure_to_link(index, method.holder(), flags, method.descriptor)).then(
                    || self.settle(index, polymorphic_intrinsic(method, descriptor).unwrap_or(method).address()),
                )?;
                self.resolved_method(index)
            })
        })
    }

    /// `named` is what the entry's class has resolved to.
    pub(super) fn hinted_field(&'static self, index: u16, named: ClassRef) -> Option<FieldRef> {
        // SAFETY: it is a field of `named` or of a supertype.
        self.accept_field(index, unsafe { &*(self.hint(index, named)? as usize as *const Field) })
    }

    pub(super) fn hinted_method(&'static self, index: u16, named: ClassRef) -> Option<MethodRef> {
        // SAFETY: it is a method of `named` or of a supertype.
        let method = unsafe { Method::at(self.hint(index, named)?) };
        self.is_sure_to_link(index, method.holder(), method.access, method.descriptor)
            .then(|| self.settle(index, method.address()))?;
        self.resolved_method(index)
    }

    fn accept_field(&'static self, index: u16, field: FieldRef) -> Option<FieldRef> {
        self.is_sure_to_link(index, field.holder(), field.access, field.descriptor)
            .then(|| self.settle(index, field.address()))?;
        self.resolved_field(index)
    }

    fn is_sure_to_link(&'static self, index: u16, holder: ClassRef, flags: u16, descriptor: &[u8]) -> bool {
        let is_accessible = if flags & access::PUBLIC != 0 || self.subject() == holder || self.reflection_accessor {
            true
        } else if flags & access::PRIVATE != 0 {
            self.subject().nest_host_if_known().is_some_and(|host| Some(host) == holder.nest_host_if_known())
        } else {
            let is_own = || self.pool().member_class(index) == self.file.this_class;
            self.shares_package_with(holder) || flags & access::PROTECTED != 0 && is_own()
        };
        let agree =
            |name| self.loader.find_loaded(name).is_some_and(|own| Some(own) == holder.loader.find_loaded(name));
        is_accessible && (std::ptr::eq(self.loader, holder.loader) || constrained_names(descriptor).all(agree))
    }
}
