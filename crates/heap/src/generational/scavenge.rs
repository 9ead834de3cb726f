//! What every pause does: copies the live young objects to a survivor space or to the old space.
//!
//! It meets every reference that the marker could have missed: those in roots, in young objects, and in logged ones. So
//! during a cycle it also *shades* the old objects that these lead to, which hands them to the marker, and what it
//! promotes is marked. It moves a batch of old blocks as it moves the young spaces.

use super::allocate::watching;
use super::old::blocks::BLOCK;
use super::old::evacuation::Batch;
use super::old::holes::Holes;
use super::state::Heap;
use super::young::sizing::Copied;
use super::young::space::Space;
use crate::interface::Roots;
use crate::memory;
use crate::trace::references::ReferenceLayout;
use crate::trace::{self, Root, Slot, object_at};
use crate::workers::{Exchange, Span, Tasks, Work};
use davit_abi::barrier::Written;
use davit_abi::layout::Shape;
use davit_abi::space::LOW;
use davit_abi::{Header, ObjRef};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// How much of a survivor space a thread takes at a time.
const PORTION: usize = 16 << 10;
/// A larger array is scanned in parts of this size.
const SPAN: usize = 4 << 10;
/// How many entries of the log, or slots, a thread takes at a time.
const TASK: usize = 16;
/// What frames refer to is what threads write most, and read most. So that none shares a cache line with another thread's,
/// this many each get their own.
const SEPARATED_ROOTS: usize = 1024;
const CACHE_LINE: usize = 64;
/// Objects that were allocated together mostly survive together, but are not reached in an order that the processor can
/// foresee. So this much is fetched around one that is copied, if the neighbourhood before has been dense.
const NEIGHBOURHOOD: usize = 2048;
const DENSE: usize = 256;
/// The targets of so many bytes of an array are fetched at once.
const STRIDE: usize = 128;

pub struct Plan<'a> {
    pub to: &'a Space,
    /// Objects of this age are promoted.
    pub tenuring_age: u32,
    /// A full collection follows, which is to judge all references.
    pub keeps_referents: bool,
    /// The old blocks to empty, with the slots of old objects that may refer into them.
    pub batch: Option<(Batch, Vec<Slot>)>,
    pub threads: usize,
}

struct Scavenge<'a> {
    heap: &'a Heap,
    plan: Plan<'a>,
    layout: ReferenceLayout,
    logged: Tasks<Written>,
    noted: Tasks<Slot>,
    exchange: Exchange,
}

struct Scavenger<'a, const PARALLEL: bool> {
    shared: &'a Scavenge<'a>,
    young_start: usize,
    to: Range<usize>,
    tenuring_age: u32,
    /// 0 if no old block is being emptied.
    batch: Batch,
    shades: bool,
    /// Whether references to old objects matter: it shades, or an evacuation is planned.
    heeds_old: bool,
    /// The unused part of this thread's portion.
    survivors: Range<usize>,
    holes: Holes,
    /// Where the newest copies have come from, and how many bytes they are.
    neighbourhood: usize,
    harvest: usize,
    /// Copies whose fields still refer to the spaces being emptied. Last in, first out keeps relatives together.
    unscanned: Work,
    discovered: Vec<ObjRef>,
    /// The old objects that still refer to young ones.
    logged: Vec<Written>,
    shaded: Vec<usize>,
    noted: Vec<(Batch, Slot)>,
    copied: Copied,
}

pub fn run(heap: &Heap, plan: Plan, roots: &mut dyn Roots) -> Copied {
    // An array that must stay is forwarded to itself meanwhile.
    let stays = |array: &&ObjRef| heap.is_young(**array) && !plan.to.reserved.contains(&array.address());
    let headers = Vec::from_iter(roots.held().iter().filter(stays).map(|&array| (array, array.header())));
    headers.iter().for_each(|(array, _)| array.mark_word().store(Header::moved_to(array.address()).0, Relaxed));
    let run = if plan.threads > 1 { run_with::<true> } else { run_with::<false> };
    let copied = run(heap, plan, roots);
    headers.iter().for_each(|(array, header)| array.mark_word().store(header.0, Relaxed));
    copied
}

