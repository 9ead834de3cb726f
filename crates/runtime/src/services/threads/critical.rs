//! JNI's critical regions, in which C code has the address of an array, so nothing may move.
//!
//! A thread in one is safe, as in any foreign code, so it holds off collections and nothing else. A collection waits
//! for the regions to end, and keeps new ones from starting. Where waiting is no use, because the region is the
//! allocating thread's own or goes on too long, objects go to the old space instead.

use crate::base::parker::{wait, wake_all};
use crate::model::{Registry, Thread, World, vm};
use davit_abi::barrier;
use davit_heap::Collection;
use parking_lot::MutexGuard;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

/// A region that lasts longer may itself be waiting for the thread that waits for it.
const PATIENCE: Duration = Duration::from_millis(500);

/// While this lives, threads wait before they start a region.
pub(crate) struct WaitingCollection(());

impl WaitingCollection {
    pub fn new() -> WaitingCollection {
        vm().tables.waiting_collections.fetch_add(1, SeqCst);
        WaitingCollection(())
    }
}

impl Drop for WaitingCollection {
    fn drop(&mut self) {
        vm().tables.waiting_collections.fetch_sub(1, SeqCst);
        wake_all(&vm().tables.waiting_collections);
    }
}

impl Thread {
    /// Regions nest. Objects may move before this returns.
    #[inline]
    pub fn enter_critical_region(&self) {
        let depth = self.critical_depth.load(Relaxed);
        if depth == 0 && vm().tables.waiting_collections.load(Relaxed) != 0 {
            self.give_way_to_collection();
        }
        // A collection reads this once it has stopped the thread.
        self.critical_depth.store(depth + 1, Relaxed);
    }

    /// Each overdue region that does end doubles the patience, so that regions of any length cannot overlap for ever.
    #[cold]
    fn give_way_to_collection(&self) {
        let doublings = vm().tables.regions_outwaited.load(Relaxed).min(16);
        self.await_zero(&vm().tables.waiting_collections, PATIENCE * (1 << doublings));
    }

    /// The thread may be safe. Says whether it must now call `collect_after_critical_region`.
    #[inline]
    pub fn leave_critical_region(&self) -> bool {
        let depth = self.critical_depth.load(Relaxed);
        if depth > 1 {
            self.critical_depth.store(depth - 1, Relaxed);
            return false;
        }
        self.end_critical_regions()
    }

    #[inline]
    pub(crate) fn end_critical_regions(&self) -> bool {
        // Pairs with `WaitingCollection::new`: it sees this store, or this sees it waiting.
        self.critical_depth.store(0, SeqCst);
        let tables = &vm().tables;
        let is_awaited = tables.waiting_collections.load(SeqCst) != 0;
        if is_awaited {
            wake_all(&self.critical_depth);
        }
        if tables.overdue_region.load(Relaxed) == self.address() {
            tables.overdue_region.store(0, Relaxed);
            tables.regions_outwaited.fetch_add(is_awaited.into(), Relaxed);
        }
        self.owes_collection.take() || tables.wants_full_collection.load(Relaxed) && !self.cannot_await_collection()
    }

    /// Without it, a thread that allocates only inside regions would fill the heap, and `System.gc()` would be lost.
    #[cold]
    pub fn collect_after_critical_region(&self) {
        let wants_full = || vm().tables.wants_full_collection.load(Relaxed);
        let kind = if wants_full() { Collection::Full } else { Collection::Minor };
        (vm().collector)(self, &[kind], 0, "GCLocker Initiated GC", &mut |_| kind == Collection::Full && !wants_full());
    }

    pub(crate) fn is_in_critical_region(&self) -> bool {
        self.critical_depth.load(Relaxed) != 0
    }

    /// Whether waiting for a collection is no use to this thread.
    pub(crate) fn cannot_await_collection(&self) -> bool {
        self.is_in_critical_region() || vm().tables.overdue_region.load(Relaxed) != 0
    }

    /// Zeroed memory for one object, if a region holds off the collection that would make room in eden.
    pub(crate) fn allocate_despite_critical_region(&self, size: usize) -> Option<usize> {
        if !self.cannot_await_collection() {
            return None;
        }
        let start = vm().heap.allocate_old(size, true)?;
        self.owes_collection.set(self.is_in_critical_region());
        // Compiled code takes a small new object to be young, and marks no cards as it fills it.
        // SAFETY: the addresses lie in the object.
        unsafe { barrier::remember_all(start..start + size) };
        Some(start)
    }

    /// Stops the world so that objects may move, or else gives a thread that is in a region.
    pub(crate) fn stop_outside_critical_regions(
        &self,
        registry: MutexGuard<'static, Registry>,
    ) -> Result<World<'_>, &'static Thread> {
        let check = |threads: &[&'static Thread]| {
            threads.iter().find(|thread| thread.is_in_critical_region()).map_or(Ok(()), |&holder| Err(holder))
        };
        check(&registry.attached)?;
        let world = World::stop_with(self, registry);
        check(world.threads())?;
        vm().tables.overdue_region.store(0, Relaxed);
        vm().tables.regions_outwaited.store(0, Relaxed);
        Ok(world)
    }

    pub(crate) fn await_critical_region(&self, holder: &Thread, _: &WaitingCollection) {
        if !self.await_zero(&holder.critical_depth, PATIENCE) {
            vm().tables.overdue_region.store(holder.address(), Relaxed);
        }
    }

    /// Says whether the count has got there in time.
    #[cold]
    fn await_zero(&self, count: &AtomicU32, patience: Duration) -> bool {
        let started = Instant::now();
        self.blocking(|| {
            loop {
                match (count.load(SeqCst), patience.checked_sub(started.elapsed())) {
                    (0, _) => return true,
                    (_, None) => return false,
                    (seen, left) => wait(count, seen, left),
                }
            }
        })
    }
}
