//! Calls from Java to C.

use crate::arch::{CArguments, Returned};
use crate::env::{Env, JObject};
use crate::settings::settings;
use davit_classfile::Type;
use davit_runtime::base::arch::floating_point::enter_java_mode;
use davit_runtime::model::Event;
use davit_runtime::{Handle, MethodRef, Result, Thread, Value, vm};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Release};

/// A C function, and its Java arguments with the receiver.
#[derive(PartialEq, Eq, Hash)]
#[repr(C)]
struct Linkage {
    function: usize,
    arguments: Box<[Type]>,
}

/// A call may be under way when its method is linked again, so these are shared and never freed.
static LINKAGES: LazyLock<Mutex<FxHashSet<&'static Linkage>>> = LazyLock::new(Mutex::default);

/// Makes a C function the code of a native method.
pub fn link(method: MethodRef, function: usize) {
    let function = Cell::new(function);
    vm().events.post(Event::NativeBound(method, &function));
    let wanted = Linkage { function: function.get(), arguments: method.argument_types().collect() };
    let mut linkages = LINKAGES.lock();
    let linkage = linkages.get(&wanted).copied().unwrap_or_else(|| Box::leak(Box::new(wanted)));
    linkages.insert(linkage);
    method.native_function.store(std::ptr::from_ref(linkage) as usize, Release);
    method.set_native(Some(call));
}

unsafe fn call(thread: &Thread, method: MethodRef, mut slot: *mut u64) -> Result<u64> {
    // SAFETY: `link` stored it before it made this the method's call.
    let linkage = unsafe { &*(method.native_function.load(Acquire) as *const Linkage) };
    let mut arguments = CArguments::default();
    arguments.push(Env::of(thread).bits(), false);
    if method.is_static() {
        arguments.push(method.holder().mirror().slot() as u64, false);
    }
    for &argument in &linkage.arguments {
        // SAFETY: the slots hold the method's arguments. Being a root, a slot serves as a local reference.
        let bits = unsafe { *slot };
        let is_object = argument == Type::Reference && bits != 0;
        arguments.push(if is_object { slot as u64 } else { bits }, matches!(argument, Type::Float | Type::Double));
        slot = slot.wrapping_add(argument.slots());
    }
    // SAFETY: the function implements the method, and so returns its type.
    unsafe {
        call_foreign(thread, &arguments, linkage.function, |returned| match method.result {
            Type::Reference => Value::from(JObject::from_bits(returned.integer).get(thread)).bits(),
            Type::Boolean => u64::from(returned.integer as u8 != 0),
            Type::Float | Type::Double => Value::from_bits(returned.vector.to_bits(), method.result).bits(),
            integer => Value::from_bits(returned.integer, integer).bits(),
        })
    }
}

/// Runs C code that may use JNI. `read` gets its result while its local references last.
///
/// # Safety
/// `function` takes these arguments.
#[inline]
pub(crate) unsafe fn call_foreign<R>(
    thread: &Thread,
    arguments: &CArguments,
    function: usize,
    read: impl FnOnce(Returned) -> R,
) -> Result<R> {
    let callers_frame = thread.begin_foreign_call();
    // SAFETY: the caller's promise.
    let returned = thread.blocking(|| unsafe { arguments.call(function) });
    if settings().restores_floating_point_mode {
        enter_java_mode();
    }
    let result = thread.check_exception().map(|()| read(returned));
    thread.end_foreign_call(callers_frame);
    result
}

/// An argument of an agent's function.
#[derive(Clone, Copy)]
pub enum Word {
    Bits(u64),
    /// It is passed as a new local reference.
    Object(Option<Handle>),
}

/// Runs an agent's function, and gives its result. It sees no pending exception, and leaves none of its own.
///
/// # Safety
/// It takes these arguments.
pub unsafe fn call_back(thread: &Thread, function: usize, words: &[Word]) -> u64 {
    thread.scope(|| {
        let pending = thread.exception.take().map(|exception| thread.handle(exception));
        let (callers_frame, mut arguments) = (thread.begin_foreign_call(), CArguments::default());
        for word in words {
            let bits = match *word {
                Word::Bits(bits) => bits,
                Word::Object(object) => JObject::local(thread, object.map(Handle::raw)).bits(),
            };
            arguments.push(bits, false);
        }
        // SAFETY: the caller's promise.
        let returned = thread.blocking(|| unsafe { arguments.call(function) });
        thread.end_foreign_call(callers_frame);
        thread.exception.set(pending.map(Handle::raw));
        returned.integer
    })
}
