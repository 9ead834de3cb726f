//! Checks everything that is reachable, and panics at the first broken invariant.

use super::cards;
use super::spaces::Spaces;
use crate::interface::Roots;
use crate::trace::{self, Root, Slot, object_at};
use davit_abi::Header;
use davit_abi::space::METADATA;
use std::sync::atomic::Ordering::Relaxed;

pub fn check(spaces: &mut Spaces, roots: &dyn Roots, when: &str) {
    // Each entry is an object, and the slot that led to it (0 for a root).
    let mut work: Vec<_> = Root::all(roots.slots(), &mut spaces.pending).iter().map(|r| (r.target(), 0)).collect();
    work.extend(roots.pinned().iter().map(|object| (object.address(), 0)));
    work.extend(spaces.pinned.permanent().map(|address| (address, 0)));
    let movable = [spaces.old.range(), spaces.eden.range(), spaces.from.range()];
    while let Some((address, source)) = work.pop() {
        let require = |holds: bool, problem: &str| {
            assert!(holds, "heap check {when} a collection: {address:#x}, held at {source:#x}, {problem}");
        };
        let space = movable.iter().find(|space| space.contains(&address));
        require(space.is_some() || spaces.pinned.contains(address), "is in no space");
        let crosses = source != 0 && source < spaces.eden.start && address >= spaces.eden.start;
        require(!crosses || cards::is_dirty(source), "is young and held under a clean card");
        if !spaces.marks.claim::<false>(address) {
            continue;
        }
        let object = object_at(address);
        let header = object.header();
        require(METADATA.contains(&(header.class_address() as usize)), "has no class");
        require(!header.has(Header::MOVED), "is forwarded");
        require(!header.has(Header::BIASED) || !header.has(Header::LOCKED | Header::INFLATED), "has two lock states");
        require(space.is_none_or(|space| address + object.size() <= space.end), "reaches past its space");
        work.push((object.class().mirror.load(Relaxed) as usize, 0));
        let mut follow = |slot: Slot| work.extend((slot.target() != 0).then(|| (slot.target(), slot.address())));
        trace::for_each_slot(object, &mut follow);
        if trace::is_reference(object.class().shape) {
            follow(Slot::of(object, spaces.references.referent));
        }
    }
    spaces.marks.clear();
}
