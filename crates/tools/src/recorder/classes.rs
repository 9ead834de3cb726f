//! Event classes: registering them with the JDK, and having it fill in their methods.
//!
//! They are registered only once the recorder is in use, so a program that merely has some pays nothing.

use crate::java::{call, call_on, class_named, construct};
use davit_classfile::access;
use davit_natives::support::{elements, optional_bytes, required};
use davit_runtime::model::State;
use davit_runtime::operations::census::loaded_classes;
use davit_runtime::operations::redefine::{Failure, redefine};
use davit_runtime::services::classes::recordable::{
    METHODS, PUBLIC_BASE, configuration_field, is_event, is_public_event,
};
use davit_runtime::services::objects::exceptions::UNSUPPORTED_OPERATION;
use davit_runtime::{ClassRef, Handle, Result, Thread, Value};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

/// The types of those that the JDK has been told of, or has asked about.
static OFFERED: Mutex<BTreeSet<i64>> = Mutex::new(BTreeSet::new());

pub fn type_id(class: ClassRef) -> i64 {
    super::schema::FIRST_JAVA_TYPE as i64 + i64::from(class.serial.load(Relaxed))
}

fn is_concrete_event(class: ClassRef) -> bool {
    !class.has(access::ABSTRACT) && is_event(class)
}

/// Whether it has methods of its own in the place of the recorder's, which no compiler allows.
pub fn is_excluded(class: ClassRef) -> bool {
    let declared = class.lineage().take_while(|it| &*it.name != PUBLIC_BASE).flat_map(|it| it.methods());
    is_public_event(class)
        && declared.filter(|it| !it.has(access::SYNTHETIC)).any(|it| METHODS.contains(&(it.name, it.descriptor)))
}

/// Registers a class whose initialisation has begun, unless `@Registered(false)` leaves that to the program. One that the
/// JDK refuses is not recorded, and `FlightRecorder.register` tells a program why.
pub fn offer(thread: &Thread, class: ClassRef) {
    _ = thread.scope(|| register(thread, class).map_err(|thrown| _ = thread.take_exception(thrown)));
}

fn register(thread: &Thread, class: ClassRef) -> Result<()> {
    let is_eligible = is_concrete_event(class) && is_public_event(class) && !is_excluded(class);
    // The JDK would wait for another thread's initialiser while it holds a lock that this may need.
    if !is_eligible || !class.is_usable_by(thread) || !OFFERED.lock().insert(type_id(class)) {
        return Ok(());
    }
    let wanted = class_named(thread, "jdk/jfr/Registered")?.mirror().into();
    if let Some(annotation) = call_on(thread, class.mirror(), "getAnnotation", &[wanted])?.reference()
        && call_on(thread, annotation, "value", &[])?.int() == 0
    {
        return Ok(());
    }
    call(thread, class_named(thread, "jdk/jfr/FlightRecorder")?, "register", &[class.mirror().into()]).map(drop)
}

/// Those whose initialisation has begun.
pub fn in_use(thread: &Thread) -> Vec<ClassRef> {
    let is_begun = |class: &ClassRef| matches!(class.state(), State::Initialising | State::Initialised);
    loaded_classes(thread).into_iter().filter(|class| is_begun(class) && is_concrete_event(class)).collect()
}

pub fn list(thread: &Thread) -> Result<Handle> {
    let list = construct(thread, class_named(thread, "java/util/ArrayList")?, &[])?;
    in_use(thread)
        .into_iter()
        .try_for_each(|class| call_on(thread, list, "add", &[class.mirror().into()]).map(drop))?;
    Ok(list)
}

pub fn configuration(thread: &Thread, class: ClassRef) -> Result<Option<Handle>> {
    if class.state() != State::Initialising {
        class.initialise(thread)?;
    }
    offer(thread, class);
    Ok(class.field_named(configuration_field()).and_then(|field| class.mirror().get_field(field).reference()))
}

pub fn set_configuration(class: ClassRef, configuration: Option<Handle>) -> bool {
    class
        .field_named(configuration_field())
        .map(|field| class.mirror().set_field(field, configuration.into()))
        .is_some()
}

pub fn instrument(thread: &Thread, classes: Handle) -> Result<()> {
    let upcalls = class_named(thread, "jdk/jfr/internal/JVMUpcalls")?;
    let method = required(thread, upcalls.methods().iter().find(|method| method.name == b"onRetransform"))?;
    let change = |class: Handle| {
        let (class, unused) = (class.as_class(), vec![Value::Int(0); usize::from(method.argument_slots) - 4]);
        let old = optional_bytes(thread, Some(&class.current().bytes))?.into();
        let arguments = [&[type_id(class).into()], &unused[..], &[class.mirror().into(), old]].concat();
        let new = required(thread, thread.call(method, &arguments)?.reference())?;
        Ok((class, class.current().bytes.replaced_by(new.to_vec())))
    };
    redefine(thread, elements(classes).flatten().map(change).collect::<Result<_>>()?).map_err(|failure| match failure {
        Failure::Thrown(thrown) => thrown,
        Failure::Forbidden(change) => thread.throw(&UNSUPPORTED_OPERATION, format!("instrumenting would {change}")),
    })
}
