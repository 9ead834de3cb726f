//! What the heap is told of the VM's roots and tables.

use super::unload;
use crate::model::{
    Global, STRING_TABLE_PARTS, Thread, World, all_classes, list_global_roots, list_part_of_global_roots,
    purge_weak_roots, sweep_global_roots, vm,
};
use crate::services::objects::strings;
use davit_abi::ObjRef;
use std::ops::Range;

#[derive(Default)]
pub(super) struct RootSet {
    slots: Vec<*mut usize>,
    mirrors: Vec<ObjRef>,
    held: Vec<ObjRef>,
    /// The threads that have not run since the last pause, each with its part of `slots` and of `mirrors`.
    idle: Vec<(&'static Thread, Range<usize>, Range<usize>)>,
}

impl davit_heap::Roots for RootSet {
    fn slots(&self) -> &[*mut usize] {
        &self.slots
    }

    fn pinned(&self) -> &[ObjRef] {
        &self.mirrors
    }

    fn held(&self) -> &[ObjRef] {
        &self.held
    }

    fn sweep(&mut self, all: bool, survivor: &dyn Fn(ObjRef) -> Option<ObjRef>) {
        sweep_global_roots(all, survivor);
        strings::sweep(all, survivor);
        vm().tables.monitors.rekey(survivor);
    }
}

pub(super) struct Tables;

impl davit_heap::Tables for Tables {
    fn list(&self, part: usize, visit: &mut dyn FnMut(ObjRef)) -> bool {
        if part == 0 && !vm().config.unloads_classes {
            // SAFETY: none is ever unloaded.
            unsafe { all_classes() }.iter().for_each(|class| visit(class.mirror().raw()));
        }
        list_part_of_global_roots(part, visit)
    }

    fn unlink_classes(&self) {
        unload::unlink();
    }

    fn free_classes(&self) -> bool {
        unload::free_some()
    }

    fn purge(&self, part: usize, keeps: &dyn Fn(ObjRef) -> bool) -> bool {
        let Some(part) = part.checked_sub(STRING_TABLE_PARTS) else {
            strings::purge(part, keeps);
            return true;
        };
        purge_weak_roots(part, keeps)
    }
}

impl RootSet {
    /// Unless it is to be `complete`, this leaves out what rests: see `Roots::slots`.
    pub fn of(world: &World, complete: bool) -> RootSet {
        world.debug_assert_stopped();
        let mut roots = RootSet::default();
        for &thread in world.threads() {
            // The parent of one that has yet to start may still give it roots.
            let is_idle = thread != Thread::current() && thread.os_thread() != 0 && thread.note_idleness() && !complete;
            let mut standing = thread.standing_roots.borrow_mut();
            if is_idle && standing.is_some() {
                continue;
            }
            *standing = None;
            let (slots, mirrors) = (roots.slots.len(), roots.mirrors.len());
            roots.add_thread(thread);
            if is_idle && thread.held_arrays.borrow().is_empty() {
                roots.idle.push((thread, slots..roots.slots.len(), mirrors..roots.mirrors.len()));
            }
        }
        list_global_roots(complete, &mut roots.slots);
        roots
    }

    fn add_thread(&mut self, thread: &Thread) {
        let cells =
            [&thread.exception, &thread.object, &thread.current, &thread.blocker, &thread.asynchronous_exception];
        self.slots.extend(cells.map(|cell| cell.as_ptr().cast()));
        let handles = thread.handles.get() as usize..thread.handle_top.get() as usize;
        self.slots.extend(handles.step_by(8).map(|root| root as *mut usize));
        self.slots.extend(thread.lock_entries().iter().map(std::cell::Cell::as_ptr));
        self.held.extend(&*thread.held_arrays.borrow());
        thread.foreign_locks.list_roots(&mut self.slots);
        for frame in thread.physical_frames() {
            frame.list_roots(&mut self.slots);
            frame.for_each_kept_class(|class| self.mirrors.push(class.mirror().raw()));
        }
    }

    /// After a pause: has global roots stand in for those of each idle thread whose objects all rest.
    pub fn excuse_idle_threads(self) {
        for (thread, slots, mirrors) in self.idle {
            // SAFETY: a root holds a reference or 0, and perhaps a tag.
            let objects = self.slots[slots].iter().filter_map(|&slot| unsafe { ObjRef::from_address(*slot & !7) });
            let mut objects = Vec::from_iter(objects.chain(self.mirrors[mirrors].iter().copied()));
            if objects.iter().all(|&object| vm().heap.rests(object)) {
                objects.sort_unstable_by_key(|object| object.address());
                objects.dedup();
                thread.standing_roots.replace(Some(objects.into_iter().map(Global::of).collect()));
            }
        }
    }
}
