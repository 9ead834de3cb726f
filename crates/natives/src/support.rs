//! Small conversions that many native methods need.

use davit_classfile::Type;
use davit_runtime::services::objects::exceptions::{ILLEGAL_ARGUMENT, NEGATIVE_ARRAY_SIZE, NULL_POINTER};
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{ClassRef, Handle, KnownClass, KnownMethod, Result, Thread, Thrown, Value};
use std::ops::Range;

davit_runtime::known! {
    pub BUFFER = "java/nio/Buffer" { BUFFER_ADDRESS: i64 = "address", BUFFER_CAPACITY: i32 = "capacity" }
    pub DIRECT_BUFFER = "sun/nio/ch/DirectBuffer" {}
    pub INSTANTIATION_EXCEPTION = "java/lang/InstantiationException" {}
}

static DIRECT_BYTE_BUFFER: KnownClass = KnownClass::new("java/nio/DirectByteBuffer");
static WIDE_BUFFER_CONSTRUCTOR: KnownMethod = KnownMethod::new(&DIRECT_BYTE_BUFFER, "<init>", "(JJ)V");

#[inline]
pub fn required<T>(thread: &Thread, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| thread.throw_without_message(&NULL_POINTER))
}

pub fn illegal_argument(thread: &Thread, message: impl AsRef<str>) -> Thrown {
    thread.throw(&ILLEGAL_ARGUMENT, message)
}

/// `count` places from `start`, if they lie within `length`.
#[inline]
pub fn range_within(start: i32, count: i32, length: usize) -> Option<Range<usize>> {
    let (start, count) = (usize::try_from(start).ok()?, usize::try_from(count).ok()?);
    (start + count <= length).then_some(start..start + count)
}

pub fn new_array(thread: &Thread, element: ClassRef, length: i32) -> Result<Handle> {
    let length = usize::try_from(length).map_err(|_| thread.throw(&NEGATIVE_ARRAY_SIZE, length.to_string()))?;
    thread.new_array(element.array_class(thread)?, length)
}

/// An array of `element`s, with what `make` gives for each item.
pub fn array_from<T: Send, R: Into<Option<Handle>>>(
    thread: &Thread,
    element: ClassRef,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    mut make: impl FnMut(T) -> Result<R> + Send,
) -> Result<Handle> {
    let items = items.into_iter();
    let array = thread.new_array(element.array_class(thread)?, items.len())?;
    for (index, item) in items.enumerate() {
        thread.scope(|| make(item).map(|value| array.set_element(index, value.into())))?;
    }
    Ok(array)
}

pub fn elements(array: Handle) -> impl ExactSizeIterator<Item = Option<Handle>> {
    (0..array.length()).map(move |index| array.element(index))
}

pub fn class_array(thread: &Thread, classes: &[ClassRef]) -> Result<Handle> {
    array_from(thread, known::CLASS.get(), classes, |class| Ok(class.mirror()))
}

/// From modified UTF-8.
pub fn string_array(thread: &Thread, texts: &[impl AsRef<[u8]> + Sync]) -> Result<Handle> {
    array_from(thread, known::STRING.get(), texts, |text| strings::from_mutf8(thread, text.as_ref()))
}

/// From modified UTF-8.
pub fn optional_string(thread: &Thread, text: Option<&[u8]>) -> Result<Option<Handle>> {
    text.map(|text| strings::intern_mutf8(thread, text)).transpose()
}

pub fn optional_bytes(thread: &Thread, bytes: Option<&[u8]>) -> Result<Option<Handle>> {
    bytes.map(|bytes| thread.new_primitive_array(Type::Byte, bytes)).transpose()
}

/// A class's or package's name as class files spell it.
pub fn internal_name(name: Handle) -> Vec<u8> {
    let mut name = strings::to_mutf8(name);
    name.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = b'/');
    name
}

/// An instance on which no constructor has run.
pub fn allocate_instance(thread: &Thread, class: ClassRef) -> Result<Handle> {
    static ILLEGAL_ACCESS_EXCEPTION: KnownClass = KnownClass::new("java/lang/IllegalAccessException");
    if class.has(davit_classfile::access::ABSTRACT | davit_classfile::access::INTERFACE) {
        return Err(thread.throw(&INSTANTIATION_EXCEPTION, class.to_string()));
    }
    if class == known::CLASS.get() {
        return Err(thread.throw(&ILLEGAL_ACCESS_EXCEPTION, class.to_string()));
    }
    class.initialise(thread)?;
    thread.new_instance(class)
}

/// A `ByteBuffer` over memory that it does not own.
pub fn direct_buffer(thread: &Thread, address: usize, capacity: i64) -> Result<Handle> {
    let (descriptor, capacity) = match WIDE_BUFFER_CONSTRUCTOR.probe() {
        Some(_) => ("(JJ)V", Value::Long(capacity)),
        None => ("(JI)V", Value::Int(capacity as i32)),
    };
    thread.construct(DIRECT_BYTE_BUFFER.get(), descriptor, &[Value::Long(address as i64), capacity])
}
