//! Where the interpreter looks up from its work for a debugger: before each bytecode of an observed piece.

use super::exceptions::find_handler;
use super::slow_handler;
use crate::machine::{Fp, Ip, handler, jump, stack_offset};
use crate::operands::*;
use crate::translation::{Piece, Translation, observed_piece};
use davit_classfile::bytecode::{self, Instruction};
use davit_classfile::{Kind, Type};
use davit_runtime::model::{Activity, Attention, Event, Intervention, JavaFrame, KeptValue, Topic};
use davit_runtime::{Thread, Value, vm};
use davit_runtime_stubs::compiled::view::activations;
use davit_runtime_stubs::linking::{Link, link_site};

handler!(
    /// Has replaced the handler of a joint.
    diverted(ip, fp, thread) {
        #[inline(never)]
        fn counterpart(ip: Ip, fp: Fp) -> Ip {
            let translation = Translation::existing(fp.running_method()).expect("it is running");
            let bci_in = |piece: &Piece| {
                let index = piece.index_of(ip)?;
                Some(piece.joints[piece.joints.partition_point(|joint| joint.0 < index)].1)
            };
            let bci = bci_in(&translation.main).or_else(|| translation.resumptions().values().find_map(bci_in));
            observed_piece(fp.running_method()).probe(bci.expect("the instruction is a joint"))
        }
        counterpart(ip, fp).run(fp, thread)
    }
);

handler!(entered(ip, fp, thread) {
    if thread.is_traced() { jump!(tell_of_entry, ip, fp, thread) } else { ip.next(fp, thread) }
});

slow_handler!(tell_of_entry(ip, fp, _thread) Preparing {
    vm().events.post(Event::MethodEntered(fp.running_method()));
    Ok(ip.offset(1))
});

handler!(probe(ip, fp, thread) {
    if ip.get(CONCERNS) & (u32::from(thread.attention().bits()) | MARKED) == 0 {
        return ip.next(fp, thread);
    }
    let (ip, fp) = look_up(ip, fp, thread);
    ip.run(fp, thread)
});

/// Gives where to go on. Each listener may ask for an intervention, which then comes before all else.
#[inline(never)]
fn look_up(ip: Ip, fp: Fp, thread: &Thread) -> (Ip, Fp) {
    let at = JavaFrame { method: fp.running_method(), bci: ip.bci };
    for tell in [tell_of_step, tell_of_marks, halt_if_asked, tell_of_return] {
        if let Some(next) = intervene(ip, fp, thread) {
            return next;
        }
        fp.publish(ip, Activity::Preparing, thread);
        thread.scope(|| tell(at, ip, fp, thread));
        // The class that a field is looked for in may fail to load, and a listener may have this thread throw.
        if thread.exception.get().is_some() || thread.has_to_throw() && thread.scope(|| thread.poll()).is_err() {
            return find_handler(ip, fp, thread, true);
        }
    }
    intervene(ip, fp, thread).unwrap_or((ip.offset(1), fp))
}

fn instruction_at(at: JavaFrame) -> Instruction<'static> {
    bytecode::decode(&at.method.body().expect("it is running").code.bytes, at.bci.into()).expect("it was translated").0
}

/// For a probe. So many slots lie above the value.
fn operand(ip: Ip, fp: Fp, above: usize, ty: Type) -> Value {
    let bits = if ty == Type::Void { 0 } else { fp.get(stack_offset(usize::from(ip.depth) - above - ty.slots())) };
    // SAFETY: the verifier has checked the operand, and the collector knows of it.
    unsafe { Value::from_bits(bits, ty) }
}

fn tell_of_step(at: JavaFrame, _: Ip, _: Fp, thread: &Thread) {
    if thread.attention().contains(Attention::STEPS) {
        vm().events.post(Event::Stepped(at));
    }
}

