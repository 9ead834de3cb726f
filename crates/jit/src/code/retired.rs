//! Replaced code, which frames may still be running.

use super::installed::{Installed, publish};
use super::versions::Versions;
use crate::report::{FREED_BYTES, REVOKED};
use crate::settings::Settings;
use davit_runtime::frames::PhysicalFrame;
use davit_runtime::model::{Event, World};
use davit_runtime::services::threads::continuation::for_each_suspended_frame;
use davit_runtime::{ClassRef, MethodRef, Thread, vm};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::sync::atomic::Ordering::Relaxed;

/// Looking for frames stops the world, so it waits for this many bytes of replaced code.
const WORTH_SWEEPING: i32 = 2 << 20;
/// Looking for suspended frames goes through every continuation, so it waits for this many bytes more of code that may
/// have some.
const WORTH_SEARCHING: i32 = 8 << 20;

/// The second lock is held by the one thread that is looking for frames.
#[derive(Default)]
pub struct Retired(Mutex<Waiting>, Mutex<()>);

#[derive(Default)]
struct Waiting {
    code: Vec<Installed>,
    bytes_since_sweep: usize,
    /// Of the code that had suspended frames at the last look.
    suspended_bytes: usize,
}

impl Retired {
    /// Frees code once no frame is in it. Nothing can enter it any more, since no safepoint lies between loading a
    /// method's entry and calling it.
    pub fn add(&self, thread: &Thread, settings: &Settings, code: Installed) {
        let mut retired = self.0.lock();
        retired.bytes_since_sweep += code.addresses().len();
        retired.code.push(code);
        if retired.bytes_since_sweep < settings.scaled(WORTH_SWEEPING) as usize {
            return;
        }
        retired.bytes_since_sweep = 0;
        let is_due =
            retired.once_frozen_bytes() >= 2 * retired.suspended_bytes + settings.scaled(WORTH_SEARCHING) as usize;
        drop(retired);
        let Some(_sweeping) = self.1.try_lock() else { return };
        if is_due {
            // A frame that is suspended from here on sets the flag again, and one that is resumed is found below.
            let world = World::stop(thread);
            self.0.lock().code.iter().for_each(|it| it.code().has_been_frozen.store(false, Relaxed));
            drop(world);
            for_each_suspended_frame(thread, |frame| {
                if let PhysicalFrame::Compiled(frame) = frame {
                    frame.code.has_been_frozen.store(true, Relaxed);
                }
            });
        }
        let (world, mut in_use) = (World::stop(thread), FxHashSet::default());
        for frame in world.threads().iter().flat_map(|thread| thread.physical_frames()) {
            if let PhysicalFrame::Compiled(frame) = frame {
                in_use.insert(frame.code.addresses.start);
            }
        }
        let mut retired = self.0.lock();
        let is_unused =
            |it: &mut Installed| !in_use.contains(&it.addresses().start) && !it.code().has_been_frozen.load(Relaxed);
        retired.code.extract_if(.., is_unused).for_each(free);
        if is_due {
            retired.suspended_bytes = retired.once_frozen_bytes();
        }
    }

    /// These classes and revisions are about to be freed, so nothing runs code that has one of their methods.
    pub fn forget(&self, dead: &[ClassRef]) {
        let dead: FxHashSet<_> = dead.iter().map(|class| class.address()).collect();
        let is_dead = |method: &MethodRef| dead.contains(&method.source().address());
        let retired = &mut self.0.lock().code;
        let unusable = retired.extract_if(.., |installed| installed.code().methods.iter().any(is_dead));
        unusable.filter(|installed| !is_dead(&installed.code().methods[0])).for_each(free);
    }

    /// Retires and invalidates the code that mentions one of these methods.
    pub fn invalidate(&self, world: &World, is_stale: &dyn Fn(MethodRef) -> bool) {
        self.invalidate_among(
            world,
            Versions::methods(world),
            |code| code.code().methods.iter().any(|&method| is_stale(method)),
            |_| (),
        );
    }

    /// The same for the code that a new class makes wrong, which only these methods may have.
    pub fn revoke(&self, world: &World, class: ClassRef, methods: Vec<MethodRef>) {
        let is_wrong = |code: &Installed| code.assumptions.iter().any(|assumption| assumption.is_broken_by(class));
        self.invalidate_among(world, methods, is_wrong, |versions| {
            versions.revocations += 1;
            REVOKED.add(1);
        });
    }

    fn invalidate_among(
        &self,
        _: &World,
        methods: impl IntoIterator<Item = MethodRef>,
        is_affected: impl Fn(&Installed) -> bool,
        note_loss: impl Fn(&mut Versions),
    ) {
        let retired = &mut self.0.lock().code;
        for method in methods {
            let (versions, count) = (&mut *Versions::of(method), retired.len());
            if let Some(code) = versions.start.code.take_if(|code| is_affected(code)) {
                publish(method, None);
                retired.push(code);
            }
            retired.extend(
                versions.loops.iter_mut().filter_map(|(_, version)| version.code.take_if(|code| is_affected(code))),
            );
            if retired.len() > count {
                note_loss(versions);
            }
        }
        retired.iter().filter(|code| is_affected(code)).for_each(Installed::invalidate);
    }
}

fn free(code: Installed) {
    FREED_BYTES.add(code.addresses().len() as u64);
    vm().events.post(Event::CodeFreed(code.code()));
    code.free();
}

impl Waiting {
    fn once_frozen_bytes(&self) -> usize {
        self.code.iter().filter(|it| it.code().has_been_frozen.load(Relaxed)).map(|it| it.addresses().len()).sum()
    }
}
