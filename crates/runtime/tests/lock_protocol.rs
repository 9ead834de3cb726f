//! Model-checks `base::protocol`, the code that the VM runs, on loom's atomics, locks and threads.

use davit_abi::Header;
use davit_runtime::base::protocol::{self, Context, Monitor};
use loom::cell::UnsafeCell;
use loom::sync::atomic::AtomicU64;
use loom::sync::{Condvar, Mutex};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

const CLASS: u32 = 0x3000_0100;
const THREADS: usize = 3;

#[derive(Default)]
struct Shared {
    header: AtomicU64,
    monitor: Mutex<Monitor<usize>>,
    /// What the lock protects. Loom fails a run in which two accesses to it are not ordered.
    data: UnsafeCell<u32>,
    threads: [ModelThread; THREADS],
}

// SAFETY: loom checks every access to the cell.
unsafe impl Sync for Shared {}

#[derive(Default)]
struct ModelThread {
    woken: Mutex<bool>,
    wake: Condvar,
    /// Its lock stack's entry for the object. Holding this mutex stands for being between two safepoints.
    entry: Mutex<Option<Entry>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Entry {
    Biased,
    Thin,
}

struct View {
    shared: Arc<Shared>,
    id: usize,
    /// Its waits end at once, as if timed out.
    impatient: bool,
}

impl Context for View {
    type Waiter = usize;

    fn header(&self) -> Header {
        // x86-64 loads do not go back in time, which a plain load in loom may.
        Header(self.shared.header.fetch_add(0, Relaxed))
    }

    fn exchange(&self, old: Header, new: Header) -> bool {
        self.shared.header.compare_exchange(old.0, new.0, AcqRel, Relaxed).is_ok()
    }

    fn with_monitor<R>(&self, work: impl FnOnce(&mut Monitor<usize>) -> R) -> R {
        let mut monitor = self.shared.monitor.lock().unwrap();
        let result = work(&mut monitor);
        assert_eq!(self.header().has(Header::INFLATED), !monitor.is_idle());
        result
    }

    fn enqueueable(&self) -> usize {
        *self.this().woken.lock().unwrap() = false;
        self.id
    }

    fn wake(&self, waiter: usize) {
        *self.shared.threads[waiter].woken.lock().unwrap() = true;
        self.shared.threads[waiter].wake.notify_one();
    }

    fn sleep(&self, cancellable: bool) -> bool {
        let mut woken = self.this().woken.lock().unwrap();
        while !(*woken || cancellable && self.impatient) {
            woken = self.this().wake.wait(woken).unwrap();
        }
        *woken
    }

    fn notified(&self, _: usize) {}

    fn spin(&self, _: u32) -> bool {
        false
    }

    fn with_owner_stopped(&self, bias: u32, work: impl FnOnce(&dyn Fn() -> bool)) {
        let mut entry = self.shared.threads[(bias & Header::HASH_MASK) as usize].entry.lock().unwrap();
        let entry = std::cell::Cell::from_mut(&mut *entry);
        work(&|| entry.replace(entry.get().map(|_| Entry::Thin)).is_some());
    }
}

impl View {
    fn this(&self) -> &ModelThread {
        &self.shared.threads[self.id]
    }

    fn lock(&self, biasable: bool) {
        let bias = self.id as u32 | !Header::HASH_MASK;
        let mut entry = self.this().entry.lock().unwrap();
        if self.header().upper() == bias || biasable && protocol::try_bias(self, bias) {
            *entry = Some(Entry::Biased);
        } else {
            drop(entry);
            protocol::acquire(self);
            *self.this().entry.lock().unwrap() = Some(Entry::Thin);
        }
    }

    fn unlock(&self) {
        let entry = self.this().entry.lock().unwrap().take();
        if entry == Some(Entry::Thin) {
            protocol::release(self);
        }
    }

    /// Returns the value before.
    fn add(&self, amount: u32) -> u32 {
        // SAFETY: loom checks that the lock makes this exclusive.
        self.shared.data.with_mut(|data| unsafe { data.replace(*data + amount) })
    }

    fn increment(&self, biasable: bool) {
        self.lock(biasable);
        self.add(1);
        self.unlock();
    }
}

/// Explores the interleavings of one thread for each role. Afterwards the object must be unlocked and deflated, and
/// the data must be `total`.
fn check(roles: &'static [fn(View)], total: u32) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(if roles.len() == 2 { 4 } else { 2 });
    model.check(move || {
        let shared = Arc::new(Shared { header: AtomicU64::new(CLASS.into()), ..Shared::default() });
        let view = |id| View { shared: shared.clone(), id, impatient: false };
        let spawn = |(id, &role): (usize, &fn(View))| {
            let view = view(id);
            loom::thread::spawn(move || role(view))
        };
        roles.iter().enumerate().map(spawn).collect::<Vec<_>>().into_iter().for_each(|thread| thread.join().unwrap());
        let header = view(0).header();
        assert_eq!((header.0 as u32, view(0).add(0)), (CLASS, total));
    });
}

#[test]
fn thin_and_inflated_locks_exclude_and_lose_no_wake_up() {
    check(&[|view| view.increment(false), |view| view.increment(false), |view| view.increment(false)], 3);
}

#[test]
fn revoking_a_bias_keeps_exclusion() {
    check(&[|view| (0..2).for_each(|_| view.increment(true)), |view| view.increment(true)], 3);
    check(&[|view| view.increment(true), |view| view.increment(true), |view| view.increment(true)], 3);
}

#[test]
fn a_hash_stays_the_same_through_every_lock_state() {
    fn hash_and_lock(view: View) {
        let hash = protocol::hash(&view, || 7 + view.id as u32);
        view.increment(true);
        assert_eq!(view.header().hash(), Some(hash));
    }
    check(&[hash_and_lock, hash_and_lock, |view| view.increment(true)], 3);
}

fn announce(view: View) {
    view.lock(true);
    view.add(1);
    protocol::notify(&view, false);
    view.unlock();
}

#[test]
fn a_waiter_sees_the_notification() {
    fn await_announcement(view: View) {
        view.lock(true);
        while view.add(0) == 0 {
            assert!(protocol::wait(&view));
        }
        view.unlock();
    }
    check(&[await_announcement, announce], 1);
}

#[test]
fn a_wait_that_gives_up_deflates_and_races_safely_with_notify() {
    fn wait_briefly(view: View) {
        let view = View { impatient: true, ..view };
        view.lock(true);
        let before = view.add(0);
        assert!(!protocol::wait(&view) || view.add(0) > before);
        view.unlock();
    }
    check(&[wait_briefly, announce], 1);
    check(&[wait_briefly, announce, |view| view.increment(false)], 2);
}
