//! References that stay right when objects move, and checked access through them.

use super::{Class, ClassRef, FieldRef, Thread, Value};
use davit_abi::ObjRef;
use davit_abi::layout::{ARRAY_BASE, MIRRORED_CLASS, Shape};
use davit_classfile::Type;
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::panic::RefUnwindSafe;
use std::ptr::NonNull;

/// The address of a root, which is also what JNI calls a local reference.
///
/// It lasts until the enclosing `Thread::scope` ends, and every native method and runtime stub runs in one. Only what
/// is `Send` can leave a scope, and a handle is not. So this compiles:
///
/// ```
/// # use davit_runtime::{Handle, Thread};
/// fn first_length(thread: &Thread, rows: Handle) -> Option<usize> {
///     thread.scope(|| rows.element(0).map(Handle::length))
/// }
/// ```
///
/// But a handle can be neither the result of its scope,
///
/// ```compile_fail,E0277
/// # use davit_runtime::{Handle, Thread};
/// fn first(thread: &Thread, rows: Handle) -> Option<Handle> {
///     thread.scope(|| rows.element(0))
/// }
/// ```
///
/// nor be stored outside it:
///
/// ```compile_fail,E0277
/// # use davit_runtime::{Handle, Thread};
/// fn add_first(thread: &Thread, rows: Handle, found: &mut Vec<Handle>) {
///     thread.scope(|| found.extend(rows.element(0)))
/// }
/// ```
///
/// A lifetime would not say this: a new handle belongs to the innermost scope, not to that of the handle it came from.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(NonNull<ObjRef>, PhantomData<UnsafeCell<()>>);

// SAFETY: a scope's work may then borrow outer handles. Threads of the VM own what they are given, so none borrows one.
unsafe impl Sync for Handle {}

/// Work that holds no `Thread` and no `Handle`, so that it can neither reach a safepoint nor borrow an array again.
///
/// Both contain cells, which is what `RefUnwindSafe` finds, in a closure's captures too. Debug builds catch work that
/// asks for `Thread::current` instead.
pub trait AwayFromHeap: RefUnwindSafe {}

impl<T: RefUnwindSafe> AwayFromHeap for T {}

/// The Rust form of a field's or element's value. `u8` serves booleans and bytes.
///
/// # Safety
/// Every bit pattern is a valid value.
pub unsafe trait Primitive: Copy + Default + Send + Sync + RefUnwindSafe {}

macro_rules! primitives {
    ($($rust:ty)*) => {$(
        // SAFETY: it is a plain number.
        unsafe impl Primitive for $rust {}
    )*};
}
primitives!(u8 i8 u16 i16 i32 i64 f32 f64);

/// What a `KnownField` can hold.
pub trait FieldValue: Sized {
    fn accepts(value_type: Type) -> bool;
    /// # Safety
    /// The object has a field of this type at `offset`.
    unsafe fn read(object: ObjRef, offset: usize) -> Self;
    /// # Safety
    /// As for `read`.
    unsafe fn write(self, object: ObjRef, offset: usize);
}

impl<T: Primitive> FieldValue for T {
    fn accepts(value_type: Type) -> bool {
        value_type != Type::Reference && value_type.size() == size_of::<T>()
    }

    #[inline]
    unsafe fn read(object: ObjRef, offset: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { object.read(offset) }
    }

    #[inline]
    unsafe fn write(self, object: ObjRef, offset: usize) {
        // SAFETY: the caller's promise.
        unsafe { object.write(offset, self) }
    }
}

impl FieldValue for Option<Handle> {
    fn accepts(value_type: Type) -> bool {
        value_type == Type::Reference
    }

    #[inline]
    unsafe fn read(object: ObjRef, offset: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { object.read_ref(offset) }.map(|value| Thread::current().handle(value))
    }

    #[inline]
    unsafe fn write(self, object: ObjRef, offset: usize) {
        // SAFETY: the caller's promise.
        unsafe { object.write_ref(offset, self.map(Handle::raw)) }
    }
}

/// Whether both name one object.
impl PartialEq for Handle {
    fn eq(&self, other: &Handle) -> bool {
        self.raw() == other.raw()
    }
}

impl Handle {
    /// # Safety
    /// `root` holds an object, and the collector keeps it up to date for as long as the handle is used.
    #[inline(always)]
    pub unsafe fn at(root: *mut ObjRef) -> Handle {
        // SAFETY: the caller's promise.
        Handle(unsafe { NonNull::new_unchecked(root) }, PhantomData)
    }

