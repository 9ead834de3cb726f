//! Local, global and weak references, and monitors.

use super::{Env, JObject};
use crate::env::Strength;
use crate::settings::settings;
use davit_runtime::model::Weak;
use davit_runtime::{Global, Handle};
use jni_sys::{JNI_ERR, JNI_OK};

/// Local references need no reserving. As in HotSpot, a request for too many fails all the same.
pub extern "C" fn ensure_local_capacity(_: Env, capacity: i32) -> i32 {
    if (0..=settings().max_local_capacity).contains(&capacity) { JNI_OK } else { JNI_ERR }
}

pub extern "C" fn push_local_frame(env: Env, capacity: i32) -> i32 {
    let status = ensure_local_capacity(env, capacity);
    if status == JNI_OK {
        env.enter(|thread| thread.push_local_frame());
    }
    status
}

pub extern "C" fn pop_local_frame(env: Env, result: JObject) -> JObject {
    env.enter(|thread| {
        let result = thread.scope(|| result.get(thread).map(Handle::raw));
        thread.pop_local_frame();
        JObject::local(thread, result)
    })
}

pub extern "C" fn new_local(env: Env, object: JObject) -> JObject {
    env.object(|thread| Ok(object.get(thread)))
}

pub extern "C" fn new_global(env: Env, object: JObject) -> JObject {
    // SAFETY: the root is a global one.
    let create = |object| unsafe { JObject::new(Global::new(object).leak(), Strength::Global) };
    env.value(|thread| Ok(object.get(thread).map(create).unwrap_or_default()))
}

pub extern "C" fn new_weak(env: Env, object: JObject) -> JObject {
    // SAFETY: the root is a weak one.
    let create = |object| unsafe { JObject::new(Weak::new(object).leak(), Strength::Weak) };
    env.value(|thread| Ok(object.get(thread).map(create).unwrap_or_default()))
}

/// `STRENGTH` is the kind that the caller means to delete. A reference of another kind is left alone.
pub extern "C" fn delete<const STRENGTH: u8>(env: Env, reference: JObject) {
    let Some((root, strength)) = reference.parts().filter(|(_, strength)| *strength as u8 == STRENGTH) else { return };
    // SAFETY: the tag says what made the root, and C code does not use it again.
    env.enter(|thread| unsafe {
        match strength {
            Strength::Local => thread.delete_local(root),
            Strength::Global => drop(Global::from_raw(root)),
            Strength::Weak => drop(Weak::from_raw(root)),
        }
    });
}

pub extern "C" fn get_type(_: Env, reference: JObject) -> i32 {
    reference.parts().map_or(0, |(_, strength)| strength as i32 + 1)
}

pub extern "C" fn is_same_object(env: Env, first: JObject, second: JObject) -> bool {
    env.value(|thread| Ok(first.get(thread) == second.get(thread)))
}

pub extern "C" fn monitor_enter(env: Env, object: JObject) -> i32 {
    env.status(|thread| object.required(thread).map(|object| thread.lock_foreign(object)))
}

pub extern "C" fn monitor_exit(env: Env, object: JObject) -> i32 {
    env.status(|thread| thread.unlock_foreign(object.required(thread)?))
}
