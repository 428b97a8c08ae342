//! The exact two-sided sign-flip test. When every difference has one size, it is McNemar's exact test.

use std::{collections::BTreeMap, f64::consts::TAU};

use num_complex::Complex64;
use num_integer::Integer;
use num_rational::Ratio;
use num_traits::{Signed, ToPrimitive, Zero};

/// Bounds the work. Only a large batch whose tasks completed many different numbers of runs reaches it.
const GRID_BUDGET: f64 = 1e6;

/// The chance of a sum at least this far from zero, were each difference as likely to have had the other sign.
/// Each row is a difference and the number of tasks that had it.
pub fn p_value(differences: &BTreeMap<Ratio<i64>, u64>) -> f64 {
    let scale = scale(differences);
    let mut sizes = BTreeMap::<u64, u64>::new();
    let (mut rises, mut falls) = (0, 0);
    for (difference, &tasks) in differences.iter().filter(|(difference, _)| !difference.is_zero()) {
        let size = (difference.abs() * scale).round().to_integer().max(1).unsigned_abs();
        *sizes.entry(size).or_default() += tasks;
        *(if difference.is_positive() { &mut rises } else { &mut falls }) += size * tasks;
    }
    if u64::abs_diff(rises, falls) <= 1 {
        return 1.0;
    }
    let groups: Vec<_> = sizes.into_iter().map(|(size, tasks)| (size as f64, tasks as f64)).collect();
    (2.0 * lower_tail(&groups, rises.min(falls) as f64)).clamp(0.0, 1.0)
}

/// The factor that makes every difference whole. Past the budget they are rounded instead, which keeps the test valid:
/// it is then the exact test of the rounded differences.
fn scale(differences: &BTreeMap<Ratio<i64>, u64>) -> i64 {
    let squares: f64 =
        differences.iter().filter_map(|(size, &tasks)| Some(size.to_f64()?.powi(2) * tasks as f64)).sum();
    let finest = (GRID_BUDGET / differences.len() as f64 / squares.sqrt()).clamp(120.0, GRID_BUDGET) as i64;
    differences.keys().fold(1, |scale: i64, difference| scale.lcm(difference.denom()).min(finest))
}

/// P(X ≤ `limit`), where X is the sum over `groups` of size × Binomial(tasks, ½), and `limit` is below its mean.
///
/// Convolving the groups would take quadratic time, so this inverts X's discrete Fourier transform. X is first tilted
/// to centre it on `limit`; otherwise a small tail would drown in rounding error.
fn lower_tail(groups: &[(f64, f64)], limit: f64) -> f64 {
    let sum = |term: &dyn Fn(f64) -> f64| groups.iter().map(|&(size, tasks)| tasks * term(size)).sum::<f64>();
    let chance = |tilt: f64, size: f64| 1.0 / (1.0 + (tilt * size).exp());
    let (_, tilt) = (0..60).fold((0.0, 64.0), |(low, high), _| {
        let middle = f64::midpoint(low, high);
        if sum(&|size| size * chance(middle, size)) > limit + 0.25 { (middle, high) } else { (low, middle) }
    });
    let tilted: Vec<_> = groups.iter().map(|&(size, tasks)| (size, tasks, chance(tilt, size))).collect();

    // By Hoeffding's inequality, less than 1e-17 of the tilted X lies beyond this reach.
    let reach = (4.5 * sum(&|size| size * size).sqrt()).ceil();
    let period = (2.0 * reach).min(sum(&|size| size)) + 1.0;
    let span = limit.min(reach) + 1.0;
    let term = |frequency: u64| {
        let angle = |multiple: f64| TAU * (frequency as f64 * multiple % period) / period;
        let mut transform = Complex64::cis(-angle(limit));
        for &(size, tasks, chance) in &tilted {
            transform *= (Complex64::from_polar(chance, angle(size)) + (1.0 - chance)).powf(tasks);
            if transform.norm_sqr() < 1e-50 {
                return 0.0;
            }
        }
        // The geometric series that undoes the tilt for each of the `span` values up to `limit`.
        let power = |steps: f64| Complex64::from_polar((-tilt * steps).exp(), angle(steps));
        (transform * (1.0 - power(span)) / (1.0 - power(1.0))).re
    };
    let mass = (0..period as u64).map(term).sum::<f64>() / period;
    mass * (tilt * limit + sum(&|size| f64::midpoint(1.0, (-tilt * size).exp()).ln())).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_equals_trying_every_assignment_of_signs() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let twelfths: Vec<i64> = (0..random.usize(1..=11)).map(|_| random.i64(-12..=12)).collect();
            let flipped = |signs: u32| {
                let signed =
                    twelfths.iter().enumerate().map(|(at, size)| if signs >> at & 1 == 1 { -size } else { *size });
                signed.sum::<i64>().abs()
            };
            let assignments = 1 << twelfths.len();
            let extreme = (0..assignments).filter(|&signs| flipped(signs) >= flipped(0)).count();
            let mut differences = BTreeMap::new();
            for &size in &twelfths {
                *differences.entry(Ratio::new(size, 12)).or_default() += 1;
            }
            let expected = extreme as f64 / f64::from(assignments);
            assert!((p_value(&differences) / expected - 1.0).abs() < 1e-9, "{twelfths:?}");
        }
    }

    #[test]
    fn a_hundred_thousand_ragged_tasks_agree_with_the_normal_limit() {
        let mut differences = BTreeMap::new();
        for runs in 1..=25 {
            differences.insert(Ratio::new(runs / 2 + 1, runs), 2_020);
            differences.insert(Ratio::new(-(runs / 2 + 1), runs), 1_980);
        }
        let moment = |power| differences.iter().map(|(d, &n)| d.to_f64().unwrap().powi(power) * n as f64).sum::<f64>();
        let normal = statrs::function::erf::erfc(moment(1) / (2.0 * moment(2)).sqrt());
        assert!((p_value(&differences) / normal - 1.0).abs() < 0.01);
    }
}
