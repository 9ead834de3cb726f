//! `java.lang.Class`.

use super::{constant_pool, loader, nesting};
use crate::reflection;
use crate::settings::settings;
use crate::support::{class_array, optional_bytes, optional_string};
use crate::typed::{Native, native};
use davit_classfile::{Type, descriptor};
use davit_runtime::model::{ClassKind, primitive};
use davit_runtime::services::objects::exceptions::CLASS_NOT_FOUND;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{Class, ClassRef, Handle, Result, Thread};

davit_runtime::known! {
    MIRROR = "java/lang/Class" { CACHED_NAME: Reference = "name" }
}

pub static CLASS: &[Native] = &[
    native("isInstance", |this: ClassRef, object: Option<Handle>| object.is_some_and(|it| it.is_instance_of(this))),
    native("isAssignableFrom", |this: ClassRef, other: ClassRef| other.is_subtype_of(this)),
    native("isInterface", Class::is_interface),
    native("isArray", Class::is_array),
    native("isPrimitive", Class::is_primitive),
    native("isRecord0", Class::is_record),
    native("initClassName", name),
    native("getSuperclass", superclass),
    native("getInterfaces0", |thread: &Thread, this: ClassRef| class_array(thread, &this.interfaces)),
    native("getPrimitiveClass", primitive_named),
    native("forName0", loader::for_name),
    native("desiredAssertionStatus0", wants_assertions),
    native("getProtectionDomain0", Class::protection_domain),
    native("getSigners", |thread: &Thread, this: Handle| {
        this.get(&known::CLASS_SIGNERS).map(|signers| thread.copy_object(signers)).transpose()
    }),
    native("setSigners", |this: Handle, signers: Option<Handle>| {
        if this.as_class().kind == ClassKind::Declared {
            this.set(&known::CLASS_SIGNERS, signers);
        }
    }),
    native("getGenericSignature0", |thread: &Thread, this: ClassRef| {
        optional_string(thread, this.current().held_by(thread).file.signature)
    }),
    native("getRawAnnotations", |thread: &Thread, this: ClassRef| {
        optional_bytes(thread, this.current().held_by(thread).file.annotations)
    }),
    native("getRawTypeAnnotations", |thread: &Thread, this: ClassRef| {
        optional_bytes(thread, this.current().held_by(thread).file.type_annotations)
    }),
    native("getConstantPool", constant_pool::of),
    native("getDeclaredFields0", reflection::declared_fields),
    native("getDeclaredMethods0", reflection::declared_methods::<false>),
    native("getDeclaredConstructors0", reflection::declared_methods::<true>),
    native("getRecordComponents0", reflection::record_components),
    native("getDeclaredClasses0", nesting::member_classes),
    native("getDeclaringClass0", nesting::declaring_class),
    native("getSimpleBinaryName0", nesting::simple_name),
    native("getEnclosingMethod0", nesting::enclosing_method),
    native("getNestHost0", |thread: &Thread, this: ClassRef| this.nest_host(thread)),
    native("getNestMembers0", nesting::nest_members),
    native("getPermittedSubclasses0", nesting::permitted_subclasses),
];

/// `Class.getName`.
pub fn name(thread: &Thread, class: ClassRef) -> Result<Handle> {
    if let Some(name) = class.mirror().get(&CACHED_NAME) {
        return Ok(name);
    }
    let mut dotted: Vec<_> = class.name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
    if let Some(suffix) = dotted.iter_mut().rfind(|byte| **byte == b'+').filter(|_| class.innermost().hidden) {
        *suffix = b'/';
    }
    let name = strings::intern_mutf8(thread, &dotted)?;
    class.mirror().set(&CACHED_NAME, Some(name));
    Ok(name)
}

pub fn superclass(class: ClassRef) -> Option<ClassRef> {
    class.superclass.filter(|_| !class.is_interface())
}

fn primitive_named(thread: &Thread, name: Handle) -> Result<ClassRef> {
    let name = strings::to_rust(name);
    let found = b"ZBCSIJFDV".chunks(1).map(Type::of).find(|candidate| candidate.name() == name);
    found.map(primitive).ok_or_else(|| thread.throw(&CLASS_NOT_FOUND, name))
}

/// A directive for the class wins, then the one for the nearest enclosing package, then the default.
fn wants_assertions(class: ClassRef) -> bool {
    let settings = settings();
    let default = if class.loader.is_boot() { settings.system_assertions } else { settings.user_assertions };
    if class.kind != ClassKind::Declared || settings.assertions.is_empty() {
        return default && class.kind == ClassKind::Declared;
    }
    let directive = |packages, name: &str| settings.assertion_directives(packages).rfind(|entry| entry.0 == name);
    let package = descriptor::external_name(class.package());
    let mut packages = std::iter::successors(Some(&*package), |inner| inner.rsplit_once('.').map(|parts| parts.0));
    let found = directive(false, &class.to_string()).or_else(|| packages.find_map(|package| directive(true, package)));
    found.map_or(default, |(_, enabled)| enabled)
}
