//! What a class file says about related classes: inner and outer ones, its nest, and the subclasses that it permits.

use crate::support::{class_array, optional_string};
use davit_classfile::{Constant, InnerClass};
use davit_runtime::services::objects::exceptions::{INCOMPATIBLE_CLASS_CHANGE, VIRTUAL_MACHINE};
use davit_runtime::services::objects::known;
use davit_runtime::{ClassRef, Handle, Result, Thread};

/// Both classes must agree that one is nested in the other.
fn check_nesting(thread: &Thread, outer: ClassRef, inner: ClassRef) -> Result<()> {
    let names = |index, class: ClassRef| *outer.pool().class_name(index) == *class.name;
    for entry in outer.file.inner_classes.iter().filter(|entry| names(entry.inner, inner) && names(entry.outer, outer))
    {
        if outer.resolve_class(thread, entry.inner)? == inner {
            return Ok(());
        }
    }
    Err(thread.throw(&INCOMPATIBLE_CLASS_CHANGE, format!("{outer} and {inner} disagree on InnerClasses attribute")))
}

pub fn member_classes(thread: &Thread, class: ClassRef) -> Result<Handle> {
    let is_member = |entry: &&InnerClass| entry.outer != 0 && *class.pool().class_name(entry.outer) == *class.name;
    let entries = class.file.inner_classes.iter().filter(is_member);
    let members: Vec<_> = entries.map(|entry| class.resolve_class(thread, entry.inner)).collect::<Result<_>>()?;
    class_array(thread, &members)
}

pub fn declaring_class(thread: &Thread, class: ClassRef) -> Result<Option<ClassRef>> {
    let Some(entry) = class.nesting().filter(|entry| entry.outer != 0) else { return Ok(None) };
    let outer = class.resolve_class(thread, entry.outer)?;
    check_nesting(thread, outer, class).map(|()| Some(outer))
}

pub fn simple_name(thread: &Thread, class: ClassRef) -> Result<Option<Handle>> {
    optional_string(thread, class.nesting().filter(|entry| entry.name != 0).map(|entry| class.pool().utf8(entry.name)))
}

/// The enclosing class, and the method's name and descriptor if there is one.
pub fn enclosing_method(thread: &Thread, class: ClassRef) -> Result<Option<Handle>> {
    let Some((outer, method)) = class.file.enclosing_method else { return Ok(None) };
    let (name, descriptor) = match class.pool().get(method) {
        Constant::NameAndType(name, descriptor) => (Some(name), Some(descriptor)),
        _ => (None, None),
    };
    let outer = Some(class.resolve_class(thread, outer)?.mirror());
    let parts = [outer, optional_string(thread, name)?, optional_string(thread, descriptor)?];
    thread.new_array_of(known::OBJECT.get(), &parts).map(Some)
}

/// The classes at these pool indices, without those that cannot be resolved.
fn resolvable(thread: &Thread, class: ClassRef, indices: &[u16]) -> Result<Vec<ClassRef>> {
    let mut found = Vec::new();
    for &index in indices {
        match class.resolve_class(thread, index).map_err(|thrown| thread.take_exception(thrown)) {
            Ok(resolved) => found.extend(Some(resolved).filter(|resolved| !resolved.is_array())),
            Err(error) if error.is_instance_of(VIRTUAL_MACHINE.get()) => return Err(thread.throw_object(error)),
            Err(_) => {}
        }
    }
    Ok(found)
}

pub fn nest_members(thread: &Thread, class: ClassRef) -> Result<Handle> {
    let host = class.nest_host(thread)?;
    let mut members = vec![host];
    for member in resolvable(thread, host, &host.file.nest_members)? {
        if member.nest_host(thread)? == host {
            members.push(member);
        }
    }
    class_array(thread, &members)
}

pub fn permitted_subclasses(thread: &Thread, class: ClassRef) -> Result<Option<Handle>> {
    let permitted = class.file.permitted_subclasses.as_ref();
    permitted.map(|indices| class_array(thread, &resolvable(thread, class, indices)?)).transpose()
}
