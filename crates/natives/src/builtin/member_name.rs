//! `MethodHandleNatives`: resolving the `MemberName`s that method handles are made of.

use crate::reflection::{self, FIELD_FLAGS, METHOD_FLAGS};
use crate::support::{elements, illegal_argument, required};
use crate::typed::{Native, native};
use davit_classfile::{Type, access, descriptor, mutf8};
use davit_runtime::model::Annotation;
use davit_runtime::services::classes::constraints;
use davit_runtime::services::objects::exceptions::{
    ABSTRACT_METHOD, INCOMPATIBLE_CLASS_CHANGE, INTERNAL, LINKAGE, NO_SUCH_METHOD,
};
use davit_runtime::services::objects::known::{self, MEMBER_CLASS, MEMBER_INDEX, MEMBER_TARGET};
use davit_runtime::services::objects::{boxing, strings};
use davit_runtime::services::resolve;
use davit_runtime::{ClassRef, FieldRef, Handle, Method, MethodRef, Result, Thread};
use std::sync::atomic::{Ordering::SeqCst, fence};

davit_runtime::known! {
    MEMBER = "java/lang/invoke/MemberName" { NAME: Reference = "name", TYPE: Reference = "type", FLAGS: i32 = "flags" }
    METHOD_TYPE = "java/lang/invoke/MethodType" { RESULT: Reference = "rtype", PARAMETERS: Reference = "ptypes" }
    CALL_SITE = "java/lang/invoke/CallSite" { SITE_TARGET: Reference = "target" }
}

/// The bits of `MemberName.flags` above the modifiers.
const IS_METHOD: i32 = 1 << 16;
const IS_CONSTRUCTOR: i32 = 1 << 17;
const IS_FIELD: i32 = 1 << 18;
pub const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
const KIND_SHIFT: u32 = 24;

/// The kinds of reference (JVMS 5.4.3.5).
const GET_FIELD: i32 = 1;
const GET_STATIC: i32 = 2;
const PUT_FIELD: i32 = 3;
const INVOKE_VIRTUAL: i32 = 5;
const INVOKE_STATIC: i32 = 6;
const INVOKE_SPECIAL: i32 = 7;
const INVOKE_INTERFACE: i32 = 9;

/// The lookup mode of `publicLookup`, whose class stands for no real caller.
const UNCONDITIONAL: i32 = 0x20;

pub static NATIVES: &[Native] = &[
    native("init", initialise),
    native("expand", expand),
    native("resolve", resolve_member),
    native("objectFieldOffset", field_offset),
    native("staticFieldOffset", field_offset),
    native("staticFieldBase", |member: Handle| member.get(&MEMBER_CLASS)),
    native("getMemberVMInfo", vm_info),
    native("setCallSiteTargetNormal", set_target),
    native("setCallSiteTargetVolatile", set_target),
    // Nothing is attached to a call site's context.
    native("clearCallSiteContext", |_: Option<Handle>| ()),
    // Under `-esa`, the JDK checks its constants against those that the VM names. Leaving the name null ends that list.
    native("getNamedCon", |_: i32, _: Handle| 0),
];

fn field_offset(member: Handle) -> i64 {
    member.get(&MEMBER_INDEX).into()
}

fn set_target(site: Handle, target: Option<Handle>) {
    site.set(&SITE_TARGET, target);
    fence(SeqCst);
}

fn reference_kind(member: Handle) -> i32 {
    member.get(&FLAGS) >> KIND_SHIFT & 0xF
}

