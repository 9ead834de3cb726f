//! The minor collection: copies the live young objects to a survivor space or to the old space.

use crate::cards::{self, Cards};
use crate::references::{self, ReferenceLayout, Tracer};
use crate::trace::{self, Root, Slot, object_at};
use crate::{Roots, Spaces};
use davit_abi::layout::Shape;
use davit_abi::space::REFERENCE_SHIFT;
use davit_abi::{Header, ObjRef};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

struct Scavenger<'a> {
    young_start: usize,
    to: Range<usize>,
    to_top: usize,
    old_top: usize,
    tenuring_age: u32,
    cards: &'a mut Cards,
    layout: ReferenceLayout,
    /// Copies whose fields still refer to the spaces being emptied. Last in, first out keeps relatives together.
    unscanned: Vec<ObjRef>,
    discovered: Vec<ObjRef>,
}

pub fn run(spaces: &mut Spaces, roots: &mut dyn Roots, poison: bool) {
    let dirty_pinned = cards::take_dirty(spaces.pinned.range());
    let dirty_old = cards::take_dirty(spaces.old.range());
    let mut scavenger = Scavenger {
        young_start: spaces.eden.start,
        to: spaces.to.start..spaces.to.start + spaces.sizing.survivor(),
        to_top: spaces.to.start,
        old_top: spaces.old.top,
        tenuring_age: spaces.sizing.tenuring_age,
        cards: &mut spaces.cards,
        layout: spaces.references,
        unscanned: Vec::with_capacity(1024),
        discovered: Vec::new(),
    };
    for root in Root::all(roots.slots(), &mut spaces.pending) {
        if scavenger.is_condemned(root.target()) {
            root.set(scavenger.evacuate(root.target()));
        }
    }
    for window in dirty_pinned {
        for object in spaces.pinned.overlapping(window.clone()) {
            scavenger.scan_old(object_at(object), window.clone());
        }
    }
    scavenger.drain();
    for window in dirty_old {
        let mut address = scavenger.cards.object_covering(window.start);
        while address < window.end {
            scavenger.scan_old(object_at(address), window.clone());
            address += object_at(address).size();
        }
        scavenger.drain();
    }
    spaces.pending = references::process(&mut scavenger, spaces.references, spaces.pending);
    roots.sweep(false, &|object| scavenger.survivor(object.address()).map(object_at));

    spaces.old.set_top(scavenger.old_top);
    spaces.to.set_top(scavenger.to_top);
    spaces.eden.truncate(spaces.eden.start, poison);
    spaces.from.truncate(spaces.from.start, poison);
    std::mem::swap(&mut spaces.from, &mut spaces.to);
}

impl Scavenger<'_> {
    #[inline(always)]
    fn is_condemned(&self, address: usize) -> bool {
        address >= self.young_start && !self.to.contains(&address)
    }

    fn survivor(&self, address: usize) -> Option<usize> {
        if !self.is_condemned(address) {
            return Some(address);
        }
        let header = object_at(address).header();
        header.has(Header::MOVED).then(|| (header.upper() as usize) << REFERENCE_SHIFT)
    }

    #[inline(always)]
    fn evacuate(&mut self, address: usize) -> usize {
        let object = object_at(address);
        let mut header = object.header();
        if header.has(Header::MOVED) {
            return (header.upper() as usize) << REFERENCE_SHIFT;
        }
        let (size, shape) = (object.size(), object.class().shape);
        let copy;
        if header.age() < self.tenuring_age && self.to_top + size <= self.to.end {
            header = header.aged();
            copy = self.to_top;
            self.to_top += size;
        } else {
            copy = self.old_top;
            self.old_top += size;
            self.cards.record_object(copy, size);
        }
        // SAFETY: `copy` is fresh space of the object's size.
        unsafe { copy_object(address, copy, size) };
        object_at(copy).mark_word().store(header.0, Relaxed);
        object.mark_word().store(Header(Header::MOVED).with_upper((copy >> REFERENCE_SHIFT) as u32).0, Relaxed);
        if shape != Shape::Primitives {
            self.unscanned.push(object_at(copy));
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
            self.update(Slot::of(object, self.layout.referent));
        }
    }

    fn drain(&mut self) {
        while let Some(object) = self.unscanned.pop() {
            trace::for_each_slot(
                object,
                #[inline(always)]
                |slot| self.update(slot),
            );
            if trace::is_reference(object.class().shape) {
                self.discover(object);
            }
        }
    }

    #[cold]
    fn discover(&mut self, reference: ObjRef) {
        let referent = Slot::of(reference, self.layout.referent);
        if self.is_condemned(referent.target()) && !self.layout.is_strong(reference, i64::MIN) {
            self.discovered.push(reference);
        } else {
            self.update(referent);
        }
    }
}

impl Tracer for Scavenger<'_> {
    fn take_discovered(&mut self) -> Vec<ObjRef> {
        std::mem::take(&mut self.discovered)
    }

    fn reached(&mut self, slot: Slot) -> bool {
        self.survivor(slot.target()).map(|copy| self.store(slot, copy)).is_some()
    }

    fn revive(&mut self, slot: Slot) {
        self.update(slot);
        self.drain();
    }

    #[inline(always)]
    fn store(&mut self, slot: Slot, target: usize) {
        slot.set(target);
        if slot.0 < self.young_start && target >= self.young_start {
            cards::dirty(slot.0);
        }
    }
}

/// Most objects are a few words, for which two overlapping moves beat a call to `memcpy`.
///
/// # Safety
/// Both ranges are mapped, and they do not overlap.
#[inline(always)]
unsafe fn copy_object(from: usize, to: usize, size: usize) {
    let copy = |offset: usize, bytes: usize| {
        // SAFETY: the caller's promise.
        unsafe { std::ptr::copy_nonoverlapping((from + offset) as *const u8, (to + offset) as *mut u8, bytes) }
    };
    match size {
        ..16 => copy(0, 8),
        16..=32 => {
            copy(0, 16);
            copy(size - 16, 16);
        }
        33..=64 => {
            copy(0, 32);
            copy(size - 32, 32);
        }
        _ => copy(0, size),
    }
}
