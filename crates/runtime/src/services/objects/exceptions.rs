//! Throwing Java exceptions from Rust.

use super::lookup::KnownClass;
use super::{backtrace, known, strings};
use crate::model::{Event, Global, Handle, Resource, Result, Thread, Thrown, Value, is_any_class_redefined, vm};
use davit_abi::space::PINNED_CAPACITY;

macro_rules! classes {
    ($($name:ident $class:literal)*) => { $(pub static $name: KnownClass = KnownClass::new($class);)* };
}

classes! {
    ABSTRACT_METHOD "java/lang/AbstractMethodError"
    ARITHMETIC "java/lang/ArithmeticException"
    ARRAY_INDEX_OUT_OF_BOUNDS "java/lang/ArrayIndexOutOfBoundsException"
    ARRAY_STORE "java/lang/ArrayStoreException"
    BOOTSTRAP_METHOD "java/lang/BootstrapMethodError"
    CLASS_CAST "java/lang/ClassCastException"
    CLASS_CIRCULARITY "java/lang/ClassCircularityError"
    CLASS_FORMAT "java/lang/ClassFormatError"
    CLASS_NOT_FOUND "java/lang/ClassNotFoundException"
    CLONE_NOT_SUPPORTED "java/lang/CloneNotSupportedException"
    ERROR "java/lang/Error"
    EXCEPTION_IN_INITIALIZER "java/lang/ExceptionInInitializerError"
    ILLEGAL_ACCESS "java/lang/IllegalAccessError"
    ILLEGAL_ARGUMENT "java/lang/IllegalArgumentException"
    ILLEGAL_MONITOR_STATE "java/lang/IllegalMonitorStateException"
    ILLEGAL_STATE "java/lang/IllegalStateException"
    INCOMPATIBLE_CLASS_CHANGE "java/lang/IncompatibleClassChangeError"
    INSTANTIATION "java/lang/InstantiationError"
    INTERNAL "java/lang/InternalError"
    INTERRUPTED "java/lang/InterruptedException"
    LINKAGE "java/lang/LinkageError"
    NEGATIVE_ARRAY_SIZE "java/lang/NegativeArraySizeException"
    NO_CLASS_DEF_FOUND "java/lang/NoClassDefFoundError"
    NO_SUCH_FIELD "java/lang/NoSuchFieldError"
    NO_SUCH_METHOD "java/lang/NoSuchMethodError"
    NULL_POINTER "java/lang/NullPointerException"
    OUT_OF_MEMORY "java/lang/OutOfMemoryError"
    SECURITY "java/lang/SecurityException"
    STACK_OVERFLOW "java/lang/StackOverflowError"
    UNSATISFIED_LINK "java/lang/UnsatisfiedLinkError"
    UNSUPPORTED_CLASS_VERSION "java/lang/UnsupportedClassVersionError"
    UNSUPPORTED_OPERATION "java/lang/UnsupportedOperationException"
    VERIFY "java/lang/VerifyError"
    VIRTUAL_MACHINE "java/lang/VirtualMachineError"
}

crate::known! {
    THROWABLE = "java/lang/Throwable" {
        STACK_TRACE: Reference = "stackTrace",
        UNASSIGNED_STACK: Reference = "UNASSIGNED_STACK",
        SUPPRESSED: Reference = "suppressedExceptions",
        SUPPRESSED_SENTINEL: Reference = "SUPPRESSED_SENTINEL",
    }
    EXPLAINED_NULL = "java/lang/NullPointerException" { MESSAGE_STATE: i32 = "extendedMessageState" }
}

/// Of the errors without a stack trace, which are for when there is no room even for an error.
const SPARE_MESSAGES: [&str; 2] = ["Java heap space", "Metaspace"];
/// Earlier errors may take this much of the pinned space before a collection looks for the dead ones.
const PINNED_GARBAGE: usize = 16 << 20;

impl Thread {
    /// `OutOfMemoryError` has been initialised.
    pub fn make_spare_errors(&self) -> Result<()> {
        let make = |message| self.new_unconstructed(&OUT_OF_MEMORY, Some(message)).map(Global::new);
        SPARE_MESSAGES
            .into_iter()
            .map(make)
            .collect::<Result<_>>()
            .map(|errors| _ = vm().tables.spare_errors.set(errors))
    }

    pub fn throw_object(&self, exception: Handle) -> Thrown {
        self.exception.set(Some(exception.raw()));
        Thrown(())
    }

