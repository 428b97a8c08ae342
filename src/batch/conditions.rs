//! What affects a batch's results, and so may not change once it has started.

use serde_json::{Value, json};

use crate::{
    api::{EvalBatchSpec, EvalTeamSpec, History, ModelOverride, ScorerName, Scoring, canonical},
    store::{BatchRecord, DatasetVersion, Placement, TeamVersion},
    team,
};

/// The team as the batch runs it.
pub fn effective_team(spec: &EvalBatchSpec, team: &EvalTeamSpec) -> EvalTeamSpec {
    spec.model.as_ref().map_or_else(|| team.clone(), |model| team.with_model(model))
}

/// The scoring as the batch runs it. `preset` is the scorer that its dataset brings.
pub fn effective_scoring(spec: &EvalBatchSpec, preset: Option<ScorerName>) -> Scoring {
    spec.scoring.or_scorer(preset.unwrap_or_default())
}

pub fn team_version(name: &str, team: &EvalTeamSpec) -> TeamVersion {
    let config = team::conditions(team);
    TeamVersion {
        team_id: format!("{name}@{}", canonical::hash(&config)),
        name: name.to_owned(),
        prompt_bundle_hash: team::prompt_bundle_hash(team),
        config,
    }
}

/// The conditions in full, with the team and the tasks resolved.
pub fn resolved(spec: &EvalBatchSpec, scoring: &Scoring, team: &TeamVersion, dataset: &DatasetVersion) -> Value {
    json!({
        "team": {"name": team.name, "spec": team.config},
        "dataset": {"name": dataset.name, "tasks": dataset.version},
        "select": canonical::form(&spec.select.sorted()),
        "scoring": scoring.conditions(),
    })
}

/// A hash of the conditions as far as the EvalBatch itself states them. It tells an edit of the batch from an edit
/// of the team or the ConfigMap, which leaves a started batch alone.
pub fn declared(spec: &EvalBatchSpec) -> String {
    canonical::hash(&json!([
        spec.team,
        spec.team_hash,
        spec.model.as_ref().map_or_else(|| json!({}), ModelOverride::conditions),
        canonical::form(&spec.dataset),
        canonical::form(&spec.select.sorted()),
        spec.scoring.conditions(),
    ]))
}

pub fn placement(spec: &EvalBatchSpec, record: &BatchRecord) -> Placement {
    let history = spec.history.clone();
    let profile = history.profile.unwrap_or_else(|| {
        let selection = &canonical::hash(&canonical::form(&spec.select.sorted()))[..8];
        let selection = if spec.select.is_everything() { String::new() } else { format!("@{selection}") };
        let model = record.settings.team.model.as_ref().map_or("-", |model| &model.name);
        let dataset = &spec.dataset.name;
        format!("{}/{model}/{dataset}{selection}/{}", spec.team, record.scoring.scorer())
    });
    // Replayed replies are no new measurement, so they stay out of the record's streaks and baselines.
    let replays = history.scope == History::default().scope && record.settings.team.models().any(|model| model.cache);
    let scope = if replays { "cached".into() } else { history.scope };
    Placement { profile, scope, label: history.label.unwrap_or_else(|| record.batch_id.clone()) }
}
