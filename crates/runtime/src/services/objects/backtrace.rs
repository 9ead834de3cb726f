//! The stack trace that a `Throwable` holds until someone asks for its elements.
//!
//! It is a `long[]` of methods and bytecode indices. When one of the methods could be unloaded, that array is instead
//! the first element of an `Object[]`, whose others keep the classes.

use super::known;
use crate::model::{Handle, JavaFrame, Method, Result, Thread, vm};
use davit_classfile::Type;
use smallvec::SmallVec;

/// Set on the first entry when a hidden frame above it was left out.
const BELOW_HIDDEN_FRAME: i64 = 1 << 16;

pub fn fill_in(thread: &Thread, throwable: Handle) -> Result<()> {
    let config = &vm().config;
    if !config.fills_stack_traces {
        return Ok(());
    }
    let is_own =
        |frame: &JavaFrame, name: &[u8]| frame.method.name == name && throwable.is_instance_of(frame.method.holder());
    let frames = thread.frames().skip_while(|frame| is_own(frame, b"fillInStackTrace"));
    let mut entries = SmallVec::<[i64; 64]>::new();
    let mut unloadable = Vec::new();
    let mut flags = 0;
    for JavaFrame { method, bci } in frames.skip_while(|frame| is_own(frame, b"<init>")) {
        if method.is_hidden() && !config.show_hidden_frames {
            flags = if entries.is_empty() { BELOW_HIDDEN_FRAME } else { 0 };
            continue;
        }
        entries.push(i64::from(method.address()) << 32 | std::mem::take(&mut flags) | i64::from(bci));
        if !method.source().permanent && unloadable.last() != Some(&Some(method.source().mirror())) {
            unloadable.push(Some(method.source().mirror()));
        }
        if entries.len() == config.max_stack_trace_depth {
            break;
        }
    }
    let mut backtrace = thread.new_primitive_array(Type::Long, &entries)?;
    if !unloadable.is_empty() {
        unloadable.insert(0, Some(backtrace));
        backtrace = thread.new_array_of(known::OBJECT.get(), &unloadable)?;
    }
    throwable.set(&known::THROWABLE_BACKTRACE, Some(backtrace));
    throwable.set(&known::THROWABLE_DEPTH, entries.len() as i32);
    Ok(())
}

fn entries(backtrace: Option<Handle>) -> Vec<i64> {
    let is_wrapped = |backtrace: &Handle| backtrace.class().element() == Some(known::OBJECT.get());
    backtrace.filter(is_wrapped).map_or(backtrace, |wrapper| wrapper.element(0)).map_or_else(Vec::new, Handle::to_vec)
}

fn decode(entry: i64) -> JavaFrame {
    // SAFETY: the backtrace keeps the method's class loaded.
    JavaFrame { method: unsafe { Method::at((entry >> 32) as u32) }, bci: entry as u16 }
}

/// The frames, newest first, which are good for as long as the throwable keeps its backtrace.
pub fn frames(throwable: Handle) -> Vec<JavaFrame> {
    frames_in(throwable.get(&known::THROWABLE_BACKTRACE))
}

pub fn frames_in(backtrace: Option<Handle>) -> Vec<JavaFrame> {
    entries(backtrace).into_iter().map(decode).collect()
}

/// The frame in which the throwable was made, unless that was a hidden one.
pub fn origin(throwable: Handle) -> Option<JavaFrame> {
    entries(throwable.get(&known::THROWABLE_BACKTRACE))
        .first()
        .copied()
        .filter(|entry| entry & BELOW_HIDDEN_FRAME == 0)
        .map(decode)
}
