//! Classes, and redefining them.

use crate::jvmti::call::{Call, Items, Out, Parameter, give_list, give_text, text};
use crate::jvmti::error::{Error, Status, ensure};
use davit_classfile::access;
use davit_natives::env::JObject;
use davit_runtime::model::{ClassKind, FieldId, MethodId, State};
use davit_runtime::operations::census::{initiated_classes, loaded_classes};
use davit_runtime::operations::redefine::{self, Failure, Forbidden};
use davit_runtime::services::objects::exceptions::*;
use davit_runtime::services::objects::known;
use davit_runtime::{ClassRef, Handle, Loader, LoaderRef};

fn lend_classes(call: &Call, classes: &[ClassRef], count: Out<i32>, first: Out<*mut JObject>) -> Status {
    call.lend_all(&Vec::from_iter(classes.iter().map(|class| class.mirror())), count, first)
}

pub fn loaded(call: &Call, count: Out<i32>, first: Out<*mut JObject>) -> Status {
    lend_classes(call, &loaded_classes(call.thread()), count, first)
}

pub fn loader_of(object: Option<Handle>) -> Status<LoaderRef> {
    ensure(object.is_none_or(|it| it.is_instance_of(known::CLASS_LOADER.get())), Error::IllegalArgument)?;
    Ok(Loader::of(object))
}

pub fn initiated(call: &Call, loader: Option<Handle>, count: Out<i32>, first: Out<*mut JObject>) -> Status {
    lend_classes(call, &initiated_classes(call.thread(), loader_of(loader)?), count, first)
}

pub fn signature(_: &Call, class: ClassRef, plain: Option<Out<*mut u8>>, generic: Option<Out<*mut u8>>) -> Status {
    let mut descriptor = class.descriptor();
    if let Some(suffix) = descriptor.iter().rposition(|&byte| byte == b'+').filter(|_| class.innermost().hidden) {
        descriptor[suffix] = b'.';
    }
    give_text(plain, &descriptor[..])?;
    give_text(generic, class.current().file.signature)
}

pub fn status(_: &Call, class: ClassRef, status: Out<i32>) -> Status {
    const VERIFIED_AND_PREPARED: i32 = 3;
    *status = match (class.kind, class.state()) {
        (ClassKind::Array(_), _) => 16,
        (ClassKind::Primitive(_), _) => 32,
        (_, State::Loaded) => 0,
        (_, State::Linked | State::Initialising) => VERIFIED_AND_PREPARED,
        (_, State::Initialised) => VERIFIED_AND_PREPARED | 4,
        (_, State::Failed) => VERIFIED_AND_PREPARED | 8,
    };
    Ok(())
}

pub fn source_file(_: &Call, class: ClassRef, name: Out<*mut u8>) -> Status {
    text(class.current().file.source_file.ok_or(Error::AbsentInformation)?).map(|text| *name = text)
}

pub fn debug_extension(_: &Call, class: ClassRef, extension: Out<*mut u8>) -> Status {
    text(class.current().file.source_debug_extension.ok_or(Error::AbsentInformation)?).map(|text| *extension = text)
}

pub fn modifiers(_: &Call, class: ClassRef, modifiers: Out<i32>) -> Status {
    *modifiers = (class.modifiers() | class.access & access::SUPER).into();
    Ok(())
}

/// A class that has been prepared, or needs no preparing.
pub struct Prepared(ClassRef);

impl Parameter for Prepared {
    type Raw = JObject;

    fn read(raw: JObject) -> Status<Prepared> {
        let class = ClassRef::read(raw)?;
        ensure(class.state() != State::Loaded, Error::ClassNotPrepared).map(|()| Prepared(class))
    }
}

pub fn methods(_: &Call, Prepared(class): Prepared, count: Out<i32>, first: Out<*mut MethodId>) -> Status {
    give_list(class.current().methods().iter().map(MethodId::of), count, first).map(drop)
}

