//! The JDK's classes and fields that the runtime relies on. Fields whose names start with `vm` are injected.

crate::known! {
    pub OBJECT = "java/lang/Object" {}
    pub CLONEABLE = "java/lang/Cloneable" {}
    pub SERIALIZABLE = "java/io/Serializable" {}
    pub SYSTEM = "java/lang/System" {}
    pub STRING = "java/lang/String" { STRING_VALUE: Reference = "value", STRING_CODER: u8 = "coder" }
    pub CLASS = "java/lang/Class" {
        CLASS_LOADER_FIELD: Reference = "classLoader",
        CLASS_MODULE: Reference = "module",
        CLASS_COMPONENT_TYPE: Reference = "componentType",
        CLASS_DATA: Reference = "classData",
        CLASS_CONSTANTS: Reference = "vmconstants",
        CLASS_PROTECTION_DOMAIN: Reference = "vmdomain",
        CLASS_SIGNERS: Reference = "vmsigners",
    }
    pub CLASS_LOADER = "java/lang/ClassLoader" {
        LOADER_PARENT: Reference = "parent",
        LOADER_NAME: Reference = "name",
        LOADER_NAME_AND_ID: Reference = "nameAndId",
        LOADER_UNNAMED_MODULE: Reference = "unnamedModule",
        LOADER_LOCK_MAP: Reference = "parallelLockMap",
        LOADER_DEPENDENCIES: Reference = "vmdependencies",
        LOADER_VM: i64 = "vmloader",
    }
    pub MODULE = "java/lang/Module" {
        MODULE_NAME: Reference = "name",
        MODULE_LOADER: Reference = "loader",
        MODULE_VM: i64 = "vmmodule",
    }
    pub THREAD = "java/lang/Thread" {
        THREAD_VM: i64 = "eetop",
        THREAD_ID: i64 = "tid",
        THREAD_NAME: Reference = "name",
        THREAD_INTERRUPTED: u8 = "interrupted",
        THREAD_PARK_BLOCKER: Reference = "parkBlocker",
    }
    pub THREAD_GROUP_CLASS = "java/lang/ThreadGroup" {}
    pub THROWABLE = "java/lang/Throwable" {
        THROWABLE_MESSAGE: Reference = "detailMessage",
        THROWABLE_CAUSE: Reference = "cause",
        THROWABLE_BACKTRACE: Reference = "backtrace",
        THROWABLE_DEPTH: i32 = "depth",
    }
    pub REFERENCE = "java/lang/ref/Reference" {
        REFERENCE_REFERENT: Reference = "referent",
        REFERENCE_NEXT: Reference = "next",
        REFERENCE_DISCOVERED: Reference = "discovered",
    }
    pub SOFT_REFERENCE = "java/lang/ref/SoftReference" { SOFT_CLOCK: i64 = "clock", SOFT_TIMESTAMP: i64 = "timestamp" }
    pub FINALIZER = "java/lang/ref/Finalizer" {}
    pub METHOD_HANDLE = "java/lang/invoke/MethodHandle" { HANDLE_FORM: Reference = "form" }
    pub LAMBDA_FORM = "java/lang/invoke/LambdaForm" { FORM_ENTRY: Reference = "vmentry" }
    pub MEMBER_NAME = "java/lang/invoke/MemberName" {
        MEMBER_CLASS: Reference = "clazz",
        // The address of the method.
        MEMBER_TARGET: i32 = "vmtarget",
        // The offset of the field.
        MEMBER_INDEX: i32 = "vmindex",
    }
    pub NATIVE_ENTRY_POINT = "jdk/internal/foreign/abi/NativeEntryPoint" {
        // The address of a method.
        DOWNCALL_STUB: i64 = "downcallStubAddress",
    }
    pub METHOD_HANDLE_NATIVES = "java/lang/invoke/MethodHandleNatives" {}
}

pub(crate) fn has_security_manager() -> bool {
    let system = SYSTEM.get();
    system.field_named(b"security").is_some_and(|field| system.mirror().get_field(field).reference().is_some())
}
