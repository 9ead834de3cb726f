//! Turns a Rust function into one of JVM TI's.
//!
//! Its parameters check what C code has passed, and give the specified errors. So the functions need no `unsafe`.

use super::capability::Can;
use super::environment::Environment;
use super::error::{Error, Status, code, ensure};
use super::event::Phase;
use davit_classfile::access;
use davit_natives::env::{Env, JObject};
use davit_runtime::model::{FieldId, MethodId};
use davit_runtime::services::objects::known;
use davit_runtime::{ClassRef, FieldRef, Handle, MethodRef, Thread};
use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;

/// When a function may be called. With `ATTACHED`, its thread must be attached, and it runs in the VM.
pub mod when {
    use super::Phase;

    pub(super) const ATTACHED: u8 = 0x80;
    pub const ON_LOAD: u8 = 1 << Phase::OnLoad as u8;
    pub const LIVE: u8 = 1 << Phase::Live as u8 | ATTACHED;
    pub const STARTED: u8 = 1 << Phase::Start as u8 | LIVE;
    /// The thread stays as it is, attached or not.
    pub const ALWAYS: u8 = !ATTACHED;
    pub const ON_LOAD_OR_LIVE: u8 = ON_LOAD | 1 << Phase::Live as u8;
}

pub struct Call {
    pub environment: &'static Environment,
    /// Where local references are to go, once the function's own handles have been dropped.
    lent: RefCell<Vec<(*mut JObject, Handle)>>,
}

impl Call {
    /// For a function that runs in the VM.
    pub fn thread(&self) -> &'static Thread {
        Thread::current()
    }

    /// `place` is the agent's memory.
    pub fn lend(&self, place: &mut JObject, object: impl Into<Option<Handle>>) {
        *place = JObject::default();
        self.lent.borrow_mut().extend(object.into().map(|object| (std::ptr::from_mut(place), object)));
    }

    pub fn lend_all(&self, objects: &[Handle], count: Out<i32>, first: Out<*mut JObject>) -> Status {
        let places = give_list(objects.iter().map(|_| JObject::default()), count, first)?;
        places.iter_mut().zip(objects).for_each(|(place, &object)| self.lend(place, object));
        Ok(())
    }

    /// Runs `work` in the VM, with the exception that may be pending set aside.
    pub fn in_vm(&self, work: impl FnOnce(&'static Thread) -> Status) -> Status {
        Env::of(Thread::try_current().ok_or(Error::UnattachedThread)?).enter(|thread| {
            let run = || {
                let pending = thread.exception.take().map(|exception| thread.handle(exception));
                let status = work(thread);
                thread.exception.set(pending.map(Handle::raw));
                (status, Vec::from_iter(self.lent.take().into_iter().map(|(place, it)| (place, it.raw()))))
            };
            // SAFETY: no handle is left, and no safepoint comes before the objects have new ones.
            let (status, lent) = unsafe { thread.scope_unchecked(run) };
            // SAFETY: the agent's memory outlasts the call.
            lent.into_iter().for_each(|(place, object)| unsafe { *place = JObject::local(thread, Some(object)) });
            status
        })
    }
}

/// A place of the agent's for a result.
pub type Out<T> = &'static mut T;

/// Zeroed memory for the agent to deallocate.
pub fn allocate(size: usize) -> Status<*mut u8> {
    // SAFETY: it has no preconditions.
    NonNull::new(unsafe { libc::calloc(size.max(1), 1) }).map(|block| block.as_ptr().cast()).ok_or(Error::OutOfMemory)
}

/// An array for the agent to deallocate.
pub fn allocated<T>(items: impl IntoIterator<Item = T>) -> Status<&'static mut [T]> {
    let items = Vec::from_iter(items);
    let (first, count) = (allocate(size_of_val(&items[..]))?.cast::<T>(), items.len());
    // SAFETY: the block is large enough, and aligned for any type.
    unsafe {
        items.into_iter().enumerate().for_each(|(index, item)| first.add(index).write(item));
        Ok(std::slice::from_raw_parts_mut(first, count))
    }
}

pub fn give_list<T>(
    items: impl IntoIterator<Item = T>,
    count: Out<i32>,
    first: Out<*mut T>,
) -> Status<&'static mut [T]> {
    let items = allocated(items)?;
    (*count, *first) = (items.len() as i32, items.as_mut_ptr());
    Ok(items)
}

/// A C string for the agent to deallocate, or null.
pub fn text<'a>(bytes: impl Into<Option<&'a [u8]>>) -> Status<*mut u8> {
    let copy = |bytes: &[u8]| allocated(bytes.iter().copied().chain([0])).map(|copy| copy.as_mut_ptr());
    bytes.into().map_or(Ok(std::ptr::null_mut()), copy)
}

/// For a result that the agent need not ask for.
pub fn give_text<'a>(place: Option<Out<*mut u8>>, bytes: impl Into<Option<&'a [u8]>>) -> Status {
    place.map_or(Ok(()), |place| text(bytes).map(|text| *place = text))
}

/// An array of the agent's, whose length is another parameter.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Items<T>(*mut T);

impl<T> Items<T> {
    pub fn first(&self, count: i32) -> Status<&'static mut [T]> {
        let count = usize::try_from(count).map_err(|_| Error::IllegalArgument)?;
        ensure(count == 0 || !self.0.is_null(), Error::NullPointer)?;
        // SAFETY: only C code makes these.
        Ok(if count == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(self.0, count) } })
    }
}