fn tell_of_marks(at: JavaFrame, ip: Ip, fp: Fp, thread: &Thread) {
    if ip.get(CONCERNS) & MARKED == 0 {
        return;
    }
    if vm().debugging.has_breakpoint(at) {
        vm().events.post(Event::BreakpointReached(at));
    }
    let instruction = instruction_at(at);
    if vm().debugging.watches_field(at.method, instruction)
        && vm().events.wants(Topic::FieldUsed)
        && !thread.attention().contains(Attention::INTERVENTION)
        && let Ok(Link::Field(field)) = link_site(thread, at.method, at.bci).map(|linked| linked.link)
    {
        let is_write = matches!(instruction, Instruction::PutField(_) | Instruction::PutStatic(_));
        let written = is_write.then(|| operand(ip, fp, 0, field.value_type));
        let above = if is_write { field.value_type.slots() } else { 0 };
        let object = (!field.is_static()).then(|| operand(ip, fp, above, Type::Reference).reference());
        if object != Some(None) {
            vm().events.post(Event::FieldUsed { at, field, object: object.flatten(), written });
        }
    }
}

fn halt_if_asked(_: JavaFrame, _: Ip, _: Fp, thread: &Thread) {
    if thread.attention().contains(Attention::HALT) {
        thread.halt();
    }
}

fn tell_of_return(at: JavaFrame, ip: Ip, fp: Fp, thread: &Thread) {
    if matches!(instruction_at(at), Instruction::Return(_)) && tells_of_returns(thread) {
        vm().events.post(Event::MethodLeft(at.method, Some(operand(ip, fp, 0, at.method.result))));
    }
}

#[inline(always)]
pub fn tells_of_returns(thread: &Thread) -> bool {
    thread.attention().intersects(Attention::CALLS | Attention::RETURNS)
}

/// Does what a debugger has asked of this frame, if anything, and gives where to go on. It needs no operand stack.
pub fn intervene(ip: Ip, fp: Fp, thread: &Thread) -> Option<(Ip, Fp)> {
    if !thread.attention().contains(Attention::INTERVENTION) {
        return None;
    }
    fp.publish(ip, Activity::Throwing, thread);
    let (method, own_depth) = (fp.running_method(), activations(thread.own_physical_frames()).count());
    let result = match thread.take_intervention()? {
        Intervention::Repeat { call, arguments } => {
            let probe = observed_piece(method).probe(call);
            let instruction = probe.offset(1);
            let homes = (instruction.home()..probe.home()).step_by(8);
            homes.zip(&arguments).for_each(|(home, argument)| fp.set(home, argument.bits()));
            return Some((probe, fp));
        }
        Intervention::Return { depth, result } if depth == own_depth => {
            thread.exception.set(None);
            if tells_of_returns(thread) {
                // SAFETY: the debugger's value has been checked against the method's type.
                let value = || unsafe { Value::from_bits(result.bits(), method.result) };
                thread.scope(|| vm().events.post(Event::MethodLeft(method, Some(value()))));
                // It is too late for what a listener asks of this frame.
                thread.take_intervention();
            }
            result.bits()
        }
        Intervention::Pop { depth, call } if depth == own_depth => {
            thread.exception.set(None);
            thread.intervene(Intervention::Repeat { call, arguments: thread.scope(|| arguments(ip, fp)) });
            0
        }
        // The debugger has called a method in the frame that it is for.
        other => {
            thread.intervene(other);
            return None;
        }
    };
    if Translation::existing(method).is_some_and(|translation| translation.locks) {
        thread.unlock_down_to(fp.saved);
    }
    let (caller, max_locals) = (fp.caller(), method.body().map_or(0, |body| i32::from(body.code.max_locals)));
    // With no locals, the result overwrites the frame.
    fp.set((-8 * max_locals) as u32, result);
    Some((caller.ip().offset(1), caller))
}

/// What the frame's argument slots hold by now. One that holds no reference any more counts as null.
fn arguments(ip: Ip, fp: Fp) -> Vec<KeptValue> {
    let method = fp.running_method();
    let assigned = method.flow().live_locals_at(&method.body().expect("it is running").code, ip.bci);
    let types = method.argument_types().flat_map(|ty| [ty, Type::Long].into_iter().take(ty.slots()));
    let value = |(slot, ty): (u16, Type)| {
        let is_lost = ty == Type::Reference && !assigned.contains(&(slot, Kind::Reference));
        // SAFETY: the frame has the local, which is a root if it holds a reference.
        KeptValue::new(unsafe { Value::from_bits(if is_lost { 0 } else { *fp.local(slot) }, ty) })
    };
    (0..).zip(types).map(value).collect()
}
