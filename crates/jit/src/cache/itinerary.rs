//! The order in which a program loads the JDK's classes, first calls their methods, and links their instructions.
//!
//! None of that runs Java or has an effect that a program can see, and it is a third of a short run. So in later runs
//! another thread does it ahead of the program, which does for itself whatever it reaches first.

use crate::report::STEPS_AHEAD;
use davit_runtime::classes::transform;
use davit_runtime::threads::spawn_native;
use davit_runtime::{ClassRef, Loader, MethodRef, Thread};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

const STACK_SIZE: usize = 1 << 20;
const MOST_EVENTS: usize = 100_000;
/// In bytes. A program that does something new in every run stops extending its itinerary here.
const LONGEST: usize = 1 << 20;
/// How many steps to leave to a program that has caught up, rather than repeat each as the program takes it.
const LEAD: u32 = 800;
/// About what preparing a method saves, with its share of loading and linking.
const WORTH_OF_A_METHOD: Duration = Duration::from_micros(10);

pub static BOOTED: OnceLock<()> = OnceLock::new();

#[derive(Clone, Copy)]
pub enum Event {
    Load(ClassRef),
    Start(MethodRef),
    Link(MethodRef, u16),
}

/// A class is named by the number of its `Load`, and a method by that and its position.
#[derive(Serialize, Deserialize)]
enum Step<'a> {
    Load(&'a [u8]),
    Start(u32, u16),
    Link(u32, u16, u16),
}

#[derive(Default)]
pub struct Itinerary {
    /// From the start in a first run, and otherwise once the stored steps have been taken.
    is_recording: AtomicBool,
    stored: OnceLock<Vec<u8>>,
    events: Mutex<Vec<Event>>,
}

fn steps(mut bytes: &[u8]) -> impl Iterator<Item = Step<'_>> {
    std::iter::from_fn(move || postcard::take_from_bytes(bytes).ok().map(|(step, rest)| (step, bytes = rest).0))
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
        if self.is_recording.load(Relaxed) && event.class().bytes.is_from_image && event.class().loader.is_boot() {
            let mut events = self.events.lock();
            events.push(event);
            self.is_recording.store(events.len() < MOST_EVENTS, Relaxed);
        }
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
        // Without the thread, the program only has more to do.
        _ = spawn_native(STACK_SIZE, move || {
            let (stored, Ok(thread)) = (self.stored.get_or_init(read), Thread::attach()) else { return };
            thread.without_transformers(|| Follower { thread, classes: Vec::new() }.take_all(stored));
            self.is_recording.store(stored.len() < LONGEST, Relaxed);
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
        let names = stored.filter_map(|step| if let Step::Load(name) = step { Some(name) } else { None });
        let mut numbers: FxHashMap<&[u8], u32> = names.zip(0..).collect();
        let mut add =
            |step: Step| bytes = postcard::to_extend(&step, std::mem::take(&mut bytes)).expect("a vector grows");
        for event in events {
            let (name, next) = (&*event.class().name, numbers.len() as u32);
            let class = *numbers.entry(name).or_insert_with(|| (add(Step::Load(name)), next).1);
            match event {
                Event::Load(_) => {}
                Event::Start(method) => add(Step::Start(class, method.slot() as u16)),
                Event::Link(method, bci) => add(Step::Link(class, method.slot() as u16, bci)),
            }
        }
        Some((bytes, WORTH_OF_A_METHOD * methods))
    }
}

struct Follower<'a> {
    thread: &'static Thread,
    /// By number: each name, and its class once that has been looked for.
    classes: Vec<(&'a [u8], Option<Option<ClassRef>>)>,
}

impl<'a> Follower<'a> {
    fn take_all(&mut self, stored: &'a [u8]) {
        let (mut to_skip, mut taken) = (0, 0);
        // An agent must see the classes that are loaded after it.
        for step in steps(stored).take_while(|_| !transform::is_installed()) {
            if let Step::Load(name) = step {
                self.classes.push((name, None));
            }
            if self.thread.poll_request.load(Relaxed) != 0 {
                self.thread.yield_to_safepoint();
            }
            match to_skip {
                0 if self.take(step) == Some(false) => to_skip = LEAD,
                0 => taken += 1,
                _ => to_skip -= 1,
            }
        }
        STEPS_AHEAD.add(taken);
    }

    /// Gives whether this thread got there first.
    fn take(&mut self, step: Step) -> Option<bool> {
        match step {
            Step::Load(name) => {
                let is_first = Loader::boot().find_loaded(name).is_none();
                self.class(self.classes.len() as u32 - 1).map(|_| is_first)
            }
            Step::Start(class, position) => {
                let method = self.method(class, position)?;
                method.holder().link(self.thread).map_err(|thrown| self.thread.take_exception(thrown)).ok()?;
                method.body().map(|_| davit_interpreter::prepare_ahead(self.thread, method))
            }
            Step::Link(class, position, bci) => {
                davit_interpreter::link_ahead(self.method(class, position)?, bci).map(|()| true)
            }
        }
    }

    fn method(&mut self, class: u32, position: u16) -> Option<MethodRef> {
        self.class(class)?.methods().get(usize::from(position))
    }

    fn class(&mut self, number: u32) -> Option<ClassRef> {
        let (thread, (name, class)) = (self.thread, self.classes.get_mut(number as usize)?);
        let find = || Loader::boot().find(thread, name).map_err(|thrown| thread.take_exception(thrown)).ok()?;
        // Only `java.base` can be loaded from until the boot modules have been defined.
        *class.get_or_insert_with(|| find().or_else(|| (thread.blocking(|| BOOTED.wait()), find()).1))
    }
}
