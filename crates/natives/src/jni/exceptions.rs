//! Throwing, inspecting and clearing the pending exception.

use super::{Env, JObject, Text};
use davit_classfile::mutf8;
use davit_runtime::base::console;
use davit_runtime::services::objects::exceptions::NO_SUCH_METHOD;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{KnownMethod, Value};
use std::io::Write;

static PRINT_STACK_TRACE: KnownMethod = KnownMethod::new(&known::THROWABLE, "printStackTrace", "()V");

pub extern "C" fn throw(env: Env, exception: JObject) -> i32 {
    env.status(|thread| exception.required(thread).map(|exception| _ = thread.throw_object(exception)))
}

pub extern "C" fn throw_new(env: Env, class: JObject, message: Text) -> i32 {
    env.status(|thread| {
        thread.exception.set(None);
        let class = class.class(thread)?;
        let message = message.get().map(|text| strings::from_mutf8(thread, text.to_bytes())).transpose()?;
        let descriptor = if message.is_some() { "(Ljava/lang/String;)V" } else { "()V" };
        if class.declared_method(b"<init>", descriptor.as_bytes()).is_none() {
            return Err(thread.throw(&NO_SUCH_METHOD, format!("{class}: method <init>{descriptor} not found")));
        }
        let exception = thread.construct(class, descriptor, message.map(Value::from).as_slice())?;
        thread.throw_object(exception);
        Ok(())
    })
}

pub extern "C" fn occurred(env: Env) -> JObject {
    env.enter(|thread| JObject::local(thread, thread.exception.get()))
}

/// This needs no change of state: a collection may move the exception, but not make it null.
pub extern "C" fn check(env: Env) -> bool {
    env.thread().check_exception().is_err()
}

pub extern "C" fn clear(env: Env) {
    env.enter(|thread| thread.exception.set(None));
}

pub extern "C" fn describe(env: Env) {
    env.value(|thread| {
        if let Err(thrown) = thread.check_exception() {
            let exception = thread.take_exception(thrown);
            _ = write!(std::io::stderr(), "Exception in thread \"{}\" ", thread.name());
            _ = thread.call_virtual(PRINT_STACK_TRACE.get(), &[exception.into()]);
            thread.exception.set(None);
        }
        Ok(())
    });
}

pub extern "C" fn fatal_error(env: Env, message: Text) -> ! {
    console::out(format_args!("FATAL ERROR in native method: {}", mutf8::to_string(message.bytes())));
    env.enter(|thread| thread.frames().for_each(|frame| console::out(format_args!("\tat {frame}"))));
    std::process::abort()
}
