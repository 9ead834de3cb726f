//! Estimates with confidence intervals.
//!
//! Noise in timings is proportional, and has a long tail. So everything works on logarithms, with 20% trimmed means,
//! whose errors come from the winsorised variance (Yuen's test).

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::{Data, Median, Statistics};
use std::time::Duration;

/// NaN without values.
pub fn median(values: &[f64]) -> f64 {
    Data::new(values.to_vec()).median()
}

const SHORTEST_SERIES: Duration = Duration::from_secs(15);
const LONGEST_SERIES: Duration = Duration::from_secs(60);

/// Whether a series of times that has taken this long can end. The precision asked for falls with time, from 0.7% to
/// 2% after 25 seconds, so a quiet machine is done early and a busy one gets time for a quiet spell.
pub fn has_settled(times: &[f64], elapsed: Duration) -> bool {
    let tolerance = 0.02 * (elapsed.as_secs_f64() / 25.0).powi(2);
    let is_precise =
        |floor: Estimate| floor.interval().is_some_and(|(_, high)| (high / floor.value()).ln() < tolerance);
    elapsed >= LONGEST_SERIES || elapsed >= SHORTEST_SERIES && Estimate::floor(times).is_some_and(is_precise)
}

/// The positions of the times that `Estimate::floor` rests on.
pub fn least_disturbed(times: &[f64]) -> Vec<usize> {
    let (stretches, by_time) =
        (times.len().min(10), |one: &usize, other: &usize| times[*one].total_cmp(&times[*other]));
    let least = |index| (index * times.len() / stretches..(index + 1) * times.len() / stretches).min_by(by_time);
    let mut best: Vec<_> = (0..stretches).filter_map(least).collect();
    best.sort_by(by_time);
    best.truncate(4);
    best
}

/// A positive quantity, or a ratio of two.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    logarithm: f64,
    /// Of the logarithm's estimate; NaN for a single run.
    variance: f64,
    degrees_of_freedom: f64,
}

impl Estimate {
    pub fn of(samples: &[f64]) -> Option<Estimate> {
        let mut logarithms: Vec<_> = samples.iter().map(|sample| sample.ln()).collect();
        logarithms.sort_by(f64::total_cmp);
        let (count, cut) = (logarithms.len(), logarithms.len() / 5);
        let kept = &logarithms[cut..count - cut];
        let (&low, &high, size) = (kept.first()?, kept.last()?, kept.len() as f64);
        let winsorised = logarithms.iter().map(|value| value.clamp(low, high)).variance();
        let variance = winsorised * (count - 1) as f64 / (size * (size - 1.0));
        Some(Estimate { logarithm: kept.mean(), variance, degrees_of_freedom: size - 1.0 })
    }

    /// What a series of times comes to on an undisturbed machine: the best four of ten stretches' least times.
    ///
    /// Other work only adds time, and comes in spells. So the least times say most about the program, and how much they
    /// differ between stretches says how far the machine drifts.
    pub fn floor(times: &[f64]) -> Option<Estimate> {
        Estimate::of(&least_disturbed(times).into_iter().map(|run| times[run]).collect::<Vec<_>>())
    }

    /// The ratio of samples that were taken in pairs.
    pub fn of_pairs(samples: &[f64], baseline: &[f64]) -> Option<Estimate> {
        Estimate::of(&samples.iter().zip(baseline).map(|(sample, base)| sample / base).collect::<Vec<_>>())
    }

    /// The ratio to an independent estimate.
    pub fn over(self, other: Estimate) -> Estimate {
        let variance = self.variance + other.variance;
        let spread: f64 = [self, other].iter().map(|part| part.variance.powi(2) / part.degrees_of_freedom).sum();
        let degrees_of_freedom = if spread > 0.0 { variance.powi(2) / spread } else { self.degrees_of_freedom };
        Estimate { logarithm: self.logarithm - other.logarithm, variance, degrees_of_freedom }
    }

    pub fn value(self) -> f64 {
        self.logarithm.exp()
    }

