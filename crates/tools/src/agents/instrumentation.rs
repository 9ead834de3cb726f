//! The native methods of `InstrumentationImpl`. Each takes its agent's number.

use super::{AGENTS, Agent, Origin, append_to_class_path, load};
use davit_natives::platform_string;
use davit_natives::support::{class_array, elements, required};
use davit_natives::typed::{Native, native};
use davit_runtime::operations::census::{initiated_classes, loaded_classes};
use davit_runtime::operations::redefine::{self, Failure};
use davit_runtime::services::objects::exceptions::UNSUPPORTED_OPERATION;
use davit_runtime::services::objects::strings;
use davit_runtime::{ClassRef, Handle, KnownClass, Loader, Result, Thread, vm};
use std::sync::atomic::Ordering::Release;

davit_runtime::known! {
    DEFINITION = "java/lang/instrument/ClassDefinition" { DEFINED_CLASS: Reference = "mClass", DEFINED_FILE: Reference = "mClassFile" }
}
static UNMODIFIABLE: KnownClass = KnownClass::new("java/lang/instrument/UnmodifiableClassException");

type This = Handle;

pub static NATIVES: &[Native] = &[
    native("jarFile", |thread: &Thread, _: This, number: i64| platform_string(thread, &agent(number).jar)),
    native("loadAgent0", |thread: &Thread, jar: Handle| load(thread, strings::to_rust(jar).as_ref(), Origin::Launcher)),
    native("isModifiableClass0", |_: This, _: i64, class: ClassRef| redefine::is_modifiable(class)),
    native("isRetransformClassesSupported0", |_: This, number: i64| agent(number).can_retransform),
    native("setHasTransformers", set_has_transformers::<0>),
    native("setHasRetransformableTransformers", set_has_transformers::<1>),
    native("retransformClasses0", |thread: &Thread, _: This, _: i64, classes: Handle| {
        let classes = elements(classes).map(|class| Ok((required(thread, class)?.as_class(), None)));
        change(thread, classes.collect::<Result<_>>()?)
    }),
    native("redefineClasses0", |thread: &Thread, _: This, _: i64, definitions: Handle| {
        let parts = |definition: Handle| {
            Some((definition.get(&DEFINED_CLASS)?.as_class(), Some(definition.get(&DEFINED_FILE)?.to_vec())))
        };
        change(thread, elements(definitions).map(|it| required(thread, it.and_then(parts))).collect::<Result<_>>()?)
    }),
    native("getAllLoadedClasses0", |thread: &Thread, _: This, _: i64| class_array(thread, &loaded_classes(thread))),
    native("getInitiatedClasses0", |thread: &Thread, _: This, _: i64, loader: Option<Handle>| {
        class_array(thread, &initiated_classes(thread, Loader::of(loader)))
    }),
    native("getObjectSize0", |_: This, _: i64, object: Handle| object.raw().size() as i64),
    native(
        "appendToClassLoaderSearch0",
        |thread: &Thread, _: This, _: i64, jar: Handle, is_boot: bool| match is_boot {
            true => {
                vm().boot_path.append(strings::to_rust(jar).into());
                Ok(())
            }
            false => append_to_class_path(thread, jar),
        },
    ),
    native("setNativeMethodPrefixes", |_: This, number: i64, prefixes: Handle, can_run_again: bool| {
        let prefixes = elements(prefixes).flatten().map(strings::to_mutf8).collect();
        agent(number).native_prefixes.lock()[usize::from(can_run_again)] = prefixes;
    }),
];

fn agent(number: i64) -> &'static Agent {
    AGENTS.read()[number as usize]
}

fn set_has_transformers<const KIND: usize>(_: This, number: i64, has_any: bool) {
    agent(number).has_transformers[KIND].store(has_any, Release);
}

/// Redefines each class with its file, or without one retransforms it.
fn change(thread: &Thread, classes: Vec<(ClassRef, Option<Vec<u8>>)>) -> Result<()> {
    if classes.iter().any(|(class, _)| !redefine::is_modifiable(class)) {
        return Err(thread.throw(&UNMODIFIABLE, "Invalid class"));
    }
    redefine::transform_and_redefine(thread, classes).map_err(|failure| match failure {
        Failure::Thrown(thrown) => thrown,
        Failure::Forbidden(change) => {
            thread.throw(&UNSUPPORTED_OPERATION, format!("class redefinition failed: attempted to {change}"))
        }
    })
}
