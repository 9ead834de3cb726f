//! Replaces a compiled frame by the interpreter's frames, or by better code for the loop that it is in.

use super::{Details, EXITS, policy};
use davit_abi::compiled::{Cause, Exit, ExitFrame, Reason, Source};
use davit_abi::query::Constant;
use davit_classfile::Type;
use davit_runtime::frames::CompiledFrame;
use davit_runtime::{Handle, MethodRef, Result, Thread, Value};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

/// What to jump to once the frame has been popped.
pub struct Successor {
    pub entry: usize,
    pub argument: usize,
}

/// For a frame that has called `Stub::Exit`. Fails when there is no memory for the objects that the code did without.
pub fn leave(thread: &Thread, frame: CompiledFrame, cause: Cause) -> Result<Successor> {
    let details = Details::of(frame.code);
    let exit = &details.exit(frame.site.offset);
    // Whatever has failed in invalid code is of no interest.
    let is_lazy = details.is_invalid.load(Relaxed) && cause.reason != Reason::Upgrade;
    let reason = if is_lazy { Reason::Lazy } else { cause.reason };
    EXITS[reason as usize].add(1);
    if !matches!(reason, Reason::Upgrade | Reason::Lazy | Reason::Stress) {
        policy().set_back(thread, frame.code, frame.code.java_frame(cause.scope), reason);
    }
    let locks: usize = exit.frames.iter().map(|frame| usize::from(frame.locks)).sum();
    let first_lock = thread.lock_depth() + exit.objects.iter().map(|object| object.locks.len()).sum::<usize>() - locks;
    let mut frames =
        match thread.scope(|| Reader { frame, details, objects: Vec::new() }.frames(thread, exit, first_lock)) {
            Ok(frames) => frames,
            Err(thrown) => {
                thread.unlock_down_to(first_lock);
                return Err(thrown);
            }
        };
    let upgrades = cause.reason == Reason::Upgrade && !thread.has_to_throw();
    let better = if upgrades { policy().loop_entry(frames[0].method, frames[0].bci) } else { None };
    let (entry, argument) = if let Some(block) = better {
        let root = frames.remove(0);
        thread.result.set(root.locals.as_ptr() as u64);
        thread.loop_locals.set(root.locals);
        (block.entry.load(Relaxed), std::ptr::from_ref(block) as usize)
    } else {
        (davit_runtime::vm().engine.resumption, Box::into_raw(Box::new(frames)) as usize)
    };
    Ok(Successor { entry, argument })
}

struct Reader<'a> {
    frame: CompiledFrame,
    details: &'a Details,
    objects: Vec<Handle>,
}

impl Reader<'_> {
    fn bits(&self, source: Source) -> u64 {
        let object = match source {
            Source::Constant(Constant::Bits(bits)) => return bits as u64,
            // SAFETY: the compiler has stored a value there.
            Source::Frame(offset) | Source::Root(offset) => unsafe {
                return (self.frame.base.wrapping_add_signed(offset as isize) as *const u64).read_unaligned();
            },
            Source::Constant(Constant::Object(object)) => self.details.slot(object).raw(),
            Source::Constant(Constant::Mirror(class)) => Some(self.details.class(class).mirror().raw()),
            Source::Virtual(index) => Some(self.objects[index as usize].raw()),
        };
        object.map_or(0, |object| object.address() as u64)
    }

    /// The references in them are good until the next safepoint.
    fn frames(mut self, thread: &Thread, exit: &Exit, first_lock: usize) -> Result<Vec<DeoptimisedFrame>> {
        for object in &exit.objects {
            let class = self.details.class(object.class);
            self.objects.push(match object.length {
                Some(length) => thread.new_array(class, length as usize)?,
                None => thread.new_instance(class)?,
            });
        }
        let described = self.objects.iter().zip(&exit.objects);
        let locks = described
            .flat_map(|(&object, description)| description.locks.iter().map(move |&position| (position, object)));
        for (position, object) in locks.collect::<BTreeMap<_, _>>() {
            thread.lock(object);
            thread.sink_newest_lock(first_lock + usize::from(position));
        }
        for (object, description) in self.objects.iter().zip(&exit.objects) {
            for &(offset, letter, source) in &description.fields {
                let ty = Type::of(&[letter]);
                // SAFETY: the compiled code would have stored this value in this field.
                unsafe { Value::from_bits(self.bits(source), ty).store(object.raw(), offset as usize, ty) };
            }
        }
        Ok(exit.frames.iter().map(|frame| self.frame(frame)).collect())
    }

    fn frame(&self, frame: &ExitFrame) -> DeoptimisedFrame {
        let method: MethodRef = self.frame.code.methods[frame.method.0 as usize];
        let max_locals = usize::from(method.body().expect("it was compiled").code.max_locals);
        let mut locals = vec![0; max_locals + usize::from(frame.stack_depth)];
        frame.slots.iter().for_each(|&(slot, source)| locals[slot as usize] = self.bits(source));
        let stack = locals.split_off(max_locals);
        DeoptimisedFrame { method, bci: frame.bci, locals, stack, locks: frame.locks.into() }
    }
}

/// One of the Java frames that a compiled frame stood for. Values are as interpreter slots hold them.
pub struct DeoptimisedFrame {
    pub method: MethodRef,
    /// The newest frame runs this instruction next. Each of the others is in the call there.
    pub bci: u16,
    /// Dead ones may hold anything.
    pub locals: Vec<u64>,
    /// In a call, without its arguments.
    pub stack: Vec<u64>,
    /// How many entries of the thread's lock stack are this frame's, a synchronized method's own included.
    pub locks: usize,
}
