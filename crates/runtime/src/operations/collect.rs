//! Runs collections: stops the world, and gives the heap its roots.

use super::unload;
use crate::base::config::LogTopic;
use crate::base::stats;
use crate::frames::PhysicalFrame;
use crate::model::{Class, Handle, Thread, World, all_classes, list_global_roots, sweep_weak_roots, vm};
use crate::services::objects::{known, strings};
use crate::services::threads::continuation::Frozen;
use crate::services::threads::critical::WaitingCollection;
use davit_abi::ObjRef;
use davit_heap::{Collection, ReferenceLayout, Report};
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
struct RootSet {
    slots: Vec<*mut usize>,
    mirrors: Vec<ObjRef>,
}

impl davit_heap::Roots for RootSet {
    fn slots(&self) -> &[*mut usize] {
        &self.slots
    }

    fn pinned(&self) -> &[ObjRef] {
        &self.mirrors
    }

    fn sweep(&mut self, full: bool, survivor: &dyn Fn(ObjRef) -> Option<ObjRef>) {
        sweep_weak_roots(survivor);
        strings::sweep(full, survivor);
        vm().tables.monitors.rekey(survivor);
        if full {
            unload::sweep(|mirror| survivor(mirror).is_some());
        }
    }
}

impl World<'_> {
    /// The reachable instances of a class, found by tracing the whole heap.
    pub fn instances_of(&self, class: &Class) -> Vec<Handle> {
        let mut found = Vec::new();
        let visit = |object| found.extend(Class::of(object).is_subtype_of(class).then_some(object));
        // SAFETY: the world is stopped.
        unsafe { vm().heap.for_each_reachable(&RootSet::of(self), None, visit) };
        found.into_iter().map(|object| Thread::current().handle(object)).collect()
    }

    /// Visits the frames of every suspended continuation that could yet be resumed, by tracing the whole heap.
    pub fn for_each_suspended_frame(&self, mut visit: impl FnMut(PhysicalFrame) + Send) {
        let Some(class) = Frozen::continuation_class() else { return };
        let (thread, referent) = (Thread::current(), known::REFERENCE_REFERENT.offset());
        let look = |object| {
            if Class::of(object).is_subtype_of(class) {
                thread.scope(|| Frozen::of(thread.handle(object)).map(|frozen| frozen.for_each_frame(&mut visit)));
            }
        };
        // SAFETY: the world is stopped.
        unsafe { vm().heap.for_each_reachable(&RootSet::of(self), Some(referent), look) };
    }
}

impl RootSet {
    fn of(world: &World) -> RootSet {
        world.debug_assert_stopped();
        let mut roots = RootSet::default();
        list_global_roots(&mut roots.slots);
        world.threads().iter().for_each(|thread| roots.add_thread(thread));
        if !vm().config.unloads_classes {
            // SAFETY: as roots, the mirrors keep them.
            roots.mirrors.extend(unsafe { all_classes() }.iter().map(|class| class.mirror().raw()));
        }
        roots
    }

    fn add_thread(&mut self, thread: &Thread) {
        let cells =
            [&thread.exception, &thread.object, &thread.current, &thread.blocker, &thread.asynchronous_exception];
        self.slots.extend(cells.map(|cell| cell.as_ptr().cast()));
        let handles = thread.handles.get() as usize..thread.handle_top.get() as usize;
        self.slots.extend(handles.step_by(8).map(|root| root as *mut usize));
        self.slots.extend(thread.lock_entries().iter().map(std::cell::Cell::as_ptr));
        thread.foreign_locks.list_roots(&mut self.slots);
        for frame in thread.physical_frames() {
            frame.list_roots(&mut self.slots);
            frame.for_each_kept_class(|class| self.mirrors.push(class.mirror().raw()));
        }
    }
}

/// The `Collector`.
pub(crate) fn run(
    thread: &Thread,
    kinds: &[Collection],
    needed: usize,
    cause: &str,
    attempt: &mut dyn FnMut(bool) -> bool,
) {
    let layout = ReferenceLayout {
        referent: known::REFERENCE_REFERENT.offset(),
        next: known::REFERENCE_NEXT.offset(),
        discovered: known::REFERENCE_DISCOVERED.offset(),
        timestamp: known::SOFT_TIMESTAMP.offset(),
    };
    let clock = known::SOFT_CLOCK.get_static();
    let mut waiting = None;
    let world = loop {
        let registry = thread.lock_registry();
        // Another thread may have collected while this one waited.
        if attempt(false) {
            return;
        }
        match thread.stop_outside_critical_regions(registry) {
            Ok(world) => break world,
            Err(_) if thread.is_in_critical_region() || needed == 0 && thread.cannot_await_collection() => return,
            Err(holder) => thread.await_critical_region(holder, waiting.get_or_insert_with(WaitingCollection::new)),
        }
    };
    vm().heap.set_reference_layout(layout);
    let mut has_been_full = false;
    for &kind in kinds {
        if kind == Collection::Full && has_been_full {
            continue;
        }
        world.threads().iter().for_each(|thread| thread.retire_buffer());
        let mut roots = RootSet::of(&world);
        // SAFETY: the world is stopped, the buffers are retired, and these are all the roots.
        let report = unsafe { vm().heap.collect(kind, needed, clock, &mut roots) };
        record(&report, cause);
        has_been_full |= report.full;
        vm().tables.wants_full_collection.fetch_and(!report.full, Relaxed);
        if attempt(has_been_full) {
            break;
        }
    }
    known::SOFT_CLOCK.set_static(vm().started.elapsed().as_millis() as i64);
    drop(world);
    if vm().heap.has_pending_references() {
        let _waiters = vm().tables.pending_references.0.lock();
        vm().tables.pending_references.1.notify_all();
    }
}

fn record(report: &Report, cause: &str) {
    let number = stats::MINOR_COLLECTIONS.get() + stats::FULL_COLLECTIONS.get();
    let (kind, count, time) = match report.full {
        true => ("Full", &stats::FULL_COLLECTIONS, &stats::FULL_MICROSECONDS),
        false => ("Young", &stats::MINOR_COLLECTIONS, &stats::MINOR_MICROSECONDS),
    };
    count.add(1);
    vm().tables.history.lock().collected(report, vm().started.elapsed());
    time.add(report.pause.as_micros() as u64);
    if vm().config.log_collections {
        let pause = report.pause.as_secs_f64() * 1e3;
        let [before, after, capacity] = [report.before.used, report.after.used, report.after.capacity].map(|n| n >> 20);
        (vm().config.log)(
            LogTopic::Collections,
            format_args!("GC({number}) Pause {kind} ({cause}) {before}M->{after}M({capacity}M) {pause:.3}ms"),
        );
    }
}
