//! The objects of core reflection: fields, methods, constructors, parameters and record components.

use crate::support::{array_from, class_array, illegal_argument, optional_bytes, optional_string};
use crate::typed::{Native, native};
use davit_classfile::{Constant, access, descriptor};
use davit_runtime::services::objects::strings;
use davit_runtime::{ClassRef, FieldRef, Handle, KnownField, MethodRef, Result, Thread};

davit_runtime::known! {
    FIELD = "java/lang/reflect/Field" {
        FIELD_CLASS: Reference = "clazz",
        FIELD_SLOT: i32 = "slot",
        FIELD_NAME: Reference = "name",
        FIELD_TYPE: Reference = "type",
        FIELD_MODIFIERS: i32 = "modifiers",
        FIELD_TRUSTED_FINAL: u8 = "trustedFinal",
        FIELD_SIGNATURE: Reference = "signature",
        FIELD_ANNOTATIONS: Reference = "annotations",
    }
    METHOD = "java/lang/reflect/Method" {
        METHOD_NAME: Reference = "name",
        METHOD_RETURN_TYPE: Reference = "returnType",
        METHOD_ANNOTATION_DEFAULT: Reference = "annotationDefault",
    }
    CONSTRUCTOR = "java/lang/reflect/Constructor" {}
    PARAMETER = "java/lang/reflect/Parameter" {
        PARAMETER_NAME: Reference = "name",
        PARAMETER_MODIFIERS: i32 = "modifiers",
        PARAMETER_EXECUTABLE: Reference = "executable",
        PARAMETER_INDEX: i32 = "index",
    }
    COMPONENT = "java/lang/reflect/RecordComponent" {
        COMPONENT_CLASS: Reference = "clazz",
        COMPONENT_NAME: Reference = "name",
        COMPONENT_TYPE: Reference = "type",
        COMPONENT_ACCESSOR: Reference = "accessor",
        COMPONENT_SIGNATURE: Reference = "signature",
        COMPONENT_ANNOTATIONS: Reference = "annotations",
        COMPONENT_TYPE_ANNOTATIONS: Reference = "typeAnnotations",
    }
}

/// The flags that class files define for fields, and for methods.
pub const FIELD_FLAGS: u16 = 0x50DF;
pub const METHOD_FLAGS: u16 = 0x1DFF;

/// The fields that `Method` and `Constructor` each declare.
struct ExecutableFields {
    class: KnownField<Option<Handle>>,
    slot: KnownField<i32>,
    modifiers: KnownField<i32>,
    parameter_types: KnownField<Option<Handle>>,
    exception_types: KnownField<Option<Handle>>,
    signature: KnownField<Option<Handle>>,
    annotations: KnownField<Option<Handle>>,
    parameter_annotations: KnownField<Option<Handle>>,
}

impl ExecutableFields {
    const fn new(class: &'static davit_runtime::KnownClass) -> ExecutableFields {
        ExecutableFields {
            class: KnownField::new(class, "clazz"),
            slot: KnownField::new(class, "slot"),
            modifiers: KnownField::new(class, "modifiers"),
            parameter_types: KnownField::new(class, "parameterTypes"),
            exception_types: KnownField::new(class, "exceptionTypes"),
            signature: KnownField::new(class, "signature"),
            annotations: KnownField::new(class, "annotations"),
            parameter_annotations: KnownField::new(class, "parameterAnnotations"),
        }
    }

    fn of(executable: Handle) -> &'static ExecutableFields {
        static OF_METHOD: ExecutableFields = ExecutableFields::new(&METHOD);
        static OF_CONSTRUCTOR: ExecutableFields = ExecutableFields::new(&CONSTRUCTOR);
        if executable.class() == METHOD.get() { &OF_METHOD } else { &OF_CONSTRUCTOR }
    }
}

pub fn is_field(member: Handle) -> bool {
    member.class() == FIELD.get()
}

pub fn field_of(field: Handle) -> FieldRef {
    &field.get(&FIELD_CLASS).expect("a field has a class").as_class().fields()[field.get(&FIELD_SLOT) as usize]
}

