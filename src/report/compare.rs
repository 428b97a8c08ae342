//! Did it get better?

use anyhow::{Result, ensure};
use serde::Serialize;

use super::conditions::{self, Difference};
use crate::{
    batch,
    stats::{self, Baseline, Finding, Paired},
    store::{BatchRecord, GroundingSummary, MovedTask, Rates, SpendPerRun, Store},
};

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub baseline: Side,
    pub candidates: Vec<Candidate>,
}

/// A batch on all of its own tasks.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Side {
    pub batch_id: String,
    pub team_id: String,
    #[serde(flatten)]
    pub rates: Rates,
    /// Replayed replies cost nothing and measure nothing new.
    pub cached_replies: Option<u64>,
    pub grounding: Option<GroundingSummary>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    #[serde(flatten)]
    pub side: Side,
    /// `None` when it shares no scored task with the baseline.
    pub paired: Option<Paired>,
    /// Holm's correction for the number of candidates; with one, the p-value itself.
    pub adjusted_p_value: Option<f64>,
    pub finding: Option<Finding>,
    /// How their tasks or scoring differ.
    pub mismatch: Option<String>,
    /// A page of the tasks that `paired` counts as fixed or broken.
    pub moved: Vec<MovedTask>,
    pub per_run: SpendPerRun,
    pub conditions: Vec<Difference>,
    /// In plain words.
    pub conclusion: String,
}

/// Compares each candidate with the baseline, and lists up to `listed` fixed and `listed` broken tasks.
pub async fn compare(
    store: &Store,
    baseline: &BatchRecord,
    candidates: &[BatchRecord],
    listed: u32,
) -> Result<Comparison> {
    let mut pairings = Vec::new();
    for (index, candidate) in candidates.iter().enumerate() {
        let is_new = [baseline].into_iter().chain(&candidates[..index]).all(|one| one.batch_key != candidate.batch_key);
        ensure!(is_new, "{} is named twice; `batches` lists the ids of a name's revisions", candidate.batch_id);
        pairings.push(batch::baseline(store, baseline, candidate).await?);
    }
    let p_values: Vec<_> = pairings.iter().filter_map(|pairing| Some(pairing.paired.as_ref()?.p_value)).collect();
    let mut adjusted = stats::holm(&p_values).into_iter();

    let mut comparison = Comparison { baseline: side(store, baseline).await?, candidates: Vec::new() };
    for (record, Baseline { paired, mismatch, .. }) in candidates.iter().zip(pairings) {
        let adjusted_p_value = paired.as_ref().and_then(|_| adjusted.next());
        let mut candidate = Candidate {
            side: side(store, record).await?,
            finding: paired.as_ref().zip(adjusted_p_value).map(|(paired, p)| Finding::of(paired.difference, p)),
            paired,
            adjusted_p_value,
            mismatch,
            moved: store.moved_tasks(baseline, record, "", listed).await?,
            per_run: store.spend_per_run(baseline, record).await?,
            conditions: conditions::differences(baseline, record),
            conclusion: String::new(),
        };
        candidate.conclusion = conclude(&comparison.baseline, &candidate, p_values.len());
        comparison.candidates.push(candidate);
    }
    Ok(comparison)
}

async fn side(store: &Store, batch: &BatchRecord) -> Result<Side> {
    let summary = store.count(batch.batch_key).await?;
    Ok(Side {
        batch_id: batch.batch_id.clone(),
        team_id: batch.team_id.clone(),
        rates: (&summary).into(),
        cached_replies: summary.cached_replies,
        grounding: store.grounding(batch).await?,
    })
}

fn conclude(baseline: &Side, candidate: &Candidate, comparisons: usize) -> String {
    let (before, after) = (&baseline.batch_id, &candidate.side.batch_id);
    let (Some(paired), Some(p_value)) = (&candidate.paired, candidate.adjusted_p_value) else {
        return format!("{after} and {before} share no scored task, so they cannot be compared.");
    };
    let correction = if comparisons > 1 { format!(", corrected for {comparisons} comparisons") } else { String::new() };
    let (points, tasks, p) = (paired.difference * 100.0, paired.tasks, stats::show_p(p_value) + &correction);
    let claim = match (Finding::of(paired.difference, p_value), paired.smallest_drop) {
        (Finding::Unclear, None) => format!(
            "{after} cannot be told from {before}: {points:+.1} points, and {tasks} shared tasks are too few to show any \
             difference"
        ),
        // The smallest drop is that of one comparison, and this one fell short only by the correction.
        (Finding::Unclear, Some(smallest)) if smallest <= paired.difference.abs() => {
            format!(
                "{after} cannot be told from {before}: {points:+.1} points on {tasks} shared tasks may be chance ({p})"
            )
        }
        (Finding::Unclear, Some(smallest)) => format!(
            "{after} cannot be told from {before}: {points:+.1} points on {tasks} shared tasks may be chance ({p}), and it \
             would take about {:.1} points to show a difference",
            smallest * 100.0
        ),
        (finding, _) => {
            format!("{after} is {finding} than {before} by {:.1} points on {tasks} shared tasks ({p})", points.abs())
        }
    };

    let mut doubts = Vec::new();
    if candidate.conditions.iter().any(|difference| difference.path.starts_with("scoring")) {
        doubts.push("they were scored differently".to_owned());
    }
    for Side { batch_id, rates, cached_replies, .. } in [baseline, &candidate.side] {
        for (runs, state) in [(rates.crashed, "crashed"), (rates.unfinished(), "have not ended")] {
            if runs > 0 {
                doubts.push(format!("{runs} of the {} runs of {batch_id} {state}", rates.total));
            }
        }
        doubts.extend(cached_replies.map(|replies| format!("{batch_id} took {replies} replies from the cache")));
    }
    if doubts.is_empty() { format!("{claim}.") } else { format!("{claim}; note that {}.", doubts.join(", and ")) }
}
