//! Takes a cycle through its phases, in steps that can stop at any moment.

use super::old::space::sweep_some;
use super::state::{Agenda, Heap, Phase};
use super::{mark, scavenge, verify};
use crate::interface::{Collection, Cycle, Progress, Roots, Tables};
use crate::workers::Work;
use davit_abi::space::LOW;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// Sparse blocks are emptied when they waste more than this, and than a sixteenth of the old space.
const TOLERATED_WASTE: usize = 2 << 20;
/// The live bytes of sparse blocks that a pause moves in a millisecond.
const EVACUATED_EACH_MILLISECOND: f64 = 200e3;
const STRESSED_BATCH: usize = 64 << 10;

/// Who takes a step.
pub(super) struct Step<'a> {
    pub tables: &'a dyn Tables,
    /// Given in a pause whose scavenge is over.
    pub roots: Option<&'a dyn Roots>,
    pub threads: usize,
    /// The step ends when this phase starts.
    pub until: Phase,
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
}

impl Heap {
    /// Goes on with the cycle until `should_stop` says so, which it must as soon as a safepoint is wanted. Any number of
    /// running threads may do so at once, and one of them, the `leader`, brings helpers.
    pub fn step(&self, tables: &dyn Tables, is_leader: bool, should_stop: &(dyn Fn() -> bool + Sync)) -> Progress {
        let threads = if is_leader { self.config.concurrent_threads } else { 1 };
        let progress = self.advance(Step { tables, roots: None, threads, until: Phase::Idle, should_stop });
        self.marking.awaits_pause.fetch_or(progress == Progress::NeedsPause, Relaxed);
        progress
    }

    /// In a pause, before its scavenge, which shades what the roots refer to.
    pub(super) fn start_cycle(&self, kind: Collection, clock: i64) {
        let start = Some((Instant::now(), self.usage()));
        let is_thorough = kind >= Collection::Idle;
        *self.agenda.lock() = Agenda { start, part: Some(0), is_thorough, ..Agenda::default() };
        let (mut old, marking) = (self.old.lock(), &self.marking);
        let mut pacing = self.pacing.lock();
        let lifetime = pacing.soft_reference_lifetime(self.config.soft_reference_millis);
        marking
            .soft_cutoff
            .store(clock.saturating_sub(if kind == Collection::LastResort { -1 } else { lifetime }), Relaxed);
        marking.traced.store(0, Relaxed);
        marking.landmarks.lock().clear();
        if self.config.is_stressed && !kind.is_full() {
            self.evacuation.plan(&mut old, 0, STRESSED_BATCH);
        } else if !kind.is_full() {
            let tolerated = tolerated_waste(old.blocks.committed) + if is_thorough { 0 } else { pacing.lead(&old) };
            self.evacuation.plan(&mut old, tolerated, (self.copying_millis() * EVACUATED_EACH_MILLISECOND) as usize);
        }
        pacing.start_cycle(&old);
        old.allocates_marked = true;
        let mut pinned = self.pinned.lock();
        pinned.next_unswept = Some(LOW.start);
        marking.grey.put(Work { objects: pinned.permanent.clone(), spans: Vec::new() });
        self.enter(Phase::Marking);
    }

    /// In a pause, for a full collection. Nothing is swept until that has marked again.
    pub(super) fn abandon_cycle(&self) {
        self.acquit_suspects(&mut self.agenda.lock());
        self.marking.grey.clear();
        self.evacuation.end();
        self.marks.clear();
        self.old.lock().allocates_marked = false;
        self.enter(Phase::Idle);
    }

    pub(super) fn advance(&self, step: Step) -> Progress {
        loop {
            if matches!(self.phase(), Phase::Marking | Phase::Reviving) {
                mark::run(self, step.threads, step.should_stop);
            }
            let Some(mut agenda) = self.agenda.try_lock() else { return Progress::Crowded };
            let phase = self.phase();
            if phase == step.until || phase == Phase::Idle {
                return Progress::Finished;
            }
            while self.work_alone(phase, &mut agenda, &step) {
                if (step.should_stop)() {
                    return Progress::Interrupted;
                }
            }
            if matches!(phase, Phase::Marking | Phase::Reviving) && !self.marking.grey.is_drained() {
                if (step.should_stop)() {
                    return Progress::Interrupted;
                }
            } else if !self.end_phase(phase, &mut agenda, &step) {
                return Progress::NeedsPause;
            }
        }
    }

