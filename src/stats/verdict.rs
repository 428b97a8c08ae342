//! The verdict of a finished batch, with the reasons for it.
//!
//! Each rate is one correctly rounded division, so a rate that equals a threshold as decimals equals it as floats.

use super::{Finding, Paired, show_p};
use crate::api::{Gate, Verdict};

/// The runs of a finished batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub passed: u64,
    pub completed: u64,
    pub crashed: u64,
}

/// The batch that another is compared with.
#[derive(Clone, Debug, PartialEq)]
pub struct Baseline {
    pub batch_id: String,
    /// `None` when the two share no task.
    pub paired: Option<Paired>,
    /// How their tasks or scoring differ, as a phrase.
    pub mismatch: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The message of the `GatePassed` condition.
    pub message: String,
}

/// The worst result among the checks that `gate` asks for. `baseline` is `None` when there is no such batch.
pub fn judge(gate: &Gate, counts: Counts, baseline: Option<&Baseline>) -> Judgement {
    let Counts { passed, completed, crashed } = counts;
    let runs = completed + crashed;
    if completed == 0 {
        let message = format!("No run completed ({crashed} crashed), so there is no pass rate.");
        return Judgement { verdict: Verdict::Inconclusive, message };
    }
    if crashed as f64 / runs as f64 > gate.max_crash_rate {
        let message = format!(
            "{crashed} of {runs} runs crashed, more than gate.maxCrashRate ({}) allows. Mend the cause, then retry them.",
            gate.max_crash_rate
        );
        return Judgement { verdict: Verdict::Inconclusive, message };
    }

    let rate = passed as f64 / completed as f64;
    let floors = gate.pass.map(|pass| against_floors(rate, pass, gate.warn));
    let compared = gate.uses_baseline().then(|| against_baseline(gate, passed, baseline));
    let message = format!("pass@1 is {rate:.3} ({passed} of {completed} completed runs, {crashed} crashed).");
    floors.into_iter().chain(compared).fold(Judgement { verdict: Verdict::Pass, message }, |all, (verdict, reason)| {
        let verdict = std::cmp::max_by_key(all.verdict, verdict, severity);
        Judgement { verdict, message: format!("{} {reason}", all.message) }
    })
}

/// A check that failed outright decides the verdict even when the other could not be made.
fn severity(verdict: &Verdict) -> u8 {
    match verdict {
        Verdict::Pass => 0,
        Verdict::Warn => 1,
        Verdict::Inconclusive => 2,
        Verdict::HardFail => 3,
    }
}

fn against_floors(rate: f64, pass: f64, warn: Option<f64>) -> (Verdict, String) {
    match warn {
        _ if rate >= pass => (Verdict::Pass, format!("It reaches gate.pass ({pass}).")),
        Some(warn) if rate >= warn => {
            (Verdict::Warn, format!("It is below gate.pass ({pass}) and reaches gate.warn ({warn})."))
        }
        Some(warn) => (Verdict::HardFail, format!("It is below gate.warn ({warn}).")),
        None => (Verdict::HardFail, format!("It is below gate.pass ({pass}).")),
    }
}

fn against_baseline(gate: &Gate, passed: u64, baseline: Option<&Baseline>) -> (Verdict, String) {
    let uncompared = |cause: String| match (&gate.baseline, passed) {
        (Some(_), _) => {
            (Verdict::Inconclusive, format!("{cause}. Set gate.baseline to a finished batch of the same tasks."))
        }
        (None, 0) => (Verdict::HardFail, format!("{cause}, so it had nothing to compare with, and no run passed.")),
        (None, _) => (Verdict::Pass, format!("{cause}, so it had nothing to compare with.")),
    };
    let Some(Baseline { batch_id, paired, mismatch }) = baseline else {
        return uncompared(match &gate.baseline {
            Some(name) => format!("The baseline {name} was not found"),
            None => "Its profile has no earlier PASS".into(),
        });
    };
    let mismatch = mismatch.as_ref().map(|how| format!(" (mismatch: {how})")).unwrap_or_default();
    let Some(paired) = paired else {
        return uncompared(format!("It shares no task with the baseline {batch_id}{mismatch}"));
    };
    let (verdict, finding) = weigh_drop(gate, paired);
    let Paired { tasks, difference, interval, p_value, fixed, broken, smallest_drop } = paired;
    let p_value = show_p(*p_value);
    let reach = match smallest_drop {
        Some(drop) => format!("The smallest drop that these tasks could have shown is about {drop:.3}."),
        None => "These tasks are too few to show any drop as significant.".into(),
    };
    let reason = format!(
        "Against {batch_id}{mismatch} on {tasks} shared tasks: {difference:+.3} (95% interval {:+.3} to {:+.3}, \
         {p_value}; {fixed} fixed, {broken} broken), {finding}. {reach}",
        interval.low, interval.high
    );
    (verdict, reason)
}

