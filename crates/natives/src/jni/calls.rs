//! Calls from C to Java. One function serves every result type, by filling both result registers.

use super::{Env, JObject, method_of};
use crate::arch::{Returned, VaList, variadic};
use crate::env::Buffer;
use crate::support::allocate_instance;
use davit_classfile::{Type, descriptor};
use davit_runtime::model::MethodId;
use davit_runtime::{Handle, MethodRef, Result, Thread, Value};
use smallvec::SmallVec;

/// A `va_list`, or an array of `jvalue`s.
pub trait Source: Send {
    /// Gives the bits of each argument in turn. The types must be those that C code passed.
    fn reader(&self) -> impl FnMut(Type) -> u64;
}

impl Source for &VaList {
    fn reader(&self) -> impl FnMut(Type) -> u64 {
        let mut list = self.duplicate();
        move |parameter| {
            // SAFETY: C code has passed an argument for each of the method's parameters.
            let bits = unsafe { list.next(matches!(parameter, Type::Float | Type::Double)) };
            if parameter == Type::Float { (f64::from_bits(bits) as f32).to_bits().into() } else { bits }
        }
    }
}

impl Source for Buffer<u64> {
    fn reader(&self) -> impl FnMut(Type) -> u64 {
        let mut count = 0;
        move |_| {
            count += 1;
            self.first(count)[count - 1]
        }
    }
}

fn gather(thread: &Thread, method: MethodRef, receiver: Option<Handle>, source: impl Source) -> SmallVec<[Value; 8]> {
    let mut next = source.reader();
    let parameters = descriptor::parameters(method.descriptor).map(Type::of);
    // SAFETY: the bits are a value of the parameter's type.
    let values = parameters.map(|parameter| unsafe {
        match (parameter, next(parameter)) {
            (Type::Reference, bits) => JObject::from_bits(bits).get(thread).into(),
            (Type::Boolean, bits) => (bits as u8 != 0).into(),
            (_, bits) => Value::from_bits(bits, parameter),
        }
    });
    receiver.map(Value::from).into_iter().chain(values).collect()
}

fn returning(env: Env, method: MethodRef, call: impl FnOnce(&Thread) -> Result<Value> + Send) -> Returned {
    Returned::in_both(match method.result {
        Type::Reference => env.object(|thread| call(thread).map(Value::reference)).bits(),
        _ => env.value(|thread| call(thread).map(Value::bits)),
    })
}

pub extern "C" fn call_virtual<S: Source>(env: Env, object: JObject, method: MethodId, source: S) -> Returned {
    let method = method_of(method);
    returning(env, method, |thread| {
        thread.call_virtual(method, &gather(thread, method, Some(object.required(thread)?), source))
    })
}

pub extern "C" fn call_exact<S: Source>(
    env: Env,
    object: JObject,
    _: JObject,
    method: MethodId,
    source: S,
) -> Returned {
    let method = method_of(method);
    returning(env, method, |thread| {
        thread.call(method, &gather(thread, method, Some(object.required(thread)?), source))
    })
}

pub extern "C" fn call_static<S: Source>(env: Env, _: JObject, method: MethodId, source: S) -> Returned {
    let method = method_of(method);
    returning(env, method, |thread| thread.call(method, &gather(thread, method, None, source)))
}

pub extern "C" fn new_object<S: Source>(env: Env, class: JObject, constructor: MethodId, source: S) -> JObject {
    let constructor = method_of(constructor);
    env.object(|thread| {
        let object = allocate_instance(thread, class.class(thread)?)?;
        thread.call(constructor, &gather(thread, constructor, Some(object), source)).map(|_| object)
    })
}

pub extern "C" fn allocate_object(env: Env, class: JObject) -> JObject {
    env.object(|thread| allocate_instance(thread, class.class(thread)?))
}

variadic!(pub fn call_virtual_variadic(3, ...) => call_virtual::<&VaList>);
variadic!(pub fn call_exact_variadic(4, ...) => call_exact::<&VaList>);
variadic!(pub fn call_static_variadic(3, ...) => call_static::<&VaList>);
variadic!(pub fn new_object_variadic(3, ...) => new_object::<&VaList>);
