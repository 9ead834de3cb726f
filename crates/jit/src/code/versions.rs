//! The code that each method has, and the replaced code that frames may still be running.

use crate::install::{Installed, publish};
use crate::policy::jit;
use crate::report::FREED_BYTES;
use davit_runtime::classes::all_classes;
use davit_runtime::threads::{PhysicalFrame, World};
use davit_runtime::{ClassRef, Method, MethodRef, Thread};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashSet;
use std::sync::atomic::Ordering::Relaxed;

/// Looking for frames stops the world, so it waits for this many bytes of replaced code.
const WORTH_SWEEPING: i32 = 2 << 20;
/// Looking for suspended frames traces the heap, so it waits for this many bytes more of code that may have some.
const WORTH_TRACING: i32 = 8 << 20;

/// One way into a method: its start, or a loop.
#[derive(Default)]
pub struct Version {
    pub code: Option<Installed>,
    pub is_requested: bool,
    /// Compiling it has failed.
    pub is_hopeless: bool,
}

#[derive(Default)]
pub struct Versions {
    pub start: Version,
    pub loops: Vec<(u16, Version)>,
    /// How often a loop without code has used up a budget since code for one was last requested.
    pub loop_misses: u32,
    /// How often failed speculation has had code replaced.
    pub recompilations: u32,
    /// The instructions at which speculation has failed, in any code that they are part of.
    pub failures: Vec<u16>,
    /// While the method is not hot yet and only cached code is looked for: the budget that it has been given so far.
    pub early_budget: Option<i32>,
}

impl Versions {
    /// For a method with bytecode.
    pub fn of(method: &Method) -> MutexGuard<'_, Versions> {
        let state = method
            .body()
            .expect("the method has bytecode")
            .compilation
            .get_or_init(|| Box::new(Mutex::new(Versions::default())));
        state.downcast_ref::<Mutex<Versions>>().expect("only this module fills the slot").lock()
    }

    pub fn entering_at(&mut self, loop_bci: Option<u16>) -> &mut Version {
        let Some(bci) = loop_bci else { return &mut self.start };
        let position = self.loops.iter().position(|known| known.0 == bci).unwrap_or_else(|| {
            self.loops.push((bci, Version::default()));
            self.loops.len() - 1
        });
        &mut self.loops[position].1
    }
}

struct Retired {
    code: Vec<Installed>,
    bytes_since_sweep: usize,
    /// Of the code that had suspended frames at the last look.
    suspended_bytes: usize,
}

static RETIRED: Mutex<Retired> = Mutex::new(Retired { code: Vec::new(), bytes_since_sweep: 0, suspended_bytes: 0 });

/// Frees code once no frame is in it. Nothing can enter it any more, since no safepoint lies between loading a
/// method's entry and calling it.
pub fn retire(thread: &Thread, code: Installed) {
    let mut retired = RETIRED.lock();
    retired.bytes_since_sweep += code.addresses().len();
    retired.code.push(code);
    if retired.bytes_since_sweep < jit().scaled(WORTH_SWEEPING) as usize {
        return;
    }
    retired.bytes_since_sweep = 0;
    drop(retired);
    let world = World::stop(thread);
    let mut in_use = FxHashSet::default();
    let mut note = |frame: PhysicalFrame| {
        if let PhysicalFrame::Compiled(frame) = frame {
            in_use.insert(frame.code.addresses.start);
        }
    };
    world.threads().iter().flat_map(|thread| thread.physical_frames()).for_each(&mut note);
    let mut retired = RETIRED.lock();
    let traces = retired.once_frozen_bytes() >= 2 * retired.suspended_bytes + jit().scaled(WORTH_TRACING) as usize;
    if traces {
        world.for_each_suspended_frame(note);
    }
    let is_unused = |it: &mut Installed| {
        !in_use.contains(&it.addresses().start) && (traces || !it.code().has_been_frozen.load(Relaxed))
    };
    retired.code.extract_if(.., is_unused).for_each(free);
    if traces {
        retired.suspended_bytes = retired.once_frozen_bytes();
    }
}

fn free(code: Installed) {
    FREED_BYTES.add(code.addresses().len() as u64);
    code.free();
}

impl Retired {
    fn once_frozen_bytes(&self) -> usize {
        self.code.iter().filter(|it| it.code().has_been_frozen.load(Relaxed)).map(|it| it.addresses().len()).sum()
    }
}

/// These classes and revisions are about to be freed, so nothing runs code that has one of their methods.
pub fn forget_retired(dead: &[ClassRef]) {
    let dead: FxHashSet<_> = dead.iter().map(|class| class.address()).collect();
    let is_dead = |method: &MethodRef| dead.contains(&method.source().address());
    let retired = &mut RETIRED.lock().code;
    let unusable = retired.extract_if(.., |installed| installed.code().methods.iter().any(is_dead));
    unusable.filter(|installed| !is_dead(&installed.code().methods[0])).for_each(free);
}

/// Retires and invalidates the code that mentions one of these methods.
pub fn invalidate(_: &World, is_stale: &dyn Fn(MethodRef) -> bool) {
    let is_affected = |installed: &Installed| installed.code().methods.iter().any(|&method| is_stale(method));
    let retired = &mut RETIRED.lock().code;
    let methods = all_classes().into_iter().flat_map(|class| class.methods());
    for method in
        methods.filter(|method| method.body_if_prepared().is_some_and(|body| body.compilation.get().is_some()))
    {
        let versions = &mut *Versions::of(method);
        if let Some(code) = versions.start.code.take_if(|code| is_affected(code)) {
            publish(method, None);
            retired.push(code);
        }
        retired.extend(
            versions.loops.iter_mut().filter_map(|(_, version)| version.code.take_if(|code| is_affected(code))),
        );
    }
    retired.iter().filter(|code| is_affected(code)).for_each(Installed::invalidate);
}
