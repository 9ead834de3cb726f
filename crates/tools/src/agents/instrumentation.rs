//! The native methods of `InstrumentationImpl`. Each takes its agent's number.

use super::{AGENTS, Agent, Origin, append_to_class_path, load};
use davit_natives::platform_string;
use davit_natives::support::{class_array, elements, required};
use davit_natives::typed::{Native, native};
use davit_runtime::model::{ClassBytes, Subject, all_classes};
use davit_runtime::operations::redefine;
use davit_runtime::services::classes::transform;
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
    native("getAllLoadedClasses0", |thread: &Thread, _: This, _: i64| {
        // Revisions, and the losers of races to define a class, have no place in a loader's table.
        let is_real =
            |class: &ClassRef| class.innermost().hidden || class.loader.find_loaded(&class.name) == Some(class);
        // SAFETY: `kept_array` holds them before it allocates.
        kept_array(thread, unsafe { all_classes() }.into_iter().filter(is_real))
    }),
    native("getInitiatedClasses0", |thread: &Thread, _: This, _: i64, loader: Option<Handle>| {
        let with_arrays = |class: ClassRef| std::iter::successors(Some(class), |class| class.array_class_if_made());
        let of_primitives = b"ZBCSIJFD".iter().filter_map(|&letter| Loader::boot().find_loaded(&[b'[', letter]));
        kept_array(thread, Loader::of(loader).classes().into_iter().chain(of_primitives).flat_map(with_arrays))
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

/// Handles keep the classes loaded while the array is allocated.
fn kept_array(thread: &Thread, classes: impl Iterator<Item = ClassRef>) -> Result<Handle> {
    let classes: Vec<_> = classes.collect();
    classes.iter().for_each(|class| _ = thread.handle(class.mirror().raw()));
    class_array(thread, &classes)
}

/// Redefines each class with its file, or without one retransforms it.
fn change(thread: &Thread, classes: Vec<(ClassRef, Option<Vec<u8>>)>) -> Result<()> {
    if classes.iter().any(|(class, _)| !redefine::is_modifiable(class)) {
        return Err(thread.throw(&UNMODIFIABLE, "Invalid class"));
    }
    let transformed = classes.into_iter().map(|(class, file)| {
        let (name, protection_domain) = (Some(&*class.name), class.protection_domain());
        let subject = Subject { loader: class.loader, name, redefined: Some(class), protection_domain };
        let is_retransformation = file.is_none();
        let bytes = ClassBytes::from(file.unwrap_or_else(|| class.current().bytes.untransformed().to_vec()));
        (class, transform::apply(thread, &subject, bytes, is_retransformation))
    });
    redefine::redefine(thread, transformed.collect())
}