fn run_with<const PARALLEL: bool>(heap: &Heap, mut plan: Plan, roots: &mut dyn Roots) -> Copied {
    let mut logged = std::mem::take(&mut *heap.log.lock());
    // An object that moves is scanned whole, and its entries would lead to what it has left behind.
    let batch = plan.batch.as_ref().map_or(0, |batch| batch.0);
    let leaving = Vec::from_iter(logged.extract_if(.., |entry| is_leaving(heap, batch, entry.object.address())));
    leaving.iter().for_each(|&entry| forget(entry));
    let logged = Tasks::new(logged);
    let noted = Tasks::new(plan.batch.as_mut().map(|(_, slots)| std::mem::take(slots)).unwrap_or_default());
    let shared = Scavenge { heap, plan, layout: heap.reference_layout(), logged, noted, exchange: Exchange::default() };
    let mut pending = heap.pending.lock();
    let mut first = Scavenger::<PARALLEL>::new(&shared);
    first.scan_roots(roots, &mut pending);
    leaving.iter().for_each(|entry| _ = first.evacuate(entry.object.address()));
    let first = Mutex::new(Some(first));
    let mut scavengers = heap.workers.run(shared.plan.threads, || {
        let mut scavenger = first.lock().take().unwrap_or_else(|| Scavenger::new(&shared));
        scavenger.work();
        scavenger
    });
    let mut last = scavengers.pop().expect("this thread took part");
    scavengers.iter_mut().for_each(|other| last.discovered.append(&mut other.discovered));
    last.judge_references(&mut pending);
    roots.sweep(false, &|object| last.survivor(object.address()).map(object_at));
    let add = |sum: Copied, part: Copied| Copied { all: sum.all + part.all, again: sum.again + part.again };
    scavengers.into_iter().chain([last]).map(Scavenger::retire).fold(Copied::default(), add)
}

/// Whether it is an old object that moves with the batch. A large one that only starts in a sparse block stays.
#[inline(always)]
fn is_leaving(heap: &Heap, batch: Batch, address: usize) -> bool {
    let is_small = |object: ObjRef| {
        let header = object.header();
        header.has(Header::MOVED) || trace::size_and_shape(object, header).0 <= BLOCK
    };
    batch != 0
        && address < heap.young_start
        && heap.evacuation.batch_of(address) == batch
        && is_small(object_at(address))
}

/// Has the barrier log the next store that an entry of the log has stood for.
#[inline(always)]
pub fn forget(entry: Written) {
    let header = entry.object.header();
    if header.has(Header::CARDED) {
        // SAFETY: the barrier has logged it so.
        unsafe { entry.card() }.store(0, Relaxed);
    } else {
        entry.object.mark_word().store(header.0 | Header::WATCHED, Relaxed);
    }
}

impl<'a, const PARALLEL: bool> Scavenger<'a, PARALLEL> {
    fn new(shared: &'a Scavenge<'a>) -> Self {
        let (heap, plan) = (shared.heap, &shared.plan);
        let mut holes = heap.holes.lock().pop().unwrap_or_default();
        holes.resume(&heap.old.lock());
        Scavenger {
            shared,
            young_start: heap.young_start,
            to: plan.to.reserved.clone(),
            tenuring_age: plan.tenuring_age,
            batch: plan.batch.as_ref().map_or(0, |batch| batch.0),
            shades: heap.phase().is_tracing(),
            heeds_old: heap.phase().is_tracing() || heap.evacuation.is_planned(),
            survivors: 0..0,
            holes,
            neighbourhood: 0,
            harvest: 0,
            unscanned: Work::default(),
            discovered: Vec::new(),
            logged: Vec::new(),
            shaded: Vec::new(),
            noted: Vec::new(),
            copied: Copied::default(),
        }
    }

