//! What the interpreter has seen at branches, calls and type checks.

use crate::machine::{Fp, Ip};
use crate::operands::{NOT_TAKEN, SEEN_ARRAY, SEEN_CLASSES, SEEN_COUNTS, SEVERAL_ARRAYS, TAKEN};
use crate::translation::{Profiled, Translation, cases};
use davit_runtime::{Class, ClassRef, MethodRef};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

/// There are three counts: the two classes', and all others'. They are halved when one reaches its top bit.
const COUNT_BITS: u32 = 10;
const TOP_BITS: u32 = (1 | 1 << COUNT_BITS | 1 << (2 * COUNT_BITS)) << (COUNT_BITS - 1);
const NULL_SEEN: u32 = 1 << (3 * COUNT_BITS);

#[inline(always)]
pub(crate) fn record_receiver(ip: Ip, fp: Fp, class: ClassRef) {
    let which = if ip.get(SEEN_CLASSES[0]) == class.address() {
        0
    } else if ip.get(SEEN_CLASSES[1]) == class.address() {
        1
    } else if ip.get(SEEN_CLASSES[1]) != 0 {
        2
    } else {
        admit(ip, fp, class)
    };
    let counts = ip.get(SEEN_COUNTS) + (1 << (which * COUNT_BITS));
    ip.set(SEEN_COUNTS, if counts & TOP_BITS == 0 { counts } else { halve(counts) });
}

#[inline(always)]
pub(crate) fn record_null(ip: Ip) {
    ip.set(SEEN_COUNTS, ip.get(SEEN_COUNTS) | NULL_SEEN);
}

#[inline(always)]
pub(crate) fn record_array(ip: Ip, fp: Fp, class: ClassRef) {
    #[cold]
    #[inline(never)]
    fn note(ip: Ip, fp: Fp, class: ClassRef) {
        let is_first = ip.get(SEEN_ARRAY) == 0 && fp.running_method().holder().keeps_alive(class);
        ip.set(SEEN_ARRAY, if is_first { class.address() } else { SEVERAL_ARRAYS });
    }
    if ![class.address(), SEVERAL_ARRAYS].contains(&ip.get(SEEN_ARRAY)) {
        note(ip, fp, class);
    }
}

/// Rounds up, so that what has happened once is not forgotten.
#[inline(always)]
fn halve(counts: u32) -> u32 {
    let ones = TOP_BITS >> (COUNT_BITS - 1);
    ((counts & !NULL_SEEN) + ones) >> 1 & !TOP_BITS | counts & NULL_SEEN
}

#[cold]
#[inline(never)]
fn admit(ip: Ip, fp: Fp, class: ClassRef) -> u32 {
    if !fp.running_method().holder().keeps_alive(class) {
        return 2;
    }
    let which = u32::from(ip.get(SEEN_CLASSES[0]) != 0);
    ip.set(SEEN_CLASSES[which as usize], class.address());
    which
}

/// The counts are relative to each other.
#[derive(Clone, Debug, Default)]
pub struct Receivers {
    pub classes: Vec<(ClassRef, u32)>,
    pub others: u32,
    pub null_seen: bool,
}

impl Receivers {
    pub fn add(&mut self, class: ClassRef, count: u32) {
        match self.classes.iter_mut().find(|seen| seen.0 == class) {
            Some(seen) => seen.1 = seen.1.saturating_add(count),
            None => self.classes.push((class, count)),
        }
    }
}

#[derive(Clone, Debug)]
pub enum SiteProfile {
    Branch {
        taken: u32,
        not_taken: u32,
    },
    /// A count for each case in the bytecode's order, and then the default's.
    Switch(Vec<u32>),
    /// Of a virtual or interface call, `checkcast` or `instanceof`; or the arrays of an `aastore`.
    Receivers(Receivers),
}

/// The method's sites, by bci. There are none if it has never been interpreted. The thread is running.
pub fn profile(method: MethodRef) -> BTreeMap<u16, SiteProfile> {
    let mut sites = BTreeMap::new();
    let Some(translation) = Translation::existing(method) else { return sites };
    translation.for_each_profiled(|kind, ip| {
        let empty = || match kind {
            Profiled::Branch => SiteProfile::Branch { taken: 0, not_taken: 0 },
            Profiled::Switch => SiteProfile::Switch(vec![0; cases(ip).len()]),
            Profiled::Receivers | Profiled::Arrays => SiteProfile::Receivers(Receivers::default()),
        };
        match sites.entry(ip.bci).or_insert_with(empty) {
            SiteProfile::Branch { taken, not_taken } => {
                *taken = taken.saturating_add(ip.get(TAKEN));
                *not_taken = not_taken.saturating_add(ip.get(NOT_TAKEN));
            }
            SiteProfile::Switch(counts) => {
                counts
                    .iter_mut()
                    .zip(cases(ip))
                    .for_each(|(sum, case)| *sum = sum.saturating_add(case.count.load(Relaxed)));
            }
            SiteProfile::Receivers(arrays) if matches!(kind, Profiled::Arrays) => match ip.get(SEEN_ARRAY) {
                0 => {}
                SEVERAL_ARRAYS => arrays.others += 1,
                address => arrays.add(recorded(address), 1),
            },
            SiteProfile::Receivers(receivers) => add_receivers(receivers, ip),
        }
    });
    sites
}

fn add_receivers(receivers: &mut Receivers, ip: Ip) {
    let counts = ip.get(SEEN_COUNTS);
    let count = |which: u32| counts >> (which * COUNT_BITS) & ((1 << COUNT_BITS) - 1);
    for which in 0..2 {
        // Calls that do not profile use these operands for other things, and have no counts.
        let address = ip.get(SEEN_CLASSES[which as usize]);
        if count(which) != 0 && address != 0 {
            receivers.add(recorded(address), count(which));
        }
    }
    receivers.others += count(2);
    receivers.null_seen |= counts & NULL_SEEN != 0;
}

fn recorded(address: u32) -> ClassRef {
    // SAFETY: instructions record only classes that their method's class keeps loaded.
    unsafe { Class::at(address) }
}
