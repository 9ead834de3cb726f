//! When a cycle starts, and how far it must have come.
//!
//! Time is measured in `Old::handed_out`. A cycle starts so as to end when the space has grown by its *allowance* since the
//! last one. If the program is faster than that, it has a *runway*, in the course of which it must help with the marking.

use super::space::Old;
use crate::interface::Config;

const MB: usize = 1 << 20;
/// The allowance is this share of the live data. A small heap gets twice its live data, within these bounds.
const ALLOWANCE: f64 = 0.7;
const SMALL_ALLOWANCE: std::ops::RangeInclusive<usize> = 24 * MB..=64 * MB;
/// The share of the runway that the program may use before any marking is asked of it.
const HEAD_START: f64 = 0.25;

pub struct Pacing {
    max: usize,
    initial: usize,
    /// What the last cycle or full collection has traced.
    pub live: usize,
    allowance: usize,
    /// What the space is expected to occupy at the end of the next cycle.
    pub goal: usize,
    due_at: usize,
    started_at: usize,
    runway: usize,
    /// The most that the present cycle can find to trace.
    traceable: usize,
}

impl Pacing {
    pub fn new(config: &Config, old: &Old) -> Pacing {
        let (max, initial) = (config.max_size, config.initial_size.min(config.max_size));
        let mut pacing =
            Pacing { max, initial, live: 0, allowance: 0, goal: 0, due_at: 0, started_at: 0, runway: 0, traceable: 0 };
        pacing.end_cycle(old, 0);
        pacing
    }

    /// What is left before eden has to shrink much.
    fn room(&self, old: &Old) -> usize {
        (self.max - self.max / 8).saturating_sub(old.occupied()).max(self.max / 128)
    }

    pub fn is_due(&self, old: &Old, needed: usize) -> bool {
        old.handed_out + needed >= self.due_at
    }

    /// What the space is expected to take before the cycle that starts now has ended.
    pub fn lead(&self, old: &Old) -> usize {
        self.goal.saturating_sub(old.occupied())
    }

    /// What the space may come to take by the end of the next cycle, and so is not worth giving back.
    pub fn peak(&self) -> usize {
        self.goal.max(self.live + self.allowance + self.allowance / 2).min(self.max - self.max / 8)
    }

    pub fn start_cycle(&mut self, old: &Old) {
        self.runway = self.allowance.max(*SMALL_ALLOWANCE.end()).min(self.room(old));
        (self.started_at, self.traceable) = (old.handed_out, old.used);
    }

    /// The bytes that the marker should have traced by now, or `usize::MAX` once the cycle should have ended.
    pub fn required(&self, old: &Old) -> usize {
        let spent = (old.handed_out - self.started_at) as f64 / self.runway as f64;
        if spent >= 1.0 {
            usize::MAX
        } else {
            (self.traceable as f64 * (spent - HEAD_START) / (1.0 - HEAD_START)) as usize
        }
    }

    pub fn end_cycle(&mut self, old: &Old, traced: usize) {
        let small = (2 * traced).clamp(*SMALL_ALLOWANCE.start(), *SMALL_ALLOWANCE.end());
        self.live = traced;
        self.allowance =
            ((traced as f64 * ALLOWANCE) as usize).max(small).max((self.initial / 4 * 3).saturating_sub(traced));
        // What was allocated during the cycle has not been looked at, and counts against the allowance.
        let meanwhile = old.handed_out - self.started_at;
        let growth = self.allowance.saturating_sub(meanwhile).max(self.allowance / 4).min(self.room(old));
        let lead = (meanwhile + meanwhile / 4).clamp(growth / 8, growth / 4 * 3);
        (self.goal, self.due_at) = (old.occupied() + growth, old.handed_out + growth - lead);
    }

    /// How many milliseconds an unused soft reference lasts.
    pub fn soft_reference_lifetime(&self, for_each_free_megabyte: u32) -> i64 {
        (self.max.saturating_sub(self.live) / MB) as i64 * i64::from(for_each_free_megabyte)
    }
}
