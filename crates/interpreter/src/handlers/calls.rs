//! Calls and returns. A call's arguments start at its home, where the result goes too.

use super::entry::start;
use super::exceptions::null_pointer;
use super::slow_handler;
use crate::machine::{Errand, Fp, Handler, Ip, handler, jump};
use crate::operands::*;
use crate::profile::record_receiver;
use davit_abi::layout::VTABLE;
use davit_classfile::Type;
use davit_runtime::model::{Activity, ConstantSlot, JavaFrame};
use davit_runtime::{Class, Method, MethodRef, Thread};
use davit_runtime_stubs::linking::{Call, Dispatch};
use davit_runtime_stubs::raise;

#[inline(always)]
fn call(method: MethodRef, ip: Ip, fp: Fp, thread: &Thread) -> Errand {
    fp.note(ip, Activity::Calling);
    start(method, fp.slot(ip.home()) as usize, fp, thread)
}

#[inline(always)]
fn table_entry(table: u32, index: i32) -> MethodRef {
    // SAFETY: linking has made sure that the table has this index.
    unsafe { Method::at(*(table as usize as *const u32).add(index as usize)) }
}

handler!(invoke_direct[const RECEIVER: bool, const APPENDIX: bool](ip, fp, thread) {
    if RECEIVER && fp.object(ip.home()).is_none() {
        return jump!(null_pointer, ip, fp, thread);
    }
    let method = ip.method(METHOD);
    if APPENDIX {
        // SAFETY: linking stored a slot of the running method's class.
        let appendix = unsafe { ConstantSlot::at(ip.get(APPENDIX_SLOT)) };
        fp.set(ip.home() + 8 * ip.get(APPENDIX_DEPTH), appendix.raw());
    }
    call(method, ip, fp, thread)
});

handler!(invoke_selected[const DISPATCH: u8, const CHECK: bool, const PROFILE: bool](ip, fp, thread) {
    let Some(class) = fp.object(ip.home()).map(Class::of) else { return jump!(null_pointer, ip, fp, thread) };
    if CHECK && class.block.interface_entry(ip.get(INTERFACE)).is_none() {
        return jump!(wrong_receiver, ip, fp, thread);
    }
    if PROFILE {
        record_receiver(ip, fp, class);
    }
    let mut method = ip.method(METHOD);
    if DISPATCH == Dispatch::Virtual as u8 {
        method = table_entry(class.address() + VTABLE as u32, method.index());
    } else if DISPATCH == Dispatch::Interface as u8 {
        let Some(entry) = class.block.interface_entry(method.block.holder) else {
            return jump!(wrong_receiver, ip, fp, thread);
        };
        // Arrays have no table, and their interfaces no methods.
        method = table_entry(entry.methods, method.index());
    }
    call(method, ip, fp, thread)
});

slow_handler!(wrong_receiver(ip, fp, thread) Throwing {
    let interface = if ip.get(INTERFACE) == 0 { ip.method(METHOD).holder() } else { ip.class(INTERFACE) };
    let class = Class::of(fp.object(ip.home()).expect("the call has checked"));
    Err(raise::wrong_receiver(thread, JavaFrame { method: fp.running_method(), bci: ip.bci }, class, interface))
});

pub fn invoker(call: &Call, profile: bool) -> Handler {
    fn selected<const DISPATCH: u8>(check: bool, profile: bool) -> Handler {
        match (check, profile) {
            (true, true) => invoke_selected::<DISPATCH, true, true>,
            (true, false) => invoke_selected::<DISPATCH, true, false>,
            (false, true) => invoke_selected::<DISPATCH, false, true>,
            (false, false) => invoke_selected::<DISPATCH, false, false>,
        }
    }
    match (call.dispatch, call.interface, call.appendix) {
        (Dispatch::Static, _, None) => invoke_direct::<false, false>,
        (Dispatch::Static, _, Some(_)) => invoke_direct::<false, true>,
        (Dispatch::Direct, None, None) => invoke_direct::<true, false>,
        (Dispatch::Direct, None, Some(_)) => invoke_direct::<true, true>,
        (Dispatch::Direct, Some(_), _) => selected::<{ Dispatch::Direct as u8 }>(true, false),
        (Dispatch::Virtual, interface, _) => selected::<{ Dispatch::Virtual as u8 }>(interface.is_some(), profile),
        (Dispatch::Interface, interface, _) => selected::<{ Dispatch::Interface as u8 }>(
            interface.is_some_and(|named| named != call.method.holder()),
            profile,
        ),
    }
}

pub fn returner(result: Type) -> Handler {
    macro_rules! returning {
        (|$bits:ident| $result:expr) => {{
            handler!(run(ip, fp, thread) {
                // With no locals, the result overwrites the frame.
                let (caller, $bits) = (fp.caller(), fp.get::<u64>(ip.get(RETURNED)));
                fp.set(ip.get(FIRST_LOCAL), $result);
                caller.resume(thread)
            });
            run
        }};
    }
    handler!(nothing(_, fp, thread) { fp.caller().resume(thread) });
    match result {
        Type::Void => nothing,
        Type::Boolean => returning!(|bits| bits & 1),
        Type::Byte => returning!(|bits| i32::from(bits as i8)),
        Type::Char => returning!(|bits| i32::from(bits as u16)),
        Type::Short => returning!(|bits| i32::from(bits as i16)),
        _ => returning!(|bits| bits),
    }
}
