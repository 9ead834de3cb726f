//! Compiles a method, binds its handles to this process, and makes it the code that calls reach.

use crate::arena::Executable;
use crate::policy::jit;
use crate::report;
use crate::session::{Bindings, Session};
use crate::versions::{Versions, retire};
use davit_abi::MethodBlock;
use davit_abi::compiled::{Compilation, Request, Source, Target};
use davit_abi::layout::NOT_DISPATCHED;
use davit_abi::query::{Constant, ObjectKey};
use davit_compiler::{Bailout, Compiler, Listing};
use davit_runtime::classes::{ConstantSlot, metadata};
use davit_runtime::threads::code::{self, Registration};
use davit_runtime::{ClassRef, MethodRef, Thread, Thrown, stats, vm};
use davit_runtime_stubs::compiled::adapters::adapter_for;
use davit_runtime_stubs::compiled::{Details, arm};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Instant;

/// Compilers that no thread is using, with their buffers.
static IDLE: Mutex<Vec<Compiler>> = Mutex::new(Vec::new());

#[derive(Debug)]
pub enum Failure {
    Bailout(Bailout),
    NoMemory,
    /// Classes were redefined meanwhile.
    Outdated,
}

/// The fields drop in order, so the walker forgets the code before its memory is reused.
pub struct Installed {
    registration: Registration,
    executable: Executable,
    /// As in `Compilation`.
    patch_points: Box<[u32]>,
    /// What stands for the method, in code that enters a loop.
    block: Box<MethodBlock>,
    pins: Pins,
}

/// The slots by which a class keeps what a piece of its code refers to.
struct Pins {
    owner: ClassRef,
    slots: Vec<ConstantSlot>,
}

impl Pins {
    fn release(&mut self) {
        self.slots.drain(..).for_each(|slot| self.owner.release_constant(slot));
    }
}

impl Installed {
    pub fn addresses(&self) -> Range<usize> {
        self.executable.addresses()
    }

    pub fn code(&self) -> &code::CompiledMethod {
        self.registration.code()
    }

    /// Frees code whose class lives on, and lets go of what that kept for it.
    pub fn free(mut self) {
        self.pins.release();
    }

    /// Has every frame of it, suspended ones too, leave for the interpreter at its next poll or invalidation point.
    pub fn invalidate(&self) {
        let details = Details::of(self.code());
        if !details.is_invalid.swap(true, Relaxed) {
            self.executable.patch(|code| self.patch_points.iter().for_each(|&at| arm(&mut code[at as usize..])));
            if details.request.counts {
                details.set_budget(-1);
            }
        }
    }

    /// Good until the caller's next safepoint, and then for as long as a frame is in the code.
    pub fn loop_entry(&self) -> &'static MethodBlock {
        // SAFETY: `retire` frees code only after a safepoint at which no frame is in it.
        unsafe { &*std::ptr::from_ref(&*self.block) }
    }
}

pub fn compile_and_install(thread: &Thread, method: MethodRef, request: Request) -> Result<Range<usize>, Failure> {
    let redefinitions = stats::CLASSES_REDEFINED.get();
    thread.scope(|| {
        let (compiled, bindings) = thread.blocking(|| compile(thread, method, request)).map_err(Failure::Bailout)?;
        install(thread, compiled, bindings, redefinitions)
    })
}

/// Makes calls run this code, or without any the interpreter, unless the method has been redefined.
pub fn publish(method: MethodRef, entry_and_adapter: Option<(usize, usize)>) {
    if method == method.current() {
        let (entry, adapter) = entry_and_adapter.unwrap_or((vm().engine.interpreter_entry, 0));
        [method, method.original()].iter().for_each(|version| version.block.entry.store(entry, Release));
        method.block.adapter.store(adapter, Release);
        if entry_and_adapter.is_none() {
            method.start.store(vm().engine.first_instruction, Release);
        }
    }
}

fn compile(thread: &Thread, method: MethodRef, request: Request) -> Result<(Compilation, Bindings), Bailout> {
    if !method.flow().is_within_budget() {
        return Err(Bailout::TooLarge);
    }
    let (mut session, idle) = (Session::compiling(thread, method, request), IDLE.lock().pop());
    let started = Instant::now();
    let mut compiler = idle.unwrap_or_default();
    let mut listing = report::is_listed(method).then(Listing::default);
    let compiled = compiler.compile(&mut session, request, listing.as_mut());
    listing.inspect(|listing| report::list(method, request, listing));
    IDLE.lock().push(compiler);
    let (mut compiled, is_storable, bindings) = (compiled?, session.is_storable(), session.finish());
    if let Some(cache) = jit().cache().filter(|_| is_storable) {
        cache.add(&mut compiled, &bindings, started.elapsed());
    }
    Ok((compiled, bindings))
}

