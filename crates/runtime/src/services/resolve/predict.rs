//! What resolution is sure to give, where that can be told without loading, throwing or recording anything.

use super::members::{look_up_field, look_up_method};
use super::polymorphic::polymorphic_intrinsic;
use crate::model::{Class, ClassRef, FieldRef, MethodRef, may_access_class};
use crate::services::classes::constraints::constrained_names;
use davit_classfile::{Constant, access};

impl Class {
    pub fn predict_class(&'static self, index: u16) -> Option<ClassRef> {
        self.resolved_class(index).or_else(|| {
            let name = self.pool().class_name(index);
            let class = if name == self.file.name { self.subject() } else { self.loader.find_loaded(name)? };
            (!self.resolution_failed(index) && may_access_class(self, class)).then_some(class)
        })
    }

    pub fn predict_field(&'static self, index: u16) -> Option<FieldRef> {
        self.resolved_field(index).or_else(|| {
            let member = self.pool().member(index);
            let field = look_up_field(self.predict_class(member.class)?, member.name, member.descriptor)?;
            self.is_sure_to_link(index, field.holder(), field.access, field.descriptor).then_some(field)
        })
    }

    pub fn predict_method(&'static self, index: u16) -> Option<MethodRef> {
        self.resolved_method(index).or_else(|| {
            let member = self.pool().member(index);
            let class = self.predict_class(member.class)?;
            let method = look_up_method(class, member.name, member.descriptor)?;
            let is_right_kind = class.is_interface() == matches!(self.pool().get(index), Constant::InterfaceMethod(_));
            let flags = if class.is_array() && member.name == b"clone" { access::PUBLIC } else { method.access };
            (is_right_kind && self.is_sure_to_link(index, method.holder(), flags, method.descriptor))
                .then(|| polymorphic_intrinsic(method, member.descriptor).unwrap_or(method))
        })
    }

    fn is_sure_to_link(&'static self, index: u16, holder: ClassRef, flags: u16, descriptor: &[u8]) -> bool {
        let is_accessible = if flags & access::PUBLIC != 0 || self.subject() == holder || self.reflection_accessor {
            true
        } else if flags & access::PRIVATE != 0 {
            self.subject().nest_host_if_known().is_some_and(|host| Some(host) == holder.nest_host_if_known())
        } else {
            let is_own = || self.pool().member(index).class == self.file.this_class;
            self.shares_package_with(holder) || flags & access::PROTECTED != 0 && is_own()
        };
        let agree =
            |name| self.loader.find_loaded(name).is_some_and(|own| Some(own) == holder.loader.find_loaded(name));
        is_accessible
            && !self.resolution_failed(index)
            && (std::ptr::eq(self.loader, holder.loader) || constrained_names(descriptor).all(agree))
    }
}
