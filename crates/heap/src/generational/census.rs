//! Finds objects without collecting, for the management interface, for freeing code and for checking the heap.

use super::old::blocks::Marks;
use super::state::Heap;
use crate::interface::{Roots, Tables};
use crate::trace::{self, Root, Slot, object_at};
use davit_abi::ObjRef;

/// A reference that has been found, and where.
pub(super) struct Edge {
    pub target: usize,
    /// `None` for a root, or a class.
    pub source: Option<(ObjRef, Slot)>,
}

impl Heap {
    /// Visits each strongly reachable object once. With `follows_referents`, it visits the others that a program could
    /// still get at too.
    ///
    /// # Safety
    /// Every other thread that uses the heap is stopped.
    pub unsafe fn for_each_reachable(
        &self,
        roots: &dyn Roots,
        tables: &dyn Tables,
        follows_referents: bool,
        mut visit: impl FnMut(ObjRef),
    ) {
        let follows = |reference| {
            self.settle(reference);
            follows_referents
        };
        self.walk(roots, tables, follows, |edge, is_first| {
            if is_first {
                visit(object_at(edge.target));
            }
        });
    }

    /// Visits every edge, before it is followed, and says whether it is the first to its target.
    pub(super) fn walk(
        &self,
        roots: &dyn Roots,
        tables: &dyn Tables,
        follows_referent: impl Fn(ObjRef) -> bool,
        mut visit: impl FnMut(&Edge, bool),
    ) {
        let seen = Marks::new(self.survivors[1].reserved.end).expect("the system has address space");
        let mut targets =
            Vec::from_iter(Root::all(roots.slots(), &mut self.pending.lock()).into_iter().map(Root::target));
        targets.extend(roots.pinned().iter().chain(roots.held()).map(|object| object.address()));
        targets.extend(&self.pinned.lock().permanent);
        _ = (0..).take_while(|&part| tables.list(part, &mut |object| targets.push(object.address()))).count();
        let mut work = Vec::from_iter(targets.into_iter().map(|target| Edge { target, source: None }));
        while let Some(edge) = work.pop() {
            let is_first = !seen.has(edge.target);
            visit(&edge, is_first);
            if !is_first {
                continue;
            }
            seen.set(edge.target..edge.target + 1);
            let object = object_at(edge.target);
            let mut add = |target, source| work.extend((target != 0).then_some(Edge { target, source }));
            add(trace::kept_mirror(object.class()), None);
            trace::for_each_slot(object, |slot| add(slot.target(), Some((object, slot))));
            if trace::is_reference(object.class().shape) && follows_referent(object) {
                add(Slot::referent(object).target(), Some((object, Slot::referent(object))));
            }
        }
    }
}
