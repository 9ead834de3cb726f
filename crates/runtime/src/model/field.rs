//! A field of a loaded class.

use super::{Class, ClassRef};
use davit_classfile::{Type, access};
use std::sync::atomic::Ordering::Relaxed;

pub type FieldRef = &'static Field;

pub struct Field {
    pub(crate) info: &'static davit_classfile::Field<'static>,
    pub(crate) holder: u32,
    /// In an instance or, for a static field, in the holder's mirror.
    pub offset: u32,
    pub value_type: Type,
}

/// Gives the name, descriptor, access flags and attributes.
impl std::ops::Deref for Field {
    type Target = davit_classfile::Field<'static>;

    fn deref(&self) -> &Self::Target {
        self.info
    }
}

impl Field {
    pub fn holder(&self) -> ClassRef {
        // SAFETY: a field lives inside its holder.
        unsafe { Class::at(self.holder) }
    }

    pub fn address(&self) -> u32 {
        std::ptr::from_ref(self) as usize as u32
    }

    pub fn has(&self, flags: u16) -> bool {
        self.access & flags != 0
    }

    /// The position in `Class::fields`.
    pub fn slot(&self) -> usize {
        (std::ptr::from_ref(self) as usize - self.holder().fields().as_ptr() as usize) / size_of::<Field>()
    }

    pub fn is_referent(&self) -> bool {
        self.name == b"referent" && self.holder().loader.is_boot() && &*self.holder().name == b"java/lang/ref/Reference"
    }

    /// Where a static field's value is. It never moves.
    pub fn static_address(&self) -> u32 {
        self.holder().block.mirror.load(Relaxed) + self.offset
    }

    /// Whether not even reflection may change it.
    pub fn is_trusted_final(&self) -> bool {
        self.has(access::FINAL) && (self.is_static() || self.holder().hidden || self.holder().is_record())
    }

    pub fn is_stable(&self) -> bool {
        self.holder().privileged && self.has_annotation(self.holder().pool(), b"Ljdk/internal/vm/annotation/Stable;")
    }
}