/// Resolves `member` to a method that was found through `named`. A call to it selects by receiver if it `dispatches`.
pub fn set_method(member: Handle, method: MethodRef, named: ClassRef, dispatches: bool) {
    let holder = method.holder();
    let (class, sort, kind) = if method.is_static() {
        (holder, IS_METHOD, INVOKE_STATIC)
    } else if method.is_constructor() {
        (holder, IS_CONSTRUCTOR, INVOKE_SPECIAL)
    } else if !dispatches || method.is_statically_bound() {
        (holder, IS_METHOD, INVOKE_SPECIAL)
    } else if !holder.is_interface() {
        (holder, IS_METHOD, INVOKE_VIRTUAL)
    } else if named.is_interface() {
        (holder, IS_METHOD, INVOKE_INTERFACE)
    } else {
        (named, IS_METHOD, INVOKE_VIRTUAL)
    };
    let sensitive = if method.is_annotated(Annotation::CallerSensitive) { CALLER_SENSITIVE } else { 0 };
    member.set(&FLAGS, i32::from(method.access & METHOD_FLAGS) | sort | sensitive | kind << KIND_SHIFT);
    member.set(&MEMBER_CLASS, Some(class.mirror()));
    member.set(&MEMBER_TARGET, method.address() as i32);
}

fn set_field(member: Handle, field: FieldRef, is_setter: bool) {
    let kind =
        if field.is_static() { GET_STATIC } else { GET_FIELD } + if is_setter { PUT_FIELD - GET_FIELD } else { 0 };
    let trusted = if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    member.set(&FLAGS, i32::from(field.access & FIELD_FLAGS) | IS_FIELD | trusted | kind << KIND_SHIFT);
    member.set(&MEMBER_CLASS, Some(field.holder().mirror()));
    member.set(&MEMBER_INDEX, field.offset as i32);
}

/// From a `Field`, `Method` or `Constructor`. A signature-polymorphic method is left for the JDK to deal with.
fn initialise(thread: &Thread, member: Handle, reflected: Handle) -> Result<()> {
    if reflection::is_field(reflected) {
        let field = reflection::field_of(reflected);
        set_field(member, field, false);
        member.set(&NAME, Some(strings::intern_mutf8(thread, field.name)?));
        member.set(&TYPE, reflection::field_type(reflected));
    } else if let Some(method) =
        Some(reflection::method_of(reflected)).filter(|it| !resolve::is_signature_polymorphic(it))
    {
        set_method(member, method, method.holder(), true);
    }
    Ok(())
}

/// Fills in the name and type of a method that the VM has supplied.
fn expand(thread: &Thread, member: Handle) -> Result<()> {
    let address = member.get(&MEMBER_TARGET) as u32;
    if address == 0 {
        return Err(thread.throw(&INTERNAL, "nothing to expand"));
    }
    // SAFETY: the member name is resolved, and keeps its method's class loaded.
    let method = unsafe { Method::at(address) };
    for (field, text) in [(&NAME, method.name), (&TYPE, method.descriptor)] {
        if member.get(field).is_none() {
            member.set(field, Some(strings::intern_mutf8(thread, text)?));
        }
    }
    Ok(())
}

/// What the JDK's assertions expect: an index that is negative unless it locates something, and a target.
fn vm_info(thread: &Thread, member: Handle) -> Result<Handle> {
    let (index, target) = match reference_kind(member) {
        ..INVOKE_VIRTUAL => (field_offset(member), member.get(&MEMBER_CLASS)),
        INVOKE_VIRTUAL | INVOKE_INTERFACE => (0, Some(member)),
        _ => (-1, Some(member)),
    };
    thread.new_array_of(known::OBJECT.get(), &[boxing::wrap(thread, index.into(), Type::Long)?, target])
}

/// The descriptor for a `MethodType`, a `Class`, or a `String` that is one.
fn descriptor_of(member_type: Handle) -> Vec<u8> {
    if member_type.class() == known::CLASS.get() {
        return member_type.as_class().descriptor();
    }
    if member_type.class() == known::STRING.get() {
        return strings::to_mutf8(member_type);
    }
    let parameters = member_type.get(&PARAMETERS).into_iter().flat_map(elements).flatten().flat_map(descriptor_of);
    let result = member_type.get(&RESULT).into_iter().flat_map(descriptor_of);
    [b'('].into_iter().chain(parameters).chain([b')']).chain(result).collect()
}