pub fn field_type(field: Handle) -> Option<Handle> {
    field.get(&FIELD_TYPE)
}

/// What a `Method` or a `Constructor` stands for.
pub fn method_of(executable: Handle) -> MethodRef {
    let fields = ExecutableFields::of(executable);
    let class = executable.get(&fields.class).expect("a method has a class").as_class();
    &class.methods()[executable.get(&fields.slot) as usize]
}

pub fn parameter_types(executable: Handle) -> Handle {
    executable.get(&ExecutableFields::of(executable).parameter_types).expect("a method has parameter types")
}

fn mirror_of_type(thread: &Thread, context: ClassRef, descriptor: &[u8]) -> Result<Option<Handle>> {
    Ok(Some(context.loader.load_type(thread, descriptor)?.mirror()))
}

/// As its class's newest revision has it.
fn newest(field: FieldRef) -> FieldRef {
    field.holder().current().fields().get(field.slot()).unwrap_or(field)
}

pub fn reflect_field(thread: &Thread, field: FieldRef) -> Result<Handle> {
    let (class, described, pool) = (field.holder(), newest(field), field.holder().current().held_by(thread).pool());
    let object = thread.new_instance(FIELD.initialised(thread)?)?;
    object.set(&FIELD_CLASS, Some(class.mirror()));
    object.set(&FIELD_SLOT, field.slot() as i32);
    object.set(&FIELD_NAME, Some(strings::intern_mutf8(thread, field.name)?));
    object.set(&FIELD_TYPE, mirror_of_type(thread, class, field.descriptor)?);
    object.set(&FIELD_MODIFIERS, (field.access & FIELD_FLAGS).into());
    object.set(&FIELD_TRUSTED_FINAL, field.is_trusted_final().into());
    // On HotSpot, redefinition changes the annotations but not the signature.
    object.set(&FIELD_SIGNATURE, optional_string(thread, field.signature(class.pool()))?);
    object.set(&FIELD_ANNOTATIONS, optional_bytes(thread, described.annotations(pool))?);
    Ok(object)
}

/// A `Method` or a `Constructor`.
pub fn reflect_method(thread: &Thread, method: MethodRef) -> Result<Handle> {
    let (class, method, pool) = (method.holder(), method.current(), method.current().source().held_by(thread).pool());
    let kind = if method.is_constructor() { &CONSTRUCTOR } else { &METHOD };
    let object = thread.new_instance(kind.initialised(thread)?)?;
    let classes = |found: Result<Vec<_>>| class_array(thread, &found?).map(Some);
    let parameters = descriptor::parameters(method.descriptor).map(|part| class.loader.load_type(thread, part));
    let exceptions = method.exceptions(pool).into_iter().map(|index| class.loader.load(thread, pool.class_name(index)));
    let fields = ExecutableFields::of(object);
    object.set(&fields.class, Some(class.mirror()));
    object.set(&fields.slot, method.slot() as i32);
    object.set(&fields.modifiers, (method.access & METHOD_FLAGS).into());
    object.set(&fields.parameter_types, classes(parameters.collect())?);
    object.set(&fields.exception_types, classes(exceptions.collect())?);
    object.set(&fields.signature, optional_string(thread, method.signature(pool))?);
    object.set(&fields.annotations, optional_bytes(thread, method.annotations(pool))?);
    object.set(&fields.parameter_annotations, optional_bytes(thread, method.parameter_annotations(pool))?);
    if !method.is_constructor() {
        object.set(&METHOD_NAME, Some(strings::intern_mutf8(thread, method.name)?));
        object.set(&METHOD_RETURN_TYPE, mirror_of_type(thread, class, descriptor::return_type(method.descriptor))?);
        object.set(&METHOD_ANNOTATION_DEFAULT, optional_bytes(thread, method.annotation_default(pool))?);
    }
    Ok(object)
}

