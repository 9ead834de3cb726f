//! How large the young spaces are, and how long objects stay in them.

use crate::interface::Config;
use crate::memory::{HUGE_PAGE, PAGE};
use std::time::{Duration, Instant};

const MB: usize = 1 << 20;
const FIRST_EDEN: usize = 3 * MB;
/// For each thread, about what stays in the cache.
const CACHED_EDEN: usize = 4 * MB;
const LARGEST_EDEN: usize = 512 * MB;
/// A heap with less room than this is full: collecting for every few allocations would get nowhere.
pub const SMALLEST_EDEN: usize = MB / 4;
/// What one thread copies in a millisecond, at worst. Even if all of eden survives, a pause then meets the goal.
const COPIED_EACH_MILLISECOND: f64 = 0.8 * MB as f64;
/// Copying is to take this much of the goal, which leaves the rest for surprises.
const COPYING_SHARE: f64 = 0.4;
/// Eden shrinks only for a pause that is so many times as long as that.
const TOLERANCE: f64 = 1.5;
/// What a program allocates as it starts mostly lasts, so these collections promote it at once, and a larger eden would
/// not make them cheaper.
const FIRST_COLLECTIONS: u32 = 10;
/// A short run does not repay fresh pages and a colder cache. So eden grows only once pauses have taken this long for each
/// megabyte of it, or `PAUSES_FOR_ANY_SIZE` in all.
const PAUSES_FOR_A_MEGABYTE: Duration = Duration::from_millis(4);
const PAUSES_FOR_ANY_SIZE: Duration = Duration::from_millis(100);
/// Eden grows while pauses take more than this share of the time, and shrinks below the second.
const BUSY_SHARE: f64 = 0.02;
const IDLE_SHARE: f64 = 0.008;
/// A program *churns* when pauses keep taking this share, for objects that die soon after they have been copied. Eden may
/// then be so many times as large, at the risk of one long pause when the program changes its ways.
const CHURNING_SHARE: f64 = 0.08;
const CHURNING_PAUSES: u32 = 6;
const CHURNING_FACTOR: usize = 3;
/// For how many pauses everything is promoted at once, when ageing has been found to be in vain.
const HASTY_PAUSES: u32 = 64;

/// What a pause has copied out of the young spaces, in bytes.
#[derive(Clone, Copy, Default)]
pub struct Copied {
    pub all: usize,
    /// Those that had been copied before.
    pub again: usize,
}

pub struct Sizing {
    max: usize,
    least_eden: usize,
    /// Unless the program churns.
    usual_eden: usize,
    largest_eden: usize,
    busy_pauses: u32,
    is_fixed: bool,
    threads: usize,
    copying_time: Duration,
    /// The size that eden would have in a heap with room to spare.
    wanted_eden: usize,
    pub eden: usize,
    /// Objects of this age are promoted.
    pub tenuring_age: u32,
    hasty_pauses: u32,
    last_pause: Instant,
    /// Recent share of the time spent in pauses.
    share: f64,
    pauses: u32,
    /// The time in pauses since the first collections.
    paused: Duration,
}

impl Sizing {
    pub fn new(config: &Config) -> Sizing {
        let for_goal = config.pause_goal.as_secs_f64() * 1e3 * COPIED_EACH_MILLISECOND * config.threads as f64;
        // Eight times eden's size is reserved for it.
        let affordable = crate::memory::LIMITS.ration(config.max_size / 4, 128);
        let bounded = |size: usize| config.eden_size.unwrap_or(size).min(affordable).clamp(SMALLEST_EDEN, LARGEST_EDEN);
        let (usual_eden, largest_eden) =
            (bounded(for_goal as usize), bounded((for_goal as usize).saturating_mul(CHURNING_FACTOR)));
        let least_eden = bounded(FIRST_EDEN.min(usual_eden / 2));
        let mut sizing = Sizing {
            max: config.max_size,
            least_eden,
            usual_eden,
            largest_eden,
            busy_pauses: 0,
            is_fixed: config.eden_size.is_some(),
            threads: config.threads,
            copying_time: config.pause_goal.mul_f64(COPYING_SHARE),
            wanted_eden: least_eden,
            eden: 0,
            tenuring_age: u32::from(config.is_stressed),
            hasty_pauses: 0,
            last_pause: Instant::now(),
            share: BUSY_SHARE / 2.0,
            pauses: 0,
            paused: Duration::ZERO,
        };
        sizing.fit(0);
        sizing
    }

