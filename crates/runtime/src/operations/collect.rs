//! Runs the collector's pauses, and has a thread conduct its cycles.

use super::roots::{RootSet, Tables};
use super::unload;
use crate::base::os::spawn_native;
use crate::base::stats;
use crate::model::{Event, Thread, World, vm};
use crate::services::objects::collection::pauses;
use crate::services::objects::known;
use davit_heap::{Collection, Progress, ReferenceLayout, Report};
use std::time::{Duration, Instant};

const CONDUCTOR_STACK: usize = 1 << 20;
/// A heap that takes less than this is not worth a thread that would give its memory back.
const WORTH_WATCHING: usize = 24 << 20;
/// How long a cycle waits for a pause that comes anyway.
const PATIENCE: Duration = Duration::from_millis(15);
/// A program is idle when it has had hardly any pause in this time.
const IDLE_TIME: Duration = Duration::from_secs(4);
const IDLE_PAUSES: u64 = 2;
/// How long an idle program that has had no pause at all is left alone.
const REST: Duration = Duration::from_secs(300);
/// Cycles that only give memory back take one part in so many of the time.
const IDLE_BACKOFF: u32 = 100;
const MOST_IDLE_ROUNDS: usize = 4;

/// For `Collector`.
pub(crate) fn pause(
    thread: &Thread,
    kinds: &[Collection],
    needed: usize,
    cause: &str,
    attempt: &mut dyn FnMut(bool) -> bool,
) {
    let (heap, clock) = (&vm().heap, known::SOFT_CLOCK.get_static());
    heap.set_reference_layout(|| ReferenceLayout {
        next: known::REFERENCE_NEXT.offset(),
        discovered: known::REFERENCE_DISCOVERED.offset(),
        timestamp: known::SOFT_TIMESTAMP.offset(),
    });
    let registry = thread.lock_registry();
    // Another thread may have collected while this one waited.
    if attempt(false) {
        return;
    }
    let (mut world, mut used) = (World::stop_with(thread, registry), 0);
    world.purpose = "Collection";
    for &kind in kinds {
        for thread in world.threads() {
            thread.retire_buffer();
            thread.hand_over_log();
            thread.owes_pause.set(false);
        }
        vm().events.post(Event::PauseStarted);
        let mut roots = RootSet::of(&world, kind.is_full());
        // SAFETY: the world is stopped, the buffers are retired, the logs are handed over, and these are all the roots.
        let report = unsafe { heap.collect(kind, needed, clock, &mut roots, &Tables) };
        roots.excuse_idle_threads();
        record(&report, cause);
        used = report.before.used;
        if attempt(report.full) {
            break;
        }
    }
    known::SOFT_CLOCK.set_static(vm().started.elapsed().as_millis() as i64);
    drop(world);
    announce_progress();
    if heap.is_in_cycle() || used > WORTH_WATCHING {
        call_conductor();
    }
    // An object that `attempt` has made is in no root.
    if needed == 0 {
        unload::trim(thread);
    }
}

/// For `Collector`. Only the conductor has no deadline.
pub(crate) fn step(thread: &Thread, deadline: Option<Instant>) -> Progress {
    let should_stop = || thread.is_asked_to_stop() || deadline.is_some_and(|deadline| Instant::now() >= deadline);
    let progress = vm().heap.step(&Tables, deadline.is_none(), &should_stop);
    announce_progress();
    progress
}

fn announce_progress() {
    if vm().heap.has_pending_references() {
        crate::base::standby::start_all();
        let _waiters = vm().tables.pending_references.0.lock();
        vm().tables.pending_references.1.notify_all();
    }
    if let Some(cycle) = vm().heap.take_finished_cycle() {
        let number = vm().tables.history.lock().cycle_ended(&cycle);
        vm().events.post(Event::CycleEnded(&cycle, number));
    }
}

fn record(report: &Report, cause: &str) {
    let number = pauses();
    let (count, time) = match report.full {
        true => (&stats::FULL_COLLECTIONS, &stats::FULL_MICROSECONDS),
        false => (&stats::MINOR_COLLECTIONS, &stats::MINOR_MICROSECONDS),
    };
    count.add(1);
    stats::CYCLES.add(report.has_started_cycle.into());
    vm().tables.history.lock().collected(report, number, cause, vm().started.elapsed());
    time.add(report.pause.as_micros() as u64);
    vm().events.post(Event::PauseEnded { report, number, cause });
}

/// Without it, should the system have no thread to spare, the threads that allocate do all of a cycle's work.
fn call_conductor() {
    let (is_started, changed) = &vm().tables.conductor;
    let mut is_started = is_started.lock();
    if !*is_started {
        *is_started = spawn_native("collector", CONDUCTOR_STACK, || Thread::attach().map(conduct)).is_ok();
    } else if has_work() {
        changed.notify_one();
    }
}

fn has_work() -> bool {
    vm().heap.is_in_cycle() || vm().heap.wants_pages()
}

fn conduct(thread: &Thread) {
    // When it last gave memory back, how long that took, and how many pauses there had been by then.
    let (mut rested, mut effort, mut pauses_by_then) = (Instant::now(), Duration::ZERO, 0);
    loop {
        let seen = run_cycle(thread, PATIENCE);
        let has_waited = wait_while(thread, IDLE_TIME, || pauses() == seen || !has_work());
        let is_idle = has_waited && pauses() - seen <= IDLE_PAUSES;
        let least_rest = if pauses() == pauses_by_then { REST } else { Duration::ZERO };
        if is_idle && rested.elapsed() >= least_rest.max(effort * IDLE_BACKOFF) {
            let started = Instant::now();
            give_memory_back(thread);
            (rested, effort, pauses_by_then) = (Instant::now(), started.elapsed(), pauses());
        }
    }
}

/// A cycle empties the blocks that the one before has found sparse.
fn give_memory_back(thread: &Thread) {
    for _ in 0..MOST_IDLE_ROUNDS {
        thread.collect(Collection::Idle, "Idle");
        run_cycle(thread, PATIENCE / 4);
        if !vm().tables.history.lock().last_cycle.is_some_and(|cycle| cycle.is_fragmented) {
            break;
        }
    }
}

/// Gives a count of pauses at which no cycle was under way.
fn run_cycle(thread: &Thread, patience: Duration) -> u64 {
    loop {
        while let Some(pages) = vm().heap.take_pages_to_populate() {
            thread.blocking(|| davit_heap::memory::populate(pages));
        }
        let seen = pauses();
        match step(thread, None) {
            Progress::Finished => {
                unload::trim(thread);
                return seen;
            }
            Progress::Interrupted => thread.await_resumption(),
            Progress::Crowded => _ = wait_while(thread, Duration::from_millis(1), || pauses() == seen),
            Progress::NeedsPause => {
                wait_while(thread, patience, || pauses() == seen);
                thread.pause_unless_since(seen, "Cycle");
            }
        }
    }
}

/// Says whether the time has run out.
fn wait_while(thread: &Thread, limit: Duration, holds: impl Fn() -> bool) -> bool {
    let (lock, changed) = &vm().tables.conductor;
    thread.blocking(|| changed.wait_while_for(&mut lock.lock(), |_| holds(), limit).timed_out())
}
