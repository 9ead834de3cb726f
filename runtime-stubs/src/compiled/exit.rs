//! Replaces a compiled frame by the interpreter's frames, or by better code for the loop that it is in.

use super::amendments::Amendments;
use super::{Details, EXITS, policy};
use davit_abi::compiled::{Cause, Exit, ExitFrame, Reason, Source, When};
use davit_abi::query::Constant;
use davit_classfile::bytecode::{self, Instruction};
use davit_classfile::{Type, descriptor};
use davit_runtime::frames::CompiledFrame;
use davit_runtime::model::{JavaFrame, KeptValue, MethodId};
use davit_runtime::{ClassRef, Handle, MethodRef, Result, Thread, Value, vm};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

/// What to jump to once the frame has been popped.
pub struct Successor {
    pub entry: usize,
    pub argument: usize,
}

impl Successor {
    fn interpreting(frames: Vec<DeoptimisedFrame>) -> Successor {
        Successor { entry: vm().engine.resumption, argument: Box::into_raw(Box::new(frames)) as usize }
    }
}

/// Later places are not counted.
const MOST_PLACES: usize = 8192;

/// How often a guess has failed, by its method, its bytecode and the number of its reason.
pub static FAILED_GUESSES: Mutex<BTreeMap<(MethodId, u16, u8), u64>> = Mutex::new(BTreeMap::new());

fn note_exit(at: JavaFrame, reason: Reason) {
    let (mut all, key) = (FAILED_GUESSES.lock(), (MethodId::of(at.method), at.bci, reason as u8));
    if all.len() < MOST_PLACES || all.contains_key(&key) {
        *all.entry(key).or_default() += 1;
    }
}

/// For a frame that has called `Stub::Exit`. Fails when there is no memory for the objects that the code did without.
pub fn leave(thread: &Thread, frame: CompiledFrame, cause: Cause) -> Result<Successor> {
    let details = Details::of(frame.code);
    let exit = &details.exit(frame.site.offset);
    // Whatever has failed in invalid code is of no interest.
    let is_lazy = details.is_invalid.load(Relaxed) && cause.reason != Reason::Upgrade;
    let reason = if is_lazy { Reason::Lazy } else { cause.reason };
    EXITS[reason as usize].add(1);
    if !matches!(reason, Reason::Upgrade | Reason::Lazy | Reason::Debugger | Reason::Stress) {
        let at = frame.code.java_frame(cause.scope);
        note_exit(at, reason);
        policy().set_back(thread, frame.code, at, reason);
    }
    let mut frames = rebuild(thread, frame, exit)?;
    let is_observed = thread.must_interpret();
    frames.iter_mut().for_each(|frame| frame.is_observed = is_observed);
    let upgrades = cause.reason == Reason::Upgrade && !thread.has_to_throw() && !is_observed;
    let better = if upgrades { policy().loop_entry(frames[0].method, frames[0].bci) } else { None };
    let Some(block) = better else { return Ok(Successor::interpreting(frames)) };
    let root = frames.remove(0);
    thread.result.set(root.locals.as_ptr() as u64);
    thread.loop_locals.set(root.locals);
    Ok(Successor { entry: block.entry.load(Relaxed), argument: std::ptr::from_ref(block) as usize })
}

/// For a frame that a debugger has taken over, once its call or stub has ended: with a pending exception, or else with a
/// result in one of these, which are rax and xmm0.
pub fn leave_diverted(thread: &Thread, frame: CompiledFrame, [integer, real]: [u64; 2]) -> Result<Successor> {
    let exit = &Details::of(frame.code).exit(frame.site.offset);
    EXITS[Reason::Debugger as usize].add(1);
    let newest = exit.frames.last().expect("an exit has a frame");
    let method = frame.code.methods[newest.method.0 as usize];
    let call = bytecode::decode(&method.body().expect("it was compiled").code.bytes, newest.bci.into());
    let returned = match call.filter(|_| exit.when == When::Calling && thread.exception.get().is_none()) {
        Some((Instruction::Invoke(_, index) | Instruction::InvokeDynamic(index), next)) => {
            Some((Type::of(descriptor::return_type(method.pool().descriptor(index))), next as u16))
        }
        _ => None,
    };
    let bits = |ty| if matches!(ty, Type::Float | Type::Double) { real } else { integer };
    // SAFETY: the call has just given this.
    let keep = |(ty, _)| thread.scope(|| KeptValue::new(unsafe { Value::from_bits(bits(ty), ty) }));
    let result = returned.map(keep);
    let mut frames = rebuild(thread, frame, exit)?;
    frames.iter_mut().for_each(|frame| frame.is_observed = !thread.attention().is_empty());
    if let Some((((ty, next), result), newest)) = returned.zip(result).zip(frames.last_mut()) {
        newest.stack.extend([result.bits(), 0].into_iter().take(ty.slots()));
        newest.bci = next;
    }
    Ok(Successor::interpreting(frames))
}

