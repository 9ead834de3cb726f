//! The instructions at which methods start. Each gets the caller's frame, the arguments and the method.

use super::branches::spend;
use super::exceptions::{propagate, unwind};
use super::suspension::exit_to_suspend;
use crate::machine::{Errand, Fp, Instruction, Ip, Spare, given, handler, jump};
use crate::operands::*;
use crate::translation::observed_piece;
use davit_abi::{MethodBlock, ObjRef};
use davit_classfile::access;
use davit_runtime::frames::ENTRY_BCI;
use davit_runtime::model::{Activity, Event, Special};
use davit_runtime::services::objects::known;
use davit_runtime::{Class, Handle, Method, MethodRef, Result, Thread, Value, vm};
use davit_runtime_stubs::raise;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

pub static REVISED: Instruction = Instruction::new(call_revision, ENTRY_BCI);
pub static NATIVE: Instruction = Instruction::new(call_native::<false>, ENTRY_BCI);
pub static SUSPENDING_NATIVE: Instruction = Instruction::new(call_native::<true>, ENTRY_BCI);
pub static FORWARD: Instruction = Instruction::new(forward, ENTRY_BCI);

/// Starts `method`. The caller's frame is `Calling`.
#[inline(always)]
pub fn start(method: MethodRef, arguments: usize, caller: Fp, thread: &Thread) -> Errand {
    // SAFETY: a method's start is an instruction, which is not discarded before the next safepoint.
    let ip = unsafe { Ip::at(method.start.load(Acquire)) };
    ip.handler()(ip, caller, thread, Spare::new(arguments), Spare::new(method.address() as usize))
}

/// Has the driver call compiled code, whose result goes to `caller`.
#[inline(always)]
pub fn exit_to(code: &MethodBlock, adapter: usize, arguments: usize, caller: Fp, thread: &Thread) -> Errand {
    thread.frame.set(caller.address());
    thread.result.set(adapter as u64);
    Errand { method: std::ptr::from_ref(code) as usize, arguments_or_result: arguments as u64 }
}

#[inline(always)]
pub fn method_in(register: Spare) -> MethodRef {
    // SAFETY: `start` put it there.
    unsafe { Method::at(given(register) as u32) }
}

#[inline(always)]
pub fn fail_call(caller: Fp, thread: &Thread) -> Errand {
    jump!(unwind, caller.ip(), caller, thread)
}

handler!(enter[const PROFILE: bool](ip, caller, thread, arguments, method) {
    let block = &method_in(method).block;
    let adapter = if PROFILE { block.adapter.load(Acquire) } else { 0 };
    if adapter != 0 {
        return exit_to(block, adapter, given(arguments), caller, thread);
    }
    // The call counts even when it polls, as every call does under collector stress.
    if PROFILE && !spend(block) || frame_end(ip, given(arguments)) > thread.frame_limit.get()
        || thread.poll_request.load(Relaxed) != 0 {
        return enter_slowly(ip, caller, thread, arguments, method);
    }
    begin(ip, caller, thread, arguments, method)
});

handler!(enter_debuggable[const PROFILE: bool](ip, caller, thread, arguments, method) {
    #[inline(never)]
    fn observed_start(method: MethodRef) -> Ip {
        observed_piece(method).at(0)
    }
    if thread.must_interpret() {
        return enter_slowly(observed_start(method_in(method)), caller, thread, arguments, method);
    }
    let ip = if ip.get(IS_DIVERTED) == 0 { ip } else { observed_start(method_in(method)) };
    enter::<PROFILE>(ip, caller, thread, arguments, method)
});

/// The method's adapter, or 0 unless the thread may run its compiled code.
#[inline(always)]
pub fn usable_adapter(method: MethodRef, thread: &Thread) -> usize {
    if thread.must_interpret() { 0 } else { method.block.adapter.load(Acquire) }
}

#[inline(always)]
fn frame_end(ip: Ip, arguments: usize) -> usize {
    arguments + ip.get(LOCALS_SIZE) as usize + ip.get(REST_SIZE) as usize
}

#[inline(always)]
fn begin(ip: Ip, caller: Fp, thread: &Thread, arguments: Spare, method: Spare) -> Errand {
    thread.interpreted_calls.store(thread.interpreted_calls.load(Relaxed) + 1, Relaxed);
    ip.next(caller.push(given(arguments) + ip.get(LOCALS_SIZE) as usize, given(method) as u32), thread)
}

/// Runs `work` with a frame that holds only the arguments.
#[inline(always)]
pub fn with_entry_frame<R: Send>(
    method: MethodRef,
    arguments: usize,
    caller: Fp,
    thread: &Thread,
    work: impl FnOnce(Fp) -> R + Send,
) -> R {
    let fp = caller.push(arguments + 8 * method.argument_slots as usize, method.address());
    // Only the instruction's bci counts.
    fp.publish(Ip::of(&NATIVE), Activity::Preparing, thread);
    thread.scope(|| work(fp))
}

