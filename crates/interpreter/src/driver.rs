//! The ways into the interpreter from Rust: a call, and a continuation.
//!
//! Each pushes a boundary frame and runs `drive`. To call compiled code or to suspend a continuation, the handlers return
//! to `drive`, which does that and starts them again, so no Rust frame ever lies between two Java frames.

use crate::arch::{call_adapter, drive, drive_from_rust};
use crate::boundary::{boundary_call, pop_boundary, push_boundary};
use crate::handlers::entry::usable_adapter;
use crate::machine::stack_offset;
use davit_runtime::model::{Event, Topic};
use davit_runtime::services::threads::continuation::Frozen;
use davit_runtime::services::threads::virtual_thread::{has_ended, owner_of};
use davit_runtime::{Handle, KnownClass, KnownMethod, MethodRef, Result, Thread, Value, vm};
use davit_runtime_stubs::arch::continuation::{self, Start};

static CONTINUATION: KnownClass = KnownClass::new("jdk/internal/vm/Continuation");
static ENTER: KnownMethod = KnownMethod::new(&CONTINUATION, "enter", "(Ljdk/internal/vm/Continuation;Z)V");

pub fn run(thread: &Thread, method: MethodRef, slots: &[u64]) -> Result<u64> {
    let fp = push_boundary(thread, thread.exit_frame.get());
    for (depth, slot) in slots.iter().enumerate() {
        // SAFETY: it is a reference. A wider read would have to wait for the stores that have just been made.
        fp.set(stack_offset(depth), unsafe { std::ptr::read_volatile(slot) });
    }
    // SAFETY: the boundary has the method's arguments.
    let result = unsafe {
        match usable_adapter(method, thread) {
            0 => drive_from_rust(boundary_call(), fp, thread, 0, method.address() as usize),
            adapter => {
                let result = call_adapter(&method.block, fp.slot(stack_offset(0)), thread, adapter);
                pop_boundary(fp, thread);
                result
            }
        }
    };
    thread.check_exception().map(|()| result)
}

pub fn enter_continuation(thread: &Thread, continuation: Handle, is_virtual: bool) -> Result<()> {
    thread.check_native_stack()?;
    let events = &vm().events;
    let Some(owner) = (is_virtual && events.wants(Topic::Mounting)).then(|| owner_of(continuation)).flatten() else {
        return mount(thread, continuation, is_virtual);
    };
    if Frozen::of(continuation).is_none() {
        events.post(Event::VirtualThreadStarted(owner));
    }
    events.post(Event::Mounting(owner));
    let result = mount(thread, continuation, true);
    events.post(Event::Unmounted);
    if has_ended(continuation) {
        events.post(Event::VirtualThreadEnded(owner));
    }
    result
}

#[inline(always)]
fn mount(thread: &Thread, continuation: Handle, is_virtual: bool) -> Result<()> {
    let (frozen, method) = (Frozen::of(continuation), ENTER.get());
    if !frozen.as_ref().map_or(Ok(true), |frozen| frozen.prepare(thread))? {
        return Ok(());
    }
    let fp = push_boundary(thread, thread.exit_frame.get());
    fp.set(stack_offset(0), Value::from(continuation).bits());
    fp.set(stack_offset(1), 0);
    let arguments = [boundary_call().address(), fp.address(), thread.address(), 0, method.address() as usize];
    let start = Start { function: drive as *const () as usize, arguments };
    // SAFETY: the boundary has the method's arguments, and `prepare` has found room for the frames.
    thread.with_mounted(continuation, is_virtual, |mount| unsafe {
        match &frozen {
            Some(frozen) => continuation::resume(thread, &mount.native_base, frozen, frozen.native_size()),
            None => continuation::run(thread, &mount.native_base, &start),
        }
    });
    thread.check_exception()
}
