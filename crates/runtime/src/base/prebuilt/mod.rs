//! The class image: classes that an earlier run has built, as the memory that they take, at the addresses that they need.
//!
//! A class's part of it is a record. That has pointers to itself and to other records, and none that is followed to
//! anything else. Boxes and vectors in it are never freed: the global allocator passes over what `contains` knows.

mod draft;
mod inflation;
mod store;

pub(crate) use draft::{Draft, take};
pub use draft::{allocate, boxed, is_drafting, lasting, settle};
pub use inflation::Deflated;
pub(crate) use inflation::Inflation;
pub use store::Store;
pub(crate) use store::{Claim, Index, Record};

use davit_abi::space::CLASS_IMAGES;
use davit_heap::memory::{LIMITS, PAGE};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const ZONE_SIZE: usize = (CLASS_IMAGES.end - CLASS_IMAGES.start) / 2;
/// How much of each zone is an image's. The rest may be anyone's.
static MAPPED: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

/// Under a limit on memory, the program has more need of it.
fn largest_image() -> usize {
    LIMITS.ration(ZONE_SIZE, 64).next_multiple_of(PAGE)
}

fn zone_start(zone: usize, length: usize) -> Range<usize> {
    CLASS_IMAGES.start + zone * ZONE_SIZE..CLASS_IMAGES.start + zone * ZONE_SIZE + length
}

/// An image is read on another core and is larger than the caches, so first uses would otherwise miss one after another.
#[inline]
pub fn prefetch(address: usize, length: usize) {
    const LONGEST: usize = 2048;
    (address..address + length.min(LONGEST)).step_by(64).for_each(davit_heap::memory::prefetch);
}

#[inline]
pub fn contains(address: usize) -> bool {
    let offset = address.wrapping_sub(CLASS_IMAGES.start);
    MAPPED.get(offset / ZONE_SIZE).is_some_and(|length| offset % ZONE_SIZE < length.load(Relaxed))
}
