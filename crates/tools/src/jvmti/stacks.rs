//! Finds a Java thread's frames and locks, wherever it is.

use super::error::{Error, Status, ensure};
use davit_runtime::frames::PhysicalFrame;
use davit_runtime::model::{JavaFrame, Status as ThreadStatus, World};
use davit_runtime::services::release::THREAD_STATUS;
use davit_runtime::services::threads::continuation::Frozen;
use davit_runtime::services::threads::virtual_thread::{continuation_of, is_virtual};
use davit_runtime::{Handle, Thread};
use davit_runtime_stubs::compiled::view::{Activation, activations};

pub const ALIVE: i32 = 1;

/// It is good while the threads that it names stay stopped.
pub enum Stack {
    /// On the thread that runs it.
    Running(&'static Thread),
    /// A platform thread's, under those of the virtual thread that it carries.
    Carrying(&'static Thread),
    /// A virtual thread's. It has none before it first runs.
    Unmounted(Option<Frozen>),
}

fn carrier_of<'t>(mut threads: impl Iterator<Item = &'t &'static Thread>, target: Handle) -> Option<&'static Thread> {
    let continuation = continuation_of(target);
    threads.find(|thread| thread.carried().is_some_and(|(carried, _)| Some(carried) == continuation)).copied()
}

impl Stack {
    fn of_platform(runner: &'static Thread, target: Handle) -> Status<Stack> {
        ensure(runner.java_thread() == Some(target) && Thread::of(target).is_some(), Error::ThreadNotAlive)?;
        Ok(if runner.carried().is_some() { Stack::Carrying(runner) } else { Stack::Running(runner) })
    }

    pub fn of(world: &World, target: Handle) -> Status<Stack> {
        if !is_virtual(target) {
            return Stack::of_platform(Thread::of(target).ok_or(Error::ThreadNotAlive)?, target);
        }
        ensure(virtual_status(target) & ALIVE != 0, Error::ThreadNotAlive)?;
        let unmounted = || Stack::Unmounted(continuation_of(target).and_then(Frozen::of));
        Ok(carrier_of(world.threads().iter(), target).map_or_else(unmounted, Stack::Running))
    }

    /// Stops as few threads as it can. `work` must not collect.
    pub fn with<R>(thread: &'static Thread, target: Handle, work: impl FnOnce(Stack) -> Status<R>) -> Status<R> {
        match Thread::of(target) {
            Some(runner) if runner == thread => work(Stack::of_platform(runner, target)?),
            Some(runner) => thread.with_stopped(runner, || work(Stack::of_platform(runner, target)?)),
            None if !is_virtual(target) => Err(Error::ThreadNotAlive),
            None if carrier_of([thread].iter(), target).is_some() => work(Stack::Running(thread)),
            None => work(Stack::of(&World::stop(thread), target)?),
        }
    }

    pub fn runner(&self) -> Option<&'static Thread> {
        if let Stack::Running(runner) = self { Some(runner) } else { None }
    }

    /// Whether a change to an interpreted frame would be lost.
    pub fn is_copy(&self) -> bool {
        matches!(self, Stack::Unmounted(_))
    }

    /// Lends its frames, newest first.
    pub fn walk<R>(&self, work: impl for<'f> FnOnce(&mut dyn Iterator<Item = Activation<'f>>) -> R) -> R {
        match self {
            Stack::Running(runner) => work(&mut activations(runner.own_physical_frames())),
            Stack::Carrying(runner) => work(&mut activations(runner.platform_physical_frames())),
            Stack::Unmounted(Some(frozen)) => frozen.debug(|frames| work(&mut activations(frames))),
            Stack::Unmounted(None) => work(&mut activations(std::iter::empty::<PhysicalFrame>())),
        }
    }

    pub fn with_frame<R>(&self, depth: i32, work: impl FnOnce(Activation) -> Status<R>) -> Status<R> {
        let depth = usize::try_from(depth).map_err(|_| Error::IllegalArgument)?;
        self.walk(|frames| work(frames.nth(depth).ok_or(Error::NoMoreFrames)?))
    }

    /// The newest so many.
    pub fn frames(&self, most: usize) -> Vec<JavaFrame> {
        self.walk(|frames| frames.take(most).map(|frame| frame.at).collect())
    }

    pub fn depth(&self) -> usize {
        self.walk(|frames| frames.count())
    }

    /// The monitors that it has entered, oldest first, and the one that it awaits.
    pub fn monitors(&self) -> (Vec<Handle>, Option<Handle>) {
        let handle = |lock| Thread::current().handle(lock);
        let carriers = |runner: &Thread| runner.carried().map_or(0, |(_, locks)| locks);
        match self {
            Stack::Running(runner) => {
                let own = runner.locked_objects().skip(carriers(runner)).chain(runner.foreign_locked_objects());
                (own.map(handle).collect(), runner.blocker())
            }
            Stack::Carrying(runner) => (runner.locked_objects().take(carriers(runner)).map(handle).collect(), None),
            Stack::Unmounted(frozen) => frozen.as_ref().map(Frozen::monitors).unwrap_or_default(),
        }
    }

    /// The bits of `GetThreadState` that `Thread.threadStatus` has too.
    pub fn status(&self, target: Handle) -> i32 {
        match self {
            Stack::Running(runner) => runner.java_thread().map_or(0, |object| match THREAD_STATUS.get(object) {
                status if is_virtual(target) && status == ThreadStatus::Runnable as i32 => virtual_status(target),
                status => status,
            }),
            Stack::Carrying(_) => ThreadStatus::Waiting as i32 & !IN_OBJECT_WAIT,
            Stack::Unmounted(_) => virtual_status(target),
        }
    }
}

const IN_OBJECT_WAIT: i32 = 0x100;

/// As `Thread.threadStatus` would have it. The JDK's releases number the states differently, and name them alike.
pub fn virtual_status(target: Handle) -> i32 {
    let class = target.class();
    let read = |object: Handle, name: &str| Some(object.get_field(class.field_named(name.as_bytes())?).int());
    let state = read(target, "state").map(|state| state & !read(class.mirror(), "SUSPENDED").unwrap_or(0));
    let statuses = [
        ("NEW", 0),
        ("TERMINATED", ThreadStatus::Terminated as i32),
        ("PARKED", ThreadStatus::Parked as i32),
        ("PINNED", ThreadStatus::Parked as i32),
        ("TIMED_PARKED", ThreadStatus::TimedParked as i32),
        ("TIMED_PINNED", ThreadStatus::TimedParked as i32),
        ("BLOCKED", ThreadStatus::Blocked as i32),
        ("WAIT", ThreadStatus::Waiting as i32),
        ("TIMED_WAIT", ThreadStatus::TimedWaiting as i32),
    ];
    let found = statuses.into_iter().find(|(name, _)| read(class.mirror(), name) == state);
    found.map_or(ThreadStatus::Runnable as i32, |(_, status)| status)
}
