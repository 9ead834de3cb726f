//! `jvmtiError`.

use davit_runtime::Thrown;
use strum::{FromRepr, IntoStaticStr};

pub type Status<T = ()> = Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", prefix = "JVMTI_ERROR_")]
#[repr(i32)]
pub enum Error {
    InvalidThread = 10,
    InvalidThreadGroup = 11,
    InvalidPriority = 12,
    ThreadNotSuspended = 13,
    ThreadSuspended = 14,
    ThreadNotAlive = 15,
    InvalidObject = 20,
    InvalidClass = 21,
    ClassNotPrepared = 22,
    InvalidMethodid = 23,
    InvalidLocation = 24,
    InvalidFieldid = 25,
    InvalidModule = 26,
    NoMoreFrames = 31,
    OpaqueFrame = 32,
    TypeMismatch = 34,
    InvalidSlot = 35,
    Duplicate = 40,
    NotFound = 41,
    InvalidMonitor = 50,
    NotMonitorOwner = 51,
    Interrupt = 52,
    InvalidClassFormat = 60,
    CircularClassDefinition = 61,
    FailsVerification = 62,
    UnsupportedRedefinitionMethodAdded = 63,
    UnsupportedRedefinitionSchemaChanged = 64,
    InvalidTypestate = 65,
    UnsupportedRedefinitionHierarchyChanged = 66,
    UnsupportedRedefinitionMethodDeleted = 67,
    UnsupportedVersion = 68,
    NamesDontMatch = 69,
    UnsupportedRedefinitionClassModifiersChanged = 70,
    UnsupportedRedefinitionMethodModifiersChanged = 71,
    UnsupportedRedefinitionClassAttributeChanged = 72,
    UnsupportedOperation = 73,
    UnmodifiableClass = 79,
    UnmodifiableModule = 80,
    NotAvailable = 98,
    MustPossessCapability = 99,
    NullPointer = 100,
    AbsentInformation = 101,
    InvalidEventType = 102,
    IllegalArgument = 103,
    NativeMethod = 104,
    ClassLoaderUnsupported = 106,
    OutOfMemory = 110,
    AccessDenied = 111,
    WrongPhase = 112,
    Internal = 113,
    UnattachedThread = 115,
    InvalidEnvironment = 116,
}

/// What the VM does for an agent throws for lack of memory, unless the function looks closer.
impl From<Thrown> for Error {
    fn from(_: Thrown) -> Error {
        Error::OutOfMemory
    }
}

pub fn code(status: Status) -> i32 {
    status.map_or_else(|error| error as i32, |()| 0)
}

pub fn ensure(holds: bool, otherwise: Error) -> Status {
    if holds { Ok(()) } else { Err(otherwise) }
}
