//! The JDK's classes and members, named in statics and found on first use.
//!
//! Finding one loads a boot class at most, which neither runs Java nor collects. A missing one is a panic: use `probe`
//! for those that some releases lack.

use crate::model::{ClassRef, FieldRef, FieldValue, Handle, Loader, MethodRef, Result, Thread};
use std::marker::PhantomData;
use std::sync::OnceLock;

/// Lookups may nest, so this holds no lock while it makes one.
#[inline]
fn cached<T: Copy>(cell: &OnceLock<T>, find: impl FnOnce() -> T) -> T {
    cell.get().copied().unwrap_or_else(|| {
        let found = find();
        *cell.get_or_init(|| found)
    })
}

pub struct KnownClass {
    pub name: &'static str,
    found: OnceLock<ClassRef>,
}

impl KnownClass {
    pub const fn new(name: &'static str) -> KnownClass {
        KnownClass { name, found: OnceLock::new() }
    }

    #[inline]
    pub fn get(&self) -> ClassRef {
        cached(&self.found, || self.probe().unwrap_or_else(|| panic!("the JDK has no usable class {}", self.name)))
    }

    #[cold]
    pub fn probe(&self) -> Option<ClassRef> {
        let thread = Thread::current();
        thread.loading_quietly(|| Loader::boot().find(thread, self.name.as_bytes())).ok()?
    }

    pub fn initialised(&self, thread: &Thread) -> Result<ClassRef> {
        self.get().initialise(thread).map(|()| self.get())
    }
}

/// A field that holds a `T`: `Option<Handle>` or a `Primitive`.
pub struct KnownField<T> {
    class: &'static KnownClass,
    name: &'static str,
    found: OnceLock<FieldRef>,
    value: PhantomData<fn() -> T>,
}

impl<T: FieldValue> KnownField<T> {
    pub const fn new(class: &'static KnownClass, name: &'static str) -> Self {
        KnownField { class, name, found: OnceLock::new(), value: PhantomData }
    }

    #[inline]
    pub fn get(&self) -> FieldRef {
        cached(&self.found, || {
            self.probe().unwrap_or_else(|| panic!("the JDK has no usable field {}.{}", self.class.name, self.name))
        })
    }

    #[cold]
    pub fn probe(&self) -> Option<FieldRef> {
        self.class.probe()?.field_named(self.name.as_bytes()).filter(|field| T::accepts(field.value_type))
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.get().offset as usize
    }

    pub fn get_static(&self) -> T {
        self.get().holder().mirror().get(self)
    }

    pub fn set_static(&self, value: T) {
        self.get().holder().mirror().set(self, value);
    }
}

pub struct KnownMethod {
    class: &'static KnownClass,
    name: &'static str,
    descriptor: &'static str,
    found: OnceLock<MethodRef>,
}

impl KnownMethod {
    pub const fn new(class: &'static KnownClass, name: &'static str, descriptor: &'static str) -> KnownMethod {
        KnownMethod { class, name, descriptor, found: OnceLock::new() }
    }

    #[inline]
    pub fn get(&self) -> MethodRef {
        let missing = || panic!("the JDK has no method {}.{}{}", self.class.name, self.name, self.descriptor);
        cached(&self.found, || self.probe().unwrap_or_else(missing))
    }

    #[cold]
    pub fn probe(&self) -> Option<MethodRef> {
        self.class.probe()?.declared_method(self.name.as_bytes(), self.descriptor.as_bytes())
    }
}

impl Handle {
    #[inline]
    pub fn get<T: FieldValue>(self, field: &KnownField<T>) -> T {
        // SAFETY: `offset_of` checks the object, and `KnownField` the type.
        unsafe { T::read(self.raw(), self.offset_of(field.get())) }
    }

    #[inline]
    pub fn set<T: FieldValue>(self, field: &KnownField<T>, value: T) {
        // SAFETY: as in `get`.
        unsafe { value.write(self.raw(), self.offset_of(field.get())) }
    }
}

/// Declares classes and their fields:
///
/// ```text
/// known! {
///     pub STRING = "java/lang/String" { STRING_VALUE: Reference = "value", STRING_CODER: u8 = "coder" }
/// }
/// ```
#[macro_export]
macro_rules! known {
    ($($visibility:vis $class:ident = $name:literal { $($field:ident: $rust:tt = $field_name:literal),* $(,)? })*) => {$(
        $visibility static $class: $crate::KnownClass = $crate::KnownClass::new($name);
        $($visibility static $field: $crate::KnownField<$crate::known!(@type $rust)> =
            $crate::KnownField::new(&$class, $field_name);)*
    )*};
    (@type Reference) => { Option<$crate::Handle> };
    (@type $rust:ty) => { $rust };
}
