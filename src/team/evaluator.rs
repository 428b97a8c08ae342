//! Agents that score the replies of others.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::agent::may_answer;
use crate::api::{self, EvalTeamSpec, EvaluatorMode};

pub const MARKER: &str = "SCORE:";
pub const SENTENCE: &str = "Say briefly what is wrong with the reply, if anything, then end with \"SCORE:\" followed by \
    a number from 0 (wrong) to 1 (right).";
const USUAL_REVISIONS: u32 = 2;

static SCORE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^[\s*_`]*([0-9]*[.,]?[0-9]+)[*_`]* *(?:(%)|(?:/|out of) *([0-9]+(?:\.[0-9]+)?))?";
    Regex::new(pattern).expect("the pattern is valid")
});

pub struct Evaluator {
    pub agent: usize,
    /// The agents whose replies it scores.
    pub subjects: Vec<usize>,
    pub mode: EvaluatorMode,
    threshold: f64,
    max_revisions: u32,
}

/// What comes of one evaluation.
pub struct Opinion {
    pub sends_back: bool,
    /// The event's `eval_meta`.
    pub meta: Value,
}

impl Evaluator {
    pub fn all(spec: &EvalTeamSpec) -> Vec<Self> {
        let agents = spec.agents.iter().enumerate();
        agents.filter_map(|(index, agent)| Some(Self::new(spec, index, agent.evaluator.as_ref()?))).collect()
    }

    fn new(spec: &EvalTeamSpec, agent: usize, settings: &api::Evaluator) -> Self {
        let is_subject = |agent: &api::Agent| match settings.of.as_slice() {
            [] => may_answer(spec, agent),
            names => names.contains(&agent.name),
        };
        Self {
            agent,
            subjects: spec.speakers().filter(|(_, agent)| is_subject(agent)).map(|(index, _)| index).collect(),
            mode: settings.mode,
            threshold: settings.threshold,
            max_revisions: settings.max_revisions.unwrap_or(USUAL_REVISIONS),
        }
    }

    /// `revision` counts how often the turn's reply has been sent back. A review without a score sends nothing back.
    pub fn judge(&self, review: &str, subject: &str, revision: u32) -> Opinion {
        let score = score_in(review);
        let passed = score.map(|score| score >= self.threshold);
        Opinion {
            sends_back: self.mode == EvaluatorMode::Gate && passed == Some(false) && revision < self.max_revisions,
            meta: json!({
                "agent": subject, "mode": self.mode, "score": score, "threshold": self.threshold, "passed": passed,
                "revision": revision,
            }),
        }
    }
}

/// What an evaluator is asked.
pub fn question(history: &str, subject: &str) -> String {
    format!("{history}\n\nEvaluate the last reply above, from {subject}.")
}

pub fn send_back(review: &str, subject: &str) -> String {
    format!("{review}\n\n{subject}, revise your reply.")
}

fn score_in(review: &str) -> Option<f64> {
    let at = review.to_ascii_uppercase().rfind(MARKER)?;
    let found = SCORE.captures(&review[at + MARKER.len()..])?;
    let scale = match (found.get(2), found.get(3)) {
        (Some(_percent), _) => 100.0,
        (_, Some(scale)) => scale.as_str().parse().ok()?,
        _ => 1.0,
    };
    Some(found[1].replace(',', ".").parse::<f64>().ok()? / scale).filter(|score| (0.0..=1.0).contains(score))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_is_read_only_when_its_scale_is_clear() {
        for (review, score) in [
            ("SCORE: 0 at first, but\n**Score:** 0.8.", Some(0.8)),
            ("SCORE: 1/10", Some(0.1)),
            ("SCORE: 1 out of 5", Some(0.2)),
            ("SCORE: 75%", Some(0.75)),
            ("SCORE: 0,9", Some(0.9)),
            ("SCORE: 7", None),
            ("SCORE: -1", None),
            ("SCORE: 0/0", None),
            ("0.9", None),
        ] {
            assert_eq!(score_in(review), score, "{review}");
        }
    }
}
