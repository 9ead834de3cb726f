//! What every thread is doing at one instant, and which of them are deadlocked.

use davit_classfile::access;
use davit_classfile::bytecode::{self, Instruction};
use davit_natives::builtin::thread::visible;
use davit_runtime::model::{JavaFrame, Status, World};
use davit_runtime::services::objects::known;
use davit_runtime::services::release::THREAD_STATUS;
use davit_runtime::{Handle, Thread};
use std::sync::atomic::Ordering::Relaxed;

davit_runtime::known! {
    SYNCHRONIZER = "java/util/concurrent/locks/AbstractOwnableSynchronizer" { OWNER: Reference = "exclusiveOwnerThread" }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    ToEnter,
    ForNotification,
    Parked,
}

/// Its handles are those of the thread that took the snapshot.
pub struct ThreadState {
    pub object: Handle,
    pub id: i64,
    pub kernel_id: i32,
    pub status: i32,
    pub suspended: bool,
    /// The virtual thread that is mounted on it.
    pub carried: Option<Handle>,
    pub frames: Vec<JavaFrame>,
    /// Each monitor that it holds, newest first, with the depth of the frame that entered it.
    pub monitors: Vec<(Handle, Option<usize>)>,
    pub synchronizers: Vec<Handle>,
    pub awaited: Option<(Handle, Wait)>,
    /// The position in the snapshot of the thread that owns what this one awaits.
    pub awaited_owner: Option<usize>,
    pub times_blocked: u64,
    pub times_waited: u64,
    /// The time spent blocked and waiting, if that is measured.
    pub contention: Option<[std::time::Duration; 2]>,
}

/// Finding the `synchronizers` that threads own takes a pass over the heap.
pub fn take(thread: &Thread, max_depth: usize, synchronizers: bool) -> Vec<ThreadState> {
    let synchronizer = SYNCHRONIZER.get();
    OWNER.get();
    let world = World::stop(thread);
    let mut states: Vec<_> = world.threads().iter().filter_map(|other| observe(thread, other, max_depth)).collect();
    let position = |states: &[ThreadState], object| states.iter().position(|state| Some(state.object) == object);
    for lock in if synchronizers { world.instances_of(synchronizer) } else { Vec::new() } {
        if let Some(owner) = position(&states, lock.get(&OWNER)) {
            states[owner].synchronizers.push(lock);
        }
    }
    for index in 0..states.len() {
        states[index].awaited_owner = match states[index].awaited {
            Some((lock, Wait::Parked)) if lock.is_instance_of(synchronizer) => position(&states, lock.get(&OWNER)),
            Some((_, Wait::Parked)) | None => None,
            Some((lock, _)) => states.iter().position(|state| state.monitors.iter().any(|held| held.0 == lock)),
        };
    }
    states
}

fn observe(thread: &Thread, other: &Thread, max_depth: usize) -> Option<ThreadState> {
    let object = other.java_thread().filter(|&it| Thread::of(it).is_some() && it.get(&known::THREAD_NAME).is_some())?;
    let status = THREAD_STATUS.get(object);
    let is = |wanted: &[Status]| wanted.iter().any(|&wanted| wanted as i32 == status);
    let awaited = if is(&[Status::Parked, Status::TimedParked]) {
        object.get(&known::THREAD_PARK_BLOCKER).map(|blocker| (blocker, Wait::Parked))
    } else {
        other.blocker().map(|lock| (lock, if is(&[Status::Blocked]) { Wait::ToEnter } else { Wait::ForNotification }))
    };
    let mut frames = visible(thread, other.platform_frames());
    let locks = other.locked_objects().chain(other.foreign_locked_objects());
    let monitors = held_monitors(&frames, locks.map(|lock| thread.handle(lock)), other.blocker());
    frames.truncate(max_depth);
    Some(ThreadState {
        object,
        id: object.get(&known::THREAD_ID),
        kernel_id: other.kernel_id(),
        status,
        suspended: other.is_suspended(),
        carried: other.current_java_thread().filter(|&current| current != object),
        frames,
        monitors,
        synchronizers: Vec::new(),
        awaited,
        awaited_owner: None,
        times_blocked: other.times_blocked.load(Relaxed),
        times_waited: other.times_waited.load(Relaxed),
        contention: other.contention.times(status),
    })
}

/// `ThreadState::monitors`, from the `locks` that these frames have entered, oldest first.
pub fn held_monitors(
    frames: &[JavaFrame],
    locks: impl Iterator<Item = Handle>,
    awaited: Option<Handle>,
) -> Vec<(Handle, Option<usize>)> {
    let depths =
        frames.iter().enumerate().rev().flat_map(|(depth, frame)| std::iter::repeat_n(depth, locks_held(frame)));
    let mut monitors: Vec<_> = locks.zip(depths.map(Some).chain(std::iter::repeat(None))).collect();
    // A thread that waits has let go of that monitor.
    monitors.retain(|held| awaited != Some(held.0));
    monitors.reverse();
    monitors
}

/// Compilers guard each `synchronized` block with a handler that begins by leaving the monitor.
pub fn locks_held(&JavaFrame { method, bci }: &JavaFrame) -> usize {
    let in_blocks = method.body().map_or(0, |body| {
        let decode = |bci: usize| bytecode::decode(&body.code.bytes, bci);
        let unlocks = |&target: &u16| {
            let instructions = std::iter::successors(decode(target.into()), |&(_, next)| decode(next));
            instructions.take(3).any(|(instruction, _)| matches!(instruction, Instruction::MonitorExit))
        };
        let mut targets: Vec<_> = body.code.handlers.iter().filter(|it| it.covers(bci)).map(|it| it.handler).collect();
        targets.dedup();
        targets.into_iter().filter(unlocks).count()
    });
    in_blocks + usize::from(method.has(access::SYNCHRONIZED))
}

/// The cycles of threads that await each other's monitors, or `synchronizers` too, by their positions.
pub fn deadlocks(states: &[ThreadState], synchronizers: bool) -> Vec<Vec<usize>> {
    let next = |index: usize| {
        let (_, wait) = states[index].awaited?;
        states[index].awaited_owner.filter(|_| wait == Wait::ToEnter || synchronizers && wait == Wait::Parked)
    };
    let mut seen = vec![false; states.len()];
    let cycle_from = |start: usize| {
        let unseen = std::iter::successors(Some(start), |&index| next(index));
        let path: Vec<_> = unseen.take_while(|&index| !std::mem::replace(&mut seen[index], true)).collect();
        let closing = next(*path.last()?)?;
        path.iter().position(|&index| index == closing).map(|first| path[first..].to_vec())
    };
    (0..states.len()).filter_map(cycle_from).collect()
}