    /// The true value is below the first bound with probability `risk`, and likewise above the second.
    pub fn bounds(self, risk: f64) -> Option<(f64, f64)> {
        let distribution = StudentsT::new(0.0, 1.0, self.degrees_of_freedom).ok().filter(|_| self.variance >= 0.0)?;
        let margin = distribution.inverse_cdf(1.0 - risk) * self.variance.sqrt();
        Some(((self.logarithm - margin).exp(), (self.logarithm + margin).exp()))
    }

    /// The 95% confidence interval.
    pub fn interval(self) -> Option<(f64, f64)> {
        self.bounds(0.025)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs with 5% noise, one in twenty of which is disturbed badly.
    fn runs(random: &mut fastrand::Rng, level: f64) -> Vec<f64> {
        let normal = statrs::distribution::Normal::new(0.0, 0.05).unwrap();
        let run =
            |_| level * normal.inverse_cdf(random.f64().max(1e-9)).exp() * if random.u8(..20) == 0 { 2.0 } else { 1.0 };
        (0..10).map(run).collect()
    }

    fn share_flagged(slowdown: f64) -> f64 {
        let mut random = fastrand::Rng::with_seed(7);
        let mut estimate = |level| Estimate::floor(&runs(&mut random, level)).unwrap();
        (0..1000).filter(|_| estimate(slowdown).over(estimate(1.0)).bounds(0.025).unwrap().0 > 1.05).count() as f64
            / 1000.0
    }

    #[test]
    fn a_fifth_slower_is_found_and_no_change_is_not() {
        assert!(share_flagged(1.2) > 0.9);
        assert!(share_flagged(1.0) < 0.02);
    }

    #[test]
    fn spells_of_load_neither_hide_a_slowdown_nor_pass_for_one() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut estimate = |level: f64, busy_share: f64| {
            let mut is_busy = false;
            let mut run = |_| {
                is_busy = if random.u8(..3) == 0 { random.f64() < busy_share } else { is_busy };
                level * (1.0 + 0.05 * random.f64()) * if is_busy { 1.6 } else { 1.0 }
            };
            Estimate::floor(&(0..90).map(&mut run).collect::<Vec<_>>()).unwrap()
        };
        let is_flagged = |new: Estimate, old| new.over(old).bounds(0.025).unwrap().0 > 1.05;
        assert!((0..200).filter(|_| is_flagged(estimate(1.2, 0.1), estimate(1.0, 0.5))).count() >= 180);
        assert!((0..200).filter(|_| is_flagged(estimate(1.0, 0.5), estimate(1.0, 0.1))).count() <= 10);
    }

    #[test]
    fn a_series_goes_on_until_its_least_times_agree() {
        let settles_after = |drift: f64| {
            let times: Vec<_> = (0..100).map(|run| 1.0 + drift * f64::from(run)).collect();
            (1..).find(|&seconds| has_settled(&times, Duration::from_secs(seconds))).unwrap()
        };
        assert_eq!([0.0, 0.002, 0.02].map(settles_after), [15, 36, 60]);
    }

    #[test]
    fn intervals_hold_the_true_value_about_as_often_as_they_claim() {
        let mut random = fastrand::Rng::with_seed(11);
        let intervals = (0..1000).map(|_| Estimate::of(&runs(&mut random, 3.0)).unwrap().interval().unwrap());
        assert!((920..=980).contains(&intervals.filter(|(low, high)| (*low..*high).contains(&3.0)).count()));
    }

    #[test]
    fn pairing_cancels_what_both_suffer() {
        let ratio = Estimate::of_pairs(&[2.0, 8.0, 3.0], &[1.0, 4.0, 1.5]).unwrap();
        let (low, high) = ratio.interval().unwrap();
        assert!((low - 2.0).abs() < 1e-9 && (high - 2.0).abs() < 1e-9);
    }

    #[test]
    fn too_few_runs_give_no_interval() {
        assert!(Estimate::of(&[]).is_none());
        let single = Estimate::of(&[4.0]).unwrap();
        assert_eq!((single.value(), single.over(single).interval()), (4.0, None));
    }
}
