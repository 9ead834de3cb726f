//! The first half of a full collection: marks what is live, and clears references to what is not.

use super::bitmap::Bitmap;
use super::spaces::Spaces;
use crate::interface::Roots;
use crate::trace::references::{self, ReferenceLayout, Tracer};
use crate::trace::{self, Root, Slot, object_at};
use crate::workers::{self, Exchange};
use davit_abi::ObjRef;
use davit_abi::barrier::{Encoded, decode, encode};
use std::sync::atomic::Ordering::Relaxed;

struct Marker<'a, const PARALLEL: bool> {
    marks: &'a Bitmap,
    exchange: &'a Exchange,
    layout: ReferenceLayout,
    soft_cutoff: i64,
    unscanned: Vec<Encoded>,
    discovered: Vec<ObjRef>,
}

pub fn run<const PARALLEL: bool>(spaces: &mut Spaces, roots: &dyn Roots, soft_cutoff: i64, threads: usize) {
    let (marks, exchange, layout) = (&spaces.marks, &Exchange::default(), spaces.references);
    let new = || Marker::<PARALLEL> { marks, exchange, layout, soft_cutoff, unscanned: vec![], discovered: vec![] };
    let mut first = new();
    Root::all(roots.slots(), &mut spaces.pending).into_iter().for_each(|root| first.reach(root.target()));
    roots.pinned().iter().for_each(|object| first.reach(object.address()));
    spaces.pinned.permanent().for_each(|address| first.reach(address));
    let first = parking_lot::Mutex::new(Some(first));
    let discovered = workers::run(threads, || {
        let mut marker = first.lock().take().unwrap_or_else(new);
        exchange.join();
        marker.drain();
        while exchange.refill(&mut marker.unscanned) {
            marker.drain();
        }
        marker.discovered
    });
    exchange.close();
    let mut last = Marker { discovered: discovered.concat(), ..new() };
    spaces.pending = references::process(&mut last, layout, spaces.pending);
}

impl<const PARALLEL: bool> Marker<'_, PARALLEL> {
    #[inline(always)]
    fn reach(&mut self, address: usize) {
        if address != 0 && self.marks.claim::<PARALLEL>(address) {
            self.unscanned.push(encode(address));
        }
    }

    fn drain(&mut self) {
        let mut last_class = 0;
        while let Some(encoded) = self.unscanned.pop() {
            let object = object_at(decode(encoded));
            let class = object.class();
            self.marks.mark::<PARALLEL>(object.address(), object.size());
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
            if PARALLEL {
                self.exchange.offer(&mut self.unscanned);
            }
        }
    }
}

impl<const PARALLEL: bool> Tracer for Marker<'_, PARALLEL> {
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