    fn retire(mut self) -> Copied {
        let heap = self.shared.heap;
        self.copied.all -= self.survivors.len();
        self.shared.plan.to.give_back(self.survivors);
        let promoted = self.holes.suspend(&heap.marks);
        heap.holes.lock().push(self.holes);
        heap.old.lock().used += promoted;
        heap.log(self.logged);
        heap.marking.grey.put(Work { objects: self.shaded, spans: Vec::new() });
        heap.evacuation.note(&mut self.noted);
        Copied { all: self.copied.all + promoted, ..self.copied }
    }

    fn scan_roots(&mut self, roots: &dyn Roots, pending: &mut usize) {
        let mut separated = 0..SEPARATED_ROOTS;
        for root in Root::all(roots.slots(), pending) {
            if !self.is_condemned(root.target()) {
                self.shade(root.target());
                continue;
            }
            root.set(self.evacuate(root.target()));
            if separated.next().is_some() {
                self.survivors.start = self.survivors.start.next_multiple_of(CACHE_LINE).min(self.survivors.end);
                self.holes.align(CACHE_LINE);
            }
        }
        roots.pinned().iter().chain(roots.held()).for_each(|object| self.shade(object.address()));
    }

    fn work(&mut self) {
        let shared = self.shared;
        shared.exchange.join();
        while let Some(entries) = shared.logged.take(TASK) {
            entries
                .iter()
                .for_each(|entry| [entry.object.address(), entry.slot].into_iter().for_each(memory::prefetch));
            if self.shades {
                entries.iter().for_each(|entry| shared.heap.marks.prefetch(entry.object.address()));
            }
            entries.iter().for_each(|&entry| self.scan_logged(entry));
            self.drain();
        }
        while let Some(slots) = shared.noted.take(TASK) {
            slots.iter().for_each(|slot| memory::prefetch(slot.address()));
            for slot in slots {
                let target = slot.target();
                if self.is_leaving(target) {
                    slot.set(self.evacuate(target));
                }
            }
            self.drain();
        }
        self.drain();
        while shared.exchange.refill(&mut self.unscanned, || false) {
            self.drain();
        }
    }

    #[inline(always)]
    fn is_condemned(&self, address: usize) -> bool {
        if address >= self.young_start { !self.to.contains(&address) } else { self.is_leaving(address) }
    }

    #[inline(always)]
    fn is_leaving(&self, address: usize) -> bool {
        is_leaving(self.shared.heap, self.batch, address)
    }

    /// An old object that has not been reached may yet be alive.
    fn survivor(&self, address: usize) -> Option<usize> {
        let is_old = address < self.young_start;
        let copy =
            if is_old || self.is_condemned(address) { object_at(address).header().copy() } else { Some(address) };
        copy.or(is_old.then_some(address))
    }

    /// Makes the portion of the survivor space hold `size` bytes, if the space has room.
    #[cold]
    fn renew_survivors(&mut self, size: usize) -> bool {
        let Some(portion) = self.shared.plan.to.take(size.max(PORTION)) else {
            // The space is as good as full, and asking it again for each object would be slow.
            self.tenuring_age = if size <= PORTION { 0 } else { self.tenuring_age };
            return false;
        };
        self.copied.all += portion.len();
        self.survivors = portion;
        true
    }

    #[inline(never)]
    fn prefetch_neighbourhood(&self, address: usize) {
        memory::prefetch(address);
        (0..NEIGHBOURHOOD).step_by(CACHE_LINE).for_each(|offset| memory::prefetch(self.neighbourhood + offset));
    }

