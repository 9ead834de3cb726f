//! Turns an ordinary Rust function into a native method.
//!
//! Its parameters are the method's, the receiver first, and may include a `&Thread`. A null for a `Handle` or a
//! `ClassRef` throws `NullPointerException`. The result may be wrapped in a `Result`.

use crate::support::required;
use davit_classfile::{Kind, Type};
use davit_runtime::model::NativeCall;
use davit_runtime::{ClassRef, Handle, Method, MethodRef, Result, Thread, Value};

#[derive(Clone, Copy)]
pub struct Native {
    name: &'static str,
    parameters: &'static [Option<Kind>],
    pub call: NativeCall,
}

impl Native {
    /// Parameters tell overloads apart, and the forms that a method has in different releases.
    pub fn implements(&self, method: &Method) -> bool {
        self.name.as_bytes() == method.name
            && self.parameters.iter().flatten().copied().eq(method.argument_types().filter_map(Type::kind))
    }
}

/// `function` is a function item, or a closure that captures nothing.
pub const fn native<F: Function<P>, P>(name: &'static str, _function: F) -> Native {
    const { assert!(size_of::<F>() == 0) };
    Native { name, parameters: F::PARAMETERS, call: F::call }
}

pub trait Argument: Sized {
    /// `None` for what takes no slot.
    const KIND: Option<Kind>;

    /// # Safety
    /// `slot` is an interpreter slot with a value of that kind, and a root.
    unsafe fn read(thread: &Thread, slot: *mut u64) -> Result<Self>;
}

macro_rules! arguments {
    ($($rust:ty: $kind:expr, |$thread:pat_param, $slot:pat_param| $read:expr;)*) => {$(
        impl Argument for $rust {
            const KIND: Option<Kind> = $kind;

            #[inline(always)]
            unsafe fn read($thread: &Thread, $slot: *mut u64) -> Result<Self> {
                // SAFETY: the caller's promise.
                unsafe { $read }
            }
        }
    )*};
}

arguments! {
    bool: Some(Kind::Int), |_, slot| Ok(*slot as u8 != 0);
    i8: Some(Kind::Int), |_, slot| Ok(*slot as i8);
    u16: Some(Kind::Int), |_, slot| Ok(*slot as u16);
    i16: Some(Kind::Int), |_, slot| Ok(*slot as i16);
    i32: Some(Kind::Int), |_, slot| Ok(*slot as i32);
    i64: Some(Kind::Long), |_, slot| Ok(*slot as i64);
    f32: Some(Kind::Float), |_, slot| Ok(f32::from_bits(*slot as u32));
    f64: Some(Kind::Double), |_, slot| Ok(f64::from_bits(*slot));
    Option<Handle>: Some(Kind::Reference), |_, slot| Ok(Handle::from_slot(slot));
    Handle: Some(Kind::Reference), |thread, slot| required(thread, Handle::from_slot(slot));
    ClassRef: Some(Kind::Reference), |thread, slot| Handle::read(thread, slot).map(Handle::as_class);
    // A thread's memory is never freed.
    &'static Thread: None, |thread, _| Ok(&*std::ptr::from_ref(thread));
}

pub trait Outcome {
    /// As an interpreter slot holds it.
    fn bits(self) -> Result<u64>;
}

macro_rules! outcomes {
    ($($rust:ty: |$result:pat_param| $value:expr;)*) => {$(
        impl Outcome for $rust {
            #[inline(always)]
            fn bits(self) -> Result<u64> {
                let $result = self;
                Ok(Value::from($value).bits())
            }
        }
    )*};
}

outcomes! {
    (): |()| Value::Void;
    Value: |value| value;
    bool: |value| value;
    i8: |value| i32::from(value);
    u16: |value| i32::from(value);
    i16: |value| i32::from(value);
    i32: |value| value;
    i64: |value| value;
    f32: |value| value;
    f64: |value| value;
    Handle: |object| object;
    Option<Handle>: |object| object;
    ClassRef: |class| class.mirror();
    Option<ClassRef>: |class| class.map(|class| class.mirror());
}

impl<T: Outcome> Outcome for Result<T> {
    #[inline(always)]
    fn bits(self) -> Result<u64> {
        self?.bits()
    }
}

pub trait Function<P>: Copy {
    const PARAMETERS: &'static [Option<Kind>];

    /// # Safety
    /// `Self` has no size, and `arguments` are those of a method with these parameters.
    unsafe fn call(thread: &Thread, method: MethodRef, arguments: *mut u64) -> Result<u64>;
}

macro_rules! functions {
    () => {};
    ($last:ident $($parameter:ident)*) => {
        impl<F, R, $($parameter),*> Function<($($parameter,)*)> for F
        where
            F: Fn($($parameter),*) -> R + Copy,
            R: Outcome,
            $($parameter: Argument,)*
        {
            const PARAMETERS: &'static [Option<Kind>] = &[$($parameter::KIND),*];

            #[allow(unused, reason = "a function may have no parameters")]
            unsafe fn call(thread: &Thread, _: MethodRef, mut next: *mut u64) -> Result<u64> {
                let mut take = |kind: Option<Kind>| {
                    let slot = next;
                    next = slot.wrapping_add(kind.map_or(0, Kind::slots));
                    slot
                };
                // SAFETY: `native` has been given a value of this type, which has no bytes. The slots are the caller's
                // promise.
                unsafe { std::mem::zeroed::<F>()($($parameter::read(thread, take($parameter::KIND))?),*).bits() }
            }
        }
        functions!($($parameter)*);
    };
}

functions!(End A B C D E G H I J K L);
