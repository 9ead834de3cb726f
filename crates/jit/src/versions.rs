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
}

static RETIRED: Mutex<Retired> = Mutex::new(Retired { code: Vec::new(), bytes_since_sweep: 0 });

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
    let frames = world.threads().iter().flat_map(|thread| thread.physical_frames());
    let running = frames.filter_map(|frame| match frame {
        PhysicalFrame::Compiled(frame) => Some(frame.code.addresses.start),
        PhysicalFrame::Interpreted(_) => None,
    });
    let running: FxHashSet<usize> = running.collect();
    let is_unused =
        |it: &mut Installed| !running.contains(&it.addresses().start) && !it.code().has_been_frozen.load(Relaxed);
    let unused: Vec<_> = RETIRED.lock().code.extract_if(.., is_unused).collect();
    drop(world);
    FREED_BYTES.add(unused.iter().map(|code| code.addresses().len() as u64).sum());
}

/// These classes are about to be freed, so nothing runs their code.
pub fn forget_retired(dead: &[ClassRef]) {
    let dead: FxHashSet<_> = dead.iter().map(|class| class.address()).collect();
    RETIRED.lock().code.retain(|installed| !dead.contains(&installed.code().methods[0].block.holder));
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
