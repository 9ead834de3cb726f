//! The one frame walker, for the collector, exceptions and stack traces.
//!
//! Compiled frames lie on the native stack, chained by rbp. A run of them starts at an `exit_frame`, and ends at the
//! first return address that is not in a compiled method; the interpreter frame that called into the run comes next.
//! A boundary on the interpreter's stack has the `exit_frame` of the run before it.
//!
//! The thread must be the current one, or stopped.

use super::{Frame, code};
use crate::base::os::NATIVE_RESERVE;
use crate::model::{
    ClassRef, CompiledMethod, FRAME_RESERVE, Handle, JavaFrame, MethodRef, Thread, is_any_class_redefined,
};
use davit_abi::ObjRef;
use davit_abi::code::Site;
use davit_abi::space::LOW;
use std::marker::PhantomData;

#[derive(Clone, Copy)]
pub struct CompiledFrame {
    pub code: &'static CompiledMethod,
    pub site: &'static Site,
    /// Its rbp.
    pub base: usize,
    /// Where the address that its callee returns to is.
    pub return_slot: usize,
}

/// A frame that a debugger has taken over is returned to at an address that has these bits, where no program has memory.
/// Its low bits are the true address, and those in between a number of the debugger's.
const DIVERTED: usize = usize::MAX << 47;
const DIVERSION_SHIFT: u32 = LOW.end.next_power_of_two().ilog2();
/// Those numbers are below this.
pub const DIVERSIONS: usize = 1 << (47 - DIVERSION_SHIFT);

/// The true return address and the debugger's number, if this is a diverted one.
#[inline(always)]
pub fn diversion(address: usize) -> Option<(usize, usize)> {
    (address >= DIVERTED).then(|| (address % (1 << DIVERSION_SHIFT), (address - DIVERTED) >> DIVERSION_SHIFT))
}

#[derive(Clone, Copy)]
pub enum PhysicalFrame<'t> {
    /// Never a boundary.
    Interpreted(&'t Frame),
    Compiled(CompiledFrame),
}

impl PhysicalFrame<'_> {
    /// The method that was called, rather than one inlined in it.
    pub fn method(&self) -> Option<MethodRef> {
        match self {
            PhysicalFrame::Interpreted(frame) => frame.method(),
            PhysicalFrame::Compiled(frame) => frame.code.methods.first().copied(),
        }
    }

    /// Innermost first.
    pub fn java_frames(self) -> impl Iterator<Item = JavaFrame> {
        java_frames([self].into_iter())
    }

    /// Visits the classes that could be unloaded but for this frame. Revisions are all that inlining adds to them.
    #[inline]
    pub(crate) fn for_each_kept_class(&self, visit: impl FnMut(ClassRef)) {
        let inlined = match self {
            PhysicalFrame::Compiled(frame) if is_any_class_redefined() => &frame.code.methods[1..],
            _ => &[],
        };
        let revisions = inlined.iter().map(|method| method.source()).filter(|source| source.original.is_some());
        let own = self.method().map(|method| method.source()).filter(|source| !source.permanent);
        own.into_iter().chain(revisions).for_each(visit);
    }

    pub(crate) fn list_roots(&self, slots: &mut Vec<*mut usize>) {
        match self {
            PhysicalFrame::Interpreted(frame) => frame.list_roots(slots),
            PhysicalFrame::Compiled(frame) => {
                let offsets = frame.code.frame.roots_at(frame.site).iter();
                slots.extend(offsets.map(|&offset| frame.base.wrapping_add_signed(offset as isize) as *mut usize));
            }
        }
    }

    /// The objects that the frame still needs, in no particular order, as handles of the current thread's.
    pub fn live_objects(&self) -> Vec<Handle> {
        let mut slots = Vec::new();
        self.list_roots(&mut slots);
        // SAFETY: a root holds a reference or 0, and perhaps a tag.
        let objects = slots.into_iter().filter_map(|slot| unsafe { ObjRef::from_address(*slot & !7) });
        objects.map(|object| Thread::current().handle(object)).collect()
    }
}

impl CompiledFrame {
    /// The frame that called the one whose rbp is `callee`, if it is compiled.
    ///
    /// # Safety
    /// `callee` is the rbp of a live frame of glue or compiled code.
    #[inline]
    pub unsafe fn caller_of(callee: usize) -> Option<CompiledFrame> {
        // SAFETY: the caller's promise.
        let [base, return_address] = unsafe { *(callee as *const [usize; 2]) };
        let return_address = diversion(return_address).map_or(return_address, |(address, _)| address);
        // A call may be a method's last instruction.
        let code = code::find(return_address - 1)?;
        debug_assert!(base > callee, "a caller's frame lies above its callee's");
        let site = code.site(return_address);
        let site = site.unwrap_or_else(|| panic!("{} has no site at {return_address:#x}", code.methods[0]));
        Some(CompiledFrame { code, site, base, return_slot: callee + 8 })
    }

    pub fn return_address(&self) -> usize {
        // SAFETY: the frame is live, and so is its callee's start.
        unsafe { *(self.return_slot as *const usize) }
    }

    /// Has the return to this frame fault, with this number. Its thread stands still.
    pub fn divert(&self, number: usize) {
        assert!(number < DIVERSIONS);
        let address = self.code.addresses.start + self.site.offset as usize;
        // SAFETY: as above.
        unsafe { *(self.return_slot as *mut usize) = DIVERTED | number << DIVERSION_SHIFT | address };
    }
}

