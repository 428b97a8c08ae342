//! What `evalyard check` finds.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use futures::{Stream, TryStreamExt};
use kube::ResourceExt;
use serde::Serialize;
use serde_json::Value;

use crate::{
    api::{Block, BlockReason, EvalBatch, EvalBatchSpec, EvalTeamSpec, Model, ScorerName},
    batch::{self, Censuses, Hold, Preflight},
    dataset::{Files, MemoryFiles, Task},
    team::{Assignment, Prompts, Rendered},
};

/// The estimate's assumptions.
pub const BYTES_PER_TOKEN: u64 = 4;
pub const REPLY_TOKENS: u64 = 500;

pub const SEARCH_TOOL: &str = "search_documents";
const UNREADABLE_LISTED: usize = 20;

#[derive(Serialize)]
pub struct Report {
    pub ok: bool,
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
    pub batches: Vec<BatchReport>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BatchReport {
    pub name: String,
    pub namespace: String,
    pub batch_id: String,
    pub team: String,
    pub dataset: String,
    /// Absent if the dataset could not be read.
    pub version: Option<String>,
    pub blocked: Option<Block>,
    pub tasks: u64,
    pub selected: u64,
    pub gradable: u64,
    pub runs: u64,
    /// Tasks with no family are under the empty name.
    pub families: BTreeMap<String, FamilyReport>,
    pub unselected_families: Vec<String>,
    /// The first of them, among all of the dataset's tasks.
    pub unreadable: Vec<Unreadable>,
    pub unreadable_count: u64,
    /// Gradable tasks whose documents or corpus no agent has the tool to search.
    pub unsearched: u64,
    pub estimate: Estimate,
}

#[derive(Default, Serialize)]
pub struct FamilyReport {
    pub scorer: ScorerName,
    pub tasks: u64,
    pub selected: u64,
    pub gradable: u64,
    /// By reason.
    pub ungradable: BTreeMap<String, u64>,
    /// Its first gradable task.
    pub example: Option<Example>,
}

#[derive(Serialize)]
pub struct Example {
    pub id: String,
    pub gold: Value,
    pub labels: BTreeMap<String, String>,
    pub attachments: Vec<String>,
    /// The first agent's system prompt.
    pub system: Option<String>,
    pub prompt: String,
}

#[derive(Serialize)]
pub struct Unreadable {
    pub task: String,
    pub problem: String,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Estimate {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Absent unless every model has a price.
    pub cost_usd: Option<f64>,
}

impl BatchReport {
    pub fn new(batch: &EvalBatch) -> Self {
        Self {
            name: batch.name_any(),
            namespace: batch.namespace().unwrap_or_default(),
            batch_id: batch.batch_id(),
            team: batch.spec.team.clone(),
            dataset: batch.spec.dataset.name.clone(),
            ..Self::default()
        }
    }

    /// `tasks` gives the dataset afresh each time, since it may not fit in memory.
    pub async fn survey<S: Stream<Item = Result<(i32, Task)>> + Unpin>(
        &mut self,
        spec: &EvalBatchSpec,
        team: &EvalTeamSpec,
        (version, preset): (&str, Option<ScorerName>),
        tasks: impl Fn() -> S,
        files: &dyn Files,
        censuses: &Censuses,
    ) -> Result<(), Hold> {
        self.version = Some(version.into());
        let scoring = batch::effective_scoring(spec, preset);
        let Preflight { positions, census, mut derived } =
            batch::preflight(spec, &scoring, team, version, &tasks, files, Some(censuses)).await?;

        let invalid = |problem| BlockReason::TeamInvalid.because(problem);
        let (prompts, models) = (Prompts::new(team).map_err(invalid)?, Vec::from_iter(team.models()));
        let searches = team.external.is_some()
            || team.agents.iter().flat_map(|agent| &agent.tools).any(|tool| tool == SEARCH_TOOL);
        self.estimate.cost_usd = Some(0.0);
        let (mut tasks, no_files) = (tasks(), Arc::new(MemoryFiles::default()));
        while let Some((position, task)) = tasks.try_next().await? {
            self.count_unreadable(&task);
            let family = self.families.entry(task.family.clone().unwrap_or_default()).or_default();
            family.tasks += 1;
            if positions.binary_search(&position).is_ok() {
                self.unsearched += u64::from(!searches && (!task.documents.is_empty() || task.corpus.is_some()));
                let rendered = prompts.render(&Assignment::new(&task, 1, no_files.clone())).map_err(invalid)?;
                self.estimate.add(&rendered, &models, spec.attempts.into());
                family.example.get_or_insert_with(|| Example {
                    id: task.id,
                    gold: task.gold,
                    labels: task.labels.into_iter().chain(derived.remove(&position).unwrap_or_default()).collect(),
                    attachments: task.attachments.into_iter().chain(task.database).map(|file| file.name).collect(),
                    system: rendered.systems.into_iter().next().flatten(),
                    prompt: rendered.task,
                });
            }
        }

        for (name, family) in &mut self.families {
            family.scorer = scoring.families.get(name).and_then(|rule| rule.scorer).unwrap_or(scoring.scorer());
            match census.get(name) {
                Some(counted) => {
                    (family.selected, family.gradable) = (counted.selected, counted.selected - counted.excluded());
                    family.ungradable = counted.ungradable.clone();
                }
                None => self.unselected_families.push(name.clone()),
            }
            self.tasks += family.tasks;
            self.selected += family.selected;
            self.gradable += family.gradable;
        }
        self.runs = self.gradable * u64::from(spec.attempts);
        Ok(batch::check_exclusions(&census, scoring.max_excluded)?)
    }

    fn count_unreadable(&mut self, task: &Task) {
        self.unreadable_count += task.unreadable.len() as u64;
        let found =
            task.unreadable.iter().map(|problem| Unreadable { task: task.id.clone(), problem: problem.clone() });
        self.unreadable.extend(found.take(UNREADABLE_LISTED - self.unreadable.len()));
    }
}

impl Estimate {
    /// Each agent replies once, having read its prompt, the task and the replies before its own.
    fn add(&mut self, rendered: &Rendered, models: &[Model], attempts: u64) {
        let mut heard = 0;
        for (system, model) in rendered.systems.iter().zip(models) {
            let bytes = rendered.task.len() + system.as_ref().map_or(0, String::len);
            let reply = model.max_tokens.map_or(REPLY_TOKENS, |most| REPLY_TOKENS.min(most.into()));
            let (input, output) = (((bytes as u64).div_ceil(BYTES_PER_TOKEN) + heard) * attempts, reply * attempts);
            heard += reply;
            self.input_tokens += input;
            self.output_tokens += output;
            self.cost_usd = self.cost_usd.zip(model.price.as_ref()).map(|(so_far, price)| {
                so_far + (input as f64 * price.input_per_million + output as f64 * price.output_per_million) / 1e6
            });
        }
    }
}
