//! Compilations that wait for a background thread.

use davit_abi::compiled::Request;
use davit_runtime::threads::spawn_native;
use davit_runtime::{Global, MethodRef, Thread};
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;

const STACK_SIZE: usize = 4 << 20;
const MAX_THREADS: usize = 8;
/// Another thread is started when each has this many tasks waiting.
const BACKLOG: usize = 16;

pub struct Task {
    pub method: MethodRef,
    pub request: Request,
    /// How much waiting has cost so far. The hottest task goes first.
    pub heat: u32,
    /// Keeps the method's class loaded.
    pub _mirror: Global,
}

#[derive(Default)]
struct Waiting {
    tasks: VecDeque<Task>,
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
        if waiting.tasks.len() >= BACKLOG * waiting.threads && waiting.may_grow() {
            waiting.threads += usize::from(spawn_native(STACK_SIZE, move || self.serve(run)).is_ok());
        }
        if waiting.threads == 0 {
            return Err(task);
        }
        waiting.tasks.push_front(task);
        self.has_work.notify_one();
        Ok(())
    }

    pub fn warm(&self, method: MethodRef, osr_bci: Option<u16>, heat: u32) {
        let mut waiting = self.waiting.lock();
        let task =
            waiting.tasks.iter_mut().find(|task| std::ptr::eq(task.method, method) && task.request.osr_bci == osr_bci);
        task.into_iter().for_each(|task| task.heat = task.heat.saturating_add(heat));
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
            let hottest = waiting.tasks.iter().enumerate().max_by_key(|(_, task)| task.heat).map(|(index, _)| index);
            match hottest.and_then(|index| waiting.tasks.remove(index)) {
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
