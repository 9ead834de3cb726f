//! A method's first call, which translates it or else chooses the instruction that stands for it.

use crate::handlers::entry::{
    FORWARD, NATIVE, SUSPENDING_NATIVE, argument, exit_to, fail_call, method_in, start, usable_adapter,
    with_entry_frame,
};
use crate::machine::{Fp, Instruction, Ip, given, handler};
use crate::translate::{make_room, translation_of};
use crate::translation::Translation;
use davit_classfile::access;
use davit_runtime::frames::ENTRY_BCI;
use davit_runtime::model::Special;
use davit_runtime::{Class, MethodRef, Result, Thread, vm};
use davit_runtime_stubs::raise;
use davit_runtime_stubs::routines::{self, Routine};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

static ROUTINE: Instruction = Instruction::new(try_routine, ENTRY_BCI);
static FIRST_CALL: Instruction = Instruction::new(first_call, ENTRY_BCI);

pub fn first_instruction() -> usize {
    Ip::of(&FIRST_CALL).address()
}

handler!(first_call(_, caller, thread, arguments, method) {
    #[inline(never)]
    fn prepare(method: MethodRef, arguments: usize, caller: Fp, thread: &Thread) -> Result<()> {
        if let Some(body) = method.body_if_prepared() {
            davit_runtime::base::prebuilt::prefetch(std::ptr::from_ref(body) as usize, 768);
        }
        let first = match routines::find(method) {
            Some((routine, _)) => {
                method.routine.store(std::ptr::from_ref(routine) as usize, Release);
                Some(Ip::of(&ROUTINE))
            }
            None => own_start(method, arguments, caller, thread)?,
        };
        first.into_iter().for_each(|first| set_start(method, first));
        Ok(())
    }
    let (method, arguments) = (method_in(method), given(arguments));
    match usable_adapter(method, thread) {
        0 if prepare(method, arguments, caller, thread).is_err() => fail_call(caller, thread),
        0 => start(method, arguments, caller, thread),
        adapter => exit_to(&method.block, adapter, arguments, caller, thread),
    }
});

/// Where the method's own code starts, unless that is compiled.
#[inline(never)]
fn own_start(method: MethodRef, arguments: usize, caller: Fp, thread: &Thread) -> Result<Option<Ip>> {
    with_entry_frame(method, arguments, caller, thread, |fp| {
        Ok(Some(match method.special {
            Special::No if method.has(access::NATIVE) => {
                if method.may_suspend() && method.name == b"doYield" {
                    method.block.entry.store(crate::arch::yield_entry(), Release);
                }
                Ip::of(if method.may_suspend() { &SUSPENDING_NATIVE } else { &NATIVE })
            }
            Special::No if !method.has(access::ABSTRACT) => {
                // Unsafe and JNI can reach a method before anything has initialised its class.
                method.holder().link(thread)?;
                vm().policy.into_iter().for_each(|policy| policy.first_call(thread, method));
                if usable_adapter(method, thread) != 0 {
                    return Ok(None);
                }
                make_room(thread);
                translation_of(method).start()
            }
            Special::No | Special::Conflict | Special::Inaccessible => {
                let receiver = argument(arguments, 0).map(Class::of);
                thread.frame.set(fp.caller().address());
                return Err(raise::not_implemented(thread, method, receiver));
            }
            _ => Ip::of(&FORWARD),
        }))
    })
}

handler!(try_routine(_, caller, thread, arguments, method) {
    #[inline(never)]
    fn attempt(method: MethodRef, arguments: usize, caller: Fp, thread: &Thread) -> Attempt {
        // SAFETY: `first_call` has stored the method's routine, and the result takes the place of its arguments.
        unsafe {
            let routine = &*(method.routine.load(Acquire) as *const Routine);
            let is_observed = !method.has(access::NATIVE) && (thread.is_traced() || vm().debugging.observes(method));
            if !is_observed && let Some(result) = (routine.on_slots)(arguments as _) {
                Fp::at(arguments).set(0, result);
                return Attempt::Done;
            }
        }
        let first = match Translation::existing(method) {
            _ if usable_adapter(method, thread) != 0 => Ok(None),
            Some(translation) => Ok(Some(translation.start())),
            None => own_start(method, arguments, caller, thread),
        };
        first.map_or(Attempt::Failed, |first| first.map_or(Attempt::Compiled, Attempt::Declined))
    }
    match attempt(method_in(method), given(arguments), caller, thread) {
        Attempt::Done => caller.resume(thread),
        Attempt::Failed => fail_call(caller, thread),
        Attempt::Declined(first) => first.handler()(first, caller, thread, arguments, method),
        Attempt::Compiled => match usable_adapter(method_in(method), thread) {
            0 => start(method_in(method), given(arguments), caller, thread),
            adapter => exit_to(&method_in(method).block, adapter, given(arguments), caller, thread),
        },
    }
});

/// What follows a call of a routine.
enum Attempt {
    Done,
    Failed,
    Declined(Ip),
    Compiled,
}

/// The class may have been redefined while the method was being prepared.
fn set_start(method: MethodRef, first: Ip) {
    _ = method.start.compare_exchange(Ip::of(&FIRST_CALL).address(), first.address(), Release, Relaxed);
}