/// Installs code from an earlier run, if there is any that would do and is valid now.
pub fn reuse(thread: &Thread, method: MethodRef, request: Request) -> bool {
    let Some(cache) = jit().cache().filter(|cache| cache.has_code(method) && !report::is_listed(method)) else {
        return false;
    };
    let redefinitions = stats::CLASSES_REDEFINED.get();
    let attempt = || {
        let (compiled, bindings) = thread.blocking(|| cache.find(thread, method, request))?;
        let made_for = compiled.request;
        install(thread, compiled, bindings, redefinitions)
            .ok()
            .map(|addresses| report::reused(method, made_for, &addresses))
    };
    thread.scope(attempt).is_some()
}

/// Makes the root method's class keep what the code refers to. Gives the slot of each heap constant in use.
fn pin(
    thread: &Thread,
    compiled: &Compilation,
    bindings: &Bindings,
    pins: &mut Pins,
) -> Result<Vec<Option<ConstantSlot>>, Thrown> {
    let Pins { owner, slots: pinned } = pins;
    let holders = bindings.methods.iter().map(|method| method.holder());
    holders
        .chain(bindings.classes.iter().copied())
        .try_for_each(|class| owner.depend_on(thread, class).map(|slot| pinned.extend(slot)))?;
    let mut is_used = vec![false; bindings.objects.len()];
    for relocation in &compiled.relocations {
        if let Target::Slot(ObjectKey(index)) = relocation.target {
            is_used[index as usize] = true;
        }
    }
    for source in compiled.exits.iter().flat_map(|exit| exit.sources()) {
        if let Source::Constant(Constant::Object(ObjectKey(index))) = source {
            is_used[index as usize] = true;
        }
    }
    let slots = bindings.objects.iter().zip(is_used).map(|(&(object, slot), is_used)| match slot {
        None if is_used => owner.new_constant(thread, Some(object)).inspect(|&slot| pinned.push(slot)).map(Some),
        _ => Ok(slot),
    });
    slots.collect()
}

/// `redefinitions` is how many there had been before the code was made or found.
fn install(
    thread: &Thread,
    compiled: Compilation,
    bindings: Bindings,
    redefinitions: u64,
) -> Result<Range<usize>, Failure> {
    if metadata::is_scarce() {
        return Err(Failure::NoMemory);
    }
    let mut pins = Pins { owner: bindings.methods[0].source(), slots: Vec::new() };
    let slots = pin(thread, &compiled, &bindings, &mut pins).map_err(|thrown| thread.take_exception(thrown));
    let slots = slots.inspect_err(|_| pins.release()).map_err(|_| Failure::NoMemory)?;
    // No safepoint lies between this and publishing the code, from when on a redefinition finds it.
    if redefinitions != stats::CLASSES_REDEFINED.get() {
        pins.release();
        return Err(Failure::Outdated);
    }
    let Compilation { request, code, relocations, frame, exits, patch_points, cells, .. } = compiled;
    let (method, methods) = (bindings.methods[0], bindings.methods);
    let details = Details::new(request, exits, bindings.classes, slots, cells);
    if request.counts {
        details.set_budget(jit().budget(request.tier));
    }
    let executable = Executable::new(&code, |code, start| {
        for relocation in relocations {
            let target = match relocation.target {
                Target::Class(class) => details.class(class).address(),
                Target::Mirror(class) => details.class(class).mirror().raw().address() as u32,
                Target::Method(method) => methods[method.0 as usize].original().address(),
                Target::Slot(object) => details.slot(object).address(),
                Target::Cell(cell) => details.cell_address(cell),
            };
            let end = relocation.offset as usize + 4;
            code[end - 4..end].copy_from_slice(&target.wrapping_sub((start + end) as u32).to_le_bytes());
        }
    });
    let executable = executable.ok_or(Failure::NoMemory).inspect_err(|_| pins.release())?;
    let (addresses, adapter) = (executable.addresses(), adapter_for(method, request.osr_bci.is_some()));
    let described = code::CompiledMethod {
        addresses: addresses.clone(),
        frame,
        methods: methods.into(),
        has_been_frozen: false.into(),
        details: Box::new(details),
    };
    let block = Box::new(MethodBlock {
        entry: addresses.start.into(),
        adapter: adapter.into(),
        holder: method.block.holder,
        index: NOT_DISPATCHED.into(),
        budget: 0.into(),
    });
    let installed = Installed {
        registration: Registration::new(described),
        executable,
        patch_points: patch_points.into(),
        block,
        pins,
    };

    let mut versions = Versions::of(method);
    if request.osr_bci.is_none() {
        publish(method, Some((addresses.start, adapter)));
        versions.early_budget = None;
    }
    let replaced = versions.entering_at(request.osr_bci).code.replace(installed);
    drop(versions);
    if let Some(replaced) = replaced {
        if request.is_stressed {
            replaced.invalidate();
        }
        retire(thread, replaced);
    }
    Ok(addresses)
}
