//! `java.lang.ClassLoader`: defining and finding classes.

use super::inflated_classes;
use crate::settings::settings;
use crate::support::{BUFFER_ADDRESS, BUFFER_CAPACITY, illegal_argument, internal_name, range_within, string_array};
use crate::typed::{Native, native};
use davit_classfile::{Type, descriptor, mutf8};
use davit_runtime::model::ClassBytes;
use davit_runtime::services::classes::definition::Definition;
use davit_runtime::services::objects::exceptions::{ARRAY_INDEX_OUT_OF_BOUNDS, CLASS_NOT_FOUND};
use davit_runtime::services::objects::strings;
use davit_runtime::{ClassRef, Handle, Loader, Result, Thread, vm};

davit_runtime::known! {
    DIRECTIVES = "java/lang/AssertionStatusDirectives" {
        CLASSES: Reference = "classes",
        CLASS_ENABLED: Reference = "classEnabled",
        PACKAGES: Reference = "packages",
        PACKAGE_ENABLED: Reference = "packageEnabled",
        DEFAULT_STATUS: u8 = "deflt",
    }
}

type Nullable = Option<Handle>;

/// The flags of `defineClass0`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
const VM_ANNOTATIONS: i32 = 8;

pub static CLASS_LOADER: &[Native] = &[
    native("defineClass0", define_for_lookup),
    native("defineClass1", define_from::<false>),
    native("defineClass2", define_from::<true>),
    native("findBootstrapClass", |thread: &Thread, name: Nullable| {
        let name = name.map(internal_name).filter(|name| is_class_name(name));
        name.map_or(Ok(None), |name| Loader::boot().find(thread, &name))
    }),
    native("findLoadedClass0", |this: Nullable, name: Nullable| Loader::of(this).find_loaded(&internal_name(name?))),
    native("retrieveDirectives", assertion_directives),
];

/// Whether this could name a class or an array class.
fn is_class_name(name: &[u8]) -> bool {
    let element = match &name[descriptor::dimensions(name)..] {
        whole if whole.len() == name.len() => whole,
        [b'L', element @ .., b';'] => element,
        letter => return letter.len() == 1 && b"ZBCSIJFD".contains(&letter[0]),
    };
    element.split(|&byte| byte == b'/').all(|part| !part.is_empty() && !part.iter().any(|byte| b";[".contains(byte)))
}

pub fn for_name(
    thread: &Thread,
    name: Handle,
    initialise: bool,
    loader: Nullable,
    _caller: Nullable,
) -> Result<ClassRef> {
    let internal = internal_name(name);
    if strings::to_mutf8(name).contains(&b'/') {
        return Err(thread.throw(&CLASS_NOT_FOUND, strings::to_rust(name)));
    }
    let found = if is_class_name(&internal) { Loader::of(loader).find(thread, &internal)? } else { None };
    let class = found.ok_or_else(|| thread.throw(&CLASS_NOT_FOUND, mutf8::to_string(&internal)))?;
    if initialise {
        class.initialise(thread)?;
    }
    Ok(class)
}

/// Copies a class file out of a `byte[]`, or out of a `DIRECT` buffer.
fn class_bytes<const DIRECT: bool>(thread: &Thread, source: Handle, start: i32, count: i32) -> Result<Vec<u8>> {
    let length = if DIRECT { source.get(&BUFFER_CAPACITY) as usize } else { source.length() };
    let range = range_within(start, count, length);
    let range = range.ok_or_else(|| thread.throw_without_message(&ARRAY_INDEX_OUT_OF_BOUNDS))?;
    if DIRECT && !range.is_empty() {
        // SAFETY: a direct buffer has its capacity's bytes at its address.
        return Ok(
            unsafe { std::slice::from_raw_parts(source.get(&BUFFER_ADDRESS) as *const u8, length) }[range].to_vec()
        );
    }
    Ok(if DIRECT { Vec::new() } else { source.with_elements(|bytes| bytes[range].to_vec()) })
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
pub fn define_from<const DIRECT: bool>(
    thread: &Thread,
    loader: Nullable,
    name: Nullable,
    bytes: Handle,
    start: i32,
    count: i32,
    protection_domain: Nullable,
    source: Nullable,
) -> Result<ClassRef> {
    let (name, source) = (name.map(internal_name), source.map(strings::to_rust));
    let how = Definition { name: name.as_deref(), protection_domain, source: source.as_deref(), ..Default::default() };
    let loader = Loader::of(loader);
    let own = (DIRECT && loader.is_permanent()).then(|| jdk_class(bytes, start, count)).flatten();
    let mut bytes = own.map_or_else(|| class_bytes::<DIRECT>(thread, bytes, start, count).map(Into::into), Ok)?;
    inflated_classes::note_origin(&mut bytes);
    loader.define(thread, bytes, how)
}

/// The JDK's own loaders pass its classes as pieces of the image.
fn jdk_class(buffer: Handle, start: i32, count: i32) -> Option<ClassBytes> {
    let range = range_within(start, count, buffer.get(&BUFFER_CAPACITY) as usize)?;
    vm().image.copy_of(buffer.get(&BUFFER_ADDRESS) as usize + range.start, range.len()).map(ClassBytes::from_image)
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn define_for_lookup(
    thread: &Thread,
    _loader: Nullable,
    lookup: ClassRef,
    name: Nullable,
    bytes: Handle,
    start: i32,
    count: i32,
    protection_domain: Nullable,
    initialise: bool,
    flags: i32,
    class_data: Nullable,
) -> Result<ClassRef> {
    let name = name.map(internal_name);
    let how = Definition {
        name: name.as_deref(),
        protection_domain,
        source: Some("__JVM_LookupDefineClass__"),
        hidden: flags & HIDDEN != 0,
        strong: flags & STRONG != 0,
        nest_host: (flags & NESTMATE != 0).then(|| lookup.nest_host(thread)).transpose()?,
        privileged: flags & VM_ANNOTATIONS != 0,
        class_data,
        racing: false,
    };
    let class = lookup.loader.define(thread, class_bytes::<false>(thread, bytes, start, count)?.into(), how)?;
    if (!how.hidden || how.nest_host.is_some()) && !class.shares_package_with(lookup) {
        return Err(illegal_argument(thread, "Lookup class and defined class are in different packages"));
    }
    if initialise { class.initialise(thread) } else { class.link(thread) }.map(|()| class)
}

fn assertion_directives(thread: &Thread) -> Result<Handle> {
    let directives = thread.new_instance(DIRECTIVES.initialised(thread)?)?;
    for (packages, names_field, enabled_field) in
        [(false, &CLASSES, &CLASS_ENABLED), (true, &PACKAGES, &PACKAGE_ENABLED)]
    {
        let entries = settings().assertion_directives(packages).map(|(name, enabled)| (name, u8::from(enabled)));
        let (names, enabled): (Vec<_>, Vec<_>) = entries.unzip();
        directives.set(names_field, Some(string_array(thread, &names)?));
        directives.set(enabled_field, Some(thread.new_primitive_array(Type::Boolean, &enabled)?));
    }
    directives.set(&DEFAULT_STATUS, settings().user_assertions.into());
    Ok(directives)
}

#[cfg(test)]
mod tests {
    use super::is_class_name;

    #[test]
    fn malformed_names_never_reach_a_loader() {
        assert!(["a/B", "[I", "[[La/B;", "I"].iter().all(|name| is_class_name(name.as_bytes())));
        assert!(
            !["", "[", "[V", "[La/B", "La/B;", "a//B", "[L;", "[II"].iter().any(|name| is_class_name(name.as_bytes()))
        );
    }
}
