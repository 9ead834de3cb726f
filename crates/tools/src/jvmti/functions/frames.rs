//! Stack traces, local variables, and ending frames early.

use super::threads::{change_suspension, require_suspended, state_of};
use crate::jvmti::call::{Call, Items, JavaThread, Out, allocate, instance_of};
use crate::jvmti::control;
use crate::jvmti::delivery::location;
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::records::{Key, RECORDS};
use crate::jvmti::stacks::Stack;
use davit_classfile::bytecode::{self, Instruction};
use davit_classfile::{Type, access, descriptor};
use davit_natives::builtin::thread::live_threads;
use davit_natives::env::JObject;
use davit_runtime::model::{Attention, Intervention, JavaFrame, KeptValue, MethodId, World};
use davit_runtime::services::objects::known;
use davit_runtime::{Class, ClassRef, Handle, Value};
use davit_runtime_stubs::compiled::view::{self, Activation, Refusal, take_over};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct FrameInfo {
    method: MethodId,
    location: i64,
}

fn describe(frame: JavaFrame) -> FrameInfo {
    FrameInfo { method: MethodId::of(frame.method), location: location(frame) }
}

/// A negative `start` counts from the oldest frame.
pub fn trace(
    call: &Call,
    target: JavaThread,
    start: i32,
    most: i32,
    buffer: Items<FrameInfo>,
    count: Out<i32>,
) -> Status {
    let buffer = buffer.first(most)?;
    Stack::with(call.thread(), target.0, |stack| {
        let first = if start < 0 { stack.depth().checked_add_signed(start as isize) } else { Some(start as usize) };
        let first = first.ok_or(Error::IllegalArgument)?;
        let frames = stack.frames(first + buffer.len().max(1));
        ensure(start <= 0 || first < frames.len(), Error::IllegalArgument)?;
        *count = buffer.iter_mut().zip(&frames[first..]).map(|(place, &frame)| *place = describe(frame)).count() as i32;
        Ok(())
    })
}

#[repr(C)]
pub struct StackInfo {
    thread: JObject,
    state: i32,
    frames: *mut FrameInfo,
    count: i32,
}

/// The traces are of one instant, and lie in one block.
fn trace_each(call: &Call, targets: &[Handle], most: i32, first: Out<*mut StackInfo>) -> Status {
    let (most, world) = (usize::try_from(most).map_err(|_| Error::IllegalArgument)?, World::stop(call.thread()));
    let observe = |&target: &Handle| {
        let stack = Stack::of(&world, target).ok();
        (state_of(stack.as_ref(), target), stack.map(|stack| stack.frames(most)).unwrap_or_default())
    };
    let traces = Vec::from_iter(targets.iter().map(observe));
    let frame_count: usize = traces.iter().map(|trace| trace.1.len()).sum();
    *first = allocate(targets.len() * size_of::<StackInfo>() + frame_count * size_of::<FrameInfo>())?.cast();
    // SAFETY: the block has room for both, and zeroes are valid for them.
    let (infos, mut rest) = unsafe {
        let frames = std::slice::from_raw_parts_mut(first.add(targets.len()).cast::<FrameInfo>(), frame_count);
        (std::slice::from_raw_parts_mut(*first, targets.len()), frames)
    };
    for ((info, (state, frames)), &target) in infos.iter_mut().zip(traces).zip(targets) {
        let own = rest.split_off_mut(..frames.len()).expect("they have been counted");
        own.iter_mut().zip(frames).for_each(|(place, frame)| *place = describe(frame));
        (info.state, info.frames, info.count) = (state, own.as_mut_ptr(), own.len() as i32);
        call.lend(&mut info.thread, target);
    }
    Ok(())
}

pub fn trace_all(call: &Call, most: i32, first: Out<*mut StackInfo>, count: Out<i32>) -> Status {
    let targets = live_threads(call.thread());
    *count = targets.len() as i32;
    trace_each(call, &targets, most, first)
}

pub fn trace_listed(call: &Call, count: i32, list: Items<JObject>, most: i32, first: Out<*mut StackInfo>) -> Status {
    let targets = list.first(count)?.iter().map(|&raw| instance_of(raw, known::THREAD.get(), Error::InvalidThread));
    trace_each(call, &targets.collect::<Status<Vec<_>>>()?, most, first)
}

pub fn count(call: &Call, target: JavaThread, count: Out<i32>) -> Status {
    Stack::with(call.thread(), target.0, |stack| Ok(stack.depth())).map(|depth| *count = depth as i32)
}

pub fn locate(call: &Call, target: JavaThread, depth: i32, method: Out<MethodId>, location: Out<i64>) -> Status {
    let found = Stack::with(call.thread(), target.0, |stack| stack.with_frame(depth, |frame| Ok(describe(frame.at))))?;
    (*method, *location) = (found.method, found.location);
    Ok(())
}