    /// `None` when the root holds null.
    ///
    /// # Safety
    /// As for `at`, but the root may hold 0.
    #[inline(always)]
    pub unsafe fn from_slot(root: *mut u64) -> Option<Handle> {
        // SAFETY: the caller's promise.
        unsafe { (*root != 0).then(|| Handle::at(root.cast())) }
    }

    pub fn slot(self) -> *mut ObjRef {
        self.0.as_ptr()
    }

    #[inline(always)]
    pub fn raw(self) -> ObjRef {
        // SAFETY: the promise of `at`.
        unsafe { self.0.read() }
    }

    #[inline]
    pub fn class(self) -> ClassRef {
        Class::of(self.raw())
    }

    #[inline]
    pub fn is_instance_of(self, class: &Class) -> bool {
        self.class().is_subtype_of(class)
    }

    /// The class that this `java.lang.Class` stands for.
    #[inline]
    pub fn as_class(self) -> ClassRef {
        assert!(self.raw().class().shape == Shape::Mirror, "{} is not java.lang.Class", self.class());
        // SAFETY: it is a mirror, and keeps its class loaded.
        unsafe { Class::at(self.raw().read(MIRRORED_CLASS)) }
    }

    /// The offset of a field, once this object is known to have it. A static field is in its holder's mirror.
    #[inline]
    pub(crate) fn offset_of(self, field: FieldRef) -> usize {
        let holder = field.holder();
        let has_it = if field.is_static() { self == holder.mirror() } else { self.is_instance_of(holder) };
        assert!(has_it, "{} has no field {} of {holder}", self.class(), field.name.escape_ascii());
        field.offset as usize
    }

    pub fn get_field(self, field: FieldRef) -> Value {
        // SAFETY: `offset_of` checks the object.
        unsafe { Value::load(self.raw(), self.offset_of(field), field.value_type) }
    }

    /// The caller checks a reference's class.
    pub fn set_field(self, field: FieldRef, value: Value) {
        // SAFETY: `offset_of` checks the object.
        unsafe { value.store(self.raw(), self.offset_of(field), field.value_type) }
    }

    #[inline]
    pub fn length(self) -> usize {
        assert!(self.class().is_array(), "{} is not an array", self.class());
        // SAFETY: just checked.
        unsafe { self.raw().length() }
    }

    #[inline]
    pub(crate) fn element_offset(self, index: usize) -> (usize, Type) {
        assert!(index < self.length());
        let element_type = self.class().element().map_or(Type::Void, Class::value_type);
        (ARRAY_BASE + (index << self.raw().class().element_shift), element_type)
    }

    /// An element of an array of any type.
    pub fn load(self, index: usize) -> Value {
        let (offset, element_type) = self.element_offset(index);
        // SAFETY: the index is in range.
        unsafe { Value::load(self.raw(), offset, element_type) }
    }

    /// The caller checks a reference's class.
    pub fn store(self, index: usize, value: Value) {
        let (offset, element_type) = self.element_offset(index);
        // SAFETY: the index is in range.
        unsafe { value.store(self.raw(), offset, element_type) }
    }

    pub fn element(self, index: usize) -> Option<Handle> {
        self.load(index).reference()
    }

    pub fn set_element(self, index: usize, value: Option<Handle>) {
        self.store(index, value.into());
    }

    /// Lends the elements of a primitive array:
    ///
    /// ```
    /// # use davit_runtime::{Handle, Thread};
    /// fn clear(thread: &Thread, array: Handle) {
    ///     _ = thread.poll();
    ///     array.with_elements(|bytes: &mut [u8]| bytes.fill(0));
    /// }
    /// ```
    ///
    /// The borrow cannot span a safepoint, at which the array may move:
    ///
    /// ```compile_fail,E0277
    /// # use davit_runtime::{Handle, Thread};
    /// fn clear(thread: &Thread, array: Handle) {
    ///     array.with_elements(|bytes: &mut [u8]| {
    ///         _ = thread.poll();
    ///         bytes.fill(0);
    ///     });
    /// }
    /// ```
    #[inline]
    pub fn with_elements<T: Primitive, R>(self, access: impl FnOnce(&mut [T]) -> R + AwayFromHeap) -> R {
        #[cfg(debug_assertions)]
        let _borrow = Thread::current().borrow_heap();
        let class = self.raw().class();
        assert!(class.shape == Shape::Primitives && 1 << class.element_shift == size_of::<T>());
        // SAFETY: the array has that many elements of that size, and any bits are valid. Java threads may race on
        // them, as they may with any native code.
        access(unsafe { std::slice::from_raw_parts_mut((self.raw().address() + ARRAY_BASE) as _, self.raw().length()) })
    }

    pub fn to_vec<T: Primitive>(self) -> Vec<T> {
        self.with_elements(|elements| elements.to_vec())
    }
}
