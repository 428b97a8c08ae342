//! Makes the stored batch agree with its manifest, as far as its frozen conditions allow.

use anyhow::Context;
use kube::ResourceExt;
use serde_json::json;

use super::{Censuses, Hold, Preflight, budget, conditions, preflight};
use crate::{
    api::{Block, BlockReason, EvalBatch, EvalBatchSpec, EvalTeamSpec, canonical},
    store::{BatchRecord, Census, DatasetVersion, LOCAL_OWNER, Load, NewBatch, Settings, Store, as_stored},
    team,
};

/// What differs between a cluster and `evalyard run`.
pub trait Environment {
    /// The identity under which this batch's workers claim runs.
    fn owner(&self) -> String;

    /// The name of the EvalBatch that is `owner`, if it still exists.
    fn living_owner(&self, owner: &str, record: &BatchRecord) -> Option<String>;

    /// The team that the batch names, as it is now.
    fn team(&self) -> Result<EvalTeamSpec, Hold>;

    /// Reads the batch's dataset, as it is now, into the store.
    fn dataset(&self, store: &Store) -> impl Future<Output = Result<DatasetVersion, Hold>> + Send;

    /// What [`Self::remember_refusal`] was last told of these `inputs`. A command prepares once, so it keeps nothing.
    fn refusal(&self, _inputs: &str) -> Option<Block> {
        None
    }

    /// Keeps what the preflight refused, since finding that out again would read every task.
    fn remember_refusal(&self, _inputs: String, _refusal: &Block) {}

    /// What the preflights of other batches found, where many are prepared together.
    fn censuses(&self) -> Option<&Censuses> {
        None
    }
}

/// Phases 1 and 2 of a run's life. It writes nothing when nothing has changed.
pub async fn prepare(store: &Store, batch: &EvalBatch, environment: &impl Environment) -> Result<BatchRecord, Hold> {
    let (namespace, batch_id, spec) = (batch.namespace().unwrap_or_default(), batch.batch_id(), &batch.spec);
    let (owner, declared) = (environment.owner(), conditions::declared(spec));
    let settings = |team: EvalTeamSpec, census: &Census| Settings {
        name: batch.name_any(),
        owner: Some(owner.clone()),
        declared: declared.clone(),
        team: as_stored(&team),
        attempts: spec.attempts,
        parallelism: spec.execution.parallelism,
        retries: spec.execution.retries,
        halt_after_crashes: spec.execution.halt_after_crashes,
        halt_after_tool_failures: spec.execution.halt_after_tool_failures,
        retry_generation: spec.retry_generation,
        budget: spec.budget,
        shared_budget: budget::shared_name(batch),
        paused: spec.suspend || preflight::check_exclusions(census, spec.scoring.max_excluded).is_err(),
    };

    check_gate(spec)?;
    let stored = store.batch(&namespace, &batch_id).await?;
    if let Some(record) = &stored {
        if let Some(origin) = record.imported_from() {
            let problem =
                format!("batch {batch_id:?} was imported from {origin}, and cannot go on. Set a new batchId.");
            return Err(BlockReason::ConditionsChanged.because(problem).into());
        }
        ensure_free(record, &owner, environment)?;
        let Settings { owner: held_by, declared: as_declared, attempts, .. } = &record.settings;
        let unedited = held_by.as_ref() == Some(&owner) && *as_declared == declared && *attempts <= spec.attempts;
        // A command has no memory of what it started with, so it always reads everything again.
        if record.frozen && unedited && owner != LOCAL_OWNER {
            let frozen = &record.settings.team;
            let current = conditions::effective_team(spec, environment.team().as_ref().unwrap_or(frozen));
            let team = frozen.with_live_settings_of(&current);
            budget::check(store, batch, &team).await?;
            return update(store, record, settings(team, &record.census)).await;
        }
    }

    let team = resolve_team(spec, environment)?;
    budget::check(store, batch, &team).await?;
    let version = conditions::team_version(&spec.team, &team);
    let dataset = environment.dataset(store).await?;
    let scoring = conditions::effective_scoring(spec, dataset.scorer);
    let conditions = as_stored(&conditions::resolved(spec, &scoring, &version, &dataset));

    if let Some(record) = &stored {
        let mut differences = canonical::differences(&record.conditions, &conditions);
        if spec.attempts < record.settings.attempts {
            differences.push(format!("attempts (it was {}, and can only rise)", record.settings.attempts));
        }
        if differences.is_empty() {
            return update(store, record, settings(team, &record.census)).await;
        }
        if record.frozen {
            return Err(BlockReason::ConditionsChanged
                .because(format!(
                    "batch {batch_id:?} started under other conditions. What differs: {}. Undo that, or set a new \
                     batchId to measure it.",
                    differences.join(", ")
                ))
                .into());
        }
    }

    let inputs = canonical::hash(&json!([conditions, scoring, team]));
    if let Some(refusal) = environment.refusal(&inputs) {
        return Err(refusal.into());
    }
    let (tasks, files, censuses) = (|| store.tasks(&dataset), store.files(&namespace), environment.censuses());
    let found = preflight::preflight(spec, &scoring, &team, &dataset.version, tasks, &files, censuses).await;
    if let Err(Hold::Blocked(refusal)) = &found {
        environment.remember_refusal(inputs, refusal);
    }
    let Preflight { positions, derived, census } = found?;
    let new = NewBatch {
        namespace: &namespace,
        batch_id: &batch_id,
        team: &version,
        dataset_key: dataset.dataset_key,
        conditions: &conditions,
        scoring: &scoring,
        census: &census,
        positions: &positions,
        derived: &derived,
        settings: &settings(team, &census),
    };
    store.create_batch(new, stored.as_ref()).await?;
    Ok(store.batch(&namespace, &batch_id).await?.context("the batch is no longer stored")?)
}

