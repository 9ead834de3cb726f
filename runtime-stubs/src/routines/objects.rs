//! What routines see of objects. A routine reaches no safepoint, so nothing moves while it has these.
//!
//! The library lets other threads race for an array. They can then spoil the result, as they would that of the Java code.

use davit_abi::ObjRef;
use davit_abi::layout::{ARRAY_BASE, MIRRORED_CLASS, Shape};
use davit_runtime::{Class, ClassRef};
use std::marker::PhantomData;
use std::ptr::{NonNull, slice_from_raw_parts_mut};
use std::sync::OnceLock;

/// It may be null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Object(Option<ObjRef>);

/// Null, or an array of primitives. Its bytes are read as `T`s, which for a UTF-16 string are not its own elements.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Array<T>(Object, PhantomData<T>);

/// By its name and descriptor. Each serves one class and its subclasses.
pub struct Field<T>(&'static str, &'static str, OnceLock<Option<usize>>, PhantomData<fn() -> T>);

impl<T> Field<T> {
    pub const fn new(name: &'static str, descriptor: &'static str) -> Self {
        Field(name, descriptor, OnceLock::new(), PhantomData)
    }

    /// `None` on a JDK that lacks it.
    fn locate(&self, object: Object) -> Option<(ObjRef, usize)> {
        let find = || {
            let field = object.class()?.lineage().find_map(|class| class.field_named(self.0.as_bytes()))?;
            (field.descriptor == self.1.as_bytes()).then_some(field.offset as usize)
        };
        Some((object.0?, (*self.2.get_or_init(find))?))
    }
}

impl Object {
    pub fn class(self) -> Option<ClassRef> {
        self.0.map(Class::of)
    }

    /// The class that a `Class` stands for.
    pub fn mirrored(self) -> Option<ClassRef> {
        let mirror = self.0.filter(|object| object.class().shape == Shape::Mirror)?;
        // SAFETY: a mirror has its class's address there, and keeps it loaded.
        Some(unsafe { Class::at(mirror.read(MIRRORED_CLASS)) })
    }

    pub fn int(self, field: &Field<i32>) -> Option<i32> {
        // SAFETY: `locate` has found such a field.
        field.locate(self).map(|(object, offset)| unsafe { object.read(offset) })
    }

    pub fn set_int(self, field: &Field<i32>, value: i32) {
        // SAFETY: as in `int`.
        field.locate(self).into_iter().for_each(|(object, offset)| unsafe { object.write(offset, value) });
    }

    pub fn object<T>(self, field: &Field<T>) -> Object {
        debug_assert!(field.1.starts_with(['L', '[']));
        // SAFETY: as in `int`.
        Object(field.locate(self).and_then(|(object, offset)| unsafe { object.read_ref(offset) }))
    }

    pub fn array<T>(self, field: &Field<Array<T>>) -> Array<T> {
        Array(self.object(field), PhantomData)
    }

    pub fn as_array<T>(self) -> Option<Array<T>> {
        self.class()?.element()?.is_primitive().then_some(Array(self, PhantomData))
    }
}

/// Part of an array. Borrowing it takes it, so two borrows need two spans, and `into` looks at those.
pub struct Span<T>(NonNull<[T]>);

impl<T: Copy> Array<T> {
    pub fn all(self) -> Option<Span<T>> {
        let array = self.0.0?;
        // SAFETY: it is an array.
        let size = unsafe { array.length() } << array.class().element_shift;
        NonNull::new(slice_from_raw_parts_mut((array.address() + ARRAY_BASE) as *mut T, size / size_of::<T>()))
            .map(Span)
    }

    pub fn span(self, start: i32, count: i32) -> Option<Span<T>> {
        let (all, start, count) = (self.all()?.0, usize::try_from(start).ok()?, usize::try_from(count).ok()?);
        // SAFETY: the range is inside the array.
        (start + count <= all.len())
            .then(|| Span(NonNull::slice_from_raw_parts(unsafe { all.cast().add(start) }, count)))
    }

    pub fn range(self, start: i32, end: i32) -> Option<Span<T>> {
        self.span(start, end.checked_sub(start)?)
    }

    /// Runs `work` on a copy of an array of this length, which then takes its place unless that declines.
    pub fn update<const N: usize, R>(self, work: impl FnOnce(&mut [T; N]) -> Option<R>) -> Option<R> {
        let mut copy = self.all()?.read().try_into().ok()?;
        let result = work(&mut copy)?;
        self.all()?.write().copy_from_slice(&copy);
        Some(result)
    }
}

/// An input, unless it is the output itself, and the output.
pub type Transfer<'a, I, O> = (Option<&'a [I]>, &'a mut [O]);

impl<T> Span<T> {
    pub fn read<'a>(self) -> &'a [T] {
        // SAFETY: see the module's comment. A routine that also writes uses `into`.
        unsafe { self.0.as_ref() }
    }

    pub fn write<'a>(mut self) -> &'a mut [T] {
        // SAFETY: as in `read`.
        unsafe { self.0.as_mut() }
    }

    fn addresses(&self) -> std::ops::Range<usize> {
        self.0.addr().get()..self.0.addr().get() + self.0.len() * size_of::<T>()
    }

    /// `None` if they overlap without being the same.
    pub fn into_same_or<'a, O>(self, output: Span<O>) -> Option<Transfer<'a, T, O>> {
        let (from, to) = (self.addresses(), output.addresses());
        let are_apart = from.end <= to.start || to.end <= from.start;
        (are_apart || from == to).then(|| (are_apart.then(|| self.read()), output.write()))
    }

    /// `None` if they overlap.
    pub fn into<'a, O>(self, output: Span<O>) -> Option<(&'a [T], &'a mut [O])> {
        let (input, output) = self.into_same_or(output)?;
        Some((input?, output))
    }
}
