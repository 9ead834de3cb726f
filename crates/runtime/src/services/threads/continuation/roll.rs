//! The continuations that have ever been suspended, for whoever must find every frame.

use super::Frozen;
use crate::frames::PhysicalFrame;
use crate::model::{Handle, Thread, Weak, World, vm};

/// So many continuations are looked at in one stop of the world.
const AT_ONCE: usize = 512;

/// Looks at two earlier entries too, so the dead ones stay in proportion. An entry only ever moves towards the start.
pub(super) fn enrol(continuation: Handle) {
    let entry = Weak::new(continuation);
    let (entries, next) = &mut *vm().tables.continuations.lock();
    entries.push(entry);
    for _ in 0..2 {
        *next = next.checked_sub(1).unwrap_or(entries.len() - 1);
        if entries[*next].is_cleared() {
            entries.swap_remove(*next);
        }
    }
}

/// Visits the frames of every continuation that stays suspended throughout, and perhaps others. It stops the world for a
/// few at a time.
pub fn for_each_suspended_frame(thread: &Thread, mut visit: impl FnMut(PhysicalFrame) + Send) {
    let mut end = usize::MAX;
    while end > 0 {
        end = World::stop(thread).visit_suspended(end, AT_ONCE, &mut visit);
        thread.blocking(std::thread::yield_now);
    }
}

impl World<'_> {
    /// Visits the frames of every suspended continuation that could yet be resumed.
    pub fn for_each_suspended_frame(&self, mut visit: impl FnMut(PhysicalFrame) + Send) {
        self.visit_suspended(usize::MAX, usize::MAX, &mut visit);
    }

    /// For the `count` entries before `end`. Gives where they start.
    fn visit_suspended(&self, end: usize, count: usize, visit: &mut (impl FnMut(PhysicalFrame) + Send)) -> usize {
        let (thread, (entries, _)) = (Thread::current(), &*vm().tables.continuations.lock());
        let end = end.min(entries.len());
        for entry in &entries[end.saturating_sub(count)..end] {
            let mut visit_all = |frozen: Frozen| frozen.with_frames(|frames| frames.for_each(&mut *visit));
            thread.scope(|| entry.get(thread).and_then(Frozen::of).map(&mut visit_all));
        }
        end.saturating_sub(count)
    }
}
