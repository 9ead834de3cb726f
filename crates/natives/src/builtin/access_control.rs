//! What the security manager asks about the stack.

use crate::support::{array_from, class_array};
use crate::typed::{Native, native};
use davit_classfile::access;
use davit_runtime::services::objects::known;
use davit_runtime::{Class, Handle, Method, Result, Thread};

davit_runtime::known! {
    CONTEXT = "java/security/AccessControlContext" {
        CONTEXT_DOMAINS: Reference = "context",
        CONTEXT_PRIVILEGED: u8 = "isPrivileged",
        CONTEXT_AUTHORIZED: u8 = "isAuthorized",
        CONTEXT_GIVEN: Reference = "privilegedContext",
    }
    DOMAIN = "java/security/ProtectionDomain" {}
    THREAD = "java/lang/Thread" { INHERITED_CONTEXT: Reference = "inheritedAccessControlContext" }
}

pub static NATIVES: &[Native] = &[
    native("getProtectionDomain", Class::protection_domain),
    // Being an argument here keeps a value alive in the caller's frame, where `stack_context` finds it.
    native("ensureMaterializedForStackWalk", |_: Option<Handle>| ()),
    native("getStackAccessControlContext", stack_context),
    native("getInheritedAccessControlContext", |thread: &Thread| thread.current_java_thread()?.get(&INHERITED_CONTEXT)),
    native("getClassContext", |thread: &Thread, _: Handle| {
        let methods = thread.frames().map(|frame| frame.method);
        let callers = methods.filter(|method| !method.has(access::NATIVE) && !method.is_intermediary());
        class_array(thread, &callers.map(|method| method.holder()).collect::<Vec<_>>())
    }),
];

fn grants_privilege(method: &Method) -> bool {
    method.name == b"executePrivileged" && &*method.holder().name == b"java/security/AccessController"
}

/// The domains on the stack, down to the newest `doPrivileged`. `None` stands for the JDK's own privileged code.
fn stack_context(thread: &Thread) -> Result<Option<Handle>> {
    let callers = thread.frames().map(|frame| frame.method).take_while(|method| !grants_privilege(method));
    let mut classes: Vec<_> = callers.map(|method| method.holder()).collect();
    // That method is never inlined, and still needs only its context and its caller's class.
    let privileged = thread.own_physical_frames().find(|frame| frame.method().is_some_and(grants_privilege));
    let held = privileged.map_or_else(Vec::new, |frame| frame.live_objects());
    let held_of = |class| held.iter().copied().find(|object| object.class() == class);
    classes.extend(held_of(known::CLASS.get()).map(Handle::as_class));
    let given = held_of(CONTEXT.get());

    let mut domains: Vec<_> = classes.into_iter().filter_map(Class::protection_domain).collect();
    domains.dedup();
    if domains.is_empty() && privileged.is_some() && given.is_none() {
        return Ok(None);
    }
    let context = thread.new_instance(CONTEXT.initialised(thread)?)?;
    if !domains.is_empty() {
        context.set(&CONTEXT_DOMAINS, Some(array_from(thread, DOMAIN.get(), &domains, |&domain| Ok(domain))?));
    }
    context.set(&CONTEXT_GIVEN, given);
    context.set(&CONTEXT_PRIVILEGED, privileged.is_some().into());
    context.set(&CONTEXT_AUTHORIZED, 1);
    Ok(Some(context))
}
