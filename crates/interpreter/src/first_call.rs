//! A method's first call, which translates it or else chooses the instruction that stands for it.

use crate::handlers::entry::{
    FORWARD, NATIVE, SUSPENDING_NATIVE, argument, exit_to, fail_call, method_in, start, with_entry_frame,
};
use crate::machine::{Fp, Instruction, Ip, given, handler};
use crate::translate::{make_room, translation_of};
use crate::translation::Translation;
use davit_classfile::access;
use davit_runtime::frames::ENTRY_BCI;
use davit_runtime::model::Special;
use davit_runtime::{Class, MethodRef, Result, Thread, vm};
use davit_runtime_stubs::raise;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

static FIRST_CALL: Instruction = Instruction::new(first_call, ENTRY_BCI);

pub fn first_instruction() -> usize {
    Ip::of(&FIRST_CALL).address()
}

handler!(first_call(_, caller, thread, arguments, method) {
    /// Gives the method its real start, unless it is compiled.
    #[inline(never)]
    fn prepare(method: MethodRef, arguments: usize, caller: Fp, thread: &Thread) -> Result<()> {
        with_entry_frame(method, arguments, caller, thread, |fp| {
            let first = match method.special {
                Special::No if method.has(access::NATIVE) => {
                    let may_suspend = method.holder().loader.is_boot() && matches!(method.name, b"doYield" | b"wait0");
                    Ip::of(if may_suspend { &SUSPENDING_NATIVE } else { &NATIVE })
                }
                Special::No if !method.has(access::ABSTRACT) => {
                    // Unsafe and JNI can reach a method before anything has initialised its class.
                    method.holder().link(thread)?;
                    announce_first_call(thread, method);
                    if method.block.adapter.load(Acquire) != 0 {
                        return Ok(());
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
            };
            set_start(method, first);
            Ok(())
        })
    }
    let (method, arguments) = (method_in(method), given(arguments));
    match method.block.adapter.load(Acquire) {
        0 if prepare(method, arguments, caller, thread).is_err() => fail_call(caller, thread),
        0 => start(method, arguments, caller, thread),
        adapter => exit_to(&method.block, adapter, arguments, caller, thread),
    }
});

fn announce_first_call(thread: &Thread, method: MethodRef) {
    vm().events.post(davit_runtime::model::Event::MethodStarted(method));
    if let Some(policy) = vm().policy {
        policy.first_call(thread, method);
    }
}

/// The class may have been redefined while the method was being prepared.
fn set_start(method: MethodRef, first: Ip) {
    _ = method.start.compare_exchange(Ip::of(&FIRST_CALL).address(), first.address(), Release, Relaxed);
}

/// Does the work of the first call, unless that has come. The method has bytecode, and its class is linked. Gives
/// whether there was any.
pub fn prepare_ahead(thread: &Thread, method: MethodRef) -> bool {
    let is_new = method.start.load(Acquire) == Ip::of(&FIRST_CALL).address() && Translation::existing(method).is_none();
    if is_new {
        let first = translation_of(method).start();
        announce_first_call(thread, method);
        set_start(method, first);
    }
    is_new
}
