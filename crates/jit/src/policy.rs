//! When code moves up a tier, and when failed speculation has it compiled again.
//!
//! A failed guess leaves for the interpreter each time it fails, so old code runs until its replacement is ready. Only
//! redefining a class, or one that breaks an assumption, invalidates code.

use crate::code::installed::Installed;
use crate::code::versions::Versions;
use crate::compile::Installer;
use crate::fetcher::Fetcher;
use crate::queue::{Queue, Task};
use crate::saved;
use crate::settings::Settings;
use crate::study;
use davit_abi::MethodBlock;
use davit_abi::compiled::{Reason, Request, Tier};
use davit_runtime::model::{CompiledMethod, Effort, Event, JavaFrame, Listener, TierPolicy, Topic, World};
use davit_runtime::{ClassRef, MethodRef, Thread, vm};
use davit_runtime_stubs::compiled::Details;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Budgets, in calls and loop iterations.
const INTERPRETED: i32 = 600;
const LEAST_INTERPRETED: i32 = 150;
/// Before the first look for cached code. Each later look, until the method is hot, waits three times as long.
const CACHED: i32 = 3;
/// For compiled code whose replacement has been asked for.
const WAITING: i32 = 10_000;
/// Between two looks at a loop that is still running in slower code than its method has.
const LOOP: i32 = 2000;
/// The same, while there is code for another loop of the method, which the frame may soon reach.
const NEARBY_LOOP: i32 = 61;
const LOOP_MISSES: u32 = 3;
const NEARBY_LOOP_MISSES: u32 = 100;
/// An exit costs a microsecond and compiling costs milliseconds, and the interpreter's profile grows meanwhile.
const SETBACKS: i32 = 100;
const LEAST_SETBACKS: i32 = 8;
/// After this many, a method is compiled without speculation.
const MAX_RECOMPILATIONS: u32 = 10;

/// How long optimised code must have run for two more compilations to pay, and how much longer before each further round.
const WORTH_PROBING: Duration = Duration::from_millis(2);
const WORTH_PROBING_EACH_BYTE: Duration = Duration::from_nanos(400);
const PROBING_BACKOFF: u32 = 256;
/// Probing ends once the code has run for the first of these, or has been in place for the second.
const PROBED: Duration = Duration::from_millis(50);
const LONGEST_PROBING: Duration = Duration::from_millis(500);

/// What a spent budget adds to the heat of a waiting compilation: the time that it would have saved, over the time
/// that it takes. Optimised code is slow to make, and replaces code that is fast already.
const INTERPRETED_HEAT: u32 = 16;
const COMPILED_HEAT: u32 = 1;
/// A thread is in the loop that the code is for, or keeps leaving the code that it replaces.
const URGENT_HEAT: u32 = 64;

pub struct Jit {
    settings: &'static Settings,
    installer: &'static Installer,
    queue: &'static Queue,
    fetcher: &'static Fetcher,
}

