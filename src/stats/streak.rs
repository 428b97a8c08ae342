//! A batch's place in the history of its profile.

use crate::api::{HistoryStatus, Verdict};

/// How many labels and verdicts a status lists, so that its size is fixed.
const LISTED: usize = 20;

/// A finished batch in a profile's history.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub label: String,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Streak {
    /// Such as `WARNx2`. An inconclusive batch has none.
    pub text: Option<String>,
    pub history: HistoryStatus,
}

/// The streak of the last of `entries`, which come oldest first. `ignored` counts the entries in other scopes.
pub fn streak(entries: &[Entry], ignored: u64) -> Streak {
    let Some((Entry { verdict, .. }, earlier)) = entries.split_last() else {
        return Streak { text: None, history: HistoryStatus { ignored, ..HistoryStatus::default() } };
    };
    let members = || newest_conclusive_first(entries).take_while(|entry| entry.verdict == *verdict);
    let count = members().count();
    let mut streak_labels: Vec<_> = members().take(LISTED).map(|entry| entry.label.clone()).collect();
    streak_labels.reverse();
    let history = HistoryStatus {
        streak_count: count as u64,
        streak_labels,
        previous_distinct: newest_conclusive_first(entries).nth(count).map(|entry| entry.verdict),
        transition: newest_conclusive_first(earlier).next().map(|last| format!("{}->{verdict}", last.verdict)),
        sequence: entries[entries.len().saturating_sub(LISTED)..].iter().map(|entry| entry.verdict).collect(),
        runs: entries.len() as u64,
        ignored,
    };
    Streak { text: (count > 0).then(|| format!("{verdict}x{count}")), history }
}

fn newest_conclusive_first(entries: &[Entry]) -> impl Iterator<Item = &Entry> {
    entries.iter().rev().filter(|entry| entry.verdict != Verdict::Inconclusive)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Verdict::*;

    fn entries(verdicts: impl IntoIterator<Item = Verdict>) -> Vec<Entry> {
        verdicts
            .into_iter()
            .zip(21..)
            .map(|(verdict, number)| Entry { label: format!("iter{number}"), verdict })
            .collect()
    }

    #[test]
    fn two_warnings_after_a_failure_are_a_streak_of_two() {
        let found = streak(&entries([HardFail, Warn, Warn]), 4);
        assert_eq!(found.text.unwrap(), "WARNx2");
        assert_eq!(
            serde_json::json!(found.history),
            serde_json::json!({
                "streakCount": 2, "streakLabels": ["iter22", "iter23"], "previousDistinct": "HARD-FAIL",
                "transition": "WARN->WARN", "sequence": ["HARD-FAIL", "WARN", "WARN"], "runs": 3, "ignored": 4,
            })
        );
    }

    #[test]
    fn a_long_streak_is_counted_in_full_and_listed_in_part() {
        let Streak { text, history } = streak(&entries([Pass; 500]), 0);
        assert_eq!(text.unwrap(), "PASSx500");
        assert_eq!((history.streak_labels.len(), history.sequence.len()), (LISTED, LISTED));
        assert_eq!(history.streak_labels.last().unwrap(), "iter520");
    }

    #[test]
    fn each_verdict_extends_restarts_or_passes_over_the_streak() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..100 {
            let all = entries((0..40).map(|_| [Pass, Pass, Warn, HardFail, Inconclusive][random.usize(..5)]));
            let (mut current, mut before, mut length) = (None, None, 0);
            for (at, entry) in all.iter().enumerate() {
                let Streak { text, history } = streak(&all[..=at], 0);
                if entry.verdict == Inconclusive {
                    assert_eq!((text, history.streak_count, history.previous_distinct), (None, 0, current));
                    continue;
                }
                if current != Some(entry.verdict) {
                    (before, current, length) = (current, Some(entry.verdict), 0);
                }
                length += 1;
                assert_eq!(text, Some(format!("{}x{length}", entry.verdict)));
                assert_eq!((history.previous_distinct, history.streak_labels.last()), (before, Some(&entry.label)));
            }
        }
    }
}
