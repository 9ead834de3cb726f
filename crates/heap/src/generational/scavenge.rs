//! The minor collection: copies the live young objects to a survivor space or to the old space.

use super::cards::{self, Cards};
use super::spaces::Spaces;
use crate::interface::Roots;
use crate::trace::references::{self, ReferenceLayout, Tracer};
use crate::trace::{self, Root, Slot, object_at};
use crate::workers::{self, Exchange, Tasks};
use davit_abi::barrier::{Encoded, decode, encode};
use davit_abi::layout::Shape;
use davit_abi::space::METADATA;
use davit_abi::{Header, ObjRef};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How much of a space a thread takes at a time when several are copying.
const PORTION: usize = 32 << 10;
/// The most dirty memory in one task.
const LARGEST_WINDOW: usize = 64 << 10;
/// What frames refer to is what threads write most, and read most. So that none shares a cache line with another thread's,
/// this many each get their own.
const SEPARATED_ROOTS: usize = 1024;
const CACHE_LINE: usize = 64;

/// A space that is being copied to.
struct Destination {
    top: AtomicUsize,
    end: usize,
}

struct Scavenge<'a> {
    young_start: usize,
    to_start: usize,
    survivors: Destination,
    old: Destination,
    tenuring_age: u32,
    cards: &'a Cards,
    layout: ReferenceLayout,
    exchange: Exchange,
}

struct Scavenger<'a, const PARALLEL: bool> {
    shared: &'a Scavenge<'a>,
    young_start: usize,
    to: Range<usize>,
    /// The unused parts of this thread's portions.
    survivors: Range<usize>,
    old: Range<usize>,
    /// Copies whose fields still refer to the spaces being emptied. Last in, first out keeps relatives together.
    unscanned: Vec<Encoded>,
    discovered: Vec<ObjRef>,
}

/// Returns how many bytes it copied.
pub fn run(spaces: &mut Spaces, roots: &mut dyn Roots, threads: usize, poison: bool) -> usize {
    if threads > 1 {
        run_with::<true>(spaces, roots, threads, poison)
    } else {
        run_with::<false>(spaces, roots, 1, poison)
    }
}

fn run_with<const PARALLEL: bool>(spaces: &mut Spaces, roots: &mut dyn Roots, threads: usize, poison: bool) -> usize {
    let dirty_pinned = cards::take_dirty(spaces.pinned.range());
    let dirty_old =
        cards::take_dirty(spaces.old.range()).into_iter().flat_map(|run| workers::pieces(run, LARGEST_WINDOW));
    let dirty_old = Tasks::new(dirty_old.collect());
    let shared = Scavenge {
        young_start: spaces.eden.start,
        to_start: spaces.to.start,
        survivors: Destination { top: spaces.to.start.into(), end: spaces.to.start + spaces.sizing.survivor() },
        old: Destination { top: spaces.old.top.into(), end: spaces.eden.start },
        tenuring_age: spaces.sizing.tenuring_age,
        cards: &spaces.cards,
        layout: spaces.references,
        exchange: Exchange::default(),
    };
    let mut first = Scavenger::<PARALLEL>::new(&shared);
    let mut separated = 0..SEPARATED_ROOTS;
    for root in Root::all(roots.slots(), &mut spaces.pending) {
        if first.is_condemned(root.target()) {
            root.set(first.evacuate(root.target()));
            if separated.next().is_some() {
                first.end_cache_lines();
            }
        }
    }
    for window in dirty_pinned {
        spaces.pinned.overlapping(window.clone()).for_each(|object| first.scan_old(object_at(object), window.clone()));
    }
    let first = parking_lot::Mutex::new(Some(first));
    let mut scavengers = workers::run(threads, || {
        let mut scavenger = first.lock().take().unwrap_or_else(|| Scavenger::new(&shared));
        scavenger.work(&dirty_old);
        scavenger
    });
    let mut last = scavengers.pop().expect("this thread took part");
    for mut other in scavengers {
        last.discovered.append(&mut other.discovered);
        other.retire();
    }
    shared.exchange.close();
    spaces.pending = references::process(&mut last, spaces.references, spaces.pending);
    roots.sweep(false, &|object| last.survivor(object.address()).map(object_at));
    last.retire();

    let (old_top, to_top) = (shared.old.top.load(Relaxed), shared.survivors.top.load(Relaxed));
    let copied = (old_top - spaces.old.top) + (to_top - spaces.to.start);
    spaces.old.set_top(old_top);
    spaces.to.set_top(to_top);
    spaces.eden.truncate(spaces.eden.start, poison);
    spaces.from.truncate(spaces.from.start, poison);
    std::mem::swap(&mut spaces.from, &mut spaces.to);
    copied
}

