//! Code that is bound to this process.

use super::arena::Executable;
use crate::assumptions::Assumption;
use davit_abi::MethodBlock;
use davit_abi::code::PATCH;
use davit_abi::compiled::Request;
use davit_abi::probe::Probe;
use davit_runtime::frames::code::Registration;
use davit_runtime::model::{CompiledMethod, ConstantSlot};
use davit_runtime::{ClassRef, MethodRef, vm};
use davit_runtime_stubs::compiled::Details;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Instant;

/// The fields drop in order, so the walker forgets the code before its memory is reused.
pub struct Installed {
    pub registration: Registration,
    pub executable: Executable,
    pub since: Instant,
    pub probes: Box<[Probe]>,
    pub assumptions: Box<[Assumption]>,
    /// What stands for the method, in code that enters a loop.
    pub block: Box<MethodBlock>,
    pub pins: Pins,
}

/// The slots by which a class keeps what a piece of its code refers to.
pub struct Pins {
    pub owner: ClassRef,
    pub slots: Vec<ConstantSlot>,
}

impl Pins {
    pub fn release(&mut self) {
        self.slots.drain(..).for_each(|slot| self.owner.release_constant(slot));
    }
}

impl Installed {
    pub fn addresses(&self) -> Range<usize> {
        self.executable.addresses()
    }

    pub fn code(&self) -> &CompiledMethod {
        self.registration.code()
    }

    pub fn request(&self) -> Request {
        Details::of(self.code()).request
    }

    /// Frees code whose class lives on, and lets go of what that kept for it.
    pub fn free(mut self) {
        self.pins.release();
    }

    /// Has every frame of it, suspended ones too, leave for the interpreter at its next poll or invalidation point.
    pub fn invalidate(&self) {
        let details = Details::of(self.code());
        if !details.is_invalid.swap(true, Relaxed) {
            let points = &self.code().frame.patch_points;
            self.executable.patch(|code| points.iter().for_each(|point| code[point.from as usize] = PATCH));
            if details.request.counts {
                details.set_budget(-1);
            }
        }
    }

    /// Good until the caller's next safepoint, and then for as long as a frame is in the code.
    pub fn loop_entry(&self) -> &'static MethodBlock {
        // SAFETY: `Retired` frees code only after a safepoint at which no frame is in it.
        unsafe { &*std::ptr::from_ref(&*self.block) }
    }
}

/// Makes calls run this code, or without any the interpreter, unless the method has been redefined.
pub fn publish(method: MethodRef, entry_and_adapter: Option<(usize, usize)>) {
    if method == method.current() {
        let (entry, adapter) = entry_and_adapter.unwrap_or((vm().engine.interpreter_entry, 0));
        [method, method.original()].iter().for_each(|version| version.block.entry.store(entry, Release));
        method.block.adapter.store(adapter, Release);
        if entry_and_adapter.is_none() {
            method.start.store(vm().engine.first_instruction, Release);
        }
    }
}
