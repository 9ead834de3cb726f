//! `StackWalker`, and finding the caller of a caller-sensitive method.

use super::member_name;
use crate::reflection::METHOD_FLAGS;
use crate::support::required;
use crate::typed::{Native, native};
use davit_runtime::model::{Annotation, JavaFrame};
use davit_runtime::services::objects::exceptions::{INTERNAL, UNSUPPORTED_OPERATION};
use davit_runtime::services::objects::known;
use davit_runtime::{ClassRef, Handle, Method, MethodRef, Result, Thread, Value, vm};
use std::cell::RefCell;
use std::mem::ManuallyDrop;

davit_runtime::known! {
    CLASS_FRAME_INFO = "java/lang/ClassFrameInfo" { FRAME_SUBJECT: Reference = "classOrMemberName", FRAME_FLAGS: i32 = "flags" }
    RESOLVED_METHOD = "java/lang/invoke/ResolvedMethodName" { RESOLVED_HOLDER: Reference = "vmholder" }
    FRAME_INFO = "java/lang/StackFrameInfo" {
        FRAME_MEMBER: Reference = "memberName",
        FRAME_BCI: i32 = "bci",
        FRAME_METHOD: i32 = "vmmethod",
        FRAME_SOURCE: Reference = "vmsource",
    }
    ABSTRACT_WALKER = "java/lang/StackStreamFactory$AbstractStackWalker" {}
}

/// The bits of a walk's mode.
const FINDS_CALLER: i64 = 0x4;
const SHOWS_HIDDEN: i64 = 0x20;
const SHOWS_LOCALS: i64 = 0x100;

pub static REFLECTION: &[Native] = &[
    native("getCallerClass", caller_class),
    native("getClassAccessFlags", |class: ClassRef| i32::from(class.access & !davit_classfile::access::MODULE)),
    native("areNestMates", |thread: &Thread, first: ClassRef, second: ClassRef| {
        Ok(first.nest_host(thread)? == second.nest_host(thread)?)
    }),
];

fn caller_class(thread: &Thread) -> Result<Option<ClassRef>> {
    let mut methods = thread.frames().skip(1).map(|frame| frame.method);
    if methods.next().is_some_and(|asking| !asking.is_annotated(Annotation::CallerSensitive)) {
        return Err(thread.throw(&INTERNAL, "CallerSensitive annotation expected at frame 1"));
    }
    Ok(methods.find(|method| !method.is_intermediary()).map(|method| method.holder()))
}