    /// Does a little of what one thread does at a time. False if the phase has no more of that.
    fn work_alone(&self, phase: Phase, agenda: &mut Agenda, step: &Step) -> bool {
        match phase {
            Phase::Marking => {
                let mut grey = Work::default();
                let mut shade = |object| grey.objects.extend(self.rests(object).then(|| object.address()));
                let has_more = next_part(agenda, |part| step.tables.list(part, &mut shade));
                self.marking.grey.put(grey);
                has_more
            }
            Phase::Clearing => self.clear_some(agenda),
            Phase::Purging => {
                let keeps = |object| !self.is_dead(object) && (self.rests(object) || self.is_young(object));
                self.clear_some(agenda)
                    || step.tables.free_classes()
                    || next_part(agenda, |part| step.tables.purge(part, &keeps))
            }
            Phase::Sweeping if agenda.is_swept => {
                let mut old = self.old.lock();
                let kept =
                    if agenda.is_thorough { 0 } else { self.pacing.lock().peak().saturating_sub(old.blocks.committed) };
                old.blocks.release(kept)
            }
            Phase::Sweeping => {
                sweep_some(&self.old, &self.marks, self.config.is_stressed)
                    || self.pinned.lock().sweep_some(&self.marks)
            }
            Phase::Idle | Phase::Reviving | Phase::Evacuating => false,
        }
    }

    /// False if that needs a pause, or another one.
    fn end_phase(&self, phase: Phase, agenda: &mut Agenda, step: &Step) -> bool {
        match (phase, step.roots) {
            (Phase::Marking, Some(_)) => self.enter(Phase::Clearing),
            (Phase::Clearing, _) => self.enter(Phase::Reviving),
            (Phase::Reviving, Some(roots)) => self.start_purging(agenda, roots, step.tables),
            // No thread may be between reading a weak table and `is_dead` when marks start to vanish.
            (Phase::Purging, Some(_)) => {
                self.old.lock().start_sweep(self.evacuation.blocks().into_iter());
                self.enter(Phase::Sweeping);
            }
            (Phase::Sweeping, _) if self.evacuation.is_planned() => self.enter(Phase::Evacuating),
            (Phase::Sweeping, _) if agenda.is_swept => self.end_cycle(agenda),
            (Phase::Sweeping, _) => {
                let mut old = self.old.lock();
                old.end_sweep();
                self.pacing.lock().end_cycle(&old, self.marking.traced.load(Relaxed));
                agenda.is_swept = true;
            }
            (Phase::Evacuating, _) if !self.evacuation.has_batches() || self.is_behind() => {
                let mut old = self.old.lock();
                self.evacuation.end().into_iter().for_each(|block| old.sweep_too(block));
                self.enter(Phase::Sweeping);
            }
            _ => return false,
        }
        true
    }

    fn start_purging(&self, agenda: &mut Agenda, roots: &dyn Roots, tables: &dyn Tables) {
        let mut log = self.log.lock();
        log.extract_if(.., |entry| self.is_unmarked(entry.object.address())).for_each(scavenge::forget);
        drop(log);
        self.enter(Phase::Purging);
        if self.config.verify {
            verify::check(self, roots, tables, "at the end of marking");
        }
        agenda.part = Some(0);
        tables.unlink_classes();
    }

    fn end_cycle(&self, agenda: &Agenda) {
        if agenda.is_thorough {
            self.marks.clear();
        }
        let old = self.old.lock();
        let is_fragmented = old.sparse_waste() > 2 * tolerated_waste(old.blocks.committed);
        drop(old);
        let cycle = |(started, before): (Instant, _)| Cycle {
            before,
            after: self.usage(),
            duration: started.elapsed(),
            is_fragmented,
        };
        *self.finished_cycle.lock() = agenda.start.map(cycle);
        // An allocation sets what is required under this lock.
        let _old = self.old.lock();
        self.marking.required.store(0, Relaxed);
        self.enter(Phase::Idle);
    }
}

fn tolerated_waste(committed: usize) -> usize {
    TOLERATED_WASTE.max(committed / 16)
}

/// `work` says whether there was such a part.
fn next_part(agenda: &mut Agenda, work: impl FnOnce(usize) -> bool) -> bool {
    agenda.part = agenda.part.filter(|&part| work(part)).map(|part| part + 1);
    agenda.part.is_some()
}
