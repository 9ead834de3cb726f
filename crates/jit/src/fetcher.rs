//! Has another thread check and install cached code, which is a tenth of a warm start, while the program interprets on.

use crate::queue::{Job, Task};
use davit_heap::Helper;
use davit_heap::memory::LIMITS;
use davit_runtime::base::os::spawn_native;
use davit_runtime::{Thread, vm};
use parking_lot::{Condvar, Mutex};
use std::time::Duration;

const STACK_SIZE: usize = 1 << 20;
/// A thread costs as much as this many tasks, which the shortest programs never have.
const DONE_BY_THE_PROGRAM: u32 = 24;
/// To wake a thread takes as long as a task does. So while tasks keep coming, it looks for them at this interval.
const INTERVAL: Duration = Duration::from_micros(30);
const LOOKS_IN_VAIN: u32 = 20;

#[derive(Default)]
struct Waiting {
    /// The last is taken first, since its method is likeliest to be running still.
    tasks: Vec<Task>,
    offers: u32,
    /// Set by the thread, once it can take tasks.
    is_served: bool,
    is_asleep: bool,
    helper: Option<Helper>,
}

pub struct Fetcher {
    job: Box<Job>,
    waiting: Mutex<Waiting>,
    has_work: Condvar,
}

impl Fetcher {
    pub fn new(job: Box<Job>) -> Fetcher {
        Fetcher { job, waiting: Mutex::default(), has_work: Condvar::new() }
    }

    /// Gives whether the other thread will do it.
    pub fn takes(&'static self, task: impl FnOnce() -> Task) -> bool {
        let mut waiting = self.waiting.lock();
        waiting.offers = waiting.offers.saturating_add(1);
        // Under a limit on memory, one more thread that allocates may be one too many.
        if waiting.offers == DONE_BY_THE_PROGRAM && vm().config.heap.threads > 1 && LIMITS.lowest().is_none() {
            waiting.helper = spawn_native("code fetcher", STACK_SIZE, || self.serve()).ok().map(Helper::new);
        } else if waiting.is_served {
            waiting.tasks.push(task());
            if std::mem::take(&mut waiting.is_asleep) {
                waiting.helper.iter_mut().for_each(Helper::keep_off_this_core);
                self.has_work.notify_one();
            }
            return true;
        }
        false
    }

    fn serve(&self) {
        let attached = Thread::attach();
        // Its starter has the lock until it has placed this thread.
        self.waiting.lock().is_served = attached.is_ok();
        let Ok(thread) = attached else { return };
        loop {
            thread.blocking(|| self.take()).run(thread, &self.job);
        }
    }

    fn take(&self) -> Task {
        for _ in 0..LOOKS_IN_VAIN {
            let task = self.waiting.lock().tasks.pop();
            match task {
                Some(task) => return task,
                None => std::thread::sleep(INTERVAL),
            }
        }
        let mut waiting = self.waiting.lock();
        waiting.is_asleep = waiting.tasks.is_empty();
        self.has_work.wait_while(&mut waiting, |waiting| waiting.tasks.is_empty());
        waiting.tasks.pop().expect("there is one")
    }
}