impl Jit {
    /// It lasts as long as the process, as its threads do. It starts none, and maps no memory, until something is hot.
    pub fn create(settings: Settings) -> &'static Jit {
        let installer: &Installer = Box::leak(Box::new(Installer::new(settings)));
        let queue = Queue::new(Box::new(|thread, method, request| {
            // Cached code may have become valid while the task waited.
            if reuse(installer, thread, method, request) {
                Versions::of(method).entering_at(request.osr_bci).is_requested = false;
            } else {
                installer.compile_and_install(thread, method, request);
            }
        }));
        let fetcher = Fetcher::new(Box::new(|thread, method, request| {
            reuse(installer, thread, method, request);
            Versions::of(method).entering_at(request.osr_bci).is_requested = false;
        }));
        let (queue, fetcher) = (Box::leak(Box::new(queue)), Box::leak(Box::new(fetcher)));
        Box::leak(Box::new(Jit { settings: &installer.settings, installer, queue, fetcher }))
    }

    /// It must come before the first class is loaded.
    pub fn listen(&'static self) {
        vm().events.subscribe(self, [Topic::ClassDefined, Topic::ClassesUnloaded]);
    }

    pub fn settings(&self) -> &Settings {
        self.settings
    }

    fn scaled(&self, count: i32) -> i32 {
        self.settings.scaled(count)
    }

    fn interpreted_budget(&self) -> i32 {
        self.scaled(study::share(INTERPRETED, LEAST_INTERPRETED))
    }

    /// Lets the compiler finish what has been asked for, so that the cache gets it. The thread is not running.
    pub fn finish_study(&self, deadline: Instant) {
        if study::is_on() {
            self.queue.await_idleness(deadline);
        }
    }

    fn top_tier(&self) -> Tier {
        if self.settings.optimises { Tier::Optimised } else { Tier::Quick }
    }

    /// Asks for code, or asks again, unless that cannot succeed.
    fn request(&self, thread: &Thread, method: MethodRef, tier: Tier, osr_bci: Option<u16>, heat: u32) {
        if vm().debugging.observes(method) {
            return;
        }
        let mut versions = Versions::of(method);
        let tier = match tier {
            Tier::Probing | Tier::Refined if versions.probings == u32::MAX => Tier::Optimised,
            Tier::Optimised if versions.measured.is_some() => Tier::Refined,
            Tier::Refined if versions.measured.is_none() && !versions.is_probing() => Tier::Optimised,
            _ => tier,
        };
        let speculates = !self.settings.compiles_everything && versions.recompilations < MAX_RECOMPILATIONS;
        let version = versions.entering_at(osr_bci);
        if version.is_hopeless || std::mem::replace(&mut version.is_requested, true) {
            drop(versions);
            return self.remind(thread, method, osr_bci, heat);
        }
        drop(versions);
        let request = Request {
            tier,
            speculates,
            counts: tier < self.top_tier(),
            is_stressed: self.settings.is_stressed,
            osr_bci,
        };
        let is_early = Versions::of(method).early_budget.is_some();
        if is_early && !self.settings.is_batch && self.fetcher.takes(|| Task::new(method, request, heat)) {
            return;
        }
        if reuse(self.installer, thread, method, request) || is_early {
            Versions::of(method).entering_at(osr_bci).is_requested = false;
            return;
        }
        let task = Task::new(method, request, heat);
        let unqueued = if self.settings.is_batch { Err(task) } else { self.queue.push(task) };
        if unqueued.is_err() {
            self.installer.compile_and_install(thread, method, request);
        }
    }

    /// For code that has been asked for. An earlier run may have made it, but only after classes that had yet to come then.
    fn remind(&self, thread: &Thread, method: MethodRef, osr_bci: Option<u16>, heat: u32) {
        self.queue.warm(method, osr_bci, heat);
        if let Some(task) = saved::has_code(method).then(|| self.queue.withdraw(method, osr_bci)).flatten() {
            if reuse(self.installer, thread, method, task.request) {
                Versions::of(method).entering_at(osr_bci).is_requested = false;
            } else {
                self.queue.restore(task);
            }
        }
    }

    /// For a frame that is looping in slower code than it could: that code, if it is ready, and the frame's next budget.
    fn enter_loop(&self, thread: &Thread, method: MethodRef, bci: u16) -> (Option<&'static MethodBlock>, i32) {
        let mut versions = Versions::of(method);
        let has_other = versions.loops.iter().any(|(_, version)| version.code.is_some());
        let awaited_loop = versions.loops.iter().find(|(_, version)| version.is_requested).map(|known| known.0);
        let is_waiting = versions.start.is_requested || awaited_loop.is_some();
        let budget = self.scaled(if has_other { NEARBY_LOOP } else { LOOP });
        if versions.entering_at(Some(bci)).code.is_none() && !is_waiting && self.settings.enters_loops {
            versions.loop_misses += 1;
            // Each failure has taken a whole compilation's budget, and the next loop will most likely fail too.
            let failures = versions.loops.iter().filter(|(_, version)| version.is_hopeless).count().min(20);
            if versions.loop_misses >> failures >= if has_other { NEARBY_LOOP_MISSES } else { LOOP_MISSES } {
                versions.loop_misses = 0;
                drop(versions);
                self.request(thread, method, self.top_tier(), Some(bci), URGENT_HEAT);
                versions = Versions::of(method);
            }
        }
        let entry = versions.entering_at(Some(bci)).code.as_ref().map(Installed::loop_entry);
        drop(versions);
        // On a warm cache only heat starts a compiler, so without this the loop would stay slow in every later run.
        if entry.is_none() && awaited_loop.is_some() {
            self.remind(thread, method, awaited_loop, INTERPRETED_HEAT);
        }
        (entry, budget)
    }
}

