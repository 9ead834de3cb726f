//! Classes, the IDs of their members, and the registration of native methods.

use super::{Env, JObject, Text, field_of, method_of};
use crate::env::Buffer;
use crate::outbound::link;
use crate::{builtin, reflection};
use davit_classfile::{access, descriptor, mutf8};
use davit_runtime::model::{FieldId, MethodId};
use davit_runtime::services::classes::definition::Definition;
use davit_runtime::services::objects::exceptions::{NO_CLASS_DEF_FOUND, NO_SUCH_FIELD, NO_SUCH_METHOD};
use davit_runtime::services::objects::known;
use davit_runtime::services::resolve;
use davit_runtime::{Class, Handle, KnownClass, KnownMethod, Loader, LoaderRef, Result, Thread};

static NATIVE_LIBRARIES: KnownClass = KnownClass::new("jdk/internal/loader/NativeLibraries");
static LOADING_CLASS: KnownMethod = KnownMethod::new(&NATIVE_LIBRARIES, "getFromClass", "()Ljava/lang/Class;");
static SYSTEM_LOADER: KnownMethod =
    KnownMethod::new(&known::CLASS_LOADER, "getSystemClassLoader", "()Ljava/lang/ClassLoader;");

pub extern "C" fn define_class(env: Env, name: Text, loader: JObject, bytes: Buffer<u8>, length: i32) -> JObject {
    env.object(|thread| {
        let how = Definition { name: name.get().map(|name| name.to_bytes()), ..Default::default() };
        let bytes = bytes.first(length.max(0) as usize).to_vec();
        Loader::of(loader.get(thread)).define(thread, bytes.into(), how).map(Class::mirror)
    })
}

/// That of the calling native method's class or, in `JNI_OnLoad`, of the class that is loading the library.
fn context_loader(thread: &Thread) -> Result<LoaderRef> {
    let Some(caller) = thread.frames().next().map(|frame| frame.method.holder()) else {
        return Ok(Loader::of(thread.call(SYSTEM_LOADER.get(), &[])?.reference()));
    };
    if caller.loader.is_boot() && *caller.name == *NATIVE_LIBRARIES.name.as_bytes() {
        let class = thread.call(LOADING_CLASS.get(), &[])?.reference();
        return Ok(class.map_or(caller, Handle::as_class).loader);
    }
    Ok(caller.loader)
}

pub extern "C" fn find_class(env: Env, name: Text) -> JObject {
    env.object(|thread| {
        if name.bytes().contains(&b'.') {
            return Err(thread.throw(&NO_CLASS_DEF_FOUND, mutf8::to_string(name.bytes())));
        }
        let class = context_loader(thread)?.load(thread, descriptor::class_name(name.bytes()))?;
        class.initialise(thread).map(|()| class.mirror())
    })
}

pub extern "C" fn get_superclass(env: Env, class: JObject) -> JObject {
    env.object(|thread| Ok(builtin::class::superclass(class.class(thread)?).map(Class::mirror)))
}

pub extern "C" fn is_assignable_from(env: Env, class: JObject, to: JObject) -> bool {
    env.value(|thread| Ok(class.class(thread)?.is_subtype_of(to.class(thread)?)))
}

pub extern "C" fn get_object_class(env: Env, object: JObject) -> JObject {
    env.object(|thread| Ok(object.required(thread)?.class().mirror()))
}

pub extern "C" fn is_instance_of(env: Env, object: JObject, class: JObject) -> bool {
    env.value(|thread| class.class(thread).map(|class| object.get(thread).is_none_or(|it| it.is_instance_of(class))))
}

pub extern "C" fn get_module(env: Env, class: JObject) -> JObject {
    env.object(|thread| {
        let class = class.required(thread)?;
        if class.class() != known::CLASS.get() {
            return Err(crate::support::illegal_argument(thread, "Invalid class"));
        }
        Ok(class.get(&known::CLASS_MODULE))
    })
}

pub extern "C" fn get_method_id<const STATIC: bool>(env: Env, class: JObject, name: Text, signature: Text) -> MethodId {
    env.value(|thread| {
        let (class, name, signature) = (class.class(thread)?, name.bytes(), signature.bytes());
        class.initialise(thread)?;
        let found = resolve::look_up_method(class, name, signature);
        found
            .filter(|method| method.is_static() == STATIC && method.descriptor == signature)
            .map(MethodId::of)
            .ok_or_else(|| {
                let text = [if STATIC { &b"static "[..] } else { b"" }, &class.descriptor(), b".", name, signature];
                thread.throw(&NO_SUCH_METHOD, mutf8::to_string(&text.concat()))
            })
    })
}

pub extern "C" fn get_field_id<const STATIC: bool>(env: Env, class: JObject, name: Text, signature: Text) -> FieldId {
    env.value(|thread| {
        let (class, name, signature) = (class.class(thread)?, name.bytes(), signature.bytes());
        class.initialise(thread)?;
        let holders = class.lineage().chain(class.all_interfaces.iter().copied());
        let mut declared = holders.filter_map(|holder| holder.declared_field(name, signature));
        declared.find(|field| field.is_static() == STATIC).map(FieldId::of).ok_or_else(|| {
            let (name, signature) = (mutf8::to_string(name), mutf8::to_string(signature));
            thread.throw(&NO_SUCH_FIELD, if STATIC { name } else { format!("{class}.{name} {signature}") })
        })
    })
}

pub extern "C" fn from_reflected_method(env: Env, method: JObject) -> MethodId {
    env.value(|thread| {
        let method = reflection::method_of(method.required(thread)?);
        method.holder().initialise(thread).map(|()| MethodId::of(method))
    })
}

pub extern "C" fn from_reflected_field(env: Env, field: JObject) -> FieldId {
    env.value(|thread| {
        let field = reflection::field_of(field.required(thread)?);
        field.holder().initialise(thread).map(|()| FieldId::of(field))
    })
}

pub extern "C" fn to_reflected_method(env: Env, _: JObject, method: MethodId) -> JObject {
    env.object(|thread| reflection::reflect_method(thread, method_of(method)))
}

pub extern "C" fn to_reflected_field(env: Env, _: JObject, field: FieldId) -> JObject {
    env.object(|thread| reflection::reflect_field(thread, field_of(field)))
}

#[repr(C)]
pub struct Registration {
    name: Text,
    signature: Text,
    function: usize,
}

pub extern "C" fn register_natives(env: Env, class: JObject, entries: Buffer<Registration>, count: i32) -> i32 {
    env.status(|thread| {
        let class = class.class(thread)?;
        for entry in entries.first(count.max(0) as usize) {
            let (name, signature) = (entry.name.bytes(), entry.signature.bytes());
            let refuse = |problem| {
                let method = descriptor::method_text(&class.name, name, signature);
                Err(thread.throw(&NO_SUCH_METHOD, format!("Method '{method}' {problem}")))
            };
            match class.lineage().find_map(|holder| holder.declared_method(name, signature)) {
                None => return refuse("name or signature does not match"),
                Some(method) if !method.has(access::NATIVE) => return refuse("is not declared as native"),
                Some(method) if builtin::find(method).is_some() => {}
                Some(method) if entry.function == 0 => method.set_native(None),
                Some(method) => link(method, entry.function),
            }
        }
        Ok(())
    })
}

pub extern "C" fn unregister_natives(env: Env, class: JObject) -> i32 {
    env.status(|thread| class.class(thread).map(|class| class.methods().iter().for_each(|it| it.set_native(None))))
}
