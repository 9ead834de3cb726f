//! How large the spaces are, and when a full collection is due.

use crate::interface::Config;
use crate::memory::{HUGE_PAGE, PAGE};
use std::time::Instant;

const MB: usize = 1 << 20;
const FIRST_EDEN: usize = 4 * MB;
const LARGEST_EDEN: usize = 512 * MB;
/// A heap with less room than this is full: collecting for every few allocations would get nowhere.
const SMALLEST_EDEN: usize = MB / 4;
/// What a program allocates as it starts mostly lasts, so a larger eden would not make these collections cheaper.
const FIRST_COLLECTIONS: u32 = 6;
const SMALLEST_OLD_GROWTH: usize = 24 * MB;
/// Eden grows while minor collections take more than this share of the time, and shrinks below the second.
const BUSY_SHARE: f64 = 0.02;
const IDLE_SHARE: f64 = 0.008;
/// Eden passes this, or the old space's size, only for objects that die soon after they have been copied.
const USUAL_EDEN: usize = 32 * MB;
const CHURNING_EDEN: usize = 96 * MB;
const CHURNING_SHARE: f64 = 0.08;
/// In collections. New pages cost more than a short burst of copying.
const LASTING_STREAK: usize = 8;

pub struct Sizing {
    max: usize,
    initial: usize,
    largest_eden: usize,
    /// The size that eden would have in a heap with room to spare.
    wanted_eden: usize,
    pub eden: usize,
    /// A full collection is due when the old space passes this.
    pub old_limit: usize,
    /// Objects of this age are promoted.
    pub tenuring_age: u32,
    live: usize,
    /// What the old space held after the last collection.
    old: usize,
    /// Recent averages of the bytes that a minor collection copies to the old space, and to a survivor space.
    promoted: usize,
    aged: usize,
    busy_streak: usize,
    last_collection: Instant,
    /// Recent share of the time spent in minor collections.
    share: f64,
    minor_collections: u32,
}

impl Sizing {
    pub fn new(config: &Config) -> Sizing {
        let mut sizing = Sizing {
            max: config.max_size,
            initial: config.initial_size.min(config.max_size),
            largest_eden: (config.max_size / 4).min(config.max_eden_size).clamp(SMALLEST_EDEN, LARGEST_EDEN),
            wanted_eden: 0,
            eden: 0,
            old_limit: 0,
            tenuring_age: 1,
            live: 0,
            old: 0,
            promoted: 0,
            aged: 0,
            busy_streak: 0,
            last_collection: Instant::now(),
            share: BUSY_SHARE / 2.0,
            minor_collections: 0,
        };
        sizing.wanted_eden = sizing.least_eden();
        sizing.after_full(0, 0, false);
        sizing
    }

    fn least_eden(&self) -> usize {
        FIRST_EDEN.max(self.initial / 4).min(self.largest_eden)
    }

    /// The address space that eden and each survivor space need.
    pub fn reservations(&self) -> (usize, usize) {
        (self.largest_eden.next_multiple_of(HUGE_PAGE), (self.largest_eden / 4).next_multiple_of(HUGE_PAGE))
    }

    pub fn survivor(&self) -> usize {
        self.eden / 4
    }

    pub fn capacity(&self) -> usize {
        (self.old_limit + self.eden + self.survivor()).max(self.initial)
    }

    pub fn is_exhausted(&self) -> bool {
        self.eden == 0
    }

    /// Whether the old space may hold `size` bytes without a full collection, or at all when one has just run.
    pub fn admits_old(&self, size: usize, collected: bool) -> bool {
        size <= if collected { self.max.saturating_sub(SMALLEST_EDEN) } else { self.old_limit }
    }

    /// How many milliseconds an unused soft reference lasts.
    pub fn soft_reference_lifetime(&self, for_each_free_megabyte: u32) -> i64 {
        (self.max.saturating_sub(self.live) / MB) as i64 * i64::from(for_each_free_megabyte)
    }

    pub fn after_minor(&mut self, started: Instant, old: usize, survivors: usize) {
        let now = Instant::now();
        let share = (now - started).as_secs_f64() / (now - self.last_collection).as_secs_f64().max(1e-9);
        self.share = (self.share + share) / 2.0;
        self.last_collection = now;
        // Ageing pays while survivors fit; when they do not, most of them are going to last.
        self.tenuring_age = if survivors > self.survivor() / 2 { 1 } else { 2 };
        // The footprint stays in proportion to the data.
        self.promoted = (3 * self.promoted + old.saturating_sub(self.old)) / 4;
        (self.aged, self.old) = ((3 * self.aged + survivors) / 4, old);
        let is_busy = self.share > CHURNING_SHARE && self.eden >= USUAL_EDEN;
        self.busy_streak = if is_busy { self.busy_streak + 1 } else { 0 };
        let is_churning = self.busy_streak >= LASTING_STREAK && self.promoted < self.aged / 2;
        let allowance = if is_churning { CHURNING_EDEN } else { USUAL_EDEN };
        let ceiling = allowance.max(old).max(self.least_eden()).min(self.largest_eden);
        self.minor_collections = self.minor_collections.saturating_add(1);
        if self.share > BUSY_SHARE && self.minor_collections > FIRST_COLLECTIONS {
            self.wanted_eden = (self.wanted_eden * 2).min(ceiling).max(self.wanted_eden);
        } else if self.share < IDLE_SHARE {
            self.wanted_eden = (self.wanted_eden / 8 * 7).max(self.least_eden());
        }
        self.fit_eden(old + survivors);
    }

    pub fn after_full(&mut self, old_before: usize, live: usize, requested: bool) {
        // While the live set is rising, full collections free nothing, so they must become rare quickly.
        let rising = !requested && live > old_before / 4 * 3;
        let growth = if rising { live * 2 } else { live };
        let limit = (live + growth.max(SMALLEST_OLD_GROWTH)).max(self.initial / 4 * 3);
        self.old_limit = limit.min(self.max - self.max / 16).max(live + SMALLEST_EDEN);
        (self.live, self.old) = (live, live);
        self.last_collection = Instant::now();
        if requested {
            self.wanted_eden = self.wanted_eden.min(USUAL_EDEN.max(live)).max(self.least_eden());
        }
        self.fit_eden(live);
    }

    fn fit_eden(&mut self, used: usize) {
        let room = self.max.saturating_sub(used);
        let enough = SMALLEST_EDEN.max(self.max / 100);
        self.eden = if room < enough { 0 } else { self.wanted_eden.min(room / 5 * 4) & !(PAGE - 1) };
    }
}
