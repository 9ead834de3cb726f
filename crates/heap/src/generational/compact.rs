//! The second half of a full collection: slides every marked object to the bottom of the old space.
//!
//! New addresses come from the bitmap alone, so headers stay as they are.

use super::bitmap::Bitmap;
use super::cards;
use super::spaces::Spaces;
use crate::interface::Roots;
use crate::trace::{self, Root, Slot, object_at};
use crate::workers::{self, Tasks};
use davit_abi::ObjRef;
use std::ops::Range;

const TASK_SIZE: usize = 4 << 20;

pub fn run(spaces: &mut Spaces, roots: &mut dyn Roots, threads: usize, poison: bool) {
    let movable = [spaces.old.range(), spaces.eden.range(), spaces.from.range()];
    let top = movable.iter().fold(spaces.old.start, |top, space| spaces.marks.plan(space.clone(), top));
    let (marks, table) = (&spaces.marks, &spaces.cards);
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
    spaces.pinned.sweep(|address| marks.is_marked(address));
    spaces.pinned.all().for_each(|address| update_fields(object_at(address)));
    // Each task starts and ends where an object, live or dead, starts.
    let boundary = |address| if address < spaces.old.top { table.object_covering(address) } else { address };
    let old = workers::pieces(spaces.old.range(), TASK_SIZE).map(|piece| boundary(piece.start)..boundary(piece.end));
    let tasks = Tasks::new([spaces.eden.range(), spaces.from.range()].into_iter().chain(old).collect());
    workers::run(threads, || {
        while let Some(range) = tasks.take() {
            for_each_marked(marks, range.clone(), |object, _| update_fields(object));
        }
    });

    let mut destination = first_gap;
    for space in [first_gap..spaces.old.top, spaces.eden.range(), spaces.from.range()] {
        for_each_marked(marks, space, |object, size| {
            debug_assert_eq!(destination, forward(object.address()));
            // SAFETY: objects only slide down, over space that has been dealt with.
            unsafe { std::ptr::copy(object.address() as *const u8, destination as *mut u8, size) };
            table.record_object(destination, size);
            destination += size;
        });
    }
    debug_assert_eq!(destination, top, "the objects and the marks disagree on what is live");
    roots.sweep(true, &|object| marks.is_marked(object.address()).then(|| object_at(forward(object.address()))));

    cards::clean(spaces.pinned.range());
    cards::clean(spaces.old.start..spaces.old.top.max(top));
    spaces.marks.clear();
    spaces.old.truncate(top, poison);
    spaces.eden.truncate(spaces.eden.start, poison);
    spaces.from.truncate(spaces.from.start, poison);
}

/// Visits each live object with its size, in order.
#[inline(always)]
fn for_each_marked(marks: &Bitmap, range: Range<usize>, mut visit: impl FnMut(ObjRef, usize)) {
    let mut address = marks.find(range.clone(), true);
    while address < range.end {
        let size = object_at(address).size();
        visit(object_at(address), size);
        address += size;
        if !marks.is_marked(address) {
            address = marks.find(address..range.end, true);
        }
    }
}