pub fn fields(_: &Call, Prepared(class): Prepared, count: Out<i32>, first: Out<*mut FieldId>) -> Status {
    give_list(class.fields().iter().map(FieldId::of), count, first).map(drop)
}

pub fn interfaces(call: &Call, Prepared(class): Prepared, count: Out<i32>, first: Out<*mut JObject>) -> Status {
    lend_classes(call, if class.is_array() { &[] } else { &class.interfaces }, count, first)
}

pub fn version(_: &Call, class: ClassRef, minor: Out<i32>, major: Out<i32>) -> Status {
    ensure(class.kind == ClassKind::Declared, Error::AbsentInformation)?;
    (*minor, *major) = (class.current().file.minor.into(), class.current().file.major.into());
    Ok(())
}

pub fn constant_pool(_: &Call, class: ClassRef, entries: Out<i32>, size: Out<i32>, first: Out<*mut u8>) -> Status {
    ensure(class.kind == ClassKind::Declared, Error::AbsentInformation)?;
    *entries = class.current().pool().len() as i32;
    give_list(class.current().pool().encoded().iter().copied(), size, first).map(drop)
}

pub fn loader(call: &Call, class: ClassRef, loader: Out<JObject>) -> Status {
    call.lend(loader, class.loader.object(call.thread()));
    Ok(())
}

#[repr(C)]
pub struct Definition {
    class: JObject,
    length: i32,
    bytes: Items<u8>,
}

pub fn redefine(call: &Call, count: i32, definitions: Items<Definition>) -> Status {
    let read = |it: &Definition| Ok((ClassRef::read(it.class)?, Some(it.bytes.first(it.length)?.to_vec())));
    change(call, definitions.first(count)?.iter().map(read).collect::<Status<_>>()?)
}

pub fn retransform(call: &Call, count: i32, classes: Items<JObject>) -> Status {
    change(call, classes.first(count)?.iter().map(|&class| Ok((ClassRef::read(class)?, None))).collect::<Status<_>>()?)
}

fn change(call: &Call, classes: Vec<(ClassRef, Option<Vec<u8>>)>) -> Status {
    ensure(classes.iter().all(|(class, _)| redefine::is_modifiable(class)), Error::UnmodifiableClass)?;
    redefine::transform_and_redefine(call.thread(), classes).map_err(|failure| match failure {
        Failure::Forbidden(Forbidden::Supertypes) => Error::UnsupportedRedefinitionHierarchyChanged,
        Failure::Forbidden(Forbidden::ClassModifiers) => Error::UnsupportedRedefinitionClassModifiersChanged,
        Failure::Forbidden(Forbidden::Attributes) => Error::UnsupportedRedefinitionClassAttributeChanged,
        Failure::Forbidden(Forbidden::Fields) => Error::UnsupportedRedefinitionSchemaChanged,
        Failure::Forbidden(Forbidden::AddedMethod) => Error::UnsupportedRedefinitionMethodAdded,
        Failure::Forbidden(Forbidden::DeletedMethod) => Error::UnsupportedRedefinitionMethodDeleted,
        Failure::Forbidden(Forbidden::MethodModifiers) => Error::UnsupportedRedefinitionMethodModifiersChanged,
        Failure::Thrown(thrown) => {
            let errors = [
                (&UNSUPPORTED_CLASS_VERSION, Error::UnsupportedVersion),
                (&CLASS_FORMAT, Error::InvalidClassFormat),
                (&CLASS_CIRCULARITY, Error::CircularClassDefinition),
                (&NO_CLASS_DEF_FOUND, Error::NamesDontMatch),
                (&OUT_OF_MEMORY, Error::OutOfMemory),
            ];
            let exception = call.thread().take_exception(thrown);
            errors
                .into_iter()
                .find(|it| exception.is_instance_of(it.0.get()))
                .map_or(Error::FailsVerification, |it| it.1)
        }
    })
}
