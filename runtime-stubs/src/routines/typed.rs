//! Turns a Rust function into a routine, which both compiled code and the interpreter can call.

use super::objects::{Array, Object};
use davit_abi::query::{DECLINED, Effect};
use davit_runtime::Method;

pub struct Routine {
    /// The method's name, and then its descriptor.
    signature: &'static str,
    pub(super) effect: Effect,
    /// As `query::Routine` describes it.
    pub(crate) entry: *const (),
    /// Takes the interpreter's slots with the method's arguments, and gives what the result's slot should hold.
    pub on_slots: unsafe fn(*const u64) -> Option<u64>,
}

// SAFETY: the pointer is to a function.
unsafe impl Sync for Routine {}

impl Routine {
    pub(super) fn stands_for(&self, method: &Method) -> bool {
        self.signature.as_bytes().strip_prefix(method.name) == Some(method.descriptor)
    }
}

/// `function` is a function item, or a closure that captures nothing. Its parameters are the method's, the receiver first.
const fn routine<F: Function<P>, P>(signature: &'static str, effect: Effect, _function: F) -> Routine {
    const { assert!(size_of::<F>() == 0) };
    Routine { signature, effect, entry: F::ENTRY, on_slots: F::on_slots }
}

pub const fn pure<F: Function<P, Result: Plain>, P>(signature: &'static str, function: F) -> Routine {
    routine(signature, Effect::Pure, function)
}

pub const fn reading<F: Function<P, Result = Option<R>>, P, R>(signature: &'static str, function: F) -> Routine {
    routine(signature, Effect::Reads, function)
}

pub const fn writing<F: Function<P, Result = Option<R>>, P, R>(signature: &'static str, function: F) -> Routine {
    routine(signature, Effect::Writes, function)
}

/// What the low bytes of a register or a slot hold. A `boolean` is an `i32`.
pub trait Argument: Copy {
    const SLOTS: usize = 1;
}

impl Argument for i32 {}
impl Argument for Object {}
impl<T: Copy> Argument for Array<T> {}

impl Argument for i64 {
    const SLOTS: usize = 2;
}

impl Argument for f64 {
    const SLOTS: usize = 2;
}

/// A result that cannot be declined.
pub trait Plain: Copy {
    fn bits(self) -> u64;
}

impl Plain for () {
    fn bits(self) -> u64 {
        0
    }
}

impl Plain for i32 {
    fn bits(self) -> u64 {
        (self as u32).into()
    }
}

impl Plain for i64 {
    fn bits(self) -> u64 {
        self as u64
    }
}

impl Plain for f64 {
    fn bits(self) -> u64 {
        self.to_bits()
    }
}

pub trait Outcome {
    type Register;

    fn in_register(self) -> Self::Register;
    fn in_slot(self) -> Option<u64>;
}

impl<T: Plain> Outcome for T {
    type Register = T;

    fn in_register(self) -> T {
        self
    }

    fn in_slot(self) -> Option<u64> {
        Some(self.bits())
    }
}

/// A result that is never taken for `DECLINED`.
pub trait Small: Plain {}

impl Small for () {}
impl Small for i32 {}

impl<T: Small> Outcome for Option<T> {
    type Register = u64;

    fn in_register(self) -> u64 {
        self.in_slot().unwrap_or(DECLINED as u64)
    }

    fn in_slot(self) -> Option<u64> {
        self.map(T::bits)
    }
}

pub trait Function<P>: Copy {
    type Result: Outcome;
    const ENTRY: *const ();

    /// # Safety
    /// `Self` has no size, and `slots` are those of a method with these parameters.
    unsafe fn on_slots(slots: *const u64) -> Option<u64>;
}

macro_rules! functions {
    ($last:ident $last_name:ident) => {};
    ($last:ident $last_name:ident $($parameter:ident $name:ident)*) => {
        impl<F: Fn($($parameter),*) -> R + Copy, R: Outcome, $($parameter: Argument),*> Function<($($parameter,)*)> for F {
            type Result = R;
            const ENTRY: *const () = {
                extern "C" fn entry<F: Fn($($parameter),*) -> R, R: Outcome, $($parameter),*>($($name: $parameter),*) -> R::Register {
                    // SAFETY: `routine` has been given a value of this type, which has no bytes.
                    (unsafe { std::mem::zeroed::<F>() })($($name),*).in_register()
                }
                entry::<F, R, $($parameter),*> as *const ()
            };

            unsafe fn on_slots(mut next: *const u64) -> Option<u64> {
                let mut take = |slots| {
                    let slot = next;
                    next = slot.wrapping_add(slots);
                    slot
                };
                // SAFETY: as in `entry`, and the slots are the caller's promise.
                unsafe { std::mem::zeroed::<F>()($(take($parameter::SLOTS).cast::<$parameter>().read()),*).in_slot() }
            }
        }
        functions!($($parameter $name)*);
    };
}

functions!(End end A a B b C c D d E e G g H h I i);