impl Destination {
    fn take(&self, size: usize) -> Option<Range<usize>> {
        let start =
            self.top.fetch_update(Relaxed, Relaxed, |top| Some(top + size).filter(|&top| top <= self.end)).ok()?;
        Some(start..start + size)
    }

    /// False when something has been taken after it.
    fn give_back(&self, unused: &Range<usize>) -> bool {
        unused.is_empty() || self.top.compare_exchange(unused.end, unused.start, Relaxed, Relaxed).is_ok()
    }
}

impl<'a, const PARALLEL: bool> Scavenger<'a, PARALLEL> {
    fn new(shared: &'a Scavenge<'a>) -> Self {
        let (young_start, to) = (shared.young_start, shared.to_start..shared.survivors.end);
        Scavenger { shared, young_start, to, survivors: 0..0, old: 0..0, unscanned: Vec::new(), discovered: Vec::new() }
    }

    fn work(&mut self, dirty_old: &Tasks<Range<usize>>) {
        self.shared.exchange.join();
        while let Some(window) = dirty_old.take() {
            self.shared.cards.for_objects_in(window.clone(), |object| self.scan_old(object, window.clone()));
            self.drain();
        }
        self.drain();
        while self.shared.exchange.refill(&mut self.unscanned) {
            self.drain();
        }
    }

    fn retire(&mut self) {
        self.shared.survivors.give_back(&self.survivors);
        self.discard_old(self.old.clone());
    }

    /// Has the next copy start a cache line.
    fn end_cache_lines(&mut self) {
        let next_line = |portion: &Range<usize>| portion.start.next_multiple_of(CACHE_LINE).min(portion.end);
        let gap = self.old.start..next_line(&self.old);
        (self.survivors.start, self.old.start) = (next_line(&self.survivors), gap.end);
        if !gap.is_empty() {
            self.shared.cards.record_gap(gap);
        }
    }

    fn discard_old(&self, unused: Range<usize>) {
        if !self.shared.old.give_back(&unused) {
            self.shared.cards.record_gap(unused);
        }
    }

    #[inline(always)]
    fn is_condemned(&self, address: usize) -> bool {
        address >= self.young_start && !self.to.contains(&address)
    }

    fn survivor(&self, address: usize) -> Option<usize> {
        if !self.is_condemned(address) {
            return Some(address);
        }
        let header = object_at(address).header();
        header.has(Header::MOVED).then(|| decode(header.upper()))
    }

    /// Makes the portion of the survivor space hold `size` bytes, if the space has room.
    #[cold]
    fn renew_survivors(&mut self, size: usize) -> bool {
        if self.shared.survivors.top.load(Relaxed) + size.max(PORTION) > self.to.end {
            return false;
        }
        self.shared.survivors.give_back(&self.survivors);
        self.survivors = self.shared.survivors.take(size.max(PORTION)).unwrap_or(0..0);
        !self.survivors.is_empty()
    }

    #[cold]
    fn renew_old(&mut self, size: usize) {
        self.discard_old(self.old.clone());
        self.old = self.shared.old.take(size.max(PORTION)).expect("the old space has a reserve for promotion");
    }