fn weigh_drop(gate: &Gate, paired: &Paired) -> (Verdict, String) {
    let (drop, finding) = (-paired.difference, Finding::of(paired.difference, paired.p_value));
    match gate.fail_drop {
        _ if finding == Finding::Worse => (Verdict::HardFail, "a significant drop".into()),
        _ if finding == Finding::Better => (Verdict::Pass, "a significant gain".into()),
        Some(limit) if drop > limit => (Verdict::HardFail, format!("a drop above gate.failDrop ({limit})")),
        _ if drop > gate.warn_drop => {
            (Verdict::Warn, format!("a drop above gate.warnDrop ({}) that may be chance", gate.warn_drop))
        }
        _ => (Verdict::Pass, "no significant change".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{api::Verdict::*, stats::Tally};

    fn counts(passed: u64, completed: u64, crashed: u64) -> Counts {
        Counts { passed, completed, crashed }
    }

    fn baseline(same: u64, fixed: u64, broken: u64) -> Baseline {
        let [wrong, right] = [0, 1].map(|passed| Tally { passed, completed: 1 });
        let paired = Paired::of(&[(right, right, same), (wrong, right, fixed), (right, wrong, broken)]);
        Baseline { batch_id: "v1".into(), paired, mismatch: None }
    }

    #[test]
    fn a_rate_on_a_floor_reaches_it() {
        let gate = Gate { pass: Some(0.8), warn: Some(0.3), ..Gate::default() };
        for (passed, verdict) in [(8, Pass), (7, Warn), (3, Warn), (2, HardFail)] {
            assert_eq!(judge(&gate, counts(passed, 10, 0), None).verdict, verdict);
        }
        assert_eq!(judge(&Gate { warn: None, ..gate }, counts(7, 10, 0), None).verdict, HardFail);
    }

    #[test]
    fn too_many_crashes_are_inconclusive() {
        for (counts, verdict) in
            [(counts(9, 9, 1), Pass), (counts(1, 2, 8), Inconclusive), (counts(0, 0, 10), Inconclusive)]
        {
            assert_eq!(judge(&Gate::default(), counts, None).verdict, verdict);
        }
    }

    #[test]
    fn a_drop_warns_above_the_threshold_and_fails_when_significant() {
        let verdict = |gate: &Gate, baseline| judge(gate, counts(5, 10, 0), Some(&baseline)).verdict;
        let gate = Gate::default();
        assert_eq!(verdict(&gate, baseline(19, 0, 1)), Pass);
        assert_eq!(verdict(&gate, baseline(18, 0, 1)), Warn);
        assert_eq!(verdict(&gate, baseline(994, 0, 6)), HardFail);
        assert_eq!(verdict(&gate, baseline(0, 30, 0)), Pass);
        let strict = Gate { fail_drop: Some(0.1), ..gate };
        assert_eq!(verdict(&strict, baseline(9, 0, 1)), Warn);
        assert_eq!(verdict(&strict, baseline(8, 0, 2)), HardFail);
    }

    #[test]
    fn floors_alone_ignore_the_baseline_and_both_give_the_worse() {
        let floors = Gate { pass: Some(0.5), ..Gate::default() };
        assert_eq!(judge(&floors, counts(9, 10, 0), Some(&baseline(0, 0, 9))).verdict, Pass);
        let both = Gate { baseline: Some("v1".into()), ..floors };
        assert_eq!(judge(&both, counts(9, 10, 0), Some(&baseline(0, 0, 9))).verdict, HardFail);
        assert_eq!(judge(&both, counts(1, 10, 0), Some(&baseline(9, 0, 0))).verdict, HardFail);
    }

    #[test]
    fn with_nothing_to_compare_only_a_named_baseline_is_inconclusive() {
        let disjoint = Baseline { mismatch: Some("other tasks".into()), ..baseline(0, 0, 0) };
        let named = Gate { baseline: Some("v1".into()), ..Gate::default() };
        for baseline in [None, Some(&disjoint)] {
            assert_eq!(judge(&named, counts(1, 10, 0), baseline).verdict, Inconclusive);
            assert_eq!(judge(&Gate::default(), counts(0, 10, 0), baseline).verdict, HardFail);
            let Judgement { verdict, message } = judge(&Gate::default(), counts(1, 10, 0), baseline);
            assert_eq!(verdict, Pass);
            assert!(message.contains("nothing to compare with"));
            assert_eq!(message.contains("mismatch: other tasks"), baseline.is_some());
        }
    }

    #[test]
    fn the_message_gives_the_paired_result_and_what_the_sample_could_show() {
        assert_eq!(
            judge(&Gate::default(), counts(67, 100, 0), Some(&baseline(84, 7, 9))).message,
            "pass@1 is 0.670 (67 of 100 completed runs, 0 crashed). Against v1 on 100 shared tasks: -0.020 (95% \
             interval -0.101 to +0.062, p = 0.804; 7 fixed, 9 broken), no significant change. The smallest drop that \
             these tasks could have shown is about 0.088."
        );
        assert!(judge(&Gate::default(), counts(5, 5, 0), Some(&baseline(5, 0, 0))).message.contains("too few"));
    }
}