fn resolve_member(
    thread: &Thread,
    member: Handle,
    caller: Option<Handle>,
    mode: i32,
    speculative: bool,
) -> Result<Option<Handle>> {
    if member.get(&MEMBER_TARGET) != 0 {
        return Ok(Some(member));
    }
    let class = required(thread, member.get(&MEMBER_CLASS))?.as_class();
    let (Some(name), Some(member_type)) = (member.get(&NAME), member.get(&TYPE)) else {
        return Err(illegal_argument(thread, "nothing to resolve"));
    };
    let (name, descriptor) = (strings::to_mutf8(name), descriptor_of(member_type));
    let caller = caller.map(Handle::as_class).filter(|_| mode == -1 || mode & UNCONDITIONAL == 0);
    let is_field = member.get(&FLAGS) & IS_FIELD != 0;
    // The JDK probes for pregenerated lambda forms this way, so a miss must not cost an exception.
    if speculative && !is_field && resolve::look_up_method(class, &name, &descriptor).is_none() {
        return Ok(None);
    }
    let request = Request { member, caller, class, name: &name, descriptor: &descriptor };
    match class.link(thread).and_then(|()| if is_field { request.field(thread) } else { request.method(thread) }) {
        Err(thrown) if speculative => thread.catch(thrown, &LINKAGE).map(|_| None),
        outcome => outcome.map(|()| Some(member)),
    }
}

struct Request<'a> {
    member: Handle,
    caller: Option<ClassRef>,
    class: ClassRef,
    name: &'a [u8],
    descriptor: &'a [u8],
}

impl Request<'_> {
    /// The JDK checks access to fields itself.
    fn field(&self, thread: &Thread) -> Result<()> {
        let field = resolve::field(thread, None, self.class, self.name, self.descriptor)?;
        if let Some(caller) = self.caller
            && let Err(disputed) = constraints::impose(self.descriptor, caller.loader, field.holder().loader)
        {
            let (name, holder) = (mutf8::to_string(self.name), field.holder());
            let message = format!(
                "loader constraint violation: when resolving field {holder}.{name}, the loaders of {caller} and \
                 {holder} have different Class objects for the type {disputed}"
            );
            return Err(thread.throw(&LINKAGE, message));
        }
        set_field(self.member, field, reference_kind(self.member) >= PUT_FIELD);
        Ok(())
    }

    fn method(&self, thread: &Thread) -> Result<()> {
        let Request { member, caller, class, name, descriptor } = *self;
        let kind = reference_kind(member);
        let interface = if kind == INVOKE_VIRTUAL || kind == INVOKE_INTERFACE {
            kind == INVOKE_INTERFACE
        } else {
            class.is_interface()
        };
        let mut method = resolve::method(thread, caller, class, name, descriptor, interface)?;
        let wants_constructor = member.get(&FLAGS) & IS_CONSTRUCTOR != 0;
        if resolve::is_signature_polymorphic(method)
            || name.starts_with(b"<") && !(wants_constructor && method.is_constructor())
        {
            return Err(
                thread.throw(&NO_SUCH_METHOD, format!("'{}'", descriptor::method_text(&class.name, name, descriptor)))
            );
        }
        if method.is_static() != (kind == INVOKE_STATIC) {
            let expected = if method.is_static() { "Expecting non-static" } else { "Expected static" };
            return Err(thread.throw(&INCOMPATIBLE_CLASS_CHANGE, format!("{expected} method '{method}'")));
        }
        if kind == INVOKE_SPECIAL && !wants_constructor {
            method = resolve::select_special(caller.unwrap_or(class), class, method).map_err(|candidates| {
                thread.throw(&INCOMPATIBLE_CLASS_CHANGE, format!("Conflicting default methods:{candidates}"))
            })?;
            if method.has(access::ABSTRACT) {
                return Err(thread.throw(&ABSTRACT_METHOD, format!("'{method}'")));
            }
        }
        set_method(member, method, class, kind != INVOKE_SPECIAL);
        Ok(())
    }
}
