//! The Java Native Interface.
//!
//! Its functions are called only from C, whose arguments are trusted as far as the specification requires. The types
//! in `env` carry that trust, so that most functions need no `unsafe`.

mod arrays;
mod calls;
mod classes;
mod exceptions;
mod fields;
mod invocation;
mod references;
mod strings;
mod table;

pub use invocation::java_vm;
pub use table::{LENGTH as FUNCTION_COUNT, functions};

use crate::env::{Env, JObject, Text};
use davit_runtime::model::{FieldId, MethodId};
use davit_runtime::{FieldRef, MethodRef};

/// The newest version that the JDK in use knows.
fn version() -> i32 {
    match davit_runtime::vm().config.release {
        24.. => jni_sys::JNI_VERSION_24,
        21.. => jni_sys::JNI_VERSION_21,
        _ => jni_sys::JNI_VERSION_10,
    }
}

/// Whether any JDK that davit runs on has it.
pub fn is_known_version(asked: i32) -> bool {
    matches!((asked >> 16, asked as u16), (1, 1 | 2 | 4 | 6 | 8) | (9 | 10 | 19 | 20 | 21 | 24, 0))
}

pub fn is_supported_version(asked: i32) -> bool {
    is_known_version(asked) && asked <= version()
}

#[inline(always)]
fn method_of(id: MethodId) -> MethodRef {
    // SAFETY: C code keeps the class of an id that it uses loaded.
    unsafe { id.trusted() }
}

#[inline(always)]
fn field_of(id: FieldId) -> FieldRef {
    // SAFETY: as for a method.
    unsafe { id.trusted() }
}
