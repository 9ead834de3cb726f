//! Field and method resolution (JVMS 5.4.3.2 to 5.4.3.4). Without a `from` class, there are no access checks.

use super::access::may_access_member;
use super::polymorphic::{is_signature_polymorphic, polymorphic_intrinsic};
use crate::model::{Class, ClassRef, FieldRef, Method, MethodRef, Result, Thread};
use crate::services::classes::constraints;
use crate::services::objects::exceptions::*;
use crate::services::objects::known;
use davit_classfile::{access, descriptor, mutf8};

pub fn look_up_field(class: ClassRef, name: &[u8], descriptor: &[u8]) -> Option<FieldRef> {
    class.lineage().find_map(|class| {
        let mut holders = [class].into_iter().chain(
            class
                .interfaces
                .iter()
                .flat_map(|&direct| [direct].into_iter().chain(direct.all_interfaces.iter().copied())),
        );
        holders.find_map(|holder| holder.declared_field(name, descriptor))
    })
}

/// Finds a method of a class or an interface. For a signature-polymorphic one, that is its native declaration.
pub fn look_up_method(class: ClassRef, name: &[u8], descriptor: &[u8]) -> Option<MethodRef> {
    let key = Method::key_for(name, descriptor);
    if name.starts_with(b"<") {
        return class.keyed_method(key, name, descriptor);
    }
    let declared = class.lineage().find_map(|holder| {
        let polymorphic =
            || holder.methods().iter().find(|method| method.name == name && is_signature_polymorphic(method));
        let is_invoke_class = holder.name.starts_with(b"java/lang/invoke/");
        let found = is_invoke_class.then(polymorphic).flatten().or_else(|| holder.keyed_method(key, name, descriptor));
        // An interface sees only the public instance methods of `Object`.
        found.filter(|method| {
            holder == class || !class.is_interface() || method.has(access::PUBLIC) && !method.is_static()
        })
    });
    declared.or_else(|| match class.default_methods(name, descriptor)[..] {
        [only] => Some(only),
        _ => class.most_specific_methods(name, descriptor).first().copied(),
    })
}

pub fn field(
    thread: &Thread,
    from: Option<ClassRef>,
    class: ClassRef,
    name: &[u8],
    descriptor: &[u8],
) -> Result<FieldRef> {
    let field = look_up_field(class, name, descriptor);
    let field = field.ok_or_else(|| thread.throw(&NO_SUCH_FIELD, mutf8::to_string(name)))?;
    let text = || format!("field {}.{}", field.holder(), mutf8::to_string(name));
    from.map_or(Ok(()), |from| check_use(thread, from, class, field.holder(), field.access, descriptor, text))?;
    Ok(field)
}

/// `interface` says which kind of reference this is. `invokeBasic` and the `linkTo` methods resolve to intrinsics.
pub fn method(
    thread: &Thread,
    from: Option<ClassRef>,
    class: ClassRef,
    name: &[u8],
    descriptor: &[u8],
    interface: bool,
) -> Result<MethodRef> {
    if class.is_interface() != interface {
        let (found, expected) = if interface { ("class", "interface") } else { ("interface", "class") };
        return Err(
            thread.throw(&INCOMPATIBLE_CLASS_CHANGE, format!("Found {found} {class}, but {expected} was expected"))
        );
    }
    let missing = || {
        let is_inherited = class.lineage().any(|holder| holder.declared_method(name, descriptor).is_some());
        let message = match is_inherited && name == b"<init>" {
            true => format!("{class}: method 'void <init>({})' not found", descriptor::parameters_text(descriptor)),
            false => format!("'{}'", descriptor::method_text(&class.name, name, descriptor)),
        };
        thread.throw(&NO_SUCH_METHOD, message)
    };
    let method = look_up_method(class, name, descriptor).ok_or_else(missing)?;
    if let Some(from) = from {
        let flags = if class.is_array() && name == b"clone" { access::PUBLIC } else { method.access };
        check_use(thread, from, class, method.holder(), flags, method.descriptor, || format!("method '{method}'"))?;
    }
    Ok(polymorphic_intrinsic(method, descriptor).unwrap_or(method))
}

fn check_use(
    thread: &Thread,
    from: ClassRef,
    named: ClassRef,
    holder: ClassRef,
    flags: u16,
    descriptor: &[u8],
    member: impl Fn() -> String,
) -> Result<()> {
    if !may_access_member(thread, from, named, holder, flags)? {
        let modifiers =
            [(access::ABSTRACT, "abstract "), (access::PROTECTED, "protected "), (access::PRIVATE, "private ")];
        let modifiers: String = modifiers.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, word)| *word).collect();
        let message = format!("class {from} tried to access {modifiers}{} ({})", member(), from.origins(holder));
        return Err(thread.throw(&ILLEGAL_ACCESS, message));
    }
    constraints::impose(descriptor, from.loader, holder.loader).map_err(|name| {
        let message = format!(
            "loader constraint violation: when resolving {} the class loader {} of the current class, {from}, and the \
             class loader {} for the defining class, {holder}, have different Class objects for the type {name} used \
             in the signature ({})",
            member(),
            from.loader,
            holder.loader,
            from.origins(holder),
        );
        thread.throw(&LINKAGE, message)
    })
}

/// What `invokespecial` in `from` runs, for a reference that names `class` and resolves to `method`. It may be
/// abstract. The error holds default methods that conflict.
pub fn select_special(from: &Class, class: ClassRef, method: MethodRef) -> std::result::Result<MethodRef, String> {
    let is_super_call = !method.is_constructor() && !class.is_interface() && from != class && from.is_subtype_of(class);
    let start = from.superclass.filter(|_| is_super_call && !from.reflection_accessor).unwrap_or(class);
    if start == class && !method.holder().is_interface() || method.holder() == start {
        return Ok(method);
    }
    let visible = |found: &MethodRef| {
        !found.is_static()
            && (found.holder() != known::OBJECT.get() || !start.is_interface() || found.has(access::PUBLIC))
    };
    if let Some(declared) = start.lineage().filter_map(|holder| holder.counterpart(method)).find(visible) {
        return Ok(declared);
    }
    match &start.default_methods(method.name, method.descriptor)[..] {
        [] => Ok(start.most_specific_methods(method.name, method.descriptor).first().copied().unwrap_or(method)),
        [only] => Ok(only),
        several => Err(several
            .iter()
            .map(|method| format!(" {}.{}", method.holder(), mutf8::to_string(method.name)))
            .collect()),
    }
}
