//! A frame of either tier, as a debugger sees it. Its thread stands still.
//!
//! A compiled frame says where its locals are during a call, and while it waits for a monitor. It cannot be changed in place,
//! so it is *taken over*: the return to it is diverted, and it then goes on in the interpreter.

use super::Details;
use super::amendments::Amendments;
use super::exit::Reader;
pub use super::exit::{Shape, allocate};
use davit_abi::compiled::Source;
use davit_classfile::{Kind, Type};
use davit_runtime::frames::{CompiledFrame, PhysicalFrame, diversion};
use davit_runtime::model::{JavaFrame, KeptValue, Special};
use davit_runtime::{Global, Handle, Thread, Value, vm};
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub struct Activation<'t> {
    pub at: JavaFrame,
    pub physical: PhysicalFrame<'t>,
    /// How many of the physical frame's Java frames are newer.
    inlined: usize,
}

pub enum Refusal {
    /// The frame does not say where its locals are.
    Opaque,
    /// The slot holds nothing here.
    Empty,
    OtherKind,
    /// The local is an object that the code has done without. Ask again with one of each of these.
    Unallocated(Vec<Shape>),
}

/// Newest first. It leaves out the frames that the VM makes for its own ends.
pub fn activations<'t>(frames: impl Iterator<Item = PhysicalFrame<'t>>) -> impl Iterator<Item = Activation<'t>> {
    let all = frames.flat_map(|physical| {
        physical.java_frames().enumerate().map(move |(inlined, at)| Activation { at, physical, inlined })
    });
    all.filter(|it| it.at.method.special == Special::No)
}

/// Whether its locals can be read, and it can be taken over.
pub fn is_transparent(frame: PhysicalFrame) -> bool {
    let PhysicalFrame::Compiled(frame) = frame else { return true };
    Details::of(frame.code).frame_state(frame.site.offset).is_some()
}

/// Has the frame go on where the interpreter looks up before each instruction. Says whether that could be done.
pub fn take_over(frame: PhysicalFrame) -> bool {
    let is_possible = is_transparent(frame);
    match frame {
        PhysicalFrame::Interpreted(frame) => frame.method().into_iter().for_each(vm().engine.observe),
        PhysicalFrame::Compiled(frame) if is_possible && diversion(frame.return_address()).is_none() => frame.divert(0),
        PhysicalFrame::Compiled(_) => {}
    }
    is_possible
}

/// Takes over the frames of the running Java thread that must not go on as they are. Says whether it could take them all.
pub fn bring_up_to_date(thread: &Thread) -> bool {
    let is_wanted = |frame: &PhysicalFrame| match frame {
        _ if !thread.attention().is_empty() => true,
        PhysicalFrame::Compiled(frame) => Details::of(frame.code).is_invalid.load(Relaxed),
        PhysicalFrame::Interpreted(_) => false,
    };
    thread.own_physical_frames().filter(is_wanted).filter(|&frame| !take_over(frame)).count() == 0
}

impl Activation<'_> {
    fn check(&self, slot: u16, wanted: Kind) -> Result<(), Refusal> {
        let JavaFrame { method, bci } = self.at;
        let has_only_arguments = matches!(self.physical, PhysicalFrame::Interpreted(frame) if frame.bci().is_none());
        let kind = match method.body().filter(|_| !has_only_arguments) {
            Some(body) => method.flow().live_locals_at(&body.code, bci).iter().find(|it| it.0 == slot).map(|it| it.1),
            None => {
                let mut slots = method.argument_types().flat_map(|ty| [ty.kind(), None].into_iter().take(ty.slots()));
                slots.nth(slot.into()).flatten()
            }
        };
        if kind.ok_or(Refusal::Empty)? == wanted { Ok(()) } else { Err(Refusal::OtherKind) }
    }

    /// `spares` are what a refusal has asked for. The frame keeps them.
    pub fn local(&self, slot: u16, ty: Type, spares: &[Handle]) -> Result<Value, Refusal> {
        self.check(slot, ty.kind().ok_or(Refusal::OtherKind)?)?;
        let bits = match self.physical {
            // SAFETY: the frame has such a local.
            PhysicalFrame::Interpreted(frame) => unsafe { *frame.local(slot) },
            PhysicalFrame::Compiled(frame) => self.compiled_local(frame, slot, spares)?,
        };
        // SAFETY: it is of that kind, and so a root if it is a reference.
        Ok(unsafe { Value::from_bits(bits, ty) })
    }

    fn compiled_local(&self, frame: CompiledFrame, slot: u16, spares: &[Handle]) -> Result<u64, Refusal> {
        let exit = Details::of(frame.code).frame_state(frame.site.offset).ok_or(Refusal::Opaque)?;
        let index = exit.frames.len() - 1 - self.inlined;
        if let Some(bits) = Amendments::read(frame, |it| it.locals.get(&(index, slot)).map(KeptValue::bits)) {
            return Ok(bits);
        }
        let &(_, source) = exit.frames[index].slots.iter().find(|it| it.0 == slot.into()).ok_or(Refusal::Empty)?;
        let mut reader = Reader { frame, objects: Amendments::read(frame, |it| it.objects(Thread::current())) };
        if matches!(source, Source::Virtual(_)) && reader.objects.is_empty() {
            let shape = |it: &Handle| (it.class(), it.class().is_array().then(|| it.length() as u32));
            if !spares.iter().map(shape).eq(reader.shapes(&exit)) {
                return Err(Refusal::Unallocated(reader.shapes(&exit)));
            }
            reader.objects = spares.to_vec();
            reader.fill_objects(&exit);
            let keep = |it: &mut Amendments| it.objects = spares.iter().copied().map(Global::new).collect();
            Amendments::change(frame, keep).ok_or(Refusal::Opaque)?;
        }
        Ok(reader.bits(source))
    }

    /// The caller checks a reference's class.
    pub fn set_local(&self, slot: u16, value: Value) -> Result<(), Refusal> {
        self.check(slot, value.kind().ok_or(Refusal::OtherKind)?)?;
        match self.physical {
            // SAFETY: the frame has a local of that kind.
            PhysicalFrame::Interpreted(frame) => unsafe { *frame.local(slot) = value.bits() },
            PhysicalFrame::Compiled(frame) => {
                let exit = Details::of(frame.code).frame_state(frame.site.offset).ok_or(Refusal::Opaque)?;
                let place = (exit.frames.len() - 1 - self.inlined, slot);
                let write = |it: &mut Amendments| _ = it.locals.insert(place, KeptValue::new(value));
                Amendments::change(frame, write).ok_or(Refusal::Opaque)?;
            }
        }
        Ok(())
    }
}
