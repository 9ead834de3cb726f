//! Calls agents' callbacks.

use super::environment::Environment;
use super::event::{Kind, Phase};
use super::records::{Key, RECORDS};
use davit_classfile::access;
use davit_natives::env::Env;
use davit_natives::outbound::{Word, call_back};
use davit_runtime::model::{JavaFrame, MethodId};
use davit_runtime::{Handle, MethodRef, Thread, Value};
use std::sync::atomic::Ordering::SeqCst;

pub fn number(value: impl Into<i64>) -> Word {
    Word::Bits(value.into() as u64)
}

pub fn pointer<T: ?Sized>(pointer: *const T) -> Word {
    Word::Bits(pointer.cast::<u8>() as u64)
}

pub fn object(object: Handle) -> Word {
    Word::Object(Some(object))
}

/// A `jvalue`.
pub fn value(value: Value) -> Word {
    if let Value::Reference(object) = value { Word::Object(object) } else { Word::Bits(value.bits()) }
}

pub fn method(method: MethodRef) -> Word {
    Word::Bits(MethodId::of(method).0)
}

/// A `jlocation`.
pub fn location(JavaFrame { method, bci }: JavaFrame) -> i64 {
    if method.has(access::NATIVE) { -1 } else { method.body().map_or(bci, |body| body.code.original_bci(bci)).into() }
}

pub fn place(at: JavaFrame) -> [Word; 2] {
    [method(at.method), number(location(at))]
}

/// Null until JNI can be used.
pub fn jni(thread: &Thread) -> Word {
    Word::Bits(if Phase::now() >= Phase::EarlyStart { Env::of(thread).bits() } else { 0 })
}

/// The environments that want the event, for this thread if there is one, with their callbacks.
pub fn audience(kind: Kind, key: Option<Key>) -> impl Iterator<Item = (&'static Environment, usize)> {
    let is_on = move |environment: &&Environment| {
        environment.enabled.load(SeqCst) & kind.bit() != 0
            || key.is_some() && RECORDS.lock().enabled(key, environment) & kind.bit() != 0
    };
    Environment::all().filter(is_on).filter_map(move |environment| Some((environment, environment.callback(kind)?)))
}

/// The words are the callback's arguments after the environment. The thread is running.
pub fn call(environment: &Environment, callback: usize, words: &[Word]) {
    let words = [&[Word::Bits(environment.address())], words].concat();
    // SAFETY: each event's sender passes what the specification gives for it.
    unsafe { call_back(Thread::current(), callback, &words) };
}

pub fn send(kind: Kind, words: &[Word]) {
    audience(kind, None).for_each(|(environment, callback)| call(environment, callback, words));
}

/// For a callback that takes a `JNIEnv*` and the thread before these words.
pub fn send_for(kind: Kind, subject: Handle, is_chosen: impl Fn(&Environment) -> bool, words: &[Word]) {
    for (environment, callback) in audience(kind, Some(Key::of(subject))).filter(|(it, _)| is_chosen(it)) {
        call(environment, callback, &[&[jni(Thread::current()), object(subject)], words].concat());
    }
}

/// For a callback that takes nothing, and may use no function that needs the VM. The world is stopped.
pub fn send_in_pause(kind: Kind) {
    for (environment, callback) in audience(kind, None) {
        // SAFETY: that is the type of both such callbacks.
        unsafe { std::mem::transmute::<usize, extern "C" fn(u64)>(callback)(environment.address()) };
    }
}
