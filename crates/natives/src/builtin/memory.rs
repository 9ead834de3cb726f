//! `jdk.internal.misc.Unsafe`. Its callers vouch for every address, as its name says.

use super::{loader, system};
use crate::arch;
use crate::reflection;
use crate::support::{allocate_instance, required};
use crate::typed::{Argument, Native, Outcome, native};
use davit_abi::barrier;
use davit_abi::layout::ARRAY_BASE;
use davit_runtime::services::objects::exceptions::INTERNAL;
use davit_runtime::services::objects::strings;
use davit_runtime::{ClassRef, Handle, KnownClass, Result, Thread, Value};
use std::sync::atomic::{AtomicI32, AtomicI64, Ordering::SeqCst, fence};
use std::time::Duration;

static INVALID_CLASS: KnownClass = KnownClass::new("java/io/InvalidClassException");

/// The `Unsafe` that a method is called on.
type This = Handle;
/// The object that an offset is relative to. Without one, the offset is an address.
type Base = Option<Handle>;

macro_rules! unsafe_natives {
    ($($name:literal $rust:ty),*; $($other:expr,)*) => {&[
        $(
            native(concat!("get", $name), get::<$rust>),
            native(concat!("get", $name, "Volatile"), get::<$rust>),
            native(concat!("put", $name), put::<$rust, false>),
            native(concat!("put", $name, "Volatile"), put::<$rust, true>),
        )*
        $($other),*
    ]};
}

pub static UNSAFE: &[Native] = unsafe_natives![
    "Int" i32, "Long" i64, "Boolean" bool, "Byte" i8, "Short" i16, "Char" u16, "Float" f32, "Double" f64;
    native("getReference", get_reference),
    native("getReferenceVolatile", get_reference),
    native("putReference", put_reference::<false>),
    native("putReferenceVolatile", put_reference::<true>),
    native("compareAndExchangeInt", exchange_int),
    native("compareAndExchangeLong", exchange_long),
    native("compareAndExchangeReference", exchange_reference),
    native("compareAndSetInt", |this: This, base: Base, offset: i64, old: i32, new: i32| {
        exchange_int(this, base, offset, old, new) == old
    }),
    native("compareAndSetLong", |this: This, base: Base, offset: i64, old: i64, new: i64| {
        exchange_long(this, base, offset, old, new) == old
    }),
    native("compareAndSetReference", |this: This, base: Handle, offset: i64, old: Base, new: Base| {
        exchange_reference(this, base, offset, old, new) == old
    }),
    native("loadFence", |_: This| ()),
    native("storeFence", |_: This| ()),
    native("fullFence", |_: This| fence(SeqCst)),
    native("allocateMemory0", |this: This, size: i64| reallocate(this, 0, size)),
    native("reallocateMemory0", reallocate),
    native("freeMemory0", free),
    native("setMemory0", fill),
    native("copyMemory0", copy),
    native("copySwapMemory0", copy_swapping),
    native("objectFieldOffset0", field_offset),
    native("staticFieldOffset0", field_offset),
    native("objectFieldOffset1", offset_of_named),
    native("staticFieldBase0", |_: This, field: Handle| reflection::field_of(field).holder()),
    native("arrayBaseOffset0", |thread: &Thread, _: This, class: ClassRef| element_size(thread, class).map(|_| ARRAY_BASE as i32)),
    native("arrayIndexScale0", |thread: &Thread, _: This, class: ClassRef| element_size(thread, class)),
    native("shouldBeInitialized0", |_: This, class: ClassRef| !class.is_initialised()),
    native("ensureClassInitialized0", |thread: &Thread, _: This, class: ClassRef| class.initialise(thread)),
    native("allocateInstance", |thread: &Thread, _: This, class: ClassRef| allocate_instance(thread, class)),
    native("defineClass0", define_class),
    native("throwException", |thread: &Thread, _: This, exception: Handle| Err::<(), _>(thread.throw_object(exception))),
    native("park", park),
    native("unpark", |_: This, target: Base| target.and_then(Thread::of).iter().for_each(|it| it.parker.unpark())),
    native("getLoadAverage0", load_average),
];

#[inline(always)]
fn address(base: Base, offset: i64) -> usize {
    base.map_or(0, |base| base.raw().address()).wrapping_add(offset as usize)
}

#[inline(always)]
fn completed<T>(thread: &Thread, access: Option<T>) -> Result<T> {
    access.ok_or_else(|| thread.throw(&INTERNAL, "a fault occurred in an unsafe memory access operation"))
}

/// A plain load is also a volatile one on this machine.
fn get<T: Argument>(thread: &Thread, _: This, base: Base, offset: i64) -> Result<T> {
    // SAFETY: the caller vouches for the address, and the bits then lie as in a slot.
    unsafe { T::read(thread, &mut completed(thread, arch::load(thread, address(base, offset), size_of::<T>()))?) }
}

fn put<T: Outcome, const VOLATILE: bool>(thread: &Thread, _: This, base: Base, offset: i64, value: T) -> Result<()> {
    // SAFETY: the caller vouches for the address.
    let stored = unsafe { arch::store(thread, address(base, offset), size_of::<T>(), value.bits()?) };
    if VOLATILE {
        fence(SeqCst);
    }
    completed(thread, stored)
}

