//! A `jvmtiEnv`: one agent's capabilities, callbacks and requests.

use super::capability::Can;
use super::event::{Kind, Phase};
use super::tags::Tags;
use davit_runtime::model::{FieldId, MethodId};
use parking_lot::{Mutex, RwLock};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};

/// In the order of their making. None is ever freed, since a callback may be running.
static ALL: RwLock<Vec<&'static Environment>> = RwLock::new(Vec::new());

#[repr(C)]
pub struct Environment {
    functions: usize,
    pub number: usize,
    is_disposed: AtomicBool,
    pub capabilities: AtomicU64,
    /// It has held `Can::RetransformClasses`, which decides when it sees class files.
    pub retransforms: AtomicBool,
    pub callbacks: [AtomicUsize; Kind::PLACES],
    /// The events that are on for all threads.
    pub enabled: AtomicU64,
    pub storage: AtomicUsize,
    pub requests: Mutex<Requests>,
    pub tags: Mutex<Tags>,
}

#[derive(Default)]
pub struct Requests {
    pub breakpoints: BTreeSet<(MethodId, u16)>,
    /// Each with whether it is for writes.
    pub watches: BTreeSet<(FieldId, bool)>,
    pub native_prefixes: Vec<Vec<u8>>,
}

impl Environment {
    pub fn create(functions: usize) -> &'static Environment {
        let mut all = ALL.write();
        let (is_disposed, capabilities, retransforms, enabled, storage, requests, tags) = Default::default();
        let (number, callbacks) = (all.len(), [const { AtomicUsize::new(0) }; _]);
        let created = Environment {
            functions,
            number,
            is_disposed,
            capabilities,
            retransforms,
            callbacks,
            enabled,
            storage,
            requests,
            tags,
        };
        all.push(Box::leak(Box::new(created)));
        all[number]
    }

    /// It takes in those that are made meanwhile, and holds no lock.
    pub fn all() -> impl Iterator<Item = &'static Environment> {
        (0..).map_while(|number| ALL.read().get(number).copied()).filter(|environment| environment.is_valid())
    }

    pub fn is_valid(&self) -> bool {
        !self.is_disposed.load(SeqCst)
    }

    pub fn dispose(&self) {
        self.is_disposed.store(true, SeqCst);
    }

    pub fn address(&self) -> u64 {
        std::ptr::from_ref(self) as u64
    }

    pub fn can(&self, capability: Can) -> bool {
        self.capabilities.load(SeqCst) & capability.bit() != 0
    }

    /// Never `EarlyStart`.
    pub fn phase(&self) -> Phase {
        match Phase::now() {
            Phase::EarlyStart if self.can(Can::EarlyVmStart) => Phase::Start,
            Phase::EarlyStart => Phase::Primordial,
            phase => phase,
        }
    }

    /// The address of the function, if the event could be sent now.
    pub fn callback(&self, kind: Kind) -> Option<usize> {
        let is_in_phase = self.phase() >= kind.earliest() && self.phase() != Phase::Dead;
        let is_due = is_in_phase && kind.capability().is_none_or(|capability| self.can(capability));
        Some(self.callbacks[kind.place()].load(SeqCst)).filter(|&function| function != 0 && is_due)
    }
}
