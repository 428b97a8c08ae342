//! The pass rates of one batch.

use statrs::function::beta::inv_beta_reg;

use super::{ALPHA, mean_and_variance};
use crate::api::Interval;

/// How the runs of one task went. Crashed runs are in neither count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tally {
    pub passed: u32,
    pub completed: u32,
}

/// The 95% interval for pass@1, or `None` when no run completed.
///
/// Attempts at one task are not independent, so this is Clopper–Pearson on an effective sample size between the number
/// of tasks and the number of runs.
pub fn interval(histogram: &[(Tally, u64)]) -> Option<Interval> {
    let rows = with_at_least(histogram, 1);
    let total = |of: fn(Tally) -> u32| rows.clone().map(|(tally, tasks)| f64::from(of(tally)) * tasks).sum::<f64>();
    let (tasks, passed, completed) = (total(|_| 1), total(|tally| tally.passed), total(|tally| tally.completed));
    if completed == 0.0 {
        return None;
    }
    let means = rows.map(|(tally, tasks)| (f64::from(tally.passed) / f64::from(tally.completed), tasks));
    let (mean, variance) = mean_and_variance(means.chain([(0.0, 1.0), (1.0, 1.0)]));
    let size = (tasks * mean * (1.0 - mean) / variance).clamp(tasks, completed);
    let right = passed / completed * size;
    let wrong = size - right;
    Some(Interval {
        low: if passed == 0.0 { 0.0 } else { inv_beta_reg(right, wrong + 1.0, ALPHA / 2.0) },
        high: if passed == completed { 1.0 } else { inv_beta_reg(right + 1.0, wrong, 1.0 - ALPHA / 2.0) },
    })
}

/// The chance that at least one of `k` attempts passes, over the tasks with at least `k` completed runs.
pub fn pass_at_k(histogram: &[(Tally, u64)], k: u32) -> Option<f64> {
    mean_over_tasks(histogram, k, |tally| 1.0 - all_drawn_from(tally.completed - tally.passed, tally.completed, k))
}

/// The chance that all of `k` attempts pass, over the tasks with at least `k` completed runs.
pub fn pass_hat_k(histogram: &[(Tally, u64)], k: u32) -> Option<f64> {
    mean_over_tasks(histogram, k, |tally| all_drawn_from(tally.passed, tally.completed, k))
}

fn mean_over_tasks(histogram: &[(Tally, u64)], k: u32, figure: impl Fn(Tally) -> f64) -> Option<f64> {
    let rows = with_at_least(histogram, k);
    let tasks: f64 = rows.clone().map(|(_, tasks)| tasks).sum();
    (k > 0 && tasks > 0.0).then(|| rows.map(|(tally, tasks)| figure(tally) * tasks).sum::<f64>() / tasks)
}

fn with_at_least(histogram: &[(Tally, u64)], runs: u32) -> impl Iterator<Item = (Tally, f64)> + Clone {
    histogram.iter().filter(move |(tally, _)| tally.completed >= runs).map(|&(tally, tasks)| (tally, tasks as f64))
}

/// C(some, k) / C(all, k), as a product of ratios because the binomials overflow.
fn all_drawn_from(some: u32, all: u32, k: u32) -> f64 {
    (0..k).map(|drawn| f64::from(some.saturating_sub(drawn)) / f64::from(all - drawn)).product()
}
