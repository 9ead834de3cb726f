//! `Continuation` and `VirtualThread`.

use super::thread::{stack_trace, visible};
use super::trace;
use crate::typed::{Native, native};
use davit_runtime::services::sync::unmounted::next_to_unblock;
use davit_runtime::{Handle, Result, Thread, vm};

davit_runtime::known! {
    VIRTUAL_THREAD = "java/lang/VirtualThread" { CARRIER: Reference = "carrierThread" }
}

pub static CONTINUATION: &[Native] = &[
    native("enterSpecial", |thread: &Thread, continuation: Handle, _has_started: bool, is_virtual: bool| {
        (vm().engine.enter_continuation)(thread, continuation, is_virtual)
    }),
    native("doYield", |thread: &Thread| thread.ask_to_yield().map_or(0, |pin| pin as i32)),
    native("isPinned0", |thread: &Thread, _scope: Option<Handle>| thread.pin_reason().map_or(0, |pin| pin as i32)),
    native("pin", |thread: &Thread| thread.change_pins(1)),
    native("unpin", |thread: &Thread| thread.change_pins(-1)),
];

pub static VIRTUAL: &[Native] = &[
    native("takeVirtualThreadListToUnblock", next_to_unblock),
    // The VM learns all that these say as it enters and leaves a continuation.
    native("notifyJvmtiStart", |_: Handle| ()),
    native("notifyJvmtiEnd", |_: Handle| ()),
    native("notifyJvmtiMount", |_: Handle, _: bool| ()),
    native("notifyJvmtiUnmount", |_: Handle, _: bool| ()),
    native("notifyJvmtiHideFrames", |_: Handle, _: bool| ()),
    native("notifyJvmtiHideFrames", |_: bool| ()),
    native("notifyJvmtiDisableSuspend", |_: bool| ()),
    native("postPinnedEvent", |_: Option<Handle>| ()),
];

/// Of any thread. `None` for a virtual one that is not mounted, whose continuation the JDK walks instead.
pub fn any_stack_trace(thread: &Thread, object: Handle) -> Result<Option<Handle>> {
    if !object.is_instance_of(VIRTUAL_THREAD.get()) {
        return stack_trace(thread, object);
    }
    let Some(carrier) = object.get(&CARRIER).and_then(Thread::of) else { return Ok(None) };
    let frames = thread.with_stopped(carrier, || {
        let is_mounted = carrier.current_java_thread() == Some(object) && carrier.virtual_boundary().is_some();
        is_mounted.then(|| visible(thread, carrier.frames()))
    });
    frames.map(|frames| trace::new_elements(thread, &frames)).transpose()
}