impl Listener for Jit {
    fn hear(&self, event: Event) {
        match event {
            Event::ClassDefined(class) => self.installer.hierarchy.add(class),
            Event::ClassesUnloaded(classes) => {
                self.installer.hierarchy.remove(classes);
                self.installer.retired.forget(classes);
            }
            _ => {}
        }
    }
}

impl TierPolicy for Jit {
    fn first_call(&self, thread: &Thread, method: MethodRef) {
        let is_cached = !self.settings.compiles_everything && saved::has_code(method);
        method.block.budget.store(if is_cached { CACHED } else { self.interpreted_budget() }, Relaxed);
        if is_cached {
            let mut versions = Versions::of(method);
            versions.early_budget = versions.start.code.is_none().then_some(CACHED);
        }
        if self.settings.compiles_everything && Versions::of(method).start.code.is_none() {
            let request =
                Request { tier: Tier::Baseline, speculates: false, counts: true, is_stressed: false, osr_bci: None };
            // Threads that arrive together each compile it, so that none has to interpret or wait.
            if !self.installer.reuse(thread, method, request) {
                self.installer.compile_and_install(thread, method, request);
            }
        }
    }

    fn hot_method(&self, thread: &Thread, method: MethodRef) {
        let mut versions = Versions::of(method);
        let spent = versions.early_budget.filter(|&spent| spent < self.interpreted_budget());
        versions.early_budget = spent.map(|spent| 3 * spent);
        method.block.budget.store(spent.map_or(self.interpreted_budget(), |spent| 2 * spent), Relaxed);
        let has_code = versions.start.code.is_some();
        drop(versions);
        if !has_code {
            self.request(thread, method, Tier::Quick, None, INTERPRETED_HEAT);
        }
    }

