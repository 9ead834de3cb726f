//! The function table, in the order that the JNI specification gives.

use super::{arrays, calls, classes, exceptions, fields, invocation, references, strings};
use crate::arch::VaList;
use crate::env::{Buffer, Strength};
use jni_sys::JNINativeInterface__24 as Specified;
use std::mem::offset_of;

pub const LENGTH: usize = size_of::<Specified>() / size_of::<usize>();

struct Table([*const (); LENGTH]);

// SAFETY: the pointers are to functions.
unsafe impl Sync for Table {}

pub fn functions() -> *const () {
    TABLE.0.as_ptr().cast()
}

extern "C" fn get_version() -> i32 {
    super::version()
}

/// Each row names a function of the specification, and gives the functions from there on. `xN` repeats them.
macro_rules! table {
    ($($first:ident $(x $times:literal)?: $($function:expr),*;)*) => {{
        let (mut table, mut next) = ([std::ptr::null(); LENGTH], 4);
        $(
            let start = offset_of!(Specified, $first) / size_of::<usize>();
            assert!(next == start);
            let row = [$($function as *const ()),*];
            while next < start + row.len() $(* $times)? {
                table[next] = row[(next - start) % row.len()];
                next += 1;
            }
        )*
        assert!(next == LENGTH);
        Table(table)
    }};
}

type List = &'static VaList;
type Array = Buffer<u64>;
const LOCAL: u8 = Strength::Local as u8;
const GLOBAL: u8 = Strength::Global as u8;
const WEAK: u8 = Strength::Weak as u8;

static TABLE: Table = {
    use arrays::{get_elements, get_region, new_primitive_array as new_array, release_elements, set_region};
    use fields::{get, get_object, set, set_boolean, set_object};
    table! {
        GetVersion: get_version, classes::define_class, classes::find_class;
        FromReflectedMethod: classes::from_reflected_method, classes::from_reflected_field, classes::to_reflected_method;
        GetSuperclass: classes::get_superclass, classes::is_assignable_from, classes::to_reflected_field;
        Throw: exceptions::throw, exceptions::throw_new, exceptions::occurred, exceptions::describe, exceptions::clear;
        FatalError: exceptions::fatal_error, references::push_local_frame, references::pop_local_frame;
        NewGlobalRef: references::new_global, references::delete::<GLOBAL>, references::delete::<LOCAL>;
        IsSameObject: references::is_same_object, references::new_local, references::ensure_local_capacity;
        AllocObject: calls::allocate_object, calls::new_object_variadic, calls::new_object::<List>, calls::new_object::<Array>;
        GetObjectClass: classes::get_object_class, classes::is_instance_of, classes::get_method_id::<false>;
        CallObjectMethod x 10: calls::call_virtual_variadic, calls::call_virtual::<List>, calls::call_virtual::<Array>;
        CallNonvirtualObjectMethod x 10: calls::call_exact_variadic, calls::call_exact::<List>, calls::call_exact::<Array>;
        GetFieldID: classes::get_field_id::<false>;
        GetObjectField: get_object, get::<u8>, get::<i8>, get::<u16>, get::<i16>, get::<i32>, get::<i64>, get::<f32>, get::<f64>;
        SetObjectField: set_object, set_boolean, set::<i8>, set::<u16>, set::<i16>, set::<i32>, set::<i64>, set::<f32>, set::<f64>;
        GetStaticMethodID: classes::get_method_id::<true>;
        CallStaticObjectMethod x 10: calls::call_static_variadic, calls::call_static::<List>, calls::call_static::<Array>;
        GetStaticFieldID: classes::get_field_id::<true>;
        GetStaticObjectField: get_object, get::<u8>, get::<i8>, get::<u16>, get::<i16>, get::<i32>, get::<i64>, get::<f32>, get::<f64>;
        SetStaticObjectField: set_object, set_boolean, set::<i8>, set::<u16>, set::<i16>, set::<i32>, set::<i64>, set::<f32>, set::<f64>;
        NewString: strings::new_string, strings::get_length, strings::get_chars, strings::release_chars;
        NewStringUTF: strings::new_string_utf, strings::get_utf_length, strings::get_utf_chars, strings::release_chars;
        GetArrayLength: arrays::get_length, arrays::new_object_array, arrays::get_element, arrays::set_element;
        NewBooleanArray: new_array::<b'Z'>, new_array::<b'B'>, new_array::<b'C'>, new_array::<b'S'>;
        NewIntArray: new_array::<b'I'>, new_array::<b'J'>, new_array::<b'F'>, new_array::<b'D'>;
        // Only the size of an element matters to the rest: 1, 1, 2, 2, 4, 8, 4 and 8 bytes.
        GetBooleanArrayElements: get_elements::<u8>, get_elements::<u8>, get_elements::<u16>, get_elements::<u16>;
        GetIntArrayElements x 2: get_elements::<i32>, get_elements::<i64>;
        ReleaseBooleanArrayElements: release_elements::<u8>, release_elements::<u8>, release_elements::<u16>, release_elements::<u16>;
        ReleaseIntArrayElements x 2: release_elements::<i32>, release_elements::<i64>;
        GetBooleanArrayRegion: get_region::<u8>, get_region::<u8>, get_region::<u16>, get_region::<u16>;
        GetIntArrayRegion x 2: get_region::<i32>, get_region::<i64>;
        SetBooleanArrayRegion: set_region::<u8>, set_region::<u8>, set_region::<u16>, set_region::<u16>;
        SetIntArrayRegion x 2: set_region::<i32>, set_region::<i64>;
        RegisterNatives: classes::register_natives, classes::unregister_natives, references::monitor_enter, references::monitor_exit;
        GetJavaVM: invocation::get_java_vm, strings::get_region, strings::get_utf_region;
        GetPrimitiveArrayCritical: arrays::get_critical, arrays::release_critical, strings::get_chars, strings::release_chars;
        NewWeakGlobalRef: references::new_weak, references::delete::<WEAK>, exceptions::check;
        NewDirectByteBuffer: arrays::new_direct_buffer, arrays::get_buffer_address, arrays::get_buffer_capacity;
        GetObjectRefType: references::get_type, classes::get_module, invocation::is_virtual_thread, strings::get_utf_length;
    }
};
