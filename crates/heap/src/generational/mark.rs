//! Marks the old objects that grey ones lead to, while the program runs or in a pause.
//!
//! An object is marked as it is scanned. Two threads may both do that, which is harmless. The program may then store into
//! it the only reference to another, but then the barrier logs it, and the next pause shades what it refers to. So marking is
//! complete when nothing is grey *in* a pause, after that pause's scavenge.

use super::old::evacuation::Batch;
use super::state::{Heap, Phase};
use crate::memory::{self, Setter};
use crate::trace::{self, Slot, object_at};
use crate::workers::{Span, Work};
use davit_abi::layout::{OBJECT_ALIGNMENT, Shape};
use davit_abi::{Header, ObjRef};
use std::sync::atomic::Ordering::Relaxed;

/// A larger array is marked in parts of this size, or many times that if it has no references.
const SPAN: usize = 8 << 10;
const PRIMITIVE_SPAN: usize = 1 << 20;
/// How many objects are on their way into the cache.
const PREFETCHED: usize = 16;
/// How many objects are scanned between two looks at the rest of the world.
const BURST: usize = 512;
const BYTES_BETWEEN_LANDMARKS: usize = 1 << 20;

struct Marker<'a> {
    heap: &'a Heap,
    young_start: usize,
    notes_slots: bool,
    grey: Work,
    traced: usize,
    /// The last object that was marked.
    newest: usize,
    suspects: Vec<ObjRef>,
    noted: Vec<(Batch, Slot)>,
}

/// Returns when nothing is grey, or `should_stop` has said so.
pub fn run(heap: &Heap, threads: usize, should_stop: &(dyn Fn() -> bool + Sync)) {
    heap.workers.run(threads, || {
        let (grey, suspects, noted) = Default::default();
        let (young_start, notes_slots) = (heap.young_start, heap.evacuation.is_planned());
        Marker { heap, young_start, notes_slots, grey, traced: 0, newest: 0, suspects, noted }.work(should_stop);
    });
}

impl Marker<'_> {
    fn work(mut self, should_stop: &dyn Fn() -> bool) {
        let exchange = &self.heap.marking.grey;
        exchange.join();
        while !self.grey.is_empty() || exchange.refill(&mut self.grey, should_stop) {
            self.scan_burst();
            exchange.offer(&mut self.grey);
            if self.traced >= BYTES_BETWEEN_LANDMARKS {
                self.report();
                self.heap.marking.landmarks.lock().push(self.newest);
            }
            if should_stop() {
                exchange.leave(std::mem::take(&mut self.grey));
                break;
            }
        }
        self.report();
    }

    fn report(&mut self) {
        let marking = &self.heap.marking;
        marking.traced.fetch_add(std::mem::take(&mut self.traced), Relaxed);
        marking.suspects.lock().append(&mut self.suspects);
        self.heap.evacuation.note(&mut self.noted);
    }

    fn scan_burst(&mut self) {
        if self.grey.objects.is_empty() {
            return self.scan_span();
        }
        let (mut coming, mut fetched, mut scanned) = ([0; PREFETCHED], 0, 0);
        let mut marks = Setter::new(&self.heap.marks);
        loop {
            while fetched < (scanned + PREFETCHED).min(BURST)
                && let Some(address) = self.grey.objects.pop()
            {
                memory::prefetch(address);
                self.heap.marks.prefetch(address);
                coming[fetched % PREFETCHED] = address;
                fetched += 1;
            }
            if scanned == fetched {
                return;
            }
            self.scan(coming[scanned % PREFETCHED], &mut marks);
            scanned += 1;
        }
    }

    #[inline(always)]
    fn scan(&mut self, address: usize, marks: &mut Setter<{ OBJECT_ALIGNMENT.ilog2() }>) {
        if marks.has(address) {
            return;
        }
        let object = object_at(address);
        let (size, shape) = trace::size_and_shape(object, object.header());
        let is_in_parts = size > SPAN && shape >= Shape::References;
        marks.set(address..address + if is_in_parts { OBJECT_ALIGNMENT } else { size });
        self.newest = address;
        let mirror = trace::kept_mirror(object.class());
        if mirror != 0 && !marks.has(mirror) {
            self.grey.objects.push(mirror);
        }
        if is_in_parts {
            return self.grey.spans.push(Span { array: address, addresses: address..address + size });
        }
        self.traced += size;
        trace::for_each_slot(
            object,
            #[inline(always)]
            |slot| self.follow(slot),
        );
        if trace::is_reference(shape) {
            self.scan_referent(object);
        }
    }

    #[inline(never)]
    fn scan_span(&mut self) {
        let has_references = |span: &Span| object_at(span.array).class().shape == Shape::References;
        let size = if self.grey.spans.last().is_some_and(has_references) { SPAN } else { PRIMITIVE_SPAN };
        let Some(span) = self.grey.take_span(size) else { return };
        self.heap.marks.set(span.addresses.clone());
        (self.traced, self.newest) = (self.traced + span.addresses.len(), span.array);
        if has_references(&span) {
            trace::for_each_element(object_at(span.array), span.addresses, |slot| self.follow(slot));
        }
    }

    /// A young object is the next pause's business.
    #[inline(always)]
    fn follow(&mut self, slot: Slot) {
        let target = slot.target();
        if target.wrapping_sub(1) < self.young_start - 1 {
            self.grey.objects.push(target);
            self.note(slot, target);
        }
    }

    #[inline(always)]
    fn note(&mut self, slot: Slot, target: usize) {
        if self.notes_slots
            && let batch @ 1.. = self.heap.evacuation.batch_of(target)
        {
            self.noted.push((batch, slot));
        }
    }

    #[cold]
    fn scan_referent(&mut self, reference: ObjRef) {
        let (heap, slot) = (self.heap, Slot::referent(reference));
        let is_late = reference.class().shape == Shape::FinalReference && heap.phase() == Phase::Reviving;
        let is_strong = is_late || heap.reference_layout().is_strong(reference, heap.marking.soft_cutoff.load(Relaxed));
        let referent = slot.target();
        if is_strong || !heap.is_unmarked(referent) {
            return self.follow(slot);
        }
        if !Header(reference.mark_word().fetch_or(Header::SUSPECT, Relaxed)).has(Header::SUSPECT) {
            self.suspects.push(reference);
        }
        self.note(slot, referent);
    }
}
