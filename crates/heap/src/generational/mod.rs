//! The generational collector, which stops the world.
//!
//! ```text
//! | pinned | old ...................... | eden | survivor | survivor |
//! ```
//!
//! Threads bump-allocate from buffers cut from eden. A minor collection copies what is live out of the young spaces,
//! and finds references into them by card marks. A full collection marks a side bitmap and slides every live object
//! to the bottom of the old space. Pinned objects never move, and are swept.

mod bitmap;
mod cards;
mod census;
mod compact;
mod mark;
mod pinned;
mod scavenge;
mod sizing;
mod space;
mod spaces;
mod verify;

use crate::interface::{Collection, Config, Report, Roots, Usage};
use crate::memory;
use crate::trace::references::ReferenceLayout;
use cards::Cards;
use davit_abi::ObjRef;
use davit_abi::layout::OBJECT_ALIGNMENT;
use davit_abi::space::{CARD_TABLE, HEAP, PINNED};
use parking_lot::Mutex;
use pinned::Pinned;
pub use pinned::PinnedUsage;
use sizing::Sizing;
use space::Space;
use spaces::Spaces;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

/// The largest heap that 32-bit references reach, after metadata, the young spaces and the room to empty them.
pub const MAX_HEAP: usize = 27 << 30;
const BUFFER_SIZE: usize = 32 << 10;
/// Less copying than this does not pay for starting a thread.
const BYTES_PER_THREAD: usize = 1 << 20;

pub struct Heap {
    config: Config,
    young_start: usize,
    eden_top: AtomicUsize,
    eden_end: AtomicUsize,
    spaces: Mutex<Spaces>,
}

impl Heap {
    /// Reserves the fixed address ranges, so a process can have one heap only.
    pub fn new(config: Config) -> io::Result<Heap> {
        assert!(config.max_size <= MAX_HEAP);
        let sizing = Sizing::new(&config);
        let (eden_size, survivor_size) = sizing.reservations();
        // A collection may promote the whole of the young spaces into a full old space, and leave as much in gaps.
        let old_size = (config.max_size + 2 * (eden_size + survivor_size)).next_multiple_of(memory::HUGE_PAGE);
        let young_start = HEAP.start + old_size;
        let from_start = young_start + eden_size;
        let end = from_start + 2 * survivor_size;
        assert!(end <= HEAP.end);
        memory::reserve(CARD_TABLE)?;
        memory::reserve(PINNED.start..end)?;
        memory::prefer_huge_pages(HEAP.start + memory::HUGE_PAGE..from_start);
        memory::prefer_huge_pages(from_start + memory::HUGE_PAGE..from_start + survivor_size);
        memory::prefer_huge_pages(from_start + survivor_size + memory::HUGE_PAGE..end);
        Ok(Heap {
            config,
            young_start,
            eden_top: young_start.into(),
            eden_end: (young_start + sizing.eden).into(),
            spaces: Mutex::new(Spaces {
                pinned: Pinned::new(),
                old: Space::at(HEAP.start),
                eden: Space::at(young_start),
                from: Space::at(from_start),
                to: Space::at(from_start + survivor_size),
                cards: Cards::new(young_start)?,
                sizing,
                references: ReferenceLayout::default(),
                pending: 0,
                last_copied: 0,
                marks: bitmap::Bitmap::new(end)?,
            }),
        })
    }

    pub fn set_reference_layout(&self, layout: ReferenceLayout) {
        self.spaces.lock().references = layout;
    }

    pub fn max_size(&self) -> usize {
        self.config.max_size
    }

    pub fn is_young(&self, object: ObjRef) -> bool {
        object.address() >= self.young_start
    }

    /// Whether the last collection left too little room to go on with.
    pub fn is_exhausted(&self) -> bool {
        self.eden_end.load(Relaxed) == self.young_start
    }

    /// A zeroed allocation buffer of at least `needed` bytes.
    pub fn allocate_buffer(&self, needed: usize) -> Option<Range<usize>> {
        let eden_size = self.eden_end.load(Relaxed) - self.young_start;
        self.take_from_eden(needed.max(BUFFER_SIZE.min((eden_size / 128) & !7)))
    }

    /// Zeroed memory for one object, which must get its header before the next collection. After `collected` it may
    /// take all that is left of the heap.
    pub fn allocate(&self, size: usize, collected: bool) -> Option<usize> {
        if size <= (self.eden_end.load(Relaxed) - self.young_start) / 2 {
            return self.take_from_eden(size).map(|range| range.start);
        }
        self.allocate_old(size, collected)
    }

    /// As `allocate`, but never in eden.
    pub fn allocate_old(&self, size: usize, collected: bool) -> Option<usize> {
        let mut spaces = self.spaces.lock();
        let wanted = spaces.old.used() + size;
        if !spaces.sizing.admits_old(wanted, collected) {
            return None;
        }
        let start = spaces.old.allocate_zeroed(size);
        spaces.cards.record_object(start, size);
        Some(start)
    }

