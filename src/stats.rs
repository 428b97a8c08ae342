//! Pure statistics. Tasks come in as histograms, pairs of a result and how many tasks had it, so the input stays small
//! however large the batch is.

mod paired;
mod rates;
mod sign_flip;
mod streak;
#[cfg(test)]
mod tests;
mod verdict;

pub use paired::{Finding, Paired, holm, show_p};
pub use rates::{Tally, interval, pass_at_k, pass_hat_k};
pub use streak::{Entry, Streak, streak};
pub use verdict::{Baseline, Counts, Judgement, judge};

/// The chance of a false alarm that tests and intervals allow.
const ALPHA: f64 = 0.05;

/// The mean and population variance of values with weights.
fn mean_and_variance(values: impl Iterator<Item = (f64, f64)> + Clone) -> (f64, f64) {
    let total: f64 = values.clone().map(|(_, weight)| weight).sum();
    let mean = values.clone().map(|(value, weight)| value * weight).sum::<f64>() / total;
    (mean, values.map(|(value, weight)| (value - mean).powi(2) * weight).sum::<f64>() / total)
}
