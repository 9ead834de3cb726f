//! The order in which a program loads classes, first calls their methods, and links their instructions.
//!
//! For the boot loader none of that runs Java or has an effect that a program can see, and it is a third of a short run.
//! So in later runs another thread does it ahead of the program, which does for itself whatever it reaches first. The
//! other built-in loaders do run Java, so their classes' steps wait until the program has linked them.

use super::follower::Follower;
use super::identity::name_hash;
use davit_runtime::threads::spawn_native;
use davit_runtime::{ClassRef, MethodRef, Thread};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

const STACK_SIZE: usize = 1 << 20;
const MOST_EVENTS: usize = 200_000;
/// In bytes. A program that does something new in every run stops extending its itinerary here.
const LONGEST: usize = 1 << 20;
/// About what preparing a method saves, with its share of loading and linking.
const WORTH_OF_A_METHOD: Duration = Duration::from_micros(10);

pub static BOOTED: OnceLock<()> = OnceLock::new();

#[derive(Clone, Copy)]
pub enum Event {
    Load(ClassRef),
    Start(MethodRef),
    Link(MethodRef, u16),
}

/// A class is named by the number of its `Load` or `Await`, and a method by that and its position.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Step<'a> {
    Load(&'a [u8]),
    /// By `name_hash`.
    Await(u64),
    Start(u32, u16),
    Link(u32, u16, u16),
}

#[derive(Default)]
pub struct Itinerary {
    /// From the start in a first run, and otherwise once the stored steps have been taken.
    is_recording: AtomicBool,
    stored: OnceLock<Vec<u8>>,
    /// The stored steps of these classes may be taken at any time, so their events are not news.
    awaited: OnceLock<FxHashSet<u64>>,
    events: Mutex<Vec<Event>>,
    /// Classes of the other loaders that have been linked, for as long as the thread wants to know.
    arrivals: Mutex<Option<Vec<ClassRef>>>,
    has_arrivals: AtomicBool,
}

impl Step<'_> {
    /// `None` for the step that gives a class its number.
    pub(super) fn class(self) -> Option<u32> {
        match self {
            Step::Load(_) | Step::Await(_) => None,
            Step::Start(class, _) | Step::Link(class, ..) => Some(class),
        }
    }
}

pub(super) fn steps(mut bytes: &[u8]) -> impl Iterator<Item = Step<'_>> {
    std::iter::from_fn(move || postcard::take_from_bytes(bytes).ok().map(|(step, rest)| (step, bytes = rest).0))
}

fn is_followed(class: ClassRef) -> bool {
    if class.loader.is_boot() { class.bytes.is_from_image } else { class.permanent && !class.hidden }
}

impl Event {
    fn class(self) -> ClassRef {
        match self {
            Event::Load(class) => class,
            Event::Start(method) | Event::Link(method, _) => method.source(),
        }
    }
}

impl Itinerary {
    pub fn start_recording(&self) {
        self.is_recording.store(true, Relaxed);
    }

    pub fn note(&self, event: Event) {
        let is_awaited = |class: ClassRef| {
            !class.loader.is_boot() && self.awaited.get().is_some_and(|names| names.contains(&name_hash(class)))
        };
        if self.is_recording.load(Relaxed) && is_followed(event.class()) && !is_awaited(event.class()) {
            let mut events = self.events.lock();
            events.push(event);
            self.is_recording.store(events.len() < MOST_EVENTS, Relaxed);
        }
    }

    pub fn class_linked(&self, class: ClassRef) {
        if !class.loader.is_boot()
            && is_followed(class)
            && let Some(arrivals) = &mut *self.arrivals.lock()
        {
            arrivals.push(class);
            self.has_arrivals.store(true, Relaxed);
        }
    }

    pub(super) fn take_arrivals(&self) -> Vec<ClassRef> {
        let has_some = self.has_arrivals.load(Relaxed) && self.has_arrivals.swap(false, Relaxed);
        has_some.then(|| self.arrivals.lock().as_mut().map(std::mem::take)).flatten().unwrap_or_default()
    }

    /// Later runs restore the boot layer, which has objects of these classes, and so do without the module system's work.
    pub fn forget_module_system(&self, restored: &[ClassRef]) {
        let is_of_it = |class: ClassRef| {
            [&b"jdk/internal/module/"[..], b"java/lang/module/"].iter().any(|package| class.name.starts_with(package))
        };
        let is_needed = |event: &Event| matches!(event, Event::Load(class) if restored.contains(class));
        self.events.lock().retain(|event| !is_of_it(event.class()) || is_needed(event));
    }

    /// Starts the thread that takes the steps.
    pub fn follow(&'static self, read: impl FnOnce() -> Vec<u8> + Send + 'static) {
        *self.arrivals.lock() = Some(Vec::new());
        // Without the thread, the program only has more to do.
        _ = spawn_native("class preloader", STACK_SIZE, move || {
            let (stored, Ok(thread)) = (self.stored.get_or_init(read), Thread::attach()) else { return };
            thread.without_transformers(|| {
                let mut follower = Follower::new(thread, self, stored);
                self.awaited.get_or_init(|| follower.awaited().collect());
                follower.take_all(stored);
                self.is_recording.store(stored.len() < LONGEST, Relaxed);
                follower.await_the_rest();
            });
            *self.arrivals.lock() = None;
            thread.detach();
        });
    }

    /// The stored steps and then this run's, with what the latter are worth, if that is enough to keep them.
    pub fn extended(&self) -> Option<(Vec<u8>, Duration)> {
        const FEWEST_METHODS: u32 = 200;
        let events = std::mem::take(&mut *self.events.lock());
        let methods = events.iter().filter(|event| matches!(event, Event::Start(_))).count() as u32;
        let mut bytes = (methods >= FEWEST_METHODS).then(|| self.stored.get().cloned().unwrap_or_default())?;
        let stored = self.stored.get().into_iter().flat_map(|stored| steps(stored));
        let mut numbers: FxHashMap<Step, u32> = stored.filter(|step| step.class().is_none()).zip(0..).collect();
        let mut add =
            |step: Step| bytes = postcard::to_extend(&step, std::mem::take(&mut bytes)).expect("a vector grows");
        for event in events {
            let (name, next) = (&*event.class().name, numbers.len() as u32);
            let first =
                if event.class().loader.is_boot() { Step::Load(name) } else { Step::Await(name_hash(event.class())) };
            let class = *numbers.entry(first).or_insert_with(|| (add(first), next).1);
            match event {
                Event::Load(_) => {}
                Event::Start(method) => add(Step::Start(class, method.slot() as u16)),
                Event::Link(method, bci) => add(Step::Link(class, method.slot() as u16, bci)),
            }
        }
        Some((bytes, WORTH_OF_A_METHOD * methods))
    }
}