/// An enforced gate that judged nothing would let every release through.
fn check_gate(spec: &EvalBatchSpec) -> Result<(), Hold> {
    if spec.scoring.is_scored() || spec.gate == Default::default() {
        return Ok(());
    }
    Err(BlockReason::BatchInvalid
        .because("a batch with scorer None has no rate for its gate to judge; remove gate")
        .into())
}

fn ensure_free(record: &BatchRecord, owner: &str, environment: &impl Environment) -> Result<(), Hold> {
    let other = record.settings.owner.as_deref().filter(|&other| other != owner && other != LOCAL_OWNER);
    let Some(name) = other.and_then(|other| environment.living_owner(other, record)) else { return Ok(()) };
    let message = format!("the EvalBatch {name} has batchId {:?}. Delete it, or set another batchId.", record.batch_id);
    Err(BlockReason::BatchIdInUse.because(message).into())
}

/// The dataset that `evalyard load` last stored under the name that the batch gives.
pub async fn stored_dataset(store: &Store, batch: &EvalBatch) -> Result<DatasetVersion, Hold> {
    let (namespace, name) = (batch.namespace().unwrap_or_default(), &batch.spec.dataset.name);
    let missing = format!(
        "no dataset {name:?} has been loaded in the namespace {namespace}; store it with `evalyard load FILE --name`, or \
         give the dataset a source"
    );
    Ok(store.loaded(&namespace, Load::Named(name)).await?.ok_or(BlockReason::DatasetInvalid.because(missing))?)
}

/// The team as the batch runs it, if that is valid and the version that the batch asks for.
pub fn resolve_team(spec: &EvalBatchSpec, environment: &impl Environment) -> Result<EvalTeamSpec, Hold> {
    let named = environment.team()?;
    let team = conditions::effective_team(spec, &named);
    team::validate(&team)
        .map_err(|problem| BlockReason::TeamInvalid.because(format!("team {}: {problem}", spec.team)))?;
    if let Some(pin) = &spec.team_hash {
        let hash = canonical::hash(&team::conditions(&named));
        if *pin != hash && *pin != team::prompt_bundle_hash(&named) {
            let message = format!("waiting for version {pin} of team {}, which is at {hash}", spec.team);
            return Err(Hold::Waiting { reason: "WaitingForTeamHash", message });
        }
    }
    Ok(team)
}

async fn update(store: &Store, record: &BatchRecord, settings: Settings) -> Result<BatchRecord, Hold> {
    if settings != record.settings {
        store.update_settings(record, &settings).await?;
    }
    Ok(BatchRecord { settings, ..record.clone() })
}