    /// The address space that eden and each survivor space need.
    pub fn reservations(&self) -> (usize, usize) {
        (self.largest_eden.next_multiple_of(HUGE_PAGE), (self.largest_eden / 4).next_multiple_of(HUGE_PAGE))
    }

    pub fn survivor(&self) -> usize {
        self.eden / 4 / PAGE * PAGE
    }

    /// `aged` is what the survivor space held before the pause, and `survivors` what it holds now.
    pub fn after_pause(&mut self, started: Instant, copied: Copied, aged: usize, survivors: usize) {
        let now = Instant::now();
        let share = (now - started).as_secs_f64() / (now - self.last_pause).as_secs_f64().max(1e-9);
        (self.share, self.last_pause) = ((self.share + share) / 2.0, now);
        self.pauses = self.pauses.saturating_add(1);
        if self.pauses > FIRST_COLLECTIONS {
            self.paused += now - started;
        }
        let is_crowded = survivors > self.survivor() / 2;
        let is_ageing_in_vain = aged > self.survivor() / 2 && copied.again > aged / 8 * 7;
        self.hasty_pauses =
            if is_ageing_in_vain && is_crowded { HASTY_PAUSES } else { self.hasty_pauses.saturating_sub(1) };
        if copied.all < self.eden / 16 {
            self.hasty_pauses = 0;
        }
        let is_starting = self.tenuring_age == 0 && self.pauses < FIRST_COLLECTIONS;
        self.tenuring_age = if self.hasty_pauses > 0 || is_starting { 0 } else { 2 - u32::from(is_crowded) };
        if self.is_fixed {
            return;
        }
        // A pause that copies little is long for reasons that a smaller eden would not cure.
        let slowest = Duration::from_secs_f64(copied.all as f64 / COPIED_EACH_MILLISECOND / 1e3 * 2.0);
        let affordable = self.copying_time.div_duration_f64((now - started).min(slowest).max(Duration::from_micros(1)));
        let factor = match () {
            _ if affordable * TOLERANCE < 1.0 => affordable.max(0.5),
            // What lasts anyway is cheapest to copy while it is in the cache.
            _ if self.hasty_pauses > 0 && self.wanted_eden > CACHED_EDEN * self.threads => 0.875,
            _ if self.hasty_pauses > 0 || (aged == 0 && is_crowded) => 1.0,
            _ if self.share > BUSY_SHARE && self.has_earned_growth() => affordable.clamp(1.0, 2.0),
            _ if self.share < IDLE_SHARE => 0.875,
            _ => 1.0,
        };
        let is_busy = self.share > CHURNING_SHARE && self.eden >= self.usual_eden && self.hasty_pauses == 0;
        self.busy_pauses = if is_busy { self.busy_pauses + 1 } else { 0 };
        let most =
            if self.busy_pauses >= CHURNING_PAUSES { self.largest_eden } else { self.usual_eden.max(self.wanted_eden) };
        self.wanted_eden = ((self.wanted_eden as f64 * factor) as usize).clamp(self.least_eden, most);
    }

    fn has_earned_growth(&self) -> bool {
        let price = PAUSES_FOR_A_MEGABYTE * (self.wanted_eden / MB).saturating_sub(2) as u32;
        self.paused > price.min(PAUSES_FOR_ANY_SIZE)
    }

    pub fn shrink(&mut self) {
        self.wanted_eden = self.least_eden;
    }

    /// Sizes eden for a heap that is otherwise this full. It is 0 if there is too little room to go on with.
    pub fn fit(&mut self, occupied: usize) {
        let room = self.max.saturating_sub(occupied);
        let enough = SMALLEST_EDEN.max(self.max / 100);
        self.eden = if room < enough { 0 } else { self.wanted_eden.min(room / 5 * 4) & !(PAGE - 1) };
    }
}
