//! Runs collections: stops the world, and gives the heap its roots.

use super::continuation::Frozen;
use super::critical::WaitingCollection;
use super::{Thread, World};
use crate::objects::global;
use crate::{LogTopic, classes, known, stats, strings, sync, vm};
use davit_abi::ObjRef;
use davit_heap::{Collection, ReferenceLayout, Report};
use parking_lot::{Condvar, Mutex};

static PENDING_REFERENCES: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());

/// Blocks until the heap has references for Java to enqueue.
pub fn wait_for_pending_references(thread: &Thread) {
    let (lock, changed) = &PENDING_REFERENCES;
    thread.blocking(|| changed.wait_while(&mut lock.lock(), |()| !vm().heap.has_pending_references()));
}

#[derive(Default)]
struct Roots {
    slots: Vec<*mut usize>,
    mirrors: Vec<ObjRef>,
}

impl davit_heap::Roots for Roots {
    fn slots(&self) -> &[*mut usize] {
        &self.slots
    }

    fn pinned(&self) -> &[ObjRef] {
        &self.mirrors
    }

    fn sweep(&mut self, full: bool, survivor: &dyn Fn(ObjRef) -> Option<ObjRef>) {
        global::sweep(survivor);
        strings::sweep(full, survivor);
        sync::rekey_monitors(survivor);
        if full {
            classes::unload::sweep(|mirror| survivor(mirror).is_some());
        }
    }
}

impl World<'_> {
    /// The reachable instances of a class, found by tracing the whole heap.
    pub fn instances_of(&self, class: &crate::Class) -> Vec<crate::Handle> {
        let mut found = Vec::new();
        let visit = |object| found.extend(crate::Class::of(object).is_subtype_of(class).then_some(object));
        // SAFETY: the world is stopped.
        unsafe { vm().heap.for_each_reachable(&Roots::of(self), None, visit) };
        found.into_iter().map(|object| Thread::current().handle(object)).collect()
    }

    /// Visits the frames of every suspended continuation that could yet be resumed, by tracing the whole heap.
    pub fn for_each_suspended_frame(&self, mut visit: impl FnMut(super::PhysicalFrame)) {
        let Some(class) = Frozen::continuation_class() else { return };
        let (thread, referent) = (Thread::current(), known::REFERENCE_REFERENT.offset());
        let look = |object| {
            if crate::Class::of(object).is_subtype_of(class) {
                thread.scope(|| Frozen::of(thread.handle(object)).map(|frozen| frozen.for_each_frame(&mut visit)));
            }
        };
        // SAFETY: the world is stopped.
        unsafe { vm().heap.for_each_reachable(&Roots::of(self), Some(referent), look) };
    }
}

impl Roots {
    fn of(world: &World) -> Roots {
        let mut roots = Roots::default();
        global::list_roots(&mut roots.slots);
        world.threads().iter().for_each(|thread| roots.add_thread(thread));
        if !vm().config.unloads_classes {
            roots.mirrors.extend(classes::all_classes().iter().map(|class| class.mirror().raw()));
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

impl Thread {
    pub fn collect(&self, kind: Collection, cause: &str) {
        self.collect_until(&[kind], 0, cause, |_| None::<()>);
    }

    /// Runs each kind of collection in turn, until `attempt` succeeds in getting `needed` bytes. It runs before other
    /// threads can take the room, and is told whether there has been a full collection.
    pub(crate) fn collect_until<R>(
        &self,
        kinds: &[Collection],
        needed: usize,
        cause: &str,
        attempt: impl Fn(bool) -> Option<R>,
    ) -> Option<R> {
        let layout = ReferenceLayout {
            referent: known::REFERENCE_REFERENT.offset(),
            next: known::REFERENCE_NEXT.offset(),
            discovered: known::REFERENCE_DISCOVERED.offset(),
            timestamp: known::SOFT_TIMESTAMP.offset(),
        };
        let clock = known::SOFT_CLOCK.get_static();
        let mut waiting = None;
        let world = loop {
            let registry = self.lock_registry();
            // Another thread may have collected while this one waited.
            if let Some(result) = attempt(false) {
                return Some(result);
            }
            match self.stop_outside_critical_regions(registry) {
                Ok(world) => break world,
                Err(_) if self.is_in_critical_region() || needed == 0 && self.cannot_await_collection() => return None,
                Err(holder) => self.await_critical_region(holder, waiting.get_or_insert_with(WaitingCollection::new)),
            }
        };
        vm().heap.set_reference_layout(layout);
        let mut has_been_full = false;
        let result = kinds.iter().find_map(|&kind| {
            if kind == Collection::Full && has_been_full {
                return None;
            }
            world.threads().iter().for_each(|thread| thread.retire_buffer());
            let mut roots = Roots::of(&world);
            // SAFETY: the world is stopped, the buffers are retired, and these are all the roots.
            let report = unsafe { vm().heap.collect(kind, needed, clock, &mut roots) };
            record(&report, cause);
            has_been_full |= report.full;
            attempt(has_been_full)
        });
        known::SOFT_CLOCK.set_static(vm().started.elapsed().as_millis() as i64);
        drop(world);
        if vm().heap.has_pending_references() {
            let _waiters = PENDING_REFERENCES.0.lock();
            PENDING_REFERENCES.1.notify_all();
        }
        result
    }

    /// In stress mode, collects at every Nth call.
    pub(crate) fn stress_collector(&self) {
        const MINORS_PER_FULL: u64 = 16;
        let Some(interval) = vm().config.stress_interval else { return };
        self.stress_countdown.set(self.stress_countdown.get() + 1);
        if self.stress_countdown.get() >= interval {
            self.stress_countdown.set(0);
            let is_due = stats::MINOR_COLLECTIONS.get() >= (stats::FULL_COLLECTIONS.get() + 1) * MINORS_PER_FULL;
            self.collect(if is_due { Collection::Full } else { Collection::Minor }, "Stress");
        }
    }
}

fn record(report: &Report, cause: &str) {
    let number = stats::MINOR_COLLECTIONS.get() + stats::FULL_COLLECTIONS.get();
    let (kind, count, time) = match report.full {
        true => ("Full", &stats::FULL_COLLECTIONS, &stats::FULL_MICROSECONDS),
        false => ("Young", &stats::MINOR_COLLECTIONS, &stats::MINOR_MICROSECONDS),
    };
    count.add(1);
    super::HISTORY.lock().collected(report, vm().started.elapsed());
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
