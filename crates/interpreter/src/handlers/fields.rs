//! Fields.

use super::exceptions::null_pointer;
use crate::machine::{Fp, Handler, Ip, handler, jump};
use crate::operands::*;
use davit_abi::layout::REFERENT;
use davit_abi::{ObjRef, barrier, reference};
use davit_classfile::Type;
use davit_runtime::Thread;
use std::sync::atomic::{Ordering, fence};

/// How a value lies in the heap.
pub trait Stored {
    const SHIFT: usize;
    const IS_REFERENCE: bool = false;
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

pub struct Reference<const WIDE: bool>;

impl<const WIDE: bool> Stored for Reference<WIDE> {
    const SHIFT: usize = if WIDE { 3 } else { 2 };
    const IS_REFERENCE: bool = true;

    #[inline(always)]
    unsafe fn load(address: usize) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { reference::read_as(WIDE, address) as u64 }
    }

    #[inline(always)]
    unsafe fn store(address: usize, fp: Fp, slot: u32) {
        // SAFETY: the caller's promise.
        unsafe { reference::write_as(WIDE, address, fp.get::<u64>(slot) as usize) }
    }
}

/// Whether a store of the instruction's value must go on to `remember`, for which this then leaves the place.
#[inline(always)]
pub fn is_to_remember<T: Stored>(object: usize, slot: usize, ip: Ip, fp: Fp, thread: &Thread) -> bool {
    // SAFETY: a reference has just been stored in it.
    let object = || unsafe { ObjRef::at(object) };
    let is_needed = T::IS_REFERENCE && barrier::needs_remembering(object(), fp.get::<u64>(ip.get(VALUE)) as usize);
    if is_needed {
        thread.result.set(object().address() as u64);
        thread.stored_slot.set(slot);
    }
    is_needed
}

handler!(remember(ip, fp, thread) {
    // SAFETY: `is_to_remember` has left these.
    unsafe { barrier::remember(ObjRef::at(thread.result.get() as usize), thread.stored_slot.get()) };
    ip.next(fp, thread)
});

handler!(referent(ip, fp, thread) {
    let Some(object) = fp.object(ip.get(OBJECT)) else { return jump!(null_pointer, ip, fp, thread) };
    // SAFETY: linking has found the field to be `Reference.referent`.
    fp.set(ip.get(VALUE), unsafe { object.read_ref(REFERENT) }.map_or(0, ObjRef::address) as u64);
    ip.next(fp, thread)
});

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
            _ if davit_abi::reference::is_wide() => {
                type $stored = super::fields::Reference<true>;
                $body
            }
            _ => {
                type $stored = super::fields::Reference<false>;
                $body
            }
        }
    };
}
pub(super) use for_stored;

handler!(access[T: Stored, const STATIC: bool, const PUT: bool, const VOLATILE: bool](ip, fp, thread) {
    let base = if STATIC { ip.get(MIRROR) as usize } else { fp.get::<u64>(ip.get(OBJECT)) as usize };
    if !STATIC && base == 0 {
        return jump!(null_pointer, ip, fp, thread);
    }
    let address = if STATIC { 0 } else { base } + ip.get(FIELD_OFFSET) as usize;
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
    if PUT && is_to_remember::<T>(base, address, ip, fp, thread) {
        return jump!(remember, ip, fp, thread);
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
