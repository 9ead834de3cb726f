//! Calls into Java, and the checks for stack overflow.

use crate::base::arch::floating_point::in_java_mode;
use crate::model::{Annotation, Class, JavaFrame, MethodRef, Result, Thread, Thrown, Value, vm};
use crate::services::objects::exceptions::{INCOMPATIBLE_CLASS_CHANGE, NULL_POINTER};
use smallvec::SmallVec;

impl Thread {
    /// Throws `StackOverflowError` when the native stack is nearly used up. Recursive Rust code calls it.
    #[inline]
    pub fn check_native_stack(&self) -> Result<()> {
        let probe = 0u8;
        if self.overflows_at(&raw const probe as usize) { Err(self.stack_overflow()) } else { Ok(()) }
    }

    #[inline]
    pub fn overflows_at(&self, stack_pointer: usize) -> bool {
        stack_pointer < self.native_limit.get() && !self.may_use_reserve(self.native_limit.get() - stack_pointer)
    }

    /// Whether an interpreter frame that ends at `end` passes the stack's limit.
    #[inline]
    pub fn frame_overflows_at(&self, end: usize) -> bool {
        end > self.frame_limit.get() && !self.may_use_reserve(end - self.frame_limit.get())
    }

    /// An overflow in the middle of one of the JDK's lock operations would leave the lock broken, so those may go a
    /// little further. The first call after them overflows instead.
    #[cold]
    fn may_use_reserve(&self, excess: usize) -> bool {
        const RESERVE: usize = 32 << 10;
        const DEEPEST_OPERATION: usize = 64;
        let is_critical = |frame: JavaFrame| frame.method.is_annotated(Annotation::ReservedStackAccess);
        excess < RESERVE && self.frames().take(DEEPEST_OPERATION).any(is_critical)
    }

    /// Calls exactly this method, having initialised a static one's class. The caller vouches for the arguments' classes.
    pub fn call(&self, method: MethodRef, arguments: &[Value]) -> Result<Value> {
        self.debug_assert_running();
        let kinds = method.argument_types().map(davit_classfile::Type::kind);
        assert!(kinds.eq(arguments.iter().map(|value| value.kind())), "{method} cannot take {arguments:?}");
        if method.is_static() {
            method.holder().initialise(self)?;
        }
        self.check_native_stack()?;
        let mut slots = SmallVec::<[u64; 16]>::new();
        for argument in arguments {
            slots.push(argument.bits());
            if matches!(argument, Value::Long(_) | Value::Double(_)) {
                slots.push(0);
            }
        }
        // SAFETY: the arguments have been checked, and the method has just returned the result.
        unsafe { self.call_with_slots(method, &slots).map(|bits| Value::from_bits(bits, method.result)) }
    }

    /// Gives the result's bits.
    ///
    /// # Safety
    /// `slots` hold the method's arguments. Its class is initialised, and the native stack has been checked.
    #[inline]
    pub unsafe fn call_with_slots(&self, method: MethodRef, slots: &[u64]) -> Result<u64> {
        self.upcalls.set(self.upcalls.get() + 1);
        let bits = in_java_mode(|| (vm().engine.run)(self, method, slots));
        self.upcalls.set(self.upcalls.get() - 1);
        bits
    }

    /// Calls what the first argument selects.
    pub fn call_virtual(&self, method: MethodRef, arguments: &[Value]) -> Result<Value> {
        let receiver = arguments[0].reference().ok_or_else(|| self.throw_without_message(&NULL_POINTER))?.class();
        let selected = receiver.is_subtype_of(method.holder()).then(|| receiver.select(method)).flatten();
        self.call(selected.ok_or_else(|| self.missing_interface(receiver, method.holder()))?, arguments)
    }

    #[cold]
    pub fn missing_interface(&self, class: &Class, interface: &Class) -> Thrown {
        let message = format!("Class {class} does not implement the requested interface {interface}");
        self.throw(&INCOMPATIBLE_CLASS_CHANGE, message)
    }
}
