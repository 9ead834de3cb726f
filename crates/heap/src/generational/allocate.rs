//! Room for new objects.

use super::old::blocks::Blocks;
use super::state::{Heap, Phase};
use super::young::sizing::SMALLEST_EDEN;
use crate::memory;
use crate::trace::object_at;
use davit_abi::barrier::{SMALLEST_CARDED, Written};
use davit_abi::layout::{ARRAY_BASE, OBJECT_ALIGNMENT, Shape};
use davit_abi::{Header, ObjRef};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

const BUFFER_SIZE: usize = 32 << 10;
/// Beyond this the kernel zeroes an array, page by page as it is used, so that no safepoint has to wait for it.
const MOST_ZEROED: usize = 16 << 20;
const PAUSES_AHEAD: usize = 4;

/// The bits that the header of an object in the old space has while the barrier need not have logged it.
#[inline(always)]
pub(super) fn watching(shape: Shape, size: usize) -> u64 {
    match shape {
        Shape::Primitives => 0,
        Shape::References if size >= SMALLEST_CARDED => Header::WATCHED | Header::CARDED,
        _ => Header::WATCHED,
    }
}

fn stamp(address: usize, header: u64) -> ObjRef {
    let object = object_at(address);
    object.mark_word().store(header, Relaxed);
    object
}

/// The objects that these give are zeroed but for their headers. An array must get its length before the next safepoint.
/// Until then, stores into an instance need no barrier.
impl Heap {
    /// A zeroed allocation buffer of at least `needed` bytes.
    pub fn allocate_buffer(&self, needed: usize) -> Option<Range<usize>> {
        self.take_from_eden(needed.max(BUFFER_SIZE.min((self.eden.size() / 128) & !7)))
    }

    fn take_from_eden(&self, size: usize) -> Option<Range<usize>> {
        debug_assert!(size.is_multiple_of(OBJECT_ALIGNMENT));
        let range = self.eden.take(size)?;
        if range.end <= self.young_start + memory::HUGE_PAGE && self.eden.is_fresh() {
            memory::populate_growth(range.start, range.end);
        }
        // SAFETY: the space gave this range to this thread alone.
        unsafe { memory::fill(range.clone(), 0) };
        Some(range)
    }

    /// Whether an object of this size goes straight to the old space.
    pub fn is_large(&self, size: usize) -> bool {
        size > self.eden.size() / 2 || (size > BUFFER_SIZE && self.eden.has_obstacles())
    }

    /// After a full collection, which `is_last_try` says, it may take all that is left of the heap.
    pub fn allocate(&self, class: u32, shape: Shape, size: usize, is_last_try: bool) -> Option<ObjRef> {
        if self.is_large(size) || (is_last_try && self.eden.has_obstacles()) {
            return self.allocate_old(class, shape, size, is_last_try);
        }
        self.take_from_eden(size).map(|range| stamp(range.start, Header::new(class).0))
    }

    /// As `allocate`, but never in eden. It fails when a cycle is due, so that a pause starts one.
    pub fn allocate_old(&self, class: u32, shape: Shape, size: usize, is_last_try: bool) -> Option<ObjRef> {
        let (mut old, phase, max) = (self.old.lock(), self.phase(), self.config.max_size);
        let young = if is_last_try { SMALLEST_EDEN } else { self.eden.size() / 4 * 5 };
        let is_due = phase == Phase::Idle && self.pacing.lock().is_due(&old, size);
        if old.blocks.committed + size + young > max || (is_due && !is_last_try) {
            return None;
        }
        let taken = old.take_blocks(size, false)?;
        let addresses = taken.addresses.start..taken.addresses.start + size;
        old.used += size;
        while {
            let kept = max.saturating_sub(old.blocks.committed + young);
            old.blocks.release(kept)
        } {}
        // An array of primitives leads nowhere, so it is soon marked if it is still in use by the end.
        if old.allocates_marked && (shape != Shape::Primitives || phase != Phase::Marking) {
            self.marks.set(addresses.clone());
        }
        if self.is_in_cycle() {
            self.marking.required.store(self.pacing.lock().required(&old), Relaxed);
        }
        drop(old);
        // SAFETY: the blocks are this thread's alone.
        unsafe {
            if taken.stale.len() > MOST_ZEROED {
                memory::release(taken.stale);
            } else {
                memory::fill(taken.stale.start..taken.stale.end.min(addresses.end), 0);
            }
        }
        Some(self.stamp_logged(addresses.start, class, watching(shape, size)))
    }

    /// Memory that the next pauses are likely to promote into, and that would cost them page faults. It is for
    /// `memory::populate`, which takes milliseconds and so must not hold up a safepoint.
    pub fn take_pages_to_populate(&self) -> Option<Range<usize>> {
        let blocks = &mut self.old.lock().blocks;
        blocks.warm_up(self.wanted_pages(blocks))
    }

    pub fn wants_pages(&self) -> bool {
        let blocks = &self.old.lock().blocks;
        blocks.warm_size < self.wanted_pages(blocks)
    }

    fn wanted_pages(&self, blocks: &Blocks) -> usize {
        let room = (self.config.max_size - self.config.max_size / 8).saturating_sub(blocks.committed);
        (PAUSES_AHEAD * self.recent_growth.load(Relaxed)).min(blocks.committed / 8).min(room)
    }

    /// For an object that never moves. A `permanent` one is a root.
    pub fn allocate_pinned(&self, class: u32, size: usize, permanent: bool) -> Option<ObjRef> {
        let address = self.pinned.lock().allocate(size, permanent, &self.marks)?;
        Some(self.stamp_logged(address, class, Header::WATCHED))
    }

    /// The pinned object that has this address in it.
    pub fn pinned_around(&self, address: usize) -> ObjRef {
        object_at(self.pinned.lock().around(address))
    }

    /// The next pause then looks at its class and at whatever it is filled with, although it may be marked already.
    fn stamp_logged(&self, address: usize, class: u32, watching: u64) -> ObjRef {
        let written = Written { object: stamp(address, Header::new(class).0 | watching), slot: address + ARRAY_BASE };
        // SAFETY: if it is carded, that is its first slot.
        if unsafe { written.claim() } {
            self.log([written]);
        }
        written.object
    }
}
