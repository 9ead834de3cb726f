//! What JNI and JVM TI call a `jmethodID` and a `jfieldID`.
//!
//! One is a member's address, under its class's serial number. JNI trusts it. An agent may keep one after its class has been
//! unloaded and its address used again, and the number tells that.

use super::{Class, ClassRef, Field, FieldRef, Method, MethodRef, Thread, vm};
use std::sync::atomic::Ordering::Relaxed;

/// In a method's id: it means this very version, and not whichever is current.
const IS_OBSOLETE: u64 = 1;

/// The default is null.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct MethodId(pub u64);

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct FieldId(pub u64);

fn id(class: ClassRef, address: usize) -> u64 {
    u64::from(class.serial.load(Relaxed)) << 32 | address as u64
}

/// The member that an id names, whose class the thread's scope then keeps loaded.
fn find<T>(thread: &Thread, id: u64, members: fn(ClassRef) -> &'static [T]) -> Option<&'static T> {
    let classes = vm().tables.classes.lock();
    let class = classes[classes.binary_search_by_key(&((id >> 32) as u32), |class| class.serial.load(Relaxed)).ok()?];
    let offset = (id as u32 as usize).checked_sub(members(class).as_ptr() as usize)?;
    members(class.held_by(thread)).get(offset / size_of::<T>()).filter(|_| offset.is_multiple_of(size_of::<T>()))
}

impl MethodId {
    /// A version that has been replaced by different code has one of its own.
    pub fn of(method: MethodRef) -> MethodId {
        let (named, tag) = if method.is_obsolete() { (method, IS_OBSOLETE) } else { (method.original(), 0) };
        MethodId(id(named.source(), named.address() as usize) | tag)
    }

    /// # Safety
    /// `of` has given it, and its class is still loaded.
    #[inline(always)]
    pub unsafe fn trusted(self) -> MethodRef {
        // SAFETY: the caller's promise.
        unsafe { Method::at((self.0 & !IS_OBSOLETE) as u32) }
    }

    /// The version that it means, unless it means nothing any more.
    pub fn checked(self, thread: &Thread) -> Option<MethodRef> {
        let method = find(thread, self.0 & !IS_OBSOLETE, Class::methods)?;
        let version = if self.0 & IS_OBSOLETE == 0 { method.current() } else { method };
        version.source().held_by(thread);
        Some(version)
    }
}

impl FieldId {
    pub fn of(field: FieldRef) -> FieldId {
        FieldId(id(field.holder(), std::ptr::from_ref(field) as usize))
    }

    /// # Safety
    /// As for a method's.
    #[inline(always)]
    pub unsafe fn trusted(self) -> FieldRef {
        // SAFETY: the caller's promise.
        unsafe { &*(self.0 as u32 as usize as *const Field) }
    }

    pub fn checked(self, thread: &Thread) -> Option<FieldRef> {
        find(thread, self.0, Class::fields)
    }
}
