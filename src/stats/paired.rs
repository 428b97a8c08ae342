//! The comparison of two batches on the tasks that both completed.

use std::collections::BTreeMap;

use num_rational::{BigRational, Ratio};
use num_traits::{Signed, ToPrimitive};
use serde::{Deserialize, Serialize};

use super::{ALPHA, Tally, mean_and_variance, sign_flip};
use crate::api::Interval;

/// The normal quantile at 1 - `ALPHA` / 2.
const Z: f64 = 1.959_963_984_540_054;

/// Five tasks that all move one way have p = 0.0625, and six have p = 0.03125.
const FEWEST_SIGNIFICANT: f64 = 6.0;

/// A candidate batch against a baseline, task by task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Paired {
    /// Tasks with a completed run in both.
    pub tasks: u64,
    /// The mean over those tasks of the candidate's pass rate less the baseline's. A drop is negative.
    pub difference: f64,
    /// The Bonett–Price interval for `difference`.
    pub interval: Interval,
    /// From the two-sided sign-flip test.
    pub p_value: f64,
    /// Tasks whose pass rate rose.
    pub fixed: u64,
    /// Tasks whose pass rate fell.
    pub broken: u64,
    /// About the smallest drop that would be significant, given how much these tasks moved. `None` when there are too
    /// few tasks for any drop to be.
    pub smallest_drop: Option<f64>,
}

impl Paired {
    /// Each row is the baseline's tally, the candidate's, and how many tasks had that pair. `None` when no task has a
    /// completed run in both.
    pub fn of(histogram: &[(Tally, Tally, u64)]) -> Option<Self> {
        let shared =
            histogram.iter().filter(|(before, after, tasks)| before.completed.min(after.completed) > 0 && *tasks > 0);
        let most_runs = shared.clone().map(|(before, after, _)| before.completed.max(after.completed)).max()?;
        let rate = |tally: &Tally| Ratio::new(i64::from(tally.passed), i64::from(tally.completed));
        let mut differences = BTreeMap::<Ratio<i64>, u64>::new();
        for (before, after, tasks) in shared {
            *differences.entry(rate(after) - rate(before)).or_default() += tasks;
        }
        let count =
            |moved: fn(&Ratio<i64>) -> bool| differences.iter().filter(|row| moved(row.0)).map(|row| row.1).sum();
        let tasks: u64 = count(|_| true);

        // Summed exactly and rounded once, so that a drop of exactly 0.05 is not above a threshold of 0.05.
        let share = |(by, moved): (&Ratio<i64>, &u64)| {
            BigRational::new((*by.numer()).into(), (*by.denom()).into())
                * BigRational::new((*moved).into(), tasks.into())
        };
        let difference = differences.iter().map(share).sum::<BigRational>().to_f64()?;

        let values = differences.iter().filter_map(|(by, &tasks)| Some((by.to_f64()?, tasks as f64)));
        let (centre, variance) = mean_and_variance(values.clone().chain([(-1.0, 1.0), (1.0, 1.0)]));
        let margin = Z * (variance / (tasks + 2) as f64).sqrt();

        // The test's critical value by the normal limit, with one run's worth of continuity correction.
        let one_run = 1.0 / f64::from(most_runs);
        let noise = values.map(|(by, tasks)| by * by * tasks).sum::<f64>().sqrt();
        let critical = (Z * noise + one_run).max(FEWEST_SIGNIFICANT * one_run) / tasks as f64;
        // That limit is rough when few tasks moved, and must not contradict the exact test of the difference at hand.
        let p_value = sign_flip::p_value(&differences);
        let critical = match p_value < ALPHA {
            true => critical.min(difference.abs()),
            false => critical.max(difference.abs() + one_run / tasks as f64).min(1.0),
        };

        Some(Self {
            tasks,
            difference,
            interval: Interval { low: (centre - margin).max(-1.0), high: (centre + margin).min(1.0) },
            p_value,
            fixed: count(Signed::is_positive),
            broken: count(Signed::is_negative),
            smallest_drop: (tasks as f64 >= FEWEST_SIGNIFICANT).then_some(critical),
        })
    }
}

/// What a paired test says of the candidate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Finding {
    Better,
    Worse,
    /// Chance could explain the difference.
    Unclear,
}

impl Finding {
    pub fn of(difference: f64, p_value: f64) -> Self {
        match p_value < ALPHA {
            true if difference > 0.0 => Self::Better,
            true if difference < 0.0 => Self::Worse,
            _ => Self::Unclear,
        }
    }
}

/// Holm's correction, which keeps the chance of any false alarm among several tests at that of one.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let scaled = |p: f64| p * p_values.iter().filter(|&&other| other >= p).count() as f64;
    let adjusted =
        |p: f64| p_values.iter().filter(|&&other| other <= p).map(|&other| scaled(other)).fold(0.0, f64::max);
    p_values.iter().map(|&p| adjusted(p).min(1.0)).collect()
}

pub fn show_p(p_value: f64) -> String {
    if p_value < 0.001 { "p < 0.001".into() } else { format!("p = {p_value:.3}") }
}