    #[inline(always)]
    fn evacuate(&mut self, address: usize) -> usize {
        if address.wrapping_sub(self.neighbourhood) >= NEIGHBOURHOOD {
            self.neighbourhood = address - NEIGHBOURHOOD / 4;
            if std::mem::take(&mut self.harvest) >= DENSE {
                self.prefetch_neighbourhood(address);
            }
        }
        let object = object_at(address);
        let header = object.header();
        if let Some(copy) = header.copy() {
            return copy;
        }
        debug_assert!(LOW.contains(&(header.class_address() as usize)), "{address:#x} has no class");
        let (size, shape) = trace::size_and_shape(object, header);
        let (heap, is_old) = (self.shared.heap, address < self.young_start);
        let stays_young = header.age() < self.tenuring_age
            && !is_old
            && (self.survivors.start + size <= self.survivors.end || self.renew_survivors(size));
        let copy = if stays_young { self.survivors.start } else { self.holes.propose(size, &heap.old, &heap.marks) };
        // Only the thread whose forwarding stands goes on to copy, and to scan the copy.
        let forwarding = Header::moved_to(copy).0;
        if !PARALLEL {
            object.mark_word().store(forwarding, Relaxed);
        } else if let Err(winner) = object.mark_word().compare_exchange(header.0, forwarding, Relaxed, Relaxed) {
            return Header(winner).copy().expect("only forwarding changes a condemned header");
        }
        // SAFETY: `copy` is fresh space of the object's size.
        unsafe { copy_fields(address, copy, size) };
        self.harvest += size;
        if stays_young {
            self.survivors.start += size;
        } else {
            self.holes.commit(size);
        }
        let new_header = if stays_young { header.aged().0 } else { header.0 | watching(shape, size) };
        object_at(copy).mark_word().store(new_header, Relaxed);
        if is_old {
            heap.marks.unset(address..address + size);
        } else if header.age() > 0 {
            self.copied.again += size;
        }
        if shape == Shape::References && size > SPAN {
            self.unscanned.spans.push(Span { array: copy, addresses: copy..copy + size });
        } else if shape != Shape::Primitives {
            self.unscanned.objects.push(copy);
        }
        copy
    }

    #[inline(always)]
    fn update(&mut self, holder: ObjRef, slot: Slot) {
        let target = slot.target();
        if target >= self.young_start {
            let copy = if self.to.contains(&target) { target } else { self.evacuate(target) };
            self.store(holder, slot, copy);
        } else if self.heeds_old && target != 0 {
            self.meet_old(slot, target);
        }
    }

    #[inline(always)]
    fn store(&mut self, holder: ObjRef, slot: Slot, target: usize) {
        slot.set(target);
        if target >= self.young_start && holder.address() < self.young_start {
            self.log(Written { object: holder, slot: slot.address() });
        }
    }

    #[inline(never)]
    fn log(&mut self, written: Written) {
        // SAFETY: the slot was found in the object.
        if unsafe { written.claim() } {
            self.logged.push(written);
        }
    }

    #[inline(always)]
    fn meet_old(&mut self, slot: Slot, target: usize) {
        self.shade(target);
        if self.shared.heap.evacuation.is_planned() {
            self.meet_candidate(slot, target);
        }
    }

    #[inline(never)]
    fn meet_candidate(&mut self, slot: Slot, target: usize) {
        let batch = self.shared.heap.evacuation.batch_of(target);
        if self.is_leaving(target) {
            slot.set(self.evacuate(target));
        } else if batch != 0 && slot.address() < self.young_start {
            self.noted.push((batch, slot));
        }
    }

    #[inline(always)]
    fn shade(&mut self, address: usize) {
        if self.shades && self.shared.heap.is_unmarked(address) {
            self.shaded.push(address);
        }
    }

    /// An old reference object holds a young referent.
    fn scan_logged(&mut self, entry: Written) {
        let object = entry.object;
        let heeded_old = self.heeds_old;
        self.heeds_old &= !(self.shades && self.is_unscanned(entry));
        let (header, class) = (object.header(), object.class());
        if self.heeds_old {
            self.shade(trace::kept_mirror(class));
        }
        forget(entry);
        if header.has(Header::CARDED) {
            trace::for_each_element(object, entry.window(), |slot| self.update(object, slot));
        } else {
            trace::for_each_slot(object, |slot| self.update(object, slot));
            if trace::is_reference(class.shape) {
                self.update_logged_referent(object);
            }
        }
        self.heeds_old = heeded_old;
    }

