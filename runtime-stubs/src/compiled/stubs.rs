//! What each `Stub` does.

use super::{Details, STUB_CALLS, policy, probes};
use crate::linking::{Link, link_site};
use crate::{allocation, raise};
use davit_abi::code::Landing;
use davit_abi::compiled::Reason;
use davit_abi::stub::Stub;
use davit_abi::{ObjRef, reference};
use davit_classfile::Type;
use davit_classfile::bytecode::op;
use davit_runtime::frames::{CompiledFrame, code};
use davit_runtime::model::{JavaFrame, primitive, sessions_closed};
use davit_runtime::{Class, Handle, Result, Thread};
use std::sync::atomic::{AtomicU64, Ordering::Release};
use strum::VariantArray;

/// What the glue does after a stub.
#[repr(u8)]
pub enum Next {
    Return = 0,
    Unwind = 1,
    /// Takes the virtual thread off its carrier, and returns once it is back on one.
    Suspend = 2,
}

/// Runs the stub with this index.
///
/// # Safety
/// Compiled code has called this stub, with the arguments that it takes, through the glue whose rbp is `glue`.
pub unsafe extern "C" fn run(thread: &Thread, args: &[usize; 3], glue: usize, index: usize) -> Next {
    STUB_CALLS[index].add(1);
    // SAFETY: the caller's promise.
    let frame = || unsafe { CompiledFrame::caller_of(glue) }.expect("compiled code calls stubs");
    // SAFETY: the caller's promise.
    match thread.scope(|| unsafe { perform(Stub::VARIANTS[index], thread, *args, frame) }) {
        Ok(result) => {
            thread.result.set(result);
            if thread.wants_to_suspend() { Next::Suspend } else { Next::Return }
        }
        Err(_) => {
            // While anyone listens, compiled code throws only what it has been thrown.
            if Stub::VARIANTS[index] != Stub::Throw {
                thread.report_exception();
            }
            if frame().site.landing == Landing::Checked { Next::Return } else { Next::Unwind }
        }
    }
}

/// The innermost Java frame.
fn position(frame: &CompiledFrame) -> JavaFrame {
    frame.code.java_frame(frame.site.scope)
}