/// The frames from the newest two down to the interpreter's frame at `oldest`, or else to the end.
pub(crate) struct Walk<'t> {
    callee: usize,
    /// The newest of the interpreter's frames that is still to come.
    pub next: usize,
    oldest: usize,
    frames: PhantomData<&'t Frame>,
}

/// # Safety
/// `callee` and `next` are a thread's `exit_frame` and `frame`, or as those were, and its frames stay as they are.
#[inline]
pub(crate) unsafe fn walk<'t>(callee: usize, next: usize, oldest: usize) -> Walk<'t> {
    Walk { callee, next, oldest, frames: PhantomData }
}

impl<'t> Iterator for Walk<'t> {
    type Item = PhysicalFrame<'t>;

    #[inline]
    fn next(&mut self) -> Option<PhysicalFrame<'t>> {
        let Walk { callee, next, oldest, .. } = self;
        loop {
            // SAFETY: `callee` is an exit frame or a compiled frame, as the module's contract says.
            if let Some(frame) = (*callee != 0).then(|| unsafe { CompiledFrame::caller_of(*callee) }).flatten() {
                *callee = frame.base;
                return Some(PhysicalFrame::Compiled(frame));
            }
            // SAFETY: the thread's `frame`, and each link from it, leads to a frame. The oldest has no link.
            let frame =
                unsafe { (*next as *const Frame).as_ref() }.filter(|frame| frame.link != 0 && next != oldest)?;
            *next -= frame.link as usize;
            if frame.method != 0 {
                *callee = 0;
                return Some(PhysicalFrame::Interpreted(frame));
            }
            *callee = frame.saved;
        }
    }
}

/// The Java frames that these stand for, inlined and hidden ones included.
#[inline]
pub(crate) fn java_frames<'t>(
    mut physical: impl Iterator<Item = PhysicalFrame<'t>>,
) -> impl Iterator<Item = JavaFrame> {
    let mut inlined_in: Option<(&CompiledMethod, u32)> = None;
    std::iter::from_fn(move || {
        let (code, scope) = match inlined_in {
            Some(caller) => caller,
            None => match physical.next()? {
                PhysicalFrame::Compiled(frame) => (frame.code, frame.site.scope),
                PhysicalFrame::Interpreted(frame) => {
                    return Some(JavaFrame { method: frame.method()?, bci: frame.bci().unwrap_or(0) });
                }
            },
        };
        let scope = code.frame.scopes[scope as usize];
        inlined_in = scope.caller.map(|caller| (code, caller));
        Some(JavaFrame { method: code.methods[scope.method as usize], bci: scope.bci })
    })
}

/// Each of these gives the newest frame first.
impl Thread {
    /// # Safety
    /// As for `walk`, with frames of this thread's.
    #[inline]
    unsafe fn walk_from(&self, callee: usize, next: usize, oldest: usize) -> impl Iterator<Item = PhysicalFrame<'_>> {
        debug_assert!(self.stands_still(), "the frames of a running thread cannot be walked");
        self.complete_stacks();
        // SAFETY: the caller's promise.
        let mut frames = unsafe { walk(callee, next, oldest) };
        std::iter::from_fn(move || {
            let frame = frames.next()?;
            debug_assert!(self.has_in_stack(&frame), "a frame lies outside its thread's stack");
            Some(frame)
        })
    }

    fn has_in_stack(&self, frame: &PhysicalFrame) -> bool {
        match frame {
            PhysicalFrame::Interpreted(frame) => {
                (self.handle_end.get() as usize..self.frame_limit.get() + FRAME_RESERVE).contains(&frame.address())
            }
            PhysicalFrame::Compiled(frame) => frame.base + NATIVE_RESERVE >= self.native_limit.get(),
        }
    }

    #[inline]
    fn physical_frames_above(&self, boundary: usize) -> impl Iterator<Item = PhysicalFrame<'_>> {
        // SAFETY: the module's contract.
        unsafe { self.walk_from(self.exit_frame.get(), self.frame.get(), boundary) }
    }

    /// Everything on the stack.
    #[inline]
    pub fn physical_frames(&self) -> impl Iterator<Item = PhysicalFrame<'_>> {
        self.physical_frames_above(0)
    }

    /// Those of the Java thread that is running, which leaves out a virtual thread's carrier's.
    #[inline]
    pub fn own_physical_frames(&self) -> impl Iterator<Item = PhysicalFrame<'_>> {
        self.physical_frames_above(self.virtual_boundary().unwrap_or(0))
    }

    /// The frames of the Java thread that is running.
    #[inline]
    pub fn frames(&self) -> impl Iterator<Item = JavaFrame> {
        java_frames(self.own_physical_frames())
    }

    /// The platform thread's, which leaves out those of a virtual thread that it carries.
    pub fn platform_physical_frames(&self) -> impl Iterator<Item = PhysicalFrame<'_>> {
        let newest =
            self.virtual_boundary().map_or((self.exit_frame.get(), self.frame.get()), |boundary| (0, boundary));
        // SAFETY: the module's contract. A walk can start at any boundary.
        unsafe { self.walk_from(newest.0, newest.1, 0) }
    }

    pub fn platform_frames(&self) -> impl Iterator<Item = JavaFrame> {
        java_frames(self.platform_physical_frames())
    }
}
