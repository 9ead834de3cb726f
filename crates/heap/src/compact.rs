//! The full collection: marks, then slides every live object to the bottom of the old space.
//!
//! New addresses come from the bitmap alone, so headers stay as they are, and one pass both updates and moves.

use crate::bitmap::Bitmap;
use crate::references::{self, ReferenceLayout, Tracer};
use crate::trace::{self, Root, Slot, object_at};
use crate::{Roots, Spaces, cards};
use davit_abi::ObjRef;
use std::sync::atomic::Ordering::Relaxed;

struct Marker<'a> {
    marks: &'a mut Bitmap,
    layout: ReferenceLayout,
    soft_cutoff: i64,
    unscanned: Vec<u32>,
    discovered: Vec<ObjRef>,
}

pub fn run(spaces: &mut Spaces, roots: &mut dyn Roots, soft_cutoff: i64, poison: bool) {
    mark(spaces, roots, soft_cutoff);

    let movable = [spaces.old.range(), spaces.eden.range(), spaces.from.range()];
    let top = movable.iter().fold(spaces.old.start, |top, space| spaces.marks.plan(space.clone(), top));
    let marks = &spaces.marks;
    // Null, pinned objects and the old objects below the first gap all stay where they are.
    let first_gap = marks.find(spaces.old.range(), false);
    let forward = |address: usize| if address < first_gap { address } else { marks.destination(address) };
    let referent = spaces.references.referent;
    let update_fields = |object: ObjRef| {
        let update = |slot: Slot| {
            if slot.target() >= first_gap {
                slot.set(marks.destination(slot.target()));
            }
        };
        trace::for_each_slot(object, update);
        if trace::is_reference(object.class().shape) {
            update(Slot::of(object, referent));
        }
    };

    for root in Root::all(roots.slots(), &mut spaces.pending) {
        root.set(forward(root.target()));
    }
    cards::clean(spaces.pinned.range());
    cards::clean(spaces.old.start..spaces.old.top.max(top));
    spaces.pinned.sweep(|address| marks.is_marked(address));
    spaces.pinned.all().for_each(|address| update_fields(object_at(address)));
    for space in movable {
        let mut start = marks.find(space.clone(), true);
        while start < space.end {
            // Move a run of neighbours at once, in pieces that are still in the cache.
            let limit = marks.find(start..space.end.min(start + (64 << 10)), false);
            let destination = forward(start);
            let mut end = start;
            while end < limit {
                let size = object_at(end).size();
                update_fields(object_at(end));
                spaces.cards.record_object(destination + (end - start), size);
                end += size;
            }
            if destination != start {
                // SAFETY: objects only slide down, over space that has been dealt with.
                unsafe { std::ptr::copy(start as *const u8, destination as *mut u8, end - start) };
            }
            start = marks.find(end..space.end, true);
        }
    }
    roots.sweep(true, &|object| marks.is_marked(object.address()).then(|| object_at(forward(object.address()))));

    spaces.marks.clear();
    spaces.old.truncate(top, poison);
    spaces.eden.truncate(spaces.eden.start, poison);
    spaces.from.truncate(spaces.from.start, poison);
}

fn mark(spaces: &mut Spaces, roots: &dyn Roots, soft_cutoff: i64) {
    let layout = spaces.references;
    let mut marker = Marker { marks: &mut spaces.marks, layout, soft_cutoff, unscanned: vec![], discovered: vec![] };
    Root::all(roots.slots(), &mut spaces.pending).into_iter().for_each(|root| marker.reach(root.target()));
    roots.pinned().iter().for_each(|object| marker.reach(object.address()));
    spaces.pinned.permanent().for_each(|address| marker.reach(address));
    marker.drain();
    spaces.pending = references::process(&mut marker, layout, spaces.pending);
}

impl Marker<'_> {
    #[inline(always)]
    fn reach(&mut self, address: usize) {
        if address != 0 && self.marks.claim(address) {
            self.unscanned.push(ObjRef::compress(Some(object_at(address))));
        }
    }

    fn drain(&mut self) {
        let mut last_class = 0;
        while let Some(compressed) = self.unscanned.pop() {
            let object = object_at((compressed as usize) << davit_abi::space::REFERENCE_SHIFT);
            let class = object.class();
            self.marks.mark(object.address(), object.size());
            // A class lives as long as its mirror, so an instance holds that.
            if std::mem::replace(&mut last_class, class.address()) != class.address() {
                self.reach(class.mirror.load(Relaxed) as usize);
            }
            trace::for_each_slot(object, |slot| self.reach(slot.target()));
            if trace::is_reference(class.shape) {
                let referent = Slot::of(object, self.layout.referent).target();
                if referent == 0 || self.marks.is_marked(referent) || self.layout.is_strong(object, self.soft_cutoff) {
                    self.reach(referent);
                } else {
                    self.discovered.push(object);
                }
            }
        }
    }
}

impl Tracer for Marker<'_> {
    fn take_discovered(&mut self) -> Vec<ObjRef> {
        std::mem::take(&mut self.discovered)
    }

    fn reached(&mut self, slot: Slot) -> bool {
        self.marks.is_marked(slot.target())
    }

    fn revive(&mut self, slot: Slot) {
        self.reach(slot.target());
        self.drain();
    }

    fn store(&mut self, slot: Slot, target: usize) {
        slot.set(target);
    }
}
