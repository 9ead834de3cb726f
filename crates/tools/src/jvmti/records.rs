//! What is kept for each Java thread, platform or virtual, from an agent's first request until it ends.

use super::environment::Environment;
use super::event::Kind;
use davit_runtime::Handle;
use davit_runtime::model::Attention;
use davit_runtime::services::objects::known;
use davit_runtime::services::threads::virtual_thread::is_virtual;
use parking_lot::{Condvar, Mutex};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::SeqCst;

/// Nobody holds it across a safepoint.
pub static RECORDS: Mutex<Records> = Mutex::new(Records { by_id: BTreeMap::new(), are_virtual_suspended: false });
/// Signalled when a virtual thread has been resumed.
pub static RESUMED: Condvar = Condvar::new();

pub struct Records {
    by_id: BTreeMap<i64, Record>,
    /// It holds for those whose records do not say.
    are_virtual_suspended: bool,
}

#[derive(Default)]
struct Record {
    is_virtual: bool,
    is_suspended: Option<bool>,
    /// By the environment's number.
    interests: BTreeMap<usize, Interest>,
}

#[derive(Default)]
pub struct Interest {
    pub storage: usize,
    /// The events that are on for this thread.
    pub enabled: u64,
    /// The depths, from the oldest frame, whose ends are to be told of.
    pub pops: BTreeSet<usize>,
}

/// Names a thread without its object.
#[derive(Clone, Copy, PartialEq)]
pub struct Key {
    id: i64,
    pub is_virtual: bool,
}

impl Key {
    pub fn of(thread: Handle) -> Key {
        Key { id: thread.get(&known::THREAD_ID), is_virtual: is_virtual(thread) }
    }
}

impl Records {
    fn record(&mut self, key: Key) -> &mut Record {
        self.by_id.entry(key.id).or_insert_with(|| Record { is_virtual: key.is_virtual, ..Record::default() })
    }

    pub fn forget(&mut self, key: Key) {
        self.by_id.remove(&key.id);
    }

    pub fn interest(&self, key: Key, environment: &Environment) -> Option<&Interest> {
        self.by_id.get(&key.id)?.interests.get(&environment.number)
    }

    pub fn interest_mut(&mut self, key: Key, environment: &Environment) -> &mut Interest {
        self.record(key).interests.entry(environment.number).or_default()
    }

    /// The events that are on for a thread or, without one, for any.
    pub fn enabled(&self, key: Option<Key>, environment: &Environment) -> u64 {
        let own = |record: &Record| record.interests.get(&environment.number).map_or(0, |interest| interest.enabled);
        let for_some = match key {
            Some(key) => self.by_id.get(&key.id).map_or(0, own),
            None => self.by_id.values().fold(0, |bits, record| bits | own(record)),
        };
        environment.enabled.load(SeqCst) | for_some
    }

    pub fn attention(&self, key: Key) -> Attention {
        let of_one = |environment| {
            let enabled = self.enabled(Some(key), environment);
            let has_pops = self.interest(key, environment).is_some_and(|interest| !interest.pops.is_empty());
            let reasons = [
                (enabled & Kind::SingleStep.bit() != 0, Attention::STEPS | Attention::CALLS),
                (enabled & (Kind::MethodEntry.bit() | Kind::MethodExit.bit()) != 0, Attention::CALLS),
                (has_pops, Attention::RETURNS),
            ];
            reasons.into_iter().filter_map(|(holds, attention)| holds.then_some(attention))
        };
        Environment::all().flat_map(of_one).collect()
    }

    pub fn is_suspended(&self, key: Key) -> bool {
        let own = self.by_id.get(&key.id).and_then(|record| record.is_suspended);
        own.unwrap_or(key.is_virtual && self.are_virtual_suspended)
    }

    pub fn set_suspended(&mut self, key: Key, is_suspended: bool) {
        self.record(key).is_suspended = Some(is_suspended);
        RESUMED.notify_all();
    }

    /// It holds for those that are made later too.
    pub fn set_virtual_suspended(&mut self, is_suspended: bool, but_for: &[Key]) {
        let kept = Vec::from_iter(but_for.iter().map(|&key| (key, self.is_suspended(key))));
        self.by_id.values_mut().filter(|record| record.is_virtual).for_each(|record| record.is_suspended = None);
        self.are_virtual_suspended = is_suspended;
        kept.into_iter().for_each(|(key, is_suspended)| self.set_suspended(key, is_suspended));
        RESUMED.notify_all();
    }
}
