//! Virtual threads that block on a monitor without a carrier.
//!
//! The VM sets a thread's state to say why it is leaving, and names it to the JDK's unblocker when it should try again.
//! The JDK may also run it for other reasons: a timeout, an interrupt, or none.

use super::monitor::Locking;
use crate::base::protocol;
use crate::model::{Global, Handle, Sleeper, Suspension, Thread, Waiter, vm};
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicI32, fence};

crate::known! {
    VIRTUAL_THREAD = "java/lang/VirtualThread" {
        STATE: i32 = "state",
        NOTIFIED: u8 = "notified",
        TIMEOUT: i64 = "timeout",
        IS_LISTED: u8 = "onWaitingList",
    }
}

/// Values of `VirtualThread.state`. The JDK moves a thread on from those that end in -ing, once it has left its carrier.
const BLOCKING: i32 = 12;
const BLOCKED: i32 = 13;
const WAITING: i32 = 15;
const WAIT: i32 = 16;
const TIMED_WAITING: i32 = 17;
const TIMED_WAIT: i32 = 18;

/// What a suspended continuation is doing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    Yielded,
    Entering,
    Waiting,
    /// This and the next enter the monitor again, after a wait.
    Notified,
    Unnotified,
}

impl Sleeper {
    fn object(&self, thread: &Thread) -> Handle {
        self.thread.get(thread).expect("the root is strong")
    }

    pub(super) fn wake(&self, thread: &Thread) {
        let object = thread.scope(|| Global::new(self.object(thread)));
        // From here on the sleeper may be freed.
        self.woken.store(true, Release);
        vm().tables.to_unblock.0.lock().push_back(object);
        vm().tables.to_unblock.1.notify_one();
    }

    pub(super) fn notify(&self, thread: &Thread) {
        thread.scope(|| {
            let object = self.object(thread);
            object.set(&NOTIFIED, 1);
            fence(SeqCst);
            // SAFETY: the object is a virtual thread, and does not move meanwhile.
            let state = unsafe { AtomicI32::from_ptr((object.raw().address() + STATE.offset()) as _) };
            _ = state.fetch_update(SeqCst, SeqCst, |state| matches!(state, WAIT | TIMED_WAIT).then_some(BLOCKED));
        });
    }
}

/// Blocks until a virtual thread should try its monitor again.
pub fn next_to_unblock(thread: &Thread) -> Option<Handle> {
    let (queue, changed) = &vm().tables.to_unblock;
    thread.blocking(|| changed.wait_while(&mut queue.lock(), |queue| queue.is_empty()));
    let next = queue.lock().pop_front();
    let object = next?.get(thread)?;
    object.set(&IS_LISTED, 1);
    Some(object)
}

impl Thread {
    /// Queues the virtual thread that this one carries. `None` if it has got the lock that it wanted instead.
    pub(crate) fn queue_unmounted(&self, monitor: Handle, why: Suspension) -> Option<(&'static Sleeper, Stage)> {
        let object = self.current_java_thread().expect("a virtual thread is mounted");
        let sleeper = &*Box::leak(Box::new(Sleeper { thread: Global::new(object), woken: true.into() }));
        let Suspension::Wait(timeout) = why else {
            // SAFETY: the sleeper is new, and is not used again if this frees it.
            let holds_monitor = unsafe { self.resume_unmounted(monitor, sleeper, &mut Stage::Entering) };
            if holds_monitor {
                self.adopt_lock(monitor.raw().address());
            }
            return (!holds_monitor).then_some((sleeper, Stage::Entering));
        };
        object.set(&NOTIFIED, 0);
        object.set(&TIMEOUT, timeout.map_or(0, |timeout| timeout.as_millis() as i64));
        object.set(&STATE, if timeout.is_some() { TIMED_WAITING } else { WAITING });
        protocol::begin_wait(&Locking::unmounted(monitor, sleeper));
        Some((sleeper, Stage::Waiting))
    }

    /// Says whether the thread now holds the monitor, in which case the sleeper has been freed. If not, it is blocking.
    ///
    /// # Safety
    /// The sleeper came from `queue_unmounted`, and has not been freed.
    pub(crate) unsafe fn resume_unmounted(
        &self,
        monitor: Handle,
        sleeper: &'static Sleeper,
        stage: &mut Stage,
    ) -> bool {
        let context = Locking::unmounted(monitor, sleeper);
        let is_cancelled = *stage == Stage::Waiting && protocol::cancel_wait(&context, Waiter::Unmounted(sleeper));
        if *stage == Stage::Waiting {
            *stage = if is_cancelled { Stage::Unnotified } else { Stage::Notified };
        }
        let holds_monitor = (is_cancelled || sleeper.woken.load(Acquire)) && protocol::acquire_or_queue(&context);
        if holds_monitor {
            // SAFETY: the caller's promise. It is in no queue, and whoever woke it is done with it.
            drop(unsafe { Box::from_raw(std::ptr::from_ref(sleeper).cast_mut()) });
        } else {
            sleeper.object(self).set(&STATE, BLOCKING);
        }
        holds_monitor
    }
}