pub fn declared_fields(thread: &Thread, class: ClassRef, public_only: bool) -> Result<Handle> {
    class.link(thread)?;
    let fields: Vec<_> = class.fields().iter().filter(|field| !public_only || field.has(access::PUBLIC)).collect();
    array_from(thread, FIELD.get(), fields, |field| reflect_field(thread, field))
}

pub fn declared_methods<const CONSTRUCTORS: bool>(
    thread: &Thread,
    class: ClassRef,
    public_only: bool,
) -> Result<Handle> {
    class.link(thread)?;
    let of_kind = |method: &MethodRef| method.is_constructor() == CONSTRUCTORS && method.name != b"<clinit>";
    let is_shown = |method: &MethodRef| match public_only {
        true => method.has(access::PUBLIC),
        false => !(class.bytes.is_generated && method.is_static()),
    };
    let methods = class.methods().iter().filter(of_kind).filter(is_shown);
    let element = if CONSTRUCTORS { &CONSTRUCTOR } else { &METHOD };
    array_from(thread, element.get(), methods.collect::<Vec<_>>(), |method| reflect_method(thread, method))
}

pub fn record_components(thread: &Thread, class: ClassRef) -> Result<Option<Handle>> {
    let Some(components) = &class.current().held_by(thread).file.record_components else { return Ok(None) };
    let reflect = |component: &davit_classfile::RecordComponent| {
        let object = thread.new_instance(COMPONENT.initialised(thread)?)?;
        let accessor = class.declared_method(component.name, &[b"()", component.descriptor].concat());
        object.set(&COMPONENT_CLASS, Some(class.mirror()));
        object.set(&COMPONENT_NAME, Some(strings::intern_mutf8(thread, component.name)?));
        object.set(&COMPONENT_TYPE, mirror_of_type(thread, class, component.descriptor)?);
        object.set(&COMPONENT_ACCESSOR, accessor.map(|accessor| reflect_method(thread, accessor)).transpose()?);
        object.set(&COMPONENT_SIGNATURE, optional_string(thread, component.signature)?);
        object.set(&COMPONENT_ANNOTATIONS, optional_bytes(thread, component.annotations)?);
        object.set(&COMPONENT_TYPE_ANNOTATIONS, optional_bytes(thread, component.type_annotations)?);
        Ok(object)
    };
    array_from(thread, COMPONENT.get(), components, reflect).map(Some)
}

pub static FIELD_NATIVES: &[Native] = &[native("getTypeAnnotationBytes0", |thread: &Thread, this: Handle| {
    let field = field_of(this);
    optional_bytes(thread, newest(field).type_annotations(field.holder().current().held_by(thread).pool()))
})];

pub static EXECUTABLE_NATIVES: &[Native] = &[
    native("getParameters0", parameters),
    native("getTypeAnnotationBytes0", |thread: &Thread, this: Handle| {
        let method = method_of(this).current();
        optional_bytes(thread, method.type_annotations(method.source().held_by(thread).pool()))
    }),
];

fn parameters(thread: &Thread, executable: Handle) -> Result<Option<Handle>> {
    let method = method_of(executable).current();
    let pool = method.source().held_by(thread).pool();
    let Some(entries) = method.parameters(pool) else { return Ok(None) };
    let reflect = |(index, (name, flags)): (usize, (u16, u16))| {
        let name = match pool.get(name) {
            _ if name == 0 => None,
            _ if usize::from(name) >= pool.len() => {
                return Err(illegal_argument(thread, "Constant pool index out of bounds"));
            }
            Constant::Utf8(name) => Some(name),
            _ => return Err(illegal_argument(thread, "Wrong type at constant pool index")),
        };
        let object = thread.new_instance(PARAMETER.initialised(thread)?)?;
        object.set(&PARAMETER_NAME, optional_string(thread, name)?);
        object.set(&PARAMETER_MODIFIERS, flags.into());
        object.set(&PARAMETER_EXECUTABLE, Some(executable));
        object.set(&PARAMETER_INDEX, index as i32);
        Ok(object)
    };
    array_from(thread, PARAMETER.get(), entries.into_iter().enumerate(), reflect).map(Some)
}
