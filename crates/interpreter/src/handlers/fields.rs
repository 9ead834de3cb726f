//! Fields.

use super::exceptions::null_pointer;
use crate::machine::{Fp, Handler, handler, jump};
use crate::operands::*;
use davit_abi::{ObjRef, barrier};
use davit_classfile::Type;
use std::sync::atomic::{Ordering, fence};

/// How a value lies in the heap.
pub trait Stored {
    const SHIFT: usize;
    /// # Safety
    /// An object has a value of this type at `address`.
    unsafe fn load(address: usize) -> u64;
    /// # Safety
    /// As for `load`, and the frame's `slot` holds a value that may be stored there.
    unsafe fn store(address: usize, fp: Fp, slot: u32);
}

macro_rules! stored {
    ($($rust:ty)*) => {$(
        impl Stored for $rust {
            const SHIFT: usize = size_of::<$rust>().ilog2() as usize;

            #[inline(always)]
            unsafe fn load(address: usize) -> u64 {
                // SAFETY: the caller's promise.
                unsafe { (address as *const $rust).read_volatile() as u64 }
            }

            #[inline(always)]
            unsafe fn store(address: usize, fp: Fp, slot: u32) {
                // SAFETY: the caller's promise.
                unsafe { (address as *mut $rust).write_volatile(fp.get::<u64>(slot) as $rust) }
            }
        }
    )*};
}
stored!(i8 u16 i16 u32 i64);

impl Stored for bool {
    const SHIFT: usize = 0;

    #[inline(always)]
    unsafe fn load(address: usize) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { i8::load(address) & 0xFF }
    }

    #[inline(always)]
    unsafe fn store(address: usize, fp: Fp, slot: u32) {
        // SAFETY: the caller's promise.
        unsafe { (address as *mut u8).write_volatile(fp.get::<i32>(slot) as u8 & 1) }
    }
}

impl Stored for ObjRef {
    const SHIFT: usize = barrier::SLOT_SHIFT as usize;

    #[inline(always)]
    unsafe fn load(address: usize) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { barrier::load(address) }.map_or(0, ObjRef::address) as u64
    }

    #[inline(always)]
    unsafe fn store(address: usize, fp: Fp, slot: u32) {
        // SAFETY: the caller's promise.
        unsafe { barrier::store(address, fp.object(slot)) }
    }
}

/// Evaluates `$body` with `$stored` as the `Stored` type for a Java type.
macro_rules! for_stored {
    ($value_type:expr, $stored:ident => $body:expr) => {
        for_stored!($value_type, $stored => $body; Boolean bool, Byte i8, Char u16, Short i16, Int u32, Float u32, Long i64, Double i64)
    };
    ($value_type:expr, $stored:ident => $body:expr; $($java:ident $rust:ty),*) => {
        match $value_type {
            $(Type::$java => {
                type $stored = $rust;
                $body
            })*
            _ => {
                type $stored = davit_abi::ObjRef;
                $body
            }
        }
    };
}
pub(super) use for_stored;

handler!(access[T: Stored, const STATIC: bool, const PUT: bool, const VOLATILE: bool](ip, fp, thread) {
    let base = if STATIC { 0 } else { fp.get::<u64>(ip.get(OBJECT)) as usize };
    if !STATIC && base == 0 {
        return jump!(null_pointer, ip, fp, thread);
    }
    let address = base + ip.get(FIELD_OFFSET) as usize;
    // SAFETY: linking chose the type and the offset, and the verifier has checked the object and the value.
    unsafe {
        if PUT {
            T::store(address, fp, ip.get(VALUE));
        } else {
            fp.set(ip.get(VALUE), T::load(address));
        }
    }
    // On x86-64 only a volatile store needs a fence.
    if VOLATILE {
        fence(Ordering::SeqCst);
    }
    ip.next(fp, thread)
});

pub fn accessor(value_type: Type, is_static: bool, put: bool, volatile: bool) -> Handler {
    fn choose<T: Stored, const STATIC: bool>(put: bool, volatile: bool) -> Handler {
        match (put, volatile) {
            (false, _) => access::<T, STATIC, false, false>,
            (true, false) => access::<T, STATIC, true, false>,
            (true, true) => access::<T, STATIC, true, true>,
        }
    }
    for_stored!(value_type, T => if is_static { choose::<T, true>(put, volatile) } else { choose::<T, false>(put, volatile) })
}