/// A `java.lang.Thread`. Null means the current one.
#[derive(Clone, Copy)]
pub struct JavaThread(pub Handle);

/// A method that is not native.
pub struct Bytecoded(pub MethodRef);

pub trait Parameter: Sized {
    type Raw;

    fn read(raw: Self::Raw) -> Status<Self>;
}

pub fn instance_of(raw: JObject, class: ClassRef, otherwise: Error) -> Status<Handle> {
    raw.get(Thread::current()).filter(|object| object.is_instance_of(class)).ok_or(otherwise)
}

macro_rules! parameters {
    ($($(@$generic:ident)? $rust:ty: |$raw:ident: $c:ty| $read:expr;)*) => {$(
        impl$(<$generic: 'static>)? Parameter for $rust {
            type Raw = $c;

            fn read($raw: $c) -> Status<Self> {
                $read
            }
        }
    )*};
}

parameters! {
    i32: |raw: i32| Ok(raw);
    i64: |raw: i64| Ok(raw);
    f32: |raw: f32| Ok(raw);
    f64: |raw: f64| Ok(raw);
    bool: |raw: u8| Ok(raw != 0);
    usize: |raw: usize| Ok(raw);
    JObject: |raw: JObject| Ok(raw);
    NonNull<c_void>: |raw: *mut c_void| NonNull::new(raw).ok_or(Error::NullPointer);
    @T Items<T>: |raw: *mut T| Ok(Items(raw));
    @T Out<T>: |raw: Option<Out<T>>| raw.ok_or(Error::NullPointer);
    @T Option<Out<T>>: |raw: Option<Out<T>>| Ok(raw);
    // SAFETY: C code has passed a string.
    Option<&'static CStr>: |raw: *const c_char| Ok((!raw.is_null()).then(|| unsafe { CStr::from_ptr(raw) }));
    &'static CStr: |raw: *const c_char| Option::<&CStr>::read(raw)?.ok_or(Error::NullPointer);
    Option<Handle>: |raw: JObject| Ok(raw.get(Thread::current()));
    Handle: |raw: JObject| raw.get(Thread::current()).ok_or(Error::InvalidObject);
    ClassRef: |raw: JObject| instance_of(raw, known::CLASS.get(), Error::InvalidClass).map(Handle::as_class);
    MethodRef: |raw: MethodId| raw.checked(Thread::current()).ok_or(Error::InvalidMethodid);
    FieldRef: |raw: FieldId| raw.checked(Thread::current()).ok_or(Error::InvalidFieldid);
    Bytecoded: |raw: MethodId| {
        let method = MethodRef::read(raw)?;
        ensure(!method.has(access::NATIVE), Error::NativeMethod).map(|()| Bytecoded(method))
    };
    JavaThread: |raw: JObject| match raw.parts() {
        Some(_) => instance_of(raw, known::THREAD.get(), Error::InvalidThread).map(JavaThread),
        None => Thread::current().current_java_thread().map(JavaThread).ok_or(Error::InvalidThread),
    };
}

fn run(environment: Option<&'static Environment>, when: u8, needs: u64, work: impl FnOnce(&Call) -> Status) -> Status {
    let environment = environment.filter(|it| it.is_valid()).ok_or(Error::InvalidEnvironment)?;
    ensure(when & 1 << environment.phase() as u8 != 0, Error::WrongPhase)?;
    let held = environment.capabilities.load(std::sync::atomic::Ordering::SeqCst);
    ensure(held & needs == needs, Error::MustPossessCapability)?;
    let call = Call { environment, lent: RefCell::default() };
    if when & when::ATTACHED == 0 { work(&call) } else { call.in_vm(|_| work(&call)) }
}

pub trait Function<const WHEN: u8, const NEEDS: u64, P> {
    const ENTRY: *const ();
}

/// `function` is a function item, or a closure that captures nothing.
pub const fn entry<const WHEN: u8, const NEEDS: u64, F: Function<WHEN, NEEDS, P> + Copy, P>(_function: F) -> *const () {
    const { assert!(size_of::<F>() == 0) };
    F::ENTRY
}

pub const fn needing(capabilities: &[Can]) -> u64 {
    if let [first, rest @ ..] = capabilities { first.bit() | needing(rest) } else { 0 }
}

macro_rules! functions {
    () => {};
    ($last:ident $last_name:ident $($parameter:ident $name:ident)*) => {
        impl<const WHEN: u8, const NEEDS: u64, F, $($parameter: Parameter),*> Function<WHEN, NEEDS, ($($parameter,)*)> for F
        where
            F: Fn(&Call, $($parameter),*) -> Status,
        {
            const ENTRY: *const () = {
                extern "C" fn entry<const WHEN: u8, const NEEDS: u64, F, $($parameter: Parameter),*>(
                    environment: Option<&'static Environment>,
                    $($name: $parameter::Raw),*
                ) -> i32
                where
                    F: Fn(&Call, $($parameter),*) -> Status,
                {
                    // SAFETY: `entry` has been given a value of this type, which has no bytes.
                    let function = unsafe { std::mem::zeroed::<F>() };
                    code(run(environment, WHEN, NEEDS, |call| function(call, $($parameter::read($name)?),*)))
                }
                entry::<WHEN, NEEDS, F, $($parameter),*> as *const ()
            };
        }
        functions!($($parameter $name)*);
    };
}

functions!(End end A a B b C c D d E e);