    /// Fails when an exception is pending, as it may be after foreign code has run.
    #[inline]
    pub fn check_exception(&self) -> Result<()> {
        self.exception.get().map_or(Ok(()), |_| Err(Thrown(())))
    }

    pub fn take_exception(&self, _: Thrown) -> Handle {
        self.handle(self.exception.take().expect("an exception is pending"))
    }

    /// Takes the exception if it is a `class`, and otherwise leaves it pending.
    pub fn catch(&self, thrown: Thrown, class: &KnownClass) -> Result<Handle> {
        let exception = self.take_exception(thrown);
        if exception.is_instance_of(class.get()) { Ok(exception) } else { Err(self.throw_object(exception)) }
    }

    #[cold]
    pub fn throw(&self, class: &KnownClass, message: impl AsRef<str>) -> Thrown {
        self.throw_with_cause(class, Some(message.as_ref()), None)
    }

    #[cold]
    pub fn throw_without_message(&self, class: &KnownClass) -> Thrown {
        self.throw_with_cause(class, None, None)
    }

    /// If making the exception fails, that failure is thrown.
    pub fn throw_with_cause(&self, class: &KnownClass, message: Option<&str>, cause: Option<Handle>) -> Thrown {
        self.scope(|| match self.new_exception(class, message) {
            Ok(exception) => {
                if cause.is_some() {
                    exception.set(&known::THROWABLE_CAUSE, cause);
                }
                self.throw_object(exception)
            }
            Err(thrown) => thrown,
        })
    }

    /// For the exceptions that instructions throw, whose constructors do just this.
    pub fn throw_plainly(&self, class: &KnownClass, message: Option<&str>) -> Thrown {
        if !class.get().is_initialised() || is_any_class_redefined() {
            return self.throw_with_cause(class, message, None);
        }
        self.throw_unconstructed(class, message, |exception| {
            exception.set(&known::THROWABLE_CAUSE, Some(exception));
            exception.set(&STACK_TRACE, UNASSIGNED_STACK.get_static());
            exception.set(&SUPPRESSED, SUPPRESSED_SENTINEL.get_static());
            if std::ptr::eq(class, &NULL_POINTER) {
                exception.set(&MESSAGE_STATE, 1);
            }
        })
    }

    pub fn new_exception(&self, class: &KnownClass, message: Option<&str>) -> Result<Handle> {
        let Some(message) = message else { return self.construct(class.get(), "()V", &[]) };
        self.construct(class.get(), "(Ljava/lang/String;)V", &[Value::from(strings::from_rust(self, message)?)])
    }

    #[cold]
    pub fn stack_overflow(&self) -> Thrown {
        self.throw_unconstructed(&STACK_OVERFLOW, None, drop)
    }

    /// The error and its stack trace go in the pinned space, which does not count towards the heap's limit.
    #[cold]
    pub fn out_of_memory(&self, message: &str) -> Thrown {
        (vm().config.on_out_of_memory)(message);
        let resource = if message == "Metaspace" { Resource::Other } else { Resource::Heap };
        vm().events.post(Event::Exhausted(resource, message));
        if vm().heap.pinned_usage().growth > PINNED_GARBAGE {
            self.collect_concurrently("Metadata GC Threshold");
        }
        let which = SPARE_MESSAGES.iter().position(|&spare| spare == message).unwrap_or(0);
        self.scope(|| {
            vm().tables.spare_errors.get().and_then(|errors| errors[which].get(self)).map(|it| self.throw_object(it))
        });
        // Errors that a program keeps must leave room for classes.
        if vm().heap.pinned_usage().used > PINNED_CAPACITY / 2 {
            return Thrown(());
        }
        self.uses_reserve.set(true);
        let thrown = self.throw_unconstructed(&OUT_OF_MEMORY, Some(message), drop);
        self.uses_reserve.set(false);
        thrown
    }

    fn new_unconstructed(&self, class: &KnownClass, message: Option<&str>) -> Result<Handle> {
        let error = self.new_instance(class.get())?;
        error.set(&known::THROWABLE_MESSAGE, message.map(|text| strings::from_rust(self, text)).transpose()?);
        Ok(error)
    }

    /// For when there is no room or no need to run a constructor. The class has been initialised.
    fn throw_unconstructed(
        &self,
        class: &KnownClass,
        message: Option<&str>,
        complete: impl FnOnce(Handle) + Send,
    ) -> Thrown {
        let make = || {
            let error = self.new_unconstructed(class, message)?;
            complete(error);
            backtrace::fill_in(self, error).map(|()| error)
        };
        self.scope(|| make().map_or_else(|thrown| thrown, |error| self.throw_object(error)))
    }
}
