//! The thread that takes an itinerary's steps.

use super::itinerary::{Itinerary, LONGEST, Step, steps};
use davit_runtime::base::os::spawn_native;
use davit_runtime::base::stats::Counter;
use davit_runtime::services::classes::transform;
use davit_runtime::{ClassRef, Loader, MethodRef, Thread};
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

const STACK_SIZE: usize = 1 << 20;
/// How many steps to leave to a program that has caught up, rather than repeat each as the program takes it.
const LEAD: u32 = 800;
/// The thread looks for linked classes, because waking it would cost the program about as much as it saves.
const SHORTEST_NAP: Duration = Duration::from_micros(30);
const PATIENCE: Duration = Duration::from_secs(1);
/// In place of a bci.
const START: u16 = u16::MAX;

pub static STEPS_AHEAD: Counter = Counter::new();

/// Starts the thread that takes the steps.
pub fn follow(itinerary: &'static Itinerary, read: impl FnOnce() -> Vec<u8> + Send + 'static) {
    *itinerary.arrivals.lock() = Some(Vec::new());
    // Without the thread, the program only has more to do.
    _ = spawn_native("class preloader", STACK_SIZE, move || {
        let (stored, Ok(thread)) = (itinerary.stored.get_or_init(read), Thread::attach()) else { return };
        thread.loading_quietly(|| {
            let mut follower = Follower::new(thread, itinerary, stored);
            itinerary.awaited.get_or_init(|| follower.awaited().collect());
            follower.take_all(stored);
            itinerary.is_recording.store(stored.len() < LONGEST, Relaxed);
            follower.await_the_rest();
        });
        *itinerary.arrivals.lock() = None;
        thread.detach();
    });
}

enum Known<'a> {
    Named(&'a [u8]),
    Found(Option<ClassRef>),
    /// Each of its steps, as a method's position and a bci.
    Awaited(Vec<(u16, u16)>),
}

struct Follower<'a> {
    thread: &'static Thread,
    itinerary: &'a Itinerary,
    /// By number.
    classes: Vec<Known<'a>>,
    awaited: FxHashMap<u64, u32>,
}

impl<'a> Follower<'a> {
    fn new(thread: &'static Thread, itinerary: &'a Itinerary, stored: &'a [u8]) -> Follower<'a> {
        let (mut classes, mut awaited) = (Vec::new(), FxHashMap::default());
        for step in steps(stored) {
            match (step, step.class().and_then(|number| classes.get_mut(number as usize))) {
                (Step::Load(name), _) => classes.push(Known::Named(name)),
                (Step::Await(name), _) => {
                    awaited.insert(name, classes.len() as u32);
                    classes.push(Known::Awaited(Vec::new()));
                }
                (Step::Start(_, position), Some(Known::Awaited(own))) => own.push((position, START)),
                (Step::Link(_, position, bci), Some(Known::Awaited(own))) => own.push((position, bci)),
                _ => {}
            }
        }
        Follower { thread, itinerary, classes, awaited }
    }

    fn awaited(&self) -> impl Iterator<Item = u64> {
        self.awaited.keys().copied()
    }

    /// Takes the steps of the boot loader's classes, and those of the others that arrive meanwhile.
    fn take_all(&mut self, stored: &'a [u8]) {
        let (mut to_skip, mut numbered) = (0, 0);
        // An agent must see the classes that are loaded after it.
        for step in steps(stored).take_while(|_| !transform::is_installed()) {
            let number = step.class().unwrap_or_else(|| (numbered, numbered += 1).0);
            self.serve_arrivals();
            match to_skip {
                _ if matches!(self.classes.get(number as usize), Some(Known::Awaited(_)) | None) => {}
                0 if self.take(step, number) == Some(false) => to_skip = LEAD,
                0 => STEPS_AHEAD.add(1),
                _ => to_skip -= 1,
            }
        }
    }

    fn await_the_rest(&mut self) {
        let mut last_arrival = Instant::now();
        while !self.awaited.is_empty() && last_arrival.elapsed() < PATIENCE && !transform::is_installed() {
            match self.serve_arrivals() {
                true => last_arrival = Instant::now(),
                false => self.thread.blocking(|| std::thread::sleep(SHORTEST_NAP.max(last_arrival.elapsed() / 16))),
            }
        }
    }

    /// Gives whether there were any.
    fn serve_arrivals(&mut self) -> bool {
        self.poll();
        let arrivals = self.itinerary.take_arrivals();
        for class in &arrivals {
            let known = self.awaited.remove(&class.name_hash()).map(|number| &mut self.classes[number as usize]);
            let Some(Known::Awaited(own)) = known else { continue };
            for (position, bci) in std::mem::take(own) {
                self.poll();
                let method = class.methods().get(usize::from(position));
                STEPS_AHEAD.add((method.and_then(|method| self.prepare(method, bci)) == Some(true)).into());
            }
        }
        !arrivals.is_empty()
    }

    fn poll(&self) {
        if self.thread.poll_request.load(Relaxed) != 0 {
            self.thread.yield_to_safepoint();
        }
    }

    /// Gives whether this thread got there first, as does the next.
    fn take(&mut self, step: Step, number: u32) -> Option<bool> {
        let (position, bci) = match step {
            Step::Await(_) => return None,
            Step::Load(name) => {
                let is_first = Loader::boot().find_loaded(name).is_none();
                return self.class(number).map(|_| is_first);
            }
            Step::Start(_, position) => (position, START),
            Step::Link(_, position, bci) => (position, bci),
        };
        let class = self.class(number)?;
        class.link(self.thread).map_err(|thrown| self.thread.take_exception(thrown)).ok()?;
        self.prepare(class.methods().get(usize::from(position))?, bci)
    }

    fn prepare(&self, method: MethodRef, bci: u16) -> Option<bool> {
        match bci {
            _ if transform::is_installed() => None,
            START => method.body().map(|_| davit_interpreter::prepare_ahead(self.thread, method)),
            _ => davit_interpreter::link_ahead(method, bci).map(|()| true),
        }
    }

    fn class(&mut self, number: u32) -> Option<ClassRef> {
        let (thread, booted, known) = (self.thread, &self.itinerary.booted, &mut self.classes[number as usize]);
        if let Known::Named(name) = *known {
            let find = || Loader::boot().find(thread, name).map_err(|thrown| thread.take_exception(thrown)).ok()?;
            // Only `java.base` can be loaded from until the boot modules have been defined.
            *known = Known::Found(find().or_else(|| (thread.blocking(|| booted.wait()), find()).1));
        }
        if let Known::Found(class) = *known { class } else { None }
    }
}
