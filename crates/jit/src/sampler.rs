//! Finds where optimised code spends its time, by having running threads poll now and then.

use crate::settings::Settings;
use crate::study;
use davit_runtime::Thread;
use davit_runtime::base::os::spawn_native;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const STACK_SIZE: usize = 64 << 10;
/// A short run gains nothing from probing, unless it is for later ones.
const DELAY: Duration = Duration::from_millis(800);
const SHORTEST_PERIOD: Duration = Duration::from_millis(1);
/// The period grows to this while samples lead to nothing.
const LONGEST_PERIOD: Duration = Duration::from_millis(20);
/// The same while no thread is running.
const IDLE_PERIOD: Duration = Duration::from_millis(250);

pub struct Sampler {
    scale: f64,
    is_wanted: bool,
    optimised_methods: AtomicU32,
    period_nanoseconds: AtomicU64,
}

impl Sampler {
    pub fn new(settings: &Settings) -> Sampler {
        let is_wanted = !settings.compiles_everything;
        Sampler {
            scale: settings.threshold_scale,
            is_wanted,
            optimised_methods: 0.into(),
            period_nanoseconds: 0.into(),
        }
    }

    /// Times are scaled as counts are.
    pub fn scaled(&self, time: Duration) -> Duration {
        time.mul_f64(self.scale.clamp(0.01, 1000.0))
    }

    /// Starts the thread, the first time. Without one, code stays as it is.
    pub fn note_optimised_code(&'static self) {
        if self.is_wanted && self.optimised_methods.fetch_add(1, Relaxed) == 0 {
            _ = spawn_native("sampler", STACK_SIZE, || self.run());
        }
    }

    /// The time that a sample stands for.
    pub fn period(&self) -> Duration {
        Duration::from_nanos(self.period_nanoseconds.load(Relaxed))
    }

    /// Samples have led to a compilation, so more may.
    pub fn hasten(&self) {
        self.set_period(self.scaled(SHORTEST_PERIOD).clamp(SHORTEST_PERIOD / 10, SHORTEST_PERIOD));
    }

    fn set_period(&self, period: Duration) {
        self.period_nanoseconds.store(period.as_nanos() as u64, Relaxed);
    }

    fn run(&self) {
        self.hasten();
        let mut pause = self.scaled(if study::is_on() { SHORTEST_PERIOD } else { DELAY });
        loop {
            std::thread::sleep(pause);
            let period = self.period().mul_f32(1.002).min(LONGEST_PERIOD);
            self.set_period(period);
            pause = if Thread::ask_for_samples() { period } else { pause.mul_f32(1.1).min(IDLE_PERIOD) };
        }
    }
}
