//! `Method.invoke` and `Constructor.newInstance`, and the conversions that reflection applies to values.

use crate::reflection::{method_of, parameter_types};
use crate::support::{allocate_instance, elements, illegal_argument, required};
use crate::typed::{Native, native};
use davit_classfile::Type;
use davit_runtime::services::objects::boxing;
use davit_runtime::services::objects::exceptions::ILLEGAL_ARGUMENT;
use davit_runtime::{ClassRef, Handle, KnownClass, Result, Thread, Thrown, Value};
use smallvec::SmallVec;

static INVOCATION_TARGET: KnownClass = KnownClass::new("java/lang/reflect/InvocationTargetException");

pub static ACCESSOR: &[Native] = &[native("invoke0", invoke), native("newInstance0", new_instance)];

pub fn type_mismatch(thread: &Thread) -> Thrown {
    illegal_argument(thread, "argument type mismatch")
}

/// An identity or widening primitive conversion (JLS 5.1.2).
pub fn widen(thread: &Thread, value: Value, from: Type, to: Type) -> Result<Value> {
    Ok(match (value, to) {
        _ if from == to => value,
        _ if from == Type::Boolean => return Err(type_mismatch(thread)),
        (Value::Int(_), Type::Short) if from == Type::Byte => value,
        (Value::Int(_), Type::Int) => value,
        (Value::Int(value), Type::Long) => Value::Long(value.into()),
        (Value::Int(value), Type::Float) => Value::Float(value as f32),
        (Value::Int(value), Type::Double) => Value::Double(value.into()),
        (Value::Long(value), Type::Float) => Value::Float(value as f32),
        (Value::Long(value), Type::Double) => Value::Double(value as f64),
        (Value::Float(value), Type::Double) => Value::Double(value.into()),
        _ => return Err(type_mismatch(thread)),
    })
}

/// Converts an object for a variable of type `to`, unboxing and widening it if that is primitive.
pub fn convert(thread: &Thread, object: Option<Handle>, to: ClassRef) -> Result<Value> {
    if !to.is_primitive() {
        let fits = object.is_none_or(|object| object.is_instance_of(to));
        return if fits { Ok(object.into()) } else { Err(type_mismatch(thread)) };
    }
    let object = object.ok_or_else(|| thread.throw_without_message(&ILLEGAL_ARGUMENT))?;
    let (value, from) = boxing::unwrap(object).ok_or_else(|| type_mismatch(thread))?;
    widen(thread, value, from, to.value_type())
}

fn gather(
    thread: &Thread,
    executable: Handle,
    receiver: Option<Handle>,
    arguments: Option<Handle>,
) -> Result<SmallVec<[Value; 8]>> {
    let types = parameter_types(executable);
    if types.length() != arguments.map_or(0, Handle::length) {
        return Err(illegal_argument(thread, "wrong number of arguments"));
    }
    let pairs = arguments.into_iter().flat_map(elements).zip(elements(types).flatten());
    let converted = pairs.map(|(argument, parameter)| convert(thread, argument, parameter.as_class()));
    receiver.map(|receiver| Ok(receiver.into())).into_iter().chain(converted).collect()
}

fn wrap_failure(thread: &Thread, thrown: Thrown) -> Thrown {
    let target = thread.take_exception(thrown);
    let wrapper = thread.construct(INVOCATION_TARGET.get(), "(Ljava/lang/Throwable;)V", &[target.into()]);
    wrapper.map_or_else(|thrown| thrown, |wrapper| thread.throw_object(wrapper))
}

fn invoke(
    thread: &Thread,
    reflected: Handle,
    receiver: Option<Handle>,
    arguments: Option<Handle>,
) -> Result<Option<Handle>> {
    let method = method_of(reflected);
    method.holder().initialise(thread)?;
    let result = if method.is_static() {
        thread.call(method, &gather(thread, reflected, None, arguments)?)
    } else if required(thread, receiver)?.is_instance_of(method.holder()) {
        thread.call_virtual(method, &gather(thread, reflected, receiver, arguments)?)
    } else {
        return Err(illegal_argument(thread, "object is not an instance of declaring class"));
    };
    boxing::wrap(thread, result.map_err(|thrown| wrap_failure(thread, thrown))?, method.result)
}

fn new_instance(thread: &Thread, reflected: Handle, arguments: Option<Handle>) -> Result<Handle> {
    let constructor = method_of(reflected);
    let object = allocate_instance(thread, constructor.holder())?;
    let result = thread.call(constructor, &gather(thread, reflected, Some(object), arguments)?);
    result.map(|_| object).map_err(|thrown| wrap_failure(thread, thrown))
}
