//! Stack traces, and the messages of `NullPointerException`s.

use super::{class, stack_walk};
use crate::settings::settings;
use crate::support::{array_from, optional_string, required};
use crate::typed::{Native, native};
use davit_classfile::{access, null_message};
use davit_runtime::model::JavaFrame;
use davit_runtime::services::objects::{backtrace, known, strings};
use davit_runtime::{Handle, Result, Thread};

davit_runtime::known! {
    pub STACK_TRACE_ELEMENT = "java/lang/StackTraceElement" {
        ELEMENT_CLASS: Reference = "declaringClassObject",
        ELEMENT_CLASS_NAME: Reference = "declaringClass",
        ELEMENT_LOADER_NAME: Reference = "classLoaderName",
        ELEMENT_MODULE_NAME: Reference = "moduleName",
        ELEMENT_MODULE_VERSION: Reference = "moduleVersion",
        ELEMENT_METHOD_NAME: Reference = "methodName",
        ELEMENT_FILE_NAME: Reference = "fileName",
        ELEMENT_LINE: i32 = "lineNumber",
    }
}

pub static THROWABLE: &[Native] = &[
    native("fillInStackTrace", |thread: &Thread, this: Handle, _: i32| backtrace::fill_in(thread, this).map(|()| this)),
    native("getExtendedNPEMessage", |thread: &Thread, this: Handle| {
        explain_null(this).map(|message| strings::from_rust(thread, &message)).transpose()
    }),
];

fn explain_null(exception: Handle) -> Option<String> {
    let is_wanted = || settings().flags.read().is_on("ShowCodeDetailsInExceptionMessages");
    let JavaFrame { method, bci } = backtrace::origin(exception).filter(|_| is_wanted())?;
    null_message::describe(&method.source().file, method, &method.body()?.code, bci)
}

pub static ELEMENT: &[Native] = &[
    native("initStackTraceElements", |thread: &Thread, elements: Handle, throwable: Handle| {
        fill_elements(thread, elements, backtrace::frames(throwable))
    }),
    native("initStackTraceElement", |thread: &Thread, element: Handle, frame: Handle| {
        fill_element(thread, element, stack_walk::frame_of(frame))
    }),
];

pub fn fill_elements(thread: &Thread, elements: Handle, frames: Vec<JavaFrame>) -> Result<()> {
    (0..elements.length()).zip(frames).try_for_each(|(index, frame)| {
        thread.scope(|| fill_element(thread, required(thread, elements.element(index))?, frame))
    })
}

fn fill_element(thread: &Thread, element: Handle, JavaFrame { method, bci }: JavaFrame) -> Result<()> {
    let holder = method.holder();
    let version = holder.module.details.get().and_then(|details| details.version.as_deref());
    element.set(&ELEMENT_CLASS, Some(holder.mirror()));
    element.set(&ELEMENT_CLASS_NAME, Some(class::name(thread, holder)?));
    element.set(&ELEMENT_LOADER_NAME, holder.loader.object(thread).and_then(|loader| loader.get(&known::LOADER_NAME)));
    element.set(&ELEMENT_MODULE_NAME, optional_string(thread, holder.module.name.as_deref())?);
    element.set(&ELEMENT_MODULE_VERSION, optional_string(thread, version.map(str::as_bytes))?);
    element.set(&ELEMENT_METHOD_NAME, Some(strings::intern_mutf8(thread, method.name)?));
    // As on HotSpot, a version that has been replaced has no source.
    let is_replaced = method != method.current() && !method.has(access::NATIVE);
    let file = if is_replaced { None } else { method.current().source().held_by(thread).file.source_file };
    element.set(&ELEMENT_FILE_NAME, optional_string(thread, file)?);
    element.set(&ELEMENT_LINE, if is_replaced { -1 } else { method.line_number(bci) });
    Ok(())
}

/// A `StackTraceElement[]`.
pub fn new_elements(thread: &Thread, frames: &[JavaFrame]) -> Result<Handle> {
    let class = STACK_TRACE_ELEMENT.initialised(thread)?;
    array_from(thread, class, frames, |&frame| {
        let element = thread.new_instance(class)?;
        fill_element(thread, element, frame).map(|()| element)
    })
}
