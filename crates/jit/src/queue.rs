//! Compilations that wait for a background thread.

use crate::study;
use davit_abi::compiled::{Request, Tier};
use davit_archive::Archive;
use davit_runtime::base::os::spawn_native;
use davit_runtime::model::Weak;
use davit_runtime::{Method, MethodRef, Thread, vm};
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::time::Instant;

const STACK_SIZE: usize = 4 << 20;
const MAX_THREADS: usize = 8;
/// Another thread is started when each has this many tasks waiting.
const BACKLOG: usize = 16;
/// The heat that a program with cached code gathers before the first thread starts. A compiler's working memory is
/// several megabytes, which the few methods that such a program still lacks do not repay in a short run.
const PATIENCE: u32 = 8192;

pub struct Task {
    /// Its address, since the class may be unloaded while the task waits.
    method: u32,
    pub request: Request,
    /// How much waiting has cost so far. The hottest task goes first, and probing last.
    heat: u32,
    mirror: Weak,
}

impl Task {
    pub fn new(method: MethodRef, request: Request, heat: u32) -> Task {
        Task { method: method.address(), request, heat, mirror: Weak::new(method.source().mirror()) }
    }

    /// Does nothing if the class has been unloaded.
    pub fn run(self, thread: &Thread, job: &Job) {
        thread.scope(|| {
            if self.mirror.get(thread).is_some() {
                // SAFETY: the handle keeps the method's class loaded.
                job(thread, unsafe { Method::at(self.method) }, self.request);
            }
        });
    }

    fn is_for(&self, method: MethodRef, osr_bci: Option<u16>) -> bool {
        self.method == method.address() && self.request.osr_bci == osr_bci
    }
}

#[derive(Default)]
struct Waiting {
    tasks: VecDeque<Task>,
    threads: usize,
    /// 0 until it is first needed.
    thread_limit: usize,
    heat: u32,
    idle_threads: usize,
}

pub type Job = dyn Fn(&Thread, MethodRef, Request) + Send + Sync;

pub struct Queue {
    job: Box<Job>,
    waiting: Mutex<Waiting>,
    has_work: Condvar,
    is_idle: Condvar,
}

impl Queue {
    pub fn new(job: Box<Job>) -> Queue {
        Queue { job, waiting: Mutex::default(), has_work: Condvar::new(), is_idle: Condvar::new() }
    }

    /// Gives the task back if there is no thread to run it and none can be started.
    pub fn push(&'static self, task: Task) -> Result<(), Task> {
        let mut waiting = self.waiting.lock();
        if !self.has_threads(&mut waiting, task.heat) {
            return Err(task);
        }
        waiting.tasks.push_front(task);
        self.has_work.notify_one();
        Ok(())
    }

    pub fn warm(&'static self, method: MethodRef, osr_bci: Option<u16>, heat: u32) {
        let mut waiting = self.waiting.lock();
        if let Some(task) = waiting.tasks.iter_mut().find(|task| task.is_for(method, osr_bci)) {
            task.heat = task.heat.saturating_add(heat);
            self.has_threads(&mut waiting, heat);
        }
    }

    /// `None` unless such a task is waiting.
    pub fn withdraw(&self, method: MethodRef, osr_bci: Option<u16>) -> Option<Task> {
        let tasks = &mut self.waiting.lock().tasks;
        tasks.remove(tasks.iter().position(|task| task.is_for(method, osr_bci))?)
    }

    pub fn restore(&self, task: Task) {
        self.waiting.lock().tasks.push_back(task);
        self.has_work.notify_one();
    }

    pub fn await_idleness(&self, deadline: Instant) {
        let is_busy = |all: &mut Waiting| all.threads > 0 && (all.idle_threads < all.threads || !all.tasks.is_empty());
        self.is_idle.wait_while_until(&mut self.waiting.lock(), is_busy, deadline);
    }

    /// Starts a thread if one is due. Fails when one is due and there is none.
    fn has_threads(&'static self, waiting: &mut Waiting, heat: u32) -> bool {
        waiting.heat = waiting.heat.saturating_add(heat);
        if waiting.heat < PATIENCE && vm().archive.get().is_some_and(Archive::is_warm) && !study::is_on() {
            return true;
        }
        if waiting.tasks.len() >= BACKLOG * waiting.threads && waiting.may_grow() {
            waiting.threads += usize::from(spawn_native("compiler", STACK_SIZE, || self.serve()).is_ok());
        }
        waiting.threads > 0
    }

    fn serve(&self) {
        let Ok(thread) = Thread::attach() else { return };
        loop {
            thread.blocking(|| self.take()).run(thread, &self.job);
        }
    }

    fn take(&self) -> Task {
        let mut waiting = self.waiting.lock();
        loop {
            let hottest = waiting
                .tasks
                .iter()
                .enumerate()
                .max_by_key(|(_, task)| (task.request.tier != Tier::Probing, task.heat))
                .map(|(index, _)| index);
            match hottest.and_then(|index| waiting.tasks.remove(index)) {
                Some(task) => return task,
                None => {
                    waiting.idle_threads += 1;
                    self.is_idle.notify_all();
                    self.has_work.wait(&mut waiting);
                    waiting.idle_threads -= 1;
                }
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
