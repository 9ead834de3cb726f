//! The first run of an instruction that names something in the constant pool.
//!
//! Threads may link an instruction at once. They all write the same operands, and read none of those.

use super::probes::diverted;
use super::slow_handler;
use super::{arithmetic, arrays, calls, fields, moves, objects};
use crate::machine::{Fp, Handler, Instruction, Ip, handler, jump};
use crate::operands::*;
use crate::translation::Translation;
use davit_classfile::bytecode::{self, Instruction as Bytecode};
use davit_classfile::{Type, access};
use davit_runtime::{MethodRef, vm};
use davit_runtime_stubs::linking::{Link, Linked, link_site, peek_site};
use smallvec::{SmallVec, smallvec};

slow_handler!(link(ip, fp, thread) Preparing {
    let method = fp.running_method();
    let code = &method.body().expect("it is running").code;
    let (bytecode, _) = bytecode::decode(&code.bytes, ip.bci.into()).expect("it was translated");
    // The collector looks for operands on the operand stack, but the instruction may take them straight from locals.
    let operands: SmallVec<[u32; 2]> = match bytecode {
        Bytecode::GetField(_) => smallvec![ip.get(OBJECT)],
        Bytecode::PutField(_) => smallvec![ip.get(OBJECT), ip.get(VALUE)],
        Bytecode::PutStatic(_) => smallvec![ip.get(VALUE)],
        Bytecode::CheckCast(_) | Bytecode::InstanceOf(_) => smallvec![ip.get(TESTED)],
        _ => smallvec![],
    };
    if matches!(bytecode, Bytecode::CheckCast(_) | Bytecode::InstanceOf(_)) && fp.object(operands[0]).is_none() {
        // Null passes a cast, and is no instance, without the class being loaded.
        fp.set(ip.home(), 0);
        return Ok(ip.offset(1));
    }
    let homes = || (ip.home()..).step_by(8).zip(operands.iter().copied());
    homes().for_each(|(home, operand)| fp.set(home, fp.get::<u64>(operand)));
    let linked = link_site(thread, method, ip.bci);
    homes().for_each(|(home, operand)| fp.set(operand, fp.get::<u64>(home)));
    install(ip, method, bytecode, linked?);
    Ok(ip)
});

pub fn is_unlinked(instruction: &Instruction) -> bool {
    std::ptr::fn_addr_eq(instruction.handler(), link as Handler)
}

/// Links an instruction before it runs, if that has no effect that a program could see.
pub fn link_ahead(ip: Ip, method: MethodRef) -> Option<()> {
    let linked = peek_site(method, ip.bci)?;
    bytecode::decode(&method.body()?.code.bytes, ip.bci.into())
        .map(|(bytecode, _)| install(ip, method, bytecode, linked))
}

pub fn install(ip: Ip, method: MethodRef, bytecode: Bytecode, linked: Linked) {
    let handler = rewrite(ip, method, bytecode, linked.link);
    match linked.needs.filter(|class| !class.is_initialised()) {
        Some(class) => {
            ip.set(GUARD_CLASS, class.address());
            ip.set(GUARDED_HANDLER, (handler as usize).wrapping_sub(guarded as Handler as usize) as u32);
            ip.set_handler_unless(diverted, guarded);
        }
        None => ip.set_handler_unless(diverted, handler),
    }
}

handler!(
    /// Lets only the initialising thread through until a class is initialised. Others wait in `link`.
    guarded(ip, fp, thread) {
        let class = ip.class(GUARD_CLASS);
        let distance = ip.get(GUARDED_HANDLER) as i32 as isize;
        // SAFETY: `link` took the distance from a handler in this executable.
        let handler = unsafe { std::mem::transmute::<usize, Handler>((guarded as Handler as usize).wrapping_add_signed(distance)) };
        if class.is_initialised() {
            ip.set_handler_unless(diverted, handler);
        } else if !class.is_usable_by(thread) {
            return jump!(link, ip, fp, thread);
        }
        jump!(handler, ip, fp, thread)
    }
);

/// Sets the instruction's operands, and gives its handler.
fn rewrite(ip: Ip, method: MethodRef, bytecode: Bytecode, link: Link) -> Handler {
    let profile = vm().policy.is_some();
    let constant = |bits: u64| {
        ip.set(LOW_BITS, bits as u32);
        ip.set(HIGH_BITS, (bits >> 32) as u32);
        moves::constant as Handler
    };
    let is_plain = || Translation::existing(method).is_none_or(|it| it.observed_with(ip).is_none());
    match link {
        Link::Field(field) if matches!(bytecode, Bytecode::GetField(_)) && field.is_referent() => fields::referent,
        Link::Field(field) => {
            if field.is_static() {
                ip.set(MIRROR, field.static_address() - field.offset);
            }
            ip.set(FIELD_OFFSET, if field.is_static() { field.static_address() } else { field.offset });
            let put = matches!(bytecode, Bytecode::PutField(_) | Bytecode::PutStatic(_));
            fields::accessor(field.value_type, field.is_static(), put, field.has(access::VOLATILE))
        }
        Link::Reference(slot) => {
            ip.set(FIELD_OFFSET, slot.address());
            fields::accessor(Type::Reference, true, false, false)
        }
        Link::Bits(bits) => constant(bits),
        Link::Class(class) => {
            let (operand, handler): (_, Handler) = match (bytecode, profile) {
                (Bytecode::Ldc(_), _) => return constant(class.mirror().raw().address() as u64),
                (Bytecode::New(_), _) => (NEW_CLASS, objects::new),
                (Bytecode::NewArray(_) | Bytecode::NewReferenceArray(_), _) => (NEW_CLASS, arrays::new),
                (Bytecode::NewMultiArray(..), _) => (NEW_CLASS, arrays::new_multi),
                (Bytecode::CheckCast(_), true) => (WANTED_CLASS, objects::test_class::<true, true>),
                (Bytecode::CheckCast(_), false) => (WANTED_CLASS, objects::test_class::<true, false>),
                (_, true) => (WANTED_CLASS, objects::test_class::<false, true>),
                (_, false) => (WANTED_CLASS, objects::test_class::<false, false>),
            };
            ip.set(operand, class.address());
            handler
        }
        Link::Call(call) if call.method.is_constructor() && call.method.holder().superclass.is_none() && is_plain() => {
            ip.set(METHOD, call.method.address());
            objects::construct_in_place
        }
        Link::Call(call) if call.method.name == b"sqrt" && &*call.method.holder().name == b"java/lang/Math" => {
            arithmetic::square_root
        }
        Link::Call(call) => {
            ip.set(METHOD, call.method.address());
            if let Some(appendix) = call.appendix {
                ip.set(APPENDIX_SLOT, appendix.address());
                ip.set(APPENDIX_DEPTH, bytecode.stack_effect(method.pool()).0.into());
            } else if let Some(interface) = call.interface {
                ip.set(INTERFACE, interface.address());
            }
            calls::invoker(&call, profile)
        }
    }
}
