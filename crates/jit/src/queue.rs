//! Compilations that wait for a background thread.

use davit_abi::compiled::{Request, Tier};
use davit_runtime::threads::spawn_native;
use davit_runtime::{Global, MethodRef, Thread};
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;

const STACK_SIZE: usize = 4 << 20;
const MAX_THREADS: usize = 8;
/// Another thread is started when each has this many tasks waiting.
const BACKLOG: usize = 16;
/// Optimised code is slow to make and replaces code that is fast already, so it gets one turn in this many.
const OPTIMISING_TURN: usize = 8;

pub struct Task {
    pub method: MethodRef,
    pub request: Request,
    /// A thread is in the loop that it is for, or keeps leaving the code that it replaces.
    pub is_urgent: bool,
    /// Keeps the method's class loaded.
    pub _mirror: Global,
}

#[derive(Default)]
struct Waiting {
    quick: VecDeque<Task>,
    optimised: VecDeque<Task>,
    turns: usize,
    threads: usize,
    /// 0 until it is first needed.
    thread_limit: usize,
}

#[derive(Default)]
pub struct Queue {
    waiting: Mutex<Waiting>,
    has_work: Condvar,
}

impl Queue {
    /// Gives the task back if there is no thread to run it and none can be started.
    pub fn push(&'static self, task: Task, run: fn(&Thread, &Task)) -> Result<(), Task> {
        let mut waiting = self.waiting.lock();
        if waiting.quick.len() + waiting.optimised.len() >= BACKLOG * waiting.threads && waiting.may_grow() {
            waiting.threads += usize::from(spawn_native(STACK_SIZE, move || self.serve(run)).is_ok());
        }
        match task.request {
            _ if waiting.threads == 0 => return Err(task),
            _ if task.is_urgent => waiting.quick.push_front(task),
            Request { tier: Tier::Optimised, .. } => waiting.optimised.push_back(task),
            _ => waiting.quick.push_back(task),
        }
        self.has_work.notify_one();
        Ok(())
    }

    fn serve(&self, run: fn(&Thread, &Task)) {
        let Ok(thread) = Thread::attach() else { return };
        loop {
            let task = thread.blocking(|| self.take());
            run(thread, &task);
        }
    }

    fn take(&self) -> Task {
        let mut waiting = self.waiting.lock();
        loop {
            waiting.turns += 1;
            let early = waiting.turns.is_multiple_of(OPTIMISING_TURN).then(|| waiting.optimised.pop_front()).flatten();
            match early.or_else(|| waiting.quick.pop_front()).or_else(|| waiting.optimised.pop_front()) {
                Some(task) => return task,
                None => self.has_work.wait(&mut waiting),
            }
        }
    }
}

impl Waiting {
    /// Half the cores are left to the program.
    fn may_grow(&mut self) -> bool {
        if self.threads > 0 && self.thread_limit == 0 {
            self.thread_limit =
                std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, MAX_THREADS));
        }
        self.threads < self.thread_limit.max(1)
    }
}
