//! The runtime's counters, for `--stats` and the management interface.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub const fn new() -> Counter {
        Counter(AtomicU64::new(0))
    }

    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn raise_to(&self, value: u64) {
        self.0.fetch_max(value, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

macro_rules! counters {
    ($($name:ident $label:literal)*) => {
        $(pub static $name: Counter = Counter::new();)*

        /// Each counter's label and value.
        pub fn all() -> Vec<(&'static str, u64)> {
            vec![$(($label, $name.get())),*]
        }
    };
}

counters! {
    CLASSES_LOADED "classes loaded"
    CLASSES_ADOPTED "cached classes used"
    METHODS_TRANSLATED "methods translated"
    TRANSLATIONS_ADOPTED "cached translations used"
    CLASSES_VERIFIED "classes verified"
    VERIFICATIONS_REUSED "cached verifications used"
    CLASS_FILES_REUSED "cached class files used"
    CLASSES_READ_DIRECTLY "classes read without their loader"
    CALL_SITES_LINKED_DIRECTLY "call sites linked directly"
    CLASSES_REDEFINED "classes redefined"
    CLASSES_UNLOADED "classes unloaded"
    MINOR_COLLECTIONS "minor collections"
    MINOR_MICROSECONDS "minor collection microseconds"
    FULL_COLLECTIONS "full collections"
    FULL_MICROSECONDS "full collection microseconds"
    CYCLES "concurrent cycles"
    ASSISTS "allocations that helped a cycle"
    SAFEPOINTS "safepoints"
    SAFEPOINT_MICROSECONDS "safepoint microseconds"
    REACHING_MICROSECONDS "microseconds to reach safepoints"
    LONGEST_STALL_MICROSECONDS "longest stall microseconds"
    BIASES "lock biases"
    REVOCATIONS "lock revocations"
    INFLATIONS "lock inflations"
    DEFLATIONS "lock deflations"
}
