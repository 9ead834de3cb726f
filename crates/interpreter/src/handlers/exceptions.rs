//! Throwing, and finding handlers in interpreted frames.

use super::monitors::release_all;
use super::{probes, slow_handler};
use crate::machine::{Fp, Ip, handler, jump, stack_offset};
use crate::operands::*;
use crate::translation::{Translation, observed_piece};
use davit_runtime::model::{Activity, Event, JavaFrame, Topic};
use davit_runtime::{Class, Thread, vm};
use davit_runtime_stubs::raise;

slow_handler!(null_pointer(ip, fp, thread) Throwing { Err(raise::null_pointer(thread)) });
slow_handler!(division_by_zero(ip, fp, thread) Throwing { Err(raise::division_by_zero(thread)) });

handler!(throw(ip, fp, thread) {
    thread.exception.set(fp.object(ip.get(EXCEPTION)));
    if thread.exception.get().is_none() {
        return jump!(null_pointer, ip, fp, thread);
    }
    jump!(unwind, ip, fp, thread)
});

handler!(
    /// An exception has been thrown at this instruction.
    #[inline(never)]
    unwind(ip, fp, thread) {
        let (ip, fp) = find_handler(ip, fp, thread, true);
        ip.run(fp, thread)
    }
);

handler!(
    /// The instruction's callee has let an exception through.
    #[inline(never)]
    propagate(ip, fp, thread) {
        let (ip, fp) = find_handler(ip, fp, thread, false);
        ip.run(fp, thread)
    }
);

handler!(
    /// The frame, which holds no lock, ends with a pending exception.
    unwind_caller(_, fp, thread) {
        jump!(unwind, fp.caller().ip(), fp.caller(), thread)
    }
);

/// Pops frames until one catches the exception, which is reported if it `is_new`. At a boundary, it stays pending.
#[inline(never)]
pub fn find_handler(mut ip: Ip, mut fp: Fp, thread: &Thread, is_new: bool) -> (Ip, Fp) {
    if is_new && fp.method != 0 && vm().events.wants(Topic::ExceptionThrown) {
        fp.publish(ip, Activity::Throwing, thread);
        thread.report_exception();
    }
    while let Some(method) = fp.method() {
        if let Some(next) = probes::intervene(ip, fp, thread) {
            return next;
        }
        fp.publish(ip, Activity::Throwing, thread);
        let (translation, code) =
            (Translation::existing(method).expect("it is running"), &method.body().expect("it is running").code);
        for handler in code.handlers.iter().filter(|handler| handler.covers(ip.bci) && !translation.is_prologue(ip)) {
            if handler.catch_type == 0 || catches(thread, method.source(), handler.catch_type) {
                // A loop made of handlers alone has no other poll.
                thread.yield_to_safepoint();
                fp.set(stack_offset(0), thread.exception.take());
                let is_observed = translation.observed_with(ip).is_some() || vm().events.wants(Topic::ExceptionCaught);
                let start = if is_observed {
                    catch_observed(fp, handler.handler, thread)
                } else {
                    translation.target(handler.handler)
                };
                return (start, fp);
            }
        }
        if probes::tells_of_returns(thread) {
            thread.scope(|| vm().events.post(Event::MethodLeft(method, None)));
            if let Some(next) = probes::intervene(ip, fp, thread) {
                return next;
            }
        }
        if translation.locks {
            _ = release_all(fp, thread);
        }
        fp = fp.caller();
        ip = fp.ip();
    }
    (ip.offset(1), fp)
}

#[cold]
fn catch_observed(fp: Fp, bci: u16, thread: &Thread) -> Ip {
    let (method, exception) = (fp.running_method(), || fp.object(stack_offset(0)).map(|it| thread.handle(it)));
    let probe = observed_piece(method).probe(bci);
    fp.publish(probe, Activity::Preparing, thread);
    thread.scope(|| exception().map(|it| vm().events.post(Event::ExceptionCaught(JavaFrame { method, bci }, it))));
    probe
}

/// If the catch type cannot be resolved, that error replaces the pending exception.
fn catches(thread: &Thread, holder: &'static Class, catch_type: u16) -> bool {
    let resolve = || {
        let exception = thread.handle(thread.exception.take()?);
        let class = holder.resolve_class(thread, catch_type).ok()?;
        thread.throw_object(exception);
        Some(class)
    };
    let class = holder.resolved_class(catch_type).or_else(|| thread.scope(resolve));
    class.zip(thread.exception.get()).is_some_and(|(class, exception)| Class::of(exception).is_subtype_of(class))
}
