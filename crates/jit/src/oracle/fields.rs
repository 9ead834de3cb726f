//! What compiled code may assume of the JDK's fields.

use super::hierarchy::Hierarchy;
use davit_classfile::access;
use davit_runtime::{Class, FieldRef};

/// Whether the JDK never changes the final fields of a class, and programs have no reason to.
fn has_trusted_finals(class: &Class) -> bool {
    let is_trusted = match class.package() {
        b"java/lang" | b"java/lang/invoke" | b"jdk/incubator/vector" | b"jdk/internal/vm/vector" => true,
        b"jdk/internal/foreign" | b"jdk/internal/foreign/layout" => true,
        b"java/lang/reflect" => matches!(&*class.name, b"java/lang/reflect/Method" | b"java/lang/reflect/Constructor"),
        b"jdk/internal/reflect" => class.name.ends_with(b"HandleAccessor"),
        _ => class.name.ends_with(b"FieldUpdaterImpl"),
    };
    is_trusted && class.loader.is_boot()
}

/// Whether the field keeps its value once its object or class has been initialised.
pub fn is_constant(hierarchy: &Hierarchy, field: FieldRef) -> bool {
    let holder = field.holder();
    let is_changed_by_natives = match &*holder.name {
        b"java/lang/System" => true,
        b"java/lang/Class" | b"java/lang/invoke/CallSite" => !field.is_static(),
        _ => false,
    };
    field.has(access::FINAL)
        && (field.is_trusted_final() || has_trusted_finals(holder))
        && !is_changed_by_natives
        && !hierarchy.rewrites_finals(holder)
}

/// Whether the field says that a memory session is open.
pub fn is_session_state(field: FieldRef) -> bool {
    field.name == b"state" && field.holder().privileged && field.holder().name.starts_with(b"jdk/internal/foreign/")
}
