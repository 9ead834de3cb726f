//! Instructions take ten times the room of bytecode, and a program may keep far more code than it goes on running. So
//! when they pile up, those of the cold methods are dropped, to be made again if they are needed.

use crate::translation::Translation;
use davit_runtime::base::metadata;
use davit_runtime::frames::PhysicalFrame;
use davit_runtime::model::{World, all_classes};
use davit_runtime::{Thread, vm};
use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// In bytes. Large applications stay below it.
const LEAST_LIMIT: usize = 128 << 20;
static LIMIT: AtomicUsize = AtomicUsize::new(LEAST_LIMIT);

/// Call this before translating a method. It may be a safepoint.
pub fn make_room(thread: &Thread) {
    if metadata::instruction_bytes() > LIMIT.load(Relaxed) {
        discard_cold(&World::stop(thread));
        LIMIT.store(LEAST_LIMIT.max(2 * metadata::instruction_bytes()), Relaxed);
    }
}

#[cold]
fn discard_cold(world: &World) {
    let mut running = HashSet::new();
    let mut note = |frame: PhysicalFrame| running.extend(frame.method().map(|method| method.address()));
    world.threads().iter().flat_map(|thread| thread.physical_frames()).for_each(&mut note);
    world.for_each_suspended_frame(note);
    // SAFETY: the world is stopped.
    for method in unsafe { all_classes() }.into_iter().flat_map(|class| class.methods()) {
        // The compiler may want the profile of a method that it has been asked for.
        let body = method.body_if_prepared().filter(|body| body.compilation.get().is_none());
        if let Some((body, translation)) = body.zip(Translation::existing(method))
            && !running.contains(&method.address())
        {
            _ = method.start.compare_exchange(
                translation.start().address(),
                vm().engine.first_instruction,
                Relaxed,
                Relaxed,
            );
            // SAFETY: the world is stopped, and only a method's frames keep its translation over a safepoint.
            unsafe { body.discard_translation() };
        }
    }
}
