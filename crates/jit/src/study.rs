//! Counts that add up across runs.
//!
//! To store every count would cost each run a write. A program's runs are mostly alike, so a few of them take what they
//! count to have been counted in each earlier run too, and compile what has then reached its threshold.

use davit_archive::Archive;
use davit_runtime::vm;

/// How many runs this one stands for, if it is one of those few.
pub fn runs() -> Option<u32> {
    vm().archive.get().and_then(Archive::studied_runs)
}

pub fn is_on() -> bool {
    runs().is_some()
}

/// This run's share of a threshold. Below `least` in a run, better code would not repay being installed.
pub fn share(threshold: i32, least: i32) -> i32 {
    runs().map_or(threshold, |runs| (threshold / runs as i32).max(least))
}
