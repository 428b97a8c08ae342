//! Where each profile stands.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use crate::{
    api::{HistoryStatus, Verdict},
    batch,
    stats::{self, Entry},
    store::{AddedTasks, HistoryEntry, Store},
};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    pub profile: String,
    pub scope: String,
    pub streak: Option<String>,
    /// As in the status of its latest batch.
    #[serde(flatten)]
    pub history: HistoryStatus,
    /// What its latest batch was compared with; under floors alone, the latest PASS before it.
    pub baseline: Option<String>,
    pub baseline_mismatch: Option<String>,
    pub added_tasks: Option<AddedTasks>,
    /// Oldest first.
    pub entries: Vec<HistoryEntry>,
}

/// The profiles that have an entry in `scope`.
pub async fn profiles(store: &Store, namespace: &str, scope: &str, profile: Option<&str>) -> Result<Vec<Profile>> {
    let mut profiles = Vec::new();
    for all in store.history(namespace, profile).await?.chunk_by(|a, b| a.profile == b.profile) {
        let entries: Vec<_> = all.iter().filter(|entry| entry.scope == scope).cloned().collect();
        let Some((latest, earlier)) = entries.split_last() else { continue };
        let streak = stats::streak(&verdicts(entries.iter()), (all.len() - entries.len()) as u64);
        let mut passes = earlier.iter().rev().filter(|entry| entry.verdict == Verdict::Pass);
        let latest_pass = passes.find_map(|entry| entry.batch_id.clone().or(entry.seed_batch_id.clone()));
        let baseline = latest.baseline_batch_id.clone().or(latest_pass);

        let (mut baseline_mismatch, mut added_tasks) = (None, None);
        if let (Some(before), Some(after)) = (&baseline, &latest.batch_id)
            && let Some(before) = store.batch(namespace, before).await?
            && let Some(after) = store.batch(namespace, after).await?
        {
            baseline_mismatch = batch::baseline(store, &before, &after).await?.mismatch;
            added_tasks = Some(store.added_tasks(&before, &after).await?);
        }
        profiles.push(Profile {
            profile: latest.profile.clone(),
            scope: scope.into(),
            streak: streak.text,
            history: streak.history,
            baseline,
            baseline_mismatch,
            added_tasks,
            entries,
        });
    }
    Ok(profiles)
}

impl Profile {
    /// Whether its last `batches` conclusive batches all had this verdict.
    pub fn has_stayed_at(&self, verdict: Verdict, batches: u64) -> bool {
        let conclusive = verdicts(self.entries.iter().filter(|entry| entry.verdict != Verdict::Inconclusive));
        conclusive.last().is_some_and(|last| last.verdict == verdict)
            && stats::streak(&conclusive, 0).history.streak_count >= batches
    }
}

/// The streak of the last of `entries`, which are of one profile and scope, oldest first.
pub fn streak_of(entries: &[HistoryEntry]) -> Option<String> {
    stats::streak(&verdicts(entries.iter()), 0).text
}

/// The streak that each of these batches had when it finished. `entries` are as `Store::history` gives them.
pub fn streaks(entries: &[HistoryEntry], batch_ids: &[String]) -> HashMap<String, String> {
    let mut series = HashMap::<_, Vec<_>>::new();
    let mut streaks = HashMap::new();
    for entry in entries {
        let so_far = series.entry((&entry.profile, &entry.scope)).or_default();
        so_far.extend(verdicts([entry].into_iter()));
        if let Some(id) = entry.batch_id.as_ref().filter(|id| batch_ids.contains(id)) {
            streaks.extend(stats::streak(so_far, 0).text.map(|streak| (id.clone(), streak)));
        }
    }
    streaks
}

fn verdicts<'a>(entries: impl Iterator<Item = &'a HistoryEntry>) -> Vec<Entry> {
    entries.map(|entry| Entry { label: entry.label.clone(), verdict: entry.verdict }).collect()
}