fn require_bytecode(frame: JavaFrame) -> Status {
    ensure(!frame.method.has(access::NATIVE), Error::OpaqueFrame)
}

pub fn notify_pop(call: &Call, JavaThread(target): JavaThread, depth: i32) -> Status {
    Stack::with(call.thread(), target, |stack| {
        require_suspended(&stack, target)?;
        stack.with_frame(depth, |frame| require_bytecode(frame.at))?;
        let (key, from_oldest) = (Key::of(target), stack.depth() - depth as usize);
        let is_new = RECORDS.lock().interest_mut(key, call.environment).pops.insert(from_oldest);
        if let Some(runner) = stack.runner() {
            control::attend(runner);
            stack.with_frame(depth, |frame| Ok(take_over(frame.physical)))?;
        }
        ensure(is_new || davit_runtime::vm().config.release < 24, Error::Duplicate)
    })
}

pub fn clear_pops(call: &Call, JavaThread(target): JavaThread) -> Status {
    Stack::with(call.thread(), target, |stack| {
        require_suspended(&stack, target)?;
        let key = Key::of(target);
        RECORDS.lock().interest_mut(key, call.environment).pops.clear();
        stack.runner().into_iter().for_each(control::attend);
        Ok(())
    })
}

/// `plan` gets the newest two frames, and the depth of the first.
fn intervene(call: &Call, target: Handle, plan: impl FnOnce(&[Activation], usize) -> Status<Intervention>) -> Status {
    Stack::with(call.thread(), target, |stack| {
        require_suspended(&stack, target)?;
        let (runner, depth) = (stack.runner().ok_or(Error::OpaqueFrame)?, stack.depth());
        ensure(!runner.attention().contains(Attention::INTERVENTION), Error::Internal)?;
        // The frames that mount and unmount a virtual thread are not the program's.
        ensure(runner.current_java_thread() == Some(target), Error::OpaqueFrame)?;
        stack.walk(|frames| {
            let newest = Vec::from_iter(frames.take(2));
            require_bytecode(newest.first().ok_or(Error::NoMoreFrames)?.at)?;
            let intervention = plan(&newest, depth)?;
            let needed = if matches!(intervention, Intervention::Pop { .. }) { 2 } else { 1 };
            ensure(newest[..needed].iter().all(|frame| take_over(frame.physical)), Error::OpaqueFrame)?;
            runner.intervene(intervention);
            Ok(())
        })
    })
}

pub fn pop(call: &Call, JavaThread(target): JavaThread) -> Status {
    intervene(call, target, |frames, depth| {
        let [callee, caller] = frames else { return Err(Error::NoMoreFrames) };
        let JavaFrame { method, bci } = caller.at;
        let instruction = method.body().and_then(|body| bytecode::decode(&body.code.bytes, bci.into()));
        // The VM calls initialisers and loaders itself, and a method handle's target has had other arguments.
        let Some((Instruction::Invoke(_, index), _)) = instruction else { return Err(Error::OpaqueFrame) };
        let named = method.pool().member(index);
        ensure(
            (named.name, named.descriptor) == (callee.at.method.name, callee.at.method.descriptor),
            Error::OpaqueFrame,
        )?;
        let key = Key::of(target);
        RECORDS.lock().interest_mut(key, call.environment).pops.remove(&depth);
        Ok(Intervention::Pop { depth, call: bci })
    })
}

/// By names, since the class that the descriptor means may not have been loaded.
fn is_assignable(class: ClassRef, descriptor: &[u8]) -> bool {
    match (descriptor, class.element()) {
        ([b'[', wanted @ ..], element) => element.is_some_and(|element| is_assignable(element, wanted)),
        _ => {
            class.lineage().chain(class.all_interfaces.iter().copied()).any(|it| Class::descriptor(it) == descriptor)
                || descriptor == b"Ljava/lang/Object;" && !class.is_primitive()
        }
    }
}

fn check_value(value: Value, descriptor: &[u8]) -> Status {
    ensure(value.kind() == Type::of(descriptor).kind(), Error::TypeMismatch)?;
    let Value::Reference(Some(object)) = value else { return Ok(()) };
    ensure(is_assignable(object.class(), descriptor), Error::TypeMismatch)
}

pub fn force_return<T: Into<Value>>(call: &Call, target: JavaThread, value: T) -> Status {
    let value = value.into();
    intervene(call, target.0, |frames, depth| {
        let method = frames[0].at.method;
        check_value(value, descriptor::return_type(method.descriptor))?;
        let narrowed = match (value, method.result) {
            (Value::Int(bits), Type::Boolean) => Value::Int(bits & 1),
            // SAFETY: it is no reference.
            (Value::Int(_), ty) => unsafe { Value::from_bits(value.bits(), ty) },
            _ => value,
        };
        Ok(Intervention::Return { depth, result: KeptValue::new(narrowed) })
    })
}