    fn hot_loop(&self, thread: &Thread, method: MethodRef, bci: u16) -> Option<&'static MethodBlock> {
        self.hot_method(thread, method);
        if Versions::of(method).early_budget.is_some() {
            return None;
        }
        let (entry, budget) = self.enter_loop(thread, method, bci);
        method.block.budget.store(budget, Relaxed);
        entry
    }

    fn invalidate(&self, world: &World, is_stale: &dyn Fn(MethodRef) -> bool) {
        self.installer.retired.invalidate(world, is_stale);
    }

    fn effort(&self) -> Effort {
        crate::report::effort()
    }

    fn for_each_code(&self, world: &World, visit: &mut dyn FnMut(&CompiledMethod)) {
        for versions in Versions::methods(world).map(Versions::of) {
            let all = [&versions.start].into_iter().chain(versions.loops.iter().map(|(_, version)| version));
            all.filter_map(|version| version.code.as_ref()).for_each(|installed| visit(installed.code()));
        }
    }

    fn sampled(&self, thread: &Thread, code: &CompiledMethod) {
        let (method, sampler) = (code.methods[0], self.installer.sampler);
        let mut versions = Versions::of(method);
        versions.sampled += sampler.period();
        let Some(current) = versions.start.code.as_ref() else { return };
        let (tier, size, age) = (current.request().tier, current.addresses().len() as u32, current.since.elapsed());
        let next = match tier {
            Tier::Baseline | Tier::Quick => None,
            Tier::Probing => (versions.sampled >= sampler.scaled(PROBED) || age >= sampler.scaled(LONGEST_PROBING))
                .then_some(Tier::Refined),
            Tier::Optimised | Tier::Refined => {
                let probings = versions.probings.max((tier == Tier::Refined).into());
                let worth =
                    (WORTH_PROBING + WORTH_PROBING_EACH_BYTE * size) / study::runs().map_or(1, |runs| runs.min(4));
                let worth = PROBING_BACKOFF.checked_pow(probings).and_then(|factor| worth.checked_mul(factor));
                worth.is_some_and(|worth| versions.sampled >= sampler.scaled(worth)).then_some(Tier::Probing)
            }
        };
        let Some(next) = next else { return };
        if next == Tier::Probing && !versions.start.is_requested {
            (versions.probings, versions.recompilations) =
                (versions.probings.max((tier == Tier::Refined).into()) + 1, 0);
        }
        drop(versions);
        sampler.hasten();
        self.request(thread, method, next, None, if next == Tier::Probing { COMPILED_HEAT } else { URGENT_HEAT });
    }

    fn admit_instances(&self, thread: &Thread, class: ClassRef) {
        let assumptions = &self.installer.hierarchy.assumptions;
        if assumptions.admit(class) {
            let world = World::stop(thread);
            self.installer.retired.revoke(&world, class, assumptions.revoke(class));
        }
    }

    fn budget_spent(&self, thread: &Thread, code: &CompiledMethod, loop_bci: Option<u16>) -> bool {
        let (method, details) = (code.methods[0], Details::of(code));
        details.set_budget(self.scaled(WAITING));
        if is_current(code) {
            self.request(thread, method, self.top_tier(), None, COMPILED_HEAT);
            return false;
        }
        let Some(bci) = loop_bci else { return false };
        let (entry, budget) = self.enter_loop(thread, method, bci);
        details.set_budget(budget);
        entry.is_some()
    }

    fn loop_entry(&self, method: MethodRef, bci: u16) -> Option<&'static MethodBlock> {
        Versions::of(method).entering_at(Some(bci)).code.as_ref().map(Installed::loop_entry)
    }

    fn set_back(&self, thread: &Thread, code: &CompiledMethod, at: JavaFrame, reason: Reason) -> bool {
        let (method, details) = (code.methods[0], Details::of(code));
        let recompilations = Versions::of(method).recompilations;
        // A site that has merely not run before will be linked next time, unless its class is still initialising.
        if reason != Reason::Unlinked || recompilations >= 2 {
            let failures = &mut Versions::of(at.method).failures;
            if !failures.contains(&at.bci) {
                failures.push(at.bci);
            }
        }
        let (count, limit) =
            (details.setbacks.fetch_add(1, Relaxed), self.scaled(study::share(SETBACKS, LEAST_SETBACKS)) as u32);
        let is_given_up = !details.request.speculates && recompilations >= MAX_RECOMPILATIONS;
        if count > 0 && count.is_multiple_of(limit) && !is_given_up && is_current(code) {
            Versions::of(method).recompilations += u32::from(count == limit);
            self.request(thread, method, details.request.tier, details.request.osr_bci, URGENT_HEAT);
        }
        count < limit
    }
}

/// Code that measures is never cached, and what it has measured is not to be lost.
fn reuse(installer: &Installer, thread: &Thread, method: MethodRef, request: Request) -> bool {
    let is_measuring = request.tier == Tier::Probing || Versions::of(method).is_probing();
    !is_measuring && installer.reuse(thread, method, request)
}

fn is_current(code: &CompiledMethod) -> bool {
    let mut versions = Versions::of(code.methods[0]);
    let current = versions.entering_at(Details::of(code).request.osr_bci).code.as_ref();
    current.is_some_and(|current| current.addresses() == code.addresses)
}