    fn take_from_eden(&self, size: usize) -> Option<Range<usize>> {
        debug_assert!(size.is_multiple_of(OBJECT_ALIGNMENT));
        let end = self.eden_end.load(Relaxed);
        let start =
            self.eden_top.fetch_update(Relaxed, Relaxed, |top| Some(top + size).filter(|&top| top <= end)).ok()?;
        // SAFETY: the exchange gave this range to this thread alone.
        unsafe { memory::fill(start..start + size, 0) };
        Some(start..start + size)
    }

    /// Zeroed memory for an object that never moves. A `permanent` one is a root.
    pub fn allocate_pinned(&self, size: usize, permanent: bool) -> Option<usize> {
        self.spaces.lock().pinned.allocate(size, permanent)
    }

    pub fn pinned_usage(&self) -> PinnedUsage {
        self.spaces.lock().pinned.usage
    }

    pub fn usage(&self) -> Usage {
        self.usage_of(&self.spaces.lock())
    }

    /// For a crash report, which must not wait for a lock.
    pub fn try_usage(&self) -> Option<Usage> {
        self.spaces.try_lock().map(|spaces| self.usage_of(&spaces))
    }

    fn usage_of(&self, spaces: &Spaces) -> Usage {
        let young_used = self.eden_top.load(Relaxed) - self.young_start + spaces.from.used();
        let capacity = spaces.sizing.capacity().max(young_used + spaces.old.used()).min(self.config.max_size);
        Usage { used: (young_used + spaces.old.used()).min(capacity), capacity, young_used }
    }

    pub fn has_pending_references(&self) -> bool {
        self.spaces.lock().pending != 0
    }

    /// The references that have been cleared since the last call, chained through `discovered`.
    pub fn take_pending_references(&self) -> Option<ObjRef> {
        // SAFETY: collections keep the head up to date.
        unsafe { ObjRef::from_address(std::mem::take(&mut self.spaces.lock().pending)) }
    }

    /// Collects, leaving room if it can for an object of `needed` bytes. `clock` is `SoftReference.clock`.
    ///
    /// # Safety
    /// Every other thread that uses the heap is stopped, no allocation buffer is used again, and `roots` is complete.
    pub unsafe fn collect(&self, kind: Collection, needed: usize, clock: i64, roots: &mut dyn Roots) -> Report {
        let started = Instant::now();
        let spaces = &mut *self.spaces.lock();
        let before = self.usage_of(spaces);
        spaces.eden.set_top(self.eden_top.load(Relaxed));
        spaces.debug_assert_sound();
        if self.config.verify {
            verify::check(spaces, roots, "before");
        }
        // Stress runs are small, and should exercise the parallel code too.
        let per_thread = if self.config.poison { 16 << 10 } else { BYTES_PER_THREAD };
        let threads_for = |bytes: usize| (bytes / per_thread).clamp(1, self.config.threads);
        let large = if needed > spaces.sizing.eden / 2 { needed } else { 0 };
        let mut full = kind != Collection::Minor || !spaces.sizing.admits_old(spaces.old.used() + large, false);
        if !full {
            spaces.last_copied = scavenge::run(spaces, roots, threads_for(spaces.last_copied), self.config.poison);
            spaces.sizing.after_minor(started, spaces.old.used(), spaces.from.used());
            full = spaces.sizing.is_exhausted();
        }
        if full {
            let old_before = spaces.old.used();
            let lifetime = spaces.sizing.soft_reference_lifetime(self.config.soft_reference_millis);
            let idle = if kind == Collection::LastResort { -1 } else { lifetime };
            let threads = threads_for(spaces.old.used() / 4 + spaces.last_copied);
            let mark = if threads > 1 { mark::run::<true> } else { mark::run::<false> };
            mark(spaces, roots, clock.saturating_sub(idle), threads);
            compact::run(spaces, roots, threads, self.config.poison);
            spaces.sizing.after_full(old_before, spaces.old.used(), kind == Collection::Full);
            spaces.old.release_beyond(spaces.sizing.old_limit);
            spaces.from.release_beyond(0);
            spaces.to.release_beyond(0);
        }
        spaces.eden.release_beyond(spaces.sizing.eden);
        spaces.debug_assert_sound();
        debug_assert_eq!(spaces.eden.used(), 0, "a collection empties eden");
        self.eden_top.store(self.young_start, Relaxed);
        self.eden_end.store(self.young_start + spaces.sizing.eden, Relaxed);
        if self.config.verify {
            verify::check(spaces, roots, "after");
        }
        Report { full, before, after: self.usage_of(spaces), pause: started.elapsed() }
    }
}