thread_local! {
    /// The frames that each open walk has yet to report. A walk's anchor is its position here, from 1.
    /// It has no destructor, since C code may call Java after those have run. The last walk to end frees it.
    static WALKS: RefCell<ManuallyDrop<Vec<std::vec::IntoIter<JavaFrame>>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

pub static WALKER: &[Native] = &[
    native("checkStackWalkModes", || true),
    native("callStackWalk", walk),
    native(
        "fetchStackFrames",
        |thread: &Thread, _: Handle, _mode: i64, anchor: i64, count: i32, start: i32, buffer: Handle| {
            fill_batch(thread, anchor, count, start, buffer)
        },
    ),
];

pub fn walk(
    thread: &Thread,
    walker: Handle,
    mode: i64,
    skip: i32,
    count: i32,
    start: i32,
    buffer: Handle,
) -> Result<Value> {
    walk_over(thread, walker, mode, [skip, count, start], buffer, thread.frames())
}

/// Reports the first batch to Java code, which asks for the others before it returns.
pub fn walk_over(
    thread: &Thread,
    walker: Handle,
    mode: i64,
    [skip, count, start]: [i32; 3],
    buffer: Handle,
    frames: impl Iterator<Item = JavaFrame>,
) -> Result<Value> {
    if mode & SHOWS_LOCALS != 0 {
        return Err(thread.throw(&UNSUPPORTED_OPERATION, "davit does not implement LiveStackFrame"));
    }
    let base = ABSTRACT_WALKER.get();
    let is_walker = |class: ClassRef| class.is_subtype_of(base) || &*class.name == b"java/lang/StackWalker";
    let frames = frames.skip_while(|frame| is_walker(frame.method.holder())).skip(skip as usize);
    let shows_hidden = mode & (SHOWS_HIDDEN | FINDS_CALLER) == SHOWS_HIDDEN;
    let frames: Vec<_> = frames.filter(|frame| shows_hidden || !frame.method.is_hidden()).collect();
    if let Some(JavaFrame { method, .. }) = frames.first().filter(|_| mode & FINDS_CALLER != 0)
        && method.is_annotated(Annotation::CallerSensitive)
    {
        let message = format!("StackWalker::getCallerClass called from @CallerSensitive '{method}' method");
        return Err(thread.throw(&UNSUPPORTED_OPERATION, message));
    }
    let anchor = WALKS.with_borrow_mut(|walks| {
        walks.push(frames.into_iter());
        walks.len() as i64
    });
    let result = fill_batch(thread, anchor, count, start, buffer).and_then(|end| {
        let consumer = base.methods().iter().find(|method| method.name == b"doStackWalk");
        let arguments = [walker.into(), anchor.into(), skip.into(), (end - start).into(), start.into(), end.into()];
        thread.call(consumer.expect("the JDK has doStackWalk"), &arguments)
    });
    WALKS.with_borrow_mut(|walks| {
        walks.pop();
        walks.shrink_to_fit();
    });
    result
}

/// Replaces the frames that a walk has yet to report.
pub fn go_on_with(anchor: i64, frames: Vec<JavaFrame>) {
    WALKS.with_borrow_mut(|walks| walks[anchor as usize - 1] = frames.into_iter());
}

/// Gives the index after the last frame that it has put in the buffer.
pub fn fill_batch(thread: &Thread, anchor: i64, count: i32, start: i32, buffer: Handle) -> Result<i32> {
    let room = buffer.length().saturating_sub(start as usize).min(count as usize);
    let batch: Vec<_> = WALKS.with_borrow_mut(|walks| walks[anchor as usize - 1].by_ref().take(room).collect());
    for (index, &frame) in (start as usize..).zip(&batch) {
        if buffer.class().element() == Some(known::CLASS.get()) {
            buffer.set_element(index, Some(frame.method.holder().mirror()));
        } else {
            thread.scope(|| describe(thread, required(thread, buffer.element(index))?, frame))?;
        }
    }
    Ok(start + batch.len() as i32)
}

fn describe(thread: &Thread, info: Handle, frame: JavaFrame) -> Result<()> {
    let is_full = info.is_instance_of(FRAME_INFO.get());
    if !describe_without_member_name(thread, info, frame.method, is_full)? {
        member_name::set_method(
            required(thread, info.get(&FRAME_MEMBER))?,
            frame.method.original(),
            frame.method.holder(),
            true,
        );
    }
    if is_full {
        info.set(&FRAME_METHOD, frame.method.address() as i32);
        info.set(&FRAME_SOURCE, Some(frame.method.source().mirror()));
        info.set(&FRAME_BCI, frame.bci.into());
    }
    Ok(())
}

/// The frame that a `StackFrameInfo` describes.
pub fn frame_of(info: Handle) -> JavaFrame {
    // SAFETY: `describe` has stored the address, and the object keeps the method's class loaded.
    JavaFrame { method: unsafe { Method::at(info.get(&FRAME_METHOD) as u32) }, bci: info.get(&FRAME_BCI) as u16 }
}

/// Records a frame's method as JDK 25 does, without a `MemberName`, and says whether this release does so. Unless the
/// description `is_full`, it has only the class.
fn describe_without_member_name(thread: &Thread, info: Handle, method: MethodRef, is_full: bool) -> Result<bool> {
    const HIDDEN_MEMBER: i32 = 1 << 22;
    const METHOD_BITS: i32 = 0x00FF_FFFF;
    if vm().config.release < 25 {
        return Ok(false);
    }
    let mut subject = method.holder().mirror();
    if is_full {
        subject = thread.new_instance(RESOLVED_METHOD.initialised(thread)?)?;
        subject.set(&RESOLVED_HOLDER, Some(method.holder().mirror()));
    }
    let sensitive = if method.is_annotated(Annotation::CallerSensitive) { member_name::CALLER_SENSITIVE } else { 0 };
    let flags =
        i32::from(method.access & METHOD_FLAGS) | sensitive | if method.is_hidden() { HIDDEN_MEMBER } else { 0 };
    info.set(&FRAME_SUBJECT, Some(subject));
    info.set(&FRAME_FLAGS, info.get(&FRAME_FLAGS) & !METHOD_BITS | flags);
    Ok(true)
}