/// # Safety
/// The arguments are as `Stub` says.
unsafe fn perform(stub: Stub, thread: &Thread, args: [usize; 3], frame: impl Fn() -> CompiledFrame) -> Result<u64> {
    let (int, bits) = (|index: usize| args[index] as i32, |object: Handle| object.raw().address() as u64);
    // SAFETY: the caller's promise, and each arm takes its object before anything can collect.
    let object = || thread.handle(unsafe { ObjRef::at(args[0]) });
    // SAFETY: the caller's promise.
    let class = |index: usize| unsafe { Class::at(args[index] as u32) };
    // SAFETY: the caller's promise. The cells live as long as their code, which is running.
    let cell = || unsafe { &*(args[0] as *const AtomicU64) };
    match stub {
        // SAFETY: the caller's promise.
        Stub::NewMultiArray => allocation::new_multi_array(thread, class(0), unsafe {
            std::slice::from_raw_parts(args[2] as _, int(1) as usize)
        })
        .map(bits),
        Stub::StackCheck => {
            let frame = frame();
            if thread.overflows_at(frame.base - frame.code.frame.frame_size as usize) {
                return Err(thread.stack_overflow());
            }
            take_sample(thread, frame, true);
            thread.poll().map(|()| 0)
        }
        Stub::Poll => {
            let closed = sessions_closed();
            take_sample(thread, frame(), false);
            thread.yield_to_safepoint();
            let doubts_sessions = int(0) != 0 && sessions_closed() != closed;
            Ok((doubts_sessions || Details::of(frame().code).must_leave(thread)).into())
        }
        Stub::Hot => {
            thread.yield_to_safepoint();
            let (code, loop_bci) = (frame().code, int(0).try_into().ok());
            let must_leave = || Details::of(code).must_leave(thread);
            let leaves = must_leave() || policy().budget_spent(thread, code, loop_bci);
            // Asking may have reached a safepoint.
            Ok((leaves || must_leave()).into())
        }
        Stub::Exit => unreachable!("it has glue of its own"),
        Stub::Resolve => resolve(thread, cell(), &frame()),
        Stub::ResolveCatch => {
            let method = position(&frame()).method;
            let handler = method.body().expect("it was compiled").code.handlers[int(1) as usize];
            // Nothing that has been thrown is an instance of a class that cannot be loaded.
            let caught = method
                .source()
                .resolve_class(thread, handler.catch_type)
                .map_err(|thrown| thread.take_exception(thrown));
            if let Ok(class) = caught {
                cell().store(class.address().into(), Release);
            }
            Ok(caught.unwrap_or(primitive(Type::Void)).address().into())
        }
        Stub::New => allocation::new_instance(thread, class(0)).map(bits),
        Stub::RegisterFinalizer => thread.register_finalizer(object()).map(|()| 0),
        Stub::NewArray => allocation::new_array(thread, class(0), int(1)).map(bits),
        Stub::MonitorEnter => {
            thread.lock_or_ask_to_suspend(object());
            Ok(0)
        }
        // Only JNI's `MonitorExit` can have released a monitor that balanced code holds, and then the work is done.
        Stub::MonitorExit => Ok(thread.unlock(object()).map_err(|thrown| thread.take_exception(thrown)).is_ok().into()),
        Stub::IdentityHash => Ok(thread.identity_hash(object()) as u64),
        Stub::IsSubtype => Ok(class(0).is_subtype_of(class(1)).into()),
        Stub::CountReceiver => {
            // SAFETY: the caller's promise. A call without a site still returns to its code.
            let (cells, code) =
                unsafe { (&*(args[0] as *const _), code::find(*(thread.exit_frame.get() as *const usize).add(1))) };
            probes::count_receiver(cells, code.expect("compiled code calls stubs").methods[0].holder(), class(1));
            Ok(0)
        }
        Stub::Throw => Err(thread.throw_object(object())),
        Stub::ThrowNullPointer => Err(raise::null_pointer(thread)),
        Stub::ThrowDivisionByZero => Err(raise::division_by_zero(thread)),
        Stub::ThrowIndex => Err(raise::index_out_of_bounds(thread, int(0), int(1))),
        Stub::ThrowClassCast => Err(raise::class_cast(thread, object().class(), class(1))),
        Stub::ThrowArrayStore => Err(raise::array_store(thread, object().class())),
        Stub::ThrowIncompatibleReceiver => {
            Err(raise::wrong_receiver(thread, position(&frame()), object().class(), class(1)))
        }
    }
}

/// The time before a method's start was its caller's, so that shares the sample.
fn take_sample(thread: &Thread, frame: CompiledFrame, is_at_start: bool) {
    if thread.is_sample_due() {
        // SAFETY: the frame is live.
        let caller = is_at_start.then(|| unsafe { CompiledFrame::caller_of(frame.base) }).flatten();
        [frame].into_iter().chain(caller).for_each(|frame| policy().sampled(thread, frame.code));
    }
}

fn resolve(thread: &Thread, cell: &AtomicU64, frame: &CompiledFrame) -> Result<u64> {
    let at = position(frame);
    let linked = link_site(thread, at.method, at.bci)?;
    let in_next_cell = |bits: u64| {
        // SAFETY: a constant's site has two cells.
        let next = unsafe { &*std::ptr::from_ref(cell).add(1) };
        next.store(bits, Release);
        next.as_ptr() as u64
    };
    let is_constant =
        matches!(at.method.body().expect("it was compiled").code.bytes[usize::from(at.bci)], op::LDC | op::LDC_W);
    let contents = match linked.link {
        Link::Field(field) if field.is_static() => u64::from(field.holder().address()) << 32 | u64::from(field.offset),
        Link::Field(field) => field.offset.into(),
        Link::Class(class) if is_constant => in_next_cell(reference::encode(class.mirror().raw().address())),
        Link::Class(class) => class.address().into(),
        Link::Call(call) => {
            u64::from(call.appendix.map_or(0, |slot| slot.address())) << 32 | u64::from(call.method.address())
        }
        Link::Reference(slot) => slot.address().into(),
        Link::Bits(bits) => in_next_cell(bits),
    };
    // Code without a budget learns that this site is hot by coming back here.
    let is_watched =
        || !Details::of(frame.code).request.counts && policy().set_back(thread, frame.code, at, Reason::Unlinked);
    if linked.needs.is_none_or(|class| class.is_initialised()) && !is_watched() {
        cell.store(contents, Release);
    }
    Ok(contents)
}
