//! The exceptions that instructions throw.

use davit_classfile::bytecode::op;
use davit_classfile::{descriptor, mutf8};
use davit_runtime::model::{JavaFrame, Special};
use davit_runtime::services::objects::exceptions::*;
use davit_runtime::{Class, ClassRef, MethodRef, Thread, Thrown};
use std::cell::RefCell;

/// The message is worked out from the stack trace, if anyone asks for it.
pub fn null_pointer(thread: &Thread) -> Thrown {
    thread.throw_plainly(&NULL_POINTER, None)
}

pub fn division_by_zero(thread: &Thread) -> Thrown {
    thread.throw_plainly(&ARITHMETIC, Some("/ by zero"))
}

pub fn index_out_of_bounds(thread: &Thread, index: i32, length: i32) -> Thrown {
    thread.throw_plainly(&ARRAY_INDEX_OUT_OF_BOUNDS, Some(&format!("Index {index} out of bounds for length {length}")))
}

pub fn negative_size(thread: &Thread, length: i32) -> Thrown {
    thread.throw(&NEGATIVE_ARRAY_SIZE, length.to_string())
}

pub fn class_cast(thread: &Thread, class: &Class, target: &Class) -> Thrown {
    thread_local! {
        /// The message is long, and a program that relies on a cast failing has it fail again and again.
        static LAST: RefCell<([u32; 2], String)> = RefCell::default();
    }
    // C code may call Java after its thread has lost such variables.
    let (mut key, mut message) = LAST.try_with(RefCell::take).unwrap_or_default();
    if key != [class.address(), target.address()] {
        // The address of a class that is unloaded may come to be another's.
        key = if class.permanent && target.permanent { [class.address(), target.address()] } else { [0; 2] };
        message = format!("class {class} cannot be cast to class {target} ({})", class.origins(target));
    }
    let thrown = thread.throw_plainly(&CLASS_CAST, Some(&message));
    _ = LAST.try_with(|last| last.replace((key, message)));
    thrown
}

pub fn array_store(thread: &Thread, class: &Class) -> Thrown {
    thread.throw(&ARRAY_STORE, class.to_string())
}

/// For a call whose receiver does not implement the interface that it must.
pub fn wrong_receiver(thread: &Thread, call: JavaFrame, class: &Class, interface: &Class) -> Thrown {
    if call.method.body().is_none_or(|body| body.code.bytes[usize::from(call.bci)] != op::INVOKESPECIAL) {
        return thread.missing_interface(class, interface);
    }
    let message = format!("Receiver class {class} must be the current class or a subtype of interface {interface}");
    thread.throw(&ILLEGAL_ACCESS, message)
}

/// For a call that selection has led to a method with no implementation.
pub fn not_implemented(thread: &Thread, method: MethodRef, receiver: Option<ClassRef>) -> Thrown {
    let (holder, receiver) = (method.holder(), receiver.unwrap_or(method.holder()));
    let name = mutf8::to_string(method.name);
    match method.special {
        Special::Conflict => {
            let defaults = receiver.default_methods(method.name, method.descriptor);
            let list: String = defaults.iter().map(|default| format!(" {}.{name}", default.holder())).collect();
            thread.throw(&INCOMPATIBLE_CLASS_CHANGE, format!("Conflicting default methods:{list}"))
        }
        Special::Inaccessible => thread.throw(
            &ILLEGAL_ACCESS,
            format!("'{}'", descriptor::method_text(&receiver.name, method.name, method.descriptor)),
        ),
        _ => {
            let result = descriptor::type_name(descriptor::return_type(method.descriptor));
            let signature = format!("abstract {result} {name}({})", descriptor::parameters_text(method.descriptor));
            let message = format!(
                "Receiver class {receiver} does not define or inherit an implementation of the resolved method \
                 '{signature}' of {}.",
                holder.with_kind()
            );
            thread.throw(&ABSTRACT_METHOD, message)
        }
    }
}
