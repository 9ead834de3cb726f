//! The queues of the threads that block on a monitor, found by its object's address.

use super::{Global, Handle, Thread};
use crate::base::protocol::Monitor;
use davit_abi::ObjRef;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::atomic::AtomicBool;

const SHARDS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Waiter {
    Platform(&'static Thread),
    Unmounted(&'static Sleeper),
}

/// A virtual thread in a monitor's queues. The thread frees it, once it has been woken and has the lock.
pub(crate) struct Sleeper {
    pub thread: Global,
    pub woken: AtomicBool,
}

impl PartialEq for Sleeper {
    fn eq(&self, other: &Sleeper) -> bool {
        std::ptr::eq(self, other)
    }
}

type Queues = Mutex<FxHashMap<ObjRef, Monitor<Waiter>>>;

#[derive(Default)]
#[repr(align(64))]
struct Shard(Queues);

/// Each monitor has a blocked thread.
pub(crate) struct Monitors([Shard; SHARDS]);

impl Default for Monitors {
    fn default() -> Monitors {
        Monitors(std::array::from_fn(|_| Shard::default()))
    }
}

impl Monitors {
    pub fn shard_of(&self, object: ObjRef) -> &Queues {
        &self.0[object.address().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - SHARDS.ilog2())].0
    }

    /// The `java.lang.Thread`s that wait to enter an object's monitor, and those that wait to be notified.
    pub fn queued(&self, thread: &Thread, object: ObjRef) -> [Vec<Handle>; 2] {
        let java_thread = |waiter: &Waiter| match waiter {
            Waiter::Platform(other) => other.current_java_thread(),
            Waiter::Unmounted(sleeper) => sleeper.thread.get(thread),
        };
        let queues = self.shard_of(object).lock().get(&object).map(Monitor::queued).unwrap_or_default();
        queues.map(|queue| queue.iter().filter_map(java_thread).collect())
    }

    /// Files the monitors under their objects' new addresses.
    pub fn rekey(&self, survivor: &dyn Fn(ObjRef) -> Option<ObjRef>) {
        let place = |object| survivor(object).expect("a blocked thread holds the object");
        let mut moved = Vec::new();
        self.0.iter().for_each(|shard| moved.extend(shard.0.lock().extract_if(|&object, _| place(object) != object)));
        for (object, monitor) in moved {
            let object = place(object);
            self.shard_of(object).lock().insert(object, monitor);
        }
    }
}
