//! Where the JDK's releases keep the same state in different fields. Native methods have a module of this kind too.

use super::objects::known;
use super::objects::lookup::KnownField;
use crate::model::{ClassRef, FieldValue, Handle, vm};

crate::known! {
    THREAD = "java/lang/Thread" { THREAD_HOLDER: Reference = "holder" }
    FIELD_HOLDER = "java/lang/Thread$FieldHolder" {}
    CLASS = "java/lang/Class" {
        CLASS_MODIFIERS: u16 = "modifiers",
        CLASS_PRIMITIVE: u8 = "primitive",
        CLASS_PROTECTION_DOMAIN: Reference = "protectionDomain",
    }
}

/// A field of `Thread` that, since JDK 21, is in an object that the constructor makes. Until then it reads as zero.
pub struct ThreadField<T> {
    direct: KnownField<T>,
    held: KnownField<T>,
}

pub static THREAD_DAEMON: ThreadField<u8> = ThreadField::new("daemon");
pub static THREAD_GROUP: ThreadField<Option<Handle>> = ThreadField::new("group");
pub static THREAD_PRIORITY: ThreadField<i32> = ThreadField::new("priority");
pub static THREAD_STACK_SIZE: ThreadField<i64> = ThreadField::new("stackSize");
pub static THREAD_STATUS: ThreadField<i32> = ThreadField::new("threadStatus");

impl<T: FieldValue + Default> ThreadField<T> {
    const fn new(name: &'static str) -> Self {
        ThreadField { direct: KnownField::new(&known::THREAD, name), held: KnownField::new(&FIELD_HOLDER, name) }
    }

    fn locate(&self, thread: Handle) -> Option<(Handle, &KnownField<T>)> {
        if vm().config.release < 21 {
            Some((thread, &self.direct))
        } else {
            Some((thread.get(&THREAD_HOLDER)?, &self.held))
        }
    }

    pub fn get(&self, thread: Handle) -> T {
        self.locate(thread).map(|(owner, field)| owner.get(field)).unwrap_or_default()
    }

    pub fn set(&self, thread: Handle, value: T) {
        if let Some((owner, field)) = self.locate(thread) {
            owner.set(field, value);
        }
    }
}

/// Since JDK 25, a `Class` answers from its own fields what it used to ask the VM.
pub(crate) fn describe_in_mirror(class: ClassRef) {
    if vm().config.release >= 25 {
        let mirror = class.mirror();
        mirror.set(&CLASS_MODIFIERS, class.modifiers());
        mirror.set(&CLASS_PRIMITIVE, class.is_primitive().into());
        mirror.set(&CLASS_PROTECTION_DOMAIN, class.protection_domain());
    }
}

/// If so, `java.lang.invoke` must be initialised before any reflection.
pub fn reflects_through_method_handles() -> bool {
    vm().config.release >= 21
}

/// Whether a virtual thread can leave its carrier while it holds or awaits a monitor.
pub fn unmounts_in_monitors() -> bool {
    vm().config.release >= 24
}

/// Whether a lambda's class has a number at the end of its name.
pub fn numbers_lambdas() -> bool {
    vm().config.release < 21
}

/// Whether the bridge methods of a lambda's class have the flag that says so.
pub fn flags_lambda_bridges() -> bool {
    vm().config.release >= 25
}

/// Whether `StringConcatHelper.prepend` takes null for no prefix, as well as the empty string.
pub fn takes_null_prefixes() -> bool {
    vm().config.release <= 21
}

/// The module and class that run a program from its source.
pub fn source_launcher() -> &'static str {
    match vm().config.release {
        ..22 => "jdk.compiler/com.sun.tools.javac.launcher.Main",
        _ => "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher",
    }
}
