//! What is done while the program stands still.

use super::cycle::Step;
use super::scavenge::{self, Plan};
use super::state::{Heap, Phase, Young};
use super::young::sizing::Copied;
use super::{compact, verify};
use crate::interface::{Collection, Report, Roots, Tables};
use crate::trace::Root;
use crate::workers::Work;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Less copying than this does not pay for waking a thread. An entry of the log is as much work as these many bytes.
const BYTES_PER_THREAD: usize = 512 << 10;
const BYTES_PER_ENTRY: usize = 128;
/// The share of the goal for which a pause goes on with a cycle that has waited for it.
const CYCLE_SHARE: f64 = 0.08;
const STRESSED_STEP: Duration = Duration::from_micros(100);

impl Heap {
    /// Collects, with an eye to an object of `needed` bytes. `clock` is `SoftReference.clock`.
    ///
    /// # Safety
    /// Every other thread that uses the heap is stopped, no allocation buffer is used again, the heap has all entries of
    /// the log, and `roots` and `tables` are complete.
    pub unsafe fn collect(
        &self,
        kind: Collection,
        needed: usize,
        clock: i64,
        roots: &mut dyn Roots,
        tables: &dyn Tables,
    ) -> Report {
        let (started, young, before) = (Instant::now(), &mut *self.young.lock(), self.usage());
        if self.config.verify {
            verify::check(self, roots, tables, "before a pause");
        }
        let large = if self.is_large(needed) { needed } else { 0 };
        let is_due = kind >= Collection::Concurrent || self.is_cycle_due(large);
        let has_started_cycle = is_due && !kind.is_full() && !self.is_in_cycle();
        if kind.is_full() {
            self.collect_fully(young, kind, clock, roots, tables);
        } else {
            if has_started_cycle {
                self.start_cycle(kind, clock);
            }
            let aged = self.survivors[young.from].used();
            let copied = self.scavenge(young, kind, roots);
            young.sizing.after_pause(started, copied, aged, self.survivors[young.from].used());
            self.help_cycle(roots, tables);
        }
        self.resize(young, kind);
        if self.config.verify {
            verify::check(self, roots, tables, "after a pause");
        }
        Report { full: kind.is_full(), has_started_cycle, before, after: self.usage(), pause: started.elapsed() }
    }

    fn is_cycle_due(&self, needed: usize) -> bool {
        let old = self.old.lock();
        self.pacing.lock().is_due(&old, needed)
    }

    fn threads_for(&self, bytes: usize) -> usize {
        // Stress runs are small, and should exercise the parallel code too.
        (bytes / if self.config.is_stressed { 16 << 10 } else { BYTES_PER_THREAD }).clamp(1, self.config.threads)
    }

    fn scavenge(&self, young: &mut Young, kind: Collection, roots: &mut dyn Roots) -> Copied {
        let held = held_ranges(roots);
        roots.held().iter().for_each(|&array| _ = self.rests(array));
        let batch = if self.phase() == Phase::Evacuating { self.evacuation.take_batch() } else { None };
        let (number, slots) = batch.as_ref().map_or((None, 0), |(number, slots)| (Some(*number), slots.len()));
        let (from, to) = (&self.survivors[young.from], &self.survivors[1 - young.from]);
        to.resize(young.sizing.survivor());
        let plan = Plan {
            to,
            tenuring_age: if matches!(kind, Collection::Minor | Collection::Concurrent) {
                young.sizing.tenuring_age
            } else {
                0
            },
            keeps_referents: kind.is_full(),
            batch,
            threads: self.threads_for(young.last_copied + (self.log.lock().len() + slots) * BYTES_PER_ENTRY),
        };
        let committed = self.old.lock().blocks.committed;
        let copied = scavenge::run(self, plan, roots);
        let growth = if kind >= Collection::Idle { 0 } else { self.old.lock().blocks.committed - committed };
        self.recent_growth.store(growth, Relaxed);
        number.into_iter().for_each(|number| self.evacuation.close_batch(number));
        [&self.eden, from].iter().for_each(|space| space.empty(&held, self.config.is_stressed));
        (young.from, young.last_copied) = (1 - young.from, copied.all);
        copied
    }

    /// What is not done in time is left to the threads that take steps, and to a later pause.
    fn help_cycle(&self, roots: &dyn Roots, tables: &dyn Tables) {
        let is_awaited = self.marking.awaits_pause.swap(false, Relaxed);
        if self.is_in_cycle() && (is_awaited || self.config.is_stressed) {
            let time =
                if self.config.is_stressed { STRESSED_STEP } else { self.config.pause_goal.mul_f64(CYCLE_SHARE) };
            let deadline = Instant::now() + time;
            let should_stop = &|| Instant::now() >= deadline;
            self.advance(Step {
                tables,
                roots: Some(roots),
                threads: self.config.threads,
                until: Phase::Idle,
                should_stop,
            });
        }
    }

    /// Promotes every young object that may be live, and then runs a cycle, which slides objects before it sweeps.
    fn collect_fully(
        &self,
        young: &mut Young,
        kind: Collection,
        clock: i64,
        roots: &mut dyn Roots,
        tables: &dyn Tables,
    ) {
        self.abandon_cycle();
        self.scavenge(young, kind, roots);
        if self.survivors[young.from].has_obstacles() {
            // An array that C code once held there has not been looked at.
            self.scavenge(young, kind, roots);
        }
        self.start_cycle(kind, clock);
        let targets = Root::all(roots.slots(), &mut self.pending.lock()).into_iter().map(Root::target);
        let others = roots.pinned().iter().chain(roots.held()).map(|object| object.address());
        let objects = targets.chain(others).filter(|&address| address < self.young_start).collect();
        self.marking.grey.put(Work { objects, spans: Vec::new() });
        let threads = self.threads_for(self.old.lock().used / 4);
        let run_until = |until, roots: &dyn Roots| {
            self.advance(Step { tables, roots: Some(roots), threads, until, should_stop: &|| false });
        };
        run_until(Phase::Sweeping, roots);
        let mut held = held_ranges(roots);
        held.retain(|array| array.start < self.young_start);
        compact::run(self, roots, &held, threads);
        self.agenda.lock().start = None;
        run_until(Phase::Idle, roots);
    }

    fn resize(&self, young: &mut Young, kind: Collection) {
        let old = self.old.lock();
        if kind == Collection::Idle {
            young.sizing.shrink();
        }
        let is_overgrown = old.blocks.committed > self.config.max_size || old.blocks.uses_reserve();
        young.sizing.fit(if is_overgrown { usize::MAX } else { old.occupied() + self.survivors[young.from].used() });
        self.eden.resize(young.sizing.eden);
        // Twice the size is kept, or else a size that wavers would have pages come and go.
        let kept = if kind == Collection::Idle { 0 } else { young.sizing.eden * if kind.is_full() { 1 } else { 2 } };
        self.eden.release_beyond(kept);
        self.survivors.iter().for_each(|space| space.release_beyond(if kind.is_full() { 0 } else { kept / 4 }));
        if self.is_in_cycle() {
            self.marking.required.store(self.pacing.lock().required(&old), Relaxed);
        }
    }
}

/// In order, and each once.
fn held_ranges(roots: &dyn Roots) -> Vec<Range<usize>> {
    let mut ranges = Vec::from_iter(roots.held().iter().map(|array| array.address()..array.address() + array.size()));
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup();
    ranges
}