    /// Whether the marker has yet to scan what the entry stands for, if it lives at all.
    fn is_unscanned(&self, entry: Written) -> bool {
        let (object, marks) = (entry.object.address(), &self.shared.heap.marks);
        // A window may reach into a neighbour, so only the object's own mark can say that it lives.
        let is_card_unscanned = || marks.find(entry.window(), true) == entry.window().end;
        !marks.has(object) || (entry.object.header().has(Header::CARDED) && is_card_unscanned())
    }

    /// A suspect's referent is left for the cycle to judge.
    fn update_logged_referent(&mut self, reference: ObjRef) {
        let shaded = self.shades;
        self.shades &= !reference.header().has(Header::SUSPECT);
        self.update(reference, Slot::referent(reference));
        self.shades = shaded;
    }

    fn drain(&mut self) {
        loop {
            while let Some(address) = self.unscanned.objects.pop() {
                let object = object_at(address);
                trace::for_each_slot(
                    object,
                    #[inline(always)]
                    |slot| self.update(object, slot),
                );
                self.shade(trace::kept_mirror(object.class()));
                if trace::is_reference(object.class().shape) {
                    self.discover(object);
                }
                if PARALLEL {
                    self.shared.exchange.offer(&mut self.unscanned);
                }
            }
            let Some(span) = self.unscanned.take_span(SPAN) else { return };
            self.scan_span(span);
        }
    }

    #[inline(never)]
    fn scan_span(&mut self, span: Span) {
        let array = object_at(span.array);
        if PARALLEL {
            self.shared.exchange.offer(&mut self.unscanned);
        }
        self.shade(trace::kept_mirror(array.class()));
        for start in span.addresses.clone().step_by(STRIDE) {
            let stride = start..span.addresses.end.min(start + STRIDE);
            trace::for_each_element(array, stride.clone(), |slot| {
                memory::prefetch(slot.target().max(self.young_start))
            });
            trace::for_each_element(array, stride, |slot| self.update(array, slot));
        }
    }

    /// Only a young referent can be found dead here.
    #[cold]
    fn discover(&mut self, reference: ObjRef) {
        let referent = Slot::referent(reference);
        let is_strong = self.shared.plan.keeps_referents || self.shared.layout.is_strong(reference, i64::MIN);
        if referent.target() >= self.young_start && self.is_condemned(referent.target()) && !is_strong {
            self.discovered.push(reference);
        } else {
            self.update(reference, referent);
        }
    }

    /// In order of strength. What a finalizer needs may hold further references.
    fn judge_references(&mut self, pending: &mut usize) {
        let mut phantoms = Vec::new();
        while !self.discovered.is_empty() {
            let mut finalizable = Vec::new();
            for reference in std::mem::take(&mut self.discovered) {
                match reference.class().shape {
                    Shape::PhantomReference => phantoms.push(reference),
                    Shape::FinalReference => finalizable.extend(self.judge(reference, pending).then_some(reference)),
                    _ => _ = self.judge(reference, pending),
                }
            }
            finalizable.into_iter().for_each(|reference| self.update(reference, Slot::referent(reference)));
            self.drain();
        }
        phantoms.into_iter().for_each(|reference| _ = self.judge(reference, pending));
    }

    /// Says whether the referent has died.
    fn judge(&mut self, reference: ObjRef, pending: &mut usize) -> bool {
        let (layout, referent) = (self.shared.layout, Slot::referent(reference));
        let survivor = self.survivor(referent.target());
        match survivor {
            Some(copy) => self.store(reference, referent, copy),
            None => layout.enqueue(reference, pending, |slot, target| {
                slot.set(target);
                self.update(reference, slot);
            }),
        }
        survivor.is_none()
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
