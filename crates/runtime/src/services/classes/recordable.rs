//! Gives Flight Recorder's event classes the members that the JDK fills in once they are recorded.

use crate::model::{ClassBytes, ClassRef, vm};
use davit_classfile::access::{FINAL, PRIVATE, PUBLIC, STATIC, SYNTHETIC, TRANSIENT};
use davit_classfile::{ClassFile, Field, Method, access, extend};

const BASE: &[u8] = b"jdk/internal/event/Event";
/// It declares the methods final, so that no program overrides them.
pub const PUBLIC_BASE: &[u8] = b"jdk/jfr/Event";
pub const METHODS: [(&[u8], &[u8]); 5] =
    [(b"begin", b"()V"), (b"end", b"()V"), (b"commit", b"()V"), (b"isEnabled", b"()Z"), (b"shouldCommit", b"()Z")];

/// Of the static field that holds the recorder's own description of the class.
pub fn configuration_field() -> &'static [u8] {
    if vm().config.release < 19 { b"eventHandler" } else { b"eventConfiguration" }
}

pub fn is_event(class: ClassRef) -> bool {
    class.lineage().any(|it| &*it.name == BASE && it.loader.is_boot())
}

pub fn is_public_event(class: ClassRef) -> bool {
    class.lineage().any(|it| &*it.name == PUBLIC_BASE)
}

/// `None` for any other class, and for a file that has no room.
#[inline]
pub fn complete(file: &ClassFile, bytes: &ClassBytes, superclass: Option<ClassRef>) -> Option<ClassBytes> {
    superclass.filter(|&superclass| is_event(superclass))?;
    let completed = match file.name {
        PUBLIC_BASE => extend::without_method_flags(file, FINAL),
        _ if file.access & access::ABSTRACT != 0 => None,
        _ => {
            let time = |name| Field::new(PRIVATE | TRANSIENT | SYNTHETIC, name, b"J");
            // The classes of `java.base` cannot name the recorder's.
            let descriptor: &[u8] = match vm().config.release {
                _ if !superclass.is_some_and(is_public_event) => b"Ljava/lang/Object;",
                ..19 => b"Ljdk/jfr/internal/handlers/EventHandler;",
                _ => b"Ljdk/jfr/internal/event/EventConfiguration;",
            };
            let own = Field::new(PRIVATE | STATIC | SYNTHETIC, configuration_field(), descriptor);
            let methods = METHODS.map(|(name, descriptor)| Method::new(PUBLIC | SYNTHETIC, name, descriptor));
            extend::with_members(file, &[own, time(b"startTime"), time(b"duration")], &methods)
        }
    };
    Some(bytes.replaced_by(completed?))
}
