//! Compiles a method or finds it in the archive, binds its keys to this process, and makes it the code that calls reach.

use crate::code::arena::Executable;
use crate::code::installed::{Installed, Pins, publish};
use crate::code::retired::Retired;
use crate::code::unbound::Unbound;
use crate::code::versions::Versions;
use crate::oracle::hierarchy::Hierarchy;
use crate::oracle::session::{Bindings, Purpose, Session};
use crate::report::{self, Failure};
use crate::sampler::Sampler;
use crate::saved;
use crate::settings::Settings;
use crate::study;
use davit_abi::MethodBlock;
use davit_abi::compiled::{Request, Target, Tier};
use davit_abi::layout::NOT_DISPATCHED;
use davit_compiler::{Bailout, Compiler, Listing};
use davit_runtime::base::{metadata, stats};
use davit_runtime::frames::code::Registration;
use davit_runtime::model::{CompiledMethod, ConstantSlot, Event};
use davit_runtime::{MethodRef, Thread, Thrown, vm};
use davit_runtime_stubs::arch::adapters::adapter_for;
use davit_runtime_stubs::compiled::Details;
use parking_lot::Mutex;
use std::ops::Range;
use std::time::{Duration, Instant};

/// What newly installed code may spend, in calls and loop iterations.
const BASELINE_BUDGET: i32 = 2000;
const QUICK_BUDGET: i32 = 30_000;
const LEAST_QUICK_BUDGET: i32 = 3000;

pub struct Installer {
    pub settings: Settings,
    pub hierarchy: Hierarchy,
    pub retired: Retired,
    pub sampler: &'static Sampler,
    /// Compilers that no thread is using, with their buffers.
    idle: Mutex<Vec<Compiler>>,
}

impl Installer {
    pub fn new(settings: Settings) -> Installer {
        let sampler = Box::leak(Box::new(Sampler::new(&settings)));
        Installer {
            sampler,
            settings,
            hierarchy: Hierarchy::default(),
            retired: Retired::default(),
            idle: Mutex::default(),
        }
    }

    pub fn compile_and_install(&self, thread: &Thread, method: MethodRef, request: Request) {
        let (started, upheavals) = (Instant::now(), upheavals());
        if request.tier == Tier::Refined {
            Versions::of(method).harvest();
        }
        let outcome = thread.scope(|| {
            let (compiled, bindings) =
                thread.blocking(|| self.compile(thread, method, request)).map_err(Failure::Bailout)?;
            self.install(thread, compiled, bindings, upheavals)
        });
        report::compiled(&self.settings, method, request, &outcome, started.elapsed());
        let mut versions = Versions::of(method);
        let version = versions.entering_at(request.osr_bci);
        let has_failed = !matches!(outcome, Ok(_) | Err(Failure::Outdated));
        (version.is_requested, version.is_hopeless) = (false, has_failed && request.tier <= Tier::Optimised);
        if has_failed && request.tier > Tier::Optimised {
            // It inlines more, so the tier below may still do.
            (versions.measured, versions.probings) = (None, u32::MAX);
        }
    }

    fn session<'t>(&'t self, thread: &'t Thread, method: MethodRef, purpose: Purpose) -> Session<'t> {
        Session::new(thread, &self.hierarchy, self.settings.inlines, method, purpose)
    }

    fn compile(&self, thread: &Thread, method: MethodRef, request: Request) -> Result<(Unbound, Bindings), Bailout> {
        if !method.flow().is_within_budget() {
            return Err(Bailout::TooLarge);
        }
        let (mut session, idle) = (self.session(thread, method, Purpose::Compiling(request)), self.idle.lock().pop());
        let started = Instant::now();
        let mut compiler = idle.unwrap_or_default();
        let mut listing = report::is_listed(&self.settings, method).then(Listing::default);
        let compiled = compiler.compile(&mut session, request, listing.as_mut());
        if let Some(listing) = &listing {
            report::list(method, request, listing);
        }
        self.idle.lock().push(compiler);
        let ((compiled, record), is_storable, bindings) =
            (Unbound::new(compiled?), session.is_storable(), session.finish());
        if let Some(archive) = vm().archive.get().filter(|_| is_storable && request.tier != Tier::Probing) {
            saved::add(archive, &compiled, &record, &bindings, started.elapsed());
        }
        Ok((compiled, bindings))
    }

    /// Installs code from an earlier run, if there is any that would do and is valid now.
    pub fn reuse(&self, thread: &Thread, method: MethodRef, request: Request) -> bool {
        if !saved::has_code(method) || report::is_listed(&self.settings, method) {
            return false;
        }
        let upheavals = upheavals();
        let attempt = || {
            let (compiled, bindings) = thread
                .blocking(|| saved::find(method, request, || self.session(thread, method, Purpose::Replaying)))?;
            let made_for = compiled.request;
            self.install(thread, compiled, bindings, upheavals)
                .ok()
                .map(|addresses| report::reused(&self.settings, method, made_for, &addresses))
        };
        thread.scope(attempt).is_some()
    }