pub fn force_void_return(call: &Call, target: JavaThread) -> Status {
    force_return(call, target, Value::Void)
}

/// The variable's descriptor, if the method has debug information.
fn declared(frame: JavaFrame, slot: i32) -> Status<(u16, Option<&'static [u8]>)> {
    require_bytecode(frame)?;
    let (slot, bci) = (u16::try_from(slot).map_err(|_| Error::InvalidSlot)?, location(frame) as u16);
    let Some(variables) = frame.method.body().and_then(|body| body.code.variables(frame.method.pool())) else {
        return Ok((slot, None));
    };
    let found = variables.into_iter().find(|it| it.slot == slot && it.start <= bci && bci - it.start <= it.length);
    found.map(|variable| (slot, Some(variable.descriptor))).ok_or(Error::InvalidSlot)
}

fn error_for(refusal: &Refusal) -> Error {
    match refusal {
        Refusal::Opaque | Refusal::Unallocated(_) => Error::OpaqueFrame,
        Refusal::Empty => Error::InvalidSlot,
        Refusal::OtherKind => Error::TypeMismatch,
    }
}

/// Until JDK 22, the locals of a thread that runs may be asked for. It is then suspended meanwhile.
fn standing_still<R>(call: &Call, JavaThread(target): JavaThread, work: impl FnOnce() -> Status<R>) -> Status<R> {
    match Stack::with(call.thread(), target, |stack| require_suspended(&stack, target)) {
        Err(Error::ThreadNotSuspended) if davit_runtime::vm().config.release < 22 => {
            change_suspension(call, target, true)?;
            let result = work();
            _ = change_suspension(call, target, false);
            result
        }
        standing => standing.and_then(|()| work()),
    }
}

/// Without a slot, it reads the receiver.
fn read_local(call: &Call, target: JavaThread, depth: i32, slot: Option<i32>, ty: Type) -> Status<Value> {
    standing_still(call, target, || read_still_local(call, target, depth, slot, ty))
}

fn read_still_local(call: &Call, target: JavaThread, depth: i32, slot: Option<i32>, ty: Type) -> Status<Value> {
    let mut spares = Vec::new();
    loop {
        let read = |frame: Activation| {
            let (slot, descriptor) = slot.map_or(Ok((0, None)), |slot| declared(frame.at, slot))?;
            ensure(descriptor.is_none_or(|it| Type::of(it).kind() == ty.kind()), Error::TypeMismatch)?;
            Ok((frame.at.method, frame.local(slot, ty, &spares), descriptor.is_some()))
        };
        let found = Stack::with(call.thread(), target.0, |stack| stack.with_frame(depth, read))?;
        ensure(slot.is_some() || !found.0.is_static(), Error::InvalidSlot)?;
        match found.1 {
            Err(Refusal::Unallocated(shapes)) => spares = view::allocate(call.thread(), &shapes)?,
            // SAFETY: zero is null. A variable is in scope before it is assigned on every path, and at its range's end.
            Err(Refusal::Empty | Refusal::OtherKind) if found.2 => return Ok(unsafe { Value::from_bits(0, ty) }),
            other => return other.map_err(|refusal| error_for(&refusal)),
        }
    }
}

pub fn local_object(call: &Call, target: JavaThread, depth: i32, slot: i32, value: Out<JObject>) -> Status {
    read_local(call, target, depth, Some(slot), Type::Reference).map(|found| call.lend(value, found.reference()))
}

pub fn local_instance(call: &Call, target: JavaThread, depth: i32, value: Out<JObject>) -> Status {
    read_local(call, target, depth, None, Type::Reference).map(|found| call.lend(value, found.reference()))
}

/// `LETTER` is the descriptor, and `T` has the bits of such a value.
pub fn local<const LETTER: u8, T: TryFrom<u64> + 'static>(
    call: &Call,
    target: JavaThread,
    depth: i32,
    slot: i32,
    value: Out<T>,
) -> Status {
    let bits = read_local(call, target, depth, Some(slot), Type::of(&[LETTER]))?.bits();
    bits.try_into().map(|bits| *value = bits).map_err(|_| Error::Internal)
}

pub fn set_local<T: Into<Value>>(call: &Call, target: JavaThread, depth: i32, slot: i32, value: T) -> Status {
    let value = value.into();
    let write = |stack: Stack| {
        ensure(!stack.is_copy(), Error::OpaqueFrame)?;
        stack.with_frame(depth, |frame| {
            let (slot, descriptor) = declared(frame.at, slot)?;
            descriptor.map_or(Ok(()), |descriptor| check_value(value, descriptor))?;
            frame.set_local(slot, value).map_err(|refusal| error_for(&refusal))
        })
    };
    standing_still(call, target, || Stack::with(call.thread(), target.0, write))
}
