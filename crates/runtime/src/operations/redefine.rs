//! Gives loaded classes new code.
//!
//! The new file becomes a *revision*: a class of its own that nothing can name, with its own constant pool, and whose
//! methods have the original for their holder. The original's methods keep their places in tables and call sites, and
//! pass each call on. Frames that are running go on with the code and constants that they have.
//! A revision that has been replaced is unloaded like any class, once no frame or stack trace has one of its methods.

use crate::base::stats;
use crate::model::{ClassBytes, ClassKind, ClassRef, Event, Subject, Thread, Thrown, World, all_classes, vm};
use crate::services::classes::accounting;
use crate::services::classes::blueprint::Blueprint;
use crate::services::classes::definition::Definition;
use crate::services::classes::transform;
use davit_classfile::{ClassFile, access};
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Release;

crate::known! {
    CLASS = "java/lang/Class" { REDEFINITIONS: i32 = "classRedefinedCount" }
}

pub fn is_modifiable(class: ClassRef) -> bool {
    // The VM relies on the shape of a continuation's first frames.
    class.kind == ClassKind::Declared && !class.hidden && &*class.name != b"jdk/internal/vm/Continuation"
}

/// A change that no class may undergo. Its text completes "attempted to".
#[derive(Clone, Copy, strum::Display)]
pub enum Forbidden {
    #[strum(to_string = "change superclass or interfaces")]
    Supertypes,
    #[strum(to_string = "change the class modifiers")]
    ClassModifiers,
    #[strum(to_string = "change the class NestHost, NestMembers, Record, or PermittedSubclasses attribute")]
    Attributes,
    #[strum(to_string = "change the schema (add/remove fields)")]
    Fields,
    #[strum(to_string = "add a method")]
    AddedMethod,
    #[strum(to_string = "delete a method")]
    DeletedMethod,
    #[strum(to_string = "change method modifiers")]
    MethodModifiers,
}

pub enum Failure {
    Forbidden(Forbidden),
    Thrown(Thrown),
}

impl From<Thrown> for Failure {
    fn from(thrown: Thrown) -> Failure {
        Failure::Thrown(thrown)
    }
}

/// Redefines each class with its file, or without one retransforms it. The transformers see the files first.
pub fn transform_and_redefine(thread: &Thread, classes: Vec<(ClassRef, Option<Vec<u8>>)>) -> Result<(), Failure> {
    let transformed = classes.into_iter().map(|(class, file)| {
        let (name, protection_domain) = (Some(&*class.name), class.protection_domain());
        let subject = Subject { loader: class.loader, name, redefined: Some(class), protection_domain };
        let is_retransformation = file.is_none();
        let bytes = ClassBytes::from(file.unwrap_or_else(|| class.current().bytes.untransformed().to_vec()));
        (class, transform::apply(thread, &subject, bytes, is_retransformation))
    });
    redefine(thread, transformed.collect())
}

/// Changes all of these classes, which are modifiable and are kept loaded by the caller, or none.
pub fn redefine(thread: &Thread, changes: Vec<(ClassRef, ClassBytes)>) -> Result<(), Failure> {
    let is_new = |(class, bytes): &(ClassRef, ClassBytes)| {
        let old = &class.current().bytes;
        **old != **bytes || old.untransformed() != bytes.untransformed()
    };
    // Of several files for one class, the last stands.
    let mut seen = BTreeSet::new();
    let latest: Vec<_> = changes.into_iter().rev().filter(|(class, _)| seen.insert(class.address())).collect();
    let changes = latest.into_iter().rev().filter(is_new);
    let revisions: Vec<_> = changes.map(|(class, bytes)| revise(thread, class, bytes)).collect::<Result<_, _>>()?;
    let changed: Vec<_> = revisions.iter().map(|revision| revision.subject()).collect();
    for class in changed.iter().filter(|class| class.revision_mirror.get().is_none()) {
        _ = class.revision_mirror.set(class.new_constant(thread, None)?);
    }
    REDEFINITIONS.get();

    let world = World::stop(thread);
    let addresses: BTreeSet<_> = changed.iter().map(|class| class.address()).collect();
    if let Some(policy) = vm().policy {
        policy.invalidate(&world, &|method| addresses.contains(&method.block.holder));
    }
    for (class, revision) in changed.iter().zip(revisions) {
        class.revision.store(revision.address(), Release);
        class.revision_mirror.get().expect("it has just been set").set(Some(revision.mirror()));
        for method in class.methods().iter().filter(|method| !method.has(access::NATIVE | access::ABSTRACT)) {
            method.start.store(vm().engine.revised_instruction, Release);
        }
        stats::CLASSES_REDEFINED.add(1);
        vm().events.post(Event::ClassRedefined(class));
    }
    // This has reflection forget what it has cached.
    // SAFETY: the world is stopped.
    let classes = unsafe { all_classes() };
    for class in classes.into_iter().filter(|class| changed.iter().any(|changed| class.is_subtype_of(changed))) {
        class.mirror().set(&REDEFINITIONS, class.mirror().get(&REDEFINITIONS).wrapping_add(1));
    }
    Ok(())
}