/// The references in the frames are good until the next safepoint.
fn rebuild(thread: &Thread, frame: CompiledFrame, exit: &Exit) -> Result<Vec<DeoptimisedFrame>> {
    let locks: usize = exit.frames.iter().map(|frame| usize::from(frame.locks)).sum();
    let first_lock = thread.lock_depth() + exit.objects.iter().map(|object| object.locks.len()).sum::<usize>() - locks;
    let read = || {
        let mut reader = Reader { frame, objects: Vec::new() };
        let fresh = allocate(thread, &reader.shapes(exit));
        // A debugger may have stopped the thread until now.
        let amended = Amendments::take(frame);
        reader.objects = if amended.objects.is_empty() { fresh? } else { fresh.map(|_| amended.objects(thread))? };
        if amended.objects.is_empty() {
            reader.lock_objects(thread, exit, first_lock);
            reader.fill_objects(exit);
        }
        let mut frames = Vec::from_iter(exit.frames.iter().map(|frame| reader.frame(frame)));
        amended.locals.iter().for_each(|(&(index, slot), it)| frames[index].locals[usize::from(slot)] = it.bits());
        Ok(frames)
    };
    thread.scope(read).inspect_err(|_| thread.unlock_down_to(first_lock))
}

/// An object's class, and its length if it is an array.
pub type Shape = (ClassRef, Option<u32>);

pub fn allocate(thread: &Thread, shapes: &[Shape]) -> Result<Vec<Handle>> {
    let allocate = |&(class, length): &Shape| match length {
        Some(length) => thread.new_array(class, length as usize),
        None => thread.new_instance(class),
    };
    shapes.iter().map(allocate).collect()
}

pub(super) struct Reader {
    pub frame: CompiledFrame,
    /// For each of the exit's virtual objects.
    pub objects: Vec<Handle>,
}

impl Reader {
    pub fn shapes(&self, exit: &Exit) -> Vec<Shape> {
        exit.objects.iter().map(|object| (Details::of(self.frame.code).class(object.class), object.length)).collect()
    }

    pub fn bits(&self, source: Source) -> u64 {
        let details = Details::of(self.frame.code);
        let object = match source {
            Source::Constant(Constant::Bits(bits)) => return bits as u64,
            // SAFETY: the compiler has stored a value there.
            Source::Frame(offset) | Source::Root(offset) => unsafe {
                return (self.frame.base.wrapping_add_signed(offset as isize) as *const u64).read_unaligned();
            },
            Source::Constant(Constant::Object(object)) => details.slot(object).raw(),
            Source::Constant(Constant::Mirror(class)) => Some(details.class(class).mirror().raw()),
            Source::Virtual(index) => Some(self.objects[index as usize].raw()),
        };
        object.map_or(0, |object| object.address() as u64)
    }

    fn lock_objects(&self, thread: &Thread, exit: &Exit, first_lock: usize) {
        let described = self.objects.iter().zip(&exit.objects);
        let locks = described
            .flat_map(|(&object, description)| description.locks.iter().map(move |&position| (position, object)));
        for (position, object) in locks.collect::<BTreeMap<_, _>>() {
            thread.lock(object);
            thread.sink_newest_lock(first_lock + usize::from(position));
        }
    }

    pub fn fill_objects(&self, exit: &Exit) {
        for (object, description) in self.objects.iter().zip(&exit.objects) {
            for &(offset, letter, source) in &description.fields {
                let ty = Type::of(&[letter]);
                // SAFETY: the compiled code would have stored this value in this field.
                unsafe { Value::from_bits(self.bits(source), ty).store(object.raw(), offset as usize, ty) };
            }
        }
    }

    fn frame(&self, frame: &ExitFrame) -> DeoptimisedFrame {
        let method: MethodRef = self.frame.code.methods[frame.method.0 as usize];
        let max_locals = usize::from(method.body().expect("it was compiled").code.max_locals);
        let mut locals = vec![0; max_locals + usize::from(frame.stack_depth)];
        frame.slots.iter().for_each(|&(slot, source)| locals[slot as usize] = self.bits(source));
        let stack = locals.split_off(max_locals);
        DeoptimisedFrame { method, bci: frame.bci, locals, stack, locks: frame.locks.into(), is_observed: false }
    }
}

/// One of the Java frames that a compiled frame stood for. Values are as interpreter slots hold them.
pub struct DeoptimisedFrame {
    pub method: MethodRef,
    /// The newest frame runs this instruction next, unless an exception is pending. Each of the others is in the call there.
    pub bci: u16,
    /// Dead ones may hold anything.
    pub locals: Vec<u64>,
    /// In a call, without its arguments.
    pub stack: Vec<u64>,
    /// How many entries of the thread's lock stack are this frame's, a synchronized method's own included.
    pub locks: usize,
    /// It is to go on where the interpreter looks up before each instruction.
    pub is_observed: bool,
}
