//! What the VM tells those who listen: the compiler, agents, the recorder and the logs.
//!
//! An event that nobody wants costs the test of one bit. Most happen to the thread that posts them.

use super::{ClassRef, CompiledMethod, FieldRef, Handle, JavaFrame, MethodRef, Value};
use davit_abi::compiled::Request;
use davit_heap::{Cycle, Report};
use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};
use strum::EnumDiscriminants;

#[derive(Clone, Copy, EnumDiscriminants)]
#[strum_discriminants(name(Topic))]
pub enum Event<'a> {
    // Whoever hears one of these must neither collect nor throw.
    ClassDefined(ClassRef),
    /// It follows that, with the place that the class's loader has named.
    ClassFound(ClassRef, Option<&'a str>),
    /// With the world stopped, as it is for the next three.
    ClassRedefined(ClassRef),
    /// They are about to be freed.
    ClassesUnloaded(&'a [ClassRef]),
    PauseStarted,
    PauseEnded {
        report: &'a Report,
        number: u64,
        cause: &'a str,
    },
    /// With the number of the pause that started it.
    CycleEnded(&'a Cycle, u64),
    /// The other threads have just been let go.
    WorldResumed {
        purpose: &'static str,
        reaching: Duration,
        total: Duration,
    },
    /// It has no size if it has failed.
    Compiled {
        method: MethodRef,
        request: Request,
        size: Option<usize>,
        time: Duration,
    },
    /// The thread has been held up since then, and has kept its carrier.
    Stalled(Stall, Instant),
    CodeInstalled(&'a CompiledMethod),
    CodeFreed(&'a CompiledMethod),

    // Whoever hears one of these may run Java. An exception that is pending must be so again afterwards, and no other.
    /// It follows `ClassDefined`, as soon as Java can run.
    ClassLoaded(ClassRef),
    /// It has been linked. Meanwhile no other thread initialises the class.
    ClassPrepared(ClassRef),
    /// This thread is about to run its initialiser, if it has one.
    ClassInitialising(ClassRef),
    /// With the address of its C function, which may be changed.
    NativeBound(MethodRef, &'a Cell<usize>),
    ThreadStarted,
    ThreadEnded,
    /// These four are posted only while someone wants `Mounting`.
    VirtualThreadStarted(Handle),
    VirtualThreadEnded(Handle),
    /// No safepoint comes between the end of this and the virtual thread's being on its carrier.
    Mounting(Handle),
    Unmounted,
    /// The frame is about to run its instruction. These five come only from the interpreter, and only if it has been asked
    /// through `Marks` or `Attention`.
    Stepped(JavaFrame),
    BreakpointReached(JavaFrame),
    FieldUsed {
        at: JavaFrame,
        field: FieldRef,
        object: Option<Handle>,
        written: Option<Value>,
    },
    MethodEntered(MethodRef),
    /// It has no result if an exception ends it.
    MethodLeft(MethodRef, Option<Value>),
    ExceptionThrown(Handle),
    ExceptionCaught(JavaFrame, Handle),
    /// Another thread holds the monitor that this one wants.
    MonitorContended(Handle),
    ContentionEnded(Handle),
    WaitStarted(Handle, Option<Duration>),
    /// With whether its time ran out.
    WaitEnded(Handle, bool),
    AllocationSampled(Handle),
    /// An object that no bytecode has made.
    VmAllocated(Handle),
    /// With the message of the error that is about to be thrown.
    Exhausted(Resource, &'a str),
}

#[derive(Clone, Copy)]
pub enum Stall {
    Locking(Handle),
    Waiting { monitor: Handle, timeout: Option<Duration>, has_timed_out: bool },
    Parked(Option<Duration>),
    Sleeping(Duration),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Resource {
    Heap,
    Threads,
    Other,
}

pub trait Listener: Send + Sync {
    fn hear(&self, event: Event);
}

struct Subscription {
    listener: &'static dyn Listener,
    topics: AtomicU64,
    next: OnceLock<Box<Subscription>>,
}

/// Listeners hear an event in the order in which they first subscribed.
#[derive(Default)]
pub struct Events {
    wanted: AtomicU64,
    first: OnceLock<Box<Subscription>>,
    changing: parking_lot::Mutex<()>,
}

impl Events {
    fn subscriptions(&self) -> impl Iterator<Item = &Subscription> {
        std::iter::successors(self.first.get(), |subscription| subscription.next.get()).map(Box::as_ref)
    }

    /// These topics replace any that the listener had.
    pub fn subscribe(&self, listener: &'static dyn Listener, topics: impl IntoIterator<Item = Topic>) {
        let _changing = self.changing.lock();
        let is_own = |subscription: &&Subscription| std::ptr::addr_eq(subscription.listener, listener);
        let own = self.subscriptions().find(is_own).unwrap_or_else(|| {
            let end = self.subscriptions().last().map_or(&self.first, |last| &last.next);
            end.get_or_init(|| Box::new(Subscription { listener, topics: 0.into(), next: OnceLock::new() }))
        });
        own.topics.store(topics.into_iter().fold(0, |bits, topic| bits | 1 << topic as u32), SeqCst);
        self.wanted.store(self.subscriptions().fold(0, |bits, it| bits | it.topics.load(SeqCst)), SeqCst);
    }

    #[inline(always)]
    pub fn wants(&self, topic: Topic) -> bool {
        self.wanted.load(SeqCst) & 1 << topic as u32 != 0
    }

    #[inline(always)]
    pub fn post(&self, event: Event) {
        if self.wants(Topic::from(&event)) {
            self.deliver(event);
        }
    }

    /// Runs what may hold the thread up, and then tells of that.
    #[inline(always)]
    pub fn stalling<R>(&self, work: impl FnOnce() -> R, stall: impl FnOnce(&R) -> Stall) -> R {
        let since = self.wants(Topic::Stalled).then(Instant::now);
        let result = work();
        if let Some(since) = since {
            self.deliver(Event::Stalled(stall(&result), since));
        }
        result
    }

    #[inline(never)]
    fn deliver(&self, event: Event) {
        let bit = 1 << Topic::from(&event) as u32;
        self.subscriptions().filter(|it| it.topics.load(SeqCst) & bit != 0).for_each(|it| it.listener.hear(event));
    }
}
