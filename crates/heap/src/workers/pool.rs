//! Helper threads, which start when a job first wants them and then stay.

use parking_lot::{Condvar, Mutex, MutexGuard};
use std::sync::Arc;

const STACK_SIZE: usize = 256 << 10;

#[derive(Default)]
pub struct Pool(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    has_job: Condvar,
    has_ended: Condvar,
}

#[derive(Default)]
struct State {
    /// It is borrowed only for as long as `Pool::run` lasts.
    job: Option<&'static (dyn Fn() + Sync)>,
    /// How many more helpers the job could use.
    vacancies: usize,
    working: usize,
    threads: usize,
    is_closed: bool,
}

impl Pool {
    /// Runs `work` on this thread, and on up to `size - 1` others that get to it before this one has finished. So a
    /// helper that finds no processor holds up no one. Gives their results, this thread's last.
    pub fn run<R: Send>(&self, size: usize, work: impl Fn() -> R + Sync) -> Vec<R> {
        if size <= 1 {
            return vec![work()];
        }
        let results = Mutex::new(Vec::new());
        let job = || {
            let result = work();
            results.lock().push(result);
        };
        // SAFETY: `Opening` waits, as it is dropped, until no helper has the job.
        let job = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(&job) };
        let opening = self.open(job, size - 1);
        let own = work();
        drop(opening);
        let mut results = results.into_inner();
        results.push(own);
        results
    }

    fn open(&self, job: &'static (dyn Fn() + Sync), helpers: usize) -> Opening<'_> {
        let mut state = self.0.state.lock();
        assert!(state.job.replace(job).is_none(), "one job runs at a time");
        state.vacancies = helpers;
        while state.threads < helpers {
            let (shared, builder) = (self.0.clone(), std::thread::Builder::new().name("collector".into()));
            if builder.stack_size(STACK_SIZE).spawn(super::unconfined(move || shared.serve())).is_err() {
                break;
            }
            state.threads += 1;
        }
        drop(state);
        (0..helpers).for_each(|_| _ = self.0.has_job.notify_one());
        Opening(&self.0)
    }
}

struct Opening<'a>(&'a Shared);

impl Drop for Opening<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        (state.job, state.vacancies) = (None, 0);
        // The helpers are about to finish, and sleeping would take longer.
        for _ in 0..200 {
            if state.working == 0 {
                return;
            }
            MutexGuard::unlocked(&mut state, || (0..8).for_each(|_| std::hint::spin_loop()));
        }
        self.0.has_ended.wait_while(&mut state, |state| state.working > 0);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.0.state.lock().is_closed = true;
        self.0.has_job.notify_all();
    }
}

impl Shared {
    fn serve(&self) {
        let mut state = self.state.lock();
        while !state.is_closed {
            let Some(job) = state.job.filter(|_| state.vacancies > 0) else {
                self.has_job.wait(&mut state);
                continue;
            };
            (state.vacancies, state.working) = (state.vacancies - 1, state.working + 1);
            MutexGuard::unlocked(&mut state, job);
            // Its work has run out or is to stop, so it is no use coming back.
            (state.vacancies, state.working) = (0, state.working - 1);
            self.has_ended.notify_one();
        }
    }
}
