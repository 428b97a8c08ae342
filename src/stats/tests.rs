//! The statistics against reference values, and against simulated teams whose true rate is known.

use serde_json::Value;

use super::*;
use crate::api::{Gate, Interval, Verdict};

fn vectors(name: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(format!("{}/tests/vectors/{name}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let rows: Vec<_> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!rows.is_empty());
    rows
}

fn whole(value: &Value) -> u32 {
    value.as_u64().unwrap() as u32
}

#[track_caller]
fn assert_near(got: f64, want: &Value, absolute: f64) {
    let want = want.as_f64().unwrap();
    assert!((got - want).abs() <= absolute + 1e-9 * want, "got {got}, want {want}");
}

#[test]
fn intervals_match_scipy() {
    for row in vectors("interval") {
        let tasks = row["tasks"].as_array().unwrap().iter();
        let tasks: Vec<_> =
            tasks.map(|pair| (Tally { passed: whole(&pair[0]), completed: whole(&pair[1]) }, 1)).collect();
        let found = interval(&tasks).unwrap();
        assert_near(found.low, &row["low"], 1e-6);
        assert_near(found.high, &row["high"], 1e-6);
    }
}

#[test]
fn the_interval_of_millions_of_tasks_meets_the_normal_limit() {
    let found = interval(&[0, 1].map(|passed| (Tally { passed, completed: 1 }, 2_000_000))).unwrap();
    assert_near(found.low, &0.49951.into(), 1e-6);
    assert_near(found.high, &0.50049.into(), 1e-6);
}

#[test]
fn pass_at_k_and_pass_hat_k_match_exact_arithmetic() {
    for (name, figure) in [("pass_at_k", pass_at_k as fn(&[(Tally, u64)], u32) -> _), ("pass_hat_k", pass_hat_k)] {
        for row in vectors(name) {
            let tally = Tally { passed: whole(&row["c"]), completed: whole(&row["n"]) };
            assert_near(figure(&[(tally, 3)], whole(&row["k"])).unwrap(), &row["expected"], 1e-12);
        }
    }
}

#[test]
fn tasks_with_too_few_completed_runs_are_left_out() {
    let (short, full) = (Tally { passed: 0, completed: 2 }, Tally { passed: 1, completed: 3 });
    assert_eq!(pass_at_k(&[(short, 9), (full, 1)], 3), Some(1.0));
    assert_eq!(pass_hat_k(&[(short, 9)], 3), None);
    assert_eq!(interval(&[(Tally::default(), 9)]), None);
    assert_eq!(Paired::of(&[(Tally::default(), full, 9)]), None);
}

#[test]
fn with_one_attempt_the_paired_test_is_mcnemars() {
    let [wrong, right] = [0, 1].map(|passed| Tally { passed, completed: 1 });
    for row in vectors("mcnemar") {
        let histogram =
            [(right, wrong, whole(&row["b"]).into()), (wrong, right, whole(&row["c"]).into()), (right, right, 5)];
        assert_near(Paired::of(&histogram).unwrap().p_value, &row["p"], 0.0);
    }
}

#[test]
fn a_difference_is_significant_exactly_when_it_reaches_the_smallest_drop() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..500 {
        let completed = random.u32(1..=4);
        let tally = |passed| Tally { passed, completed };
        let mut histogram = vec![(tally(0), tally(0), 20), (tally(completed), tally(0), random.u64(..8))];
        histogram.push((tally(random.u32(..=completed)), tally(random.u32(..=completed)), random.u64(..6)));
        let paired = Paired::of(&histogram).unwrap();
        assert_eq!(paired.p_value < ALPHA, paired.difference.abs() >= paired.smallest_drop.unwrap(), "{paired:?}");
    }
}

#[test]
fn holms_correction_steps_down_and_keeps_the_order() {
    assert_eq!(holm(&[0.25, 0.015625, 0.1875]), [0.375, 0.046875, 0.375]);
    assert_eq!(holm(&[0.75, 0.75]), [1.0, 1.0]);
    assert_eq!(holm(&[0.03]), [0.03]);
}

#[test]
fn equal_teams_rarely_fail_the_gate_and_intervals_cover_the_truth() {
    const TRIALS: u32 = 600;
    let mut random = fastrand::Rng::with_seed(3);
    for (tasks, attempts) in [(10, 1), (10, 3), (30, 1), (30, 3), (100, 1), (100, 3)] {
        let (mut failed, mut covered, mut covered_zero) = (0, 0, 0);
        for _ in 0..TRIALS {
            let mut pair = || {
                // Tasks differ in difficulty, and the mean chance of passing is 2/3.
                let chance = random.f64().sqrt();
                let mut run = || Tally {
                    passed: (0..attempts).map(|_| u32::from(random.f64() < chance)).sum(),
                    completed: attempts,
                };
                (run(), run(), 1)
            };
            let pairs: Vec<_> = (0..tasks).map(|_| pair()).collect();
            let candidate: Vec<_> = pairs.iter().map(|pair| (pair.1, 1)).collect();
            let passed = candidate.iter().map(|(tally, _)| u64::from(tally.passed)).sum();
            let counts = Counts { passed, completed: u64::from(tasks * attempts), crashed: 0 };
            let baseline = Baseline { batch_id: "twin".into(), paired: Paired::of(&pairs), mismatch: None };
            failed += u32::from(judge(&Gate::default(), counts, Some(&baseline)).verdict == Verdict::HardFail);
            let Interval { low, high } = baseline.paired.unwrap().interval;
            covered_zero += u32::from((low..=high).contains(&0.0));
            covered +=
                u32::from(interval(&candidate).is_some_and(|found| (found.low..=found.high).contains(&(2.0 / 3.0))));
        }
        assert!(failed * 100 <= TRIALS * 5, "{failed} false alarms at {tasks} tasks by {attempts}");
        assert!(covered_zero * 100 >= TRIALS * 93, "{covered_zero} differences covered at {tasks} by {attempts}");
        assert!(covered * 100 >= TRIALS * 93, "{covered} covered at {tasks} tasks by {attempts}");
    }
}
