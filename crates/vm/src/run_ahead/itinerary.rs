//! The order in which a program loads classes, first calls their methods, and links their instructions.

use davit_runtime::model::{Event, Listener, Topic};
use davit_runtime::{ClassRef, MethodRef};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

const MOST_VISITS: usize = 200_000;
/// In bytes. A program that does something new in every run stops extending its itinerary here.
pub(super) const LONGEST: usize = 1 << 20;
/// About what preparing a method saves, with its share of loading and linking.
const WORTH_OF_A_METHOD: Duration = Duration::from_micros(10);

#[derive(Clone, Copy)]
enum Visit {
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
    pub(super) is_recording: AtomicBool,
    pub(super) stored: OnceLock<Vec<u8>>,
    /// The stored steps of these classes may be taken at any time, so their visits are not news.
    pub(super) awaited: OnceLock<FxHashSet<u64>>,
    visits: Mutex<Vec<Visit>>,
    new_methods: AtomicU32,
    /// Classes of the other loaders that have been linked, for as long as the thread wants to know.
    pub(super) arrivals: Mutex<Option<Vec<ClassRef>>>,
    has_arrivals: AtomicBool,
    /// Set when the boot modules have been defined.
    pub(super) booted: OnceLock<()>,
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

impl Visit {
    fn class(self) -> ClassRef {
        match self {
            Visit::Load(class) => class,
            Visit::Start(method) | Visit::Link(method, _) => method.source(),
        }
    }
}

impl Itinerary {
    pub fn start_recording(&self) {
        self.is_recording.store(true, Relaxed);
    }

    pub fn finish_boot(&self) {
        self.booted.get_or_init(|| ());
    }

    fn note(&self, visit: Visit) {
        let is_awaited = |class: ClassRef| {
            !class.loader.is_boot() && self.awaited.get().is_some_and(|names| names.contains(&class.name_hash()))
        };
        if self.is_recording.load(Relaxed) && is_followed(visit.class()) && !is_awaited(visit.class()) {
            let mut visits = self.visits.lock();
            visits.push(visit);
            self.new_methods.fetch_add(matches!(visit, Visit::Start(_)).into(), Relaxed);
            self.is_recording.store(visits.len() < MOST_VISITS, Relaxed);
        }
    }

    fn class_linked(&self, class: ClassRef) {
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
        let is_needed = |visit: &Visit| matches!(visit, Visit::Load(class) if restored.contains(class));
        self.visits.lock().retain(|visit| !is_of_it(visit.class()) || is_needed(visit));
    }

    /// The stored steps and then this run's, with what those since the last such answer are worth, if that is enough.
    pub fn extended(&self) -> Option<(Vec<u8>, Duration)> {
        const FEWEST_METHODS: u32 = 200;
        let methods =
            self.new_methods.fetch_update(Relaxed, Relaxed, |count| (count >= FEWEST_METHODS).then_some(0)).ok()?;
        let visits = self.visits.lock().clone();
        let mut bytes = self.stored.get().cloned().unwrap_or_default();
        let stored = self.stored.get().into_iter().flat_map(|stored| steps(stored));
        let mut numbers: FxHashMap<Step, u32> = stored.filter(|step| step.class().is_none()).zip(0..).collect();
        let mut add =
            |step: Step| bytes = postcard::to_extend(&step, std::mem::take(&mut bytes)).expect("a vector grows");
        for visit in visits {
            let (name, next) = (&*visit.class().name, numbers.len() as u32);
            let first =
                if visit.class().loader.is_boot() { Step::Load(name) } else { Step::Await(visit.class().name_hash()) };
            let class = *numbers.entry(first).or_insert_with(|| (add(first), next).1);
            match visit {
                Visit::Load(_) => {}
                Visit::Start(method) => add(Step::Start(class, method.slot() as u16)),
                Visit::Link(method, bci) => add(Step::Link(class, method.slot() as u16, bci)),
            }
        }
        Some((bytes, WORTH_OF_A_METHOD * methods))
    }
}

impl Itinerary {
    pub fn listen(&'static self) {
        let topics = [Topic::ClassDefined, Topic::ClassLinked, Topic::MethodStarted, Topic::InstructionLinked];
        davit_runtime::vm().events.subscribe(self, topics);
    }
}

impl Listener for Itinerary {
    fn hear(&self, event: Event) {
        match event {
            Event::ClassDefined(class) => self.note(Visit::Load(class)),
            Event::MethodStarted(method) => self.note(Visit::Start(method)),
            Event::InstructionLinked(method, bci) => self.note(Visit::Link(method, bci)),
            Event::ClassLinked(class) => self.class_linked(class),
            _ => {}
        }
    }
}