handler!(#[cold] #[inline(never)] enter_slowly(ip, caller, thread, arguments, method) {
    #[inline(never)]
    fn work(ip: Ip, caller: Fp, thread: &Thread, arguments: usize, method: MethodRef) -> Result<()> {
        with_entry_frame(method, arguments, caller, thread, |_| {
            if thread.frame_overflows_at(frame_end(ip, arguments)) {
                return Err(thread.stack_overflow());
            }
            if let Some(policy) = vm().policy.filter(|_| method.block.budget.load(Relaxed) < 0) {
                policy.hot_method(thread, method);
            }
            thread.poll()
        })
    }
    if work(ip, caller, thread, given(arguments), method_in(method)).is_err() {
        return fail_call(caller, thread);
    }
    match usable_adapter(method_in(method), thread) {
        0 => begin(ip, caller, thread, arguments, method),
        adapter => exit_to(&method_in(method).block, adapter, given(arguments), caller, thread),
    }
});

handler!(call_revision(_, caller, thread, arguments, method) {
    #[inline(never)]
    fn current(method: MethodRef) -> MethodRef {
        method.current()
    }
    start(current(method_in(method)), given(arguments), caller, thread)
});

#[inline(always)]
pub fn argument(arguments: usize, slot: usize) -> Option<ObjRef> {
    // SAFETY: a call's arguments lie on the interpreter's stack.
    unsafe { Fp::at(arguments) }.object(8 * slot as u32)
}

/// Binds the method first, if need be.
#[inline(always)]
pub fn run_native(method: MethodRef, arguments: usize, caller: Fp, thread: &Thread) -> Result<u64> {
    with_entry_frame(method, arguments, caller, thread, |fp| {
        if thread.frame_overflows_at(fp.address()) {
            return Err(thread.stack_overflow());
        }
        let native = loop {
            match method.native() {
                Some(native) => break native,
                None => (vm().engine.bind_native)(thread, method).inspect_err(|_| thread.report_exception())?,
            }
        };
        // SAFETY: the frame holds the method's arguments.
        let call = || unsafe { native(thread, method, arguments as *mut u64) };
        let call = || {
            if thread.is_traced() {
                vm().events.post(Event::MethodEntered(method));
            }
            let result = call();
            if result.is_err() || thread.is_traced() || thread.has_unreported() {
                return report_native(method, result, thread);
            }
            result
        };
        if !method.has(access::SYNCHRONIZED) {
            return call();
        }
        let receiver = argument(arguments, 0).filter(|_| !method.is_static());
        thread.synchronized(receiver.map_or(method.holder().mirror(), |object| thread.handle(object)), call)
    })
}

#[cold]
#[inline(never)]
fn report_native(method: MethodRef, result: Result<u64>, thread: &Thread) -> Result<u64> {
    if thread.wants_to_suspend() {
        return result;
    }
    // SAFETY: the method has just given this.
    let result = result.map(|bits| unsafe { Value::from_bits(bits, method.result) });
    thread.report_pending();
    thread.report_exception();
    if thread.is_traced() {
        vm().events.post(Event::MethodLeft(method, result.as_ref().ok().copied()));
    }
    result.map(Value::bits)
}

handler!(call_native[const MAY_SUSPEND: bool](_, caller, thread, arguments, method) {
    #[inline(never)]
    fn work(method: MethodRef, arguments: usize, caller: Fp, thread: &Thread) -> Result<u64> {
        run_native(method, arguments, caller, thread)
    }
    let Ok(result) = work(method_in(method), given(arguments), caller, thread) else {
        return jump!(propagate, caller.ip(), caller, thread);
    };
    if MAY_SUSPEND && thread.wants_to_suspend() {
        return exit_to_suspend(thread);
    }
    // SAFETY: the result takes the place of the arguments.
    unsafe { Fp::at(given(arguments)) }.set(0, result);
    caller.resume(thread)
});

handler!(
    /// `invokeBasic` and the `linkTo` methods, which start another method on the same arguments.
    forward(_, caller, thread, arguments, method) {
        match find_target(method_in(method), given(arguments), caller, thread) {
            Ok(target) => start(target, given(arguments), caller, thread),
            Err(_) => fail_call(caller, thread),
        }
    }
);

#[inline(never)]
fn find_target(linker: MethodRef, arguments: usize, caller: Fp, thread: &Thread) -> Result<MethodRef> {
    thread.frame.set(caller.address());
    let null = || raise::null_pointer(thread);
    let receiver = || argument(arguments, 0).ok_or_else(null);
    thread.scope(|| {
        let member = if linker.special == Special::InvokeBasic {
            let form = thread.handle(receiver()?).get(&known::HANDLE_FORM);
            form.and_then(|form| form.get(&known::FORM_ENTRY))
        } else {
            argument(arguments, linker.argument_slots as usize - 1).map(|member| thread.handle(member))
        };
        let target = member.map(|member: Handle| match linker.special {
            Special::LinkToNative => member.get(&known::DOWNCALL_STUB) as u32,
            _ => member.get(&known::MEMBER_TARGET) as u32,
        });
        let target = target.filter(|&target| target != 0);
        // SAFETY: a resolved member name keeps its method's class loaded.
        let target = unsafe { Method::at(target.ok_or_else(null)?) };
        match linker.special {
            Special::LinkToSpecial => receiver().map(|_| target),
            Special::LinkToVirtual | Special::LinkToInterface => {
                let class = Class::of(receiver()?);
                class.select(target).ok_or_else(|| thread.missing_interface(class, target.holder()))
            }
            _ => Ok(target),
        }
    })
}

pub fn revised_instruction() -> usize {
    Ip::of(&REVISED).address()
}