    #[inline(always)]
    fn evacuate(&mut self, address: usize) -> usize {
        let object = object_at(address);
        let header = object.header();
        if header.has(Header::MOVED) {
            return decode(header.upper());
        }
        debug_assert!(METADATA.contains(&(header.class_address() as usize)), "{address:#x} has no class");
        let (size, shape) = trace::size_and_shape(object, header);
        let stays_young = header.age() < self.shared.tenuring_age
            && (self.survivors.start + size <= self.survivors.end || self.renew_survivors(size));
        if !stays_young && self.old.start + size > self.old.end {
            self.renew_old(size);
        }
        let copy = if stays_young { self.survivors.start } else { self.old.start };
        // Only the thread whose forwarding stands goes on to copy, and to scan the copy.
        let forwarding = Header(Header::MOVED).with_upper(encode(copy)).0;
        if !PARALLEL {
            object.mark_word().store(forwarding, Relaxed);
        } else if let Err(winner) = object.mark_word().compare_exchange(header.0, forwarding, Relaxed, Relaxed) {
            return decode(Header(winner).upper());
        }
        // SAFETY: `copy` is fresh space of the object's size.
        unsafe { copy_fields(address, copy, size) };
        if stays_young {
            self.survivors.start += size;
        } else {
            self.old.start += size;
            self.shared.cards.record_object(copy, size);
        }
        object_at(copy).mark_word().store(if stays_young { header.aged() } else { header }.0, Relaxed);
        if shape != Shape::Primitives {
            self.unscanned.push(encode(copy));
        }
        copy
    }

    #[inline(always)]
    fn update(&mut self, slot: Slot) {
        let target = slot.target();
        if target >= self.young_start {
            let copy = if self.to.contains(&target) { target } else { self.evacuate(target) };
            self.store(slot, copy);
        }
    }

    /// An old reference object holds its referent until a full collection.
    fn scan_old(&mut self, object: ObjRef, window: Range<usize>) {
        trace::for_slots_near(object, window, |slot| self.update(slot));
        if trace::is_reference(object.class().shape) {
            self.update(Slot::of(object, self.shared.layout.referent));
        }
    }

    fn drain(&mut self) {
        while let Some(encoded) = self.unscanned.pop() {
            let object = object_at(decode(encoded));
            trace::for_each_slot(
                object,
                #[inline(always)]
                |slot| self.update(slot),
            );
            if trace::is_reference(object.class().shape) {
                self.discover(object);
            }
            if PARALLEL {
                self.shared.exchange.offer(&mut self.unscanned);
            }
        }
    }

    #[cold]
    fn discover(&mut self, reference: ObjRef) {
        let referent = Slot::of(reference, self.shared.layout.referent);
        if self.is_condemned(referent.target()) && !self.shared.layout.is_strong(reference, i64::MIN) {
            self.discovered.push(reference);
        } else {
            self.update(referent);
        }
    }
}

impl<const PARALLEL: bool> Tracer for Scavenger<'_, PARALLEL> {
    fn take_discovered(&mut self) -> Vec<ObjRef> {
        std::mem::take(&mut self.discovered)
    }

    fn reached(&mut self, slot: Slot) -> bool {
        let Some(copy) = self.survivor(slot.target()) else { return false };
        self.store(slot, copy);
        true
    }

    fn revive(&mut self, slot: Slot) {
        self.update(slot);
        self.drain();
    }

    #[inline(always)]
    fn store(&mut self, slot: Slot, target: usize) {
        slot.set(target);
        if slot.address() < self.young_start && target >= self.young_start {
            cards::dirty(slot.address());
        }
    }
}

/// Copies all but the header. Most objects are a few words, for which two overlapping moves beat a call to `memcpy`.
///
/// # Safety
/// Both ranges are mapped, and they do not overlap.
#[inline(always)]
unsafe fn copy_fields(from: usize, to: usize, size: usize) {
    let copy = |offset: usize, bytes: usize| {
        // SAFETY: the caller's promise.
        unsafe { std::ptr::copy_nonoverlapping((from + offset) as *const u8, (to + offset) as *mut u8, bytes) }
    };
    match size {
        ..16 => {}
        16..=24 => {
            copy(8, 8);
            copy(size - 8, 8);
        }
        25..=40 => {
            copy(8, 16);
            copy(size - 16, 16);
        }
        _ => copy(8, size - 8),
    }
}