fn revise(thread: &Thread, class: ClassRef, bytes: ClassBytes) -> Result<ClassRef, Failure> {
    class.link(thread)?;
    accounting::make_room(thread, class.loader, &bytes)?;
    // Whatever keeps the revision then keeps the class.
    let how = Definition { name: Some(&class.name), class_data: Some(class.mirror()), ..Definition::default() };
    // SAFETY: the revision keeps the bytes for as long as the file.
    let file = unsafe { class.loader.parse(thread, &bytes, &how) }?;
    if let Some(change) = forbidden_change(&class.file, &file) {
        return Err(Failure::Forbidden(change));
    }
    let blueprint = Blueprint {
        name: class.name.clone(),
        kind: class.kind,
        access: class.access,
        loader: class.loader,
        module: class.module,
        superclass: class.superclass,
        interfaces: class.interfaces.clone(),
        element: None,
        hidden: false,
        permanent: false,
        privileged: class.privileged,
        file,
        bytes,
        original: Some(class),
    };
    let revision = blueprint.build(thread, &how)?;
    revision.methods().iter().for_each(|method| method.set_index(method.original().index()));
    revision.check_code(thread)?;
    Ok(revision)
}

fn forbidden_change<'a>(old: &ClassFile<'a>, new: &ClassFile<'a>) -> Option<Forbidden> {
    let names = |file: &ClassFile<'a>, indexes: &[u16]| -> Vec<_> {
        indexes.iter().map(|&index| file.pool.class_name(index)).collect()
    };
    let set = |file: &ClassFile<'a>, indexes: &[u16]| BTreeSet::from_iter(names(file, indexes));
    let supertypes = |file: &ClassFile<'a>| (file.super_name, names(file, &file.interfaces));
    let fields =
        |file: &ClassFile<'a>| Vec::from_iter(file.fields.iter().map(|it| (it.name, it.descriptor, it.access)));
    let methods = |file: &ClassFile<'a>| BTreeSet::from_iter(file.methods.iter().map(|it| (it.name, it.descriptor)));
    let modifiers =
        |file: &ClassFile<'a>| BTreeSet::from_iter(file.methods.iter().map(|it| (it.name, it.descriptor, it.access)));
    let attributes = |file: &ClassFile<'a>| {
        let components = file.record_components.iter().flatten().map(|it| (it.name, it.descriptor));
        let permitted = file.permitted_subclasses.as_ref().map(|permitted| set(file, permitted));
        (set(file, file.nest_host.as_slice()), set(file, &file.nest_members), Vec::from_iter(components), permitted)
    };
    let changes = [
        (supertypes(old) != supertypes(new), Forbidden::Supertypes),
        ((old.access ^ new.access) & !access::SUPER != 0, Forbidden::ClassModifiers),
        (attributes(old) != attributes(new), Forbidden::Attributes),
        (fields(old) != fields(new), Forbidden::Fields),
        (!methods(new).is_subset(&methods(old)), Forbidden::AddedMethod),
        (methods(old) != methods(new), Forbidden::DeletedMethod),
        (modifiers(old) != modifiers(new), Forbidden::MethodModifiers),
    ];
    changes.into_iter().find_map(|(is_made, change)| is_made.then_some(change))
}
