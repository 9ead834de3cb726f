//! Slides every marked object of the old space down, as far as the arrays that C code holds let it.
//!
//! New addresses come from the marks alone, so headers stay as they are. No young object has references by now.

use super::old::blocks::{Marks, around};
use super::scavenge::forget;
use super::state::Heap;
use crate::interface::Roots;
use crate::memory::Table;
use crate::trace::{self, Root, object_at};
use crate::workers::Tasks;
use davit_abi::ObjRef;
use davit_abi::barrier::Written;
use std::ops::Range;

/// Where each object goes.
struct Plan<'a> {
    marks: &'a Marks,
    /// No object outside this moves.
    moving: Range<usize>,
    /// For each word of the marks from `first` on, how many marked bytes come before it.
    packed: Table<usize>,
    first: usize,
    /// Each starts with an object that stays, or with the first gap, and has how many marked bytes come before it.
    segments: Vec<(usize, usize)>,
}

impl<'a> Plan<'a> {
    fn new(marks: &'a Marks, space: Range<usize>, held: &[Range<usize>]) -> Plan<'a> {
        let moving = marks.find(space.clone(), false)..space.end;
        let first = moving.start / Marks::SPAN * Marks::SPAN;
        // SAFETY: zero is an integer.
        let table = unsafe { Table::new((space.end - first) / Marks::SPAN + 1) };
        let mut plan =
            Plan { marks, packed: table.expect("the system has address space"), first, segments: vec![], moving };
        let mut sum = 0;
        for (packed, start) in plan.packed.iter_mut().zip((first..space.end).step_by(Marks::SPAN)) {
            let size = marks.measure(start..start + Marks::SPAN);
            if size > 0 || start == first {
                *packed = sum;
                sum += size;
            }
        }
        let starts = held.iter().map(|array| array.start).filter(|start| plan.moving.contains(start));
        plan.segments =
            [plan.moving.start].into_iter().chain(starts).map(|start| (start, plan.before(start))).collect();
        plan
    }

    #[inline(always)]
    fn before(&self, address: usize) -> usize {
        self.packed[(address - self.first) / Marks::SPAN]
            + self.marks.measure(address / Marks::SPAN * Marks::SPAN..address)
    }

    #[inline(always)]
    fn destination(&self, address: usize) -> usize {
        if !self.moving.contains(&address) {
            return address;
        }
        let (start, before) = self.segments[self.segments.partition_point(|segment| segment.0 <= address) - 1];
        start + self.before(address) - before
    }

    /// `young` gets the slots that refer to young arrays, where they are going to be.
    #[inline(always)]
    fn update_fields(&self, object: ObjRef, young_start: usize, young: &mut Vec<Written>) {
        trace::for_all_slots(object, |slot| {
            if self.moving.contains(&slot.target()) {
                slot.set(self.destination(slot.target()));
            } else if slot.target() >= young_start {
                let copy = self.destination(object.address());
                young.push(Written { object: object_at(copy), slot: slot.address() - object.address() + copy });
            }
        });
    }

    /// Gives what each segment then fills.
    fn slide(&self) -> Vec<Range<usize>> {
        let ends = self.segments.iter().skip(1).map(|segment| segment.0).chain([self.moving.end]);
        let slide_segment = |(&(start, _), end): (&(usize, usize), usize)| {
            let mut top = start;
            for run in self.marks.runs(start..end, true) {
                if run.start != top {
                    // SAFETY: objects only slide down, over space that has been dealt with.
                    unsafe { std::ptr::copy(run.start as *const u8, top as *mut u8, run.len()) };
                }
                top += run.len();
            }
            start..top
        };
        self.segments.iter().zip(ends).map(slide_segment).collect()
    }
}

/// `held` are in order. Afterwards the marks say where the objects are, and the sweep starts over.
pub fn run(heap: &Heap, roots: &mut dyn Roots, held: &[Range<usize>], threads: usize) {
    let (marks, space) = (&heap.marks, heap.old.lock().range());
    let plan = Plan::new(marks, space.clone(), held);
    heap.log.lock().drain(..).for_each(forget);
    for root in Root::all(roots.slots(), &mut heap.pending.lock()) {
        root.set(plan.destination(root.target()));
    }
    let mut young = Vec::new();
    for address in heap.pinned.lock().all().filter(|&address| marks.has(address)) {
        plan.update_fields(object_at(address), heap.young_start, &mut young);
    }
    let mut bounds = std::mem::take(&mut *heap.marking.landmarks.lock());
    bounds.retain(|address| space.contains(address));
    bounds.extend([space.start, space.end]);
    bounds.sort_unstable();
    let tasks = Tasks::new(bounds.windows(2).map(|pair| pair[0]..pair[1]).collect());
    let found = heap.workers.run(threads, || {
        let mut young = Vec::new();
        while let Some([range]) = tasks.take(1) {
            for_each_marked(marks, range.clone(), |object| plan.update_fields(object, heap.young_start, &mut young));
        }
        young
    });
    let filled = plan.slide();
    roots.sweep(true, &|object| Some(object_at(plan.destination(object.address()))));
    // SAFETY: each slot has moved with its object.
    heap.log(young.into_iter().chain(found.into_iter().flatten()).filter(|written| unsafe { written.claim() }));

    marks.unset(plan.moving.clone());
    let mut old = heap.old.lock();
    for range in filled {
        old.blocks.occupy(around(range.clone()));
        marks.set(range);
    }
    old.start_sweep(std::iter::empty());
}

/// Visits each live object, in order.
#[inline(always)]
fn for_each_marked(marks: &Marks, range: Range<usize>, mut visit: impl FnMut(ObjRef)) {
    for run in marks.runs(range, true) {
        let mut address = run.start;
        while address < run.end {
            visit(object_at(address));
            address += object_at(address).size();
        }
    }
}
