//! Arrays.

use super::arithmetic::Number;
use super::exceptions::null_pointer;
use super::fields::{Stored, for_stored, is_to_remember, remember};
use super::slow_handler;
use crate::machine::{Fp, Handler, Ip, handler, jump};
use crate::operands::*;
use crate::profile::record_array;
use davit_abi::ObjRef;
use davit_abi::layout::{ARRAY_BASE, ARRAY_LENGTH, array_size};
use davit_classfile::Type;
use davit_runtime::Class;
use davit_runtime::model::ClassKind;
use davit_runtime_stubs::{allocation, raise};

#[inline(always)]
fn length_of(array: ObjRef) -> u32 {
    // SAFETY: verified code has only arrays where this is used.
    unsafe { array.length() as u32 }
}

handler!(length(ip, fp, thread) {
    let Some(array) = fp.object(ip.get(LEFT)) else { return jump!(null_pointer, ip, fp, thread) };
    fp.set(ip.get(RESULT), u64::from(length_of(array)));
    ip.next(fp, thread)
});

/// What a store has to check besides the index.
const NOTHING: u8 = 0;
const BOOLEANS: u8 = 1;
const ELEMENT_CLASS: u8 = 2;

handler!(access[T: Stored, const STORE: bool, const CHECK: u8, const IMMEDIATE: bool](ip, fp, thread) {
    let Some(array) = fp.object(ip.get(ARRAY)) else { return jump!(null_pointer, ip, fp, thread) };
    let index = i32::operand::<IMMEDIATE>(ip, fp, INDEX) as u32;
    if index >= length_of(array) {
        thread.result.set(index.into());
        return jump!(out_of_bounds, ip, fp, thread);
    }
    let address = array.address() + ARRAY_BASE + ((index as usize) << T::SHIFT);
    if STORE && CHECK == ELEMENT_CLASS && !fp.object(ip.get(VALUE)).is_none_or(|value| admits(array, value)) {
        return jump!(wrong_element, ip, fp, thread);
    }
    if STORE && CHECK == ELEMENT_CLASS {
        record_array(ip, fp, Class::of(array));
    }
    // SAFETY: the verifier has checked the array's type, and this the index and the value's class.
    unsafe {
        if !STORE {
            fp.set(ip.get(VALUE), T::load(address));
        } else if CHECK == BOOLEANS && Class::of(array).kind == ClassKind::Array(Type::Boolean) {
            bool::store(address, fp, ip.get(VALUE));
        } else {
            T::store(address, fp, ip.get(VALUE));
        }
    }
    if STORE && is_to_remember::<T>(array.address(), address, ip, fp, thread) {
        return jump!(remember, ip, fp, thread);
    }
    ip.next(fp, thread)
});

#[inline(always)]
fn admits(array: ObjRef, value: ObjRef) -> bool {
    Class::of(array).element().is_some_and(|element| Class::of(value).is_subtype_of(element))
}

slow_handler!(out_of_bounds(ip, fp, thread) Throwing {
    let length = fp.object(ip.get(ARRAY)).map_or(0, length_of);
    Err(raise::index_out_of_bounds(thread, thread.result.get() as i32, length as i32))
});

slow_handler!(wrong_element(ip, fp, thread) Throwing {
    Err(raise::array_store(thread, Class::of(fp.object(ip.get(VALUE)).expect("null fits any array"))))
});

pub fn accessor(element: Type, store: bool, immediate: bool) -> Handler {
    fn choose<T: Stored, const STORE: bool, const CHECK: u8>(immediate: bool) -> Handler {
        if immediate { access::<T, STORE, CHECK, true> } else { access::<T, STORE, CHECK, false> }
    }
    match (store, element) {
        (true, Type::Byte) => choose::<i8, true, BOOLEANS>(immediate),
        (true, Type::Reference) => for_stored!(element, T => choose::<T, true, ELEMENT_CLASS>(immediate);),
        (true, _) => for_stored!(element, T => choose::<T, true, NOTHING>(immediate)),
        (false, _) => for_stored!(element, T => choose::<T, false, NOTHING>(immediate)),
    }
}

handler!(new(ip, fp, thread) {
    let (length, class) = (fp.get::<i32>(ip.get(LENGTH)) as u32, ip.class(NEW_CLASS));
    // A negative length looks too long for any buffer.
    let size = array_size(length as usize, class.block.element_shift);
    let Some(array) = thread.try_allocate(class.address(), size) else { return jump!(new_slowly, ip, fp, thread) };
    // SAFETY: it is an array with room for that many elements.
    unsafe { array.write(ARRAY_LENGTH, length) };
    fp.set(ip.get(RESULT), Some(array));
    ip.next(fp, thread)
});

slow_handler!(new_slowly(ip, fp, thread) Preparing {
    fp.set(ip.get(RESULT), Some(allocation::new_array(thread, ip.class(NEW_CLASS), fp.get(ip.get(LENGTH)))?.raw()));
    Ok(ip.offset(1))
});

slow_handler!(new_multi(ip, fp, thread) Preparing {
    let lengths: Vec<i32> = (0..ip.get(DIMENSIONS)).map(|dimension| fp.get(ip.home() + 8 * dimension)).collect();
    fp.set(ip.get(RESULT), Some(allocation::new_multi_array(thread, ip.class(NEW_CLASS), &lengths)?.raw()));
    Ok(ip.offset(1))
});
