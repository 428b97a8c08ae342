//! Phase 7 of a run's life: another scorer grades the stored answers. The first result stays as it is.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use futures::{StreamExt, stream};
use serde::Serialize;

use crate::{
    api::{Interval, Scoring, canonical},
    scoring::{Failure, Grade, Scorer},
    stats::{self, Tally},
    store::{BatchRecord, Score, Store, StoredAnswer},
};

/// The most changed runs that are listed. The `scores` table has them all.
const LISTED: usize = 50;

pub struct Rescore<'a> {
    pub scoring: &'a Scoring,
    pub scorer: &'a Scorer,
    /// Only the runs of this family.
    pub family: Option<&'a str>,
    /// How many answers to grade at once.
    pub width: usize,
}

/// Both rates are over the same runs: those that this scorer could grade.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rescored {
    pub batch_id: String,
    /// As in the `scores` table.
    pub scorer: String,
    pub graded: u64,
    pub passed: u64,
    pub pass_at_1: f64,
    pub interval: Option<Interval>,
    pub mean_score: f64,
    /// `None` for an unscored batch.
    pub first_pass_at_1: Option<f64>,
    pub now_right: u64,
    pub now_wrong: u64,
    /// Runs left out, by reason.
    pub ungradable: BTreeMap<String, u64>,
    pub changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub task_id: String,
    pub attempt: u32,
    pub success: bool,
    pub answer: String,
}

impl Rescore<'_> {
    /// If grading fails for any answer, nothing is stored.
    pub async fn run(self, store: &Store, batch: &BatchRecord) -> Result<Rescored> {
        let files = store.files(&batch.namespace);
        let (name, conditions) = (self.scoring.scorer(), self.scoring.conditions());
        let has_options = conditions.as_object().is_some_and(|fields| fields.keys().any(|field| field != "scorer"));
        let scorer = if has_options { format!("{name}@{}", canonical::hash(&conditions)) } else { name.to_string() };
        let mut result = Rescored { batch_id: batch.batch_id.clone(), scorer, ..Rescored::default() };

        let (mut scores, mut tallies) = (Vec::new(), BTreeMap::<String, Tally>::new());
        let mut page = store.answers(batch, self.family, None).await?;
        while !page.is_empty() {
            let grades = stream::iter(&page).map(|run| self.scorer.grade_alone(&run.task, &run.answer, &files));
            let mut grades = grades.buffered(self.width).zip(stream::iter(&page));
            while let Some((outcome, run)) = grades.next().await {
                // A withheld gold must not pass here either, which the official scorers would let it.
                let checked = self.scorer.check_after(&run.task, &outcome);
                let (grade, ungradable) = match checked.map_err(Failure::from).and(outcome) {
                    Ok(grade) => (Some(grade), None),
                    Err(Failure::Ungradable(reason)) => (None, Some(reason.to_string())),
                    Err(failure) => bail!("task {:?}: {failure}. No score was stored.", run.task.id),
                };
                if let Some(grade) = grade {
                    result.count(run, grade, tallies.entry(run.task.id.clone()).or_default());
                }
                if let Some(reason) = &ungradable {
                    *result.ungradable.entry(reason.clone()).or_default() += 1;
                }
                let (success, score) = grade.map(|grade| (grade.success, grade.score)).unzip();
                scores.push(Score { run_id: run.run_id, success, score, ungradable });
            }
            drop(grades);
            page = store.answers(batch, self.family, page.last()).await?;
        }

        let of_family = self.family.map(|family| format!(" of family {family:?}")).unwrap_or_default();
        ensure!(!scores.is_empty(), "batch {:?} has no completed run{of_family}", batch.batch_id);
        ensure!(result.graded > 0, "{name} can grade none of the runs ({}); choose another scorer", result.left_out());
        store.record_scores(batch, &result.scorer, &conditions, &scores).await?;

        let rate = |passed: u64| passed as f64 / result.graded as f64;
        Ok(Rescored {
            pass_at_1: rate(result.passed),
            interval: stats::interval(&tallies.into_values().map(|tally| (tally, 1)).collect::<Vec<_>>()),
            first_pass_at_1: batch.scored.then(|| rate(result.passed + result.now_wrong - result.now_right)),
            ..result
        })
    }
}

impl Rescored {
    pub fn left_out(&self) -> String {
        self.ungradable.iter().map(|(reason, runs)| format!("{runs} with {reason}")).collect::<Vec<_>>().join(", ")
    }

    fn count(&mut self, run: &StoredAnswer, Grade { success, score }: Grade, tally: &mut Tally) {
        self.graded += 1;
        self.passed += u64::from(success);
        self.mean_score += (score - self.mean_score) / self.graded as f64;
        tally.completed += 1;
        tally.passed += u32::from(success);
        if run.success == Some(!success) {
            *if success { &mut self.now_right } else { &mut self.now_wrong } += 1;
            if self.changes.len() < LISTED {
                let (task_id, answer) = (run.task.id.clone(), run.answer.clone());
                self.changes.push(Change { task_id, attempt: run.attempt, success, answer });
            }
        }
    }
}
