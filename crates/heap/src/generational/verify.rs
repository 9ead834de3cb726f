//! Checks everything that is reachable, and panics at the first broken invariant.
//!
//! A store that has missed its barrier shows as a young object under a slot that is not logged, or as a reachable object
//! that is not marked once the marks are final.

use super::allocate::watching;
use super::census::Edge;
use super::state::{Heap, Phase};
use crate::interface::{Roots, Tables};
use crate::trace::{Slot, object_at};
use davit_abi::barrier::Written;
use davit_abi::space::{DIRTY_CARD, LOW};
use davit_abi::{Header, ObjRef};
use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

/// What tells one entry of the log from another.
fn key(entry: Written) -> (ObjRef, usize) {
    (entry.object, if entry.object.header().has(Header::CARDED) { entry.window().start } else { 0 })
}

pub fn check(heap: &Heap, roots: &dyn Roots, tables: &dyn Tables, when: &str) {
    let logged: HashSet<_> = heap.log.lock().iter().copied().map(key).collect();
    let is_live = |slot: Slot| heap.phase() != Phase::Purging || heap.marks.has(slot.address());
    assert!(heap.evacuation.has_only(is_live), "heap check {when}: a dead object's slot has been noted");
    let is_dead = |reference| heap.phase() == Phase::Purging && heap.is_unmarked(Slot::referent(reference).target());
    let follows = |reference: ObjRef| !(reference.header().has(Header::SUSPECT) && is_dead(reference));
    heap.walk(roots, tables, follows, |&Edge { target, source }, is_first| {
        let require = |holds: bool, problem: &str| {
            let slot = source.map_or(0, |(_, slot)| slot.address());
            assert!(holds, "heap check {when}, while {:?}: {target:#x}, held at {slot:#x}, {problem}", heap.phase());
        };
        if let Some((object, slot)) = source.filter(|(object, _)| !heap.is_young(*object)) {
            let written = Written { object, slot: slot.address() };
            let is_silent = match object.header().has(Header::CARDED) {
                // SAFETY: the array is carded, and has the slot.
                true => unsafe { written.card() }.load(Relaxed) == DIRTY_CARD,
                false => !object.header().has(Header::WATCHED),
            };
            require(is_silent == logged.contains(&key(written)), "has a holder whose barrier disagrees with the log");
            require(is_silent || target < heap.young_start, "is young, and its slot is not logged");
        }
        if is_first {
            check_object(heap, target, require);
        }
    });
}

fn check_object(heap: &Heap, address: usize, require: impl Fn(bool, &str)) {
    let is_young = heap.survivors.iter().chain([&heap.eden]).any(|space| space.holds(address));
    let is_old = address < heap.young_start && heap.old.lock().blocks.taken.has(address);
    require(is_young || is_old || heap.pinned.lock().contains(address), "is in no space");
    let object = object_at(address);
    let header = object.header();
    require(LOW.contains(&(header.class_address() as usize)), "has no class");
    require(!header.has(Header::MOVED), "is forwarded");
    require(!header.has(Header::BIASED) || !header.has(Header::LOCKED | Header::INFLATED), "has two lock states");
    require(!heap.is_dead(object), "is not marked");
    let is_carded = is_old && watching(object.class().shape, object.size()) & Header::CARDED != 0;
    require(header.has(Header::CARDED) == is_carded, "is carded, or is not, against its size");
    require(!is_young || !header.has(Header::WATCHED | Header::SUSPECT), "is young, and has an old object's header");
}