/// No reference lies outside the heap, so its base is never null.
fn get_reference(thread: &Thread, _: This, base: Handle, offset: i64) -> Option<Handle> {
    // SAFETY: the caller vouches that a reference is there.
    unsafe { base.raw().read_ref(offset as usize) }.map(|it| thread.handle(it))
}

fn put_reference<const VOLATILE: bool>(_: This, base: Handle, offset: i64, value: Option<Handle>) {
    // SAFETY: the caller vouches that a reference belongs there.
    unsafe { base.raw().write_ref(offset as usize, value.map(Handle::raw)) };
    if VOLATILE {
        fence(SeqCst);
    }
}

fn exchange_int(_: This, base: Base, offset: i64, old: i32, new: i32) -> i32 {
    // SAFETY: the caller vouches for the address.
    let place = unsafe { AtomicI32::from_ptr(address(base, offset) as _) };
    place.compare_exchange(old, new, SeqCst, SeqCst).unwrap_or_else(|found| found)
}

fn exchange_long(_: This, base: Base, offset: i64, old: i64, new: i64) -> i64 {
    // SAFETY: the caller vouches for the address.
    let place = unsafe { AtomicI64::from_ptr(address(base, offset) as _) };
    place.compare_exchange(old, new, SeqCst, SeqCst).unwrap_or_else(|found| found)
}

fn exchange_reference(_: This, base: Handle, offset: i64, old: Option<Handle>, new: Option<Handle>) -> Option<Handle> {
    let expected = old.map(Handle::raw);
    // SAFETY: the caller vouches that a reference is there.
    let found =
        unsafe { barrier::compare_exchange(base.raw(), address(Some(base), offset), expected, new.map(Handle::raw)) };
    if found == expected { old } else { found.map(|it| Thread::current().handle(it)) }
}

fn reallocate(_: This, address: i64, size: i64) -> i64 {
    // SAFETY: the caller vouches that the address is 0, or came from here.
    unsafe { libc::realloc(address as _, size as usize) as i64 }
}

fn free(_: This, address: i64) {
    // SAFETY: as in `reallocate`.
    unsafe { libc::free(address as _) }
}

fn fill(thread: &Thread, _: This, base: Base, offset: i64, size: i64, value: i8) -> Result<()> {
    let arguments = [address(base, offset), value as usize, size as usize];
    // SAFETY: the caller vouches for the range.
    completed(thread, unsafe { arch::bulk_access(thread, libc::memset as _, arguments) })
}

fn copy(thread: &Thread, _: This, source: Base, from: i64, target: Base, to: i64, size: i64) -> Result<()> {
    let arguments = [address(target, to), address(source, from), size as usize];
    // SAFETY: the caller vouches for both ranges.
    completed(thread, unsafe { arch::bulk_access(thread, libc::memmove as _, arguments) })
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn copy_swapping(
    thread: &Thread,
    this: This,
    source: Base,
    from: i64,
    target: Base,
    to: i64,
    size: i64,
    element_size: i64,
) -> Result<()> {
    fn swap<const N: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|element| element.reverse());
    }
    copy(thread, this, source, from, target, to, size)?;
    // SAFETY: the range has just been written.
    let bytes = unsafe { std::slice::from_raw_parts_mut(address(target, to) as *mut u8, size as usize) };
    match element_size {
        2 => swap::<2>(bytes),
        4 => swap::<4>(bytes),
        _ => swap::<8>(bytes),
    }
    Ok(())
}

fn field_offset(_: This, field: Handle) -> i64 {
    reflection::field_of(field).offset.into()
}

fn offset_of_named(thread: &Thread, _: This, class: ClassRef, name: Handle) -> Result<i64> {
    let wanted = strings::to_mutf8(name);
    let field = class.fields().iter().find(|field| field.name == wanted);
    Ok(field.ok_or_else(|| thread.throw(&INTERNAL, strings::to_rust(name)))?.offset.into())
}

fn element_size(thread: &Thread, class: ClassRef) -> Result<i32> {
    if class.is_array() {
        Ok(1 << class.block.element_shift)
    } else {
        Err(thread.throw(&INVALID_CLASS, class.to_string()))
    }
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn define_class(
    thread: &Thread,
    _: This,
    name: Option<Handle>,
    bytes: Option<Handle>,
    start: i32,
    count: i32,
    loader: Option<Handle>,
    domain: Option<Handle>,
) -> Result<ClassRef> {
    loader::define_from::<false>(thread, loader, name, required(thread, bytes)?, start, count, domain, None)
}

/// `time` is a deadline in milliseconds since the epoch, or else a number of nanoseconds, where 0 means no limit.
fn park(thread: &Thread, _: This, is_deadline: bool, time: i64) {
    thread.park(match is_deadline {
        true => Some(Duration::from_millis(time.saturating_sub(system::current_time_millis()).max(0) as u64)),
        false => (time != 0).then(|| Duration::from_nanos(time.max(0) as u64)),
    });
}

fn load_average(_: This, into: Handle, count: i32) -> i32 {
    let mut averages = [0.0; 3];
    // SAFETY: there is room for three.
    let found = unsafe { libc::getloadavg(averages.as_mut_ptr(), count.min(3)) };
    (0..found.max(0) as usize).for_each(|index| into.store(index, Value::Double(averages[index])));
    found
}