    /// `earlier_upheavals` is how many there had been before the code was made or found.
    fn install(
        &self,
        thread: &Thread,
        compiled: Unbound,
        bindings: Bindings,
        earlier_upheavals: u64,
    ) -> Result<Range<usize>, Failure> {
        if metadata::is_scarce() {
            return Err(Failure::NoMemory);
        }
        let mut pins = Pins { owner: bindings.methods[0].source(), slots: Vec::new() };
        let slots = pin(thread, &compiled, &bindings, &mut pins).map_err(|thrown| thread.take_exception(thrown));
        let Ok(slots) = slots else {
            pins.release();
            return Err(Failure::NoMemory);
        };
        // No safepoint lies between this and publishing the code, from when on a redefinition or a new class finds it.
        if earlier_upheavals != upheavals()
            || vm().debugging.observes(bindings.methods[0])
            || !self.hierarchy.assumptions.rely_on(&bindings.assumptions, bindings.methods[0])
        {
            pins.release();
            return Err(Failure::Outdated);
        }
        let Unbound { request, code, relocations, frame, exits, cells, probes, .. } = compiled;
        let (method, methods) = (bindings.methods[0], bindings.methods);
        let details = Details::new(request, exits, bindings.classes, slots, cells);
        if request.counts {
            details.set_budget(self.settings.scaled(if request.tier == Tier::Baseline {
                BASELINE_BUDGET
            } else {
                study::share(QUICK_BUDGET, LEAST_QUICK_BUDGET)
            }));
        }
        let executable = Executable::new(&code, |code| {
            for relocation in relocations {
                let target = match relocation.target {
                    Target::Class(class) => details.class(class).address(),
                    Target::Mirror(class) => details.class(class).mirror().raw().address() as u32,
                    Target::Method(method) => methods[method.0 as usize].original().address(),
                    Target::Slot(object) => details.slot(object).address(),
                    Target::Cell(cell) => details.cell_address(cell),
                };
                let word = code[relocation.offset as usize..].first_chunk_mut().expect("it lies in the code");
                *word = (u32::from_le_bytes(*word) + target).to_le_bytes();
            }
        });
        let Some(executable) = executable else {
            pins.release();
            return Err(Failure::NoMemory);
        };
        let (addresses, adapter) = (executable.addresses(), adapter_for(method, request.osr_bci.is_some()));
        let described = CompiledMethod {
            addresses: addresses.clone(),
            frame,
            methods: methods.into(),
            has_been_frozen: false.into(),
            details: Box::new(details),
        };
        let registration = Registration::new(described);
        let block = Box::new(MethodBlock {
            entry: addresses.start.into(),
            adapter: adapter.into(),
            holder: method.block.holder,
            index: NOT_DISPATCHED.into(),
            budget: 0.into(),
        });
        let installed = Installed {
            registration,
            executable,
            since: Instant::now(),
            probes: probes.into(),
            assumptions: bindings.assumptions.into(),
            block,
            pins,
        };

        vm().events.post(Event::CodeInstalled(installed.code()));
        let mut versions = Versions::of(method);
        if request.osr_bci.is_none() {
            publish(method, Some((addresses.start, adapter)));
            (versions.early_budget, versions.sampled) = (None, Duration::ZERO);
        }
        let replaced = versions.entering_at(request.osr_bci).code.replace(installed);
        drop(versions);
        if let Some(replaced) = replaced {
            // A frame must not stay in slow code for as long as its loop runs.
            if request.is_stressed || replaced.request().tier == Tier::Probing {
                replaced.invalidate();
            }
            self.retired.add(thread, &self.settings, replaced);
        }
        if request.tier >= Tier::Optimised {
            self.sampler.note_optimised_code();
        }
        Ok(addresses)
    }
}

/// Counts what agents do that may make any code wrong.
fn upheavals() -> u64 {
    stats::CLASSES_REDEFINED.get() + vm().debugging.changes()
}

/// Makes the root method's class keep what the code refers to. Gives the slot of each heap constant in use.
fn pin(
    thread: &Thread,
    compiled: &Unbound,
    bindings: &Bindings,
    pins: &mut Pins,
) -> Result<Vec<Option<ConstantSlot>>, Thrown> {
    let Pins { owner, slots: pinned } = pins;
    let holders = bindings.methods.iter().map(|method| method.holder());
    holders
        .chain(bindings.classes.iter().copied())
        .try_for_each(|class| owner.depend_on(thread, class).map(|slot| pinned.extend(slot)))?;
    let slots = bindings.objects.iter().zip(0..).map(|(&(object, slot), key)| match slot {
        None if compiled.objects.contains(&key) => {
            let slot = owner.new_constant(thread, Some(object))?;
            pinned.push(slot);
            Ok(Some(slot))
        }
        _ => Ok(slot),
    });
    slots.collect()
}
