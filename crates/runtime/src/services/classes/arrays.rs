//! The classes that have no class file: arrays and primitive types.

use super::blueprint::Blueprint;
use super::definition::Definition;
use crate::model::{Class, ClassBytes, ClassKind, ClassRef, Loader, Result, Thread, vm};
use crate::services::objects::exceptions::ILLEGAL_ARGUMENT;
use crate::services::objects::known;
use davit_classfile::{ClassFile, Type, access, descriptor};
use std::sync::atomic::Ordering::{AcqRel, Acquire};

const TYPES: [Type; 9] = {
    use Type::*;
    [Boolean, Byte, Char, Short, Int, Float, Long, Double, Void]
};

pub(super) fn create_primitives(thread: &Thread) -> Result<()> {
    for value_type in TYPES {
        let blueprint = Blueprint {
            name: value_type.name().as_bytes().into(),
            kind: ClassKind::Primitive(value_type),
            access: access::PUBLIC | access::FINAL | access::ABSTRACT,
            loader: Loader::boot(),
            module: &vm().tables.java_base,
            superclass: None,
            interfaces: Box::default(),
            element: None,
            hidden: false,
            permanent: true,
            privileged: false,
            file: ClassFile::default(),
            bytes: ClassBytes::default(),
            original: None,
        };
        let class = blueprint.build(thread, &Definition::default())?;
        vm().tables.primitives[value_type as usize].get_or_init(|| class);
        if value_type != Type::Void {
            class.array_class(thread)?;
        }
    }
    known::OBJECT.get().array_class(thread).map(drop)
}

impl Class {
    /// The class of arrays of this one, which must not be `void`.
    #[inline]
    pub fn array_class(&'static self, thread: &Thread) -> Result<ClassRef> {
        self.array_class_if_made().map_or_else(|| thread.scope(|| self.make_array_class(thread)), Ok)
    }

    fn make_array_class(&'static self, thread: &Thread) -> Result<ClassRef> {
        if descriptor::dimensions(&self.name) == 255 {
            return Err(thread.throw(&ILLEGAL_ARGUMENT, "Array type has more than 255 dimensions"));
        }
        let blueprint = Blueprint {
            name: [b"[", &*self.descriptor()].concat().into(),
            kind: ClassKind::Array(self.value_type()),
            access: self.access & access::PUBLIC | access::FINAL | access::ABSTRACT,
            loader: self.loader,
            module: self.module,
            superclass: Some(known::OBJECT.get()),
            interfaces: [known::CLONEABLE.get(), known::SERIALIZABLE.get()].into(),
            element: Some(self),
            hidden: false,
            permanent: self.permanent,
            privileged: false,
            file: ClassFile::default(),
            bytes: ClassBytes::default(),
            original: None,
        };
        let array = blueprint.build(thread, &Definition::default())?;
        self.depend_on(thread, array)?;
        let earlier = self.block.array.compare_exchange(0, array.address(), AcqRel, Acquire).err();
        Ok(earlier.and_then(|address| self.linked_class(address)).unwrap_or(array))
    }
}
